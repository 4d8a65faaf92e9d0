#include "core/tensor/tile_patterns.h"

#include "core/base/units.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace kdbg::tensor {
namespace {

/// Some cells of a wrong tile fall within the tolerance by chance. Three wrong tiles of four must not pass, though.
constexpr double kFull = 0.8;
/// Enough where the mismatches also reach all four edges of a single tile.
constexpr double kLooselyFull = 0.25;
constexpr std::uint64_t kSmallestTile = 8;
/// An edge at a multiple of less than this is too often there by chance.
constexpr std::uint64_t kShortestUsualSide = 16;
constexpr std::uint64_t kLargestTile = 1 << 20;

struct Size {
    std::uint64_t rows = 1;
    std::uint64_t columns = 1;

    std::uint64_t area() const { return rows * columns; }
};

/// Rows and columns from the first up to the end, in one matrix.
struct Box {
    std::uint64_t matrix = 0;
    Size first;
    Size end;

    Size size() const { return {end.rows - first.rows, end.columns - first.columns}; }

    /// The boxes must meet. Their matrices do not count.
    std::uint64_t cellsSharedWith(const Box& other) const {
        return (std::min(end.rows, other.end.rows) - std::max(first.rows, other.first.rows)) *
               (std::min(end.columns, other.end.columns) - std::max(first.columns, other.first.columns));
    }
};

struct Tiling {
    Size tile;
    std::uint64_t wrongTiles = 0;
    /// Those that the tensor's edge cuts short.
    std::uint64_t partialTiles = 0;
    /// The cells of the wrong tiles, and those of them that lie outside the box round all the mismatches.
    std::uint64_t covered = 0;
    std::uint64_t margin = 0;

    bool isOnlyPartial() const { return partialTiles == wrongTiles; }
};

/// The mismatches, as a stack of matrices.
class MismatchMatrices {
public:
    MismatchMatrices(const Comparison& comparison, Size size)
        : m_set(*comparison.mismatched), m_mismatches(comparison.mismatches), m_cells(comparison.cells),
          m_first(comparison.first->cell), m_size(size) {}

    Box firstTile(Size tile) const { return tileAt(m_first, tile); }

    std::optional<Tiling> tiling(Size tile, double fullness) const {
        if (!isFull(firstTile(tile), fullness) || firstTile(tile).size().area() == m_cells) {
            return std::nullopt;
        }
        Tiling result{tile};
        std::vector<bool> seen;
        std::uint64_t band = m_cells;
        for (auto cell = m_set.next(m_first); cell;) {
            const Box box = tileAt(*cell, tile);
            if (band != cellAt(box.matrix, box.first.rows, 0)) {
                band = cellAt(box.matrix, box.first.rows, 0);
                seen.assign(m_size.columns / tile.columns + 1, false);
            }
            if (!seen[box.first.columns / tile.columns]) {
                if (!isFull(box, fullness)) {
                    return std::nullopt;
                }
                seen[box.first.columns / tile.columns] = true;
                ++result.wrongTiles;
                result.partialTiles += isPartial(box, tile) ? 1 : 0;
                result.covered += box.size().area();
                result.margin += box.size().area() - box.cellsSharedWith(bounds());
            }
            cell = m_set.next(*cell - *cell % m_size.columns + box.end.columns);
        }
        return result.covered == m_cells ? std::nullopt : std::optional(result);
    }

    /// The largest tiles that fit.
    std::optional<Tiling> guessTiling() const {
        if (static_cast<double>(m_mismatches) > 0.97 * static_cast<double>(m_cells)) {
            return std::nullopt;
        }
        std::vector<Size> candidates;
        for (std::uint64_t rows = 1; rows < 2 * m_size.rows && rows <= kLargestTile; rows *= 2) {
            for (std::uint64_t columns = 1; columns < 2 * m_size.columns && rows * columns <= kLargestTile;
                 columns *= 2) {
                if (rows * columns >= kSmallestTile && isFull(firstTile({rows, columns}), kFull)) {
                    candidates.push_back({rows, columns});
                }
            }
        }
        std::ranges::stable_sort(candidates, std::greater(),
                                 [&](Size tile) { return std::pair(firstTile(tile).size().area(), tile.area()); });
        for (const Size tile : candidates) {
            const auto result = tiling(tile, kFull);
            if (result && isPlausible(*result)) {
                // One tile of another size may be made of several whose size is a power of two.
                const bool mayBeOne = result->wrongTiles > 1 && result->partialTiles < result->wrongTiles;
                return mayBeOne ? tilingOfBounds(kFull).value_or(*result) : result;
            }
        }
        return tilingOfBounds(kLooselyFull);
    }

    Size size() const { return m_size; }
    /// One or two whole rows, or columns, are no sign of a tile.
    bool isRows(Size tile) const { return tile.rows <= 2 && tile.columns >= m_size.columns; }
    bool isColumns(Size tile) const { return tile.columns <= 2 && tile.rows >= m_size.rows; }

private:
    std::uint64_t cellAt(std::uint64_t matrix, std::uint64_t row, std::uint64_t column) const {
        return (matrix * m_size.rows + row) * m_size.columns + column;
    }

    Box tileAt(std::uint64_t cell, Size tile) const {
        const Size first{cell / m_size.columns % m_size.rows / tile.rows * tile.rows,
                         cell % m_size.columns / tile.columns * tile.columns};
        return {
            cell / m_size.area(),
            first,
            {std::min(first.rows + tile.rows, m_size.rows), std::min(first.columns + tile.columns, m_size.columns)}};
    }

    /// A tile that spans a whole axis is not the last of anything.
    static bool isPartial(const Box& box, Size tile) {
        return (box.first.rows > 0 && box.size().rows < tile.rows) ||
               (box.first.columns > 0 && box.size().columns < tile.columns);
    }

    /// The corner tile of 96x96 in tiles of 32 would also pass for a partial tile of 64.
    bool isWholeOfSmallerTile(const Tiling& tiling) const {
        const Size size = firstTile(tiling.tile).size();
        const auto isUsual = [](std::uint64_t extent) {
            return extent >= kShortestUsualSide && std::has_single_bit(extent);
        };
        return tiling.wrongTiles == 1 && tiling.partialTiles == 1 && size.rows < m_size.rows &&
               size.columns < m_size.columns && isUsual(size.rows) && isUsual(size.columns);
    }

    /// A wrong mask spoils a whole edge, or the corner.
    bool looksLikeAnEdge(Size tile) const {
        const Box first = firstTile(tile);
        const Box last = tileAt(*m_set.previous(m_cells), tile);
        const auto fits = [&](std::uint64_t Size::* axis) {
            const bool isCut = first.size().*axis < tile.*axis && tile.*axis >= kShortestUsualSide;
            return (first.first.*axis == 0 || isCut) && last.end.*axis == m_size.*axis;
        };
        return fits(&Size::rows) && fits(&Size::columns);
    }

    /// Whether the mismatches are evidence of these tiles, where nothing else says that there are any.
    bool isPlausible(const Tiling& tiling) const {
        // The mismatches must reach the tiles' edges, but for cells that are right by chance, as some inside are.
        const auto inside = static_cast<double>(tiling.covered - tiling.margin);
        if (std::pow(1 - static_cast<double>(m_mismatches) / inside, static_cast<double>(tiling.margin)) < 0.01) {
            return false;
        }
        if (tiling.isOnlyPartial()) {
            return looksLikeAnEdge(tiling.tile) && !isWholeOfSmallerTile(tiling);
        }
        return tiling.wrongTiles == 1 || tiling.tile.area() >= kShortestUsualSide || isRows(tiling.tile) ||
               isColumns(tiling.tile);
    }

    /// The box round the mismatches of all the matrices.
    const Box& bounds() const {
        if (!m_bounds) {
            Box box = firstTile({1, 1});
            for (auto cell = m_set.next(m_first); cell;) {
                const std::uint64_t rowStart = *cell - *cell % m_size.columns;
                const std::uint64_t row = *cell / m_size.columns % m_size.rows;
                const std::uint64_t end = *m_set.previous(rowStart + m_size.columns - 1) + 1;
                box.first = {std::min(box.first.rows, row), std::min(box.first.columns, *cell - rowStart)};
                box.end = {std::max(box.end.rows, row + 1), std::max(box.end.columns, end - rowStart)};
                cell = m_set.next(rowStart + m_size.columns);
            }
            m_bounds = box;
        }
        return *m_bounds;
    }

    bool isFull(const Box& box, double fullness) const {
        std::uint64_t wrong = 0;
        for (std::uint64_t row = box.first.rows; row < box.end.rows; ++row) {
            wrong += m_set.count(cellAt(box.matrix, row, box.first.columns), cellAt(box.matrix, row, box.end.columns));
        }
        return static_cast<double>(wrong) >= fullness * static_cast<double>(box.size().area());
    }

    /// The box round all the mismatches, if that is an aligned tile of any size.
    std::optional<Tiling> tilingOfBounds(double fullness) const {
        const std::uint64_t last = *m_set.previous(m_cells);
        if (last / m_size.area() != m_first / m_size.area() || m_mismatches > kLargestTile) {
            return std::nullopt;
        }
        const Box& box = bounds();
        const Size size = box.size();
        const auto side = [](std::uint64_t first, std::uint64_t extent, std::uint64_t whole) {
            return first + extent == whole && first % extent != 0 ? std::bit_ceil(extent) : extent;
        };
        const Size tile{side(box.first.rows, size.rows, m_size.rows),
                        side(box.first.columns, size.columns, m_size.columns)};
        // Any box at the start of an axis is aligned, so there its size must speak for a tile.
        const auto isAligned = [&](std::uint64_t Size::* axis) {
            return box.first.*axis > 0 ? box.first.*axis % tile.*axis == 0
                                       : std::has_single_bit(tile.*axis) || m_size.*axis % tile.*axis == 0;
        };
        const bool aligned = isAligned(&Size::rows) && isAligned(&Size::columns);
        const bool usual = std::has_single_bit(tile.area()) && m_mismatches >= 2 * kSmallestTile;
        const bool small = size.area() * 2 <= m_cells;
        const auto result =
            aligned && small && size.area() >= kSmallestTile ? tiling(tile, usual ? fullness : kFull) : std::nullopt;
        return result && isPlausible(*result) ? result : std::nullopt;
    }

    const CellSet& m_set;
    std::uint64_t m_mismatches;
    std::uint64_t m_cells;
    std::uint64_t m_first;
    Size m_size;
    mutable std::optional<Box> m_bounds;
};

std::string edgeDescription(bool isOneTile, bool isGuess, const std::string& where) {
    const char* from = isOneTile ? "" : "from ";
    if (isGuess) {
        return fmt::format(
            "only the edge is wrong, {}{}; if a tile ends before it, check the masks of the last partial tile", from,
            where);
    }
    return fmt::format("only the last partial {} wrong, {}{}; check the masks at the edge",
                       isOneTile ? "tile is" : "tiles are", from, where);
}

/// `shape` is the tensor's, or its cell count alone for the flattened tensor.
Pattern describe(const MismatchMatrices& matrices, const Tiling& tiling, const Shape& shape, bool flattened,
                 bool isGuess) {
    const Box box = matrices.firstTile(tiling.tile);
    const Shape first = cellIndex(
        shape, (box.matrix * matrices.size().rows + box.first.rows) * matrices.size().columns + box.first.columns);
    Pattern pattern;
    pattern.tileShape.assign(shape.size(), 1);
    Shape extent = pattern.tileShape;
    const auto setAxis = [&](std::size_t fromEnd, std::uint64_t tile, std::uint64_t size) {
        if (shape.size() >= fromEnd) {
            pattern.tileShape[shape.size() - fromEnd] = static_cast<std::int64_t>(tile);
            extent[shape.size() - fromEnd] = static_cast<std::int64_t>(size);
        }
    };
    setAxis(2, tiling.tile.rows, box.size().rows);
    setAxis(1, tiling.tile.columns, box.size().columns);
    std::string cells;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        pattern.tile.push_back(first[axis] / pattern.tileShape[axis]);
        cells += fmt::format("{}{}", axis == 0 ? "" : ", ", first[axis]);
        cells += extent[axis] > 1 ? fmt::format(":{}", first[axis] + extent[axis]) : "";
    }
    const std::string where = fmt::format("cells [{}]{}", cells, flattened ? " of the flattened tensor" : "");
    const bool one = tiling.wrongTiles == 1;
    if (tiling.isOnlyPartial()) {
        pattern.kind = PatternKind::LastPartialTile;
        pattern.description = edgeDescription(one, isGuess, where);
    } else if (const bool isRows = matrices.isRows(tiling.tile);
               isGuess && (isRows || matrices.isColumns(tiling.tile))) {
        const std::uint64_t lines = tiling.covered / (isRows ? matrices.size().columns : matrices.size().rows);
        return {.kind = isRows ? PatternKind::WholeRows : PatternKind::WholeColumns,
                .description =
                    fmt::format("{} {} wrong, {}{}", formatCount(lines, isRows ? "whole row" : "whole column"),
                                lines == 1 ? "is" : "are", one ? "" : "from ", where)};
    } else {
        pattern.description = fmt::format("{} of {} {} wrong{}tile {}, {}",
                                          formatCount(tiling.wrongTiles, "whole tile"), shapeText(pattern.tileShape),
                                          one ? "is" : "are", one ? ": " : ", from ", indexText(pattern.tile), where);
    }
    return pattern;
}

Size lastTwo(const Shape& shape) {
    const auto fromEnd = [&](std::size_t place) {
        return shape.size() >= place ? static_cast<std::uint64_t>(shape[shape.size() - place]) : 1;
    };
    return {fromEnd(2), fromEnd(1)};
}

} // namespace

std::optional<Pattern> findTilePattern(const Shape& shape, const Comparison& comparison, const Shape& tileShape) {
    const MismatchMatrices matrices(comparison, lastTwo(shape));
    const MismatchMatrices flat(comparison, {1, comparison.cells});
    const Shape flatShape{static_cast<std::int64_t>(comparison.cells)};
    if (const Size tile = lastTwo(tileShape); tile.area() > 1) {
        if (const auto tiling = matrices.tiling(tile, kLooselyFull)) {
            return describe(matrices, *tiling, shape, false, false);
        }
        if (const auto tiling = tile.rows == 1 ? flat.tiling(tile, kLooselyFull) : std::nullopt) {
            return describe(flat, *tiling, flatShape, shape.size() > 1, false);
        }
    }
    const auto guess = [&](const MismatchMatrices& in) {
        // Where the kernel's own tile is known, no other has a last partial one.
        const auto tiling = in.guessTiling();
        return tiling && tiling->isOnlyPartial() && !tileShape.empty() ? std::nullopt : tiling;
    };
    const auto tiling = guess(matrices);
    const auto flatTiling = shape.size() > 1 ? guess(flat) : std::nullopt;
    // The account with the fewest tiles is the likeliest, and the tensor's own axes win a draw. So they do against
    // a flat tail that is just the last rows.
    const bool isLastRows = flatTiling && flatTiling->isOnlyPartial() &&
                            flat.firstTile(flatTiling->tile).first.columns % matrices.size().columns == 0;
    if (tiling && (!flatTiling || isLastRows || tiling->wrongTiles <= flatTiling->wrongTiles)) {
        return describe(matrices, *tiling, shape, false, true);
    }
    return flatTiling ? std::optional(describe(flat, *flatTiling, flatShape, true, true)) : std::nullopt;
}

} // namespace kdbg::tensor
