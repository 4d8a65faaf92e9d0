// The test driver's times are exact, and its kernel stamps wrap half a millisecond into every scene.

#include "collectors/level_zero/clock.h"
#include "tests/level_zero/scenes.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <set>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;
using Durations = std::vector<std::int64_t>;

namespace {

constexpr std::int64_t kMillisecond = 1'000'000;
/// A pair of clock readings is exact only to the tick.
constexpr std::int64_t kTick = 84;

void checkChain(const CapturedScene& captured) {
    const timeline::LaunchTable& table = captured.session.launches;
    std::vector<timeline::Launch> launches(table.all().begin(), table.all().end());
    std::ranges::sort(launches, {}, &timeline::Launch::correlation);
    REQUIRE(launches.size() == 15);
    const std::array<std::int64_t, 5> durations = {kMillisecond, 10'000, 10'000, 100'000, 10'000};
    std::int64_t earliest = captured.clockReadings().at(0);
    for (std::size_t index = 0; index < launches.size(); ++index) {
        CHECK(launches[index].marks == 0);
        CHECK(launches[index].duration == durations[index % 5]);
        CHECK(launches[index].start >= earliest - 2 * kTick);
        earliest = launches[index].end();
    }
    CHECK(earliest <= captured.clockReadings().at(1) + kTick);
    CHECK(table.setupOf(launches[1]).direction == "host to device");
    CHECK(table.setupOf(launches[2]).kind == timeline::LaunchKind::Memset);
    CHECK(table.setupOf(launches[4]).direction == "device to host");
    CHECK(table.setupOf(launches[4]).bytes == 1024);
    CHECK(captured.warnings().empty());
    CHECK(captured.session.lost == 0);
}

/// `events` are the kinds of event that this kind of list can have.
void checkEveryEvent(const std::string& list, const Words& events) {
    for (const std::string& event : events) {
        CAPTURE(list, event);
        const CapturedScene captured({"chain", list, event}, {}, {{"ZEL_ENABLE_BASIC_LEAK_CHECKER", "1"}});
        checkChain(captured);
        // The program prints its results, what its own events say, and its pool's flags.
        CHECK(captured.run.out == run(scene({"chain", list, event}), withTestDriver()).out);
        CHECK_THAT(captured.run.out, ContainsSubstring("last 2040\n"));
    }
}

} // namespace

TEST_CASE("immediate lists are timed exactly, and the program's events say what they would without kdbg") {
    checkEveryEvent("immediate", {"none", "plain", "timed", "mapped", "shared"});
    checkEveryEvent("synchronous", {"plain"});
}

TEST_CASE("each run of a regular list is timed exactly") {
    checkEveryEvent("regular", {"none", "plain", "timed", "shared"});
    checkEveryEvent("on_list", {"none", "plain", "counter"});
}

TEST_CASE("counter-based events are timed exactly, however they were made") {
    checkEveryEvent("in_order", {"counter", "counter_timed", "standalone", "extension"});
    checkEveryEvent("regular_in_order", {"counter", "counter_timed"});
}

TEST_CASE("handles may be the loader's wrappers") {
    checkChain(CapturedScene({"chain", "regular", "plain"}, {}, {{"ZE_ENABLE_LOADER_INTERCEPT", "1"}}));
}

TEST_CASE("times are saved from an event that the device resets or signals again") {
    const auto [list, event, runs] =
        GENERATE(table<std::string, std::string, std::size_t>({{"immediate", "plain", 1},
                                                               {"in_order", "counter_timed", 1},
                                                               {"regular", "timed", 2},
                                                               {"regular_in_order", "counter_timed", 2}}));
    CAPTURE(list, event);
    Durations expected;
    for (std::size_t index = 0; index < 4 * runs; ++index) {
        expected.push_back(static_cast<std::int64_t>(index % 4 + 1) * kMillisecond);
    }
    CHECK(CapturedScene({"reuse", list, event}).durationsOf("spin") == expected);
}

TEST_CASE("an event that is never reset does not lend one run the times of the last") {
    const CapturedScene captured({"stale", GENERATE("immediate", "regular"), "timed"});
    REQUIRE(captured.durationsOf("spin") == Durations(3, kMillisecond));
    for (std::size_t index = 0; index < 3; ++index) {
        CHECK(captured.launchesOf("spin")[index].start >= captured.clockReadings().at(index) - 2 * kTick);
    }
    CHECK(captured.run.out == "status 1\nstatus 0\nstatus 0\n");
}

TEST_CASE("a list that is submitted again at once is waited for") {
    const CapturedScene captured({"repeat", "regular", GENERATE("none", "plain")});
    REQUIRE(captured.durationsOf("spin") == Durations(50, kMillisecond / 10));
    const auto launches = captured.launchesOf("spin");
    for (std::size_t index = 1; index < launches.size(); ++index) {
        CHECK(launches[index].start >= launches[index - 1].end() - 2 * kTick);
    }
}

TEST_CASE("that wait is bounded, and timing resumes once the queue has drained") {
    const CapturedScene captured({"overlap", "regular"}, {}, {{"KDBG_LEVEL_ZERO_PATIENCE_MS", "20"}});
    CHECK(captured.durationsOf("spin") == Durations{-1, -1, kMillisecond});
    CHECK_THAT(captured.warnings(), ContainsSubstring("submitted again before its last run had ended"));
}

TEST_CASE("the timestamps of unfinished work are never asked for, since the driver would wait for it") {
    const auto [list, event] = GENERATE(
        table<std::string, std::string>({{"in_order", "none"}, {"in_order", "counter_timed"}, {"regular", "plain"}}));
    CHECK(CapturedScene({"wait_before_gate", list, event}).durationsOf("spin") == Durations(2, kMillisecond));
}

TEST_CASE("a slow query holds up only the call that changes its event") {
    const CapturedScene captured({"slow_query"});
    CHECK(captured.run.out == "launched\nreset after the answer\n");
    CHECK(captured.durationsOf("spin") == Durations(2, kMillisecond));
}

TEST_CASE("threads that reset their events while others read them lose no times") {
    std::map<std::int64_t, int> counts;
    for (const std::int64_t duration : CapturedScene({"thread_events"}).durationsOf("spin")) {
        ++counts[duration];
    }
    CHECK(counts == decltype(counts){{1000, 500}, {2000, 500}, {3000, 500}, {4000, 500}});
}

TEST_CASE("work in the driver's default context is timed, and its driver is known") {
    const CapturedScene captured({"default_context", "immediate", "plain"});
    checkChain(captured);
    CHECK(captured.session.devices.at(0).properties.at("driver_version") == "1.6.40000");
}

TEST_CASE("without the device's clock, durations are kept and their places are said to be unsure") {
    const CapturedScene captured({"chain"}, {}, {{"TEST_DRIVER_NO_CLOCK", "1"}});
    CHECK(captured.durationsOf("spin") == Durations(3, kMillisecond));
    CHECK_THAT(captured.warnings(), ContainsSubstring("could not be matched with the host's"));
}

TEST_CASE("a lost device leaves earlier times, names the kernel and keeps its input") {
    const CapturedScene captured({"fault"}, {"--snapshot", "fault"});
    CHECK(captured.run.out == "0x70000001\n");
    CHECK(captured.durationsOf("") == Durations{kMillisecond, -1, -1});
    CHECK_THAT(captured.warnings(), ContainsSubstring("(ZE_RESULT_ERROR_DEVICE_LOST). In flight: fault, spin."));
    REQUIRE(captured.tensorsNamed("data").size() == 1);
    CHECK(captured.tensorsNamed("data")[0].origin.source == tensor::Source::Before);
    CHECK(textOf(captured.tensorsNamed("data")[0].data).substr(4, 4) == std::string("\0\0\x80\x3f", 4));
}

TEST_CASE("work in flight at an exit or a kill is listed without times") {
    const auto [name, status] = GENERATE(table<std::string, int>({{"exit", 0}, {"kill", 137}}));
    const CapturedScene captured({name}, {}, {}, status);
    CHECK(captured.durationsOf("spin") == Durations{kMillisecond, -1});
    CHECK(captured.blocksOf("spin") == Blocks{1, 2});
    CHECK((captured.warnings().find("stop abruptly") != std::string::npos) == (status != 0));
}

TEST_CASE("threads each get their own stream, and a forked child records nothing") {
    const CapturedScene captured({"threads"});
    CHECK(captured.session.processes.size() == 1);
    std::map<std::pair<std::uint32_t, std::int64_t>, int> counts;
    std::set<timeline::TrackId> tracks;
    for (const timeline::Launch& launch : captured.launchesOf("spin")) {
        ++counts[{captured.session.launches.setupOf(launch).grid.value()[0], launch.duration}];
        tracks.insert(launch.track);
    }
    CHECK(counts == decltype(counts){{{1, 1000}, 500}, {{2, 2000}, 500}, {{3, 3000}, 500}, {{4, 4000}, 500}});
    CHECK(tracks.size() == 4);
    CHECK(captured.warnings().empty());
}

TEST_CASE("what cannot be seen is said to be missing, and what the driver refuses is left out") {
    const std::string list = GENERATE("in_order", "regular_in_order");
    const CapturedScene captured({"unusual", list});
    CHECK(captured.run.out == run(scene({"unusual", list}), withTestDriver()).out);
    REQUIRE(captured.durationsOf("spin") == Durations(2, kMillisecond));
    CHECK(captured.session.launches.setupOf(captured.launchesOf("spin")[0]).grid == Dim3{7, 1, 1});
    CHECK_FALSE(captured.session.launches.setupOf(captured.launchesOf("spin")[1]).grid);
    CHECK(captured.session.lost == 1);
    CHECK_THAT(captured.warnings(), ContainsSubstring("MultipleKernelsIndirect are missing"));
}

TEST_CASE("work that must be left alone is counted, without times") {
    const CapturedScene clones({"cloned", "cloneable"});
    CHECK(clones.durationsOf("spin") == Durations{-1, -1});
    CHECK_THAT(clones.warnings(), ContainsSubstring("can be cloned or changed"));

    const CapturedScene shared({"chain", "immediate", "shared_timed"});
    CHECK(shared.durationsOf("spin") == Durations(3, -1));
    CHECK_THAT(shared.run.out, ContainsSubstring("ticks 12000\n"));
    CHECK_THAT(shared.warnings(), ContainsSubstring("timed by another process"));
}

TEST_CASE("stamps of any width are placed on the host's clock, on either side of the pair") {
    using level_zero::KernelClock;
    std::mt19937_64 random(8);
    for (int round = 0; round < 2000; ++round) {
        // At 80 ns a tick, 24 bits wrap in 1.34 s.
        const std::uint32_t bits = std::array{24U, 32U, 36U, 64U}[random() % 4];
        const std::uint64_t mask = bits == 64 ? UINT64_MAX : (std::uint64_t{1} << bits) - 1;
        const KernelClock clock(12'500'000, bits);
        const std::uint64_t zero = mask - random() % 4'000'000;
        const std::uint64_t start = random() % 4'000'000;
        const std::uint64_t end = start + random() % 4'000'000;
        const std::uint64_t paired = random() % 8'000'000;
        const auto host = [](std::uint64_t ticks) { return 5'000'000'000 + 80 * ticks; };
        const level_zero::ClockPair pair{host(paired), zero + paired};
        const auto place = [&](std::uint64_t earliest, std::uint64_t latest) {
            return clock.place((zero + start) & mask, (zero + end) & mask, pair, earliest, latest);
        };
        CAPTURE(bits, zero, start, end, paired);
        REQUIRE(clock.between((zero + start) & mask, (zero + end) & mask) == 80 * (end - start));
        REQUIRE(place(host(0), host(end)).start == host(start));
        // The clocks may disagree a little.
        REQUIRE(place(host(start) + 50'000, host(end) + 50'000).start == host(start));
        REQUIRE(place(host(end) + 20'000'000, host(end) + 30'000'000).fit == KernelClock::Fit::Impossible);
        REQUIRE((place(host(0), host(end) + 2'000'000'000).fit == KernelClock::Fit::Ambiguous) == (bits == 24));
    }
}

} // namespace kdbg::test
