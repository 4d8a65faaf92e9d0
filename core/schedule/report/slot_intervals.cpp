#include "core/schedule/report/chart.h"

#include <algorithm>

namespace kdbg::schedule {
namespace {

/// The states of one slot, from its accesses in the order of the run.
class SlotHistory {
public:
    SlotHistory(DrawnChart& drawn, const Excerpt& excerpt, std::uint32_t buffer, int slot)
        : m_drawn(drawn), m_excerpt(excerpt), m_held{.buffer = buffer, .slot = slot, .state = SlotState::Ready} {}

    void add(const Touch& touch) {
        const std::optional<std::uint32_t> position = m_drawn.positions[touch.event];
        if (!position) {
            // Filled before the chart begins, as an operand that every trip shares is.
            m_holds = m_holds || (touch.writes && m_intervals.empty());
            return;
        }
        const Event& event = m_drawn.chart.events[*position];
        SlotInterval interval = m_held;
        interval.state = touch.writes ? SlotState::Filling : SlotState::Reading;
        interval.begin = event.step;
        interval.end = endOf(touch, event.step);
        interval.event = *position;
        if (touch.writes) {
            interval.iteration = event.iteration;
            m_held = interval;
            m_held.state = SlotState::Ready;
            m_held.begin = interval.end;
            m_holds = !event.masked;
        } else if (m_holds) {
            m_held.end = interval.begin;
            append(m_held);
            m_held.begin = std::max(m_held.begin, interval.end);
        }
        append(interval);
    }

    const std::vector<SlotInterval>& intervals() const { return m_intervals; }

private:
    std::uint32_t endOf(const Touch& touch, std::uint32_t step) const {
        const Task& task = m_excerpt.trace().tasks[touch.task];
        if (!task.asynchronous) {
            return step + 1;
        }
        if (const std::optional<std::uint32_t> retire = m_drawn.positions[task.retire]) {
            return std::max(m_drawn.chart.events[*retire].step, step + 1);
        }
        // Its wait may be on a trip that the chart leaves out.
        return task.retire != 0 && m_excerpt.phase(task.retire) == Phase::Steady ? step + 1 : m_drawn.chart.steps;
    }

    void append(SlotInterval interval) {
        if (!m_intervals.empty() && m_intervals.back().state == interval.state) {
            SlotInterval& last = m_intervals.back();
            if (last.iteration == interval.iteration && last.end >= interval.begin) {
                last.end = std::max(last.end, interval.end);
                return;
            }
            last.end = std::max(last.begin + 1, std::min(last.end, interval.begin));
        }
        if (interval.begin < interval.end) {
            m_intervals.push_back(interval);
        }
    }

    DrawnChart& m_drawn;
    const Excerpt& m_excerpt;
    /// The data that is in the slot, from when it was last ready.
    SlotInterval m_held;
    bool m_holds = false;
    std::vector<SlotInterval> m_intervals;
};

} // namespace

void addSlots(DrawnChart& drawn, const Excerpt& excerpt, std::span<const int> buffers) {
    const std::vector<Touch>& touches = excerpt.trace().touches;
    std::map<std::pair<int, int>, SlotHistory> histories;
    for (std::size_t i = 0; i < touches.size() && !drawn.chart.events.empty(); ++i) {
        const Touch& touch = touches[i];
        const int buffer = buffers[touch.view.buffer];
        const bool accumulates = !touch.writes && i + 1 < touches.size() && touches[i + 1].event == touch.event &&
                                 touches[i + 1].writes && touches[i + 1].view.buffer == touch.view.buffer;
        if (buffer < 0 || accumulates || touch.view.block != excerpt.block()) {
            continue;
        }
        View last = touch.view;
        last.begin = last.end - 1;
        for (int slot = slotOf(excerpt.program(), touch.view); slot <= slotOf(excerpt.program(), last); ++slot) {
            histories.try_emplace({buffer, slot}, drawn, excerpt, static_cast<std::uint32_t>(buffer), slot)
                .first->second.add(touch);
        }
    }
    for (const auto& [place, history] : histories) {
        drawn.chart.slots.insert(drawn.chart.slots.end(), history.intervals().begin(), history.intervals().end());
    }
}

} // namespace kdbg::schedule
