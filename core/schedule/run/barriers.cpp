// The half of Ordering that deals with barriers.
#include "core/schedule/run/ordering.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::schedule {

std::span<const TaskId> Ordering::Barrier::tasksOf(std::uint32_t phase) const {
    const std::size_t end = phase < completed() ? phases[phase + 1].firstTask : tasks.size();
    return std::span(tasks).subspan(phases[phase].firstTask, end - phases[phase].firstTask);
}

void Ordering::initialise(const View& barrier, std::int64_t arrivals) {
    m_live[barrier.place()] = static_cast<std::uint32_t>(m_barriers.size());
    m_barriers.push_back({.buffer = barrier.buffer, .slot = slotOf(m_program, barrier), .arrivals = arrivals});
}

void Ordering::invalidate(const View& barrier) {
    m_live.erase(barrier.place());
}

Ordering::Barrier* Ordering::find(const View& barrier) {
    const auto found = m_live.find(barrier.place());
    return found == m_live.end() ? nullptr : &m_barriers[found->second];
}

std::uint32_t Ordering::knownPhases(Barrier& barrier, std::size_t observer) const {
    std::uint32_t& known = barrier.known[observer];
    while (known < barrier.completed() &&
           std::ranges::all_of(barrier.tasksOf(known), [&](TaskId task) { return isDone(task, observer); })) {
        ++known;
    }
    return known;
}

void Ordering::doubt(std::string_view reason) {
    const ir::OpId op = m_program.code[m_trace.events.back().instruction].op;
    m_trace.noteDoubt(now(), fmt::format("line {}: {}", m_module[op].line, reason));
}

void Ordering::noteUse(const Barrier& barrier, TaskId task, int phase) {
    m_trace.barrierUses.push_back({.event = now(),
                                   .task = task,
                                   .barrier = static_cast<std::uint32_t>(&barrier - m_barriers.data()),
                                   .buffer = barrier.buffer,
                                   .slot = barrier.slot,
                                   .phase = phase});
}

/// Which phase an arrival counts toward must not depend on timing.
void Ordering::checkArrivalOrder(Barrier& barrier, TaskId task) {
    if (knownPhases(barrier, partition()) == barrier.completed()) {
        return;
    }
    const Task& arriving = m_trace.tasks[task];
    // A queue keeps its own order, but not that of the other blocks' arrivals.
    const bool queued = arriving.queue != Queue::None && !m_program.code[m_trace.events.back().instruction].multicast;
    const bool ordered = std::ranges::all_of(barrier.tasksOf(barrier.completed() - 1), [&](TaskId earlier) {
        const Task& before = m_trace.tasks[earlier];
        return isDone(earlier) || (queued && before.queue == arriving.queue && before.partition == partition());
    });
    if (!ordered) {
        doubt("nothing makes the barrier's previous phase end before this arrives, so it may count toward either");
    }
}

void Ordering::arrive(const View& barrier, TaskId task, std::int64_t arrivals, std::int64_t expected,
                      std::int64_t delivered) {
    if (Barrier* state = find(barrier)) {
        addArrival(*state, task, arrivals, expected, delivered);
    } else {
        doubt("this barrier has not been initialised");
    }
}

void Ordering::addArrival(Barrier& barrier, TaskId task, std::int64_t arrivals, std::int64_t expected,
                          std::int64_t delivered) {
    checkArrivalOrder(barrier, task);
    noteUse(barrier, task, static_cast<int>(barrier.completed()));
    barrier.tasks.push_back(task);
    BarrierPhase& phase = barrier.phases.back();
    std::ranges::transform(phase.clock, m_clocks[partition()], phase.clock.begin(), std::ranges::max);
    phase.clock[partition()] = now();
    phase.arrivals += arrivals;
    phase.expected += expected;
    phase.delivered += delivered;
    if (phase.arrivals == barrier.arrivals && phase.expected == phase.delivered) {
        barrier.phases.push_back({.firstTask = static_cast<std::uint32_t>(barrier.tasks.size())});
    }
}

// A wait ends when the phase under way has the other parity. The waiter may come as early as it can, when only the
// phases that it knows of are over, so those decide what the wait guarantees.
bool Ordering::wouldBlock(const View& barrier, std::int64_t parity, std::size_t waiter) {
    Barrier* state = find(barrier);
    if (!state) {
        return true;
    }
    const std::uint32_t known = knownPhases(*state, waiter);
    return (known & 1U) == (parity & 1) && known == state->completed();
}

void Ordering::reportEndless(const Barrier& barrier) {
    const BarrierPhase& phase = barrier.phases.back();
    const bool bytes = phase.expected != phase.delivered && phase.arrivals <= barrier.arrivals;
    const std::span<const TaskId> tasks = barrier.tasksOf(barrier.completed());
    m_trace.find({.kind = HazardKind::EndlessWait,
                  .cause = bytes ? Finding::Cause::Bytes : Finding::Cause::Arrivals,
                  .event = now(),
                  .other = tasks.empty() ? 0 : m_trace.tasks[tasks.front()].issue,
                  .buffer = barrier.buffer,
                  .slot = barrier.slot,
                  .count = bytes ? phase.expected : barrier.arrivals,
                  .actual = bytes ? phase.delivered : phase.arrivals});
    noteUse(barrier, 0, static_cast<int>(barrier.completed()));
}

void Ordering::learnOf(const Barrier& barrier, std::uint32_t phase) {
    Clock& clock = m_clocks[partition()];
    std::ranges::transform(clock, barrier.phases[phase].clock, clock.begin(), std::ranges::max);
    for (const TaskId task : barrier.tasksOf(phase)) {
        retire(task);
        // Another partition may have learnt of it in passing, which says less about the schedule.
        Task& seen = m_trace.tasks[task];
        if (seen.asynchronous && !std::exchange(seen.retiredByName, true) &&
            m_trace.events[seen.retire].partition != partition()) {
            seen.retire = now();
        }
    }
}

void Ordering::waitForPhase(const View& barrier, std::int64_t parity) {
    Barrier* state = find(barrier);
    if (!state) {
        m_trace.find({.kind = HazardKind::EndlessWait,
                      .cause = Finding::Cause::Uninitialised,
                      .event = now(),
                      .buffer = barrier.buffer,
                      .slot = slotOf(m_program, barrier)});
        return;
    }
    if (wouldBlock(barrier, parity, partition())) {
        reportEndless(*state);
        return;
    }
    std::uint32_t& known = state->known[partition()];
    if ((known & 1U) == (parity & 1)) {
        learnOf(*state, known++);
    }
    noteUse(*state, 0, static_cast<int>(known) - 1);
}

Ordering::Barrier& Ordering::meetingOf(int number, std::size_t agent) {
    const auto [entry, added] = m_meetings.try_emplace({number < 0 ? 0 : m_program.blockOf(agent), number},
                                                       static_cast<std::uint32_t>(m_barriers.size()));
    return added ? m_barriers.emplace_back(Barrier{.slot = number}) : m_barriers[entry->second];
}

void Ordering::joinMeeting(int number, std::int64_t arrivals, std::int64_t needed) {
    Barrier& barrier = meetingOf(number, partition());
    const std::int64_t before = barrier.phases.back().arrivals;
    if (before + arrivals > needed || (before != 0 && barrier.arrivals != needed)) {
        doubt(fmt::format("the threads that arrive at this barrier do not add up to its count of {}, so which of them "
                          "meet is not known",
                          needed));
        m_trace.mute();
    }
    barrier.arrivals = needed;
    barrier.joined[partition()] = barrier.completed() + 1;
    addArrival(barrier, start(Queue::None, false), std::min(arrivals, needed - before), 0, 0);
}

bool Ordering::isMeetingOpen(int number, std::size_t waiter) {
    const Barrier& barrier = meetingOf(number, waiter);
    return barrier.joined[waiter] == 0 || barrier.joined[waiter] > barrier.completed();
}

void Ordering::waitForMeeting(int number, std::int64_t needed) {
    Barrier& barrier = meetingOf(number, partition());
    if (isMeetingOpen(number, partition())) {
        barrier.arrivals = needed;
        reportEndless(barrier);
        return;
    }
    const std::uint32_t phase = std::exchange(barrier.joined[partition()], 0) - 1;
    learnOf(barrier, phase);
    noteUse(barrier, 0, static_cast<int>(phase));
}

void Ordering::finish() {
    for (const BarrierUse& use : m_trace.barrierUses) {
        const Barrier& barrier = m_barriers[use.barrier];
        const auto next = static_cast<std::uint32_t>(use.phase + 1);
        // Only a wait for a parity can miss its phase.
        if (use.task != 0 || use.buffer < 0 || next >= barrier.completed() ||
            barrier.phases[next].clock[m_trace.events[use.event].partition] >= use.event) {
            continue;
        }
        const EventId last = m_trace.tasks[barrier.tasksOf(next).back()].issue;
        if (last < m_trace.mutedAt) {
            m_trace.find({.kind = HazardKind::EndlessWait,
                          .cause = Finding::Cause::Overtaken,
                          .event = use.event,
                          .other = last,
                          .buffer = use.buffer,
                          .slot = use.slot});
        }
    }
}

} // namespace kdbg::schedule
