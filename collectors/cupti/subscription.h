#pragma once

#include "collectors/cupti/collector.h"

namespace kdbg::cupti {

/// kdbg's place as the one subscriber that CUPTI allows.
class Subscription {
public:
    struct Callbacks {
        CUpti_CallbackFunc onCall;
        CUpti_BuffersCallbackRequestFunc onBufferWanted;
        CUpti_BuffersCallbackCompleteFunc onBufferFilled;
    };

    /// `handle` is subscribed with `callbacks.onCall`.
    Subscription(Collector& collector, CUpti_SubscriberHandle handle, const Callbacks& callbacks)
        : m_collector(collector), m_handle(handle), m_callbacks(callbacks) {}

    /// Starts the callbacks and the timing. Throws std::runtime_error.
    void begin();
    CUpti_SubscriberHandle handle() const { return m_handle; }

    /// Leaves CUPTI to a profiler that cannot share it, and records the gap.
    void giveWay();
    bool hasGivenWay() const { return m_gapStart != 0; }
    /// Takes CUPTI back if it allows that.
    void resume();
    /// For the end of the process.
    void endGap();

private:
    Collector& m_collector;
    CUpti_SubscriberHandle m_handle;
    Callbacks m_callbacks;
    std::atomic<std::uint64_t> m_gapStart = 0;
};

} // namespace kdbg::cupti
