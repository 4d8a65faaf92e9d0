#pragma once

#include "core/schedule/run/trace.h"

namespace kdbg::schedule {

/// The part of a recorded run that belongs to one run of a loop, and of those beside it in other partitions, with the
/// iteration that each event serves.
class Excerpt {
public:
    /// Takes the run of the loop that is nearest to the event, or with none, the longest. With no loop (-1) it is all
    /// of the run.
    Excerpt(const Program& program, Trace recorded, int loop, EventId around = 0);

    const Program& program() const { return m_program; }
    const Trace& trace() const { return m_trace; }
    const Instruction& instruction(EventId event) const { return m_program.code[m_trace.events[event].instruction]; }

    /// Of the blocks of a cluster, the one that it shows.
    std::uint8_t block() const { return m_block; }
    int trips() const { return m_trips; }
    /// In the order of the run. Before and after the loop, they include work that has nothing to do with it.
    const std::vector<EventId>& events() const { return m_events; }
    std::optional<Phase> phase(EventId event) const { return m_phases[event]; }
    std::optional<int> iteration(EventId event) const { return m_iterations[event]; }
    /// The trip during which it ran, even inside a nested loop.
    std::optional<int> trip(EventId event) const;
    /// The edges that leave an event.
    std::span<const Edge> edgesFrom(EventId event) const;

    /// The buffer that an instruction writes, or else reads or signals; -1 if none.
    int bufferOf(const Instruction& instruction) const;
    /// How many instructions fill the buffer on every trip.
    int fillsEachTrip(int buffer) const { return buffer < 0 ? 0 : m_fillsEachTrip[static_cast<std::size_t>(buffer)]; }

private:
    void addLinks();
    void chooseInstances(int loop, EventId around);
    void collect(std::uint32_t instance);
    void countFills();
    void labelForward();
    void labelBackward();
    void labelWaits();
    void labelGuards();

    const Program& m_program;
    Trace m_trace;
    std::uint8_t m_block = 0;
    int m_trips = 0;
    std::vector<std::uint32_t> m_instances;
    std::vector<EventId> m_events;
    std::vector<std::optional<Phase>> m_phases;
    std::vector<std::optional<int>> m_iterations;
    std::vector<int> m_fillsEachTrip;
};

} // namespace kdbg::schedule
