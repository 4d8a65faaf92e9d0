#include "collectors/level_zero/append.h"

#include <algorithm>

namespace kdbg::level_zero {
namespace {

/// Null if it cannot be done.
EventPtr appendMarker(const Api& api, const List& list) {
    EventPtr marker = list.context->takeEvent();
    return marker && api.zeCommandListAppendBarrier(list.handle, marker->handle, 0, nullptr) == 0 ? marker : nullptr;
}

} // namespace

Append::Append(Recorder& recorder, Timeline& timeline, Flights& flights, List& list, const AppendCall& call,
               EventPtr event)
    : m_recorder(recorder), m_flights(flights), m_list(list), m_call(call), m_event(std::move(event)) {
    if (m_event && m_event->canBeBorrowed()) {
        m_command.overwritten = m_event;
    }
    if (list.lane) {
        m_submission.emplace(recorder, timeline, flights, list.lane);
    }
}

void Append::saveEarlierTimes() {
    if (!m_command.overwritten || !m_list.computes) {
        return;
    }
    // A reset is sure to follow the earlier work. A signal is so only within one list.
    if (m_list.lane) {
        Flight* earlier = m_flights.flightOf(m_event);
        if (!earlier || m_flights.tryLand(*earlier) || (!m_call.isReset && earlier->lane != m_list.lane.get())) {
            return;
        }
    } else if (!m_call.isReset && m_event->recording != m_list.recording) {
        return;
    }
    m_event->recording = 0;
    const Api& api = m_recorder.api;
    try {
        m_command.savedStamps = m_list.context->allocate(sizeof(ze_kernel_timestamp_result_t));
        check(api.zeCommandListAppendBarrier(m_list.handle, nullptr, 0, nullptr), "zeCommandListAppendBarrier");
        check(api.zeCommandListAppendQueryKernelTimestamps(
                  m_list.handle, 1, m_call.event, m_command.savedStamps->bytes.data(), nullptr, nullptr, 0, nullptr),
              "zeCommandListAppendQueryKernelTimestamps");
        m_command.saved = appendMarker(api, m_list);
        m_command.savedStamps->isAbandoned = !m_command.saved;
    } catch (const std::runtime_error& error) {
        m_recorder.warn(spool::kNoTimes, std::string("Times could not be saved from an event that is used again: ") +
                                             error.what() + '.');
    }
}

void Append::takeSnapshot(const Kernel& kernel, std::string_view description) {
    // A regular list may be run again, once the launches that were chosen have come.
    const Function& function = *kernel.function;
    const bool isWanted = m_list.lane ? Submission::choosesNext(m_recorder, function)
                                      : function.launchCount && *function.launchCount < m_recorder.control.endLaunch;
    if (!isWanted || (m_event && m_event->kind == Event::Kind::Foreign)) {
        return;
    }
    try {
        std::vector<Argument> arguments = argumentsOf(kernel, *m_list.context, description);
        m_command.isOverBudget = !Snapshot::fits(m_recorder, *m_list.context, arguments);
        if (m_command.isOverBudget) {
            return;
        }
        m_command.snapshot = std::make_shared<Snapshot>(m_recorder, *m_list.context, std::move(arguments));
        {
            // A synchronous list blocks here until the launch's events are signalled.
            const Unlocked unlocked(m_recorder);
            m_command.snapshot->appendBefore(m_list.handle, *m_call.waitCount, *m_call.waits);
        }
        m_command.snapshotDone = m_list.context->takeEvent();
    } catch (const std::runtime_error& error) {
        m_recorder.warn(spool::kSnapshotMissed, std::string("A snapshot failed: ") + error.what() + '.');
    }
}

void Append::time() {
    if (m_event && m_event->kind == Event::Kind::Foreign) {
        m_recorder.warn(spool::kNoTimes,
                        "Some work has no times, since it signals an event that may be timed by another process, or "
                        "that was made in a way that kdbg does not follow.");
    } else if (m_event && (m_event->kind == Event::Kind::Timed ||
                           (m_event->kind == Event::Kind::Upgraded && !m_command.snapshot))) {
        m_command.timer = m_event;
        m_event->recording = m_list.recording;
    } else if (EventPtr ours = m_list.context->takeEvent()) {
        m_command.timer = std::move(ours);
    } else {
        m_recorder.warn(spool::kNoTimes, "Some work has no times, since the driver would make no event for it.");
    }
}

void Append::begin() {
    if (m_submission) {
        m_submission->add(m_list, m_command);
        m_submission->begin();
    }
    // Last, so that a failure above leaves the target's call as it was.
    if (m_command.timer && m_command.timer != m_event) {
        m_owesSignal = m_event != nullptr;
        *m_call.event = m_command.timer->handle;
    }
}

void Append::appendFollowers() {
    const Api& api = m_recorder.api;
    if (m_command.snapshotDone) {
        try {
            m_command.snapshot->appendAfter(m_list.handle, *m_command.snapshotDone);
        } catch (const std::runtime_error& error) {
            m_command.snapshotDone.reset();
            m_recorder.warn(spool::kSnapshotMissed, std::string("A snapshot failed: ") + error.what() + '.');
        }
    }
    if (m_owesSignal) {
        const ze_result_t result = m_list.isInOrder
                                       ? api.zeCommandListAppendSignalEvent(m_list.handle, m_event->handle)
                                       : api.zeCommandListAppendBarrier(m_list.handle, m_event->handle, 0, nullptr);
        if (result != ZE_RESULT_SUCCESS) {
            m_recorder.warn(spool::kDisturbed,
                            "The driver refused to signal one of the program's events, which may have made it hang.");
        }
    } else if (m_list.lane && m_event && m_command.timer == m_event && !m_event->isClear && !m_event->isCounterBased) {
        m_command.guard = appendMarker(api, m_list);
    }
}

void Append::finish(ze_result_t result) {
    if (result == ZE_RESULT_SUCCESS) {
        appendFollowers();
    } else {
        // What went before the command is in the list all the same.
        m_command.work.reset();
        m_command.timer.reset();
        m_command.snapshotDone.reset();
    }
    if (!m_submission) {
        m_list.commands.push_back(std::move(m_command));
        return;
    }
    if (result != ZE_RESULT_SUCCESS) {
        m_submission->refuse();
    }
    m_submission->commit();
    if (m_submission->isPrinting()) {
        waitForPrints();
    }
}

void Append::waitForPrints() {
    const Api& api = m_recorder.api;
    m_submission->endPrinting([&](std::uint64_t timeout) {
        // Before specification 1.6, only an event can be waited for.
        ze_result_t result = api.zeCommandListHostSynchronize ? api.zeCommandListHostSynchronize(m_list.handle, timeout)
                                                              : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
        if (result != ZE_RESULT_SUCCESS && result != ZE_RESULT_NOT_READY && m_command.timer) {
            result = api.zeEventHostSynchronize(m_command.timer->handle, timeout);
        }
        return result;
    });
}

void appendEnd(const Api& api, List& list) {
    const bool borrows = std::ranges::any_of(list.commands, [](const Command& command) {
        return command.timer && command.timer->kind != Event::Kind::Ours && !command.timer->isCounterBased;
    });
    if (borrows && !list.end) {
        list.end = appendMarker(api, list);
    }
}

} // namespace kdbg::level_zero
