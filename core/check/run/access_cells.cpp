#include "core/check/run/access_cells.h"

#include "core/interpreter/values/rows.h"
#include "core/tensor/codes.h"

#include <algorithm>

namespace kdbg::check {
namespace {

using interpreter::Mark;
using interpreter::Tile;

/// The end of an address space, where the range would otherwise wrap around.
ByteRange bytesAt(std::uint64_t address, std::uint64_t bytes) {
    address = std::min(address, UINT64_MAX - bytes);
    return {address, address + bytes};
}

/// Follows the axes by their strides, so that a transposed tile gives as few ranges as a plain one.
void forEachRangeOfBox(const interpreter::Access& access, const interpreter::Box& box,
                       const std::function<void(ByteRange)>& visit) {
    struct Axis {
        std::uint64_t stride = 0;
        std::uint64_t size = 1;
    };
    std::array<Axis, interpreter::kCompactAxes> axes{};
    auto first = static_cast<std::uint64_t>(access.addresses.base);
    for (std::size_t at = 0; at < std::min(access.extent.shape.size(), axes.size()); ++at) {
        const std::int64_t stride = access.addresses.strides[at];
        const auto step = static_cast<std::uint64_t>(stride);
        first += step * (stride < 0 ? box.end[at] - 1 : box.begin[at]);
        axes[at] = {stride < 0 ? 0 - step : step, static_cast<std::uint64_t>(box.end[at] - box.begin[at])};
    }
    std::ranges::sort(axes, {}, &Axis::stride);
    std::uint64_t length = tensor::bytesOf(access.element);
    for (Axis& axis : axes) {
        if (axis.stride <= length) {
            length += axis.stride * (std::exchange(axis.size, 1) - 1);
        }
    }
    const std::uint64_t count = axes[0].size * axes[1].size * axes[2].size * axes[3].size;
    std::array<std::uint64_t, interpreter::kCompactAxes> index{};
    for (std::uint64_t number = 0; number < count; ++number) {
        visit(bytesAt(first, length));
        for (std::size_t at = 0; at < axes.size(); ++at) {
            first += axes[at].stride;
            if (++index[at] < axes[at].size) {
                break;
            }
            first -= std::exchange(index[at], 0) * axes[at].stride;
        }
    }
}

Mark forEachRangeOfCells(const interpreter::Access& access, const std::function<void(ByteRange)>& visit) {
    const AccessCells cells(access);
    const std::uint64_t width = tensor::bytesOf(access.element);
    Mark doubt = Mark::None;
    ByteRange range;
    for (std::size_t cell = 0; cell < access.extent.cells; ++cell) {
        if (!cells.isSure(cell)) {
            doubt =
                cells.isMasked(cell) || !isUnknown(cells.markOf(cell)) ? doubt : std::max(doubt, cells.markOf(cell));
            continue;
        }
        const ByteRange own = bytesAt(cells.addressOf(cell), width);
        if (!range.isEmpty() && own.begin <= range.end && own.end >= range.begin) {
            range = {std::min(range.begin, own.begin), std::max(range.end, own.end)};
        } else if (const ByteRange done = std::exchange(range, own); !done.isEmpty()) {
            visit(done);
        }
    }
    if (!range.isEmpty()) {
        visit(range);
    }
    return doubt;
}

} // namespace

interpreter::NumberRange extremesOf(const Tile& tile, const interpreter::Extent& extent) {
    if (tile.form == Tile::Form::Affine) {
        return rangeOf(tile, extent);
    }
    const interpreter::CellReader<std::int64_t> in(tile, extent);
    const auto [lowest, highest] = std::ranges::minmax(std::span(in.values.data, tile.isUniform() ? 1 : extent.cells));
    return {lowest, highest};
}

std::optional<ByteRange> hullOf(const interpreter::Access& access) {
    if (isUnknown(markIn(access.addresses, access.extent.cells))) {
        return std::nullopt;
    }
    const auto [lowest, highest] = extremesOf(access.addresses, access.extent);
    if (lowest < 0 || highest > INT64_MAX) {
        return ByteRange{0, UINT64_MAX};
    }
    return ByteRange{static_cast<std::uint64_t>(lowest),
                     static_cast<std::uint64_t>(highest) + tensor::bytesOf(access.element)};
}

Mark forEachRange(const interpreter::Access& access, const std::function<void(ByteRange)>& visit) {
    if (access.mask.isAll(0)) {
        return Mark::None;
    }
    const bool isBoxed = access.mask.form == Tile::Form::Boxed && access.mask.isExact();
    if (access.addresses.form != Tile::Form::Affine || !access.addresses.isExact() ||
        !(isBoxed || access.mask.isAll(1))) {
        return forEachRangeOfCells(access, visit);
    }
    forEachRangeOfBox(access, isBoxed ? access.mask.box : interpreter::wholeBox(access.extent.shape), visit);
    return Mark::None;
}

} // namespace kdbg::check
