#pragma once

#include "core/draw/heatmap/camera.h"
#include "core/draw/heatmap/color_scale.h"
#include "core/tensor/statistics.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kdbg::draw {

/// One tensor of a heatmap.
struct Pane {
    std::string title;
    std::shared_ptr<const Pyramid> pyramid;
    /// Part of the plane at a finer level than the pyramid has; see detailWanted(). May be null.
    std::shared_ptr<const Patch> detail;
    tensor::Statistics statistics;
    /// How many cells are marked as mismatches.
    std::uint64_t mismatches = 0;
    ColorScale scale;
    /// In characters. A number that would be cut shorter than the first says too little to be shown.
    std::size_t narrowestNumber = 4;
    std::size_t widestNumber = 9;
    /// For cells that hold classes: the word for 0, 1 and so on, which stands in place of the number.
    std::vector<std::string_view> classes;
    /// Without one, it shares that of the next pane, or its classes speak for themselves.
    bool hasColorBar = true;
};

/// Tensors of one shape side by side, under one camera.
struct Heatmap {
    Plane plane;
    std::vector<Pane> panes;
    Camera camera;
    /// The cells of one tile of the grid that is overlaid; 0 for no lines that way.
    Place tile;
    /// Such as the cells that one store wrote.
    std::vector<Window> outlined;
    std::optional<Place> picked;
    std::optional<Place> hovered;
    /// Lines to show beside the hovered cell, in that pane.
    std::vector<std::string> callout;
    std::size_t hoveredPane = 0;
};

/// The smallest cell that shows a number with a few digits.
constexpr Size kCellForNumbers{56, 16};

/// Where each pane lies.
std::vector<Projection> layOut(const Heatmap& heatmap, Size viewport);

/// Reads no tensor: its cost follows the pixels. A hit's id is a pane's number; its kind is 0 for the cells, and a
/// BlockFlag for that flag's count in the heading.
DrawList drawHeatmap(const Heatmap& heatmap, Size viewport, const Theme& theme);

struct DetailRequest {
    Level level;
    Window cells;
};

/// What to summarise() as the pane's `detail`, if the view is finer than what it has, or is near that one's edge.
std::optional<DetailRequest> detailWanted(const Pane& pane, const Plane& plane, const Projection& view);

} // namespace kdbg::draw
