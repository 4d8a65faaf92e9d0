#include "core/base/files.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

std::string edit(const std::string& name) {
    return dataPath("hopper/edits/" + name + ".ttgir");
}

std::string fiveSchedules() {
    return sourcePath("resources/examples/fp8-schedules/recorded.kdbgsession");
}

} // namespace

TEST_CASE("schedule gives a loop's stages, buffers and loads, with what its cache folder says was asked for") {
    const json loop =
        runKdbg({"schedule", "--json", dataPath("hopper/compiled/fp8_blockwise_s3")}).json().at("loops").at(0);
    CHECK(loop["line"] == 93);
    CHECK(loop["stages"] == 3);
    CHECK(loop["stages_asked"] == 3);
    CHECK(loop["verdict"] == "safe");
    CHECK(loop["hazards"] == json::array());
    CHECK(loop["buffers"][1]["slots"] == 3);
    CHECK(loop["buffers"][1]["bytes"] == 3 * 128 * 128);
    CHECK(loop["loads"][0]["lead"] == 0);
    CHECK_THAT(loop["loads"][0]["reason"], ContainsSubstring("feeds no dot"));
    CHECK(loop["loads"][2]["lead"] == 2);
    CHECK(loop["loads"][2]["reason"].is_null());
}

TEST_CASE("schedule states a hazard's condition, and --arg checks one value") {
    const std::string file = dataPath("schedule/whole_tiles_only.ttgir");
    const std::string condition = "only if %len is not a multiple of 128";
    CHECK_THAT(runKdbg({"schedule", file}).out, ContainsSubstring(condition));
    CHECK(runKdbg({"schedule", "--json", file}).json()["loops"][0]["hazards"][0]["condition"] == condition);

    const json loop = runKdbg({"schedule", "--json", "--arg", "len=256", file}).json()["loops"][0];
    CHECK(loop["verdict"] == "safe");
    CHECK(loop["arguments"] == json{{"len", 256}});
    CHECK(runKdbg({"schedule", "--check", "--arg", "%len=144", file}).status == 1);
    const Run uneven = runKdbg({"schedule", "--check", "--arg", "0=200", file});
    CHECK(uneven.status == 1);
    CHECK_THAT(uneven.err, ContainsSubstring("compiled for multiples of 16"));
}

TEST_CASE("schedule --launch checks the integers that the launch was given") {
    const std::string session = dataPath("sessions/format-v1.kdbgsession");
    const auto argumentsWith = [&](std::vector<std::string> options) {
        options.insert(options.begin(), {"schedule", "--json", session});
        return runKdbg(options).json().at("loops").at(0).at("arguments");
    };
    CHECK(argumentsWith({"--kernel", "matmul"}).empty());
    CHECK(argumentsWith({"--launch", "3"}).at("K") == 128);
    CHECK(argumentsWith({"--launch", "3", "--arg", "K=4096"}).at("K") == 4096);
}

TEST_CASE("schedule refuses an --arg that it cannot use") {
    for (const auto& [argument, words] : std::vector<std::pair<std::string, std::string>>{
             {"K", "expected NAME=VALUE"},
             {"K=1.5", "whole number"},
             {"K=4294967296", "cannot hold"},
             {"KK=64", "no parameter matches 'KK'"},
             {"0=64", "only integers"},
             {"M=64", "given twice"},
         }) {
        const Run run = runKdbg({"schedule", "--arg", "M=128", "--arg", argument, edit("matmul_s3.original")});
        CHECK(run.status == 2);
        CHECK_THAT(run.err, ContainsSubstring(words));
    }
}

TEST_CASE("schedule --check passes only what is known to be safe") {
    CHECK(runKdbg({"schedule", "--check", edit("fp8_s3.original")}).status == 0);
    CHECK(runKdbg({"schedule", edit("fp8_s3.copy_wait_plus1")}).status == 0);
    const Run hazard = runKdbg({"schedule", "--check", edit("fp8_s3.original"), edit("fp8_s3.copy_wait_plus1")});
    CHECK(hazard.status == 1);
    CHECK_THAT(hazard.out, ContainsSubstring("fix: change the wait at line 99 from num = 3 to 2"));

    const TemporaryDirectory folder;
    FileReplacement cut(folder / "cut.ttgir");
    const std::string whole(readFile(edit("fp8_s3.original")).view());
    cut.write(whole.substr(0, whole.find("%partial_94 =")));
    cut.commit();
    CHECK(runKdbg({"schedule", "--check", folder / "cut.ttgir"}).status == 1);
    for (const char* const end : {"module attributes", "tt.make_range"}) {
        CAPTURE(end);
        writeFile(folder / "head.ttgir", whole.substr(0, whole.find(end)));
        const Run head = runKdbg({"schedule", "--check", folder / "head.ttgir"});
        CHECK(head.status == 1);
        CHECK_THAT(head.err, ContainsSubstring("may have loops that were not checked"));
    }
    writeFile(folder / "two.ttgir", whole + "// -----\n" + whole.substr(0, whole.find("tt.make_range")));
    CHECK(runKdbg({"schedule", "--check", folder / "two.ttgir"}).status == 1);
    CHECK(runKdbg({"schedule", "--check", dataPath("hopper/compiled/matmul_s3/matmul.ptx")}).status == 2);
}

TEST_CASE("schedule takes the plan and the result from a log of passes") {
    const json loops = runKdbg({"schedule", "--json", dataPath("hopper/passes")}).json().at("loops");
    REQUIRE(loops.size() == 2);
    CHECK(loops[0]["form"] == "planned");
    CHECK(loops[0]["stages"] == 3);
    CHECK(loops[1]["form"] == "executed");
    CHECK(loops[1]["stages"] == 3);
}

TEST_CASE("schedule --compare gives recorded variants the times that report gives them") {
    const json compared = runKdbg({"schedule", "--compare", "--json", fiveSchedules()}).json();
    const json kernels = runKdbg({"report", "--json", fiveSchedules()}).json().at("kernels");
    REQUIRE(compared["variants"].size() == 5);
    for (const json& kernel : kernels) {
        const auto variant = std::ranges::find_if(compared["variants"], [&](const json& each) {
            return each["file"].get<std::string>().find(kernel["name"].get<std::string>()) != std::string::npos;
        });
        REQUIRE(variant != compared["variants"].end());
        CHECK((*variant)["median_ns"] == kernel["median_ns"]);
    }
}

TEST_CASE("schedule gives the cycles that probes recorded on a GPU") {
    const std::string session = dataPath("sessions/watched_awkward.kdbgsession");
    const json measured = runKdbg({"schedule", "--json", "--charts", "--kernel", "gathered", session})
                              .json()
                              .at("loops")
                              .at(0)
                              .at("measured")
                              .at(0);
    const std::size_t each = measured["segments"].size() + 1;
    const std::vector<std::uint32_t> clocks = measured["clocks"];
    REQUIRE(clocks.size() == measured["trips"].get<std::size_t>() * measured["warps"].size() * each);
    std::uint32_t longest = 0;
    for (std::size_t first = 0; first < clocks.size(); first += each) {
        longest = std::max(longest, clocks[first + 1] - clocks[first]);
    }
    CHECK(measured["segments"][0]["longest_cycles"] == longest);
    CHECK_THAT(runKdbg({"schedule", "--kernel", "gathered", session}).out,
               ContainsSubstring(measured["summary"].get<std::string>()));
}

TEST_CASE("schedule --svg draws one loop, or several side by side") {
    const TemporaryDirectory folder;
    REQUIRE(runKdbg({"schedule", "--svg", folder / "one.svg", edit("matmul_s3.original")}).status == 0);
    CHECK_THAT(std::string(readFile(folder / "one.svg").view()), ContainsSubstring("steady state"));
    REQUIRE(runKdbg({"schedule", "--svg", folder / "five.svg", fiveSchedules()}).status == 0);
    CHECK_THAT(std::string(readFile(folder / "five.svg").view()), ContainsSubstring("132 µs"));
}

} // namespace kdbg::test
