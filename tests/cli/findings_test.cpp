#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/session/session_file.h"
#include "tests/support/made_up_session.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using nlohmann::json;

json findingsOf(const std::filesystem::path& input, const std::string& kind) {
    const json all = runKdbg({"findings", "--json", input}).json();
    json found = json::array();
    for (const json& finding : all["findings"]) {
        if (finding["kind"] == kind) {
            found.push_back(finding);
        }
    }
    return found;
}

} // namespace

TEST_CASE("findings has the hazard of an edit that gave wrong results on a GPU, and none for the original") {
    const auto edit = dataPath("hopper/edits/matmul_s3.read_slot_ahead.ttgir");
    const json hazards = findingsOf(edit, "hazard");
    REQUIRE_FALSE(hazards.empty());
    CHECK(hazards[0]["severity"] == "error");
    CHECK(hazards[0]["line"] == runKdbg({"schedule", "--json", edit}).json()["loops"][0]["hazards"][0]["line"]);
    CHECK(runKdbg({"findings", "--check", edit}).status == 1);
    CHECK(runKdbg({"findings", "--check", dataPath("hopper/edits/matmul_s3.original.ttgir")}).status == 0);
}

TEST_CASE("findings has spills, unpipelined loads and lost prints only where there are some") {
    CHECK(findingsOf(dataPath("hopper/compiled/matmul_spills"), "spills").size() == 1);
    CHECK(findingsOf(dataPath("hopper/compiled/matmul_s3"), "spills").empty());
    CHECK(findingsOf(dataPath("hopper/compiled/matmul_s1"), "unpipelined_load").at(0)["count"] == 2);
    CHECK(findingsOf(dataPath("hopper/compiled/matmul_s3"), "unpipelined_load").empty());
    const json lost = findingsOf(dataPath("hopper/prints/overflow.log.gz"), "lost_prints");
    REQUIRE(lost.size() == 1);
    CHECK_THAT(lost[0]["message"].get<std::string>(), StartsWith("At least "));
    CHECK(findingsOf(dataPath("hopper/prints/f32.log"), "lost_prints").empty());
}

TEST_CASE("a finding says which variant it is about, and --function narrows the list") {
    const auto three = dataPath("hopper/compiled/matmul_s3");
    const auto one = dataPath("hopper/compiled/matmul_s1");
    CHECK_THAT(runKdbg({"findings", three, one}).out, ContainsSubstring("In kernel matmul (1 stage), matmul.ttgir:"));
    CHECK_THAT(runKdbg({"findings", one}).out, !ContainsSubstring("(1 stage)"));
    const auto other = dataPath("hopper/compiled/fp8_blockwise_s3");
    CHECK_THAT(runKdbg({"findings", one, other}).out, ContainsSubstring("matmul") && ContainsSubstring("fp8"));
    CHECK(runKdbg({"findings", one, other, "--function", "fp8*"}).out == runKdbg({"findings", other}).out);
}

TEST_CASE("a finding leads with the line of Python, and an all-clear says what was not checked") {
    const auto input = dataPath("hopper/compiled/matmul_s1");
    CHECK_THAT(runKdbg({"findings", input}).out, StartsWith("kernels.py:15: advice: ") &&
                                                     ContainsSubstring("[2 like this]") &&
                                                     ContainsSubstring("NaNs written by launches: not checked"));
    const json load = findingsOf(input, "unpipelined_load").at(0);
    CHECK(load["source"] == json{{"file", "/src/kernels.py"}, {"line", 15}});
    CHECK(json{load["related"], load["program"], load["gain_ns"]} == json{json::array(), nullptr, nullptr});
}

TEST_CASE("SQL has the local memory of a kernel, although CUPTI reported none") {
    const json answer = runKdbg({"query", "--json", dataPath("sessions/format-v1.kdbgsession"),
                                 "SELECT DISTINCT local_bytes FROM launches WHERE name = 'show'"})
                            .json();
    CHECK(answer["rows"] == json::parse("[[24]]"));
}

TEST_CASE("a warning about a dispatch or a failed check has its place") {
    const auto run = sourcePath("resources/examples/argmax/argmax.kdbgsession");
    const json warnings = findingsOf(run, "session");
    CHECK_THAT(warnings.at(0)["kernel"].get<std::string>(), StartsWith("argmax_dispatch_0"));
    CHECK_THAT(warnings[0]["message"].get<std::string>(), StartsWith("The argmax starts from 0"));
    const json result = runKdbg({"tensors", "--json", run, "--tensor", "result0"}).json()["tensors"].at(0);
    CHECK(findingsOf(run, "failed_check").at(0)["tensor"] == result["id"]);
}

TEST_CASE("the first NaN is listed before lost records, and a name cannot drive the terminal") {
    session::Session session = madeUpSession(1, 50);
    const LaunchId offender = timeline::LaunchOrder(session.launches).all().at(7);
    session.launches.mark(offender, timeline::MadeNan);
    session.kernels[indexOf(*session.launches.setupOf(offender).kernel)].name = "clear\033[2J";
    session.warn(FindingKind::FirstNan, "Launch 7 wrote NaNs.");
    session.findings.back().launch = offender;
    session.lost = 3;
    const TemporaryDirectory folder;
    session::save(session, folder / "s");

    const json findings = runKdbg({"findings", "--json", folder / "s"}).json()["findings"];
    REQUIRE(findings.size() == 2);
    CHECK(findings[0]["kind"] == "first_nan");
    CHECK(findings[0]["launch"] == 7);
    CHECK(findings[1]["kind"] == "lost_records");
    CHECK_THAT(runKdbg({"findings", folder / "s"}).out, StartsWith("clear\\x1b[2J: error: Launch 7"));
}

TEST_CASE("a note is saved in the session, which is otherwise as it was") {
    const TemporaryDirectory folder;
    const auto sample = sourcePath("resources/samples/example.kdbgsession");
    const auto copy = folder / "a run é.kdbgsession";
    std::filesystem::copy(sample, copy);
    REQUIRE(runKdbg({"notes", copy, "--add", "'); DROP TABLE variant; --", "--kernel", "attention"}).status == 0);
    REQUIRE(runKdbg({"notes", copy, "--add", "slow here", "--launch", "9"}).status == 0);
    CHECK(runKdbg({"notes", copy, "--add", "nowhere", "--launch", "9999"}).status == 2);

    const json notes = runKdbg({"notes", "--json", copy}).json()["notes"];
    REQUIRE(notes.size() == 2);
    CHECK(notes[0] == json{{"place", "attention"}, {"note", "'); DROP TABLE variant; --"}});
    CHECK_THAT(notes[1]["place"].get<std::string>(), ContainsSubstring("launch 9"));
    CHECK(runKdbg({"report", "--list", copy}).out == runKdbg({"report", "--list", sample}).out);
    CHECK(runKdbg({"tensors", copy}).out == runKdbg({"tensors", sample}).out);
}

} // namespace kdbg::test
