// Prints, snapshots, the NaN check and what the Python hook records of real Triton kernels.

#include "tests/collectors/captured.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;

namespace {

/// The bytes of a tensor that holds one f16 value throughout.
std::string halves(std::size_t count, std::string_view bits) {
    std::string bytes;
    for (std::size_t index = 0; index < count; ++index) {
        bytes += bits;
    }
    return bytes;
}

std::vector<bool> marksOf(const Captured& captured, std::string_view kernel, timeline::LaunchMark mark) {
    std::vector<bool> marks;
    for (const timeline::Launch& launch : captured.launchesOf(kernel)) {
        marks.push_back(launch.has(mark));
    }
    return marks;
}

} // namespace

TEST_CASE("printed lines are tied to their launch, and the output is as it would be without kdbg") {
    const Captured captured({}, program({"launches.py", "prints"}));
    const std::string first = "pid (0, 0, 0) idx (0) x: 10\npid (0, 0, 0) idx (1) x: 11\n";
    const std::string second = "pid (0, 0, 0) idx (0) x: 20\npid (0, 0, 0) idx (1) x: 21\n";
    CHECK(captured.run.out == "before\n" + first + "between\n" + second);
    const session::Output& output = captured.session.outputs.at(0);
    REQUIRE(output.spans.size() == 2);
    CHECK(textOf(output.text).substr(output.spans[1].begin, output.spans[1].end - output.spans[1].begin) == second);
    CHECK(captured.session.launches[output.spans[1].launch] == captured.launchesOf("loud").at(1));
    CHECK(captured.tensorsNamed("x").at(1).origin.launch == output.spans[1].launch);
    CHECK(marksOf(captured, "", timeline::Synchronised) == std::vector{true, false, true});
}

TEST_CASE("the print buffer is enlarged before the first print") {
    const auto [size, lines] = GENERATE(table<std::string, long>({{"1G", 2 * 70'000}, {"0", 65'536}}));
    const Captured captured({"--print-buffer", size}, program({"launches.py", "prints", "70000"}));
    CHECK(std::ranges::count(captured.run.out, '\n') == 2 + lines);
}

TEST_CASE("a kernel that prints only when it fails, or is a collective, gets no print buffer and no wait") {
    const auto [name, call, arch] = GENERATE(table<std::string, std::string, std::string>({
        {"compute_cuda_kernel", "print and assert if wrong", "sm_90"},
        {"compute_cuda_kernel", "print and assert if wrong", "sm_80"},
        {"checked", "print and trap if wrong", "sm_90"},
        {"one_shot_all_reduce", "print", "sm_90"},
        {"ncclDevKernel_Generic", "print if wrong", "sm_90"},
    }));
    CHECK(Captured({}, program({"launches.py", "links_printf", name, call, arch})).run.out == "8 MiB, never waited\n");
}

TEST_CASE("a kernel that may print is waited for only until it has proved silent") {
    const std::string call = GENERATE("print if wrong", "assert if wrong, then print", "print, then assert if wrong");
    CHECK(Captured({}, program({"launches.py", "links_printf", "maybe", call})).run.out ==
          "1024 MiB, waited at first\n");
}

TEST_CASE("a kernel that has printed once keeps its later lines tied to their launches") {
    const Captured captured({}, program({"launches.py", "prints_at_first"}));
    const auto& spans = captured.session.outputs.at(0).spans;
    REQUIRE(spans.size() == 2);
    CHECK(captured.session.launches[spans[1].launch] == captured.launchesOf("rare").back());
}

TEST_CASE("a print buffer that the user asks for is taken before any kernel that could fix its size") {
    CHECK(Captured({"--print-buffer", "64M"}, program({"launches.py", "links_printf", "k", "print and trap if wrong"}))
              .run.out == "64 MiB, never waited\n");
}

TEST_CASE("a raw buffer runs across the mappings of an expandable segment, up to the first hole") {
    const Captured captured({"--snapshot", "reader"}, program({"launches.py", "expandable_segment"}));
    CHECK(textOf(captured.tensorsNamed("arg0").at(0).data) ==
          std::string((1 << 16) - 1000, 0) + std::string(1 << 16, 1) + std::string(1 << 16, 2));
}

TEST_CASE("a plain program's arguments are stored as raw buffers, and its graph capture survives") {
    const Captured captured({"--snapshot", "add", "--launches", "2:"}, program({"launches.py", "raw_arguments"}));
    const auto out = captured.tensorsNamed("arg0");
    REQUIRE(out.size() == 4);
    CHECK(textOf(out[0].data) == std::string(1024, 6));
    CHECK(textOf(out[3].data) == std::string(1024, 12));
    CHECK(out[3].origin.source == tensor::Source::After);
    CHECK(captured.session.launches[out[3].origin.launch.value()] == captured.launchesOf("add").at(3));
    CHECK(textOf(captured.tensorsNamed("arg1").at(0).data) == std::string("\3\0\0\0", 4));
    const std::string inStructure = textOf(captured.tensorsNamed("arg2+8").at(0).data);
    CHECK((inStructure.size() == 200 && inStructure[0] == 56));
    CHECK(marksOf(captured, "add", timeline::Snapshotted) == std::vector{false, false, true, true, false, false});
    CHECK(captured.session.launches.size() == 7); // None of the collector's own copies.
    CHECK_THAT(captured.warnings(), ContainsSubstring("while a graph was being captured"));
}

TEST_CASE("launches inside a graph are said to be left out only while --launches still wants some") {
    // The program launches add five times itself, and once through a graph.
    const auto warningsWith = [](const std::string& range) {
        return Captured({"--snapshot", "add", "--launches", range}, program({"launches.py", "raw_arguments"}))
            .warnings();
    };
    CHECK_THAT(warningsWith(":6"), ContainsSubstring("--snapshot add: launches inside graphs are left out"));
    CHECK_THAT(warningsWith(":5"), !ContainsSubstring("inside graphs"));
}

TEST_CASE("equal data is paid for once, and launches past the budget are listed") {
    // The first launch stores two states of its output and the table; the second only one more state.
    const Captured captured({"--snapshot", "add", "--budget", "3400"}, program({"launches.py", "raw_arguments"}));
    CHECK(marksOf(captured, "add", timeline::Snapshotted) == std::vector{true, true, false, false, false, false});
    CHECK_THAT(captured.warnings(), ContainsSubstring("within --budget: add (launches 2, 3)"));
}

TEST_CASE("a Triton kernel has its IR, its configuration and typed arguments") {
    const Captured captured({"--snapshot", "combine", "--launches", "1"}, program({"triton_kernels.py", "snapshots"}));
    const session::Session& session = captured.session;
    CHECK(marksOf(captured, "combine", timeline::AutotuneTrial) == std::vector{true, true, false, false, false});
    CHECK(marksOf(captured, "combine", timeline::Snapshotted) == std::vector{false, false, false, true, false});

    const KernelId trial = session.launches.setupOf(captured.launchesOf("combine").at(1)).kernel.value();
    CHECK(session[trial].properties.at("config") == "BLOCK=64, num_warps=4, num_stages=3");
    for (const ir::Stage stage : {ir::Stage::Ttir, ir::Stage::Ttgir, ir::Stage::Ptx, ir::Stage::Cubin}) {
        CHECK(session.documentOf(trial, stage));
    }
    const KernelId chosen = session.launches.setupOf(captured.launchesOf("combine").at(2)).kernel.value();
    CHECK(session.documentOf(chosen, ir::Stage::Sass));
    CHECK(session.properties.at("triton_version") == "3.6.0");
    CHECK(std::ranges::any_of(session.sources, [](const auto& it) { return it.first.ends_with("triton_kernels.py"); }));

    const tensor::Tensor x = captured.tensorsNamed("x").at(0);
    CHECK(x.shape == tensor::Shape{4, 8});
    CHECK(x.strides == tensor::Shape{16, 1});
    CHECK(nameOf(x.type) == "f16");
    const auto out = captured.tensorsNamed("out");
    CHECK(textOf(out.at(0).data) == halves(32, {"\x00\x3c", 2}));
    CHECK(textOf(out.at(1).data) == halves(32, {"\x00\x40", 2}));
    CHECK(out.at(1).properties.at("position") == "2");

    const auto saved = captured.tensorsNamed("reference");
    REQUIRE(saved.size() == 2);
    CHECK(saved[0].shape == tensor::Shape{3, 2});
    CHECK(textOf(saved[0].data).substr(0, 12) == std::string("\0\0\0\0\3\0\0\0\1\0\0\0", 12));
    CHECK_THAT(captured.warnings(), ContainsSubstring("'words' was left out"));
}

TEST_CASE("stale NaNs and a mask of infinities blame nobody, and what was not checked is listed") {
    const Captured captured({"--check-nan", "--json"}, program({"triton_kernels.py", "nans", "clean"}));
    const nlohmann::json check = captured.run.json()["nan_check"];
    CHECK(check["launch"].is_null());
    CHECK(check["checked"] == 2);
    CHECK(check["unchecked"] == nlohmann::json{2, 3});
    CHECK(captured.session.tensors.empty());
    CHECK_THAT(captured.warnings(), ContainsSubstring("inside graphs: combine (launch 3)"));
}

TEST_CASE("a new NaN is found among stale ones, and only its launch's tensors are kept") {
    const Captured captured({"--check-nan"}, program({"triton_kernels.py", "nans", "made"}));
    CHECK_THAT(captured.run.err, ContainsSubstring("Launch 4 (combine) is the first that wrote NaNs: 1 in out, the "
                                                   "first at [3, 5]"));
    CHECK(marksOf(captured, "", timeline::MadeNan) == std::vector{false, false, false, false, true, false});
    CHECK(captured.tensorsNamed("out").size() == 2);
}

TEST_CASE("a launch that is both snapshotted and found to write NaNs is stored once") {
    const Captured captured({"--check-nan", "--snapshot", "combine"}, program({"triton_kernels.py", "nans", "made"}));
    std::vector<tensor::Tensor> out = captured.tensorsNamed("out");
    std::erase_if(out, [&](const tensor::Tensor& it) {
        return !captured.session.launches[it.origin.launch.value()].has(timeline::MadeNan);
    });
    REQUIRE(out.size() == 2);
    CHECK(out[1].properties.at("new_nans") == "1");
}

TEST_CASE("autotune trials run unchecked, and the NaN that they leave does not hide that of the real launch") {
    const Captured captured({"--check-nan"}, program({"triton_kernels.py", "tuned_nan"}));
    CHECK(captured.run.out == "[0, 0]\n");
    const std::vector onlyTheLast{false, false, false, false, false, false, true};
    CHECK(marksOf(captured, "combine", timeline::NanChecked) == onlyTheLast);
    CHECK(marksOf(captured, "combine", timeline::MadeNan) == onlyTheLast);
    CHECK_THAT(captured.warnings(),
               ContainsSubstring("1 in out, the first at [2, 1]") && !ContainsSubstring("unchecked"));
}

TEST_CASE("the NaN check's copies lie out of reach of a wild access, and the fault is recorded") {
    CHECK_THAT(Captured({"--check-nan"}, program({"triton_kernels.py", "wild_access"})).warnings(),
               ContainsSubstring("The GPU faulted") && ContainsSubstring("In flight: combine."));
}

TEST_CASE("a launch that may only have passed NaNs on is told from the one that surely made them") {
    const Captured captured({"--check-nan"}, program({"triton_kernels.py", "nans", "passed on"}));
    CHECK_THAT(captured.session.properties.at("nan_check"),
               ContainsSubstring("may only have passed on NaNs") &&
                   ContainsSubstring("Launch 5 (combine) is the first that wrote NaNs although"));
}

} // namespace kdbg::test
