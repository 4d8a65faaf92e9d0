#include "collectors/level_zero/submission.h"

#include "collectors/common/print_markers.h"

#include <algorithm>
#include <utility>

namespace kdbg::level_zero {
namespace {

thread_local bool isAutotuning = false;

bool resetOurEvents(const Api& api, const List& list) {
    bool areClear = true;
    const auto reset = [&](const EventPtr& event) {
        if (event && event->kind == Event::Kind::Ours) {
            areClear = makeClear(api, *event) && areClear;
        }
    };
    for (const Command& command : list.commands) {
        reset(command.timer);
        reset(command.saved);
        reset(command.snapshotDone);
        if (command.snapshot) {
            command.snapshot->rearm();
        }
    }
    reset(list.end);
    return areClear;
}

} // namespace

void Submission::setAutotuning(bool autotuning) {
    isAutotuning = autotuning;
}

bool Submission::choosesNext(const Recorder& recorder, const Function& function) {
    return function.launchCount && !isAutotuning && *function.launchCount >= recorder.control.firstLaunch &&
           *function.launchCount < recorder.control.endLaunch;
}

void Submission::add(List& list, const Command& command, bool isTimed) {
    Item& item = m_items.emplace_back(&list, &command, std::nullopt, isTimed);
    if (Flight* earlier = command.overwritten ? m_flights.flightOf(command.overwritten) : nullptr;
        earlier && !m_flights.tryLand(*earlier)) {
        detachEarlierFlight(item);
    }
    if (!command.work || !m_recorder.isRecording()) {
        return;
    }
    const Function* function = command.work->function;
    item.isChosen = function && choosesNext(m_recorder, *function);
    if (function && function->launchCount && !isAutotuning) {
        ++*function->launchCount;
    }
    const bool prints = function && function->notes.prints && m_recorder.control.printBufferBytes > 0;
    const std::uint32_t flags =
        (item.isChosen || prints ? spool::Watched : 0U) | (isAutotuning ? spool::AutotuneTrial : 0U);
    item.ticket = m_timeline.issue(*command.work, m_lane->device->ordinal(), m_lane->stream,
                                   flags | (function ? function->flags : 0));
    if (prints) {
        ++m_printers;
        m_printer = item.ticket->correlation;
    }
}

// Each run overwrites the same events, so the last one must have been read.
bool Submission::makeReady(List& list) {
    if (list.overlapLane && list.overlapLane->drains == list.overlapDrains) {
        list.overlapLane = m_lane;
        list.overlapDrains = m_lane->drains;
        return false;
    }
    list.overlapLane.reset();
    const auto isOfList = [&list](const Flight& flight) { return flight.origin == &list; };
    const bool isRepeated = std::ranges::find(m_lists, &list) != m_lists.end();
    if (!isRepeated && (list.flightsUnderWay == 0 || m_flights.await(isOfList, m_recorder.patience)) &&
        resetOurEvents(m_recorder.api, list)) {
        return true;
    }
    m_recorder.warn(spool::kNoTimes,
                    "A command list was submitted again before its last run had ended, so those runs have no times.");
    m_flights.settleAll(isOfList);
    for (Item& item : m_items) {
        item.isTimed = item.isTimed && item.list != &list;
    }
    list.overlapLane = m_lane;
    list.overlapDrains = m_lane->drains;
    return false;
}

void Submission::add(List& list) {
    const bool isTimed = list.isLeftAlone || makeReady(list);
    m_lists.push_back(&list);
    for (const Command& command : list.commands) {
        add(list, command, isTimed);
    }
    m_items.emplace_back(&list, nullptr, std::nullopt, isTimed);
}

void Submission::begin() {
    if (m_printers > 1) {
        m_recorder.warn(spool::kPrintsUntied,
                        "Several kernels that print were submitted together, so their lines are not tied to launches.");
    }
    if (m_printers == 1 && !m_lane->hasStalled && collector::canMarkPrints(m_recorder)) {
        collector::markPrintsBegin(m_recorder, m_printer);
    } else {
        m_printers = 0;
    }
}

// Once the overwrite has been submitted, the event's times may be those of the wrong work.
void Submission::detachEarlierFlight(Item& item) {
    Flight* earlier = item.command->overwritten ? m_flights.flightOf(item.command->overwritten) : nullptr;
    if (!earlier) {
        return;
    }
    const bool canSave = item.command->saved && !item.savedTicket && earlier->lane->device == m_lane->device;
    const std::optional<Ticket> ticket = Flights::takeOver(*earlier);
    if (canSave) {
        item.savedTicket = ticket;
    } else if (ticket) {
        m_timeline.finish(*ticket, std::nullopt);
        m_recorder.warn(spool::kNoTimes,
                        "Some work has no times, since its event was used again before it could be read.");
    }
}

bool Submission::follow(const Item& item, const EventPtr& event, Flight flight) {
    if (event && item.isTimed) {
        flight.event = event;
        flight.origin = item.list;
        m_flights.launch(m_lane, std::move(flight));
    } else if (event) {
        event->isClear = false;
        event->isAbandoned = true;
    }
    return event && item.isTimed;
}

void Submission::commit() {
    for (Item& item : m_items) {
        if (item.command) {
            commitTimes(item);
            commitSnapshot(item);
        } else {
            follow(item, item.list->end, {});
        }
    }
}

void Submission::commitTimes(Item& item) {
    const Command& command = *item.command;
    detachEarlierFlight(item);
    if (!follow(item, command.saved, {.ticket = item.savedTicket, .stamps = command.savedStamps}) && item.savedTicket) {
        m_timeline.finish(*item.savedTicket, std::nullopt);
    }

    const bool mayBeOld = command.timer && !command.timer->isClear && !command.timer->isCounterBased;
    const EventPtr& guard = command.guard ? command.guard : item.list->end;
    const bool isFollowed = (!mayBeOld || guard) &&
                            follow(item, command.timer, {.ticket = item.ticket, .guard = mayBeOld ? guard : nullptr});
    if (!isFollowed && item.ticket) {
        m_timeline.finish(*item.ticket, std::nullopt);
    }
    if (command.overwritten) {
        command.overwritten->isClear = false;
    }
    follow(item, command.guard, {});
}

void Submission::commitSnapshot(const Item& item) {
    const Command& command = *item.command;
    const std::optional<Ticket> chosen = item.isChosen ? item.ticket : std::nullopt;
    const bool isAwaited = chosen && command.timer && command.timer->kind != Event::Kind::Ours;
    if (follow(item, command.snapshotDone, {.ticket = chosen, .snapshot = command.snapshot, .isAwaited = isAwaited})) {
        return;
    }
    if (command.snapshot) {
        command.snapshot->abandon();
    }
    if (chosen) {
        m_recorder.flag(chosen->correlation, command.isOverBudget ? spool::SnapshotOverBudget : spool::SnapshotFailed);
    }
}

void Submission::refuse() {
    for (Item& item : m_items) {
        if (const std::optional<Ticket> ticket = std::exchange(item.ticket, std::nullopt)) {
            m_recorder.flag(ticket->correlation, spool::Refused);
        }
    }
    m_printers = 0;
}

void Submission::cancel() {
    refuse();
    for (const Item& item : m_items) {
        if (item.savedTicket) {
            m_timeline.finish(*item.savedTicket, std::nullopt);
        }
    }
}

// The driver prints, through C's stdout, when the host waits.
void Submission::endPrinting(const std::function<ze_result_t(std::uint64_t)>& wait) {
    ze_result_t result = ZE_RESULT_SUCCESS;
    {
        const Unlocked unlocked(m_recorder);
        result = wait(m_recorder.patience);
    }
    m_recorder.flag(m_printer, spool::Synchronised);
    if (result == ZE_RESULT_SUCCESS) {
        collector::markPrintsEnd(m_recorder, m_printer);
    } else {
        m_lane->hasStalled = true;
        m_recorder.warn(spool::kPrintsUntied,
                        "A kernel that prints did not end in time, so lines from its queue are not tied to launches.");
    }
}

} // namespace kdbg::level_zero
