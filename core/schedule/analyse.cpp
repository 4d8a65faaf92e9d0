#include "core/schedule/report/loop_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace kdbg::schedule {
namespace {

bool usesBuffer(const Program& program, const LoopCode& loop, int buffer) {
    const auto isIn = [&](Reg reg) { return buffer >= 0 && program.bufferOf[reg] == buffer; };
    return std::any_of(program.code.begin() + loop.begin, program.code.begin() + loop.end,
                       [&](const Instruction& each) {
                           return isIn(each.view) || std::ranges::any_of(each.reads, isIn) ||
                                  std::ranges::any_of(each.signals, isIn, &Signal::barrier);
                       });
}

/// The loop that a hazard is about, even if it strikes in that loop's prologue or epilogue; -1 if there is no loop.
int loopOf(const Program& program, std::uint32_t instruction, const Exploration::Sighting& sighting) {
    int best = -1;
    std::tuple<bool, int, bool, std::int64_t> bestFit;
    for (std::size_t i = 0; i < program.loops.size(); ++i) {
        const LoopCode& loop = program.loops[i];
        const auto holds = [&](std::uint32_t position) { return loop.begin < position && position < loop.end; };
        const bool uses = usesBuffer(program, loop, sighting.buffer);
        const bool involved = holds(instruction) || (sighting.other && holds(*sighting.other)) || uses;
        const auto away =
            std::max<std::int64_t>({0, std::int64_t{loop.begin} - instruction, std::int64_t{instruction} - loop.end});
        const std::tuple fit(involved, involved ? loop.depth : 0, sighting.other && holds(*sighting.other), -away);
        if (holds(instruction) && !loop.hasInner) {
            return loop.leader;
        }
        if (best < 0 || fit > bestFit) {
            best = loop.leader;
            bestFit = fit;
        }
    }
    return best;
}

/// A loop is no safer than those inside it.
void inheritVerdict(Loop& outer, const Loop& inner) {
    if (inner.verdict == Verdict::Unknown && outer.verdict == Verdict::Safe) {
        outer.verdict = Verdict::Unknown;
        outer.reason = inner.reason;
    }
    for (Hazard hazard : inner.hazards) {
        if (outer.hazards.empty()) {
            outer.verdict = Verdict::Hazard;
            outer.reason = fmt::format("the loop at line {} inside it has a hazard", inner.line);
        }
        hazard.chart = 0;
        hazard.marks.clear();
        hazard.inherited = true;
        outer.hazards.push_back(std::move(hazard));
    }
}

void analyseFunction(const ir::Module& module, ir::OpId function, const Options& options, std::vector<Loop>& loops) {
    const Program program = lower(module, function, options);
    if (program.loops.empty() && std::ranges::none_of(program.code, [](const Instruction& instruction) {
            return instruction.asynchronous || instruction.kind == EventKind::BarrierWait;
        })) {
        return;
    }
    const Exploration exploration = explore(module, program);
    std::map<int, std::vector<Exploration::HazardKey>> hazards;
    for (const auto& [key, sighting] : exploration.hazards) {
        hazards[loopOf(program, key.first, sighting)].push_back(key);
    }
    if (program.loops.empty()) {
        loops.push_back(reportLoop({module, program, exploration, -1}, hazards[-1], options));
    }
    std::map<int, Loop> reports;
    for (const LoopCode& loop : program.loops) {
        if (!reports.contains(loop.leader)) {
            reports[loop.leader] =
                reportLoop({module, program, exploration, loop.leader}, hazards[loop.leader], options);
        }
    }
    // Inner loops come later in the list, so their verdicts are final by the time that they are handed out.
    std::set<std::pair<int, int>> inherited;
    for (const LoopCode& loop : std::views::reverse(program.loops)) {
        const int outer = loop.parent < 0 ? -1 : program.loops[static_cast<std::size_t>(loop.parent)].leader;
        if (outer >= 0 && outer != loop.leader && inherited.insert({outer, loop.leader}).second) {
            inheritVerdict(reports[outer], reports[loop.leader]);
        }
    }
    for (const LoopCode& code : program.loops) {
        Loop& loop = loops.emplace_back(reports[code.leader]);
        if (loop.op != code.op) {
            loop.sameAs = std::exchange(loop.line, module[code.op].line);
            loop.op = code.op;
        }
    }
}

} // namespace

std::vector<Loop> analyse(const ir::Module& module, const Options& options) {
    std::vector<Loop> loops;
    for (const ir::OpId op : module.allOps()) {
        if (module.isFunction(op) && !module.regions(op).empty() &&
            (options.function == ir::OpId::None || options.function == op)) {
            analyseFunction(module, op, options, loops);
        }
    }
    std::ranges::stable_sort(loops, {}, &Loop::op);
    return loops;
}

} // namespace kdbg::schedule
