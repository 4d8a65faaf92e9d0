#include "core/draw/window_picture.h"

#include "core/base/text.h"
#include "core/draw/heatmap/color_scale.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

using instrument::Window;

constexpr std::int64_t kMostSamples = 384;
constexpr std::size_t kLongestTrail = 512;
constexpr double kMargin = 10;
constexpr double kLine = 18;
constexpr double kRuler = 44;
/// A long tensor is stretched across, but no further than this.
constexpr double kMostWindowStretch = 8;

/// The last two of a list of offsets or sizes, as a point in cells.
std::optional<Point> planeOf(const std::vector<std::optional<std::int64_t>>& numbers, double lone) {
    const std::size_t count = numbers.size();
    if (count == 0 || !numbers.back() || (count > 1 && !numbers[count - 2])) {
        return std::nullopt;
    }
    return Point{static_cast<double>(*numbers.back()), count > 1 ? static_cast<double>(*numbers[count - 2]) : lone};
}

Rect united(const Rect& first, const Rect& second) {
    const double x = std::min(first.x, second.x);
    const double y = std::min(first.y, second.y);
    return {x, y, std::max(first.right(), second.right()) - x, std::max(first.bottom(), second.bottom()) - y};
}

/// The parts of `rect` above, below and beside `bounds`.
std::vector<Rect> partsOutside(const Rect& rect, const Rect& bounds) {
    const double top = std::clamp(bounds.y, rect.y, rect.bottom());
    const double bottom = std::clamp(bounds.bottom(), top, rect.bottom());
    const double left = std::clamp(bounds.x, rect.x, rect.right());
    const double right = std::clamp(bounds.right(), left, rect.right());
    std::vector<Rect> parts{{rect.x, rect.y, rect.width, top - rect.y},
                            {rect.x, bottom, rect.width, rect.bottom() - bottom},
                            {rect.x, top, left - rect.x, bottom - top},
                            {right, top, rect.right() - right, bottom - top}};
    std::erase_if(parts, [](const Rect& part) { return part.width <= 0 || part.height <= 0; });
    return parts;
}

/// Lays a region of cells on a rectangle of pixels.
struct Mapping {
    Rect cells;
    Rect pixels;

    static Mapping fit(const Rect& cells, const Rect& room, double stretch) {
        const double across = room.width / std::max(cells.width, 1.0);
        const double down = room.height / std::max(cells.height, 1.0);
        return {cells,
                {room.x, room.y, cells.width * std::min(across, down * stretch),
                 cells.height * std::min(down, across * stretch)}};
    }

    Rect operator()(const Rect& rect) const {
        const double across = pixels.width / std::max(cells.width, 1.0);
        const double down = pixels.height / std::max(cells.height, 1.0);
        return {pixels.x + (rect.x - cells.x) * across, pixels.y + (rect.y - cells.y) * down,
                std::max(rect.width * across, 2.0), std::max(rect.height * down, 2.0)};
    }
};

ColorScale colorScaleOf(const WindowScene& scene) {
    Extent extent;
    for (const analysis::Samples* samples : {&scene.parent, &scene.tileSamples}) {
        for (const std::optional<float>& value : samples->values) {
            if (value && std::isfinite(*value)) {
                extent = {std::min<double>(extent.low, *value), std::max<double>(extent.high, *value)};
            }
        }
    }
    return extent.low <= extent.high ? ColorScale{.low = extent.low, .high = extent.high} : ColorScale();
}

class Painter {
public:
    Painter(const WindowScene& scene, Size viewport, const Theme& theme)
        : m_scene(scene), m_path(scene.track->path), m_window(m_path.steps[scene.step].window), m_theme(theme),
          m_scale(colorScaleOf(scene)), m_palette(m_scale, theme), m_list{viewport, theme.background},
          m_block(planeOf({m_path.block.begin(), m_path.block.end()}, 1).value_or(Point{1, 1})) {
        if (const std::optional<Point> size = planeOf(m_window.shape, 1)) {
            m_bounds = Rect{0, 0, std::max(size->x, 0.0), std::max(size->y, 0.0)};
        }
    }

    DrawList paint() && {
        const double width = m_list.size.width - 2 * kMargin;
        addHeading(width);
        const double top = kMargin + 3 * kLine;
        const double height = std::max(m_list.size.height - top - kLine - kMargin, kLine);
        const double tileWidth = m_scene.tile ? std::min(0.3 * width, std::max(height, 120.0)) : 0;
        const double right =
            addMap({kMargin + kRuler, top, std::max(width - kRuler - tileWidth - 2 * kMargin, kLine), height});
        if (m_scene.tile) {
            addTile({std::min(right + kRuler, kMargin + width - tileWidth), top, tileWidth,
                     std::max(height - kLine, kLine)});
        }
        return std::move(m_list);
    }

private:
    void addLabel(const Rect& rect, std::string_view text, Color color, Align align = Align::Left) {
        m_list.add(Text{rect, printable(text), color, align, 11});
    }

    void addHeading(double width) {
        m_list.add(Text{{kMargin, kMargin - 4, width, kLine},
                        printable(describe(m_window)),
                        m_theme.text,
                        Align::Left,
                        12,
                        false,
                        true});
        std::string verdict = m_scene.track->verdict(m_scene.step);
        Color color = m_theme.danger;
        if (verdict.empty()) {
            const bool isKnown = m_scene.track->cellsOutside(m_scene.step).has_value();
            verdict = isKnown ? "Within bounds." : "Whether it is within bounds is unknown.";
            color = isKnown ? m_theme.good : m_theme.warning;
        }
        verdict += m_path.steps[m_scene.step].isCertain ? "" : " It is unknown whether this iteration runs.";
        m_list.add(Text{{kMargin, kMargin - 4 + kLine, width, kLine}, verdict, color});
    }

    std::optional<Rect> cellsOf(std::size_t step) const {
        const Window& window = m_path.steps[step].window;
        const std::optional<Point> at = planeOf(window.offsets, 0);
        const bool isSameTensor = window.origin == m_window.origin && window.base == m_window.base;
        return at && isSameTensor ? std::optional(Rect{at->x, at->y, m_block.x, m_block.y}) : std::nullopt;
    }

    Color colorOf(const std::optional<float>& value) const {
        if (!value || std::isfinite(*value)) {
            return value ? m_palette.at(m_scale.fractionOf(*value)) : Color();
        }
        const BlockFlag infinity = *value > 0 ? HasPositiveInfinity : HasNegativeInfinity;
        return m_palette.ofFlags(std::isnan(*value) ? HasNan : infinity);
    }

    void addSamples(const analysis::Samples& samples, const Rect& rect) {
        m_list.add(Box{.rect = rect, .fill = m_theme.panel});
        if (!samples.values.empty()) {
            auto pixels = std::make_shared<std::vector<Color>>();
            std::ranges::transform(samples.values, std::back_inserter(*pixels),
                                   [&](const std::optional<float>& value) { return colorOf(value); });
            m_list.add(Image{rect, static_cast<int>(samples.columns), static_cast<int>(samples.rows), pixels});
        }
        m_list.add(Box{.rect = rect, .outline = {m_theme.mutedText}});
    }

    void addOutside(const Rect& cells, const Mapping& mapping, std::uint8_t tint) {
        for (const Rect& part : m_bounds ? partsOutside(cells, *m_bounds) : std::vector<Rect>()) {
            m_list.add(Box{.rect = mapping(part), .fill = m_theme.danger.withAlpha(tint), .hatch = m_theme.danger});
        }
    }

    /// Returns its right edge.
    double addMap(const Rect& room) {
        const std::optional<Rect> current = cellsOf(m_scene.step);
        if (!current && !m_bounds) {
            addLabel(room, "Neither its offsets nor its tensor's shape are known.", m_theme.mutedText, Align::Centre);
            return room.right();
        }
        const std::size_t first = m_scene.step - std::min(m_scene.step, kLongestTrail / 2);
        const std::size_t end = std::min(m_path.steps.size(), first + kLongestTrail);
        Rect region = m_bounds ? *m_bounds : *current;
        for (std::size_t step = first; step < end; ++step) {
            region = united(region, cellsOf(step).value_or(region));
        }
        const Mapping mapping = Mapping::fit(
            region, room,
            std::max(region.width, region.height) > 4 * std::min(region.width, region.height) ? kMostWindowStretch : 1);
        if (m_bounds) {
            addSamples(m_scene.parent, mapping(*m_bounds));
        }
        for (std::size_t step = first; step < end; ++step) {
            if (const std::optional<Rect> cells = cellsOf(step)) {
                const bool isOutside = m_scene.track->cellsOutside(step).value_or(0) > 0;
                const Color color = isOutside ? m_theme.danger : m_theme.text;
                m_list.add(
                    Box{.rect = mapping(*cells), .outline = {color.withAlpha(130), 1, !m_path.steps[step].isCertain}});
                m_list.hits.push_back({mapping(*cells), WindowOfStep, step});
            }
        }
        if (current) {
            addOutside(*current, mapping, 50);
            m_list.add(Box{.rect = mapping(*current), .outline = {m_theme.background, 5}});
            m_list.add(Box{.rect = mapping(*current), .outline = {m_theme.accent, 3}});
            m_list.hits.push_back({mapping(*current), WindowOfStep, m_scene.step});
        }
        addAxes(mapping, current);
        return mapping.pixels.right();
    }

    /// Numbers the current window's first row and column, the tensor's ends and the region's, where they have room.
    void addAxes(const Mapping& mapping, const std::optional<Rect>& current) {
        const Rect& pixels = mapping.pixels;
        const Rect bounds = m_bounds.value_or(mapping.cells);
        const Rect window = current.value_or(bounds);
        std::vector<Point> placed;
        for (const Point at : {Point{window.x, window.y}, Point{bounds.right(), bounds.bottom()}, Point{0, 0},
                               Point{mapping.cells.right(), mapping.cells.bottom()}}) {
            const Rect pixel = mapping({at.x, at.y, 0, 0});
            const Color color = placed.empty() && current ? m_theme.accent : m_theme.mutedText;
            const auto isClear = [&](double Point::* axis, double position, double gap) {
                return std::ranges::none_of(placed,
                                            [&](Point other) { return std::abs(other.*axis - position) < gap; });
            };
            const bool hasColumn = at.x >= mapping.cells.x && isClear(&Point::x, pixel.x, kRuler);
            const bool hasRow = at.y >= mapping.cells.y && isClear(&Point::y, pixel.y, 12) && m_path.block.size() > 1;
            if (hasColumn) {
                addLabel({pixel.x - kRuler, pixels.y - kLine, 2 * kRuler, kLine}, fmt::format("{:.0f}", at.x), color,
                         Align::Centre);
            }
            if (hasRow) {
                addLabel({0, pixel.y - kLine / 2, pixels.x - 6, kLine}, fmt::format("{:.0f}", at.y), color,
                         Align::Right);
            }
            placed.push_back({hasColumn ? pixel.x : -kRuler, hasRow ? pixel.y : -kRuler});
        }
        addLabel({pixels.x, pixels.bottom() + 3, m_list.size.width - pixels.x - kMargin, kLine}, captionOfMap(),
                 m_theme.mutedText);
    }

    std::string captionOfMap() const {
        const std::string name = m_window.argument.empty() ? "The tensor" : m_window.argument;
        const std::string_view axes = m_path.block.size() > 2 ? " (last two axes)" : "";
        if (m_scene.track->parent) {
            return fmt::format("{}{}", name, axes);
        }
        return m_scene.track->isRecorded() ? fmt::format("{}{}, as far as the tiles cover it", name, axes)
                                           : fmt::format("{}{}: open a tensor of that name for its values", name, axes);
    }

    void addTile(const Rect& room) {
        const Rect cells = cellsOf(m_scene.step).value_or(Rect{0, 0, m_block.x, m_block.y});
        const Mapping mapping = Mapping::fit(cells, room, m_path.block.size() > 1 ? 1 : kMostWindowStretch);
        addLabel({room.x, room.y - kLine, room.width, kLine},
                 m_scene.track->isRecorded() ? "Recorded tile" : "Tile, from the tensor", m_theme.mutedText);
        addSamples(m_scene.tileSamples, mapping.pixels);
        if (cellsOf(m_scene.step)) {
            addOutside(cells, mapping, 0);
        }
        m_list.hits.push_back({mapping.pixels, WindowTile, m_scene.step});

        auto ramp = std::make_shared<std::vector<Color>>();
        for (std::size_t step = 0; step < Palette::kSteps; ++step) {
            ramp->push_back(m_palette.at(static_cast<double>(step) / (Palette::kSteps - 1)));
        }
        const Rect bar{room.x, mapping.pixels.bottom() + 6, room.width, 7};
        m_list.add(Image{bar, static_cast<int>(ramp->size()), 1, ramp});
        const Rect below{bar.x, bar.bottom(), bar.width, kLine};
        addLabel(below, shortNumber(m_scale.low), m_theme.mutedText);
        addLabel(below, shortNumber(m_scale.high), m_theme.mutedText, Align::Right);
    }

    const WindowScene& m_scene;
    const instrument::WindowPath& m_path;
    const Window& m_window;
    const Theme& m_theme;
    ColorScale m_scale;
    Palette m_palette;
    DrawList m_list;
    Point m_block;
    std::optional<Rect> m_bounds;
};

} // namespace

WindowScene loadWindowScene(const session::Session& session, std::shared_ptr<const analysis::WindowTrack> track,
                            std::size_t step) {
    WindowScene scene{.step = step,
                      .parent = analysis::sampleParent(session, *track, step, kMostSamples),
                      .tile = analysis::tileOf(session, *track, step)};
    if (scene.tile) {
        scene.tileSamples = analysis::sampleTile(*scene.tile, kMostSamples);
    }
    scene.track = std::move(track);
    return scene;
}

DrawList drawWindow(const WindowScene& scene, Size viewport, const Theme& theme) {
    return scene.track ? Painter(scene, viewport, theme).paint() : DrawList{viewport, theme.background};
}

} // namespace kdbg::draw
