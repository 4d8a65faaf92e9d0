#include "collectors/level_zero/flights.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

namespace kdbg::level_zero {
namespace {

constexpr std::size_t kMostFlightsInLane = 1 << 17;
constexpr std::uint64_t kLongestPause = 1'000'000;

} // namespace

void Flights::launch(const LanePtr& lane, Flight flight) {
    Event& event = *flight.event;
    ++flight.origin->flightsUnderWay;
    if (std::ranges::find(m_busyLanes, lane) == m_busyLanes.end()) {
        m_busyLanes.push_back(lane);
    }
    flight.lane = lane.get();
    event.flight = &lane->flights.emplace_back(std::move(flight));
    event.isClear = false;
}

bool Flights::isFull(const Lane& lane) {
    return lane.flights.size() >= kMostFlightsInLane;
}

Flight* Flights::flightOf(const EventPtr& event) {
    std::unique_lock held(m_recorder.mutex, std::adopt_lock);
    m_readEnded.wait(held, [&] { return !event->flight || !event->flight->isBeingRead; });
    held.release();
    return event->flight;
}

void Flights::sweep(Lane& lane) {
    while (!lane.flights.empty()) {
        if (const EventPtr event = lane.flights.front().event; !event) {
            lane.flights.pop_front();
        } else if (Flight* flight = flightOf(event); flight && !tryLand(*flight)) {
            return;
        }
    }
}

void Flights::sweep() {
    for (const LanePtr& lane : std::vector(m_busyLanes)) {
        sweep(*lane);
    }
    std::erase_if(m_busyLanes, [](const LanePtr& lane) { return lane->flights.empty(); });
}

void Flights::catchUp() {
    sweep();
    const auto isDue = [](const Flight& flight) {
        return flight.isAwaited && flight.ticket->correlation <= flight.lane->lastTimed;
    };
    if (std::ranges::any_of(m_busyLanes, [&](const LanePtr& lane) { return isDue(lane->flights.front()); })) {
        await(isDue, m_recorder.patience);
        forEach(isDue, [](Flight& flight) { flight.isAwaited = false; });
    }
}

ze_result_t Flights::ask(Flight& flight, ze_kernel_timestamp_result_t& stamps) {
    const Api& api = m_recorder.api;
    ze_event_handle_t event = flight.event->handle;
    ze_event_handle_t guard = flight.guard ? flight.guard->handle : nullptr;
    if (!event) {
        return ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
    }
    ze_result_t result = ZE_RESULT_SUCCESS;
    flight.isBeingRead = true;
    {
        const Unlocked unlocked(m_recorder);
        result = guard ? api.zeEventQueryStatus(guard) : ZE_RESULT_SUCCESS;
        // Asked for the timestamps of an event that is not signalled, Intel's driver waits for up to 5 s.
        result = result == ZE_RESULT_SUCCESS ? api.zeEventQueryStatus(event) : result;
        if (result == ZE_RESULT_SUCCESS && flight.hasTimesInEvent()) {
            result = api.zeEventQueryKernelTimestamp(event, &stamps);
        }
    }
    flight.isBeingRead = false;
    m_readEnded.notify_all();
    return result;
}

ze_result_t Flights::read(Flight& flight) {
    ze_kernel_timestamp_result_t stamps{};
    const ze_result_t result = ask(flight, stamps);
    if (result != ZE_RESULT_SUCCESS || !flight.ticket) {
        return result;
    }
    if (flight.snapshot) {
        m_recorder.flag(flight.ticket->correlation, flight.snapshot->store(flight.ticket->correlation, true));
        return result;
    }
    if (flight.stamps) {
        std::memcpy(&stamps, flight.stamps->bytes.data(), sizeof stamps);
    }
    Lane& lane = *flight.lane;
    const bool followsLast = lane.isInOrder && lane.lastTimed < flight.ticket->correlation;
    const auto span = lane.device->spanOf(stamps.global, std::max(flight.ticket->time, followsLast ? lane.lastEnd : 0));
    m_timeline.finish(*flight.ticket, span);
    if (span && lane.lastTimed < flight.ticket->correlation) {
        lane.lastEnd = span->end;
        lane.lastTimed = flight.ticket->correlation;
    }
    return result;
}

bool Flights::tryLand(Flight& flight) {
    const ze_result_t result = read(flight);
    if (result == ZE_RESULT_NOT_READY) {
        return false;
    }
    if (result == ZE_RESULT_ERROR_DEVICE_LOST && !std::exchange(m_isDeviceLost, true)) {
        m_recorder.spool.append(
            spool::RecordType::Fault,
            spool::FieldWriter().add("error", "ZE_RESULT_ERROR_DEVICE_LOST").add("settled", std::uint64_t{0}));
    }
    if (result == ZE_RESULT_SUCCESS) {
        end(flight);
    } else {
        abandon(flight);
    }
    return true;
}

void Flights::settle(Flight& flight, bool wasSeenSignalled) {
    if (wasSeenSignalled) {
        flight.guard.reset();
    }
    if (!tryLand(flight)) {
        abandon(flight);
    }
}

void Flights::abandon(Flight& flight) {
    if (flight.snapshot) {
        flight.snapshot->abandon();
    }
    if (flight.stamps) {
        flight.stamps->isAbandoned = true;
    }
    if (flight.ticket && flight.snapshot) {
        m_recorder.flag(flight.ticket->correlation, flight.snapshot->store(flight.ticket->correlation, false));
    } else if (flight.ticket) {
        m_timeline.finish(*flight.ticket, std::nullopt);
    }
    flight.event->isAbandoned = true;
    end(flight);
}

std::optional<Ticket> Flights::takeOver(Flight& flight) {
    const std::optional<Ticket> ticket = flight.ticket;
    end(flight);
    return ticket;
}

void Flights::end(Flight& flight) {
    --flight.origin->flightsUnderWay;
    flight.event->flight = nullptr;
    flight = {};
}

void Flights::forEach(const Choice& isChosen, const std::function<void(Flight&)>& visit) {
    // Other threads change the lanes during a visit.
    std::vector<EventPtr> events;
    for (const LanePtr& lane : m_busyLanes) {
        for (const Flight& flight : lane->flights) {
            if (flight.event && isChosen(flight)) {
                events.push_back(flight.event);
            }
        }
    }
    for (const EventPtr& event : events) {
        if (Flight* flight = flightOf(event); flight && isChosen(*flight)) {
            visit(*flight);
        }
    }
}

void Flights::settleAll(const Choice& isChosen) {
    forEach(isChosen, [this](Flight& flight) { settle(flight); });
    sweep();
}

void Flights::retire(Origin& origin) {
    if (origin.flightsUnderWay > 0) {
        sweep();
    }
    if (origin.flightsUnderWay == 0) {
        return;
    }
    const auto isOfOrigin = [&origin](const Flight& flight) { return flight.origin == &origin; };
    bool hasWorkEnded = true;
    forEach(isOfOrigin, [&](Flight& flight) {
        if (flight.hasTimesInEvent()) {
            flight.guard.reset();
            hasWorkEnded = tryLand(flight) && hasWorkEnded;
        }
    });
    if (hasWorkEnded) {
        await(isOfOrigin, m_recorder.patience);
    }
    settleAll(isOfOrigin);
}

bool Flights::await(const Choice& isChosen, std::uint64_t nanoseconds) {
    const std::uint64_t start = now();
    while (true) {
        bool haveLanded = true;
        forEach(isChosen, [&](Flight& flight) { haveLanded = haveLanded && tryLand(flight); });
        const std::uint64_t waited = now() - start;
        if (haveLanded || waited >= nanoseconds) {
            return haveLanded;
        }
        // Polling, since the target may destroy an event that the driver was asked to wait for.
        const Unlocked unlocked(m_recorder);
        std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(waited / 8, kLongestPause)));
    }
}

} // namespace kdbg::level_zero
