#pragma once

#include "core/schedule/run/trace.h"

#include <map>

namespace kdbg::schedule {

/// What each partition is sure has happened. It learns only through its waits, so what holds here holds in every
/// interleaving, whichever one the run took. Each call acts for the partition of the trace's last event.
class Ordering {
public:
    Ordering(const ir::Module& module, const Program& program, Trace& trace)
        : m_module(module), m_program(program), m_trace(trace), m_clocks(program.agents()), m_queues(program.agents()) {
    }

    void fork(std::size_t parent, std::size_t child);
    void join(std::size_t parent, std::size_t child);

    /// A task of the last event. One that is not asynchronous is done at once, with all before it in its queue.
    TaskId start(Queue queue, bool asynchronous, std::int64_t instructions = 0);
    /// Closes a group. Gives the number of groups so far, which a token holds.
    std::int64_t commit();
    void wait(const Instruction& instruction, std::int64_t count, std::int64_t token);

    bool isDone(TaskId task) const { return isDone(task, partition()); }
    /// Adds to a finding which counting wait should have retired its task, if one should.
    void explain(Finding& finding) const;
    /// Whether the task is only not known to be done because of an estimate.
    bool restsOnEstimate(TaskId task) const;

    void initialise(const View& barrier, std::int64_t arrivals);
    void invalidate(const View& barrier);
    bool isInitialised(const View& barrier) { return find(barrier) != nullptr; }
    /// `expected` bytes are announced, and `delivered` ones come.
    void arrive(const View& barrier, TaskId task, std::int64_t arrivals, std::int64_t expected, std::int64_t delivered);
    /// Asked before the wait has an event.
    bool wouldBlock(const View& barrier, std::int64_t parity, std::size_t waiter);
    /// Reports a hazard if it would block.
    void waitForPhase(const View& barrier, std::int64_t parity);

    /// Arrives at a named barrier, or with a negative number a cluster barrier, which opens at a count of `needed`.
    void joinMeeting(int number, std::int64_t arrivals, std::int64_t needed);
    /// Whether the phase in which the waiter last arrived is still under way.
    bool isMeetingOpen(int number, std::size_t waiter);
    /// Reports a hazard if it is.
    void waitForMeeting(int number, std::int64_t needed);

    /// Reports the waits that can miss their phase.
    void finish();

private:
    struct WaitRecord {
        EventId event = 0;
        std::int64_t issued = 0;
    };

    struct TaskQueue {
        std::vector<TaskId> tasks;
        std::vector<WaitRecord> waits;
        std::int64_t groups = 0;
        std::int64_t instructions = 0;
        bool estimated = false;
        /// For each partition, how many of the tasks it has seen done.
        std::array<std::uint32_t, kMostAgents> seen{};
    };

    struct BarrierPhase {
        /// Its tasks are those of the barrier from here up to the next phase's.
        std::uint32_t firstTask = 0;
        std::int64_t arrivals = 0;
        std::int64_t expected = 0;
        std::int64_t delivered = 0;
        /// What its arrivals knew.
        Clock clock{};
    };

    struct Barrier {
        /// As in BarrierUse.
        int buffer = -1;
        int slot = 0;
        std::int64_t arrivals = 1;
        std::vector<TaskId> tasks;
        /// The last is under way.
        std::vector<BarrierPhase> phases{{}};
        /// For each partition, how many phases it knows to be over.
        std::array<std::uint32_t, kMostAgents> known{};

        /// Of a named or a cluster barrier: for each partition, 1 + the phase that it has yet to wait for, or 0.
        std::array<std::uint32_t, kMostAgents> joined{};

        std::uint32_t completed() const { return static_cast<std::uint32_t>(phases.size() - 1); }
        std::span<const TaskId> tasksOf(std::uint32_t phase) const;
    };

    EventId now() const { return static_cast<EventId>(m_trace.events.size() - 1); }
    std::size_t partition() const { return m_trace.events.back().partition; }
    TaskQueue& queueOf(std::size_t owner, Queue queue) { return m_queues[owner][static_cast<std::size_t>(queue)]; }
    bool isDone(TaskId task, std::size_t observer) const;
    void retire(TaskId task);
    void stamp(TaskId task);

    /// Null if it is not initialised.
    Barrier* find(const View& barrier);
    std::uint32_t knownPhases(Barrier& barrier, std::size_t observer) const;
    void checkArrivalOrder(Barrier& barrier, TaskId task);
    Barrier& meetingOf(int number, std::size_t agent);
    void addArrival(Barrier& barrier, TaskId task, std::int64_t arrivals, std::int64_t expected,
                    std::int64_t delivered);
    void learnOf(const Barrier& barrier, std::uint32_t phase);
    void noteUse(const Barrier& barrier, TaskId task, int phase);
    void reportEndless(const Barrier& barrier);
    void doubt(std::string_view reason);

    const ir::Module& m_module;
    const Program& m_program;
    Trace& m_trace;
    std::vector<Clock> m_clocks;
    std::vector<std::array<TaskQueue, kQueues>> m_queues;
    std::vector<Barrier> m_barriers;
    std::map<View::Place, std::uint32_t> m_live;
    /// By block and number.
    std::map<std::pair<int, int>, std::uint32_t> m_meetings;
};

} // namespace kdbg::schedule
