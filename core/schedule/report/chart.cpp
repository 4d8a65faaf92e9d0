#include "core/schedule/report/chart.h"

#include <algorithm>

namespace kdbg::schedule {
namespace {

constexpr int kLastTripsKept = 2;

class ChartMaker {
public:
    ChartMaker(const ir::Module& module, const Excerpt& excerpt, const ChartSettings& settings)
        : m_module(module), m_excerpt(excerpt), m_settings(settings), m_trace(excerpt.trace()),
          m_wanted(m_trace.events.size()) {
        m_drawn.positions.resize(m_trace.events.size());
        m_drawn.chart.trips = excerpt.trips();
    }

    DrawnChart make() {
        markWanted();
        choose();
        if (!m_settings.plan.empty()) {
            retime();
        }
        assignSteps();
        std::ranges::stable_sort(m_entries, {}, [](const Entry& entry) { return entry.event.step; });
        for (const Entry& entry : m_entries) {
            m_drawn.positions[entry.id] = static_cast<std::uint32_t>(m_drawn.chart.events.size());
            m_drawn.chart.events.push_back(entry.event);
            m_drawn.chart.steps = entry.event.step + 1;
        }
        link();
        addSlots(m_drawn, m_excerpt, m_settings.buffers);
        return std::move(m_drawn);
    }

private:
    struct Entry {
        EventId id = 0;
        Event event;
        /// In a planned schedule: its pass through the expanded loop, and its cluster.
        std::pair<int, int> order;
    };

    /// Outside the loop, whatever is part of a hazard is shown, and so are the wait for an iteration's work and the
    /// first use of an async dot's result.
    void markWanted() {
        for (const Finding& finding : m_trace.findings) {
            m_wanted[finding.event] = m_wanted[finding.other] = true;
        }
        for (const Task& task : m_trace.tasks) {
            if (task.asynchronous && m_excerpt.iteration(task.issue)) {
                m_wanted[task.retire] = true;
            }
        }
        for (const EventId event : m_excerpt.events()) {
            const Instruction& instruction = m_excerpt.instruction(event);
            if (instruction.code != Code::Dot || !instruction.asynchronous) {
                continue;
            }
            for (const Edge& edge : m_excerpt.edgesFrom(event)) {
                m_wanted[edge.to] = true;
            }
        }
    }

    bool startsPrologue(EventId event) const {
        const EventKind kind = m_excerpt.instruction(event).kind;
        return kind == EventKind::Prefetch ||
               (m_excerpt.iteration(event) && (unitOf(kind) != Unit::Other || kind == EventKind::Signal));
    }

    bool keeps(EventId event, std::array<bool, kMostPartitions>& started, std::array<bool, kMostPartitions>& ended) {
        const Instruction& instruction = m_excerpt.instruction(event);
        const EventKind kind = instruction.kind;
        if (m_excerpt.phase(event) == Phase::Steady) {
            const int trip = m_trace.events[event].trip;
            return trip < m_settings.trips || trip >= m_excerpt.trips() - kLastTripsKept;
        }
        if (kind == EventKind::Index || m_wanted[event]) {
            return kind != EventKind::Index;
        }
        const bool ordered = isOrdered(instruction.code);
        if (m_excerpt.phase(event) == Phase::Prologue) {
            bool& begun = started[instruction.partition];
            begun = begun || startsPrologue(event);
            return begun && (ordered || kind == EventKind::Prefetch || m_excerpt.iteration(event));
        }
        // Writing to shared memory again begins something else: the next loop, or the output.
        bool& over = ended[instruction.partition];
        over = over || instruction.code == Code::Copy || (instruction.code == Code::Write && !instruction.fills);
        const int buffer = m_excerpt.bufferOf(instruction);
        return !over && ordered &&
               (kind != EventKind::Release ||
                (buffer >= 0 && m_settings.buffers[static_cast<std::size_t>(buffer)] >= 0));
    }

    void choose() {
        std::array<bool, kMostPartitions> started{};
        std::array<bool, kMostPartitions> ended{};
        for (const EventId id : m_excerpt.events()) {
            const Instruction& instruction = m_excerpt.instruction(id);
            if (instruction.op == ir::OpId::None || instruction.code == Code::Doubt || !keeps(id, started, ended)) {
                continue;
            }
            const Occurrence& occurrence = m_trace.events[id];
            Event event{.op = instruction.op,
                        .line = m_module[instruction.op].line,
                        .kind = instruction.kind,
                        .phase = *m_excerpt.phase(id),
                        .lane = m_settings.lanesArePartitions ? instruction.partition
                                                              : static_cast<std::uint32_t>(unitOf(instruction.kind)),
                        .iteration = m_excerpt.iteration(id),
                        .masked = occurrence.masked};
            if (event.phase == Phase::Steady) {
                event.trip = occurrence.trip;
            }
            if (occurrence.slot >= 0) {
                event.slot = occurrence.slot;
            }
            if (const int buffer = m_excerpt.bufferOf(instruction);
                buffer >= 0 && instruction.kind != EventKind::Index && instruction.kind != EventKind::Dot) {
                event.buffer = m_excerpt.program().buffers[static_cast<std::size_t>(buffer)].description.name;
            }
            m_entries.push_back({.id = id, .event = std::move(event)});
        }
    }

    /// Expands the loop as the pipeliner will: an op of stage s runs s passes after its iteration begins.
    void retime() {
        int lastStage = 0;
        for (const auto& [op, placement] : m_settings.plan) {
            lastStage = std::max(lastStage, placement.stage);
        }
        for (Entry& entry : m_entries) {
            Event& event = entry.event;
            if (!event.trip) {
                entry.order = {event.phase == Phase::Prologue ? -1 : INT32_MAX, 0};
                continue;
            }
            const auto found = m_settings.plan.find(event.op);
            const Placement placement = found == m_settings.plan.end() ? Placement{} : found->second;
            const int pass = *event.trip + placement.stage;
            entry.order = {pass, placement.cluster};
            event.iteration = event.trip;
            event.trip = pass - lastStage;
            if (pass < lastStage || pass >= m_excerpt.trips()) {
                event.phase = pass < lastStage ? Phase::Prologue : Phase::Epilogue;
                event.trip.reset();
            }
        }
        m_drawn.chart.trips = std::max(m_excerpt.trips() - lastStage, 0);
        std::ranges::stable_sort(m_entries, {}, &Entry::order);
    }

    void assignSteps() {
        std::array<std::uint32_t, kMostAgents> next{};
        std::vector<std::uint32_t> earliest(m_trace.events.size());
        for (Entry& entry : m_entries) {
            std::uint32_t& step = next[m_trace.events[entry.id].partition];
            step = std::max(step, earliest[entry.id]);
            entry.event.step = step;
            step += entry.event.kind == EventKind::Index ? 0 : 1;
            for (const Edge& edge : m_excerpt.edgesFrom(entry.id)) {
                if (m_trace.events[edge.to].partition != m_trace.events[entry.id].partition) {
                    earliest[edge.to] = std::max(earliest[edge.to], step);
                }
            }
        }
    }

    void link() {
        const std::vector<std::optional<std::uint32_t>>& positions = m_drawn.positions;
        for (const Task& task : m_trace.tasks) {
            if (task.asynchronous && positions[task.issue] && m_excerpt.instruction(task.issue).code != Code::Arrive) {
                m_drawn.chart.spans.push_back({*positions[task.issue], positions[task.retire]});
            }
        }
        std::vector<Edge>& edges = m_drawn.chart.edges;
        for (const Edge& edge : m_trace.edges) {
            if (positions[edge.from] && positions[edge.to] &&
                (edges.empty() || edges.back().from != positions[edge.from] || edges.back().to != positions[edge.to])) {
                edges.push_back({*positions[edge.from], *positions[edge.to], edge.kind});
            }
        }
    }

    const ir::Module& m_module;
    const Excerpt& m_excerpt;
    const ChartSettings& m_settings;
    const Trace& m_trace;
    std::vector<bool> m_wanted;
    std::vector<Entry> m_entries;
    DrawnChart m_drawn;
};

} // namespace

DrawnChart makeChart(const ir::Module& module, const Excerpt& excerpt, const ChartSettings& settings) {
    return ChartMaker(module, excerpt, settings).make();
}

} // namespace kdbg::schedule
