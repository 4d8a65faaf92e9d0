#include "core/replay/tune.h"
#include "core/session/session_file.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "tests/support/replay_rig.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

namespace kdbg::replay {
namespace {

using Catch::Matchers::ContainsSubstring;

/// `behaviours` are the stand-in's, for the original and each candidate.
test::Run tuneOnStandIn(const TemporaryDirectory& folder, const std::string& behaviours, const std::string& limit,
                        bool holdsItsResult = false) {
    session::Session session = test::standInLaunch("fp8_blockwise_s3/fp8_blockwise");
    for (std::size_t at = 0; holdsItsResult && at < session.tensors.size(); ++at) {
        if (session.tensors[at].origin.source == tensor::Source::After) {
            session.tensors[at].data = session.tensors[at - 1].data;
        }
    }
    session::save(session, folder / "run.kdbgsession");
    test::RunOptions options{.environment = test::standInEnvironment(), .folder = folder.path()};
    options.environment["KDBG_STAND_IN"] = behaviours;
    return test::runKdbg({"tune", "run.kdbgsession", "--json", "--runs=3", "--limit", limit}, options);
}

} // namespace

TEST_CASE("Triton compiles every proposal, with no GPU") {
    const std::string file = GENERATE("fp8_blockwise_s3/fp8_blockwise", "matmul_small_s3/matmul",
                                      "matmul_tma_s3/matmul_tma", "attention_s3/attention", "row_argmax/row_argmax");
    CAPTURE(file);
    const TemporaryDirectory folder;
    const nlohmann::json proposed = test::runKdbg({"tune", test::dataPath("hopper/compiled/" + file + ".ttgir"),
                                                   "--propose", folder / "new", "--json"})
                                        .json();
    REQUIRE_FALSE(proposed["variants"].empty());
    std::vector<std::string> command{"replay", "--compile-only", "--json", "--python", test::python()};
    for (const nlohmann::json& variant : proposed["variants"]) {
        CHECK(variant["median_ns"].is_null());
        command.push_back(variant["file"]);
    }
    const test::Run compiled = test::runKdbg(command);
    CHECK(compiled.err.empty());
    const nlohmann::json variants = compiled.json()["variants"];
    REQUIRE(variants.size() == proposed["variants"].size());
    for (const nlohmann::json& variant : variants) {
        CHECK(variant["verdict"] == "safe");
        CHECK(variant["registers"] > 0);
    }
}

TEST_CASE("tune writes the fastest order that gives the same bits") {
    const TemporaryDirectory folder;
    const nlohmann::json answer = tuneOnStandIn(folder, "us100 wrong,us10 us80", "2").json();
    CHECK(answer["variants"][1]["matches"] == false);
    CHECK(answer["best"]["name"] == answer["variants"][2]["name"]);
    CHECK_THAT(answer["conclusion"],
               ContainsSubstring("1.25 times as fast") && ContainsSubstring("1 order was rejected"));
    const std::filesystem::path file = folder / answer["best"]["file"].get<std::string>();
    CHECK(file.filename() == fileNameFor("fp8_blockwise", readFile(file).view()));
    CHECK(answer["best"]["python"] == "fp8_blockwise[grid](..., ir_override=\"" + file.string() + "\")");
}

TEST_CASE("tune says so when nothing is faster, and writes nothing") {
    const TemporaryDirectory folder;
    const test::Run run = tuneOnStandIn(folder, "us100 us99.5", "1");
    CHECK(run.status == 0);
    CHECK(run.json()["best"].is_null());
    CHECK_THAT(run.json()["conclusion"], ContainsSubstring("Nothing is faster"));
    CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("tune chooses no order for a launch that writes nothing") {
    const TemporaryDirectory folder;
    const nlohmann::json answer = tuneOnStandIn(folder, "idle,us100 idle,us10", "1", true).json();
    CHECK(answer["best"].is_null());
    CHECK(answer["variants"][0]["matches"].is_null());
    CHECK(answer["variants"][1]["identical"].is_null());
    CHECK_THAT(answer["conclusion"], ContainsSubstring("changed none of its arguments"));
}

TEST_CASE("an output that held its result already must still be written by every order") {
    const TemporaryDirectory folder;
    const nlohmann::json answer = tuneOnStandIn(folder, "stores,us100 idle,us10 stores,us80", "2", true).json();
    // The second cell of the output is written by none, and is no difference.
    CHECK(answer["variants"][0]["identical"] == true);
    CHECK(answer["variants"][1]["matches"] == false);
    CHECK(answer["variants"][1]["differences"][0]["mismatches"] == 1);
    CHECK(answer["best"]["name"] == answer["variants"][2]["name"]);
}

TEST_CASE("tune never runs or proposes what is not safe") {
    const std::string hazard = test::dataPath("hopper/edits/fp8_s3.dot_wait_plus1.ttgir");
    const test::Run run = test::runKdbg({"tune", hazard, "--python=false"});
    CHECK_THAT(run.out, ContainsSubstring("not known to be safe"));
    CHECK(test::runKdbg({"tune", hazard, "--force"}).status == 2);
    const TemporaryDirectory folder;
    CHECK(test::runKdbg({"tune", hazard, "--propose", folder.path(), "--json"}).json()["variants"].empty());
}

TEST_CASE("a path in the line of Python stays a string") {
    CHECK(pythonLine("k", "/a\"b\\c.ttgir") == R"(k[grid](..., ir_override="/a\"b\\c.ttgir"))");
    CHECK(fileNameFor("../k", "").starts_with("___k."));
}

} // namespace kdbg::replay
