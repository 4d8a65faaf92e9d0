#include "core/draw/heatmap/heatmap.h"

#include "core/draw/heatmap/legend.h"
#include "core/draw/heatmap/rulers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace kdbg::draw {
namespace {

constexpr double kMargin = 8;
constexpr double kTitleHeight = 22;
constexpr double kPaneGap = 10;
constexpr double kNumberSize = 11;
constexpr Color kHalo = Color::rgb(0xffffff);
constexpr Color kInk = Color::rgb(0x11151c);

Window grown(const Window& window, double share, const Plane& plane) {
    const auto rows = static_cast<std::int64_t>(static_cast<double>(window.rows()) * share);
    const auto columns = static_cast<std::int64_t>(static_cast<double>(window.columns()) * share);
    return Window{window.top - rows, window.left - columns, window.bottom + rows, window.right + columns}.within(
        plane.all());
}

Rect atLeast(const Rect& rect, double side) {
    return rect.inset(std::min(0.0, (rect.width - side) / 2), std::min(0.0, (rect.height - side) / 2));
}

bool overlap(const Rect& a, const Rect& b) {
    return a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom();
}

class PanePainter {
public:
    PanePainter(DrawList& picture, const Heatmap& heatmap, const Pane& pane, const Projection& view, const Theme& theme)
        : m_picture(picture), m_heatmap(heatmap), m_pane(pane), m_view(view), m_theme(theme),
          m_palette(pane.scale, theme) {}

    void draw() {
        const Rect area = m_view.area();
        const Window visible = m_view.visible();
        // A last block that is only partly inside the plane keeps its whole pixel.
        const Level level = m_view.level();
        m_picture.add(Clip{
            Rect{area.x, area.y, area.width + (level.columns > 0 ? 2 : 0), area.height + (level.rows > 0 ? 2 : 0)}});
        const Patch& overview = m_pane.pyramid->patchFor(level);
        const Patch* detail = m_pane.detail.get();
        const bool detailHelps = detail != nullptr && !overview.level.isAsFineAs(level) && suits(*detail);
        if (!detailHelps || !detail->cells().covers(visible)) {
            drawPatch(overview, visible);
        }
        if (detailHelps) {
            drawPatch(*detail, visible.within(detail->cells()));
        }
        drawCellEdges(visible);
        drawDividers(m_picture, m_heatmap.plane, m_heatmap.tile, m_view, m_theme);
        m_picture.add(Clip{area.inset(-5, -5)});
        for (const auto& [rect, color] : m_rings) {
            drawFrame(atLeast(rect, 9), color, 5);
        }
        m_picture.add(Clip{area.inset(-2, -2)});
        drawChoices();
        m_picture.add(Clip{});
    }

private:
    /// A patch left over from a closer look is cheap enough to merge, but one from farther away adds nothing.
    bool suits(const Patch& patch) const {
        return patch.level.isAsFineAs(m_pane.pyramid->patchFor(m_view.level()).level) ||
               patch.level.isAsFineAs(m_view.level());
    }

    void drawPatch(const Patch& source, const Window& cells) {
        if (cells.empty()) {
            return;
        }
        const Level level{std::max(source.level.rows, m_view.level().rows),
                          std::max(source.level.columns, m_view.level().columns)};
        const Patch merged = level == source.level ? Patch() : source.coarsened(level, cells);
        const Patch& patch = level == source.level ? source : merged;
        const Window blocks = level.blocksOf(cells);
        const Rect rect = m_view.rectOf(level.cellsOf(blocks));
        m_picture.add(m_palette.imageOf(patch, blocks, rect));
        const Size block{rect.width / static_cast<double>(blocks.columns()),
                         rect.height / static_cast<double>(blocks.rows())};
        if (std::min(block.width, block.height) < 5) {
            findRareBlocks(patch, blocks);
        } else if (level == Level{}) {
            drawCells(patch, blocks);
        }
    }

    /// One pixel is easily overlooked, so a few unusual ones are ringed.
    void findRareBlocks(const Patch& patch, const Window& blocks) {
        constexpr std::size_t kMostRings = 24;
        constexpr std::array kKinds{HasMissing, HasMark, HasNegativeInfinity, HasPositiveInfinity, HasNan};
        const tensor::Statistics& counts = m_pane.statistics;
        const std::array totals{counts.missing, m_pane.mismatches, counts.negativeInfinities, counts.positiveInfinities,
                                counts.nans};
        for (std::size_t kind = 0; kind < kKinds.size(); ++kind) {
            std::vector<Window> found;
            for (std::int64_t row = blocks.top; totals[kind] > 0 && row < blocks.bottom && found.size() <= kMostRings;
                 ++row) {
                findInRow(patch, {row, blocks.left, row + 1, blocks.right}, kKinds[kind], found);
            }
            for (std::size_t at = 0; found.size() <= kMostRings && at < found.size(); ++at) {
                m_rings.emplace_back(m_view.rectOf(patch.level.cellsOf(found[at])), m_palette.ofFlags(kKinds[kind]));
            }
        }
    }

    static void findInRow(const Patch& patch, const Window& row, BlockFlag flag, std::vector<Window>& found) {
        const std::uint8_t* flags = &patch.flags[patch.at(row.top, row.left)];
        for (std::int64_t column = 0; column < row.columns(); ++column) {
            std::uint64_t eight = 1;
            if (column % 8 == 0 && column + 8 <= row.columns()) {
                std::memcpy(&eight, flags + column, sizeof eight);
            }
            if (eight == 0) {
                column += 7;
            } else if ((flags[column] & flag) != 0) {
                found.push_back({row.top, row.left + column, row.bottom, row.left + column + 1});
            }
        }
    }

    void drawCells(const Patch& patch, const Window& cells) {
        const Size cell = m_view.cellSize();
        const auto characters = static_cast<std::size_t>(std::max(0.0, cell.width - 5) / textWidth("0", kNumberSize));
        const bool hasNumbers = cell.height >= 12 && characters >= 1;
        for (std::int64_t row = cells.top; row < cells.bottom; ++row) {
            for (std::int64_t column = cells.left; column < cells.right; ++column) {
                const std::int64_t first = column;
                while (column < cells.right && (patch.flags[patch.at(row, column)] & HasMissing) != 0) {
                    ++column;
                }
                if (column > first) {
                    m_picture.add(Box{.rect = m_view.rectOf({row, first, row + 1, column}),
                                      .hatch = m_theme.background.withAlpha(170)});
                }
                if (column < cells.right && hasNumbers) {
                    drawNumber(patch, {row, column}, characters);
                }
            }
        }
    }

    void drawNumber(const Patch& patch, Place place, std::size_t characters) {
        const Extent& extent = patch.extents[patch.at(place.row, place.column)];
        const std::uint8_t flags = patch.flags[patch.at(place.row, place.column)];
        std::string text;
        if ((flags & HasNan) != 0) {
            text = "NaN";
        } else if ((flags & (HasPositiveInfinity | HasNegativeInfinity)) != 0) {
            text = (flags & HasPositiveInfinity) != 0 ? "+Inf" : "-Inf";
        } else if (!extent.empty() && !m_pane.classes.empty()) {
            const std::string_view word = m_pane.classes.at(static_cast<std::size_t>(extent.low));
            text = word.size() <= characters ? word : word.substr(0, 1);
        } else if (!extent.empty() && characters >= m_pane.narrowestNumber) {
            text = shortNumber(extent.low, std::min(characters, m_pane.widestNumber));
        }
        if (!text.empty() && text.size() <= characters) {
            m_picture.add(Text{m_view.rectOf(place), std::move(text), textOn(m_palette.ofBlock(extent, flags)),
                               Align::Centre, kNumberSize, false, true});
        }
    }

    void drawCellEdges(const Window& visible) {
        if (std::min(m_view.cellSize().width, m_view.cellSize().height) < 9) {
            return;
        }
        const Rect area = m_view.area();
        const Color edge = m_theme.background.withAlpha(m_pane.scale.map == ColorMap::Mask ? 150 : 46);
        for (std::int64_t row = visible.top + 1; row < visible.bottom; ++row) {
            m_picture.add(Box{{area.x, std::round(m_view.yOf(static_cast<double>(row))), area.width, 1}, edge});
        }
        for (std::int64_t column = visible.left + 1; column < visible.right; ++column) {
            m_picture.add(Box{{std::round(m_view.xOf(static_cast<double>(column))), area.y, 1, area.height}, edge});
        }
    }

    /// Two tones, so that it shows on any colour.
    void drawFrame(const Rect& rect, Color color, double radius = 1) {
        m_picture.add(Box{rect, {}, {kHalo, 4}, radius});
        m_picture.add(Box{rect, {}, {color, 2}, radius});
    }

    void drawChoices() {
        const Rect area = m_view.area();
        constexpr std::size_t kMostOutlines = 512;
        for (std::size_t at = 0; m_heatmap.outlined.size() <= kMostOutlines && at < m_heatmap.outlined.size(); ++at) {
            const Window near = m_heatmap.outlined[at].within(grown(m_view.visible(), 1, m_heatmap.plane));
            if (!near.empty()) {
                m_picture.add(Box{m_view.rectOf(near), {}, {kInk.withAlpha(200), 1.5}, 1});
                m_picture.add(Box{m_view.rectOf(near), {}, {kHalo, 1.5, true}, 1});
            }
        }
        if (m_heatmap.hovered && m_heatmap.hovered != m_heatmap.picked) {
            const Rect rect = atLeast(m_view.rectOf(*m_heatmap.hovered), 5);
            m_picture.add(Box{rect, {}, {kInk.withAlpha(150), 3}, 1});
            m_picture.add(Box{rect, {}, {kHalo, 1}, 1});
        }
        if (m_heatmap.picked && overlap(m_view.rectOf(*m_heatmap.picked), area)) {
            drawFrame(atLeast(m_view.rectOf(*m_heatmap.picked), 7), Theme::light().accent);
        }
    }

    DrawList& m_picture;
    const Heatmap& m_heatmap;
    const Pane& m_pane;
    const Projection& m_view;
    const Theme& m_theme;
    Palette m_palette;
    std::vector<std::pair<Rect, Color>> m_rings;
};

void drawCallout(DrawList& picture, const std::vector<std::string>& lines, const Rect& cell, const Theme& theme) {
    constexpr double kLine = 16;
    double width = 0;
    for (const std::string& line : lines) {
        width = std::max(width, textWidth(line) + 14);
    }
    const double height = kLine * static_cast<double>(lines.size()) + 8;
    const Rect near = atLeast(cell, 16);
    const double x = near.right() + 6 + width < picture.size.width ? near.right() + 6 : near.x - 6 - width;
    const double y = near.bottom() + 4 + height < picture.size.height ? near.bottom() + 4 : near.y - 4 - height;
    const Rect box{std::round(std::max(x, 0.0)) + 0.5, std::round(std::max(y, 0.0)) + 0.5, width, height};
    picture.add(Box{box, theme.background.withAlpha(245), {theme.mutedText}, 4});
    for (std::size_t line = 0; line < lines.size(); ++line) {
        picture.add(Text{{box.x + 7, box.y + 4 + kLine * static_cast<double>(line), width - 8, kLine},
                         lines[line],
                         line == 0 ? theme.mutedText : theme.text,
                         Align::Left,
                         12,
                         false,
                         true});
    }
}

} // namespace

std::vector<Projection> layOut(const Heatmap& heatmap, Size viewport) {
    std::vector<Projection> views;
    const auto bars = static_cast<double>(std::ranges::count(heatmap.panes, true, &Pane::hasColorBar));
    const auto panes = static_cast<double>(heatmap.panes.size());
    double x = rowRulerWidth(heatmap.plane) + kMargin / 2;
    const double width = std::floor((viewport.width - x - bars * kColorBarWidth - (panes - bars) * kPaneGap) / panes);
    const double top = kTitleHeight + kColumnRulerHeight;
    for (const Pane& pane : heatmap.panes) {
        views.emplace_back(heatmap.plane, Rect{x, top, width, viewport.height - top - kMargin}, heatmap.camera);
        x += width + (pane.hasColorBar ? kColorBarWidth : kPaneGap);
    }
    return views;
}

DrawList drawHeatmap(const Heatmap& heatmap, Size viewport, const Theme& theme) {
    DrawList picture{viewport, theme.background};
    const std::vector<Projection> views = layOut(heatmap, viewport);
    if (views.empty() || heatmap.plane.all().empty()) {
        return picture;
    }
    drawRowRuler(picture, heatmap.plane, views.front(), theme);
    for (std::size_t at = 0; at < views.size(); ++at) {
        const Pane& pane = heatmap.panes[at];
        const Rect& slot = views[at].slot();
        const double barWidth = pane.hasColorBar ? kColorBarWidth - kMargin : 0;
        drawHeading(picture, pane, at, views.size() == 1 ? views[at].level() : Level(),
                    {slot.x, 2, slot.width + barWidth, kTitleHeight - 2}, theme);
        drawColumnRuler(picture, heatmap.plane, views[at], theme);
        PanePainter(picture, heatmap, pane, views[at], theme).draw();
        if (pane.hasColorBar) {
            drawColorBar(picture, pane, {slot.right(), slot.y, kColorBarWidth, slot.height}, theme);
        }
        picture.hits.push_back({views[at].area(), 0, at});
    }
    if (heatmap.hovered && !heatmap.callout.empty() && heatmap.hoveredPane < views.size()) {
        drawCallout(picture, heatmap.callout, views[heatmap.hoveredPane].rectOf(*heatmap.hovered), theme);
    }
    return picture;
}

std::optional<DetailRequest> detailWanted(const Pane& pane, const Plane& plane, const Projection& view) {
    const Level level = view.level();
    if (view.visible().empty() || pane.pyramid->finest().level.isAsFineAs(level)) {
        return std::nullopt;
    }
    // Small views of single cells are cheap, so they reach far enough for a quick drag.
    const double reach = view.visible().rows() * view.visible().columns() < 100'000 ? 2 : 0.3;
    if (pane.detail && pane.detail->level == level &&
        pane.detail->cells().covers(grown(view.visible(), reach / 3, plane))) {
        return std::nullopt;
    }
    return DetailRequest{level, grown(view.visible(), reach, plane)};
}

} // namespace kdbg::draw
