#include "core/base/files.h"
#include "core/session/session_file.h"
#include "tests/support/made_up_session.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

namespace kdbg::test {
using Catch::Matchers::ContainsSubstring;

TEST_CASE("the report's statistics are NumPy's, for each variant") {
    const TemporaryDirectory folder;
    const session::Session session = madeUpSession(6, 403);
    session::save(session, folder / "s");
    nlohmann::json durations;
    for (const timeline::Launch& launch : session.launches.all()) {
        if (const auto kernel = session.launches.setupOf(launch).kernel) {
            durations[session[*kernel].binary->hex()].push_back(launch.duration);
        }
    }
    const nlohmann::json expected = run({python(), "-c", R"(
import json, sys, numpy as np
print(json.dumps({key: dict(count=len(d), total_ns=sum(d), median_ns=np.median(d), min_ns=min(d), max_ns=max(d),
                            spread_ns=np.subtract(*np.percentile(d, [75, 25])))
                  for key, d in json.load(sys.stdin).items()})))"},
                                        {.input = durations.dump()})
                                        .json();

    const nlohmann::json report = runKdbg({"report", "--json", folder / "s"}).json();
    REQUIRE(report["kernels"].size() == 4);
    int launches = 0;
    for (const nlohmann::json& kernel : report["kernels"]) {
        for (const auto& [key, value] : expected[kernel["binary"]].items()) {
            CHECK(kernel[key] == value);
        }
        launches += kernel["count"].get<int>();
    }
    CHECK(report["launches"] == launches);
    CHECK(report["copies"].get<int>() + report["memsets"].get<int>() == 403 - launches);
}

TEST_CASE("the report narrows to a kernel or a launch") {
    const TemporaryDirectory folder;
    session::save(madeUpSession(6, 100), folder / "s");
    CHECK(runKdbg({"report", "--json", "--kernel", "mat*", folder / "s"}).json()["kernels"].size() == 2);
    const nlohmann::json all = runKdbg({"report", "--json", "--list", folder / "s"}).json();
    const nlohmann::json one = runKdbg({"report", "--json", "--launch", "7", folder / "s"}).json();
    CHECK(one["launches"] == 1);
    CHECK(one["list"][0] == all["list"][7]);
    CHECK(one["kernels"][0]["total_ns"] == all["list"][7]["duration_ns"]);

    const Run miss = runKdbg({"report", "--kernel", "matmull", folder / "s"});
    CHECK(miss.status == 2);
    CHECK_THAT(miss.err, ContainsSubstring("nearest are matmul"));
}

TEST_CASE("an untimed launch is counted and has no time, and a name drives no terminal") {
    const TemporaryDirectory folder;
    session::Session session = madeUpSession(6, 1);
    const KernelId kernel = session.add(session::Kernel{"evil\x1b[2J"});
    session.launches.add({.setup = session.launches.intern({.kernel = kernel}), .marks = timeline::Untimed});
    session::save(session, folder / "s");

    const nlohmann::json row = runKdbg({"report", "--json", "--kernel", "evil*", folder / "s"}).json()["kernels"][0];
    CHECK(row["count"] == 1);
    CHECK(row["total_ns"].is_null());
    CHECK_THAT(runKdbg({"report", folder / "s"}).out, ContainsSubstring(R"(evil\x1b[2J  [1 not timed])"));
}

TEST_CASE("the copies and memsets of XLA's autotuner are counted, and kept out of the table") {
    const auto run = sourcePath("resources/examples/xla-emitter/run.kdbgsession");
    const auto countOf = [&](const std::string& condition) {
        const std::string sql = "SELECT count(*) FROM transfers WHERE " + condition;
        return runKdbg({"query", "--json", run, sql}).json()["rows"][0][0].get<int>();
    };
    const nlohmann::json report = runKdbg({"report", "--json", run}).json();
    int listed = 0;
    for (const nlohmann::json& group : report["transfers"]) {
        listed += group["count"].get<int>();
    }
    CHECK(listed == countOf("marks NOT LIKE '%autotune_trial%'"));
    CHECK(report["autotune"]["copies"] == countOf("marks LIKE '%autotune_trial%' AND name LIKE 'copy%'"));
    CHECK(report["autotune"]["copies"] > 100);
    CHECK(report["copies"] == countOf("name LIKE 'copy%'"));
    CHECK(report["memsets"] == countOf("name = 'memset'"));
}

TEST_CASE("the kernels of an IREE program are its dispatches") {
    const auto run = sourcePath("resources/examples/argmax/argmax.kdbgsession");
    CHECK(runKdbg({"query", "--json", run, "SELECT count FROM kernels"}).json()["rows"] == nlohmann::json{{1}});
}

} // namespace kdbg::test
