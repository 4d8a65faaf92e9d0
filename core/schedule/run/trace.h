#pragma once

#include "core/schedule/program/program.h"

#include <algorithm>

/// What one run of a program did. Position 0 of its events, tasks and instances stands for none.
namespace kdbg::schedule {

using EventId = std::uint32_t;
using TaskId = std::uint32_t;

/// A value for each of the program's inputs.
struct Scenario {
    std::vector<std::int64_t> values;
    /// Unless it is 0, it seeds the choice, each time that data is read in a loop, between its value and 0.
    std::uint32_t noise = 0;

    bool operator==(const Scenario&) const = default;
};

/// One run of one instruction.
struct Occurrence {
    std::uint32_t instruction = 0;
    /// The run of the innermost loop around it, and the trip of that.
    std::uint32_t instance = 0;
    int trip = 0;
    /// Here and in a Task, it counts on through the blocks of a cluster.
    std::uint8_t partition = 0;
    bool masked = false;
    /// A masked copy whose zeros are what the kernel asked for.
    bool padding = false;
    std::int16_t slot = -1;
    /// Of the first element that a load or a prefetch names.
    std::int64_t address = 0;
};

/// One run of one loop.
struct Instance {
    int loop = -1;
    int trips = 0;
    /// Its own event, the first event after it, and the first that can belong to its prologue.
    EventId begin = 0;
    EventId end = 0;
    EventId windowBegin = 0;
    /// For each trip, a hash of the slots, phases and predicates that it used.
    std::vector<std::uint64_t> signatures;
};

/// For each agent, one of its events.
using Clock = std::array<EventId, kMostAgents>;

/// Work that others may have to wait for: an access to memory, or an arrival.
struct Task {
    EventId issue = 0;
    EventId retire = 0;
    std::uint8_t partition = 0;
    Queue queue = Queue::None;
    bool asynchronous = false;
    /// `retire` is a wait for a barrier that it signals itself.
    bool retiredByName = false;
    /// Its place among its queue's tasks, its group, and the machine instructions up to its end.
    std::uint32_t place = 0;
    std::int64_t group = 0;
    std::int64_t instructions = 0;
    /// The event from which each partition has seen that it is done, or 0.
    Clock seenDone{};
};

struct Touch {
    EventId event = 0;
    TaskId task = 0;
    View view;
    bool writes = false;
    /// For a read, the write whose data it finds.
    EventId source = 0;
};

/// An arrival on a barrier, or a wait for it.
struct BarrierUse {
    EventId event = 0;
    /// The arriving task; 0 for a wait.
    TaskId task = 0;
    std::uint32_t barrier = 0;
    /// -1 for a named or a cluster barrier, whose number is then in `slot`.
    int buffer = 0;
    int slot = 0;
    /// The phase that it adds to or waits for; -1 is the one before the first.
    int phase = 0;
};

/// One occurrence of a hazard.
struct Finding {
    enum class Cause : std::uint8_t {
        None,
        LooseWait,   ///< `wait` should leave only `count` in flight.
        MissingWait, ///< None comes in between; one that leaves `count` would do.
        Uncommitted,
        Skipped,   ///< The data of `other` is never read.
        Stale,     ///< The data of `other` is older than what was read before.
        Masked,    ///< `other` was masked off.
        Bytes,     ///< The phase expects `count` bytes and gets `actual`.
        Arrivals,  ///< The phase needs `count` arrivals and gets `actual`.
        Overtaken, ///< The next phase can end before the wait does.
        Uninitialised,
        Freed,
    };

    HazardKind kind = HazardKind::ReadBeforeComplete;
    Cause cause = Cause::None;
    EventId event = 0;
    EventId other = 0;
    TaskId task = 0;
    /// The buffer and slot of `event`, and the slot of `other`.
    int buffer = -1;
    int slot = -1;
    int otherSlot = -1;
    /// An instruction.
    std::uint32_t wait = 0;
    std::int64_t count = 0;
    std::int64_t actual = 0;
};

struct Trace {
    std::vector<Occurrence> events{{}};
    std::vector<Instance> instances{{}};
    std::vector<Task> tasks{{}};
    std::vector<BarrierUse> barrierUses;
    /// Only in a recorded run.
    std::vector<Edge> edges;
    std::vector<Touch> touches;

    std::vector<Finding> findings;
    /// Reads of an accumulator that nothing has written, because its loop made no trips. No schedule could mend that.
    std::vector<Finding> emptySums;
    /// The first thing that the run could not follow.
    std::string doubt;
    /// From here on the run is only good for drawing: what it finds may come from its own guesses.
    EventId mutedAt = UINT32_MAX;
    /// The inputs break an assumption, or divide by zero.
    bool infeasible = false;
    bool finished = false;
    std::uint64_t steps = 0;

    void find(const Finding& finding) {
        // A loop repeats its hazards on every trip.
        constexpr std::size_t kMostFindings = 2000;
        if (finding.event < mutedAt && findings.size() < kMostFindings) {
            findings.push_back(finding);
        }
    }

    void noteDoubt(EventId event, std::string_view reason) {
        if (doubt.empty() && event < mutedAt) {
            doubt = reason;
        }
    }

    void mute() { mutedAt = std::min(mutedAt, static_cast<EventId>(events.size())); }
};

/// What all runs so far have seen of one instruction.
struct Coverage {
    bool ran = false;
    /// For one that chooses: whether it has gone each way, and the trip at which it is heading for the other.
    std::uint8_t outcomes = 0;
    std::int64_t horizon = 0;
    std::int64_t lastGap = 0;
    std::uint32_t lastInstance = 0;
};

struct RunSettings {
    Tier tier = Tier::Check;
    std::uint64_t budget = 3'000'000;
    /// One for each instruction, or null.
    std::vector<Coverage>* coverage = nullptr;
    /// Runs this wait with another count; a barrier wait, with the other parity.
    std::uint32_t patchedWait = UINT32_MAX;
    std::int64_t patchedCount = 0;
};

Trace run(const ir::Module& module, const Program& program, const Scenario& scenario, const RunSettings& settings);

/// For each loop, the most trips that a run of it made; -1 if it was not reached.
std::vector<int> tripsOf(const Program& program, const Trace& trace);

inline int slotOf(const Program& program, const View& view) {
    const BufferCode& buffer = program.buffers[view.buffer];
    return static_cast<int>(std::uint64_t{view.begin} * static_cast<std::uint64_t>(buffer.description.slots) /
                            buffer.elements);
}

} // namespace kdbg::schedule
