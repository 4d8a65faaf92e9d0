#pragma once

#include "collectors/level_zero/snapshot.h"
#include "collectors/level_zero/timeline.h"

#include <condition_variable>
#include <functional>

namespace kdbg::level_zero {

struct Lane;

/// What flights come from: a command list.
struct Origin {
    std::size_t flightsUnderWay = 0;
};

/// Something that was submitted, and that the collector must read once an event is signalled.
struct Flight {
    /// Null once the flight has landed.
    EventPtr event;
    Lane* lane = nullptr;
    Origin* origin = nullptr;
    /// Absent where nothing is to be recorded, and the event is only wanted back.
    std::optional<Ticket> ticket;
    /// If set, `event` may still show an old signal until this one is signalled too.
    EventPtr guard;
    /// If set, the device copies the timestamps here, from an event that it is about to overwrite.
    HostBufferPtr stamps;
    /// If set, this is what is to be stored, and not times.
    std::shared_ptr<Snapshot> snapshot;
    /// The target can see the launch end before its snapshot has, and might then change the memory.
    bool isAwaited = false;
    /// A thread is asking the driver about it, without the mutex. Until that is over, no other may touch the flight.
    bool isBeingRead = false;

    bool hasTimesInEvent() const { return ticket && !stamps && !snapshot; }
};

/// A queue or an immediate list: one stream of the timeline.
struct Lane {
    std::shared_ptr<Context> context;
    Device* device = nullptr;
    std::uint32_t stream = 0;
    bool isInOrder = false;
    /// In the order of submission.
    std::deque<Flight> flights;
    std::uint64_t lastEnd = 0;
    std::uint32_t lastTimed = 0;
    /// How often the target has waited for all of its work.
    std::uint64_t drains = 0;
    /// A wait for a printing kernel ran out here, so no other is tried.
    bool hasStalled = false;
    /// Of the last submission to a queue.
    ze_fence_handle_t lastFence = nullptr;
};
using LanePtr = std::shared_ptr<Lane>;

/// Reads flights as they land. Whatever cannot be read is recorded as having no times; nothing is dropped.
/// The driver may take seconds to answer, so every function that reads or waits lets go of the recorder's mutex.
class Flights {
public:
    Flights(Recorder& recorder, Timeline& timeline) : m_recorder(recorder), m_timeline(timeline) {}

    /// The event must have no other flight.
    void launch(const LanePtr& lane, Flight flight);
    /// A device that never answers must not make memory grow for ever.
    static bool isFull(const Lane& lane);

    /// Reads the oldest flights of each lane, as far as they have landed.
    void sweep();
    /// After the target has waited: also waits for the snapshots of launches that it may now have seen end.
    void catchUp();

    /// The event's flight, once no other thread is reading it, or null. The functions that take a flight need it from
    /// here, since the target must not reset, reuse or destroy an event during a query.
    Flight* flightOf(const EventPtr& event);
    /// Returns whether it has landed. If so, the flight may be gone.
    bool tryLand(Flight& flight);
    /// The last chance to read it. If the target has seen its event signalled, its guard does not matter.
    void settle(Flight& flight, bool wasSeenSignalled = false);
    using Choice = std::function<bool(const Flight&)>;
    void settleAll(const Choice& isChosen);
    /// Waits, within the bound, for the chosen flights. Returns whether all have landed.
    bool await(const Choice& isChosen, std::uint64_t nanoseconds);
    /// Before a list is reset or destroyed. What the collector appended after the target's work may still be running.
    void retire(Origin& origin);
    /// Ends a flight unread, since its event is being overwritten. The caller takes charge of its ticket.
    static std::optional<Ticket> takeOver(Flight& flight);

private:
    void sweep(Lane& lane);
    ze_result_t ask(Flight& flight, ze_kernel_timestamp_result_t& stamps);
    ze_result_t read(Flight& flight);
    void abandon(Flight& flight);
    static void end(Flight& flight);
    void forEach(const Choice& isChosen, const std::function<void(Flight&)>& visit);

    Recorder& m_recorder;
    Timeline& m_timeline;
    /// Those that have flights.
    std::vector<LanePtr> m_busyLanes;
    std::condition_variable m_readEnded;
    bool m_isDeviceLost = false;
};

} // namespace kdbg::level_zero
