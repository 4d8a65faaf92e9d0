#include "core/draw/debugger/thumbnail.h"

#include "core/draw/heatmap/scene.h"

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

using explain::stepping::CellState;

constexpr std::int64_t kThumbnailSide = 256;
/// Beside the BlockFlags, and merged as they are.
constexpr std::uint8_t kHasMaskedCell = 1U << 5;
constexpr std::uint8_t kHasUndefinedCell = 1U << 6;
constexpr std::uint8_t kHasNonFinite = HasNan | HasPositiveInfinity | HasNegativeInfinity;

std::uint8_t flagsOfCell(CellState state, double value) {
    switch (state) {
    case CellState::Masked: return kHasMaskedCell;
    case CellState::Undefined: return kHasUndefinedCell;
    case CellState::Unknown: return HasMissing;
    case CellState::Known: break;
    }
    if (std::isinf(value)) {
        return value > 0 ? HasPositiveInfinity : HasNegativeInfinity;
    }
    return std::isnan(value) ? HasNan : 0;
}

CellState stateOfBlock(std::uint8_t flags) {
    if ((flags & kHasNonFinite) != 0 || flags == 0) {
        return CellState::Known;
    }
    if ((flags & HasMissing) != 0) {
        return CellState::Unknown;
    }
    return (flags & kHasUndefinedCell) != 0 ? CellState::Undefined : CellState::Masked;
}

} // namespace

Thumbnail thumbnailOf(explain::stepping::ContentsPtr contents, bool isDifference) {
    const tensor::Shape& shape = contents->tensor.shape;
    Thumbnail thumbnail{.plane = Plane(shape, defaultSlicing(shape))};
    const Level level = levelThatFits(thumbnail.plane, kThumbnailSide, kThumbnailSide);
    Patch& patch = thumbnail.patch = Patch(level, level.blocksOf(thumbnail.plane.all()));
    Extent all;
    double mean = 0;
    double count = 0;
    for (std::int64_t row = 0; row < thumbnail.plane.rows(); ++row) {
        const Plane::Run run = thumbnail.plane.run(row);
        for (std::int64_t column = 0; column < run.count; ++column) {
            const std::size_t cell = run.first + static_cast<std::uint64_t>(column) * run.step;
            const std::size_t block = patch.at(row >> level.rows, column >> level.columns);
            const double value = contents->cells[cell].real;
            const std::uint8_t flags = flagsOfCell(contents->states[cell], value);
            patch.flags[block] |= flags;
            if (flags == 0) {
                patch.extents[block].add({value, value});
                all.add({value, value});
                ++count;
                mean += value / count - mean / count;
            }
        }
    }
    const ColorScale scale{.map = isDifference ? ColorMap::Diverging : ColorMap::Viridis};
    thumbnail.scale =
        contents->tensor.type == tensor::ElementType::I1 ? ColorScale{.map = ColorMap::Mask} : fitted(scale, all);
    thumbnail.scale.typical = isDifference ? 0 : mean;
    thumbnail.contents = std::move(contents);
    return thumbnail;
}

void shareScale(Thumbnail& first, Thumbnail& second) {
    first.scale.low = second.scale.low = std::min(first.scale.low, second.scale.low);
    first.scale.high = second.scale.high = std::max(first.scale.high, second.scale.high);
    second.scale.typical = first.scale.typical;
}

Color colorOfState(CellState state, int x, int y, const Theme& theme) {
    switch (state) {
    case CellState::Masked:
        return x % 4 == 1 && y % 4 == 1 ? theme.mutedText : mix(theme.background, theme.mutedText, 0.14);
    case CellState::Undefined: return Color::rgb((x / 3 + y / 3) % 2 == 0 ? 0xf0b44c : 0x8a5a14);
    default: return mix(theme.background, theme.mutedText, (x + y) % 5 < 2 ? 0.85 : 0.4);
    }
}

Image swatchOf(CellState state, Point corner, const Theme& theme) {
    auto pixels = std::make_shared<std::vector<Color>>();
    for (int pixel = 0; pixel < kSwatchSide * kSwatchSide; ++pixel) {
        pixels->push_back(colorOfState(state, pixel % kSwatchSide, pixel / kSwatchSide, theme));
    }
    return {{corner.x, corner.y, kSwatchSide, kSwatchSide}, kSwatchSide, kSwatchSide, std::move(pixels)};
}

void drawThumbnail(DrawList& picture, const Thumbnail& thumbnail, const Rect& rect, const Theme& theme) {
    const int width = std::max(static_cast<int>(rect.width), 1);
    const int height = std::max(static_cast<int>(rect.height), 1);
    const Plane& plane = thumbnail.plane;
    const Level fitting = levelThatFits(plane, height, width);
    const Level level{std::max(fitting.rows, thumbnail.patch.level.rows),
                      std::max(fitting.columns, thumbnail.patch.level.columns)};
    const Patch patch = thumbnail.patch.coarsened(level, plane.all());
    const Palette palette(thumbnail.scale, theme);
    auto pixels = std::make_shared<std::vector<Color>>();
    pixels->reserve(static_cast<std::size_t>(width) * static_cast<std::size_t>(height));
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x) {
            const std::size_t block = patch.at(y * patch.blocks.rows() / height, x * patch.blocks.columns() / width);
            const CellState state = stateOfBlock(patch.flags[block]);
            pixels->push_back(state == CellState::Known ? palette.ofBlock(patch.extents[block], patch.flags[block])
                                                        : colorOfState(state, x, y, theme));
        }
    }
    picture.add(Image{rect, width, height, std::move(pixels)});
    picture.add(Box{rect, {}, {theme.grid}});
}

std::optional<std::uint64_t> cellAt(const Thumbnail& thumbnail, const Rect& rect, Point point) {
    if (!rect.contains(point)) {
        return std::nullopt;
    }
    const Plane& plane = thumbnail.plane;
    return plane.cellAt(
        {static_cast<std::int64_t>((point.y - rect.y) / rect.height * static_cast<double>(plane.rows())),
         static_cast<std::int64_t>((point.x - rect.x) / rect.width * static_cast<double>(plane.columns()))});
}

void ringCell(DrawList& picture, const Thumbnail& thumbnail, const Rect& rect, const tensor::Shape& index) {
    if (const std::optional<Place> place = thumbnail.plane.placeOf(index)) {
        const Size cell{rect.width / static_cast<double>(thumbnail.plane.columns()),
                        rect.height / static_cast<double>(thumbnail.plane.rows())};
        const Rect own{rect.x + cell.width * static_cast<double>(place->column),
                       rect.y + cell.height * static_cast<double>(place->row), cell.width, cell.height};
        const Rect ring = own.inset(std::min(0.0, cell.width / 2 - 4), std::min(0.0, cell.height / 2 - 4));
        picture.add(Box{ring, {}, {Color::rgb(0xffffff), 4}, 1});
        picture.add(Box{ring, {}, {Theme::light().danger, 2}, 1});
    }
}

} // namespace kdbg::draw
