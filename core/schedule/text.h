#pragma once

#include "core/schedule/schedule.h"

namespace kdbg::schedule {

/// "copies", "dot waits".
std::string pluralFor(EventKind kind);

/// "3 stages (num_stages=4), safe".
std::string summaryOf(const Loop& loop);

/// A drawing of the loop for a terminal, with its buffers, loads, hazards and advice. Every line is indented, and
/// ends in a line feed. Names from the IR are made printable.
std::string drawText(const Loop& loop);

} // namespace kdbg::schedule
