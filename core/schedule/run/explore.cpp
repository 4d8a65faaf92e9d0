#include "core/schedule/run/explore.h"

#include "core/base/units.h"
#include "core/schedule/run/conditions.h"
#include "core/schedule/run/planner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace kdbg::schedule {
namespace {

constexpr std::uint64_t kTotalBudget = 12'000'000;
constexpr std::int64_t kLongestPeriod = 120;
constexpr std::int64_t kFurthestHorizon = 10'000;
/// Enough to draw, and to see the lead of a load that is carried in registers.
constexpr std::int64_t kFewestDense = 8;
constexpr std::int64_t kFewestLongest = 16;

/// The least period with which the signatures repeat, at least twice, between a margin at each end.
int periodOf(std::span<const std::uint64_t> signatures, std::size_t margin) {
    if (signatures.size() < 4 * margin) {
        return 0;
    }
    const std::span<const std::uint64_t> steady = signatures.subspan(margin, signatures.size() - 2 * margin);
    for (std::size_t period = 1; 2 * period <= steady.size(); ++period) {
        if (std::ranges::equal(steady.subspan(period), steady.first(steady.size() - period))) {
            return static_cast<int>(period);
        }
    }
    return 0;
}

class Explorer {
public:
    Explorer(const ir::Module& module, const Program& program)
        : m_module(module), m_program(program), m_planner(program), m_coverage(program.code.size()) {
        m_result.loops.resize(program.loops.size());
        for (const BufferCode& buffer : program.buffers) {
            const std::int64_t slots = std::min<std::int64_t>(buffer.description.slots, kLongestPeriod);
            m_margin = std::max(m_margin, std::min<std::int64_t>(slots, 16) + 1);
            m_period = std::min(std::lcm(m_period, buffer.barrier ? 2 * slots : slots), kLongestPeriod);
        }
    }

    Exploration run() {
        const std::int64_t longest = std::max({kFewestLongest, 2 * m_margin + 2 * m_period, 4 * m_margin});
        for (Scenario& scenario : m_planner.plan(std::max(kFewestDense, m_margin + m_period), longest)) {
            execute(std::move(scenario));
        }
        if (m_result.runs.empty()) {
            doubt("no inputs were found that meet the kernel's assumptions");
        }
        if (m_program.ordered) {
            followDrift();
            requireRepeats(longest);
            requireCoverage();
        }
        findWrongParity();
        findConditions(m_module, m_program, m_planner, m_result);
        if (!m_program.doubts.empty()) {
            doubt(m_program.doubts.front());
        }
        return std::move(m_result);
    }

private:
    std::uint32_t lineOf(ir::OpId op) const { return m_module[op].line; }

    void doubt(std::string reason) {
        if (m_result.doubt.empty()) {
            m_result.doubt = std::move(reason);
        }
    }

    void execute(Scenario scenario) {
        RunSettings settings{.coverage = &m_coverage};
        settings.budget = std::min(settings.budget, kTotalBudget - std::min(kTotalBudget, m_steps));
        for (Coverage& seen : m_coverage) {
            seen.lastInstance = 0;
        }
        const Trace trace = schedule::run(m_module, m_program, scenario, settings);
        m_steps += trace.steps;
        if (trace.infeasible) {
            return;
        }
        for (const Finding& finding : trace.emptySums) {
            m_result.emptySums.try_emplace(finding.buffer, trace.events[finding.event].instruction);
        }
        std::vector<int> trips = tripsOf(m_program, trace);
        if (!trace.findings.empty() && setAsideIfEmpty(scenario, trace, trips)) {
            return;
        }
        if (!trace.finished && m_program.ordered) {
            doubt(fmt::format("its loops are too long to run within {} steps", formatCount(RunSettings().budget)));
        }
        if (!trace.doubt.empty()) {
            doubt(trace.doubt);
        }
        Exploration::Run& run = m_result.runs.emplace_back(std::move(scenario), std::move(trips), trace.steps);
        std::vector<bool> ran(m_program.code.size());
        for (const Occurrence& event : trace.events) {
            ran[event.instruction] = true;
        }
        run.reached = static_cast<int>(std::count(ran.begin(), ran.end(), true));
        for (const Instance& instance : std::span(trace.instances).subspan(1)) {
            const auto loop = static_cast<std::size_t>(instance.loop);
            Exploration::LoopFacts& facts = m_result.loops[loop];
            facts.fewestTrips = std::min(facts.fewestTrips, instance.trips);
            if (instance.trips > facts.mostTrips || facts.period == 0) {
                const auto margin = static_cast<std::size_t>(m_margin);
                int period = periodOf(instance.signatures, margin);
                // Loads that feed each other's addresses make a pipeline deeper than any one buffer.
                period = period != 0 ? period : periodOf(instance.signatures, 2 * margin);
                facts.period = period != 0 ? period : facts.period;
            }
            facts.mostTrips = std::max(facts.mostTrips, instance.trips);
        }
        for (const Finding& finding : trace.findings) {
            note(trace, finding);
        }
    }

    /// Kernels are written for sizes of at least 1, so what goes wrong only at 0 is advice. The least size is run in
    /// its place.
    bool setAsideIfEmpty(const Scenario& scenario, const Trace& trace, std::span<const int> trips) {
        std::optional<Planner::EmptyLaunch> empty = m_planner.asEmptyLaunch(scenario, trips);
        if (!empty) {
            return false;
        }
        std::vector<std::string> names;
        for (const std::size_t input : empty->sizes) {
            names.push_back(m_program.inputs[input].name);
        }
        const Finding& finding = trace.findings.front();
        m_result.emptyLaunches.insert(
            {m_program.loops[empty->loop].leader,
             {fmt::format("{} {} 0", fmt::join(names, " and "), names.size() == 1 ? "is" : "are"),
              {trace.events[finding.event].instruction, finding.kind}}});
        execute(std::move(empty->smallest));
        return true;
    }

    /// Whether the buffer carries anything from one trip to the next of a while loop that ends on data.
    bool dependsOnData(int buffer) const {
        return std::ranges::any_of(m_program.loops, [&](const LoopCode& loop) {
            if (!loop.endsOnData || buffer < 0) {
                return loop.endsOnData;
            }
            const BufferCode& used = m_program.buffers[static_cast<std::size_t>(buffer)];
            return used.description.op < loop.op && used.lastUse > loop.op;
        });
    }

    void note(const Trace& trace, const Finding& finding) {
        const std::uint32_t instruction = trace.events[finding.event].instruction;
        const bool restsOnCounts = finding.kind != HazardKind::ReadBeforeComplete &&
                                   finding.kind != HazardKind::OverwriteWhileInUse &&
                                   finding.kind != HazardKind::DotResultNotReady;
        if (restsOnCounts && dependsOnData(finding.buffer)) {
            doubt(fmt::format("line {}: whether it is safe depends on the data that ends a while loop",
                              lineOf(m_program.code[instruction].op)));
            return;
        }
        Exploration::Sighting& sighting = m_result.hazards[{instruction, finding.kind}];
        std::vector<std::size_t>& runs = sighting.runs;
        if (runs.empty()) {
            sighting.buffer = finding.buffer;
            sighting.other = finding.other != 0 ? std::optional(trace.events[finding.other].instruction) : std::nullopt;
        }
        if (runs.empty() || runs.back() != m_result.runs.size() - 1) {
            runs.push_back(m_result.runs.size() - 1);
        }
        if (finding.cause == Finding::Cause::LooseWait) {
            std::int64_t& count = m_result.waitCounts.try_emplace(finding.wait, finding.count).first->second;
            count = std::min(count, finding.count);
        }
    }

    /// Runs far enough for each condition that was heading for its other outcome to reach it.
    void followDrift() {
        for (std::size_t i = 0; i < m_coverage.size() && m_result.hazards.empty(); ++i) {
            const Instruction& instruction = m_program.code[i];
            const std::int64_t horizon = m_coverage[i].horizon;
            if (m_coverage[i].outcomes == 3 || horizon == 0) {
                continue;
            }
            std::optional<Scenario> scenario =
                m_planner.reach(static_cast<std::size_t>(instruction.loop), horizon + 2 * m_margin + m_period);
            if (scenario && horizon > kFurthestHorizon) {
                doubt(fmt::format("line {}: its result changes only after about {} trips, which is too many to run",
                                  lineOf(instruction.op), formatCount(static_cast<std::uint64_t>(horizon))));
            } else if (scenario) {
                execute(std::move(*scenario));
            }
        }
    }

    /// Longer runs add nothing only if the slots and phases repeat, or if no input makes the loop longer.
    void requireRepeats(std::int64_t longest) {
        for (std::size_t loop = 0; loop < m_program.loops.size() && m_result.hazards.empty(); ++loop) {
            const Exploration::LoopFacts& facts = m_result.loops[loop];
            if (!m_program.loops[loop].ordered || facts.period != 0) {
                continue;
            }
            if (std::optional<Scenario> scenario = m_planner.reach(loop, 4 * longest)) {
                execute(std::move(*scenario));
                if (facts.period == 0) {
                    doubt(fmt::format("line {}: the loop's slots and phases do not repeat within {} trips",
                                      lineOf(m_program.loops[loop].op), facts.mostTrips));
                }
            }
        }
    }

    /// One wrong parity shows up as hazards all over its ring, so each wait is tried with the other.
    void findWrongParity() {
        if (m_result.hazards.empty()) {
            return;
        }
        const Exploration::Run& witness = m_result.runs[m_result.hazards.begin()->second.runs.front()];
        for (std::uint32_t i = 0; i < m_program.code.size() && m_steps < kTotalBudget; ++i) {
            if (m_program.code[i].code != Code::BarrierWait) {
                continue;
            }
            m_steps += witness.steps;
            if (schedule::run(m_module, m_program, witness.scenario, {.patchedWait = i}).findings.empty() &&
                staysSafe(m_module, m_program, m_result, i, 0)) {
                m_result.wrongParity = i;
                return;
            }
        }
    }

    /// An op that never ran is unchecked, unless constants alone keep it from running.
    void requireCoverage() {
        std::uint32_t guardedUntil = 0;
        for (std::uint32_t i = 0; i < m_coverage.size(); ++i) {
            const Instruction& instruction = m_program.code[i];
            if (m_coverage[i].ran && instruction.varies &&
                (instruction.code == Code::Branch || instruction.code == Code::LoopBegin)) {
                const Instruction& last = m_program.code[instruction.target - 1];
                const bool branches = triton::kindOf(m_module, instruction.op) == triton::Op::ConditionalBranch;
                guardedUntil =
                    std::max<std::uint32_t>({guardedUntil, instruction.target,
                                             last.code == Code::Jump ? last.target : 0, branches ? UINT32_MAX : 0});
            }
            if (!m_coverage[i].ran && i < guardedUntil && isOrdered(instruction.code) &&
                instruction.op != ir::OpId::None) {
                doubt(fmt::format("line {}: no input that was tried reaches it", lineOf(instruction.op)));
                return;
            }
        }
    }

    const ir::Module& m_module;
    const Program& m_program;
    Planner m_planner;
    std::vector<Coverage> m_coverage;
    Exploration m_result;
    /// How many trips the pipeline takes to fill, and to come round again, at most.
    std::int64_t m_margin = 2;
    std::int64_t m_period = 1;
    std::uint64_t m_steps = 0;
};

} // namespace

Exploration explore(const ir::Module& module, const Program& program) {
    return Explorer(module, program).run();
}

bool staysSafe(const ir::Module& module, const Program& program, const Exploration& exploration, std::uint32_t wait,
               std::int64_t count) {
    return std::ranges::all_of(exploration.runs, [&](const Exploration::Run& earlier) {
        const Trace trace = run(module, program, earlier.scenario, {.patchedWait = wait, .patchedCount = count});
        return trace.finished && trace.findings.empty() && trace.doubt.empty();
    });
}

} // namespace kdbg::schedule
