#include "core/draw/debugger/footprint_map.h"

#include "core/base/units.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace kdbg::draw {
namespace {

using explain::stepping::Footprint;
using Use = Footprint::Use;

constexpr std::int64_t kMostMapBlocks = 160;
constexpr std::int64_t kMapMargin = 2;
/// Offsets are kept within this, so that no sum or product of rows and columns overflows.
constexpr std::int64_t kFarthestOffset = std::int64_t{1} << 60;

tensor::Shape stridesOfArgument(const session::Argument& argument) {
    return argument.strides.size() == argument.shape.size() ? argument.strides
                                                            : tensor::rowMajorStrides(argument.shape);
}

Place placeInMemory(std::int64_t offset, std::int64_t pitch) {
    offset = std::clamp(offset, -kFarthestOffset, kFarthestOffset);
    const std::int64_t column = (offset % pitch + pitch) % pitch;
    return {(offset - column) / pitch, column};
}

/// Of the cells whose use is at least that.
Window boundsOf(std::span<const Footprint::Cell> cells, Use least, std::int64_t pitch) {
    Window bounds;
    for (const Footprint::Cell& cell : cells) {
        if (cell.use >= least) {
            const auto [row, column] = placeInMemory(cell.offset, pitch);
            bounds = bounds.empty() ? Window{row, column, row + 1, column + 1}
                                    : Window{std::min(bounds.top, row), std::min(bounds.left, column),
                                             std::max(bounds.bottom, row + 1), std::max(bounds.right, column + 1)};
        }
    }
    return bounds;
}

double areaOf(const Window& window) {
    return static_cast<double>(window.rows()) * static_cast<double>(window.columns());
}

/// Sorted, with the weightiest use of each offset.
std::vector<Footprint::Cell> distinctCellsOf(std::vector<Footprint::Cell> cells) {
    std::ranges::sort(cells, [](const Footprint::Cell& a, const Footprint::Cell& b) {
        return a.offset != b.offset ? a.offset < b.offset : a.use > b.use;
    });
    cells.erase(std::ranges::unique(cells, {}, &Footprint::Cell::offset).begin(), cells.end());
    return cells;
}

/// Chooses the stride at which the access is most compact, and of those the one that makes the tensor squarest.
void layOutMemory(FootprintMap& map, std::span<const Footprint::Cell> cells) {
    const session::Argument& argument = map.footprint->tensor;
    const tensor::Shape strides = stridesOfArgument(argument);
    std::vector<std::int64_t> steps;
    double reach = 1;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        if (argument.shape[axis] > 1 && strides[axis] > 0) {
            steps.push_back(std::min(strides[axis], kFarthestOffset));
            reach += static_cast<double>(argument.shape[axis] - 1) * static_cast<double>(strides[axis]);
        }
    }
    const bool isEmpty = !argument.hasShape || std::ranges::count(argument.shape, 0) > 0;
    const auto span = static_cast<std::int64_t>(std::min(reach, static_cast<double>(kFarthestOffset)));
    map.isTransposed = steps.size() == 2 && steps[0] < steps[1];
    std::ranges::sort(steps);
    if (steps.size() > 1) {
        const auto costOf = [&](std::int64_t pitch) {
            const double skew = std::abs(std::log2(static_cast<double>(pitch) / std::sqrt(reach)));
            return std::log2(areaOf(boundsOf(cells, Use::Masked, pitch)) + 1) + skew / 16;
        };
        map.pitch = std::ranges::min(std::span(steps).subspan(1), {}, costOf);
    } else {
        const std::int64_t step = steps.empty() ? 1 : std::min(steps.front(), kFarthestOffset >> 32);
        const auto side = static_cast<std::uint64_t>(std::sqrt(reach / static_cast<double>(step)));
        map.pitch = step * static_cast<std::int64_t>(std::clamp<std::uint64_t>(2 * std::bit_floor(side), 16, 1U << 30));
    }
    map.tensorRows = isEmpty ? 0 : (span + map.pitch - 1) / map.pitch;
    double columns = 1;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        columns += static_cast<double>(argument.shape[axis] - 1) * static_cast<double>(strides[axis] % map.pitch);
    }
    map.tensorColumns = static_cast<std::int64_t>(std::clamp(columns, 1.0, static_cast<double>(map.pitch)));
}

std::int64_t blockOf(std::int64_t place, std::int64_t places, std::int64_t blocks) {
    return static_cast<std::int64_t>(__int128_t{place} * blocks / places);
}

void addGround(const FootprintMap& map, FootprintMap::View& view) {
    const std::optional<tensor::Cells>& memory = map.footprint->memory;
    // A block of several columns counts as the tensor's if one of its first few is.
    const std::int64_t tries = std::min<std::int64_t>(view.window.columns() / view.columns, 4);
    std::vector<double> values(view.uses.size());
    view.ground.resize(view.uses.size());
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    for (std::size_t block = 0; block < values.size() && map.tensorRows > 0; ++block) {
        const auto number = static_cast<std::int64_t>(block);
        const std::int64_t row = view.window.top + blockOf(number / view.columns, view.rows, view.window.rows());
        const std::int64_t start =
            row * map.pitch + view.window.left + blockOf(number % view.columns, view.columns, view.window.columns());
        for (std::int64_t offset = start; offset < start + tries && view.ground[block] == 0; ++offset) {
            view.ground[block] = row >= 0 && row < map.tensorRows && map.indices.at(offset) ? 1 : 0;
            const bool isKept = view.ground[block] != 0 && memory && std::cmp_less(offset, memory->count());
            values[block] = isKept ? memory->value(static_cast<std::uint64_t>(offset)) : NAN;
        }
        if (view.ground[block] != 0 && std::isfinite(values[block])) {
            low = std::min(low, values[block]);
            high = std::max(high, values[block]);
        }
    }
    for (std::size_t block = 0; block < values.size(); ++block) {
        const double fraction = (values[block] / 2 - low / 2) / (high / 2 - low / 2);
        view.ground[block] *= static_cast<std::uint8_t>(1 + 254 * (std::isfinite(fraction) ? fraction : 0.5));
    }
}

FootprintMap::View viewOf(const FootprintMap& map, std::span<const Footprint::Cell> cells, const Window& window,
                          bool keepsFarCells) {
    FootprintMap::View view{window, std::min(window.rows(), kMostMapBlocks),
                            std::min(window.columns(), kMostMapBlocks)};
    view.uses.resize(static_cast<std::size_t>(view.rows * view.columns));
    for (const Footprint::Cell& cell : cells) {
        Place place = placeInMemory(cell.offset, map.pitch);
        if (keepsFarCells && cell.use != Use::Masked) {
            place.row = std::clamp(place.row, window.top, window.bottom - 1);
        }
        if (window.covers({place.row, place.column, place.row + 1, place.column + 1})) {
            const std::int64_t block = blockOf(place.row - window.top, window.rows(), view.rows) * view.columns +
                                       blockOf(place.column - window.left, window.columns(), view.columns);
            Use& use = view.uses[static_cast<std::size_t>(block)];
            use = std::max(use, cell.use);
        }
    }
    addGround(map, view);
    return view;
}

Window closeWindowOf(const FootprintMap& map, std::span<const Footprint::Cell> cells) {
    Window window = boundsOf(cells, Use::Masked, map.pitch);
    // Masked lanes may point anywhere.
    if (const Window used = boundsOf(cells, Use::Fine, map.pitch);
        !used.empty() && std::max(window.rows(), window.columns()) > 2 * kMostMapBlocks) {
        window = used;
    }
    if (map.counts[indexOf(Use::Offending)] > 0) {
        constexpr std::int64_t kHalf = kMostMapBlocks / 2 - kMapMargin;
        const auto [row, column] = placeInMemory(map.first, map.pitch);
        const bool isTall = window.rows() > 2 * kHalf;
        const bool isWide = window.columns() > 2 * kMostMapBlocks;
        window = window.within({isTall ? row - kHalf / 2 : window.top, isWide ? column - kHalf : window.left,
                                isTall ? row + kHalf : window.bottom, isWide ? column + kHalf : window.right});
    }
    return {window.top - kMapMargin, std::max<std::int64_t>(window.left - kMapMargin, 0), window.bottom + kMapMargin,
            std::min(window.right + kMapMargin, map.pitch)};
}

} // namespace

std::string FootprintMap::nameOf(std::int64_t offset) const {
    if (const std::optional<tensor::Shape> index = tensorRows > 0 ? indices.at(offset) : std::nullopt) {
        return footprint->tensor.name + tensor::indexText(*index);
    }
    const auto magnitude = static_cast<std::uint64_t>(offset);
    return fmt::format("element {}{}", offset < 0 ? "-" : "", formatCount(offset < 0 ? 0 - magnitude : magnitude));
}

FootprintMap mapOf(std::shared_ptr<const Footprint> footprint) {
    const session::Argument& argument = footprint->tensor;
    FootprintMap map{std::move(footprint), tensor::StridedIndices(argument.shape, stridesOfArgument(argument))};
    const std::vector<Footprint::Cell> cells = distinctCellsOf(map.footprint->cells);
    layOutMemory(map, cells);
    for (const Footprint::Cell& cell : cells) {
        ++map.counts.at(indexOf(cell.use));
    }
    for (const Use use : {Use::Masked, Use::Fine, Use::Offending}) {
        if (map.counts.at(indexOf(use)) > 0) {
            map.first = std::ranges::find(cells, use, &Footprint::Cell::use)->offset;
            map.last = std::ranges::find(cells.rbegin(), cells.rend(), use, &Footprint::Cell::use)->offset;
        }
    }
    const Window used = boundsOf(cells, Use::Fine, map.pitch);
    const std::int64_t rows = std::max<std::int64_t>(map.tensorRows, 1);
    const std::int64_t near = std::max<std::int64_t>(rows, 64);
    const std::int64_t band = rows / 5 + 3;
    const bool isFarBefore = used.top < -near;
    const bool isFarAfter = used.bottom > rows + near;
    map.hasFarCells = isFarBefore || isFarAfter;
    // Of a narrow view of a wide tensor, only the start of the gap is worth the room.
    const std::int64_t columns = std::max(map.tensorColumns, used.right);
    map.whole = viewOf(map, cells,
                       {isFarBefore ? -band : std::min<std::int64_t>(used.top, 0), 0,
                        isFarAfter ? rows + band : std::max(used.bottom, rows),
                        std::min(columns + columns / 4 + kMapMargin, map.pitch)},
                       true);
    if (!cells.empty()) {
        map.close = viewOf(map, cells, closeWindowOf(map, cells), false);
    }
    return map;
}

} // namespace kdbg::draw
