#pragma once

#include "core/check/run/observers.h"

// Follows the lanes that a masked load with no `other` leaves undefined, and which hold zero on NVIDIA's GPUs.
namespace kdbg::check {

/// How a cell depends on such a lane. Where two meet, the later one is kept.
enum class Padding : std::uint8_t {
    None,
    /// The zero has gone into real data and left it as it was, as in a sum.
    Absorbed,
    /// Another value than zero has been added to real data. That does harm once lanes are combined.
    Shifted,
    /// It is such a lane, or is computed from one.
    Lane,
    /// It has changed what real lanes add up to, or has won over them.
    Harmful,
};

/// The interpreter's own mark for such a lane, with the state above the load's id.
interpreter::Mark markOf(Padding padding, ir::OpId load);
Padding paddingOf(interpreter::Mark mark);
ir::OpId loadOf(interpreter::Mark mark);

/// Whether the op can bring such a lane and real data together.
bool mixesLanes(const Maker& maker);
/// Puts the right states on the result of such an op, which the interpreter has given its operands' weightiest.
void followPadding(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
                   interpreter::Tile& result);

} // namespace kdbg::check
