#include "core/schedule/text.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace kdbg::schedule {
namespace {

constexpr std::size_t kSlotColumns = 84;
constexpr std::size_t kLongestLabel = 30;

/// An op of the body, or a stretch of plain computing.
struct Row {
    const BodyOp* op = nullptr;
    std::size_t count = 1;
    std::map<int, std::string> trips;
    std::array<std::string, 3> phases;
};

/// How many events have been seen of each phase, kind, lane, buffer and iteration.
using Tally = std::map<std::tuple<Phase, EventKind, std::uint32_t, std::string_view, int>, std::size_t>;

class Drawing {
public:
    explicit Drawing(const Loop& loop) : m_loop(loop) {}

    std::string draw() {
        if (!m_loop.charts.empty() && makeRows()) {
            fillRows(m_loop.charts.front());
            drawRows(m_loop.charts.front());
        }
        drawBuffers();
        drawLoads();
        drawFindings();
        return std::move(m_text);
    }

private:
    template <typename... Args>
    void line(fmt::format_string<Args...> format, Args&&... args) {
        std::string text = "  " + printable(fmt::format(format, std::forward<Args>(args)...));
        text.erase(text.find_last_not_of(' ') + 1);
        m_text += text + '\n';
    }

    bool makeRows() {
        for (const BodyOp& op : m_loop.body) {
            if (op.kind == EventKind::Index || op.kind == EventKind::Commit || op.kind == EventKind::Release) {
                continue;
            }
            const BodyOp* last = m_rows.empty() ? nullptr : m_rows.back().op;
            if (last && op.kind == EventKind::Compute && last->kind == op.kind && last->lane == op.lane) {
                ++m_rows.back().count;
            } else {
                m_rows.push_back({.op = &op});
            }
        }
        return !m_rows.empty();
    }

    /// Outside the loop, the nth op of a kind for one iteration goes with the body's nth.
    Row* rowFor(const Event& event, Tally& seen) {
        const auto own = std::ranges::find(m_rows, event.op, [](const Row& row) { return row.op->op; });
        if (own != m_rows.end() || event.phase == Phase::Steady || event.kind == EventKind::Compute) {
            return own == m_rows.end() ? nullptr : &*own;
        }
        std::size_t skip = seen[{event.phase, event.kind, event.lane, event.buffer, event.iteration.value_or(-1)}]++;
        for (Row& row : m_rows) {
            const bool isInLoop = event.phase == Phase::Prologue && event.iteration && event.iteration >= row.op->ahead;
            if (row.op->kind == event.kind && row.op->lane == event.lane && row.op->buffer == event.buffer &&
                !isInLoop && skip-- == 0) {
                return &row;
            }
        }
        return nullptr;
    }

    void fillRows(const Chart& chart) {
        std::set<std::uint32_t> marked;
        for (const Hazard& hazard : m_loop.hazards) {
            for (const Hazard::Mark& mark : hazard.chart == 0 ? hazard.marks : std::span<const Hazard::Mark>()) {
                marked.insert(mark.event);
            }
        }
        Tally seen;
        for (std::uint32_t i = 0; i < chart.events.size(); ++i) {
            const Event& event = chart.events[i];
            Row* row = event.kind == EventKind::Index ? nullptr : rowFor(event, seen);
            if (!row) {
                continue;
            }
            std::string cell = event.iteration ? std::to_string(*event.iteration) : "+";
            cell = (event.masked ? "-" : cell) + (marked.contains(i) ? "!" : " ");
            if (event.trip) {
                row->trips[*event.trip] = cell;
                m_trips.insert(*event.trip);
            } else {
                row->phases.at(static_cast<std::size_t>(event.phase)) += cell;
            }
        }
    }

    static std::string labelOf(const Row& row) {
        const BodyOp& op = *row.op;
        std::string label = row.count > 1 ? formatCount(row.count, "op") : std::string(wordsFor(op.kind));
        label += op.count ? fmt::format(" {}", *op.count) : "";
        label += op.buffer.empty() ? "" : " " + op.buffer;
        return label.substr(0, kLongestLabel);
    }

    std::string noteOf(const BodyOp& op) const {
        if (!op.asynchronous) {
            return "";
        }
        if (!op.retiredAfter) {
            return m_loop.form == Form::StraightLine ? "no wait retires it" : "no wait in the loop retires it";
        }
        const BodyOp* wait = m_loop.find(op.retiredBy);
        if (!wait) {
            return "retired in an inner loop";
        }
        return fmt::format("retired at line {}{}", wait->line,
                           *op.retiredAfter <= 0
                               ? ""
                               : ", " + formatCount(static_cast<std::uint64_t>(*op.retiredAfter), "trip") + " later");
    }

    void drawRows(const Chart& chart) {
        std::size_t labels = 2;
        std::array<std::size_t, 3> widths{7, 0, 6};
        for (const Row& row : m_rows) {
            labels = std::max(labels, labelOf(row).size());
            std::ranges::transform(row.phases, widths, widths.begin(), [](const std::string& cells, std::size_t width) {
                return std::max(cells.size(), width);
            });
        }
        const std::size_t cell = std::to_string(chart.trips + m_loop.stages).size() + 2;
        const auto cells = [&](const auto& textOf) {
            std::string text;
            int next = 0;
            for (const int trip : m_trips) {
                text += fmt::format("{}{:>{}}", trip > next ? " .. " : "", textOf(trip), cell);
                next = trip + 1;
            }
            return text;
        };
        line("{}{} (- masked off, + none, ! hazard)",
             m_loop.form == Form::StraightLine ? "its ops, in order" : "the iteration that each op serves, by trip",
             chart.inputs.empty() ? "" : ", with " + chart.inputs);
        line("{:>5}  {:<{}} {:>{}}|{}| after", "line", "op", labels, "before ", widths[0],
             cells([](int trip) { return std::to_string(trip) + " "; }));
        std::optional<std::uint32_t> lane;
        for (Row& row : m_rows) {
            if (m_loop.form == Form::WarpSpecialised && std::exchange(lane, row.op->lane) != row.op->lane) {
                line("{}:", m_loop.lanes[row.op->lane].name);
            }
            line("{:>5}  {:<{}} {:>{}}|{}| {:<{}} {}", row.op->line, labelOf(row), labels, row.phases[0], widths[0],
                 cells([&](int trip) { return row.trips[trip]; }), row.phases[2], widths[2], noteOf(*row.op));
        }
    }

    std::string slotRow(std::size_t buffer, int slot) const {
        const Chart& chart = m_loop.charts.front();
        // Steps of plain computing change no slot.
        std::vector<std::uint32_t> steps;
        for (const Event& event : chart.events) {
            const bool changes =
                event.kind != EventKind::Index && event.kind != EventKind::Compute && event.kind != EventKind::Commit;
            if (changes && steps.size() < kSlotColumns && (steps.empty() || steps.back() != event.step)) {
                steps.push_back(event.step);
            }
        }
        std::string row(steps.size(), '.');
        for (const SlotInterval& interval : chart.slots) {
            for (std::size_t i = 0; i < steps.size() && interval.buffer == buffer && interval.slot == slot; ++i) {
                const char state = std::string_view(".~=#")[static_cast<std::size_t>(interval.state)];
                if (steps[i] >= interval.begin && steps[i] < interval.end) {
                    row[i] = row[i] == '.' || row[i] == state ? state : '!';
                }
            }
        }
        return row;
    }

    void drawBuffers() {
        constexpr int kMostSlotsDrawn = 8;
        if (m_loop.buffers.empty()) {
            return;
        }
        line("shared memory: {}{} (~ filling, = ready, # being read, . free)", formatBytes(m_loop.sharedBytes),
             m_loop.sharedLimit ? fmt::format(" of {} on {}", formatBytes(*m_loop.sharedLimit), m_loop.target) : "");
        for (std::size_t i = 0; i < m_loop.buffers.size(); ++i) {
            const Buffer& buffer = m_loop.buffers[i];
            line("{:>5}  {}: {} of {}, {}{}", buffer.line, buffer.name,
                 formatCount(static_cast<std::uint64_t>(buffer.slots), "slot"), buffer.slotType,
                 formatBytes(buffer.bytes), buffer.memory == Memory::Tensor ? " of tensor memory" : "");
            const bool drawn = !m_loop.charts.empty() &&
                               std::ranges::count(m_loop.charts.front().slots, i, &SlotInterval::buffer) != 0;
            for (int slot = 0; drawn && slot < std::min(buffer.slots, kMostSlotsDrawn); ++slot) {
                line("{:>8} {}", slot, slotRow(i, slot));
            }
        }
    }

    void drawLoads() {
        std::vector<std::pair<std::string, std::vector<std::uint32_t>>> groups;
        for (const Load& load : m_loop.loads) {
            std::string text = load.lead ? fmt::format("lead {}", *load.lead) : "lead unknown";
            text += load.reason.empty() ? "" : fmt::format(": {}; {}", load.reason, load.remedy);
            const auto group = std::ranges::find(groups, text, [](const auto& each) { return each.first; });
            (group == groups.end() ? groups.emplace_back(text, std::vector<std::uint32_t>()) : *group)
                .second.push_back(load.line);
        }
        for (const auto& [text, lines] : groups) {
            line("{} {}: {}", lines.size() == 1 ? "load at line" : "loads at lines", fmt::join(lines, ", "), text);
        }
    }

    void drawFindings() {
        for (const Hazard& hazard : m_loop.hazards) {
            if (!hazard.inherited) {
                line("hazard ({}): {}", nameOf(hazard.kind), hazard.message);
                line("  fix: {}", hazard.fix);
            }
        }
        for (const Advice& advice : m_loop.advice) {
            line("advice, line {}: {}", advice.line, advice.message);
        }
        if (std::ranges::all_of(m_loop.hazards, &Hazard::inherited)) {
            line("{}: {}", nameOf(m_loop.verdict), m_loop.reason);
        }
    }

    const Loop& m_loop;
    std::vector<Row> m_rows;
    std::set<int> m_trips;
    std::string m_text;
};

} // namespace

std::string pluralFor(EventKind kind) {
    switch (kind) {
    case EventKind::Copy: return "copies";
    case EventKind::Prefetch: return "prefetches";
    default: return std::string(wordsFor(kind)) + 's';
    }
}

std::string summaryOf(const Loop& loop) {
    if (loop.form == Form::StraightLine) {
        return fmt::format("not pipelined, {}", nameOf(loop.verdict));
    }
    return fmt::format("{}{}{}{}, {}", formatCount(static_cast<std::uint64_t>(loop.stages), "stage"),
                       loop.stagesAsked ? fmt::format(" (num_stages={})", *loop.stagesAsked) : "",
                       loop.form == Form::WarpSpecialised ? ", warp-specialised" : "",
                       loop.form == Form::Planned ? ", as planned by loop.stage" : "", nameOf(loop.verdict));
}

std::string drawText(const Loop& loop) {
    return Drawing(loop).draw();
}

} // namespace kdbg::schedule
