#include "core/interpreter/values/tile.h"

#include "core/base/error.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/handle.h"
#include "core/interpreter/values/rows.h"
#include "core/tensor/shape.h"

#include <cstring>

namespace kdbg::interpreter {
namespace {

Plane expandedAffine(std::int64_t base, std::span<const std::int64_t> strides, const Extent& extent) {
    Plane plane = Plane::of<std::int64_t>(extent.cells);
    auto* const numbers = plane.data<std::int64_t>();
    const Rows rows(extent.shape, strides);
    rows.forEach(base, [&, length = rows.length(), step = rows.step()](std::size_t first, std::uint64_t number) {
        for (std::size_t cell = first; cell < first + length; ++cell, number += step) {
            numbers[cell] = static_cast<std::int64_t>(number);
        }
    });
    return plane;
}

Plane expandedBox(const Box& box, const Extent& extent) {
    Plane plane;
    plane.own(sizeof(std::int64_t), extent.cells);
    forEachRowIn(box, extent.shape, [&](std::size_t first, const auto&) {
        const std::size_t last = extent.shape.size() - 1;
        std::fill_n(plane.data<std::int64_t>() + first, box.end[last] - box.begin[last], 1);
    });
    return plane;
}

} // namespace

Extent::Extent(Shape sizes) : shape(std::move(sizes)), cells(tensor::checkedCellCount(shape).value_or(SIZE_MAX)) {
    if (cells == 0 || cells > kLargestTile) {
        fail("its tile has no cells, or more than {}", kLargestTile);
    }
}

Tile floatTile(double number, ElementType element) {
    return denseTile(element == ElementType::F64 ? Plane::splat(number) : Plane::splat(static_cast<float>(number)));
}

Tile denseTile(Plane values, Plane errors) {
    return {.form = Tile::Form::Dense, .values = std::move(values), .errors = std::move(errors)};
}

Tile markedTile(Mark mark) {
    return {.marks = Plane::splat(mark)};
}

Tile coordinates(const Extent& extent, std::size_t axis, std::int64_t first) {
    Tile tile = integerTile(first);
    if (extent.shape[axis] == 1) {
        return tile;
    }
    if (extent.shape.size() <= kCompactAxes) {
        tile.strides[axis] = 1;
        return tile;
    }
    Shape strides(extent.shape.size());
    strides[axis] = 1;
    return denseTile(expandedAffine(first, strides, extent));
}

Plane valuesOf(const Tile& tile, const Extent& extent) {
    if (tile.form == Tile::Form::Dense) {
        return tile.values;
    }
    if (tile.isUniform()) {
        return tile.base == 0 ? Plane() : Plane::splat(tile.base);
    }
    return tile.form == Tile::Form::Affine ? expandedAffine(tile.base, tile.strides, extent)
                                           : expandedBox(tile.box, extent);
}

std::int64_t firstInteger(const Tile& tile) {
    switch (tile.form) {
    case Tile::Form::Affine: return tile.base;
    case Tile::Form::Boxed: return tile.box.begin == decltype(Box::begin){} ? 1 : 0;
    default: return tile.values.lanes<std::int64_t>(1)[0];
    }
}

Mark markIn(const Tile& tile, std::size_t cells) {
    if (!tile.marks) {
        return Mark::None;
    }
    const Mark* const marks = tile.marks.lanes<Mark>(cells).data;
    return *std::max_element(marks, marks + (tile.marks.isUniform() ? 1 : cells));
}

bool hasErrors(const Tile& tile, std::size_t cells) {
    if (!tile.errors) {
        return false;
    }
    const std::size_t width = tile.errors.width();
    const std::span bytes(tile.errors.bytes(width, cells), width * (tile.errors.isUniform() ? 1 : cells));
    return std::ranges::any_of(bytes, [](std::byte byte) { return byte != std::byte{}; });
}

Plane mergedMarks(const Plane& first, const Plane& second, std::size_t cells) {
    if (!first || !second) {
        return first ? first : second;
    }
    const Lanes<Mark> left = first.lanes<Mark>(cells);
    const Lanes<Mark> right = second.lanes<Mark>(cells);
    if (first.isUniform() && second.isUniform()) {
        return left[0] < right[0] ? second : first;
    }
    Plane merged = Plane::of<Mark>(cells);
    Mark* const marks = merged.data<Mark>();
    for (std::size_t cell = 0; cell < cells; ++cell) {
        marks[cell] = std::max(left[cell], right[cell]);
    }
    return merged;
}

Plane marksOfRows(const Plane& marks, std::size_t rows, std::size_t length) {
    if (marks.isUniform()) {
        return marks;
    }
    const Mark* const all = marks.lanes<Mark>(rows * length).data;
    return sparsePlane<Mark>(rows,
                             [&](std::size_t row) { return std::ranges::max(std::span(all + row * length, length)); });
}

bool isSame(const Tile& first, const Tile& second) {
    const bool haveSameHandle =
        first.handle && second.handle ? first.handle->held == second.handle->held : first.handle == second.handle;
    return first.form == second.form && first.origin == second.origin && first.base == second.base &&
           std::memcmp(&first.strides, &second.strides, sizeof first.strides) == 0 && first.values == second.values &&
           first.errors == second.errors && first.marks == second.marks && haveSameHandle;
}

Tile eitherOf(const Tile& first, const Tile& second, Mark doubt) {
    if (isSame(first, second)) {
        return first;
    }
    const auto* const one = heldBy<Window>(first);
    const auto* const other = heldBy<Window>(second);
    Tile tile = one && other && one->rank == other->rank ? tileOf(eitherOf(*one, *other, doubt)) : Tile();
    tile.origin = first.origin == second.origin ? first.origin : 0;
    tile.marks = Plane::splat(std::max({doubt, markIn(first), markIn(second)}));
    return tile;
}

} // namespace kdbg::interpreter
