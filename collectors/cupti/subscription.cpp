#include "collectors/cupti/subscription.h"

#include <stdexcept>

namespace kdbg::cupti {

void Subscription::begin() {
    const Cupti& cupti = m_collector.recorder().cupti;
    cupti.check(cupti.cuptiActivityRegisterTimestampCallback(now));
    cupti.check(cupti.cuptiActivityRegisterCallbacks(m_callbacks.onBufferWanted, m_callbacks.onBufferFilled));
    const CallRoles& roles = m_collector.roles();
    for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CB_DOMAIN_DRIVER_API}) {
        for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
            if (!roles.needs(domain, id)) {
                continue;
            }
            const CUptiResult result = cupti.cuptiEnableCallback(1, m_handle, domain, id);
            // An older CUPTI does not know all of the others.
            if (domain == CUPTI_CB_DOMAIN_RESOURCE || roles.of(id) == CallRole::Launch) {
                cupti.check(result);
            }
        }
    }
    m_collector.resume();
}

void Subscription::giveWay() {
    const std::scoped_lock turn(m_collector.activities().flushTurn());
    Recorder& recorder = m_collector.recorder();
    m_collector.suspend();
    recorder.cupti.cuptiUnsubscribe(m_handle);
    recorder.cupti.cuptiFinalize();
    m_gapStart = now();
    endGap();
    recorder.warn(spool::kNotRecorded,
                  "The program started a profiler that needs CUPTI for itself, so kdbg gave way. GPU work from the "
                  "time that it ran is missing here, and the timeline marks that gap.");
}

void Subscription::resume() {
    if (!hasGivenWay()) {
        return;
    }
    const std::scoped_lock turn(m_collector.activities().flushTurn());
    Recorder& recorder = m_collector.recorder();
    const Cupti& cupti = recorder.cupti;
    if (cupti.cuptiSubscribe(&m_handle, m_callbacks.onCall, nullptr) != CUPTI_SUCCESS) {
        return; // Another subscriber is still there, and will leave in its turn.
    }
    // The profiler's buffers must go back to it, and not to us.
    cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    try {
        begin();
        endGap();
        m_gapStart = 0;
    } catch (const std::runtime_error& error) {
        cupti.cuptiUnsubscribe(m_handle);
        recorder.warn(spool::kNotRecorded,
                      std::string("CUPTI did not take kdbg back after the program's own profiler had stopped (") +
                          error.what() + "), so later GPU work is missing too.");
    }
}

void Subscription::endGap() {
    if (hasGivenWay()) {
        m_collector.recorder().spool.append(spool::RecordType::Gap, {spool::bytesOf(spool::Gap{m_gapStart, now()})});
    }
}

} // namespace kdbg::cupti
