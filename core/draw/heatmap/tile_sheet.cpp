#include "core/draw/heatmap/tile_sheet.h"

#include "core/base/error.h"
#include "core/base/units.h"

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

constexpr double kProgramLabelSize = 10;
constexpr double kHeaderHeight = 14;
constexpr double kSmallestPitch = 5;

struct Grid {
    Point origin;
    Size pitch;
    std::size_t columns = 1;
    std::size_t rows = 1;
    /// Rows are programs and columns are iterations, and both have labels.
    bool isTable = false;

    Rect rectOf(std::size_t slot) const {
        const std::size_t row = slot / columns;
        const double gap = std::min(pitch.width, pitch.height) >= 14 ? 3 : 1;
        return {origin.x + static_cast<double>(slot % columns) * pitch.width,
                origin.y + static_cast<double>(row) * pitch.height, pitch.width - gap, pitch.height - gap};
    }
};

/// Without the trailing zeros that all programs share.
std::string shortProgram(const TileSheet& sheet, std::size_t at) {
    if (!sheet.programs[at]) {
        return {};
    }
    const Dim3& program = *sheet.programs[at];
    const Dim3& last = *sheet.programs.back();
    if (last[2] > 0) {
        return fmt::format("{},{},{}", program[0], program[1], program[2]);
    }
    return last[1] > 0 ? fmt::format("{},{}", program[0], program[1]) : std::to_string(program[0]);
}

Grid gridFor(const TileSheet& sheet, Size size) {
    const auto programs = static_cast<double>(sheet.programs.size());
    const auto iterations = static_cast<double>(sheet.iterations.size());
    const double left =
        std::max(22.0, textWidth(shortProgram(sheet, sheet.programs.size() - 1), kProgramLabelSize) + 6);
    const Size table{std::floor((size.width - left) / iterations),
                     std::floor((size.height - kHeaderHeight) / programs)};
    if (programs > 1 && iterations > 1 && table.width >= 16 && table.height >= 13) {
        const Size pitch{std::min(table.width, 2.5 * table.height), std::min(table.height, 1.25 * table.width)};
        return {{left, kHeaderHeight}, pitch, sheet.iterations.size(), sheet.programs.size(), true};
    }
    const Size room{size.width - 2, size.height - kHeaderHeight};
    const std::size_t slots = sheet.programs.size() * sheet.iterations.size();
    Grid grid{{2, kHeaderHeight}};
    for (auto pitch = static_cast<int>(std::max(kSmallestPitch, std::min(room.height, 72.0)));; --pitch) {
        grid.pitch = {static_cast<double>(pitch), static_cast<double>(pitch)};
        grid.columns = static_cast<std::size_t>(std::max(1.0, room.width / pitch));
        grid.rows = static_cast<std::size_t>(std::max(1.0, room.height / pitch));
        // A program's iterations stay in one line where they can.
        grid.columns -= grid.columns > sheet.iterations.size() ? grid.columns % sheet.iterations.size() : 0;
        if (grid.columns * grid.rows >= slots || pitch <= kSmallestPitch) {
            return grid;
        }
    }
}

void drawLabels(DrawList& picture, const TileSheet& sheet, const Grid& grid, const Theme& theme) {
    const auto label = [&](const Rect& rect, std::string text, Align align) {
        picture.add(Text{rect, std::move(text), theme.mutedText, align, kProgramLabelSize});
    };
    if (!grid.isTable) {
        const std::size_t programs = sheet.programs.size();
        const std::size_t iterations = sheet.iterations.size();
        const bool isPaged = grid.columns * grid.rows < programs * iterations;
        label({2, 0, picture.size.width - 2, kHeaderHeight - 2},
              (programs > 1 ? formatCount(programs, "program") : "") + (programs > 1 && iterations > 1 ? " × " : "") +
                  (iterations > 1 ? formatCount(iterations, "iteration") : "") + (isPaged ? ", in part" : ""),
              Align::Left);
        return;
    }
    label({0, 0, grid.origin.x, kHeaderHeight - 2}, "pid", Align::Left);
    for (std::size_t column = 0; column < grid.columns; ++column) {
        const std::optional<std::int64_t>& iteration = sheet.iterations[column];
        label({grid.rectOf(column).x, 0, grid.pitch.width - 3, kHeaderHeight - 2},
              (grid.pitch.width >= 44 ? "iter " : "") + (iteration ? std::to_string(*iteration) : "?"), Align::Centre);
    }
    for (std::size_t row = 0; row < grid.rows; ++row) {
        const Rect first = grid.rectOf(row * grid.columns);
        label({0, first.y, grid.origin.x - 6, first.height}, shortProgram(sheet, row), Align::Right);
    }
}

void drawThumbnail(DrawList& picture, const Patch& patch, const Rect& rect, const Palette& palette) {
    if (patch.blocks.empty()) {
        return;
    }
    Level level = patch.level;
    while (static_cast<double>(level.blocksOf(patch.cells()).rows()) > rect.height) {
        ++level.rows;
    }
    while (static_cast<double>(level.blocksOf(patch.cells()).columns()) > rect.width) {
        ++level.columns;
    }
    const Patch merged = patch.coarsened(level, patch.cells());
    picture.add(palette.imageOf(merged, merged.blocks, rect));
}

} // namespace

TileSheet makeTileSheet(const session::Session& session, const analysis::TensorSeries& series,
                        const tensor::Reinterpretation& as, const Progress& progress) {
    TileSheet sheet{series.programs, series.iterations};
    const auto count = static_cast<double>(series.tensors.size());
    const auto side = static_cast<std::int64_t>(std::clamp(512 / std::sqrt(count), 2.0, 64.0));
    for (const auto& [step, id] : series.tensors) {
        progress.report("Reading tiles", static_cast<double>(sheet.tiles.size()) / count);
        tensor::Tensor tensor = session[id];
        try {
            tensor = as.empty() ? tensor : tensor::reinterpret(tensor, as);
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): it is drawn as it is, as the scene draws it
        }
        const Layer layer{tensor::Cells(tensor), Plane(tensor.shape, defaultSlicing(tensor.shape))};
        sheet.tiles.push_back({id, step, summarise(layer, levelThatFits(layer.plane, side, side), layer.plane.all())});
        for (const Extent& extent : sheet.tiles.back().thumbnail.extents) {
            sheet.extent.add(extent);
        }
    }
    return sheet;
}

DrawList drawTileSheet(const TileSheet& sheet, TensorId current, const ColorScale& scale, Size size,
                       const Theme& theme) {
    DrawList picture{size, theme.background};
    const auto chosen = std::ranges::find(sheet.tiles, current, &TileSheet::Tile::tensor);
    if (chosen == sheet.tiles.end()) {
        return picture;
    }
    const Grid grid = gridFor(sheet, size);
    const Palette palette(scale, theme);
    const auto slotOf = [&](const TileSheet::Tile& tile) {
        return tile.step.first * sheet.iterations.size() + tile.step.second;
    };
    const std::size_t pageSize = grid.rows * grid.columns;
    const std::size_t first = slotOf(*chosen) / pageSize * pageSize;
    drawLabels(picture, sheet, grid, theme);
    auto tile = std::ranges::lower_bound(sheet.tiles, first, {}, slotOf);
    for (std::size_t slot = first; slot < std::min(first + pageSize, sheet.programs.size() * sheet.iterations.size());
         ++slot) {
        const Rect rect = grid.rectOf(slot - first);
        if (tile == sheet.tiles.end() || slotOf(*tile) != slot) {
            picture.add(Box{.rect = rect, .fill = theme.panel, .hatch = theme.grid});
            continue;
        }
        drawThumbnail(picture, tile->thumbnail, rect, palette);
        picture.hits.push_back({rect.inset(-1, -1), 0, indexOf(tile->tensor)});
        ++tile;
    }
    const Rect frame = grid.rectOf(slotOf(*chosen) - first);
    picture.add(Box{frame.inset(0.5, 0.5), {}, {theme.background, 1}, 1});
    picture.add(Box{frame.inset(-1, -1), {}, {theme.accent, 2}, 2});
    return picture;
}

} // namespace kdbg::draw
