#pragma once

#include "core/explain/trace/program_trace.h"

#include <array>

namespace kdbg::explain::stepping {

enum class CellState : std::uint8_t {
    Known,
    /// A load's mask was false there, so it holds the load's `other` value.
    Masked,
    Undefined,
    Unknown,
};

/// A copy of what a value held, which any thread may read.
struct Contents {
    /// Such as "128x64xf32", or "64x64 offsets into k" for pointers.
    std::string type;
    /// The value of a scalar or a block pointer, or the range of a tile's finite values.
    std::string summary;
    /// Pointers are offsets, in elements. It has no data if the value holds no numbers.
    tensor::Tensor tensor;
    /// In row-major order.
    std::vector<Value> cells;
    std::vector<CellState> states;
    /// By CellState.
    std::array<std::uint64_t, 4> counts{};
    std::uint64_t nans = 0;

    bool isTile() const { return cells.size() > 1; }
    /// Such as "[3, 17] = 0 (masked)".
    std::string textAt(std::size_t cell) const;
};

using ContentsPtr = std::shared_ptr<const Contents>;

/// Of a value's event.
Contents contentsAt(const ProgramTrace& trace, EventId id);

/// A value beside its counterpart in a good session.
struct Contrast {
    ContentsPtr good;
    /// This side less the good one, and 0 where rounding explains that. Null if their shapes differ.
    ContentsPtr difference;
    std::uint64_t differing = 0;

    bool differs() const { return differing > 0; }
};

Contrast contrastOf(const Contents& own, ContentsPtr good);

} // namespace kdbg::explain::stepping
