#pragma once

#include "core/interpreter/values/tile.h"

#include <span>

// Moves cells about, with their errors and marks.
namespace kdbg::interpreter {

/// Some of a tile's cells: cell `index` of `extent` is cell `offset + sum(index * strides)` of the whole.
struct Part {
    Extent extent;
    Shape strides;
    std::int64_t offset = 0;
};

/// Both throw Error if the part leaves the whole.
Tile partOf(const Tile& whole, const Extent& extent, const Part& part);
void place(Tile& whole, const Extent& extent, const Part& part, const Tile& cells);

/// The cells with these numbers, which must lie inside the tile.
Tile picked(const Tile& whole, const Extent& extent, std::span<const std::uint32_t> numbers);

/// Each cell of `to` comes from the same place in `from`, but for its index along `axis`. One whose index is out of
/// range is undefined, and `op` is blamed.
Tile gatherAlong(const Tile& source, const Extent& from, const Tile& indices, const Extent& to, std::size_t axis,
                 ElementType element, ir::OpId op);

/// A broadcast, a transpose, or any other change in which each axis is one of the source's or repeats its cells.
/// Compact forms stay compact.
class AxisChange {
public:
    static constexpr int kRepeats = -1;

    /// `axes` gives, for each axis of `to`, its axis of `from`. Throws Error unless their sizes agree.
    AxisChange(Extent from, const Extent& to, std::vector<int> axes);

    Tile operator()(const Tile& tile) const;

private:
    Extent m_from;
    std::vector<int> m_axes;
    Part m_part;
    bool m_keepsOrder = false;
};

/// The same cells in row-major order, under any other shape.
Tile reshaped(const Tile& tile, const Extent& from);

} // namespace kdbg::interpreter
