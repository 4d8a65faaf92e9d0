#include "core/base/files.h"
#include "tests/support/optional_inputs.h"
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

std::string stallsSample(std::string_view name) {
    return dataPath("hopper/samples") / name;
}

json profileOf(std::vector<std::string> inputs) {
    inputs.insert(inputs.begin(), {"stalls", "--json"});
    return runKdbg(inputs).json().at("profiles").at(0);
}

/// Line number to samples.
json linesOf(const json& profile, std::string_view stage) {
    json lines = json::object();
    for (const json& text : profile["texts"]) {
        for (const json& line : text["stage"] == stage ? text["lines"] : json::array()) {
            lines[line["line"].dump()] = line["samples"];
        }
    }
    return lines;
}

} // namespace

TEST_CASE("Nsight Compute's samples land on the TTGIR lines that nvdisasm gives") {
    const json expected = run({python(), "-c", R"(
import collections, csv, json, re, sys
line_at = {}
for text in open(sys.argv[2]):
    if found := re.search(r'", line (\d+)', text):
        line = found[1]
    elif found := re.search(r'/\*([0-9a-f]{4})\*/', text):
        line_at[int(found[1], 16)] = line
rows = list(csv.DictReader(open(sys.argv[1]).readlines()[1:]))
samples = collections.Counter()
for row in rows:
    samples[line_at[int(row["Address"], 16) - int(rows[0]["Address"], 16)]] += sum(
        int(row[key]) for key in row if re.fullmatch(r"stall_\w+", key))
print(json.dumps(+samples)))",
                               stallsSample("ncu_source.csv"), stallsSample("nvdisasm.txt")})
                              .json();
    const json profile =
        profileOf({stallsSample("ncu_source.csv"), stallsSample("matmul.cubin"), stallsSample("matmul.ttgir")});
    CHECK(expected.size() > 20);
    CHECK(linesOf(profile, "ttgir") == expected);
    CHECK(profile["reasons"].contains("long_scoreboard"));
}

TEST_CASE("Proton's samples are its stalled samples, on the lines that it names") {
    const json profile = profileOf({stallsSample("proton.hatchet"), stallsSample("matmul.ttgir")});
    CHECK(profile["kernel"] == "matmul");
    // `num_stalled_samples` of these lines in the file.
    CHECK(linesOf(profile, "ttgir")["99"] == 48'498);
    CHECK(linesOf(profile, "ttgir")["103"] == 28'815);
}

TEST_CASE("a wait's instruction gives its samples to the wait, among all the ops of its source line") {
    const std::string session = dataPath("sessions/sampled_fp8.kdbgsession");
    const json profile = profileOf({session});
    const auto lineWith = [&](const char* stage, const char* word) {
        const std::string text = runKdbg({"ir", session, "--kernel=fp8*", "--stage", stage, "--text"}).out;
        const std::string_view before = std::string_view(text).substr(0, text.find(word));
        return linesOf(profile, stage).at(std::to_string(1 + std::ranges::count(before, '\n'))).get<double>();
    };
    const double waiting = lineWith("sass", "WARPGROUP.DEPBAR");
    CHECK(waiting > 0.1 * profile["samples"].get<double>());
    CHECK(lineWith("ttgir", "warp_group_dot_wait") >= waiting);
    CHECK(lineWith("ttgir", "ttg.async_wait") < profile["samples"].get<double>() / 2 - waiting);
    CHECK_THROWS(lineWith("ttgir", "ttg.local_alloc"));
}

TEST_CASE("a CSV that a spreadsheet saved gives the same samples, and a cut one says so") {
    const TemporaryDirectory folder;
    run({python(), "-c", R"(
import csv, sys
with open(sys.argv[2], "w", encoding="utf-8-sig", newline="") as out:
    csv.writer(out, delimiter=";").writerows(
        [f"{int(c):,}".replace(",", ".") if c.isdigit() else c for c in row] for row in csv.reader(open(sys.argv[1]))))",
         stallsSample("ncu_source.csv"), folder / "saved.csv"});
    const json original = profileOf({stallsSample("ncu_source.csv")});
    CHECK(profileOf({folder / "saved.csv"})["reasons"] == original["reasons"]);
    CHECK_FALSE(linesOf(original, "sass").empty());

    writeFile(folder / "cut.csv", readFile(stallsSample("ncu_source.csv")).view().substr(0, 100'000));
    CHECK_THAT(runKdbg({"stalls", folder / "cut.csv"}).err, ContainsSubstring("cut.csv is cut short"));
    writeFile(folder / "cut.hatchet", readFile(stallsSample("proton.hatchet")).view().substr(0, 50'000));
    CHECK_THAT(runKdbg({"stalls", folder / "cut.hatchet"}).err,
               ContainsSubstring("cut.hatchet: the Proton profile is damaged"));
}

TEST_CASE("an instruction counts once a launch, however many source files list it") {
    const TemporaryDirectory folder;
    const std::string text(readFile(dataPath("profiles/ncu_two_files.csv")).view());
    const auto samplesIn = [&](const std::string& csv) {
        writeFile(folder / "k.csv", csv);
        const Run run = runKdbg({"stalls", "--json", folder / "k.csv"});
        CHECK(run.err.empty());
        return linesOf(run.json()["profiles"].at(0), "sass");
    };
    // The listing's first line is the function's name.
    const json once = {{"2", 10}, {"3", 30}, {"4", 2}};
    CHECK(samplesIn(text) == once);
    CHECK(samplesIn(text + R"("","","0x7f0000001000","LDG.E R2, [R4]","10","10","0")") == once);
    CHECK(samplesIn(text + text) == json{{"2", 20}, {"3", 60}, {"4", 4}});
    std::string interleaved = text;
    interleaved.insert(text.rfind("\"File Path\""), "Function Name,other\n,,0x9000,EXIT,1,1,0\n");
    CHECK(samplesIn(interleaved) == once);
}

TEST_CASE("a row with no address is reported only if it has samples") {
    const Run run = runKdbg({"stalls", "--json", dataPath("profiles/ncu_ellipsis.csv")});
    CHECK(run.json()["profiles"].at(0)["samples"] == 6);
    CHECK(run.err.empty());

    const TemporaryDirectory folder;
    writeFile(folder / "k.csv", "Address,Source,stall_wait\n0x10,NOP,1\n1.4E+14,EXIT,5\n");
    CHECK_THAT(runKdbg({"stalls", folder / "k.csv"}).err, ContainsSubstring("'1.4E+14' is no address"));
    writeFile(folder / "k.csv", "0x0,NOP,1\nAddress,Source,stall_wait\n0x10,EXIT,5\n");
    CHECK_THAT(runKdbg({"stalls", folder / "k.csv"}).err, ContainsSubstring("come before the titles"));
}

TEST_CASE("samples are not given to one of several variants by guessing") {
    const Run run = runKdbg({"stalls", "--json", stallsSample("proton.hatchet"), dataPath("hopper/compiled/matmul_s1"),
                             dataPath("hopper/compiled/matmul_s3")});
    CHECK_THAT(run.err, ContainsSubstring("which of the 2 variants"));
    CHECK(linesOf(run.json()["profiles"][0], "ttgir").empty());
}

TEST_CASE("samples of another binary are not laid on this one") {
    const Run run =
        runKdbg({"stalls", "--json", stallsSample("ncu_source.csv"), dataPath("hopper/compiled/matmul_s1")});
    CHECK_THAT(run.err, ContainsSubstring("another build of matmul"));
    CHECK(linesOf(run.json()["profiles"][0], "ttgir").empty());
}

} // namespace kdbg::test
