#include "core/base/text.h"
#include "core/base/units.h"
#include "core/draw/schedule_parts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::draw {
namespace {

using schedule::Loop;

constexpr double kIndent = 32;

std::string sentence(std::string text) {
    if (!text.empty() && text.front() >= 'a' && text.front() <= 'z') {
        text.front() = static_cast<char>(text.front() - 'a' + 'A');
    }
    return text.empty() || text.ends_with('.') ? text : text + '.';
}

std::string fixOf(const schedule::Hazard& hazard) {
    return hazard.fix.empty() ? "" : "Fix: " + hazard.fix + (hazard.fix.ends_with('.') ? "" : ".");
}

/// Loads that have one reason share a note, which is the first's.
bool hasNote(const Loop& loop, const schedule::Load& load) {
    return !load.reason.empty() && &*std::ranges::find(loop.loads, load.reason, &schedule::Load::reason) == &load;
}

std::string adviceFor(const Loop& loop, const schedule::Load& load) {
    std::vector<std::uint32_t> lines;
    for (const schedule::Load& other : loop.loads) {
        if (other.reason == load.reason) {
            lines.push_back(other.line);
        }
    }
    const std::string subject = lines.size() == 1 ? fmt::format("The load at line {} is not", load.line)
                                                  : fmt::format("No load at lines {} is", fmt::join(lines, ", "));
    return sentence(fmt::format("{} pipelined: {}", subject, load.reason)) + ' ' + sentence(load.remedy);
}

/// Tints what `draw` adds, whose height is known only afterwards.
template <typename Draw>
void addPanel(ScheduleSheet& sheet, Color tint, ScheduleHit kind, std::size_t id, Draw draw) {
    const std::size_t place = sheet.list.items.size();
    const double top = sheet.y;
    sheet.list.add(Box{});
    sheet.y += 3;
    draw();
    sheet.y += 3;
    const Rect rect{0, top, sheet.width, sheet.y - top};
    sheet.list.items[place] = Box{rect, tint};
    sheet.addHit(rect, kind, id);
}

void drawHazard(ScheduleSheet& sheet, const Loop& loop, std::size_t index, const ScheduleFocus& focus) {
    const Theme& theme = sheet.theme;
    const schedule::Hazard& hazard = loop.hazards[index];
    addPanel(sheet, index == focus.hazard ? mix(theme.background, theme.danger, 0.09) : Color{}, ScheduleHit::Hazard,
             index, [&] {
                 sheet.addBadge({kScheduleMargin + 9, sheet.y + kProseLine / 2}, index);
                 sheet.addProse(kIndent, sheet.width - kScheduleMargin, sentence(hazard.message), theme.text);
                 sheet.addProse(kIndent, sheet.width - kScheduleMargin, fixOf(hazard), theme.good);
                 if (hazard.chart != focus.chart) {
                     sheet.addProse(kIndent, sheet.width - kScheduleMargin,
                                    "It strikes in another run than the one drawn: click to draw that.",
                                    theme.mutedText, 11);
                 }
             });
}

void drawNote(ScheduleSheet& sheet, const std::string& text, bool selected, ScheduleHit kind, std::size_t id) {
    const Theme& theme = sheet.theme;
    addPanel(sheet, selected ? mix(theme.background, theme.accent, 0.12) : Color{}, kind, id, [&] {
        sheet.list.add(Box{{kScheduleMargin + 6, sheet.y + 5, 6, 6}, theme.warning, {}, 3});
        sheet.addProse(kIndent, sheet.width - kScheduleMargin, text, theme.text);
    });
}

std::size_t adviceCount(const Loop& loop) {
    return loop.advice.size() + static_cast<std::size_t>(std::ranges::count_if(
                                    loop.loads, [&](const schedule::Load& load) { return hasNote(loop, load); }));
}

std::string describeRun(const Loop& loop, const ScheduleFocus& focus) {
    std::string text =
        loop.form == schedule::Form::StraightLine ? "no loop" : fmt::format("loop at line {}", loop.line);
    if (loop.form == schedule::Form::WarpSpecialised) {
        text += " · warp-specialised";
    } else if (loop.form == schedule::Form::Planned) {
        text += " · planned, not yet pipelined";
    }
    if (focus.chart < loop.charts.size() && loop.form != schedule::Form::StraightLine) {
        const schedule::Chart& chart = loop.charts[focus.chart];
        text += " · drawn for " + formatCount(static_cast<std::uint64_t>(chart.trips), "trip");
        text += focus.chart == 0 ? "" : "; click here for the usual run";
        const auto isFocus = [&](const schedule::Event& event) { return event.iteration == focus.iteration; };
        if (focus.iteration && std::ranges::none_of(chart.events, isFocus)) {
            text += fmt::format(", without iteration {}", *focus.iteration);
        }
    }
    if (focus.measured && focus.measured->overhead) {
        text += fmt::format(" · probes cost {:+.1f}%", 100 * *focus.measured->overhead);
    }
    if (const std::size_t count = adviceCount(loop)) {
        text += " · " + formatCount(count, "piece", "pieces") + " of advice below";
    }
    return text;
}

std::string describeEvent(const ir::Module& module, const Loop& loop, const schedule::Chart& chart, std::size_t index) {
    const schedule::Event& event = chart.events[index];
    std::string text = fmt::format("{}, line {}\n", module.name(event.op), event.line);
    text += event.trip ? fmt::format("Trip {}", *event.trip) : sentence(std::string(schedule::nameOf(event.phase)));
    if (event.iteration) {
        text += fmt::format("{} iteration {}", event.trip ? ", for" : " For", *event.iteration);
    }
    if (const schedule::BodyOp* body = loop.find(event.op)) {
        text += fmt::format(", stage {}", body->stage);
        text += body->count ? fmt::format("\nLeaves {} in flight", *body->count) : "";
    }
    text += event.slot ? fmt::format("\nSlot {}", *event.slot) : "";
    text += event.masked ? "\nMasked off: it does nothing" : "";
    if (const auto span = std::ranges::find(chart.spans, index, &schedule::Span::issue); span != chart.spans.end()) {
        text += span->retire ? fmt::format("\nIn flight until line {}", chart.events[*span->retire].line)
                             : "\nNothing in this chart waits for it";
    }
    if (const std::vector<ir::Frame> frames = module.frames(event.op); !frames.empty()) {
        text += fmt::format("\nFrom {}:{}", frames.front().file, frames.front().line);
    }
    return text;
}

std::string describeSlot(const Loop& loop, const schedule::SlotInterval& interval) {
    return fmt::format("{}, slot {}: {}{}", loop.buffers[interval.buffer].name, interval.slot,
                       schedule::nameOf(interval.state),
                       interval.iteration ? fmt::format(", iteration {}", *interval.iteration) : "");
}

std::string describeStages(const Loop& loop) {
    std::string obtained = formatCount(static_cast<std::uint64_t>(loop.stages), "stage");
    return !loop.stagesAsked || loop.stagesAsked == loop.stages
               ? obtained
               : fmt::format("{} (num_stages={})", obtained, *loop.stagesAsked);
}

} // namespace

void drawSummary(ScheduleSheet& sheet, const Loop& loop, const ScheduleFocus& focus) {
    const Theme& theme = sheet.theme;
    constexpr double kHeight = 24;
    double left = kScheduleMargin + sheet.addVerdict({kScheduleMargin, sheet.y + kHeight / 2}, loop) + 8;
    const std::string stages = describeStages(loop);
    const bool fellShort = loop.stagesAsked && *loop.stagesAsked > loop.stages;
    sheet.list.add(
        Text{{left, sheet.y, 240, kHeight}, stages, fellShort ? theme.warning : theme.text, Align::Left, 12, true});
    left += proseWidth(stages) + 14;
    sheet.list.add(
        Text{{left, sheet.y, sheet.width - left, kHeight}, describeRun(loop, focus), theme.mutedText, Align::Left, 11});
    sheet.addHit({0, sheet.y, sheet.width, kHeight}, ScheduleHit::Verdict, 0);
    sheet.y += kHeight;

    if (!focus.edit.empty()) {
        addPanel(sheet, mix(theme.background, theme.accent, 0.08), ScheduleHit::Verdict, 0, [&] {
            sheet.addProse(kScheduleMargin, sheet.width - kScheduleMargin, "Your edit: " + focus.edit, theme.text, 11);
        });
    }
    if (focus.hazard < loop.hazards.size()) {
        drawHazard(sheet, loop, focus.hazard, focus);
    } else if (loop.verdict == schedule::Verdict::Unknown) {
        addPanel(sheet, mix(theme.background, theme.warning, 0.1), ScheduleHit::Verdict, 0, [&] {
            sheet.addProse(kScheduleMargin, sheet.width - kScheduleMargin, sentence(loop.reason), theme.text);
        });
    }
}

void drawFindings(ScheduleSheet& sheet, const Loop& loop, const ScheduleFocus& focus) {
    if (loop.hazards.size() > 1) {
        sheet.addTitle("hazards");
        for (std::size_t index = 0; index < loop.hazards.size(); ++index) {
            drawHazard(sheet, loop, index, focus);
        }
    }
    if (adviceCount(loop) > 0) {
        sheet.addTitle("advice");
    }
    for (std::size_t index = 0; index < loop.advice.size(); ++index) {
        const schedule::Advice& advice = loop.advice[index];
        drawNote(sheet, sentence(advice.message), advice.op == focus.op && focus.op != ir::OpId::None,
                 ScheduleHit::Advice, index);
    }
    for (std::size_t index = 0; index < loop.loads.size(); ++index) {
        if (const schedule::Load& load = loop.loads[index]; hasNote(loop, load)) {
            const auto chosen = std::ranges::find(loop.loads, focus.op, &schedule::Load::op);
            drawNote(sheet, adviceFor(loop, load), chosen != loop.loads.end() && chosen->reason == load.reason,
                     ScheduleHit::Load, index);
        }
    }
}

std::string describeHit(const ir::Module& module, const Loop& loop, std::size_t chart, const Hit& hit) {
    switch (static_cast<ScheduleHit>(hit.kind)) {
    case ScheduleHit::Event:
    case ScheduleHit::Bar: return describeEvent(module, loop, loop.charts[chart], hit.id);
    case ScheduleHit::Slot: return describeSlot(loop, loop.charts[chart].slots[hit.id]);
    case ScheduleHit::Buffer: {
        const schedule::Buffer& buffer = loop.buffers[hit.id];
        return fmt::format("{}, line {}\n{} of {}: {} of {} memory", buffer.name, buffer.line,
                           formatCount(static_cast<std::uint64_t>(buffer.slots), "slot"), buffer.slotType,
                           formatBytes(buffer.bytes), buffer.memory == schedule::Memory::Tensor ? "tensor" : "shared");
    }
    case ScheduleHit::Verdict: {
        const bool hasInputs = chart < loop.charts.size() && !loop.charts[chart].inputs.empty();
        return sentence(loop.reason) + (hasInputs ? "\nDrawn for " + loop.charts[chart].inputs : "");
    }
    case ScheduleHit::Hazard: return sentence(loop.hazards[hit.id].message) + '\n' + fixOf(loop.hazards[hit.id]);
    case ScheduleHit::Advice: return sentence(loop.advice[hit.id].message);
    case ScheduleHit::Load: return adviceFor(loop, loop.loads[hit.id]);
    default: return {};
    }
}

} // namespace kdbg::draw
