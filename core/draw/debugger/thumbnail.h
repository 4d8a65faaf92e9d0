#pragma once

#include "core/draw/heatmap/color_scale.h"
#include "core/explain/stepping/contents.h"

namespace kdbg::draw {

/// A tile, ready to be drawn as a small heatmap.
struct Thumbnail {
    explain::stepping::ContentsPtr contents;
    Plane plane;
    Patch patch;
    ColorScale scale;
};

/// `contents` must have cells. A difference gets a diverging map that is centred on zero.
Thumbnail thumbnailOf(explain::stepping::ContentsPtr contents, bool isDifference = false);
/// Gives both the scale that holds the values of either.
void shareScale(Thumbnail& first, Thumbnail& second);

/// Where several cells share a pixel, a NaN shows before an infinity, and that before a cell that is unknown, undefined
/// or masked.
void drawThumbnail(DrawList& picture, const Thumbnail& thumbnail, const Rect& rect, const Theme& theme);
std::optional<std::uint64_t> cellAt(const Thumbnail& thumbnail, const Rect& rect, Point point);
/// Does nothing if the index lies outside the tile.
void ringCell(DrawList& picture, const Thumbnail& thumbnail, const Rect& rect, const tensor::Shape& index);

/// Each state has a pattern as well as a colour. `x` and `y` count pixels.
Color colorOfState(explain::stepping::CellState state, int x, int y, const Theme& theme);
/// A small square of that pattern.
Image swatchOf(explain::stepping::CellState state, Point corner, const Theme& theme);
constexpr int kSwatchSide = 10;

} // namespace kdbg::draw
