#include "core/draw/schedule_measured.h"

#include "core/base/units.h"
#include "core/draw/round_step.h"
#include "core/draw/schedule_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace kdbg::draw {
namespace {

using instrument::MeasuredLoop;
using instrument::MeasuredSegment;

constexpr double kGutter = 150;
constexpr double kRowHeight = 15;
constexpr double kFiguresWidth = 96;
constexpr double kTripsHeight = 34;
/// Before any zooming, in pixels.
constexpr double kTripWidth = 170;
/// What a scroll bar can count.
constexpr double kWidestPicture = 1e9;
constexpr std::size_t kTripsExported = 8;

/// Waits are hatched, so that they stand out without colour too.
Box segmentBox(const Theme& theme, const Rect& rect, const MeasuredSegment& segment) {
    const Color color = colorOf(theme, segment.kind);
    return segment.isWait() ? Box{rect, mix(color, theme.background, 0.72), {}, 1.5, color} : Box{rect, color, {}, 1.5};
}

double typicalCycles(const MeasuredLoop& loop) {
    double total = 0;
    for (const MeasuredSegment& segment : loop.segments) {
        total += segment.median;
    }
    return std::max(total, 1.0);
}

std::uint32_t endOfTrip(const MeasuredLoop& loop, std::size_t trip, std::size_t warp) {
    return loop.end(trip, warp, loop.segments.size() - 1);
}

std::uint32_t cyclesOfTrip(const MeasuredLoop& loop, std::size_t trip) {
    return endOfTrip(loop, trip, 0) - loop.begin(trip, 0, 0);
}

double cyclesUpTo(const MeasuredLoop& loop, std::size_t trips) {
    std::uint32_t last = 1;
    for (std::size_t warp = 0; warp < loop.warps.size(); ++warp) {
        last = std::max(last, endOfTrip(loop, trips - 1, warp));
    }
    return last;
}

/// In pixels a cycle.
double measuredScaleOf(const MeasuredLoop& loop, const ScheduleViewport& viewport) {
    const double room = std::max(40.0, viewport.size.width - kGutter - kScheduleMargin);
    if (viewport.size.height <= 0) {
        return room / cyclesUpTo(loop, std::min<std::size_t>(loop.trips, kTripsExported));
    }
    const double cycles = cyclesUpTo(loop, loop.trips);
    return std::min(std::max(room, kTripWidth * loop.trips) * viewport.zoom, kWidestPicture) / cycles;
}

class MeasuredPainter {
public:
    MeasuredPainter(const MeasuredLoop& loop, const Theme& theme, const ScheduleViewport& viewport,
                    const MeasuredFocus& focus)
        : m_loop(loop), m_theme(theme), m_viewport(viewport), m_focus(focus), m_scale(measuredScaleOf(loop, viewport)),
          m_sheet{theme, {}, viewport.size.width, -viewport.scroll.y} {}

    DrawList draw() && {
        m_sheet.y += 4;
        m_sheet.addProse(kScheduleMargin, right(), m_loop.summary(), m_theme.text);
        m_sheet.addProse(kScheduleMargin, right(), m_loop.cost(), m_theme.mutedText, 11);
        m_sheet.y += 4;
        drawTypicalTrip();
        drawWarps();
        drawTrips();
        const double whole = kGutter + cyclesUpTo(m_loop, m_loop.trips) * m_scale + kScheduleMargin;
        m_sheet.list.size = {m_viewport.size.height <= 0 ? m_sheet.width : std::max(m_sheet.width, std::floor(whole)),
                             m_sheet.y + m_viewport.scroll.y};
        m_sheet.list.background = m_theme.background;
        return std::move(m_sheet.list);
    }

private:
    double right() const { return m_sheet.width - kScheduleMargin; }
    double x(double cycle) const { return kGutter + cycle * m_scale - m_viewport.scroll.x; }
    double cycleAt(double at) const { return (at - kGutter + m_viewport.scroll.x) / m_scale; }

    bool isSelected(const MeasuredSegment& segment) const {
        return m_focus.op && std::ranges::find(segment.ops, *m_focus.op) != segment.ops.end();
    }

    void addLabel(std::string text, double height, Color color) {
        m_sheet.list.add(Text{{kScheduleMargin, m_sheet.y, kGutter - kScheduleMargin - 4, height},
                              std::move(text),
                              color,
                              Align::Left,
                              std::min(11.0, height - 1)});
    }

    void drawTypicalTrip() {
        m_sheet.addTitle("a typical trip", "median cycles, and share of all cycles");
        m_sheet.y += 2;
        const double scale = std::max(10.0, right() - kGutter - kFiguresWidth) / typicalCycles(m_loop);
        double left = kGutter;
        for (std::size_t index = 0; index < m_loop.segments.size(); ++index) {
            const MeasuredSegment& segment = m_loop.segments[index];
            const Rect row{0, m_sheet.y, m_sheet.width, kRowHeight};
            if (isSelected(segment)) {
                m_sheet.list.add(Box{row, mix(m_theme.background, m_theme.accent, 0.12)});
            }
            addLabel(fmt::format("{}, line {}", labelOf(segment.kind), segment.line), kRowHeight, m_theme.text);
            const Rect bar{left, row.y + 2, std::max(1.0, segment.median * scale), kRowHeight - 4};
            m_sheet.list.add(segmentBox(m_theme, bar, segment));
            const bool worst = &segment == m_loop.longestWait();
            m_sheet.list.add(Text{{bar.right() + 5, row.y, kFiguresWidth, kRowHeight},
                                  fmt::format("{} · {:.0f}%", formatCount(segment.median), 100 * segment.share),
                                  worst ? m_theme.text : m_theme.mutedText,
                                  Align::Left,
                                  10,
                                  worst});
            m_sheet.addHit(row, ScheduleHit::Segment, index);
            left += segment.median * scale;
            m_sheet.y += kRowHeight;
        }
        m_sheet.y += 3;
    }

    /// The first trip of the warp that ends after that cycle, or one past the last.
    std::size_t tripAt(std::size_t warp, double cycle) const {
        return *std::ranges::partition_point(std::views::iota(std::size_t{0}, std::size_t{m_loop.trips}),
                                             [&](std::size_t trip) { return endOfTrip(m_loop, trip, warp) <= cycle; });
    }

    void drawClock(double height) {
        const double step = roundStep(std::max(1.0, 90 / m_scale));
        for (auto tick = static_cast<std::uint64_t>(std::max(0.0, cycleAt(kGutter) / step));; ++tick) {
            const double cycle = static_cast<double>(tick) * step;
            if (x(cycle) > m_sheet.width) {
                return;
            }
            m_sheet.addRule({x(cycle), m_sheet.y}, {x(cycle), m_sheet.y + height}, {m_theme.grid});
            m_sheet.list.add(Text{{x(cycle) + 3, m_sheet.y, 84, 14},
                                  formatCount(static_cast<std::uint64_t>(cycle)),
                                  m_theme.mutedText,
                                  Align::Left,
                                  10});
        }
    }

    void drawReading(const Reading& at, double top, double height) {
        const MeasuredSegment& segment = m_loop.segments[at.segment];
        const double left = std::max(kGutter, x(m_loop.begin(at.trip, at.warp, at.segment)));
        const double width = std::min(m_sheet.width, x(m_loop.end(at.trip, at.warp, at.segment))) - left;
        if (width < 0.3) {
            return;
        }
        const Rect rect{left, top, width > 3 ? width - 0.6 : width, height};
        m_sheet.list.add(segmentBox(m_theme, rect, segment));
        const auto iteration = static_cast<std::int64_t>(at.trip) + segment.ahead;
        const std::string number = std::to_string(iteration);
        const std::string named = labelOf(segment.kind) + ' ' + number;
        if (height >= 10 && textWidth(number, 9) + 3 < width) {
            m_sheet.list.add(Text{rect, proseWidth(named, 9) + 6 < width ? named : number,
                                  segment.isWait() ? m_theme.text : textOn(colorOf(m_theme, segment.kind)),
                                  Align::Centre, 9});
        }
        if (isSelected(segment) && m_focus.iteration.value_or(iteration) == iteration) {
            m_sheet.list.add(Box{rect, {}, {m_theme.accent, 1.6}, 1.5});
        }
        m_sheet.addHit(rect, ScheduleHit::Reading,
                       (at.trip * m_loop.warps.size() + at.warp) * m_loop.segments.size() + at.segment);
    }

    void drawWarps() {
        m_sheet.addTitle("each warp", "against the clock, with the iteration that each part serves; waits are hatched");
        const double spare = m_viewport.size.height - m_viewport.scroll.y - m_sheet.y - kTripsHeight - 46;
        const double rowHeight =
            m_viewport.size.height <= 0
                ? 17
                : std::clamp(std::floor(spare / static_cast<double>(m_loop.warps.size())), 12., 22.);
        const double height = 14 + rowHeight * static_cast<double>(m_loop.warps.size());
        addLabel("cycles", 14, m_theme.mutedText);
        m_sheet.list.add(Clip{Rect{kGutter, m_sheet.y, std::max(0.0, m_sheet.width - kGutter), height}});
        drawClock(height);
        m_sheet.list.add(Clip{});
        m_sheet.y += 14;
        for (std::size_t warp = 0; warp < m_loop.warps.size(); ++warp) {
            addLabel(fmt::format("warp {}", m_loop.warps[warp]), rowHeight, m_theme.text);
            // Of trips that share a pixel, one is drawn.
            for (std::size_t trip = tripAt(warp, cycleAt(kGutter));
                 trip < m_loop.trips && x(m_loop.begin(trip, warp, 0)) < m_sheet.width;
                 trip = std::max(trip + 1, tripAt(warp, m_loop.begin(trip, warp, 0) + 2 / m_scale))) {
                for (std::size_t segment = 0; segment < m_loop.segments.size(); ++segment) {
                    drawReading({trip, warp, segment}, m_sheet.y, rowHeight - 1);
                }
            }
            m_sheet.y += rowHeight;
        }
        m_sheet.y += 3;
    }

    /// Where trips share a bar, it is the longest's.
    void drawTrips() {
        const double room = std::max(10.0, right() - kGutter);
        const std::size_t bars = std::min<std::size_t>(m_loop.trips, static_cast<std::size_t>(room / 3));
        std::vector<std::size_t> longest;
        std::uint32_t most = 1;
        for (std::size_t bar = 0; bar < bars; ++bar) {
            const auto trips = std::views::iota(bar * m_loop.trips / bars, (bar + 1) * m_loop.trips / bars);
            longest.push_back(
                std::ranges::max(trips, {}, [&](std::size_t trip) { return cyclesOfTrip(m_loop, trip); }));
            most = std::max(most, cyclesOfTrip(m_loop, longest.back()));
        }
        m_sheet.addTitle(
            formatCount(m_loop.trips, "trip"),
            fmt::format("how long each takes in warp {}; those in sight above are darker", m_loop.warps[0]));
        m_sheet.y += 3;
        addLabel("up to " + formatCount(most, "cycle"), 14, m_theme.mutedText);
        const double width = std::min(24.0, room / static_cast<double>(bars));
        const std::size_t first = tripAt(0, cycleAt(kGutter));
        const std::size_t last = tripAt(0, cycleAt(m_sheet.width));
        for (std::size_t bar = 0; bar < bars; ++bar) {
            const Rect column{kGutter + width * static_cast<double>(bar), m_sheet.y, width, kTripsHeight};
            const double height = std::max(1.0, kTripsHeight * cyclesOfTrip(m_loop, longest[bar]) / most);
            const bool inSight = bar * m_loop.trips / bars <= last && (bar + 1) * m_loop.trips / bars > first;
            m_sheet.list.add(Box{{column.x, column.bottom() - height, width - 1, height},
                                 mix(m_theme.mutedText, m_theme.background, inSight ? 0.15 : 0.65)});
            m_sheet.addHit(column, ScheduleHit::Trip, longest[bar]);
        }
        m_sheet.y += kTripsHeight + 4;
    }

    const MeasuredLoop& m_loop;
    const Theme& m_theme;
    const ScheduleViewport& m_viewport;
    const MeasuredFocus& m_focus;
    double m_scale;
    ScheduleSheet m_sheet;
};

} // namespace

Reading readingOf(const MeasuredLoop& loop, std::uint64_t id) {
    const std::uint64_t row = id / loop.segments.size();
    return {row / loop.warps.size(), row % loop.warps.size(), id % loop.segments.size()};
}

DrawList drawMeasured(const MeasuredLoop& loop, const Theme& theme, const ScheduleViewport& viewport,
                      const MeasuredFocus& focus) {
    return MeasuredPainter(loop, theme, viewport, focus).draw();
}

double scrollOfTrip(const MeasuredLoop& loop, const ScheduleViewport& viewport, std::size_t trip) {
    return loop.begin(std::min<std::size_t>(trip, loop.trips - 1), 0, 0) * measuredScaleOf(loop, viewport);
}

void drawMeasuredTrip(ScheduleSheet& sheet, const MeasuredLoop& loop, double gutter) {
    constexpr double kHeight = 21;
    const Theme& theme = sheet.theme;
    sheet.list.add(Text{{kScheduleMargin, sheet.y, 66, kHeight}, "measured", theme.text, Align::Left, 11, true});
    sheet.list.add(Text{{kScheduleMargin, sheet.y, gutter - kScheduleMargin - 4, kHeight},
                        formatCount(loop.tripCycles, "cycle") + "/trip",
                        theme.mutedText,
                        Align::Right,
                        10});
    const double scale = std::max(10.0, sheet.width - gutter - kScheduleMargin) / typicalCycles(loop);
    Rect rect{gutter, sheet.y + 2, 0, kHeight - 5};
    for (const MeasuredSegment& segment : loop.segments) {
        rect.x = rect.right();
        rect.width = segment.median * scale;
        sheet.list.add(segmentBox(theme, rect.inset(std::min(0.5, rect.width / 4), 0), segment));
        sheet.addCaption(
            rect, {fmt::format("{} {}", labelOf(segment.kind), formatCount(segment.median)), labelOf(segment.kind)},
            segment.isWait() ? theme.text : textOn(colorOf(theme, segment.kind)));
    }
    sheet.addHit({0, sheet.y, sheet.width, kHeight}, ScheduleHit::Measured, 0);
    sheet.y += kHeight;
}

std::string describeHit(const MeasuredLoop& loop, const Hit& hit) {
    switch (static_cast<ScheduleHit>(hit.kind)) {
    case ScheduleHit::Segment: {
        const MeasuredSegment& segment = loop.segments[hit.id];
        return fmt::format("{}, line {}\nMedian {}, longest {}", labelOf(segment.kind), segment.line,
                           formatCount(segment.median, "cycle"), formatCount(segment.longest));
    }
    case ScheduleHit::Reading: {
        const auto [trip, warp, index] = readingOf(loop, hit.id);
        const MeasuredSegment& segment = loop.segments[index];
        return fmt::format("{}, line {}\nWarp {}, trip {}, for iteration {}\n{} from cycle {}; the median is {}",
                           labelOf(segment.kind), segment.line, loop.warps[warp], trip,
                           static_cast<std::int64_t>(trip) + segment.ahead,
                           formatCount(loop.end(trip, warp, index) - loop.begin(trip, warp, index), "cycle"),
                           formatCount(loop.begin(trip, warp, index)), formatCount(segment.median));
    }
    case ScheduleHit::Trip: return fmt::format("Trip {}: {}", hit.id, formatCount(cyclesOfTrip(loop, hit.id), "cycle"));
    default: return loop.summary() + '\n' + loop.cost() + "\nClick for every warp and trip.";
    }
}

} // namespace kdbg::draw
