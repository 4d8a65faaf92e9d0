// What the real collector records of a program that runs on the stand-in driver.

#include "collectors/spool/packing.h"
#include "core/base/command_line.h"
#include "core/ir/cubin.h"
#include "core/session/session_file.h"
#include "tests/collectors/captured.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>
#include <set>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("kernels, copies and memsets are recorded with their streams, grids and resources") {
    const Captured captured({}, program({"launches.py", "mixed"}));
    const session::Session& session = captured.session;
    CHECK(captured.run.status == 0);
    CHECK(session.devices.at(0).name == "Stand-in GPU");
    CHECK(session.lost == 11);
    CHECK(session.losses.at(0).count == 11);

    // The launch that the driver refused, and those that were only captured into the graph, never ran.
    const auto scale = captured.launchesOf("scale(float*, int)");
    REQUIRE(scale.size() == 1);
    const timeline::Setup& setup = session.launches.setupOf(scale[0]);
    CHECK(scale[0].duration == 5000);
    CHECK(setup.grid == Dim3{5, 1, 1});
    CHECK(setup.block == Dim3{128, 1, 1});
    CHECK(setup.sharedBytes == 1024U + 16);
    // The stand-in for CUPTI gives every kernel 32 registers, but the cubin knows better.
    const Bytes cubin = session[session.documentOf(*setup.kernel, ir::Stage::Cubin).value()].content->readAll();
    CHECK(setup.registers == ir::readCubin(cubin.view()).functions.at(0).registers.value());

    const auto twins = captured.launchesOf("twin");
    REQUIRE(captured.blocksOf("twin") == Blocks{2, 3, 3, 2, 3, 2});
    const auto variantOf = [&](std::size_t index) { return session.launches.setupOf(twins[index]).kernel; };
    CHECK(variantOf(0) != variantOf(1));
    CHECK(twins[0].track != twins[1].track);
    CHECK(twins[1].graphNode == 0);
    CHECK(variantOf(2) == variantOf(1));
    CHECK(variantOf(3) == variantOf(0));
    CHECK(twins[2].graphNode != twins[3].graphNode);
    CHECK(twins[2].graphNode == twins[4].graphNode);

    const timeline::Launch copy = session.launches.all()[0];
    CHECK(session.launches.setupOf(copy).direction == "host to device");
    CHECK(session.launches.setupOf(copy).bytes == 4096U);
    CHECK(copy.track == twins[1].track);
    CHECK(session.launches.setupOf(session.launches.all()[1]).kind == timeline::LaunchKind::Memset);
    CHECK(session.launches.size() == 9);
}

TEST_CASE("the nodes of a graph that was built by hand keep their variants") {
    const Captured captured({}, program({"launches.py", "built_graph"}));
    REQUIRE(captured.blocksOf("twin") == Blocks{1, 2, 3});
    const auto binaryOf = [&](std::size_t index) {
        return captured.session[*captured.session.launches.setupOf(captured.launchesOf("twin")[index]).kernel].binary;
    };
    CHECK(binaryOf(1).value() != binaryOf(0).value());
    CHECK(binaryOf(2) == binaryOf(0));
}

TEST_CASE("a graph that is changed shows the old kernel before the change, and the new one after it") {
    const Captured captured({}, program({"launches.py", "updated_graph", GENERATE("update", "node", "recapture")}));
    const Blocks blocks = captured.blocksOf("twin");
    REQUIRE(blocks == Blocks{1, 2, 3, 5, 4, 5});
    const auto variantOf = [&](std::size_t index) {
        return captured.session.launches.setupOf(captured.launchesOf("twin")[index]).kernel;
    };
    CHECK(variantOf(0) != variantOf(1));
    for (std::size_t index = 2; index < blocks.size(); ++index) {
        CHECK(variantOf(index) == variantOf(blocks[index] % 2 == 1 ? 0 : 1));
    }
}

TEST_CASE("a run of many buffers and shapes keeps every launch") {
    const Captured captured({}, program({"launches.py", "many", "17000"}));
    const auto launches = captured.launchesOf("busy");
    REQUIRE(launches.size() == 17000);
    std::int64_t expected = 0;
    CHECK(std::ranges::all_of(launches, [&](const auto& launch) { return launch.duration == (expected += 1000); }));
    CHECK(captured.warnings().empty());
}

TEST_CASE("packed launches come back as they were, and a cut one is refused") {
    std::mt19937_64 random(1);
    const auto number = [&] { return random() % 3 == 0 ? 0 : random() >> (random() % 64); };
    const auto word = [&] { return static_cast<std::uint32_t>(number()); };
    spool::IssueCoder issuesOut;
    spool::IssueCoder issuesIn;
    spool::ActivityCoder activitiesOut;
    spool::ActivityCoder activitiesIn;
    for (int round = 0; round < 2000; ++round) {
        const spool::Issue issue{number(), word(), word(), word(), word(), word(), {word(), word(), word()}};
        std::string_view packed = issuesOut.pack(issue);
        std::string_view cut = packed.substr(0, packed.size() - 1);
        REQUIRE_THROWS(spool::IssueCoder().unpack(cut));
        REQUIRE(spool::bytesOf(issuesIn.unpack(packed)) == spool::bytesOf(issue));
        const spool::Activity activity{number(), number(), number(), word(), word()};
        packed = activitiesOut.pack(activity);
        REQUIRE(spool::bytesOf(activitiesIn.unpack(packed)) == spool::bytesOf(activity));
        REQUIRE(packed.empty());
    }
}

TEST_CASE("NVTX ranges know the launches that were issued inside them") {
    const Captured captured({}, program({"ranges.py"}));
    const timeline::RangeTable& ranges = captured.session.ranges;
    std::map<std::string, Blocks> inside;
    for (const timeline::Range& range : ranges.all()) {
        Blocks& blocks = inside[ranges.labelOf(range).name];
        for (const timeline::Launch& launch : captured.launchesOf("busy")) {
            if (launch.correlation >= range.firstCorrelation && launch.correlation <= range.lastCorrelation) {
                blocks.push_back(captured.session.launches.setupOf(launch).grid.value()[0]);
                CHECK((range.start <= launch.start && launch.start <= range.end()));
            }
        }
    }
    CHECK(inside == std::map<std::string, Blocks>{{"main", captured.blocksOf("busy")},
                                                  {"step 0", {10, 20}},
                                                  {"step 1", {11, 21}},
                                                  {"step 2", {12, 22}},
                                                  {"é步🚀", {3}},
                                                  {"library: reduce", {3}},
                                                  {"crossing", {3, 4}},
                                                  {"done", {}}});
}

TEST_CASE("a capture is limited by range, by count, or by each kernel's launches") {
    const auto [options, blocks, memsets] = GENERATE(table<Words, Blocks, std::size_t>({
        {{"--range", "step [02]"}, {10, 20, 12, 22}, 2},
        {{"--range", "reduce", "--range", "step 1"}, {11, 21, 3}, 1},
        {{"--count", "4"}, {1, 10, 20, 2}, 1},
        {{"--launches", "1:3"}, {10, 20}, 0},
        {{"--range", "step *", "--kernel", "bu*", "--count", "3"}, {10, 20, 11}, 0},
    }));
    const Captured captured(options, program({"ranges.py"}));
    CHECK(captured.blocksOf("busy") == blocks);
    CHECK(captured.session.launches.size() == blocks.size() + memsets);
    CHECK_THAT(runKdbg({"report", captured.path}).out, ContainsSubstring(joinCommandLine(std::span(options).last(2))));
    CHECK(captured.warnings().empty());
}

TEST_CASE("a limit by kernel reaches into graphs, and one that matches nothing says so") {
    const Captured captured({"--kernel", "twin", "--kernel", "scal"}, program({"launches.py", "mixed"}));
    CHECK(captured.session.launches.size() == 6);
    CHECK_THAT(captured.warnings(), ContainsSubstring("--kernel") && ContainsSubstring("scale"));
    CHECK_THAT(Captured({"--range", "epoch"}, program({"ranges.py"})).warnings(), ContainsSubstring("--range"));
}

TEST_CASE("SIGUSR1 resumes and pauses") {
    CHECK(Captured({"--paused"}, program({"launches.py", "toggles"})).blocksOf("busy") == Blocks{2, 4});
}

TEST_CASE("ranks land in one session, whether the launcher runs inside kdbg or kdbg inside the launcher") {
    const TemporaryDirectory folder;
    const std::string path = folder / "ranks.kdbgsession";
    // Each rank waits for the others to start, as they do in MPI_Init.
    const std::string meet = R"(touch "$0.$RANK"; until [ -e "$0.0" -a -e "$0.1" ]; do sleep 0.01; done; exec "$@")";
    const Words launcher = {"sh", "-c", R"(RANK=0 "$@" & RANK=1 "$@"; wait)", "launcher"};
    const Words capture = {buildPath("bin/kdbg"), "capture", "-o", path, "--"};
    const bool launcherFirst = GENERATE(true, false);
    Words command;
    for (const Words& part : {launcherFirst ? launcher : capture, launcherFirst ? capture : launcher,
                              Words{"sh", "-c", meet, folder / "here"}, program({"launches.py", "many", "3"})}) {
        command.insert(command.end(), part.begin(), part.end());
    }
    REQUIRE(run(command, withStandIn()).status == 0);

    const session::Session session = session::open(path);
    CHECK(session.launches.size() == 6);
    REQUIRE(session.processes.size() == 2);
    CHECK(std::set{session.processes[0].properties.at("rank"), session.processes[1].properties.at("rank")} ==
          std::set<std::string>{"0", "1"});
    CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 3);
}

TEST_CASE("a capture joins only the other ranks of its own job") {
    const auto [outer, inner, innerWord, joins] = GENERATE(table<std::string, std::string, std::string, bool>({
        {"RANK=0", "RANK=0", "same", false},
        {"RANK=0", "RANK=1", "other", false},
        {"RANK=0", "RANK=1", "same", true},
        {"RANK=0 MASTER_PORT=1", "RANK=1 MASTER_PORT=2", "same", false},
        {"RANK=0 MASTER_PORT=1", "RANK=1 MASTER_PORT=1", "other", true},
        {"SLURM_PROCID=0 SLURM_JOB_ID=7", "SLURM_PROCID=1 SLURM_JOB_ID=8", "same", false},
        {"RANK=5 SLURM_PROCID=0 SLURM_JOB_ID=7", "RANK=5 SLURM_PROCID=1 SLURM_JOB_ID=7", "other", true},
    }));
    // The outer capture's program runs the inner capture, which so saves first.
    const TemporaryDirectory folder;
    RunOptions options;
    options.environment = {{"KDBG", buildPath("bin/kdbg")},
                           {"OUT", folder / "run"},
                           {"WHO", "outer"},
                           {"SCRIPT",
                            R"(echo $WHO; [ $WHO = inner ] || env WHO=inner $INNER "$KDBG" capture -o "$OUT" )"
                            R"(-- sh -c "$SCRIPT" $WORD >/dev/null)"},
                           {"INNER", inner},
                           {"WORD", innerWord}};
    const Run result = run({"sh", "-c", R"(env $0 "$KDBG" capture -o "$OUT" -- sh -c "$SCRIPT" same)", outer}, options);
    CHECK(result.status == (joins ? 0 : 2));
    const session::Session session = session::open(folder / "run");
    CHECK(textOf(session.outputs.at(0).text) == "inner\n");
    CHECK(std::ranges::any_of(session.outputs, [](const auto& it) { return textOf(it.text) == "outer\n"; }) == joins);
}

TEST_CASE("without a GPU or CUPTI the program still runs, and the reason is given") {
    const auto [variable, value, reason] = GENERATE(table<std::string, std::string, std::string>({
        {"STAND_IN_NO_DEVICE", "1", "CUDA_ERROR_NO_DEVICE"},
        {"KDBG_CUPTI", "/nowhere/libcupti.so", "/nowhere/libcupti.so cannot be used"},
        {"STAND_IN_SUBSCRIBE_ERROR", "39", "another profiler"},
        {"STAND_IN_SUBSCRIBE_ERROR", "15", "no newer than the driver"},
    }));
    RunOptions environment = withStandIn();
    environment.environment[variable] = value;
    const Captured captured({}, program({"launches.py", "prints"}), environment);
    CHECK(captured.run.status == 0);
    CHECK_THAT(captured.run.err, ContainsSubstring(reason));
    CHECK_THAT(textOf(captured.session.outputs.at(0).text), ContainsSubstring("between"));
    CHECK(captured.session.launches.size() == 0);
    CHECK(runKdbg({"doctor", "--json"}, environment).json()["can_capture_gpu"] == false);
}

TEST_CASE("doctor tries the real collector") {
    CHECK(runKdbg({"doctor", "--json"}, withStandIn()).json()["can_capture_gpu"] == true);
}

} // namespace kdbg::test
