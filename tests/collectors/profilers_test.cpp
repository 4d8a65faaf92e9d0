// A profiler or an injected tool of the user's gets its data under capture, and kdbg gets its own.

#include "tests/collectors/captured.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <set>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;

namespace {

RunOptions injectingProfiler(const std::string& variable) {
    RunOptions environment = withStandIn();
    environment.environment[variable] = buildPath("tests/stand_in/libstand_in_profiler.so");
    return environment;
}

} // namespace

// On the stand-in, a kernel takes a microsecond for each block.
TEST_CASE("a profiler that links CUPTI gets its kernels on its own clock, and kdbg gets all") {
    const auto [loads, subscribes] = GENERATE(table<std::string, bool>({
        {"before CUDA", true},
        {"before CUDA", false},
        {"lazily", true},
        {"after CUDA", false},
    }));
    const Captured captured({}, program({"profilers.py", "linked", loads, subscribes ? "1" : "0"}));
    CHECK(captured.run.out == (subscribes ? "5 calls, busy 2, busy 3, busy 4\n3 calls, busy 6\n"
                                          : "0 calls, busy 2, busy 3, busy 4\n0 calls, busy 6\n"));
    REQUIRE(captured.blocksOf("busy") == Blocks{1, 2, 3, 4, 5, 6, 7});
    for (std::int64_t blocks = 0; const timeline::Launch& launch : captured.launchesOf("busy")) {
        CHECK(launch.duration == ++blocks * 1000);
    }
    CHECK(captured.session.launches.size() == 7 + 2);
    CHECK(captured.warnings().empty());
}

TEST_CASE("a profiler that starts before CUDA does is served too") {
    const Captured captured({}, program({"profilers.py", "before_cuda"}));
    CHECK(captured.run.out == "3 calls, busy 2\n");
    CHECK(captured.blocksOf("busy") == Blocks{2});
}

TEST_CASE("a profiler that is still on at exit is not called after it has gone") {
    const Captured captured({}, program({"profilers.py", "never_stopped"}));
    CHECK(captured.run.status == 0);
    CHECK(captured.blocksOf("busy") == Blocks{1});
}

TEST_CASE("a profiler's session of many buffers keeps every launch for both") {
    const Captured captured({}, program({"profilers.py", "long_session"}));
    CHECK(std::ranges::count(captured.run.out, ',') == 10'000);
    CHECK(captured.run.out.find("stray") == std::string::npos);
    CHECK(captured.launchesOf("busy").size() == 10'000);
}

TEST_CASE("what kdbg records does not depend on the program's profiler, nor the other way round") {
    const auto [options, blocks] = GENERATE(table<Words, Blocks>({
        {{"--range", "chosen"}, {2, 4}},
        {{"--paused"}, {}},
        {{"--sample", "busy"}, {1, 2, 3, 4}},
    }));
    const Captured captured(options, program({"profilers.py", "in_ranges"}));
    CHECK(captured.run.out == "0 calls, busy 1, busy 2, busy 3\n");
    CHECK(captured.blocksOf("busy") == blocks);
}

TEST_CASE("Proton gets its kernels and NVTX scopes, although it brings a CUPTI of its own") {
    const Captured captured({}, program({"profilers.py", "proton"}));
    CHECK(captured.run.out == "step busy 2 5000\n");
    CHECK(captured.blocksOf("busy") == Blocks{1, 2, 3, 4});
    CHECK(captured.session.ranges.all().size() == 1);
    CHECK(captured.warnings().empty());
}

TEST_CASE("a profiler that cannot share CUPTI gets it, and kdbg marks the gap and resumes") {
    const Captured captured({}, program({"profilers.py", "exclusive"}));
    CHECK(captured.run.out == "2 callbacks\n");
    REQUIRE(captured.blocksOf("busy") == Blocks{1, 3, 4, 5, 6, 7});
    const std::vector<timeline::Launch> launches = captured.launchesOf("busy");
    CHECK(std::ranges::adjacent_find(launches, std::greater_equal(), &timeline::Launch::correlation) == launches.end());
    REQUIRE(captured.session.losses.size() == 1);
    const timeline::TimeRange gap = captured.session.losses[0].time;
    CHECK((launches[0].start < gap.begin && gap.begin < gap.end && gap.end < launches[1].start));
    CHECK_THAT(captured.warnings(), ContainsSubstring("kdbg gave way"));
}

TEST_CASE("the library that CUDA_INJECTION64_PATH names is still loaded") {
    const Captured captured({}, program({"launches.py", "many", "2"}), injectingProfiler("CUDA_INJECTION64_PATH"));
    CHECK_THAT(captured.run.out, ContainsSubstring("calls, busy 1, busy 2\n"));
    CHECK(captured.blocksOf("busy") == Blocks{1, 2});
    CHECK(captured.warnings().empty());
}

TEST_CASE("the library that NVTX_INJECTION64_PATH names gets the ranges too, with its own handles") {
    const Captured captured({}, program({"ranges.py"}), injectingProfiler("NVTX_INJECTION64_PATH"));
    CHECK_THAT(captured.run.out, ContainsSubstring("push main\npush step 0\n") && ContainsSubstring("pop in 42\n") &&
                                     ContainsSubstring("end 77\n"));
    std::set<std::string> names;
    for (const timeline::Range& range : captured.session.ranges.all()) {
        names.insert(captured.session.ranges.labelOf(range).name);
    }
    CHECK((names.contains("step 0") && names.contains("library: reduce") && names.contains("é步🚀")));
}

} // namespace kdbg::test
