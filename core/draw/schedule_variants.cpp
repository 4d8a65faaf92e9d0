#include "core/draw/schedule_variants.h"

#include "core/base/units.h"
#include "core/draw/schedule_alignment.h"
#include "core/draw/schedule_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

using schedule::EventKind;
using schedule::Unit;

constexpr double kVariantHeaderHeight = 54;
constexpr double kNarrowestColumn = 130;
constexpr double kWidestColumn = 340;
constexpr double kCopyRailsWidth = 22;
constexpr double kDotRailsWidth = 14;

std::string letterOf(std::size_t variant) {
    return variant < 26 ? std::string(1, static_cast<char>('A' + variant)) : std::to_string(variant + 1);
}

bool sharesAny(const std::vector<ir::OpId>& ops, const std::vector<ir::OpId>& others) {
    return std::ranges::find_first_of(ops, others) != ops.end();
}

class VariantPainter {
public:
    VariantPainter(std::span<const ScheduleVariant> variants, const schedule::Comparison& comparison,
                   const Theme& theme, const ScheduleViewport& viewport, const VariantFocus& focus)
        : m_variants(variants), m_differences(comparison.differences), m_against(comparison.against), m_theme(theme),
          m_viewport(viewport), m_focus(focus), m_trips(alignTrips(variants, comparison)),
          m_sheet{theme, {}, viewport.size.width, -viewport.scroll.y} {
        const auto count = static_cast<double>(std::max<std::size_t>(1, variants.size()));
        m_columnWidth = std::floor(std::clamp(m_sheet.width / count, kNarrowestColumn, kWidestColumn) * viewport.zoom);
        m_fullWidth = std::max(m_sheet.width, m_columnWidth * count);
        const bool isExport = viewport.size.height <= 0;
        m_sheet.width = isExport ? m_fullWidth : m_sheet.width;
        const double room = (viewport.size.height - kVariantHeaderHeight) * 0.6;
        m_rowHeight = isExport ? 19 : std::clamp(std::floor(room / static_cast<double>(m_trips.rows + 1)), 14.0, 22.0);
    }

    DrawList draw() && {
        const double headerTop = m_sheet.y;
        m_top = headerTop + kVariantHeaderHeight + 4;
        m_bottom = rowTop(m_trips.rows) + 3;
        for (std::size_t row = 1; row < m_trips.rows; row += 2) {
            m_sheet.list.add(Box{{0, rowTop(row), m_sheet.width, m_rowHeight}, m_theme.panel});
        }
        for (std::size_t variant = 0; variant < m_variants.size(); ++variant) {
            drawRails(variant);
            for (const TripItem& item : m_trips.items[variant]) {
                drawItem(variant, item);
            }
            m_sheet.addRule({leftOf(variant + 1), headerTop}, {leftOf(variant + 1), m_bottom}, {m_theme.grid});
        }
        m_sheet.y = m_bottom;
        drawKey();
        for (std::size_t variant = 0; variant < m_variants.size(); ++variant) {
            drawWords(variant);
        }
        for (std::size_t variant = 0; variant < m_variants.size(); ++variant) {
            drawHeader(variant, std::clamp(0.0, headerTop, m_bottom - kVariantHeaderHeight));
        }
        m_sheet.list.size = {m_fullWidth, m_sheet.y + m_viewport.scroll.y + 4};
        m_sheet.list.background = m_theme.background;
        return std::move(m_sheet.list);
    }

private:
    double leftOf(std::size_t variant) const {
        return m_columnWidth * static_cast<double>(variant) - m_viewport.scroll.x;
    }
    double rowTop(std::size_t row) const { return m_top + m_rowHeight * static_cast<double>(row); }

    Rect rectOf(std::size_t variant, const TripItem& item) const {
        return {leftOf(variant) + kCopyRailsWidth + 6, rowTop(item.row) + 1,
                m_columnWidth - kCopyRailsWidth - kDotRailsWidth - 12, m_rowHeight - 2};
    }

    void drawHeader(std::size_t variant, double top) {
        const schedule::Loop& loop = *m_variants[variant].loop;
        const Rect rect{leftOf(variant), top, m_columnWidth, kVariantHeaderHeight};
        const bool selected = m_focus.variant == variant;
        m_sheet.list.add(
            Box{rect, selected ? mix(m_theme.panel, m_theme.accent, 0.12) : m_theme.panel, {m_theme.grid}});
        m_sheet.list.add(Text{{rect.x + 6, top + 2, 14, 17}, letterOf(variant), m_theme.accent, Align::Left, 12, true});
        m_sheet.list.add(Text{{rect.x + 19, top + 2, rect.width - 21, 17},
                              m_variants[variant].name,
                              m_theme.text,
                              Align::Left,
                              11,
                              true});
        const double chip = m_sheet.addVerdict({rect.x + 5, top + 28}, loop);
        if (const std::optional<double> time = m_variants[variant].nanoseconds) {
            m_sheet.list.add(Text{{rect.x + chip + 9, top + 20, rect.width - chip - 15, 16},
                                  formatDuration(*time),
                                  m_theme.text,
                                  Align::Right,
                                  12,
                                  true});
        }
        m_sheet.list.add(
            Text{{rect.x + 7, top + 37, rect.width - 9, 15},
                 formatCount(static_cast<std::uint64_t>(loop.stages), "stage") + " · " + formatBytes(loop.sharedBytes),
                 m_theme.mutedText,
                 Align::Left,
                 10});
        m_sheet.addHit(rect, ScheduleHit::Variant, variant);
    }

    /// Where an event lies down the column: at an edge if it belongs to another trip.
    double yOf(std::size_t variant, std::uint32_t event) const {
        for (const TripItem& item : m_trips.items[variant]) {
            if (item.events.back() >= event) {
                return event < m_trips.items[variant].front().events.front() ? m_top - 4
                                                                             : rectOf(variant, item).centre().y;
            }
        }
        return m_bottom;
    }

    /// What is in flight: copies left of the ops, and dots right of them.
    void drawRails(std::size_t variant) {
        const schedule::Loop& loop = *m_variants[variant].loop;
        if (m_trips.items[variant].empty() || loop.form == schedule::Form::WarpSpecialised) {
            return;
        }
        const schedule::Chart& chart = loop.charts.front();
        std::array<std::vector<std::pair<double, double>>, 2> rails;
        for (const schedule::Span& span : chart.spans) {
            const std::pair extent(yOf(variant, span.issue), span.retire ? yOf(variant, *span.retire) : m_bottom);
            auto& side = rails[schedule::unitOf(chart.events[span.issue].kind) == Unit::Matrix ? 1 : 0];
            if (extent.second > extent.first && std::ranges::find(side, extent) == side.end()) {
                side.push_back(extent);
            }
        }
        for (const bool isDot : {false, true}) {
            const auto& side = rails[isDot ? 1 : 0];
            std::vector<double> busyUntil;
            for (const auto& [from, to] : side) {
                auto track = std::ranges::find_if(busyUntil, [start = from](double until) { return until < start; });
                track = track == busyUntil.end() ? busyUntil.insert(track, 0) : track;
                *track = to;
                const double offset =
                    std::min(12.0, (isDot ? 6.0 : 4.0) * static_cast<double>(track - busyUntil.begin()));
                const double x =
                    isDot ? leftOf(variant + 1) - kDotRailsWidth - 3 + offset : leftOf(variant) + 3 + offset;
                m_sheet.list.add(Box{{x, from, isDot ? 5.0 : 3.0, to - from},
                                     colorOf(m_theme, isDot ? EventKind::Dot : EventKind::Copy),
                                     {},
                                     1.5});
            }
        }
    }

    Color inkOf(std::size_t difference) const {
        return m_differences[difference].isHazard ? m_theme.danger : m_theme.text;
    }

    void drawNumber(Point centre, std::size_t difference) {
        const bool chosen = m_focus.difference == difference;
        const Rect rect{centre.x - 7, centre.y - 6, 14, 12};
        m_sheet.list.add(Box{rect, chosen ? m_theme.accent : inkOf(difference), {}, 3});
        m_sheet.list.add(
            Text{rect.inset(-3, 0), std::to_string(difference + 1), m_theme.background, Align::Centre, 9, true});
        m_sheet.addHit(rect, ScheduleHit::Difference, difference);
    }

    void drawItem(std::size_t variant, const TripItem& item) {
        const Rect rect = rectOf(variant, item);
        const Color color = colorOf(m_theme, item.kind);
        const Box box =
            cellBox(m_theme, rect, item.kind, false,
                    item.kind == EventKind::Dot || isWait(item.kind) ? color : mix(color, m_theme.background, 0.45));
        m_sheet.list.add(box);
        const bool isNarrow = rect.width < 100;
        const double size = std::min(isNarrow ? 10.0 : 11.0, rect.height - 2);
        const Rect inside = rect.inset(isNarrow ? 3 : 5, 0);
        m_sheet.list.add(Text{inside, item.label, textOn(box.fill), Align::Left, size});
        if (item.ahead.value_or(0) != 0) {
            m_sheet.list.add(
                Text{inside, fmt::format("t{:+}", *item.ahead), textOn(box.fill), Align::Right, size, true});
        }
        m_sheet.addHit(rect, ScheduleHit::VariantOp, variantOpId(variant, item.ops.front()));

        const auto holds = [&](ir::OpId op) { return std::ranges::find(item.ops, op) != item.ops.end(); };
        if (std::ranges::any_of(m_variants[variant].loop->hazards, holds, &schedule::Hazard::op)) {
            m_sheet.list.add(Box{rect.inset(-1, -1), {}, {m_theme.danger, 2}, 3.5});
        }
        bool marked = m_focus.variant == variant && holds(m_focus.op);
        std::optional<std::size_t> number;
        for (std::size_t index = 0; index < m_differences.size(); ++index) {
            const schedule::Difference& difference = m_differences[index];
            const bool after = difference.variant == variant && sharesAny(item.ops, difference.after);
            const bool chosen =
                m_focus.difference == index &&
                (after || (variant == m_against[difference.variant] && sharesAny(item.ops, difference.before)));
            marked = marked || chosen;
            if (chosen || (after && !number)) {
                number = index;
            }
        }
        if (marked) {
            m_sheet.list.add(Box{rect.inset(-1, -1), {}, {m_theme.accent, 2}, 3.5});
        }
        if (number) {
            drawNumber({rect.x - 6, rect.centre().y}, *number);
        }
    }

    void drawKey() {
        m_sheet.addRule({0, m_sheet.y}, {m_sheet.width, m_sheet.y}, {m_theme.grid});
        m_sheet.y += 2;
        const bool timed =
            std::ranges::any_of(m_variants, [](const ScheduleVariant& each) { return each.nanoseconds.has_value(); });
        m_sheet.addProse(
            kScheduleMargin, m_sheet.width - kScheduleMargin,
            "Trip t, from the top down; t+1 marks the iteration served. Bars are in flight: copies left, dots right. "
            "A wait ≤N leaves N in flight." +
                std::string(timed ? " Times are medians." : ""),
            m_theme.mutedText, 10);
        m_sheet.y += 2;
    }

    void addWords(const std::string& words, Color color, ScheduleHit kind, std::uint64_t id) {
        const double top = m_sheet.y;
        m_sheet.addProse(28, m_sheet.width - kScheduleMargin, words, color);
        m_sheet.addHit({0, top, m_sheet.width, m_sheet.y - top}, kind, id);
    }

    /// The variant's own chart has the rest of its hazards.
    void addFix(std::size_t variant) {
        const schedule::Hazard& hazard = m_variants[variant].loop->hazards.front();
        addWords("Fix: " + hazard.fix, m_theme.good, ScheduleHit::VariantOp,
                 variantOpId(variant, hazard.fixAt != ir::OpId::None ? hazard.fixAt : hazard.op));
    }

    void drawWords(std::size_t variant) {
        const std::vector<schedule::Hazard>& hazards = m_variants[variant].loop->hazards;
        if (variant == 0 && hazards.empty()) {
            return;
        }
        const auto first = std::ranges::find(m_differences, variant, &schedule::Difference::variant);
        const bool differs = first != m_differences.end();
        const std::size_t other = m_against[variant];
        const std::string relation = fmt::format("{} {}, {}", differs ? "against" : "has the same schedule as",
                                                 letterOf(other), m_variants[other].name);
        m_sheet.addTitle(fmt::format("{}  {}", letterOf(variant), m_variants[variant].name),
                         variant == 0 ? "" : relation);
        m_sheet.y += 2;
        if (!hazards.empty() && !(differs && first->isHazard)) {
            addWords("it has a hazard: " + hazards.front().message, m_theme.danger, ScheduleHit::VariantOp,
                     variantOpId(variant, hazards.front().op));
            addFix(variant);
        }
        for (auto at = first; at != m_differences.end() && at->variant == variant; ++at) {
            const auto index = static_cast<std::size_t>(at - m_differences.begin());
            drawNumber({kScheduleMargin + 7, m_sheet.y + kProseLine / 2}, index);
            addWords(at->sentence, m_focus.difference == index ? m_theme.accent : inkOf(index), ScheduleHit::Difference,
                     index);
            if (at->isHazard) {
                addFix(variant);
            }
        }
        m_sheet.y += 2;
    }

    std::span<const ScheduleVariant> m_variants;
    const std::vector<schedule::Difference>& m_differences;
    const std::vector<std::size_t>& m_against;
    const Theme& m_theme;
    const ScheduleViewport& m_viewport;
    const VariantFocus& m_focus;
    AlignedTrips m_trips;
    ScheduleSheet m_sheet;
    double m_columnWidth = 0;
    double m_fullWidth = 0;
    double m_rowHeight = 0;
    double m_top = 0;
    double m_bottom = 0;
};

} // namespace

DrawList drawVariants(std::span<const ScheduleVariant> variants, const schedule::Comparison& comparison,
                      const Theme& theme, const ScheduleViewport& viewport, const VariantFocus& focus) {
    return VariantPainter(variants, comparison, theme, viewport, focus).draw();
}

} // namespace kdbg::draw
