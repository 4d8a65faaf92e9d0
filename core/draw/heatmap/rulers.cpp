#include "core/draw/heatmap/rulers.h"

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

constexpr double kRulerTextSize = 10;

/// The least power of two of `unit`s that takes up the pixels.
std::int64_t spacing(std::int64_t unit, double cellPixels, double pixels) {
    while (static_cast<double>(unit) * cellPixels < pixels) {
        unit *= 2;
    }
    return unit;
}

/// The multiples of `step`, counted afresh in each `period`, from `first` up to `end`. None is nearer than `gap` to
/// the next period.
std::vector<std::int64_t> marks(std::int64_t first, std::int64_t end, std::int64_t step, std::int64_t period,
                                std::int64_t gap = 0) {
    std::vector<std::int64_t> found;
    for (std::int64_t start = first / period * period; start < end; start += period) {
        const std::int64_t skipped = (std::max<std::int64_t>(first - start, 0) + step - 1) / step * step;
        for (std::int64_t at = skipped; at < period && start + at < end; at += step) {
            if (at == 0 || period - at >= gap) {
                found.push_back(start + at);
            }
        }
    }
    return found;
}

} // namespace

double rowRulerWidth(const Plane& plane) {
    return plane.rows() == 0 ? 0 : std::ceil(textWidth(plane.rowLabel(plane.rows() - 1), kRulerTextSize)) + 8;
}

void drawRowRuler(DrawList& picture, const Plane& plane, const Projection& view, const Theme& theme) {
    const double height = view.cellSize().height;
    const double room = height >= 13 ? 13 : 24;
    // Labels start afresh with each wrapped row and each slice, where those are tall enough to have any.
    std::int64_t unit = 1;
    std::int64_t period = plane.rows();
    for (const std::int64_t lines : {plane.linesPerRow(), plane.linesPerSlice()}) {
        if (static_cast<double>(lines) * height >= room) {
            period = lines;
            break;
        }
        unit = lines;
    }
    const Window visible = view.visible();
    const Rect area = view.area();
    const auto gap = static_cast<std::int64_t>(std::ceil(13 / height));
    for (const std::int64_t row : marks(visible.top, visible.bottom, spacing(unit, height, room), period, gap)) {
        const double y = view.yOf(static_cast<double>(row) + 0.5);
        if (y >= area.y && y <= area.bottom()) {
            picture.add(
                Text{{0, y - 7, area.x - 6, 14}, plane.rowLabel(row), theme.mutedText, Align::Right, kRulerTextSize});
            picture.add(Box{{area.x - 3, std::floor(y), 3, 1}, theme.mutedText.withAlpha(140)});
        }
    }
}

void drawColumnRuler(DrawList& picture, const Plane& plane, const Projection& view, const Theme& theme) {
    const Window visible = view.visible();
    const Rect area = view.area();
    const std::string sign = plane.linesPerRow() > 1 ? "+" : "";
    const double width = textWidth(sign + std::to_string(visible.right), kRulerTextSize) + 4;
    const std::int64_t step = spacing(1, view.cellSize().width, view.cellSize().width >= width ? width : width + 18);
    for (const std::int64_t column : marks(visible.left, visible.right, step, plane.columns())) {
        const double x = view.xOf(static_cast<double>(column) + 0.5);
        if (x >= area.x && x + width / 4 <= area.right() && !plane.shape().empty()) {
            picture.add(Text{{x - width / 2, area.y - kColumnRulerHeight - 1, width, kColumnRulerHeight - 2},
                             sign + std::to_string(column),
                             theme.mutedText,
                             Align::Centre,
                             kRulerTextSize});
            picture.add(Box{{std::floor(x), area.y - 3, 1, 3}, theme.mutedText.withAlpha(140)});
        }
    }
}

void drawDividers(DrawList& picture, const Plane& plane, Place tile, const Projection& view, const Theme& theme) {
    const Window visible = view.visible();
    const Rect area = view.area();
    const Size cell = view.cellSize();
    // Lines are translucent and well apart, so that no cell is lost behind one.
    const auto across = [&](std::int64_t step, std::int64_t period, Color color, double thickness) {
        if (step <= 0 || static_cast<double>(std::min(step, period)) * cell.height < 5 * thickness) {
            return;
        }
        for (const std::int64_t row : marks(visible.top + 1, visible.bottom, step, period)) {
            const double y = std::round(view.yOf(static_cast<double>(row)) - thickness / 2);
            picture.add(Box{{area.x, y, area.width, thickness}, color});
        }
    };
    const Color divider = theme.background.withAlpha(cell.height < 4 ? 150 : 255);
    const Color grid = Color::rgb(0xffffff).withAlpha(170);
    const Color shadow = Color::rgb(0x000000).withAlpha(70);
    const double thickness = cell.height < 4 ? 1 : 2;
    if (plane.linesPerRow() > 1) {
        across(plane.linesPerRow(), plane.rows(), divider, thickness);
    }
    if (plane.linesPerSlice() > plane.linesPerRow()) {
        across(plane.linesPerSlice(), plane.rows(), divider, thickness);
    }
    const bool wraps = plane.linesPerRow() > 1;
    const bool tileTakesLines = wraps && tile.column % plane.columns() == 0;
    const bool tileFitsLine = tile.column > 0 && (!wraps || plane.columns() % tile.column == 0);
    for (const auto& [color, width] : {std::pair(shadow, 2.0), std::pair(grid, 1.0)}) {
        across(std::min(tile.row, plane.rows()) * plane.linesPerRow(), plane.linesPerSlice(), color, width);
        across(tileTakesLines ? tile.column / plane.columns() : 0, plane.linesPerRow(), color, width);
        if (tileFitsLine && static_cast<double>(tile.column) * cell.width >= 5 * width) {
            for (const std::int64_t column : marks(visible.left + 1, visible.right, tile.column, plane.columns())) {
                const double x = std::round(view.xOf(static_cast<double>(column)) - width / 2);
                picture.add(Box{{x, area.y, width, area.height}, color});
            }
        }
    }
}

} // namespace kdbg::draw
