// What a session says of kernels, their binaries, their values and their prints; and how the collector is attached.

#include "core/base/hash.h"
#include "core/ir/spirv.h"
#include "tests/level_zero/scenes.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;

namespace {

Floats floatsOf(const tensor::Tensor& tensor) {
    const std::string bytes = textOf(tensor.data);
    Floats values(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
    return values;
}

/// 0, step, 2 * step...
Floats ramp(float step) {
    Floats values;
    while (values.size() < 256) {
        values.push_back(static_cast<float>(values.size()) * step);
    }
    return values;
}

std::string fixture(std::string_view name) {
    return std::string(readFile(dataPath("level_zero") / name).view());
}

std::map<std::string, std::string> documentsOf(const Captured& captured, std::string_view kernel) {
    const session::Session& session = captured.session;
    std::map<std::string, std::string> documents;
    for (const DocumentId id :
         session.documentsOf(*session.launches.setupOf(captured.launchesOf(kernel).at(0)).kernel)) {
        documents[session[id].name] = textOf(session[id].content);
    }
    return documents;
}

std::set<std::uint32_t> linesOf(const ir::Cubin& binary, std::string_view function) {
    std::set<std::uint32_t> lines;
    for (const ir::CubinFunction& candidate : binary.functions) {
        for (const ir::LineRow& row : candidate.name == function ? candidate.sourceLines : std::vector<ir::LineRow>()) {
            CHECK(binary.files.at(row.file).ends_with("kernels.cl"));
            lines.insert(row.line);
        }
    }
    lines.erase(0);
    return lines;
}

} // namespace

TEST_CASE("a kernel has its sizes, its resources, its SPIR-V and its native binary") {
    const CapturedScene captured({"chain"});
    const session::Session& session = captured.session;
    const timeline::Setup& scale = session.launches.setupOf(captured.launchesOf("scale").at(0));
    CHECK((scale.grid == Dim3{4, 1, 1} && scale.block == Dim3{64, 1, 1} && scale.registers == 128));
    const timeline::Setup& spin = session.launches.setupOf(captured.launchesOf("spin").at(0));
    CHECK((spin.sharedBytes == 16 + 128 && spin.localBytes == 192));

    CHECK(session.kernels.size() == 2);
    const session::Kernel& kernel = session[*scale.kernel];
    CHECK(kernel.binary == hashOf(fixture("kernels.spv")));
    CHECK(kernel.properties.at("simd_width") == "32");
    CHECK(kernel.properties.at("arguments") == "float* in, float* out, float factor, int count");
    CHECK(kernel.properties.at("driver_build_flags") == "-g");
    CHECK(session[*spin.kernel].properties.at("spill_bytes") == "192");
    CHECK(documentsOf(captured, "scale") ==
          std::map<std::string, std::string>{{"scale.spv", fixture("kernels.spv")},
                                             {"scale.zebin", fixture("kernels.zebin")}});
    CHECK(session.devices.at(0).name == "kdbg test driver (CPU)");
    CHECK(session.devices.at(0).properties.at("driver_version") == "1.6.40000");

    // This binary names its source with no folder.
    RunOptions besideSource = withTestDriver();
    besideSource.folder = dataPath("level_zero");
    const Captured native({}, scene({"chain"}, "kernels.zebin"), besideSource);
    CHECK(textOf(native.session.sources.at("kernels.cl")) == fixture("kernels.cl"));
    CHECK(documentsOf(native, "scale") ==
          std::map<std::string, std::string>{{"scale.zebin", fixture("kernels.zebin")}});
}

TEST_CASE("each build of one SPIR-V module with other flags is a variant of its own") {
    const CapturedScene captured({"rebuilt"});
    const auto query = runKdbg({"query", "--json", captured.path,
                                "SELECT variant, registers, count, median_ns FROM kernels ORDER BY registers"});
    CHECK(query.json()["rows"] == nlohmann::json{{"-cl-intel-128-GRF-per-thread", 128, 6, 1'000'000},
                                                 {"-cl-intel-256-GRF-per-thread", 256, 3, 250'000}});
    std::set<std::pair<std::string, std::string>> documents;
    for (const session::Document& document : captured.session.documents) {
        documents.emplace(document.name, textOf(document.content));
    }
    // Each has the SPIR-V, and a native binary of its own.
    CHECK(captured.session.documents.size() == 4);
    CHECK(documents.size() == 3);
}

TEST_CASE("a native binary of an unknown format is kept, and nothing is made up from it") {
    const CapturedScene captured({"chain"}, {"--snapshot", "scale"},
                                 {{"TEST_DRIVER_NATIVE_BINARY", dataPath("level_zero/kernels.cl").string()}});
    CHECK(documentsOf(captured, "scale").at("scale.bin") == fixture("kernels.cl"));
    CHECK_FALSE(captured.session.launches.setupOf(captured.launchesOf("scale").at(0)).registers);
    CHECK(floatsOf(captured.tensorsNamed("arg1").at(1)) == ramp(2));
}

TEST_CASE("the line tables of Intel's binaries and of SPIR-V lead to the source") {
    const ir::Cubin native = ir::readCubin(fixture("kernels.zebin"));
    CHECK((native.problems.empty() && native.functions.size() == 4));
    // As `readelf --debug-dump=decodedline` gives them.
    std::vector<std::pair<std::uint64_t, std::uint32_t>> rows;
    for (const ir::LineRow& row : native.find("say")->sourceLines) {
        rows.emplace_back(row.address, row.line);
    }
    rows.resize(5);
    CHECK(rows == decltype(rows){{0, 16}, {0xc0, 17}, {0x2d0, 18}, {0x2e0, 17}, {0x360, 19}});
    CHECK(linesOf(native, "scale") == std::set<std::uint32_t>{3, 4, 5, 6, 8});

    const ir::Cubin spirv = ir::readSpirvLines(fixture("kernels.spv"));
    CHECK(spirv.problems.empty());
    // As `llvm-spirv -to-text` gives them.
    CHECK(linesOf(spirv, "scale") == std::set<std::uint32_t>{4, 5, 6, 7, 8});
    CHECK(linesOf(spirv, "fault") == std::set<std::uint32_t>{22, 23});

    for (const char* name : {"level_zero/kernels.spv", "level_zero/kernels.zebin"}) {
        const nlohmann::json ops = runKdbg({"ir", "--json", dataPath(name).string()}).json()["ops"];
        CHECK(std::ranges::any_of(
            ops, [](const auto& op) { return !op["locations"].empty() && op["locations"][0]["line"] == 22; }));
    }
}

TEST_CASE("damaged SPIR-V is read as far as it goes") {
    const std::string sound = fixture("kernels.spv");
    CHECK_THAT(ir::readSpirvLines(sound.substr(0, sound.size() - 2)).problems.at(0), ContainsSubstring("cut short"));
    std::mt19937 random(8);
    for (int round = 0; round < 300; ++round) {
        std::string damaged = sound;
        for (int change = 0; change < 8; ++change) {
            damaged[20 + random() % (damaged.size() - 20)] = static_cast<char>(random());
        }
        const ir::Cubin read = ir::readSpirvLines(damaged);
        for (const ir::CubinFunction& function : read.functions) {
            REQUIRE(std::ranges::all_of(function.sourceLines, [&](const ir::LineRow& row) {
                return row.address < function.size && row.file < read.files.size();
            }));
        }
    }
}

TEST_CASE("snapshots hold the chosen launches' arguments, before and after") {
    const auto [list, event] = GENERATE(table<std::string, std::string>({{"immediate", "none"},
                                                                         {"immediate", "timed"},
                                                                         {"in_order", "counter"},
                                                                         {"regular", "plain"},
                                                                         {"on_list", "timed"}}));
    CAPTURE(list, event);
    const CapturedScene captured({"chain", list, event}, {"--snapshot", "scale", "--launches", "1:"},
                                 {{"ZEL_ENABLE_BASIC_LEAK_CHECKER", "1"}});
    CHECK(captured.run.out == run(scene({"chain", list, event}), withTestDriver()).out);
    const auto out = captured.tensorsNamed("out");
    REQUIRE(out.size() == 4);
    CHECK(floatsOf(out[0]) == Floats(256, -1));
    CHECK(floatsOf(out[1]) == ramp(4));
    CHECK(floatsOf(out[3]) == ramp(8));
    CHECK(floatsOf(captured.tensorsNamed("in").at(2)) == ramp(4));
    CHECK(floatsOf(captured.tensorsNamed("factor").at(0)) == Floats{2});
    CHECK((out[3].type == tensor::elementTypeNamed("f32") && out[3].shape == std::vector<std::int64_t>{256}));

    const auto launches = captured.launchesOf("scale");
    CHECK(captured.session.launches[out[3].origin.launch.value()] == launches.at(2));
    CHECK((!launches[0].has(timeline::Snapshotted) && launches[1].has(timeline::Snapshotted)));
    CHECK(captured.durationsOf("scale") == std::vector<std::int64_t>(3, 100'000));
    CHECK(captured.session.launches.size() == 15); // None of the collector's own copies.
}

TEST_CASE("a snapshot follows what the launch waits for, and comes before what waits for it") {
    const CapturedScene captured({"late", GENERATE("immediate", "regular"), GENERATE("plain", "timed")},
                                 {"--snapshot", "*"});
    CHECK(floatsOf(captured.tensorsNamed("in").at(0)) == ramp(1));
    CHECK(floatsOf(captured.tensorsNamed("out").at(1)) == ramp(3));
}

TEST_CASE("a launch may bring its own arguments and group size") {
    const CapturedScene captured({"arguments"}, {"--snapshot", "scale"});
    CHECK(floatsOf(captured.tensorsNamed("out").at(1)) == ramp(5));
    const timeline::Setup& spin = captured.session.launches.setupOf(captured.launchesOf("spin").at(0));
    CHECK((spin.grid == Dim3{8, 2, 3} && spin.block == Dim3{32, 1, 1} && spin.sharedBytes == 16 + 512));
}

TEST_CASE("the budget, the pause and options that need CUDA are honoured or explained") {
    const CapturedScene poor({"chain"}, {"--snapshot", "scale", "--budget", "100", "--check-nan"});
    CHECK(poor.session.tensors.empty());
    CHECK_THAT(poor.warnings(), ContainsSubstring("3 launches could not be snapshotted within --budget"));
    CHECK_THAT(poor.warnings(), ContainsSubstring("--check-nan works only with CUDA"));

    const CapturedScene paused({"chain", GENERATE("immediate", "regular"), "plain"}, {"--paused"});
    CHECK(paused.session.launches.size() == 0);
    CHECK_THAT(paused.run.out, ContainsSubstring("last 2040\n"));
}

TEST_CASE("printed lines are tied to their launch") {
    const std::string list = GENERATE("immediate", "regular");
    const CapturedScene captured({"prints", list});
    CHECK(captured.run.out == run(scene({"prints", list}), withTestDriver()).out);
    const session::Output& output = captured.session.outputs.at(0);
    REQUIRE(output.spans.size() == 2);
    const session::PrintSpan& span = output.spans[1];
    CHECK(textOf(output.text).substr(span.begin).starts_with("pid (0, 0, 0) idx (0) value: 200\n"));
    CHECK(span.end == output.text->size());
    CHECK(captured.session.launches[span.launch] == captured.launchesOf("say").at(1));
    CHECK(captured.tensorsNamed("value").back().origin.launch == span.launch);
    CHECK(captured.launchesOf("say").at(0).has(timeline::Synchronised));
}

TEST_CASE("the wait for a kernel that prints is bounded") {
    const CapturedScene captured({"gated_print"}, {}, {{"KDBG_LEVEL_ZERO_PATIENCE_MS", "20"}});
    CHECK_THAT(captured.run.out, ContainsSubstring("value: 103\n"));
    CHECK(captured.session.outputs.at(0).spans.empty());
    CHECK_THAT(captured.warnings(), ContainsSubstring("did not end in time"));
}

TEST_CASE("a kernel of Intel's Triton has its IR, and its snapshots have names and shapes") {
    const Captured captured({"--snapshot", "scale", "--launches", "1"},
                            {python().string(), sourcePath("tests/level_zero/programs/xpu_triton.py").string(),
                             dataPath("level_zero/triton").string(), "edited"},
                            withTestDriver());
    CHECK((captured.session.kernels.size() == 1 && captured.blocksOf("scale") == Blocks{2, 2, 3}));
    CHECK((!captured.launchesOf("scale")[0].has(timeline::Watched) &&
           captured.launchesOf("scale")[2].has(timeline::Watched)));
    const auto documents = documentsOf(captured, "scale");
    for (const std::string name : {"scale.ttir", "scale.ttgir", "scale.llir", "scale.spv"}) {
        CHECK(documents.at(name) == fixture("triton/" + name));
    }
    CHECK((documents.contains("scale.zebin") && captured.session.kernels[0].properties.at("num_warps") == "4"));
    const tensor::Tensor target = captured.tensorsNamed("target").at(1);
    CHECK(target.shape == std::vector<std::int64_t>{4, 32});
    CHECK(floatsOf(target).back() == 127 * 3);
    CHECK(captured.warnings().empty());
}

TEST_CASE("no driver is started before the program starts one") {
    const RunOptions environment = withTestDriver({{"TEST_DRIVER_ANNOUNCE", "1"}});
    const char* script = "import ctypes, os\n"
                         "ctypes.CDLL(None).getenv(b'ZE_ENABLE_TRACING_LAYER')\n"
                         "print('libze' in open('/proc/self/maps').read())\n"
                         "loader = ctypes.CDLL('libze_loader.so.1')\n"
                         "print('test_driver' in open('/proc/self/maps').read(), flush=True)\n"
                         "os.environ['ZE_AFFINITY_MASK'] = '0'\n"
                         "loader.zeInit(1)";
    const Captured captured({}, {python().string(), "-c", script}, environment);
    CHECK(captured.run.out == "False\nFalse\ndriver loaded, with mask 0\n");
    CHECK(captured.session.processes.empty());
}

TEST_CASE("a program's children are followed, beside its own preloads, from a folder with a space") {
    const TemporaryDirectory folder;
    std::filesystem::create_directories(folder / "a b/bin");
    std::filesystem::create_directories(folder / "a b/lib");
    std::filesystem::copy(buildPath("bin/kdbg"), folder / "a b/bin");
    std::filesystem::create_directory_symlink(buildPath("lib/kdbg"), folder / "a b/lib/kdbg");
    const std::string session = (folder / "run.kdbgsession").string();
    Words command = {(folder / "a b/bin/kdbg").string(),  "capture", "-o", session, "--", "sh", "-c",
                     R"(echo "$LD_PRELOAD"; "$@"; "$@")", "sh"};
    std::ranges::copy(scene({"repeat", "regular"}), std::back_inserter(command));
    const Run captured =
        run(command, withTestDriver({{"LD_PRELOAD", "libm.so.6"}, {"ASAN_OPTIONS", "verify_asan_link_order=0"}}));
    // Where IREE's tools are on PATH, the library that finds them follows.
    CHECK(captured.out.starts_with("libm.so.6:libkdbg_level_zero_preload.so"));
    CHECK(runKdbg({"report", "--json", session}).json()["launches"] == 100);
}

TEST_CASE("doctor reports the loader, the driver and the devices") {
    const auto checksWith = [](const RunOptions& environment) {
        const nlohmann::json report = runKdbg({"doctor", "--json"}, environment).json();
        std::map<std::string, nlohmann::json> checks{{"can", report["can_capture_intel"]}};
        for (const nlohmann::json& check : report["checks"]) {
            checks[check["name"]] = check;
        }
        return checks;
    };
    auto checks = checksWith(withTestDriver());
    CHECK(checks["can"] == true);
    CHECK_THAT(checks["ze_loader"]["detail"].get<std::string>(), ContainsSubstring("libze_loader.so.1"));
    CHECK(checks["ze_driver"]["detail"] == "version 1.6.40000, for specification 1.13");
    CHECK(checks["ze_devices"]["detail"] == "kdbg test driver (CPU)");

    checks = checksWith(withTestDriver({{"ZE_ENABLE_ALT_DRIVERS", "/no/such/driver.so"}}));
    CHECK((checks["can"] == false && checks["ze_loader"]["ok"] == true && checks["ze_driver"]["ok"] == false));
    CHECK(checks["ze_driver"]["remedy"].is_string());
}

} // namespace kdbg::test
