#include "core/instrument/safety.h"

#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::instrument {

Safety safetyOf(const ir::Module& module, const std::vector<schedule::Loop>& loops) {
    for (const schedule::Loop& loop : loops) {
        if (!loop.hazards.empty()) {
            return {schedule::Verdict::Hazard,
                    fmt::format("line {}: {}", loop.hazards[0].line, loop.hazards[0].message)};
        }
    }
    if (!module.problems().empty()) {
        const ir::Problem& problem = module.problems().front();
        return {schedule::Verdict::Unknown, fmt::format("line {}: {}", problem.line, problem.message)};
    }
    for (const schedule::Loop& loop : loops) {
        if (loop.verdict != schedule::Verdict::Safe) {
            return {loop.verdict, fmt::format("line {}: {}", loop.line, loop.reason)};
        }
    }
    const auto allocates = [&](ir::OpId op) { return triton::roleOf(module, op) == triton::Role::Alloc; };
    return !loops.empty() && std::ranges::any_of(module.allOps(), allocates) ? Safety{schedule::Verdict::Safe}
                                                                             : Safety{};
}

Safety safetyOf(const ir::Module& module) {
    return safetyOf(module, schedule::analyse(module, {.advice = false}));
}

std::string_view scopeOf(std::optional<schedule::Verdict> verdict) {
    return verdict ? "Only the pipeline was checked: shared memory, async copies, dots and mbarriers. Races and "
                     "out-of-bounds accesses in global memory were not."
                   : "Nothing was checked for races or out-of-bounds accesses: the checker follows only pipelines "
                     "through shared memory, in TTGIR.";
}

} // namespace kdbg::instrument
