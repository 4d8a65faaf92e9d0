#include "core/analysis/diff/time_diff.h"
#include "core/analysis/launches/autotuning.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <random>

namespace kdbg::analysis {
namespace {

using Catch::Matchers::ContainsSubstring;
using Verdict = TimeComparison::Verdict;

/// Made-up launches, one after another.
struct MadeUpRun {
    session::Session session;
    std::int64_t now = 0;

    MadeUpRun() { session.add(session::Process{}); }

    KernelId kernel(const std::string& name, const std::string& config = "") {
        return session.add(session::Kernel{name, hashOf(name + config), {{"config", config}}});
    }

    MadeUpRun& launch(KernelId id, std::uint32_t grid, std::int64_t duration, int count = 5, std::uint32_t marks = 0) {
        for (; count > 0; --count, now += duration + 1) {
            session.launches.add({now, duration, session.launches.intern({.kernel = id, .grid = Dim3{grid, 1, 1}}),
                                  session.launches.intern(timeline::Track{}), 0, marks});
        }
        return *this;
    }

    MadeUpRun& launch(const std::string& name, std::uint32_t grid, std::int64_t duration = 10'000) {
        return launch(kernel(name), grid, duration);
    }
};

std::string pairsOf(const TimeDiff& diff) {
    std::set<std::string> pairs;
    for (const TimeComparison& each : diff.kernels) {
        pairs.insert(each.a.name + "=" + each.b.name + " ");
    }
    std::string text;
    for (const std::string& pair : pairs) {
        text += pair;
    }
    return text;
}

} // namespace

TEST_CASE("renumbered kernels pair by their shapes, not by the numbers") {
    MadeUpRun a;
    MadeUpRun b;
    a.launch("poi_0", 8).launch("poi_1", 64).launch("red_2", 4).launch("red_3", 4).launch("old", 99).launch("gone", 5);
    b.launch("new_0", 3).launch("poi_1", 8).launch("poi_2", 64).launch("red_3", 4).launch("red_4", 4).launch("op=", 99);
    TimeDiff diff = diffTimes(a.session, b.session, {});
    CHECK(pairsOf(diff) == "old=op= poi_0=poi_1 poi_1=poi_2 red_2=red_3 red_3=red_4 ");
    CHECK(diff.onlyInA.at(0).name == "gone");
    CHECK(diff.onlyInB.at(0).name == "new_0");

    diff = diffTimes(a.session, b.session, {.pairs = {"go*=op="}});
    CHECK_THAT(pairsOf(diff), ContainsSubstring("gone=op= "));
    CHECK(diff.onlyInA.at(0).name == "old");
    CHECK_THROWS_WITH(diffTimes(a.session, b.session, {.pairs = {"gon=op="}}), ContainsSubstring("nearest are gone"));
    CHECK_THROWS_WITH(diffTimes(a.session, b.session, {.pairs = {"poi*=op="}}), ContainsSubstring("matches 2 kernels"));
}

TEST_CASE("another mix of shapes, trials and disturbed launches are no slowdown") {
    MadeUpRun a;
    MadeUpRun b;
    const KernelId k = a.kernel("k");
    b.kernel("k");
    a.launch(k, 1, 1000, 30).launch(k, 100, 90'000, 10);
    b.launch(k, 100, 90'000, 30).launch(k, 1, 1000, 10);
    b.launch(k, 1, 7000, 50, timeline::AutotuneTrial).launch(k, 1, 7000, 50, timeline::Snapshotted);
    CHECK(diffTimes(a.session, b.session, {}).kernels.at(0).change == 0);
    b.launch(k, 100, 120'000, 100);
    CHECK(diffTimes(a.session, b.session, {}).kernels.at(0).verdict == Verdict::Slower);
    CHECK(diffTimes(b.session, a.session, {}).kernels.at(0).verdict == Verdict::Faster);
    CHECK(diffTimes(a.session, b.session, {.limit = 0.5}).kernels.at(0).verdict == Verdict::Same);
}

TEST_CASE("noise alone is seldom called a slowdown, and a slowdown well beyond it nearly always is") {
    std::mt19937 random(2);
    std::lognormal_distribution<double> scatter(0, 0.2);
    const auto slowerOf200 = [&](double factor) {
        std::array<MadeUpRun, 2> runs;
        for (std::size_t side = 0; side < 2; ++side) {
            for (std::uint32_t number = 0; number < 200; ++number) {
                const KernelId kernel = runs[side].kernel("k" + std::to_string(number));
                for (int launch = 0; launch < 25; ++launch) {
                    runs[side].launch(kernel, 1, std::llround(50'000 * scatter(random) * (side == 1 ? factor : 1)), 1);
                }
            }
        }
        return diffTimes(runs[0].session, runs[1].session, {.limit = 0}).count(Verdict::Slower);
    };
    CHECK(slowerOf200(1) <= 10);
    CHECK(slowerOf200(1.5) >= 195);
}

TEST_CASE("trials are compared within their round, and kept out of the kernels' times") {
    MadeUpRun run;
    const KernelId small = run.kernel("matmul", "BLOCK=(64, 64), EVEN=1");
    const KernelId large = run.kernel("matmul", "BLOCK=(128, 64), EVEN=1");
    const KernelId fill = run.kernel("fill");
    constexpr auto kTrial = timeline::AutotuneTrial;
    run.launch(fill, 1, 9, 2, kTrial).launch(small, 4, 100, 3, kTrial).launch(large, 1, 150, 3, kTrial);
    run.launch(small, 4, 101, 1);
    run.launch(small, 64, 4000, 3, kTrial).launch(large, 16, 2000, 3, kTrial).launch(large, 16, 2001, 1);

    const session::Scope all(run.session, {});
    const Autotuning tuning = compareTrials(run.session, all);
    CHECK(tuning.launches == 14);
    REQUIRE(tuning.rounds.size() == 2);
    const auto& first = tuning.rounds[0].configurations;
    CHECK(std::tuple(first.at(0).label, first[0].chosen, first[0].trials) == std::tuple("BLOCK=(64, 64)", true, 3U));
    CHECK(std::tuple(first.at(1).ratio, first[1].chosen) == std::tuple(1.5, false));
    CHECK(tuning.rounds[1].configurations.at(0).kernel == large);
    CHECK(titleOf(run.session, tuning.rounds[1]) == "matmul, round 2");

    const std::vector<LaunchGroup> groups = summariseLaunches(run.session, all);
    REQUIRE(groups.size() == 2);
    CHECK(groups[0].times->total == 2001);
}

TEST_CASE("a name loses its scope, but not that of its arguments") {
    CHECK(withoutScope("void at::(anonymous namespace)::fill<c10::Half>(std::byte*)") == "fill<c10::Half>(std::byte*)");
    CHECK(withoutScope("copy host to device") == "copy host to device");
}

TEST_CASE("quartiles are those of a sorted list") {
    std::mt19937 random(6);
    for (std::size_t count = 1; count < 60; ++count) {
        std::vector<std::int64_t> durations(count);
        std::ranges::generate(durations, [&] { return random() % 50; });
        const Times times = timesOf(durations);
        const std::int64_t middle = durations[(count - 1) / 2];
        std::ranges::sort(durations);
        const auto at = [&](std::size_t quarters) {
            const std::size_t place = quarters * (count - 1);
            return static_cast<double>(durations[place / 4] * static_cast<std::int64_t>(4 - place % 4) +
                                       durations[(place + 3) / 4] * static_cast<std::int64_t>(place % 4)) /
                   4;
        };
        CHECK(std::tuple(times.median, times.spread, middle) ==
              std::tuple(at(2), at(3) - at(1), durations[(count - 1) / 2]));
    }
}

} // namespace kdbg::analysis
