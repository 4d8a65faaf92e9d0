#pragma once

#include "core/explain/stepping/outline.h"

// The ways from one stop to another. None of them runs anything.
namespace kdbg::explain::stepping {

enum class Stride : std::uint8_t { Op, Line, Iteration };

/// Stays where it is at either end of the program. By iteration, it goes to the same op in the neighbouring iteration
/// of the innermost loop, out of the loop if there is none, and into the nearest loop from outside.
StopId stepped(const Outline& outline, StopId from, Stride stride, bool isForward);

StopId startOfLine(const Outline& outline, StopId stop);
StopId endOfLine(const Outline& outline, StopId stop);

/// The next time that the program finishes the statement on that line, going round at its end. Absent if it never does.
std::optional<StopId> nextOnLine(const Outline& outline, StopId from, const SourcePlace& line);

/// The stop of the event's op, or if that has none, the stop before it.
StopId stopAfter(const Outline& outline, EventId event);

/// Where another program of the same kernel is at the same op or line, in the same iteration or the nearest.
StopId sameStopIn(const Outline& other, const Outline& outline, StopId stop);

} // namespace kdbg::explain::stepping
