#pragma once

#include "core/instrument/trip_counters.h"

namespace kdbg::instrument {

/// Keeps new code from slowing the async dots of the whole kernel. Call it after the last counter has been asked for,
/// and before TripCounters::finish().
///
/// A pipelined loop leaves its last dot in flight, for the wait that follows. If new code gives LLVM a reason to set
/// the accumulator on the path that skips the loop, ptxas finds a write between a dot and its wait, and serialises
/// every dot. So the loop goes into an `if` that it runs at all, with a copy of that wait: the paths then meet after
/// it.
void retireDotsAtLoopExits(Editor& editor, const TripCounters& counters);

} // namespace kdbg::instrument
