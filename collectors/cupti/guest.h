#pragma once

#include "collectors/cupti/guest_records.h"
#include "collectors/cupti/subscription.h"

namespace kdbg::cupti {

/// CUPTI serves one client. A profiler that the program runs itself, such as torch.profiler, Proton or JAX's, is kdbg's
/// guest: its calls end here, and it gets the callbacks and records that CUPTI would have given it.
class Guest {
public:
    Guest(Collector& collector, Subscription& subscription)
        : m_collector(collector), m_cupti(collector.recorder().cupti), m_subscription(subscription),
          m_records(collector.recorder(), collector.activities()) {}

    /// Passes a callback on if the profiler has enabled it, and says whether it has.
    bool tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) const {
        const CUpti_CallbackFunc callback = m_callback.load(std::memory_order_acquire);
        if (!callback || !wants(domain, id)) {
            return false;
        }
        callback(m_user, domain, id, data);
        return true;
    }
    GuestRecords& records() { return m_records; }
    Subscription& subscription() { return m_subscription; }

    // Each of these takes the place of one of CUPTI's functions, and has its parameters.
    CUptiResult subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user);
    CUptiResult subscribeAlone(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user,
                               CUpti_SubscriberParams* parameters);
    CUptiResult unsubscribe(CUpti_SubscriberHandle handle);
    CUptiResult finalize();
    CUptiResult enableCallback(std::uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                               CUpti_CallbackId id);
    CUptiResult enableDomain(std::uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain);
    CUptiResult enableAllDomains(std::uint32_t enable, CUpti_SubscriberHandle handle);
    CUptiResult getCallbackState(std::uint32_t* enabled, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                 CUpti_CallbackId id);
    CUptiResult registerBuffers(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete);
    CUptiResult registerClock(CUpti_TimestampCallbackFunc clock);
    CUptiResult getTimestamp(std::uint64_t* time);
    CUptiResult enableKind(CUpti_ActivityKind kind) { return switchKind(kind, true); }
    CUptiResult disableKind(CUpti_ActivityKind kind) { return switchKind(kind, false); }
    CUptiResult enableKindIn(CUcontext /*context*/, CUpti_ActivityKind kind) { return switchKind(kind, true); }
    CUptiResult disableKindIn(CUcontext /*context*/, CUpti_ActivityKind kind) { return switchKind(kind, false); }
    CUptiResult setAttribute(CUpti_ActivityAttribute attribute, std::size_t* size, void* value) const;
    CUptiResult flush(std::uint32_t flags);
    CUptiResult countDropped(CUcontext context, std::uint32_t stream, std::size_t* dropped);
    CUptiResult enableSampling(CUpti_PCSamplingEnableParams* parameters);

private:
    static constexpr std::size_t kDomainLimit = 16;

    bool wants(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
        return domain < kDomainLimit && id < kCallbackIdLimit && m_wanted[domain][id].load(std::memory_order_relaxed);
    }
    CUptiResult switchKind(CUpti_ActivityKind kind, bool enable);

    Collector& m_collector;
    const Cupti& m_cupti;
    Subscription& m_subscription;
    GuestRecords m_records;
    std::atomic<CUpti_CallbackFunc> m_callback = nullptr;
    void* m_user = nullptr;
    std::array<std::array<std::atomic<bool>, kCallbackIdLimit>, kDomainLimit> m_wanted{};
};

/// Null unless this process is being recorded.
Guest* currentGuest();

/// From now on, the calls that the program makes to any loaded copy of CUPTI go to its Guest, or to `cupti` where they
/// cannot get in kdbg's way. `start` is called before each of the former. Throws std::system_error.
void shareCupti(const Cupti& cupti, void (*start)());

} // namespace kdbg::cupti
