#include "core/base/finding_kinds.h"
#include "core/profile/groups.h"
#include "core/profile/overview.h"
#include "core/profile/ranks.h"
#include "tests/support/simulated_program.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <random>

namespace kdbg::profile {
namespace {

using Catch::Matchers::ContainsSubstring;
using session::HostCallKind;
using test::SimulatedProgram;
using Step = std::function<void(SimulatedProgram&, bool isFixed)>;

constexpr int kSimulatedSteps = 60;

session::Session simulate(const Step& step, bool isFixed, double* elapsedUs = nullptr, Properties ofProcess = {}) {
    SimulatedProgram program(std::move(ofProcess));
    for (int count = 0; count < kSimulatedSteps; ++count) {
        step(program, isFixed);
    }
    if (elapsedUs) {
        *elapsedUs = program.elapsedUs();
    }
    return program.finish();
}

/// The step has one finding, whose gain is what the fix saves, and the fixed step has none.
Finding theFindingOf(const Step& step, FindingKind kind, std::uint32_t line) {
    double before = 0;
    double after = 0;
    const session::Session faulty = simulate(step, false, &before);
    const session::Session fixed = simulate(step, true, &after);
    CHECK(Profile(fixed).findings.empty());
    const std::vector<Finding> findings = Profile(faulty).findings;
    REQUIRE(findings.size() == 1);
    CHECK(nameOf(findings.front().kind) == nameOf(kind));
    CHECK(findings.front().severity == Severity::Warning);
    CHECK(findings.front().source == SourcePlace{"train.py", line});
    CHECK_THAT(static_cast<double>(*findings.front().gainNs) / 1000, Catch::Matchers::WithinRel(before - after, 0.15));
    return findings.front();
}

void smallOps(SimulatedProgram& program, int count) {
    for (int op = 0; op < count; ++op) {
        program.launch({"aten::add", 10, 2});
    }
}

void largeOp(SimulatedProgram& program) {
    program.launch({"aten::mm", 11, 1000});
}

} // namespace

TEST_CASE("small launches are launch bound") {
    const Finding finding = theFindingOf(
        [](SimulatedProgram& program, bool isFixed) {
            program.dispatchUs = isFixed ? 3 : 12;
            smallOps(program, 50);
            program.launch({"aten::sum", 12, 2});
        },
        FindingKind::LaunchBound, 10);
    CHECK_THAT(finding.message, ContainsSubstring("51 launches a step"));
}

TEST_CASE("a wait is blamed for the small launches that it keeps from running ahead") {
    const Finding finding = theFindingOf(
        [](SimulatedProgram& program, bool isFixed) {
            smallOps(program, 60);
            largeOp(program);
            isFixed ? void() : program.item(20);
        },
        FindingKind::HostSync, 20);
    CHECK_THAT(finding.message, ContainsSubstring("once a step") && ContainsSubstring(".item()"));
}

TEST_CASE("a wait that gives up no lead is not blamed for a launch-bound step") {
    const session::Session session = simulate(
        [](SimulatedProgram& program, bool) {
            smallOps(program, 500);
            program.item(20);
        },
        false);
    const std::vector<Finding> findings = Profile(session).findings;
    REQUIRE(findings.size() == 1);
    CHECK(findings.front().kind == FindingKind::LaunchBound);
}

TEST_CASE("work on the host is blamed on its own line, and a DataLoader is known") {
    const Finding finding = theFindingOf(
        [](SimulatedProgram& program, bool isFixed) {
            program.work(5, isFixed ? 100 : 4000, "site-packages/torch/utils/data/dataloader.py");
            largeOp(program);
        },
        FindingKind::HostWork, 5);
    CHECK_THAT(finding.remedy, ContainsSubstring("num_workers"));
}

TEST_CASE("a library is no framework for lying in an environment named after one") {
    theFindingOf(
        [](SimulatedProgram& program, bool isFixed) {
            program.work(5, isFixed ? 100 : 4000, "/envs/torch/lib/site-packages/numpy/sort.py");
            largeOp(program);
        },
        FindingKind::HostWork, 5);
}

TEST_CASE("a pageable copy costs its own slowness and the wait") {
    const Finding finding = theFindingOf(
        [](SimulatedProgram& program, bool isFixed) {
            program.copyIn(6, 32 << 20, !isFixed);
            smallOps(program, 20);
            largeOp(program);
        },
        FindingKind::PageableCopy, 6);
    CHECK_THAT(finding.message, ContainsSubstring("32 MiB from pageable memory"));
}

TEST_CASE("allocation is blamed on the line that gives memory back") {
    theFindingOf(
        [](SimulatedProgram& program, bool isFixed) {
            isFixed ? void() : program.call(HostCallKind::Allocate, 11, 700);
            largeOp(program);
            isFixed ? void() : program.call(HostCallKind::Free, 30, 300);
        },
        FindingKind::Allocation, 30);
}

TEST_CASE("compiling in every step names the argument that varies") {
    const Finding finding = theFindingOf(
        [length = 0](SimulatedProgram& program, bool isFixed) mutable {
            if (!isFixed || program.elapsedUs() == 0) {
                program.compile(11, 90'000, {{"HALF", "32", true}, {"length", std::to_string(++length), true}});
            }
            largeOp(program);
        },
        FindingKind::Compilation, 1);
    CHECK(finding.evidence.at("builds") == "60");
    CHECK(finding.evidence.at("varies") == "length");
    CHECK(finding.related == std::vector<SourcePlace>{{"train.py", 11}});
}

TEST_CASE("variants that are all built in the first step are start-up") {
    const session::Session session = simulate(
        [](SimulatedProgram& program, bool) {
            const bool isFirst = program.elapsedUs() == 0;
            for (std::uint32_t layer = 0; layer < 6; ++layer) {
                isFirst ? program.compile(11, 90'000, {{"WIDTH", std::to_string(layer), true}}) : void();
                program.launch({"rotary", 11, 1000, "layer" + std::to_string(layer)});
            }
        },
        false);
    const Profile profile(session);
    CHECK(profile.findings.empty());
    CHECK(profile.times.front().otherIdle[indexOf(IdleCause::Compilation)] > 500'000'000);
}

TEST_CASE("time that kdbg took is not the program's") {
    const Step withOwnTime = [](SimulatedProgram& program, bool) {
        program.call(HostCallKind::Own, 11, 5000);
        largeOp(program);
    };
    const session::Session saving = simulate(withOwnTime, false);
    CHECK(Profile(saving).findings.empty());
    CHECK(groupIdleTime(Profile(saving)).front().cause == IdleCause::Recording);

    const Step slowedDown = [](SimulatedProgram& program, bool) { program.launch({"aten::add", 10, 4}); };
    session::Session slowed = simulate(slowedDown, false);
    slowed.properties["command"] = "python train.py";
    const session::Session plain = simulate(slowedDown, false);
    CHECK(Profile(slowed).findings.empty());
    CHECK(Profile(plain).findings.size() == 1);
}

TEST_CASE("every idle moment has exactly one cause") {
    std::mt19937 random(11);
    for (int round = 0; round < 30; ++round) {
        SimulatedProgram program;
        for (int event = 0; event < 200; ++event) {
            const double us = std::exp2(std::uniform_real_distribution(0.0, 12.0)(random));
            switch (random() % 9) {
            case 0: program.item(1); break;
            case 1: program.work(2, us); break;
            case 2: program.copyIn(3, random() % 1'000'000, true); break;
            case 3: program.call(static_cast<HostCallKind>(6 + random() % 7), 4, us); break;
            case 4: program.compile(5, us, {}); break;
            default: program.launch({"aten::add", 6, us});
            }
        }
        session::Session session = program.finish();
        session.properties[round % 2 == 0 ? "command" : "folder"] = "x";
        const Recording recording(session);
        const GpuRun& run = recording.runs.front();
        std::vector<timeline::TimeRange> parts;
        explainGaps(recording, run, [&](const IdlePiece& piece) { parts.push_back(piece.time); });
        for (const timeline::Launch& launch : session.launches.all()) {
            parts.push_back({launch.start, launch.end()});
        }
        std::ranges::sort(parts, {}, &timeline::TimeRange::begin);
        REQUIRE(parts.front().begin == run.time.begin);
        REQUIRE(std::ranges::adjacent_find(parts, [](const auto& a, const auto& b) { return a.end != b.begin; }) ==
                parts.end());
    }
}

TEST_CASE("the rank that spends least in NCCL's kernels is the one that others wait for") {
    const auto jobWith = [](double lateUs) {
        session::Session job;
        for (int rank = 0; rank < 4; ++rank) {
            const Step step = [&](SimulatedProgram& program, bool) {
                program.launch({"aten::mm", 11, 1000 + (rank == 2 ? lateUs : 0)});
                program.launch({.name = "c10d::allreduce_",
                                .gpuUs = 100 + (rank == 2 ? 0 : lateUs),
                                .kernel = "ncclDevKernel_AllReduce"});
            };
            session::merge(job, simulate(step, false, nullptr, {{"rank", std::to_string(rank)}}));
        }
        return job;
    };
    const session::Session uneven = jobWith(400);
    const Profile profile(uneven);
    CHECK(profile.times.front().collectiveNs == (kSimulatedSteps - 1) * 500'000);
    CHECK_THAT(Overview(profile).straggler, ContainsSubstring("rank 2"));
    const session::Session even = jobWith(5);
    CHECK_FALSE(findStraggler(Profile(even)));
}

} // namespace kdbg::profile
