#include "collectors/cupti/guest.h"

namespace kdbg::cupti {

CUptiResult Guest::subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user) {
    if (!handle) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    if (m_callback) {
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    m_user = user;
    m_callback = callback;
    *handle = m_subscription.handle();
    return CUPTI_SUCCESS;
}

// This subscriber may go on to choose the fields of its records, which CUPTI does not mix with the ordinary ones.
CUptiResult Guest::subscribeAlone(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user,
                                  CUpti_SubscriberParams* parameters) {
    if (m_callback || !m_collector.activities().guestKinds().empty()) {
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    m_subscription.giveWay();
    m_records.reset();
    const CUptiResult result = m_cupti.cuptiSubscribe_v2(handle, callback, user, parameters);
    if (result != CUPTI_SUCCESS) {
        m_subscription.resume();
    }
    return result;
}

CUptiResult Guest::unsubscribe(CUpti_SubscriberHandle handle) {
    if (m_callback.exchange(nullptr)) {
        enableAllDomains(0, handle);
    }
    return CUPTI_SUCCESS;
}

CUptiResult Guest::finalize() {
    unsubscribe(m_subscription.handle());
    for (const CUpti_ActivityKind kind : m_collector.activities().guestKinds()) {
        switchKind(kind, false);
    }
    m_records.reset();
    return CUPTI_SUCCESS;
}

CUptiResult Guest::enableCallback(std::uint32_t enable, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain domain,
                                  CUpti_CallbackId id) {
    if (domain >= kDomainLimit || id >= kCallbackIdLimit) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    m_wanted[domain][id] = enable != 0;
    return m_collector.roles().needs(domain, id)
               ? CUPTI_SUCCESS
               : m_cupti.cuptiEnableCallback(enable, m_subscription.handle(), domain, id);
}

CUptiResult Guest::enableDomain(std::uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
    if (domain >= kDomainLimit) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    // Disabling one of these as a whole would take kdbg's own callbacks too.
    if (enable == 0 && (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RESOURCE)) {
        for (CUpti_CallbackId id = 0; id < kCallbackIdLimit; ++id) {
            if (wants(domain, id)) {
                enableCallback(0, handle, domain, id);
            }
        }
        return CUPTI_SUCCESS;
    }
    for (std::atomic<bool>& isWanted : m_wanted[domain]) {
        isWanted = enable != 0;
    }
    return m_cupti.cuptiEnableDomain(enable, m_subscription.handle(), domain);
}

CUptiResult Guest::enableAllDomains(std::uint32_t enable, CUpti_SubscriberHandle handle) {
    for (int domain = CUPTI_CB_DOMAIN_DRIVER_API; domain < CUPTI_CB_DOMAIN_SIZE; ++domain) {
        enableDomain(enable, handle, static_cast<CUpti_CallbackDomain>(domain));
    }
    return CUPTI_SUCCESS;
}

CUptiResult Guest::getCallbackState(std::uint32_t* enabled, CUpti_SubscriberHandle /*handle*/,
                                    CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (!enabled) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    *enabled = wants(domain, id) ? 1 : 0;
    return CUPTI_SUCCESS;
}

CUptiResult Guest::registerBuffers(CUpti_BuffersCallbackRequestFunc request,
                                   CUpti_BuffersCallbackCompleteFunc complete) {
    if (!request || !complete) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    m_records.setCallbacks(request, complete);
    return CUPTI_SUCCESS;
}

CUptiResult Guest::registerClock(CUpti_TimestampCallbackFunc clock) {
    if (!clock) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    m_records.setClock(clock);
    return CUPTI_SUCCESS;
}

CUptiResult Guest::getTimestamp(std::uint64_t* time) {
    if (!time) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    *time = m_records.readClock();
    return CUPTI_SUCCESS;
}

CUptiResult Guest::switchKind(CUpti_ActivityKind kind, bool enable) {
    const CUptiResult result = m_collector.activities().setGuestKind(kind, enable);
    if (result != CUPTI_SUCCESS) {
        return result;
    }
    m_records.noteKind(kind, enable);
    if (enable && kind == CUPTI_ACTIVITY_KIND_KERNEL) {
        m_collector.recorder().warn(spool::kDisturbed,
                                    "The program's own profiler made kernels run one at a time while it was on.");
    } else if (enable && kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
        m_collector.recorder().warn(spool::kNotRecorded, "The program's own profiler timed graphs as a whole, so the "
                                                         "kernels of graphs that ran meanwhile are missing.");
    }
    return result;
}

// The buffers that CUPTI fills are kdbg's, so how they are handed out is not the profiler's to choose.
CUptiResult Guest::setAttribute(CUpti_ActivityAttribute attribute, std::size_t* size, void* value) const {
    const bool isOurs = attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER ||
                        attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER;
    return isOurs ? CUPTI_SUCCESS : m_cupti.cuptiActivitySetAttribute(attribute, size, value);
}

CUptiResult Guest::flush(std::uint32_t flags) {
    const std::scoped_lock turn(m_collector.activities().flushTurn());
    m_collector.activities().flush((flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0);
    m_records.flush();
    return CUPTI_SUCCESS;
}

CUptiResult Guest::countDropped(CUcontext /*context*/, std::uint32_t /*stream*/, std::size_t* dropped) {
    if (!dropped) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    *dropped = m_records.takeDropped() + m_collector.activities().takeDroppedForGuest();
    return CUPTI_SUCCESS;
}

// A context has one set of counters.
CUptiResult Guest::enableSampling(CUpti_PCSamplingEnableParams* parameters) {
    if (parameters) {
        m_collector.sampler().giveWay(parameters->ctx);
    }
    return m_cupti.cuptiPCSamplingEnable(parameters);
}

} // namespace kdbg::cupti
