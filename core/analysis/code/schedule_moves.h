#pragma once

#include "core/analysis/code/schedules.h"
#include "core/instrument/reorder.h"

namespace kdbg::analysis {

/// What comes of moving some ops of a loop.
struct TriedMove {
    /// Absent if they cannot go there.
    std::optional<instrument::MovedOp> moved;
    /// The worst of the edited function's loops.
    schedule::Verdict verdict = schedule::Verdict::Unknown;
    /// Why they cannot go there, or why the result is not safe.
    std::string reason;
};

/// Moves `ops`, which are in text order and in one block, to just before `before`, and checks the result.
TriedMove tryMove(const ir::Module& module, std::span<const ir::OpId> ops, ir::OpId before, schedule::Options options);

} // namespace kdbg::analysis
