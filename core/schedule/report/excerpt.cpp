#include "core/schedule/report/excerpt.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

namespace kdbg::schedule {

Excerpt::Excerpt(const Program& program, Trace recorded, int loop, EventId around)
    : m_program(program), m_trace(std::move(recorded)), m_block(program.blockOf(m_trace.events[around].partition)),
      m_phases(m_trace.events.size()), m_iterations(m_trace.events.size()), m_fillsEachTrip(program.buffers.size()) {
    addLinks();
    if (loop < 0) {
        for (EventId event = 1; event < m_phases.size(); ++event) {
            if (program.blockOf(m_trace.events[event].partition) == m_block) {
                m_phases[event] = Phase::Steady;
            }
        }
        m_instances = {0};
        m_trips = 1;
    } else {
        chooseInstances(loop, around);
        for (const std::uint32_t instance : m_instances) {
            collect(instance);
        }
    }
    for (EventId event = 1; event < m_phases.size(); ++event) {
        if (m_phases[event]) {
            m_events.push_back(event);
        }
    }
    for (const Instruction& instruction : program.code) {
        if (instruction.fills && !instruction.conditional && instruction.loop >= 0 && bufferOf(instruction) >= 0 &&
            program.loops[static_cast<std::size_t>(instruction.loop)].leader == loop) {
            ++m_fillsEachTrip[static_cast<std::size_t>(bufferOf(instruction))];
        }
    }
    countFills();
    labelForward();
    labelBackward();
    labelWaits();
}

int Excerpt::bufferOf(const Instruction& instruction) const {
    if (instruction.view != 0 && instruction.kind != EventKind::Dot) {
        return m_program.bufferOf[instruction.view];
    }
    if (!instruction.reads.empty()) {
        return m_program.bufferOf[instruction.reads.back()];
    }
    return instruction.signals.empty() ? -1 : m_program.bufferOf[instruction.signals.front().barrier];
}

std::optional<int> Excerpt::trip(EventId event) const {
    for (;;) {
        const Occurrence& occurrence = m_trace.events[event];
        if (std::ranges::count(m_instances, occurrence.instance) != 0) {
            return occurrence.trip;
        }
        if (occurrence.instance == 0) {
            return std::nullopt;
        }
        event = m_trace.instances[occurrence.instance].begin;
    }
}

std::span<const Edge> Excerpt::edgesFrom(EventId event) const {
    return std::ranges::equal_range(m_trace.edges, event, {}, &Edge::from);
}

/// Joins each arrival to the waits that see it, and each prefetch to the load of the same address.
void Excerpt::addLinks() {
    std::map<std::pair<std::uint32_t, int>, std::vector<EventId>> arrivals;
    for (const BarrierUse& use : m_trace.barrierUses) {
        std::vector<EventId>& earlier = arrivals[{use.barrier, use.phase}];
        if (use.task != 0) {
            earlier.push_back(use.event);
            continue;
        }
        for (const EventId arrival : earlier) {
            m_trace.edges.push_back({arrival, use.event, Edge::Kind::Barrier});
        }
    }
    std::unordered_map<std::int64_t, EventId> prefetched;
    for (EventId event = 1; event < m_trace.events.size(); ++event) {
        const Code code = instruction(event).code;
        const std::int64_t address = m_trace.events[event].address;
        if (code == Code::Prefetch) {
            prefetched[address] = event;
        } else if (code == Code::Load && prefetched.contains(address)) {
            m_trace.edges.push_back({prefetched[address], event, Edge::Kind::Memory});
        }
    }
    std::ranges::stable_sort(m_trace.edges, {}, &Edge::from);
}

void Excerpt::chooseInstances(int loop, EventId around) {
    std::map<int, std::vector<std::uint32_t>> runsOf;
    for (std::uint32_t i = 1; i < m_trace.instances.size(); ++i) {
        const int member = m_trace.instances[i].loop;
        if (m_program.loops[static_cast<std::size_t>(member)].leader == loop &&
            m_program.blockOf(m_trace.events[m_trace.instances[i].begin].partition) == m_block) {
            runsOf[member].push_back(i);
        }
    }
    std::size_t chosen = 0;
    std::int64_t best = INT64_MAX;
    for (const auto& [member, runs] : runsOf) {
        for (std::size_t i = 0; i < runs.size(); ++i) {
            const Instance& run = m_trace.instances[runs[i]];
            const bool elsewhere = m_trace.events[run.begin].partition != m_trace.events[around].partition;
            const auto away = std::max<std::int64_t>(
                {0, std::int64_t{run.begin} - around, run.end == 0 ? 0 : std::int64_t{around} - run.end});
            const std::int64_t cost = around == 0 ? -run.trips : away + (elsewhere ? INT32_MAX : 0);
            if (cost < best) {
                best = cost;
                chosen = i;
            }
        }
    }
    for (const auto& [member, runs] : runsOf) {
        m_instances.push_back(runs[std::min(chosen, runs.size() - 1)]);
        m_trips = std::max(m_trips, m_trace.instances[m_instances.back()].trips);
    }
}

void Excerpt::collect(std::uint32_t instance) {
    const Instance& run = m_trace.instances[instance];
    const Occurrence& own = m_trace.events[run.begin];
    for (EventId event = std::max<EventId>(run.windowBegin, 1); event < m_trace.events.size(); ++event) {
        const Occurrence& occurrence = m_trace.events[event];
        if (occurrence.partition != own.partition || event == run.begin) {
            continue;
        }
        const bool beside = occurrence.instance == own.instance && occurrence.trip == own.trip;
        if (occurrence.instance == instance) {
            m_phases[event] = Phase::Steady;
        } else if (event < run.begin && beside) {
            m_phases[event] = Phase::Prologue;
        } else if (run.end != 0 && event >= run.end) {
            if (!beside || instruction(event).code == Code::LoopBegin) {
                break;
            }
            m_phases[event] = Phase::Epilogue;
        }
    }
}

/// The nth fill of a buffer, counted from the prologue, is for the nth iteration.
void Excerpt::countFills() {
    std::vector<int> before(m_fillsEachTrip.size());
    for (const EventId event : m_events) {
        const Instruction& fill = instruction(event);
        const int each = fill.fills ? fillsEachTrip(bufferOf(fill)) : 0;
        if (each == 0) {
            continue;
        }
        int& count = before[static_cast<std::size_t>(bufferOf(fill))];
        if (m_phases[event] == Phase::Steady) {
            m_iterations[event] = m_trace.events[event].trip + count / each;
        } else {
            m_iterations[event] = (m_phases[event] == Phase::Epilogue ? m_trips : 0) + count++ / each;
        }
    }
}

/// What uses an iteration's data serves that iteration.
void Excerpt::labelForward() {
    for (const EventId event : m_events) {
        for (const Edge& edge : m_iterations[event] ? edgesFrom(event) : std::span<const Edge>()) {
            const Instruction& user = instruction(edge.to);
            if (!m_phases[edge.to] || user.fills || user.code == Code::Load || edge.kind == Edge::Kind::Barrier) {
                continue;
            }
            const int least = m_phases[edge.to] == Phase::Steady ? m_trace.events[edge.to].trip : 0;
            m_iterations[edge.to] = std::max({*m_iterations[event], m_iterations[edge.to].value_or(0), least});
        }
    }
}

/// The rest serves the iteration that it is made for.
void Excerpt::labelBackward() {
    for (const EventId event : std::views::reverse(m_events)) {
        if (m_iterations[event] || m_phases[event] == Phase::Epilogue) {
            continue;
        }
        const Instruction& maker = instruction(event);
        const bool steady = m_phases[event] == Phase::Steady;
        const int trip = m_trace.events[event].trip;
        // A sum or a counter feeds the next trip too, and is no earlier for that.
        const bool carries = !steady || maker.code == Code::Load || maker.code == Code::Prefetch ||
                             (maker.transparent && maker.kind != EventKind::Index && maker.code != Code::Select);
        int first = INT32_MAX;
        int last = -1;
        for (const Edge& edge : edgesFrom(event)) {
            const bool sameTrip = m_phases[edge.to] == Phase::Steady && m_trace.events[edge.to].trip == trip;
            if (m_iterations[edge.to] && (carries || sameTrip) && edge.kind != Edge::Kind::Barrier) {
                first = std::min(first, *m_iterations[edge.to]);
                last = std::max(last, *m_iterations[edge.to]);
            }
        }
        if (steady) {
            m_iterations[event] = last < 0 ? trip : std::max(first, trip);
        } else if (first == last) {
            m_iterations[event] = first;
        }
    }
}

/// A wait serves the newest iteration whose work it retires, and a commit or a signal that of the work beside it.
void Excerpt::labelWaits() {
    std::map<EventId, int> retired;
    for (const Task& task : m_trace.tasks) {
        const EventKind kind = task.issue == 0 ? EventKind::Index : instruction(task.issue).kind;
        const bool own = m_trace.events[task.retire].partition == task.partition;
        if (own && task.retire > task.issue && m_iterations[task.issue] &&
            (kind == EventKind::Copy || kind == EventKind::Dot)) {
            retired[task.retire] = std::max(retired[task.retire], *m_iterations[task.issue]);
        }
    }
    std::array<std::optional<int>, kMostPartitions> lastCopy;
    std::array<EventId, kMostPartitions> expecting{};
    for (const EventId event : m_events) {
        const Instruction& current = instruction(event);
        const std::size_t partition = current.partition;
        if (current.code == Code::Copy) {
            lastCopy[partition] = m_iterations[event];
            if (const EventId expect = std::exchange(expecting[partition], 0); expect != 0) {
                m_iterations[expect] = m_iterations[event];
            }
        } else if (current.code == Code::Commit) {
            m_iterations[event] = lastCopy[partition];
        } else if (current.code == Code::Arrive && current.bytes > 0) {
            expecting[partition] = event;
        } else if (current.code == Code::Wait || current.kind == EventKind::BarrierWait) {
            const auto found = retired.find(event);
            const bool known = found != retired.end() && m_phases[event] != Phase::Epilogue;
            m_iterations[event] = known ? std::optional(found->second) : std::nullopt;
        }
    }
    labelGuards();
}

/// A barrier wait that retires nothing of its own partition, such as one for a free slot, serves the work that it holds
/// back.
void Excerpt::labelGuards() {
    std::array<std::optional<int>, kMostPartitions> following;
    for (const EventId event : std::views::reverse(m_events)) {
        const Instruction& current = instruction(event);
        if (current.kind == EventKind::BarrierWait && !m_iterations[event] && m_phases[event] != Phase::Epilogue) {
            m_iterations[event] = following[current.partition];
        } else if (isOrdered(current.code) && current.kind != EventKind::Index) {
            following[current.partition] = m_iterations[event];
        }
    }
}

} // namespace kdbg::schedule
