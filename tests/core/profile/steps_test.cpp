#include "core/profile/gpu_run.h"
#include "core/profile/periods.h"
#include "tests/support/simulated_program.h"

#include <catch2/catch_test_macros.hpp>

#include <numeric>
#include <random>

namespace kdbg::profile {
namespace {

Repetition repetitionOf(const std::vector<std::uint32_t>& tokens) {
    std::vector<double> weights(tokens.size() + 1);
    std::iota(weights.begin(), weights.end(), 0);
    return findRepetition(tokens, weights);
}

void runSteps(test::SimulatedProgram& program, int steps, std::uint32_t line, const std::string& name = "aten::mm") {
    for (int step = 0; step < steps; ++step) {
        program.launch({name, line, 100});
        program.launch({name + "2", line + 1, 100});
    }
}

} // namespace

TEST_CASE("a step is the outermost loop, and not a layer") {
    std::mt19937 random(7);
    const auto between = [&](std::uint32_t low, std::uint32_t high) {
        return std::uniform_int_distribution(low, high)(random);
    };
    for (int round = 0; round < 200; ++round) {
        const std::uint32_t setUp = between(0, 20);
        const std::uint32_t steps = between(4, 30);
        const std::uint32_t layers = between(2, 12);
        const std::uint32_t inLayer = between(3, 20);
        const std::uint32_t head = between(4, 9);
        std::vector<std::uint32_t> tokens(setUp);
        std::iota(tokens.begin(), tokens.end(), 1000);
        for (std::uint32_t step = 0; step < steps; ++step) {
            for (std::uint32_t op = 0; op < head + layers * inLayer; ++op) {
                tokens.push_back(op < head ? 100 + op : (op - head) % inLayer);
            }
        }
        CAPTURE(setUp, steps, layers, inLayer, head);
        const Repetition found = repetitionOf(tokens);
        REQUIRE(found.starts.size() == steps + 1);
        REQUIRE(found.period == head + layers * inLayer);
        REQUIRE(found.starts.front() == setUp);
        REQUIRE(found.starts.back() == tokens.size());
    }
}

TEST_CASE("logging in every tenth step does not make ten steps one") {
    std::vector<std::uint32_t> tokens;
    for (int step = 0; step < 100; ++step) {
        for (std::uint32_t op = 0; op < (step % 10 == 9 ? 52U : 50U); ++op) {
            tokens.push_back(op);
        }
    }
    CHECK(repetitionOf(tokens).starts.size() == 101);
}

TEST_CASE("what happens twice is a loop only if it is long") {
    CHECK(repetitionOf({}).starts.empty());
    CHECK(repetitionOf({1, 2, 3, 1, 2, 3}).starts.empty());
    std::vector<std::uint32_t> tokens;
    tokens.reserve(100);
    for (std::uint32_t op = 0; op < 2 * 50; ++op) {
        tokens.push_back(op % 50 < 10 ? 100 + op % 50 : op % 10);
    }
    CHECK(repetitionOf(tokens).starts == std::vector<std::uint32_t>{0, 50, 100});
}

TEST_CASE("loading weights and warming up are start-up") {
    test::SimulatedProgram program;
    for (int weight = 0; weight < 300; ++weight) {
        program.copyIn(3, 1 << 20, true);
    }
    runSteps(program, 4, 10);
    runSteps(program, 20, 30);
    const session::Session session = program.finish();
    const Recording recording(session);
    REQUIRE(recording.runs.front().loops.size() == 1);
    const Loop& loop = recording.runs.front().loops.front();
    CHECK(loop.steps() == 20);
    CHECK(loop.warmUp == 1);
    CHECK(loop.medianStep() == 202'000);
    CHECK(recording.originOf(loop.first).source->line == 30);
}

TEST_CASE("a step that begins with an inner loop is whole") {
    test::SimulatedProgram program;
    for (int step = 0; step < 6; ++step) {
        runSteps(program, 20, 10);
        program.launch({"aten::sum", 20, 100});
    }
    const session::Session session = program.finish();
    const Recording recording(session);
    REQUIRE(recording.runs.front().loops.size() == 1);
    const Loop& loop = recording.runs.front().loops.front();
    CHECK(loop.steps() == 6);
    CHECK(loop.steady().length() == 5 * 41 * 101'000);
}

TEST_CASE("two loops one after another are both steady") {
    test::SimulatedProgram program;
    runSteps(program, 10, 10);
    runSteps(program, 25, 30, "aten::conv");
    const session::Session session = program.finish();
    const Recording recording(session);
    const GpuRun& run = recording.runs.front();
    REQUIRE(run.loops.size() == 2);
    CHECK(run.steadySteps() == 9 + 24);
    CHECK(run.stepAt(run.time.end - 1) == 34);
}

TEST_CASE("a slow early step is warm-up, but steps that are slow at intervals are not") {
    const auto warmUpWith = [](int interval) {
        test::SimulatedProgram program;
        for (int step = 0; step < 30; ++step) {
            program.work(5, step % interval == 2 ? 50'000 : 0);
            runSteps(program, 1, 10);
        }
        const session::Session session = program.finish();
        return Recording(session).runs.front().loops.front().warmUp;
    };
    CHECK(warmUpWith(100) == 3);
    CHECK(warmUpWith(8) == 1);
}

} // namespace kdbg::profile
