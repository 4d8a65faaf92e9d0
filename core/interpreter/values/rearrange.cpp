#include "core/interpreter/values/rearrange.h"

#include "core/base/error.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/rows.h"
#include "core/tensor/shape.h"

#include <cstring>

namespace kdbg::interpreter {
namespace {

void requireInside(const Extent& extent, const Part& part) {
    std::int64_t lowest = part.offset;
    std::int64_t highest = part.offset;
    for (std::size_t axis = 0; axis < std::min(part.strides.size(), part.extent.shape.size()); ++axis) {
        (part.strides[axis] < 0 ? lowest : highest) += part.strides[axis] * (part.extent.shape[axis] - 1);
    }
    if (lowest < 0 || std::cmp_greater_equal(highest, extent.cells)) {
        fail("the IR takes a part of a tile that lies outside it");
    }
}

/// Steps count cells, and wrap around to go backwards.
template <std::size_t Width>
void copyRow(std::byte* to, std::uint64_t toStep, const std::byte* from, std::uint64_t fromStep, std::size_t length) {
    constexpr std::size_t kChunk = 16 / Width;
    std::size_t cell = 0;
    if (toStep == 1 && fromStep == 1 && length >= kChunk) {
        std::memcpy(to, from, length * Width);
        return;
    }
    if (toStep == 1 && fromStep == 0) {
        std::array<std::array<std::byte, Width>, kChunk> chunk{};
        std::memcpy(chunk.data(), from, Width);
        chunk.fill(chunk[0]);
        for (; cell + kChunk <= length; cell += kChunk) {
            std::memcpy(to + cell * Width, chunk.data(), sizeof chunk);
        }
    }
    for (; cell < length; ++cell) {
        std::memcpy(to + static_cast<std::int64_t>(cell * toStep * Width),
                    from + static_cast<std::int64_t>(cell * fromStep * Width), Width);
    }
}

Plane partOfPlane(const Plane& whole, std::size_t cells, const Part& part) {
    if (whole.isUniform()) {
        return whole;
    }
    const std::size_t width = whole.width();
    const std::byte* const source = whole.bytes(width, cells);
    const Rows rows(part.extent.shape, part.strides);
    const bool isOneCell = rows.length() == part.extent.cells && rows.step() == 0;
    if (rows.length() == cells && rows.step() == 1 && part.extent.cells == cells) {
        return whole;
    }
    Plane plane(width, isOneCell ? 1 : part.extent.cells);
    const auto copy = width == sizeof(float) ? copyRow<sizeof(float)> : copyRow<sizeof(double)>;
    rows.forEach(part.offset, [&](std::size_t cell, std::uint64_t at) {
        copy(plane.data<std::byte>() + cell * width, 1, source + at * width, rows.step(),
             isOneCell ? 1 : rows.length());
    });
    if (isOneCell) {
        plane.spreadFirst();
    }
    return plane;
}

void placeInPlane(Plane& whole, std::size_t cells, const Part& part, const Plane& piece) {
    if (!whole && !piece) {
        return;
    }
    const std::size_t width = std::max(whole.width(), piece.width());
    const std::byte* const source = piece.bytes(width, part.extent.cells);
    const std::size_t step = piece.isUniform() ? 0 : 1;
    const Rows rows(part.extent.shape, part.strides);
    if (rows.length() == cells && rows.step() == 1) {
        whole = piece;
        return;
    }
    whole.own(width, cells);
    const auto copy = width == sizeof(float) ? copyRow<sizeof(float)> : copyRow<sizeof(double)>;
    rows.forEach(part.offset, [&](std::size_t cell, std::uint64_t at) {
        copy(whole.data<std::byte>() + at * width, rows.step(), source + cell * step * width, step, rows.length());
    });
}

Plane pickedFromPlane(const Plane& whole, std::size_t cells, std::span<const std::uint32_t> numbers) {
    if (whole.isUniform()) {
        return whole;
    }
    const std::size_t width = whole.width();
    const std::byte* const source = whole.bytes(width, cells);
    Plane plane(width, numbers.size());
    for (std::size_t cell = 0; cell < numbers.size(); ++cell) {
        std::memcpy(plane.data<std::byte>() + cell * width, source + numbers[cell] * width, width);
    }
    return plane;
}

template <typename Change>
Tile withEachPlane(const Tile& tile, const Extent& extent, const Change& change) {
    const bool isCompact = tile.form == Tile::Form::Affine && tile.isUniform();
    Tile result = isCompact ? integerTile(tile.base) : denseTile(change(valuesOf(tile, extent)));
    result.origin = tile.origin;
    result.errors = change(tile.errors);
    result.marks = change(tile.marks);
    return result;
}

} // namespace

Tile partOf(const Tile& whole, const Extent& extent, const Part& part) {
    requireInside(extent, part);
    return withEachPlane(whole, extent, [&](const Plane& plane) { return partOfPlane(plane, extent.cells, part); });
}

void place(Tile& whole, const Extent& extent, const Part& part, const Tile& cells) {
    requireInside(extent, part);
    if (whole.form != Tile::Form::Dense) {
        whole.values = valuesOf(whole, extent);
        whole.form = Tile::Form::Dense;
    }
    placeInPlane(whole.values, extent.cells, part, valuesOf(cells, part.extent));
    placeInPlane(whole.errors, extent.cells, part, cells.errors);
    placeInPlane(whole.marks, extent.cells, part, cells.marks);
}

Tile picked(const Tile& whole, const Extent& extent, std::span<const std::uint32_t> numbers) {
    return withEachPlane(whole, extent,
                         [&](const Plane& plane) { return pickedFromPlane(plane, extent.cells, numbers); });
}

Tile gatherAlong(const Tile& source, const Extent& from, const Tile& indices, const Extent& to, std::size_t axis,
                 ElementType element, ir::OpId op) {
    Part firsts{to, tensor::rowMajorStrides(from.shape)};
    if (from.shape.size() != to.shape.size()) {
        fail("the IR gathers with indices of another rank than the tile's");
    }
    const std::int64_t stride = std::exchange(firsts.strides[axis], 0);
    requireInside(from, firsts);
    const CellReader<std::int64_t> in(indices, to);
    const auto isInRange = [&](std::size_t cell) { return in.values[cell] >= 0 && in.values[cell] < from.shape[axis]; };
    std::vector<std::uint32_t> numbers(to.cells);
    const Rows rows(to.shape, firsts.strides);
    rows.forEach(0, [&](std::size_t first, std::uint64_t number) {
        for (std::size_t cell = first; cell < first + rows.length(); ++cell, number += rows.step()) {
            numbers[cell] = static_cast<std::uint32_t>(number + (isInRange(cell) ? in.values[cell] * stride : 0));
        }
    });
    Tile tile = picked(source, from, numbers);
    const Plane strays = sparsePlane<Mark>(to.cells, [&](std::size_t cell) {
        return std::max(in.marks[cell], isInRange(cell) ? Mark::None : markOf(Reason::OutOfRange, op));
    });
    tile.marks = mergedMarks(tile.marks, strays, to.cells);
    if (indices.errors) {
        tile.errors = withHeldType(element, [&]<typename T>(T) {
            const Lanes<Real<T>> own = tile.errors.lanes<Real<T>>(to.cells);
            return sparsePlane<Real<T>>(to.cells,
                                        [&](std::size_t cell) { return in.errors[cell] > 0 ? INFINITY : own[cell]; });
        });
    }
    return tile;
}

AxisChange::AxisChange(Extent from, const Extent& to, std::vector<int> axes)
    : m_from(std::move(from)), m_axes(std::move(axes)), m_part{to, Shape(to.shape.size())} {
    const Shape strides = tensor::rowMajorStrides(m_from.shape);
    m_axes.resize(to.shape.size(), kRepeats);
    for (std::size_t axis = 0; axis < m_axes.size(); ++axis) {
        const auto source = static_cast<std::size_t>(m_axes[axis]);
        if (m_axes[axis] != kRepeats && (source >= strides.size() || m_from.shape[source] != to.shape[axis])) {
            fail("its shapes do not fit");
        }
        m_part.strides[axis] = m_axes[axis] == kRepeats ? 0 : strides[source];
    }
    m_keepsOrder = to.cells == m_from.cells && Rows(to.shape, m_part.strides).length() == to.cells;
}

Tile AxisChange::operator()(const Tile& tile) const {
    const bool staysCompact =
        tile.form != Tile::Form::Dense && m_axes.size() <= kCompactAxes && m_from.shape.size() <= kCompactAxes;
    if (!staysCompact) {
        return m_keepsOrder ? reshaped(tile, m_from) : partOf(tile, m_from, m_part);
    }
    Tile result{.form = tile.form, .origin = tile.origin, .base = tile.base};
    if (tile.form == Tile::Form::Boxed) {
        result.box = wholeBox(m_part.extent.shape);
    }
    for (std::size_t axis = 0; axis < m_axes.size(); ++axis) {
        if (const int source = m_axes[axis]; source != kRepeats && tile.form == Tile::Form::Boxed) {
            result.box.begin[axis] = tile.box.begin[source];
            result.box.end[axis] = tile.box.end[source];
        } else if (source != kRepeats) {
            result.strides[axis] = tile.strides[source];
        }
    }
    if (!tile.isExact()) {
        result.errors = partOfPlane(tile.errors, m_from.cells, m_part);
        result.marks = partOfPlane(tile.marks, m_from.cells, m_part);
    }
    return result;
}

Tile reshaped(const Tile& tile, const Extent& from) {
    return withEachPlane(tile, from, [](const Plane& plane) { return plane; });
}

} // namespace kdbg::interpreter
