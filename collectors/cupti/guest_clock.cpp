#include "collectors/cupti/guest_clock.h"

#include "collectors/common/process.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>

namespace kdbg::cupti {

GuestClock::GuestClock(CUpti_TimestampCallbackFunc clock) : m_clock(clock), m_first(readBoth()) {}

std::uint64_t GuestClock::read() const {
    const auto wallClock = [] { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()); };
    return m_clock ? m_clock() : static_cast<std::uint64_t>(wallClock().count());
}

// The thread may be interrupted between two readings, so the tightest of several counts.
GuestClock::Reading GuestClock::readBoth() const {
    Reading best;
    std::uint64_t shortest = UINT64_MAX;
    for (int attempt = 0; attempt < 5; ++attempt) {
        const std::uint64_t before = collector::now();
        const std::uint64_t theirs = read();
        if (const std::uint64_t span = collector::now() - before; span < shortest) {
            shortest = span;
            best = {before + span / 2, theirs};
        }
    }
    return best;
}

void GuestClock::compareClocks() {
    const Reading latest = readBoth();
    if (m_clock) {
        m_ticksPerNanosecond = static_cast<long double>(latest.theirs - m_first.theirs) /
                               static_cast<long double>(latest.ours - m_first.ours);
    } else {
        m_first = latest; // The wall clock counts nanoseconds too, but it can be set.
    }
}

std::uint64_t GuestClock::converted(std::uint64_t time) const {
    const auto elapsed = static_cast<std::int64_t>(time - m_first.ours);
    return time == CUPTI_TIMESTAMP_UNKNOWN
               ? time
               : m_first.theirs + static_cast<std::uint64_t>(std::llround(elapsed * m_ticksPerNanosecond));
}

// An older CUPTI's record may be shorter than the structure, and a newer one's longer.
template <typename Record>
void GuestClock::convertAs(std::span<std::uint8_t> bytes) const {
    Record record{};
    const std::size_t size = std::min(bytes.size(), sizeof record);
    std::memcpy(&record, bytes.data(), size);
    if constexpr (requires { record.start; }) {
        record.start = converted(record.start);
        record.end = converted(record.end);
    }
    if constexpr (requires { record.queued; }) {
        record.queued = converted(record.queued);
        record.submitted = converted(record.submitted);
        record.completed = converted(record.completed);
    }
    if constexpr (requires { record.timestamp; }) {
        record.timestamp = converted(record.timestamp);
    }
    if constexpr (requires { record.deviceTimestamp; }) {
        record.deviceTimestamp = converted(record.deviceTimestamp);
    }
    std::memcpy(bytes.data(), &record, size);
}

void GuestClock::convert(std::span<std::uint8_t> record) const {
    switch (reinterpret_cast<const CUpti_Activity*>(record.data())->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: convertAs<CUpti_ActivityKernel9>(record); break;
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL: convertAs<CUpti_ActivityCdpKernel>(record); break;
    case CUPTI_ACTIVITY_KIND_MEMCPY: convertAs<CUpti_ActivityMemcpy5>(record); break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2: convertAs<CUpti_ActivityMemcpyPtoP4>(record); break;
    case CUPTI_ACTIVITY_KIND_MEMSET: convertAs<CUpti_ActivityMemset4>(record); break;
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API: convertAs<CUpti_ActivityAPI>(record); break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD: convertAs<CUpti_ActivityOverhead3>(record); break;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: convertAs<CUpti_ActivitySynchronization2>(record); break;
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT: convertAs<CUpti_ActivityCudaEvent2>(record); break;
    case CUPTI_ACTIVITY_KIND_MARKER: convertAs<CUpti_ActivityMarker2>(record); break;
    case CUPTI_ACTIVITY_KIND_MEMORY: convertAs<CUpti_ActivityMemory>(record); break;
    case CUPTI_ACTIVITY_KIND_MEMORY2: convertAs<CUpti_ActivityMemory4>(record); break;
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL: convertAs<CUpti_ActivityMemoryPool2>(record); break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE: convertAs<CUpti_ActivityGraphTrace2>(record); break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: convertAs<CUpti_ActivityUnifiedMemoryCounter2>(record); break;
    case CUPTI_ACTIVITY_KIND_ENVIRONMENT: convertAs<CUpti_ActivityEnvironment>(record); break;
    case CUPTI_ACTIVITY_KIND_PREEMPTION: convertAs<CUpti_ActivityPreemption>(record); break;
    case CUPTI_ACTIVITY_KIND_JIT: convertAs<CUpti_ActivityJit2>(record); break;
    default: break;
    }
}

} // namespace kdbg::cupti
