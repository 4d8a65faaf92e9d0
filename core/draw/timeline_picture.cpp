#include "core/draw/timeline_picture.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/draw/round_step.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace kdbg::draw {
namespace {

using timeline::TimeRange;
using Kind = TimelineRow::Kind;

constexpr double kOverviewHeight = 18;
constexpr double kHeaderHeight = TimelineLayout::kHeaderHeight;
constexpr double kTimeRulerHeight = kHeaderHeight - kOverviewHeight;
constexpr double kLaneIndent = 18;
constexpr double kWidestLaneLabel = 170;
/// Launches narrower than this are folded.
constexpr double kFoldWidth = 3;
constexpr double kAreaOfFinestFolds = 500'000;
/// What a search dims is folded this many times as wide, so that drawing both costs little more than one.
constexpr std::int64_t kDimmedFolds = 4;

/// With as many decimals as it takes to tell ticks `step` apart.
std::string tickLabel(std::int64_t time, std::int64_t step) {
    constexpr std::array kUnits{"ns", "µs", "ms", "s"};
    std::size_t unit = 0;
    std::int64_t size = 1;
    for (; unit + 1 < kUnits.size() && std::max(time, step) >= size * 1000; ++unit) {
        size *= 1000;
    }
    int decimals = 0;
    for (std::int64_t finest = size; step % finest != 0; finest /= 10) {
        ++decimals;
    }
    return fmt::format("{:.{}f} {}", static_cast<double>(time) / static_cast<double>(size), decimals, kUnits[unit]);
}

class TimelinePainter {
public:
    TimelinePainter(const TimelineData& data, const TimelineLayout& layout, const TimelineViewport& viewport,
                    const Theme& theme)
        : m_data(data), m_session(*data.session), m_layout(layout), m_viewport(viewport), m_theme(theme),
          m_scale(scaleOf(layout, viewport.size, viewport.window)),
          m_plot{m_scale.left(), kHeaderHeight, viewport.size.width - m_scale.left(),
                 viewport.size.height - kHeaderHeight},
          m_hasTiming(data.isTimed) {}

    DrawList draw() {
        m_list.size = {m_viewport.size.width, m_layout.height()};
        m_list.background = m_theme.background;
        m_list.add(Box{{0, 0, m_viewport.size.width, kHeaderHeight}, m_theme.panel});
        m_list.add(Box{{0, 0, m_plot.x, m_viewport.size.height}, m_theme.panel});
        drawOverview();
        if (m_hasTiming) {
            drawRuler();
        }

        const auto first = std::ranges::partition_point(
            m_layout.rows, [&](const TimelineRow& row) { return rectOf(row).bottom() <= m_plot.y; });
        const auto end = std::ranges::partition_point(
            m_layout.rows, [&](const TimelineRow& row) { return rectOf(row).y < m_plot.bottom(); });
        const std::span<const TimelineRow> rows(first, std::max(first, end));
        m_list.add(Clip{Rect{0, m_plot.y, m_viewport.size.width, m_plot.height}});
        std::ranges::for_each(rows, [&](const TimelineRow& row) { drawLabel(row); });
        m_list.add(Clip{m_plot});
        drawLosses(rows);
        std::ranges::for_each(rows, [&](const TimelineRow& row) { drawRow(row); });
        drawLinks();
        drawSelection();
        drawRangeAndPointer();
        m_list.add(Clip{});
        drawScrollMark();
        return std::move(m_list);
    }

private:
    Rect rectOf(const TimelineRow& row) const {
        return {0, row.y - m_viewport.scrollY, m_viewport.size.width, row.height};
    }

    /// At least a pixel wide, and cut to the plot so that coordinates stay small at any zoom.
    Rect barOf(TimeRange time, const Rect& row) const {
        const double left = std::clamp(m_scale.xOf(time.begin), m_plot.x - 8, m_plot.right() + 8);
        const double right = std::clamp(m_scale.xOf(time.end), m_plot.x - 8, m_plot.right() + 8);
        const double margin = row.height > 20 ? 2 : 1;
        return {left, row.y + margin, std::max(1.5, right - left), row.height - 2 * margin};
    }

    /// Folds widen with the plot's area, so that a frame's cost has a bound on any screen.
    std::int64_t resolution() const {
        const double crowding = m_plot.width * std::min(m_plot.height, m_layout.height()) / kAreaOfFinestFolds;
        return static_cast<std::int64_t>(kFoldWidth * std::max(1.0, crowding) * m_scale.nanosecondsPerPixel());
    }

    Color colorOf(LaunchId id) const {
        const timeline::Launch& launch = m_session.launches[id];
        const timeline::Setup& setup = m_session.launches.setupOf(launch);
        const Color color = m_data.colors.of(setup.kind, setup.kernel, m_theme);
        return launch.has(timeline::AutotuneTrial) ? mix(color, m_theme.background, 0.6) : color;
    }

    Color colorOf(timeline::RangeId id) const {
        return mix(m_theme.identity(m_session.ranges.labelOf(m_session.ranges[id]).name), m_theme.background, 0.5);
    }

    void addHit(const Rect& bar, TimelineHit kind, std::uint64_t id) {
        const double left = std::max(m_plot.x, bar.x - (bar.width < 4 ? 1.5 : 0));
        const double top = std::max(m_plot.y, bar.y);
        m_list.hits.push_back(
            {{left, top, std::max(4.0, bar.right() - left), bar.bottom() - top}, static_cast<int>(kind), id});
    }

    template <typename Blocks>
    void drawOverviewOf(const Blocks& blocks, const TimeScale& whole, std::optional<Color> color) {
        for (const auto& block : blocks) {
            drawInOverview(block.time, whole, color ? *color : colorOf(block.longest));
        }
    }

    void drawInOverview(TimeRange time, const TimeScale& whole, Color color) {
        const double left = std::min(whole.xOf(time.begin), m_plot.right() - 2);
        m_list.add(Box{{left, 5, std::max(1.5, whole.xOf(time.end) - left), kOverviewHeight - 9}, color});
    }

    void drawOverview() {
        const Rect strip{m_plot.x, 0, m_plot.width, kOverviewHeight};
        const TimeScale whole = scaleOf(m_layout, m_viewport.size, m_data.extent);
        const bool hasLost = m_session.lost > 0;
        const std::string length =
            m_hasTiming ? formatDuration(static_cast<double>(m_data.extent.length())) + " in all" : "no timing";
        m_list.add(Text{{8, 0, m_plot.x - 12, kOverviewHeight + 2},
                        hasLost ? formatCount(m_session.lost, "record") + " lost" : length,
                        hasLost ? m_theme.danger : m_theme.mutedText,
                        Align::Left,
                        11,
                        hasLost});
        m_list.add(Box{strip.inset(0, 2), m_theme.background, {m_theme.grid}});
        const std::optional<Color> dimmed = m_viewport.matches ? std::optional(m_theme.grid) : std::nullopt;
        if (m_data.index.lanes().empty()) {
            drawOverviewOf(m_data.overview.ranges, whole, dimmed);
        }
        drawOverviewOf(m_data.overview.launches, whole, dimmed);
        if (m_viewport.matches) {
            drawOverviewOf(m_viewport.matches->overview.ranges, whole, m_theme.accent);
            drawOverviewOf(m_viewport.matches->overview.launches, whole, m_theme.accent);
        }
        for (const timeline::Loss& loss : m_session.losses) {
            drawInOverview(loss.time, whole, m_theme.danger);
        }
        const double left = std::clamp(whole.xOf(m_viewport.window.begin), strip.x + 2, strip.right() - 4);
        const double right = std::clamp(whole.xOf(m_viewport.window.end), left + 1, strip.right() - 3);
        m_list.add(Box{{left - 2, 1, right - left + 4, kOverviewHeight - 2},
                       m_theme.accent.withAlpha(40),
                       {m_theme.accent, 1.2},
                       2});
        m_list.hits.push_back({strip, static_cast<int>(TimelineHit::Overview)});
    }

    /// Zoomed far in, ticks count from a round time that is written once at the left.
    void drawRuler() {
        const std::int64_t origin = m_data.extent.begin;
        const std::int64_t step = std::llround(roundStep(std::max(1.0, 90 * m_scale.nanosecondsPerPixel())));
        const std::int64_t firstTick = (std::max<std::int64_t>(m_viewport.window.begin - origin, 0) + step - 1) / step;
        const std::int64_t base = firstTick >= 100 ? firstTick * step : 0;
        if (base > 0) {
            m_list.add(Text{{8, kOverviewHeight, m_plot.x - 10, kTimeRulerHeight},
                            tickLabel(base, step),
                            m_theme.mutedText,
                            Align::Left,
                            11});
        }
        for (std::int64_t time = firstTick * step; time <= m_viewport.window.end - origin; time += step) {
            const double x = std::round(m_scale.xOf(origin + time));
            m_list.add(Path{{{x, kOverviewHeight + 5}, {x, m_viewport.size.height}}, {m_theme.grid.withAlpha(170)}});
            m_list.add(Text{{x + 4, kOverviewHeight, 84, kTimeRulerHeight},
                            (base > 0 ? "+" : "") + tickLabel(time - base, step),
                            m_theme.mutedText,
                            Align::Left,
                            11});
        }
    }

    void drawLabel(const TimelineRow& row) {
        const Rect rect = rectOf(row);
        if (row.kind == Kind::Device) {
            m_list.add(Box{rect, m_theme.panel});
        }
        if (row.label.empty()) {
            return;
        }
        m_list.add(
            Path{{{row.kind == Kind::Launches ? kLaneIndent : 0, rect.y}, {rect.right(), rect.y}}, {m_theme.grid}});
        m_list.add(Text{{kLaneIndent, rect.y, m_plot.x - kLaneIndent - 4, rect.height},
                        row.label,
                        row.kind == Kind::Ranges || row.kind == Kind::Host ? m_theme.mutedText : m_theme.text,
                        Align::Left,
                        11,
                        row.kind == Kind::Device});
        if (row.isCollapsed) {
            const double y = rect.centre().y;
            m_list.add(Path{*row.isCollapsed ? std::vector<Point>{{7, y - 4}, {12, y}, {7, y + 4}}
                                             : std::vector<Point>{{5, y - 2}, {13, y - 2}, {9, y + 3}},
                            {},
                            m_theme.mutedText});
        }
        if (const double top = std::max(m_plot.y, rect.y); row.kind != Kind::Launches) {
            m_list.hits.push_back(
                {{0, top, m_plot.x, rect.bottom() - top}, static_cast<int>(TimelineHit::Group), row.group});
        }
    }

    void drawRow(const TimelineRow& row) {
        const TimelineMatches* matches = m_viewport.matches.get();
        if (row.kind == Kind::Device) {
            drawGaps(row);
        } else if (row.kind == Kind::Launches) {
            drawLane(m_data.index, matches ? &matches->launches : nullptr, row,
                     {TimelineHit::Launch, TimelineHit::Fold});
        } else if (row.kind == Kind::Host) {
            drawHostLane(row);
        } else {
            drawLane(m_data.ranges, matches ? &matches->ranges : nullptr, row,
                     {TimelineHit::Range, TimelineHit::RangeFold});
        }
    }

    void drawGaps(const TimelineRow& row) {
        if (!m_hasTiming) {
            return;
        }
        const timeline::DeviceLanes& device = m_data.devices[row.index];
        // With many streams or a search, only wider gaps are shown, so that the cost stays that of a few streams.
        const auto coarse = resolution() * std::max(static_cast<std::int64_t>(1 + device.lanes.size() / 4),
                                                    m_viewport.matches ? kDimmedFolds : 1);
        for (const TimeRange& gap : timeline::visibleGaps(m_data.index, device, m_viewport.window, coarse)) {
            const Rect bar = barOf(gap, rectOf(row)).inset(0, 2);
            m_list.add(Box{bar, m_theme.warning.withAlpha(50)});
            const std::string length = formatDuration(static_cast<double>(gap.length()));
            const double left = std::max(bar.x, m_plot.x);
            const Rect room{left, bar.y, std::min(bar.right(), m_plot.right()) - left, bar.height};
            if (textWidth(length, 10) < room.width) {
                std::string label = length;
                for (const std::string& longer :
                     {"idle " + length, "idle " + length + m_data.host.describeGap(row.index, gap)}) {
                    label = textWidth(longer, 10) < room.width ? longer : label;
                }
                m_list.add(Text{room, label, m_theme.warning, Align::Centre, 10});
            }
            addHit(bar, TimelineHit::Gap, row.index);
        }
    }

    /// `hits` are for one row of the table, and for a fold of them.
    template <typename Index>
    void drawLane(const Index& all, const Index* matches, const TimelineRow& row, std::array<TimelineHit, 2> hits) {
        for (const Index* index : {&all, matches}) {
            if (!index) {
                continue;
            }
            const bool isDimmed = matches && index != matches;
            for (const auto& block :
                 index->lanes()[row.index].blocks(m_viewport.window, resolution() * (isDimmed ? kDimmedFolds : 1))) {
                const Rect bar = barOf(block.time, rectOf(row));
                if (isDimmed) {
                    m_list.add(Box{bar, mix(m_theme.grid, m_theme.background, 0.3)});
                } else if (block.count == 1) {
                    drawOne(block.longest, bar);
                } else {
                    drawFold(colorOf(block.longest), block.busy, block.time, bar);
                }
                const std::uint64_t count = block.count == 1 ? 0 : block.count;
                addHit(bar, hits[count == 0 ? 0 : 1], count << 32 | indexOf(block.longest));
            }
        }
    }

    void drawHostLane(const TimelineRow& row) {
        const timeline::RangeTable& table = m_data.host.table();
        for (const auto& block : m_data.host.index().lanes()[row.index].blocks(m_viewport.window, resolution())) {
            const Rect bar = barOf(block.time, rectOf(row));
            const timeline::Range& longest = table[block.longest];
            const std::optional<LaunchId> launch = m_data.host.launchOf(block.longest);
            const Color color =
                m_viewport.matches
                    ? m_theme.grid
                    : m_data.host.colorOf(block.longest, m_theme).value_or(launch ? colorOf(*launch) : m_theme.grid);
            if (block.count == 1) {
                drawBar({bar, color}, table.labelOf(longest).name, longest.duration);
                if (launch) {
                    m_linked.push_back(*launch);
                }
            } else {
                drawFold(color, block.busy, block.time, bar);
            }
            const std::uint64_t count = block.count == 1 ? 0 : block.count;
            addHit(bar, count == 0 ? TimelineHit::Host : TimelineHit::HostFold, count << 32 | indexOf(block.longest));
        }
    }

    /// From each call to what it launched, while there are few enough to follow.
    void drawLinks() {
        constexpr double kPixelsForLink = 12;
        if (static_cast<double>(m_linked.size()) * kPixelsForLink < m_plot.width) {
            for (const LaunchId launch : m_linked) {
                drawLink(launch, {m_theme.mutedText.withAlpha(110)});
            }
        }
        if (m_viewport.selected) {
            drawLink(*m_viewport.selected, {m_theme.text, 1.5});
        }
    }

    void drawLink(LaunchId id, Stroke stroke) {
        const std::optional<timeline::RangeId> issuer = m_data.host.issuerOf(id);
        const TimelineRow* from = issuer ? m_layout.rowOf(Kind::Host, m_data.host.index().laneOf(*issuer)) : nullptr;
        const TimelineRow* to = from ? m_layout.rowOf(Kind::Launches, m_data.index.laneOf(id)) : nullptr;
        if (to) {
            const timeline::Range& call = m_data.host.table()[*issuer];
            const timeline::Launch& launch = m_session.launches[id];
            const Rect start = barOf({call.start, call.end()}, rectOf(*from));
            const Rect end = barOf({launch.start, launch.end()}, rectOf(*to));
            m_list.add(Path{{{start.x, start.y}, {end.x, end.bottom()}}, stroke});
        }
    }

    void drawBar(Box box, std::string_view name, std::int64_t duration) {
        const Rect bar = box.rect;
        if (bar.width > 12) {
            box.radius = 2.5;
        }
        if (bar.width > 4) {
            box.rect.width -= 0.75;
        }
        m_list.add(box);
        const double left = std::max(bar.x, m_plot.x) + 5;
        if (const double room = std::min(bar.right(), m_plot.right()) - left - 3; room > 34) {
            // C++ names run to kilobytes, and a font would measure all of one to cut it.
            std::string label = shortened(name, static_cast<std::size_t>(room / 3));
            const std::string time = "  " + formatDuration(static_cast<double>(duration));
            if (textWidth(label + time, 11) < room) {
                label += time;
            }
            m_list.add(Text{{left, bar.y, room, bar.height}, std::move(label), textOn(box.fill), Align::Left, 11});
        }
    }

    void drawOne(LaunchId id, const Rect& bar) {
        const timeline::Launch& launch = m_session.launches[id];
        if (launch.has(timeline::Untimed)) {
            m_list.add(Path{{{bar.x, bar.y}, {bar.x, bar.bottom()}}, {m_theme.warning, 2, true}});
            return;
        }
        Box box{bar, colorOf(id)};
        if ((launch.marks & timeline::kDisturbingMarks) != 0) {
            box.hatch = m_theme.background.withAlpha(150);
        }
        if (launch.has(timeline::MadeNan)) {
            box.outline = {m_theme.danger, 2};
        }
        const std::string& name = m_data.setupNames[indexOf(launch.setup)];
        drawBar(box, launch.has(timeline::AutotuneTrial) ? "trial: " + name : name, launch.duration);
    }

    void drawOne(timeline::RangeId id, const Rect& bar) {
        const timeline::Range& range = m_session.ranges[id];
        drawBar({bar, colorOf(id)}, m_session.ranges.labelOf(range).name, range.duration);
    }

    /// Pale, with a solid part as high as the share of the time that is busy.
    void drawFold(Color color, std::int64_t busy, TimeRange time, const Rect& bar) {
        const double share = static_cast<double>(busy) / std::max(1.0, static_cast<double>(time.length()));
        const double height = std::clamp(share * bar.height, 2.0, bar.height);
        m_list.add(Box{bar, mix(color, m_theme.background, 0.55)});
        m_list.add(Box{{bar.x, bar.bottom() - height, bar.width, height}, color});
    }

    /// Behind all rows of the process, since it is not known which stream lost them.
    void drawLosses(std::span<const TimelineRow> rows) {
        for (std::size_t index = 0; index < m_session.losses.size(); ++index) {
            const timeline::Loss& loss = m_session.losses[index];
            if (loss.time.end < m_viewport.window.begin || loss.time.begin > m_viewport.window.end) {
                continue;
            }
            const auto first = std::ranges::find(rows, loss.process, &TimelineRow::process);
            const auto end =
                std::find_if(first, rows.end(), [&](const auto& row) { return row.process != loss.process; });
            if (first != end) {
                const double top = rectOf(*first).y;
                Rect band = barOf(loss.time, {0, top, 0, rectOf(end[-1]).bottom() - top});
                band.width = std::max(band.width, 4.0);
                m_list.add(Box{band, m_theme.danger.withAlpha(30), {m_theme.danger}, 0, m_theme.danger.withAlpha(150)});
                addHit(band, TimelineHit::Loss, index);
            }
        }
    }

    void drawSelection() {
        const auto outline = [&](const auto& item, const TimelineRow* row) {
            if (row) {
                const Rect bar = barOf({item.start, item.end()}, rectOf(*row));
                m_list.add(Box{bar.inset(-1, -1), {}, {m_theme.text, 2}, 3});
            }
        };
        if (const auto id = m_viewport.selected) {
            outline(m_session.launches[*id], m_layout.rowOf(Kind::Launches, m_data.index.laneOf(*id)));
        }
        if (const auto id = m_viewport.selectedRange) {
            outline(m_session.ranges[*id], m_layout.rowOf(Kind::Ranges, m_data.ranges.laneOf(*id)));
        }
    }

    void drawRangeAndPointer() {
        if (m_viewport.range) {
            const Rect span = barOf(*m_viewport.range, m_plot).inset(0, -4);
            m_list.add(Box{span, m_theme.accent.withAlpha(36), {m_theme.accent}});
            const std::string label = formatDuration(static_cast<double>(m_viewport.range->length()));
            const double width = textWidth(label, 11) + 10;
            const Rect tag{span.centre().x - width / 2, m_plot.bottom() - 20, width, 16};
            m_list.add(Box{tag, m_theme.accent, {}, 3});
            m_list.add(Text{tag, label, textOn(m_theme.accent), Align::Centre, 11});
        }
        if (const auto x = m_viewport.pointerX) {
            m_list.add(Path{{{*x, m_plot.y}, {*x, m_plot.bottom()}}, {m_theme.mutedText.withAlpha(140)}});
        }
    }

    void drawScrollMark() {
        const double content = m_list.size.height - kHeaderHeight;
        if (content > m_plot.height) {
            const double scale = m_plot.height / content;
            m_list.add(Box{
                {m_plot.right() - 6, m_plot.y + m_viewport.scrollY * scale, 4, std::max(8.0, m_plot.height * scale)},
                m_theme.mutedText.withAlpha(160),
                {},
                2});
        }
    }

    const TimelineData& m_data;
    const session::Session& m_session;
    const TimelineLayout& m_layout;
    const TimelineViewport& m_viewport;
    const Theme& m_theme;
    TimeScale m_scale;
    Rect m_plot;
    bool m_hasTiming;
    DrawList m_list;
    /// The launches of the calls that were drawn singly.
    std::vector<LaunchId> m_linked;
};

} // namespace

TimeScale scaleOf(const TimelineLayout& layout, Size size, TimeRange window) {
    return {
        window,
        std::round(std::min(std::clamp(layout.labelWidth + kLaneIndent + 8, 110.0, kWidestLaneLabel), size.width / 3)),
        size.width};
}

DrawList drawTimeline(const TimelineData& data, const TimelineLayout& layout, const TimelineViewport& viewport,
                      const Theme& theme) {
    if (viewport.size.width < 60 || viewport.size.height <= kHeaderHeight) {
        return {viewport.size, theme.background};
    }
    return TimelinePainter(data, layout, viewport, theme).draw();
}

} // namespace kdbg::draw
