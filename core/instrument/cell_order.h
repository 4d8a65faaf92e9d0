#pragma once

#include "core/triton/layout.h"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kdbg::instrument {

/// Of one thread's load or store.
constexpr int kWidestAccessBytes = 16;

/// Where a record keeps a tile's cells: bit `i` of a cell's place is bit `order[i]` of its row-major index.
/// Empty for row-major order itself.
using CellOrder = std::vector<int>;

/// The order in which the cells that a warp stores at once lie side by side, and so fill whole cache lines.
CellOrder coalescedOrder(const triton::Layout& layout, int cellBytes);

/// Whether it gives each cell of that shape a place of its own.
bool fitsShape(const CellOrder& order, std::span<const std::int64_t> shape);

/// Neighbouring bits of one axis's index that stay neighbours in a cell's place.
struct BitRun {
    int firstIndexBit = 0;
    int firstPlaceBit = 0;
    int length = 0;
};
/// From the lowest bit up; none for an axis of one cell. The order must fit the shape and not be empty.
std::vector<BitRun> runsAlong(const CellOrder& order, std::span<const std::int64_t> shape, std::size_t axis);

std::string toRowMajor(const CellOrder& order, std::string_view cells);

} // namespace kdbg::instrument
