#pragma once

#include "core/ir/module.h"

#include <cstdint>

namespace kdbg::interpreter {

/// Why a cell is not simply what the IR computes. Where two meet, the later one is kept.
enum class Reason : std::uint8_t {
    None,

    // Undefined: the IR allows any value. The cell holds what NVIDIA's GPUs give in practice.
    MaskedLoad,
    Poison,
    OutOfRange,

    // Unknown: what the cell holds means nothing.
    DivisionByZero,
    UnwrittenShared,
    UnrecordedMemory,
    ChangedMemory,
    UnfollowedLoop,
    MissingArgument,
    UnsupportedOp,
};

/// A reason and the op at which it began. For a missing argument, the place is the parameter's value.
enum class Mark : std::uint32_t { None };

constexpr int kPlaceBits = 28;

template <typename Id>
constexpr Mark markOf(Reason reason, Id place) {
    return static_cast<Mark>(indexOf(reason) << kPlaceBits | (indexOf(place) & ((1U << kPlaceBits) - 1)));
}

constexpr Reason reasonOf(Mark mark) {
    return static_cast<Reason>(indexOf(mark) >> kPlaceBits);
}

template <typename Id = ir::OpId>
constexpr Id placeOf(Mark mark) {
    return static_cast<Id>(indexOf(mark) & ((1U << kPlaceBits) - 1));
}

constexpr bool isUnknown(Mark mark) {
    return reasonOf(mark) >= Reason::DivisionByZero;
}

} // namespace kdbg::interpreter
