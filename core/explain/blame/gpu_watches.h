#pragma once

#include "core/explain/blame/judge.h"
#include "core/explain/blame/traces.h"

namespace kdbg::explain {

struct WatchedOps {
    /// Absent if every value that was seen is right.
    std::optional<WrongOp> firstWrong;
    /// Ops before that one whose values were not seen: they cannot be watched, or watching them hides the fault.
    std::size_t unseen = 0;
};

/// Replays the recorded TTGIR on a GPU with watches on its ops, and compares each value with the interpreter's.
/// Throws Error as replay::run() does.
WatchedOps watchForWrongOp(const Judge& judge, const PlacedTrace& ttgir);

} // namespace kdbg::explain
