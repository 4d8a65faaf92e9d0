#include "core/base/files.h"
#include "tests/support/numpy.h"
#include "tests/support/paths.h"

#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace kdbg::test {
namespace {

using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::EndsWith;
using Catch::Matchers::StartsWith;
using nlohmann::json;

std::string explained(const std::string& name) {
    const bool isExample = name == "failed" || name == "passed";
    return (isExample ? sourcePath("resources/examples/failing-test") : dataPath("explain")) / (name + ".kdbgsession");
}

Run runExplain(const std::string& name, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"explain", explained(name)});
    return runKdbg(options);
}

json explanationOf(const std::string& name, std::vector<std::string> options = {}) {
    options.emplace_back("--json");
    return runExplain(name, options).json();
}

/// The first whose statement starts like that.
json stepStarting(const json& explanation, std::string_view code) {
    for (const json& step : explanation["steps"]) {
        if (step["code"].is_string() && step["code"].get<std::string>().starts_with(code)) {
            return step;
        }
    }
    FAIL("no step starts with " << code << " in " << explanation["steps"].size() << " steps");
    return {};
}

/// What the Python prints as JSON, with the session's tensor as `t`.
json askNumpy(const std::string& name, const std::string& tensor, const std::string& expression) {
    const TemporaryDirectory folder;
    REQUIRE(runKdbg({"export", explained(name), "--tensor", tensor, "-o", folder / "t.npy"}).status == 0);
    return json::parse(
        runNumpy(fmt::format("import json; t = np.load('t.npy').astype('d'); print(json.dumps({}))", expression),
                 folder.path()));
}

} // namespace

TEST_CASE("explain needs no arguments after a failed test, and shows the wrong index in the earlier launch") {
    const json answer = explanationOf("failed");
    CHECK_THAT(answer["chosen_as"].get<std::string>(), ContainsSubstring("failed at test_decay.py:"));
    CHECK(answer["cell"][0] == 1);
    CHECK(answer["value"] != answer["expected"]);
    CHECK(answer["steps"][0]["writes"]["index"] == answer["cell"]);
    CHECK(answer["cause"].is_null());
    CHECK(answer["blame"]["culprit"] == "source");

    const json load = stepStarting(answer, "gates = tl.load");
    CHECK(load["kernel"] == "running_gates");
    CHECK(load["launch"] < answer["steps"][0]["launch"]);
    CHECK(load["op"] == "tt.load");
    const json read = load["reads"][0];
    CHECK_THAT(load["notes"][0].get<std::string>(), StartsWith("The first index of g[0, "));
    CHECK(read["tensor"] == "g");
    CHECK(read["index"][0] == 0);
    CHECK(read["value"] == askNumpy("failed", "running_gates:g", fmt::format("t[tuple({})]", read["index"].dump())));
    CHECK(std::ranges::any_of(read["chosen_by"],
                              [](const json& it) { return it["variable"] == "bos" && it["value"] == 40; }));
}

TEST_CASE("a tensor that no Triton launch wrote gives way to the first output that differs from the good session's") {
    const json answer = runKdbg({"explain", "--json", dataPath("sessions/chain_bug.kdbgsession"), "--tensor",
                                 "expected", "--cell", "0,0", "--against", dataPath("sessions/chain_good.kdbgsession")})
                            .json();
    CHECK(answer["tensor"]["kernel"] == "squash");
    CHECK(answer["difference"]["source"]["line"] == 38);
    CHECK_THAT(answer["notes"][0].get<std::string>(),
               StartsWith("'expected' is no output of a recorded Triton launch"));
}

TEST_CASE("explain counts the masked lanes that add to a variance, as NumPy does") {
    const json answer = explanationOf("padding_in_variance", {"--tensor", "out", "--cell", "2,5"});
    const json expected = askNumpy("padding_in_variance", "x",
                                   "[256 * t[2].mean() ** 2, np.argsort(-(t[2] - t[2].mean()) ** 2)[:3].tolist(), "
                                   "((t[2] - t[2].mean()) ** 2).max()]");
    const json sum = stepStarting(answer, "variance =")["summaries"][0];
    CHECK(sum["kind"] == "sum");
    CHECK(sum["terms"] == 1024);
    CHECK(sum["masked"] == 256);
    CHECK(sum["masked_that_count"] == 256);
    CHECK(sum["masked_sum"].get<double>() == Approx(expected[0].get<double>()).epsilon(1e-4));
    CHECK(json{sum["dominant"][0]["position"], sum["dominant"][1]["position"], sum["dominant"][2]["position"]} ==
          expected[1]);
    CHECK(sum["dominant"][0]["value"].get<double>() == Approx(expected[2].get<double>()).epsilon(1e-4));

    const json mean = stepStarting(answer, "mean =")["summaries"][0];
    CHECK(mean["masked"] == 256);
    CHECK(mean["masked_that_count"] == 0);
    CHECK(answer["cause"].is_null());
    CHECK_THAT(runExplain("padding_in_variance").out,
               ContainsSubstring("256 terms come from masked lanes") && ContainsSubstring("centred = row - mean"));
}

TEST_CASE("explain finds masked lanes that a loop has summed before the reduction") {
    const json answer = explanationOf("mixed", {"--tensor", "blockwise_variance:out", "--cell", "0"});
    // 200 elements in tiles of 64 leave 56 lanes, each of which adds (0 - 0.5)^2.
    CHECK(answer["steps"][0]["summaries"][0]["masked_that_count"] == 56);
    CHECK(answer["steps"][0]["summaries"][0]["masked_sum"] == 14);
    const json loop = stepStarting(answer, "for start")["summaries"][0];
    CHECK(loop["terms"] == 4);
    CHECK(loop["unusual"]["position"] == 3);
}

TEST_CASE("explain follows a NaN to the op and the iteration that make it") {
    const json answer = explanationOf("masked_row_nan");
    CHECK(answer["chosen_as"] == "the first NaN");
    CHECK(answer["value"] == "nan");
    // The first row to which no key of the first block is nearer than 96.
    CHECK(answer["cell"] == json{159, 0});
    CHECK(stepStarting(answer, "for start")["summaries"][0]["unusual"]["position"] == 0);
    const json origin = stepStarting(answer, "weights = tl.exp");
    CHECK(origin["iteration"] == 0);
    CHECK(origin["program"] == json{2, 0, 0});
    CHECK(origin["notes"][0] == "The NaN is made here: -inf minus -inf.");
    CHECK(answer["cause"]["kind"] == "nan");
    CHECK(answer["cause"]["source"] == origin["source"]);
    CHECK(runExplain("masked_row_nan").status == 1);

    // The same line is on this cell's chain, and makes no NaN there.
    CHECK(explanationOf("masked_row_nan", {"--tensor", "out", "--cell", "130,0"})["cause"].is_null());
}

TEST_CASE("explain follows loaded indices, atomics and a program's own stores, and stops at a kernel with no IR") {
    const json sums = explanationOf("mixed", {"--tensor", "column_sums:out", "--cell", "5"});
    const json updates = sums["steps"][0]["summaries"][0];
    CHECK(updates["kind"] == "atomic");
    CHECK(updates["terms"] == 4);
    CHECK(updates["dominant"][0]["value"] == askNumpy("mixed", "column_sums:x", "max(t[:, 5], key=abs)"));
    CHECK(stepStarting(sums, "row = tl.load")["value"] == 2);
    CHECK(sums["steps"].back()["kernel"] == "doubled");
    CHECK(sums["steps"].back()["writes"]["index"] == json{2, 5});

    const json last = explanationOf("mixed", {"--tensor", "picked:out", "--cell", "2,3"})["steps"].back();
    CHECK(last["kind"] == "opaque");
    CHECK_THAT(last["kernel"].get<std::string>(), ContainsSubstring("tanh"));
    CHECK(last["program"].is_null());

    const json mirrored = explanationOf("mixed", {"--tensor", "through_scratch:out", "--cell", "4"});
    CHECK(stepStarting(mirrored, "tl.store(scratch")["writes"]["index"] == json{27});
}

TEST_CASE("explain finds the output of which a saved tensor is a converted copy, and says that it inferred that") {
    const json answer = explanationOf("mixed", {"--tensor", "halved", "--cell", "3,1"});
    CHECK(answer["steps"][0]["kernel"] == "picked");
    CHECK(answer["steps"][0]["writes"]["index"] == json{3, 1});
    CHECK_THAT(answer["notes"][0].get<std::string>(), StartsWith("'halved' is taken for a copy of 'out'"));
}

TEST_CASE("explain follows Inductor's kernels from one to the other") {
    const json answer = explanationOf("inductor", {"--tensor", "result", "--cell", "3,7"});
    std::set<std::string> kernels;
    std::set<std::string> summaries;
    for (const json& step : answer["steps"]) {
        kernels.insert(step["kernel"]);
        CHECK(step["code"].is_string());
        for (const json& summary : step["summaries"]) {
            summaries.insert(summary["kind"]);
        }
    }
    CHECK(kernels.size() == 2);
    CHECK(summaries == std::set<std::string>{"maximum", "sum"});
    CHECK(answer["steps"][0]["value"].get<double>() == Approx(answer["value"].get<double>()).epsilon(1e-4));
}

TEST_CASE("the default chain fits a screen") {
    for (const Run& run : {runExplain("failed"), runExplain("masked_row_nan"),
                           runExplain("inductor", {"--tensor", "result", "--cell", "3,7"})}) {
        INFO(run.out);
        CHECK(std::ranges::count(run.out, '\n') > 20);
        CHECK(std::ranges::count(run.out, '\n') <= 55);
    }
}

TEST_CASE("explain --expand shows any term or iteration, and leaves the other steps' numbers alone") {
    const std::vector<std::string> cell{"--tensor", "decayed_attention:out", "--cell", "1,39,1,3", "--steps", "1"};
    const auto withExpansion = [&](const std::string& step) {
        std::vector<std::string> options = cell;
        options.insert(options.end(), {"--expand", step, "--json"});
        return runExplain("short_loop", options);
    };
    const auto stepWith = [](const json& answer, const std::string& id) {
        const auto step = std::ranges::find_if(answer["steps"], [&](const json& it) { return it["id"] == id; });
        REQUIRE(step != answer["steps"].end());
        return *step;
    };
    CHECK(explanationOf("short_loop", cell)["steps"].size() == 1);
    const json plain = withExpansion("1").json();
    const std::string loop = stepStarting(plain, "for start")["id"];
    CHECK(loop == "1.1");

    const json iteration = withExpansion(loop + "@0.1@7").json();
    CHECK(stepWith(iteration, loop + "@0.1")["iteration"] == 0);
    CHECK(stepWith(iteration, loop + "@0.1@7")["summaries"][0]["followed"] == 7);
    const json load = stepStarting(iteration, "values = tl.load");
    CHECK_THAT(load["id"].get<std::string>(), StartsWith(loop + "@0.1@7."));
    CHECK(load["reads"][0]["index"] == json{1, 7, 1, 3});
    for (const json& step : plain["steps"]) {
        CHECK(stepWith(iteration, step["id"])["source"] == step["source"]);
    }

    CHECK_THAT(withExpansion(loop + "@2").err, EndsWith("its iterations are numbered 0 to 1\n"));
    CHECK_THAT(withExpansion("1@0").err, EndsWith("step 1 has no reduction, dot or loop\n"));
    CHECK_THAT(withExpansion("77").err, EndsWith("--expand 77: there is no step 77\n"));
    CHECK(withExpansion("1.").status == 2);
}

TEST_CASE("explain --against names the edited line, through renames and moved lines, and with other tiles") {
    const auto [name, code] = GENERATE(table<std::string, std::string>({
        {"failed", "gates = tl.load(g + bos + "},
        {"edited", "decay = tl.where(rows[:, None] > cols"},
        {"wrong_store", "tl.store(total + (bos + steps) * H + 1 - head"},
        {"short_loop", "for start in range(0, tl.program_id(0) * BT"},
    }));
    INFO(name);
    const Run run = runExplain(name, {"--against", explained("passed"), "--json"});
    CHECK(run.status == 1);
    const json answer = run.json();
    const json step = stepStarting(answer, code);
    CHECK(answer["difference"]["source"] == step["source"]);
    CHECK(answer["difference"]["step"] == step["id"]);
    CHECK(step["good"]["differs"] == true);
    CHECK(explanationOf(name, {"--against", explained("wider")})["difference"]["source"] == step["source"]);
}

TEST_CASE("explain --against tells each kind of difference from the others") {
    // tests/gpu/programs/explained/faults.sed has the edits.
    const auto [kernel, line, words] = GENERATE(table<std::string, int, std::string>({
        {"whole_grid", 0, "has a grid of (2, 1, 1), and (3, 1, 1) in the good session"},
        {"given_stride", 16, "the argument stride = 16 where the good session has 32"},
        {"masked_store", 23, "wanted[19] = false"},
        {"early_return", 29, "does not run here"},
        {"while_loop", 39, "after 6 iterations instead of 5"},
        {"block_pointer", 51, "window has another shape, stride or offset"},
        {"in_helper", 57, "return value * tl.sigmoid(value)"},
        {"other_order", 72, "halved[0, 0]"},
        {"split_sum", 81, "this is inferred"},
        {"padded", 90, "64 cells of weights contribute to the result, and 32 in the good session"},
        {"after_torch", 96, "sin_kernel"},
    }));
    INFO(kernel);
    const json difference =
        explanationOf("pairs_bad", {"--tensor", kernel + ":out", "--against", explained("pairs_good")})["difference"];
    CHECK((difference["source"].is_null() ? 0 : difference["source"]["line"].get<int>()) == line);
    CHECK_THAT(difference["message"].get<std::string>(), ContainsSubstring(words));
}

TEST_CASE("explain --against finds no difference between two sound configurations, in either direction") {
    const std::string cell = GENERATE("0,0,0,0", "0,17,1,9", "1,39,1,3", "1,32,0,15");
    for (const auto& [own, good] : {std::pair("wider", "passed"), std::pair("passed", "wider")}) {
        const Run run = runExplain(own, {"--against", explained(good), "--tensor", "out", "--cell", cell, "--json"});
        INFO(own << ' ' << cell);
        CHECK(run.status == 0);
        CHECK(run.json()["difference"].is_null());
        CHECK(run.json()["good"].is_number());
    }
}

TEST_CASE("diff of two sessions ends with the line that differs, even one that the good session lacks") {
    const std::vector<std::string> command{"diff", dataPath("sessions/chain_bug.kdbgsession"),
                                           dataPath("sessions/chain_good.kdbgsession")};
    const std::string out = runKdbg(command).out;
    CHECK_THAT(out.substr(out.rfind('\n', out.size() - 2) + 1),
               StartsWith("chain.py:38: first difference: the good session has no such line."));

    const json reverse = runKdbg({"diff", "--json", command[2], command[1]}).json()["difference"];
    CHECK(reverse["source"]["line"] == 41);
    CHECK_THAT(reverse["message"].get<std::string>(), ContainsSubstring("only the good session runs its line 38"));
}

TEST_CASE("explain says when a cell has no store, and when there is nothing to explain") {
    const json hole = runKdbg({"explain", "--json", dataPath("sessions/stores.kdbgsession"), "--tensor", "causal:out",
                               "--cell", "0,80"})
                          .json();
    CHECK(hole["steps"].size() == 2);
    CHECK(hole["steps"][0]["kernel"] == "causal");
    CHECK_THAT(hole["steps"][0]["notes"][0].get<std::string>(), StartsWith("No store reaches this cell"));

    const Run sound = runExplain("wider", {"--json"});
    CHECK(sound.status == 0);
    CHECK(sound.json()["steps"].empty());
    CHECK(sound.json()["blame"]["culprit"] == "source");
}

TEST_CASE("explain's errors name the file and what to do") {
    const auto errorOf = [](const Run& run) {
        CHECK(run.status == 2);
        CHECK(run.out.empty());
        return run.err;
    };
    CHECK_THAT(errorOf(runExplain("wider", {"--tensor", "out", "--cell", "2,0,0,0"})),
               ContainsSubstring("wider.kdbgsession: --cell: [2, 0, 0, 0] lies outside 'out', which is 2x40x2x16xf32"));
    CHECK_THAT(errorOf(runExplain("wider", {"--tensor", "out"})), ContainsSubstring("name a cell with --cell"));
    CHECK_THAT(errorOf(runExplain("wider", {"--tensor", "uot", "--cell", "0"})),
               ContainsSubstring("no tensor matches"));
    CHECK_THAT(errorOf(runExplain("padding_in_variance", {"--tensor", "expected", "--cell", "0,0"})),
               ContainsSubstring("'expected' is no argument of a recorded launch"));
    CHECK_THAT(errorOf(runKdbg({"explain", dataPath("sessions/tuned.kdbgsession")})), ContainsSubstring("--snapshot"));
    CHECK_THAT(errorOf(runExplain("wider", {"--against", dataPath("sessions/tuned.kdbgsession")})),
               ContainsSubstring("tuned.kdbgsession: it holds no values to compare with"));
}

} // namespace kdbg::test
