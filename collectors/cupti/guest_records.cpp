#include "collectors/cupti/guest_records.h"

#include <cstring>
#include <utility>

namespace kdbg::cupti {
namespace {

constexpr std::size_t kMostKeptBytes = 1 << 20;

} // namespace

void GuestRecords::setCallbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete) {
    const std::scoped_lock lock(m_mutex);
    if (complete != m_complete) {
        handBack();
        m_kept.clear();
        m_keptSizes.clear();
    }
    m_request = request;
    m_complete = complete;
}

void GuestRecords::setClock(CUpti_TimestampCallbackFunc clock) {
    const std::scoped_lock lock(m_mutex);
    m_clock = GuestClock(clock);
}

std::uint64_t GuestRecords::readClock() {
    const std::scoped_lock lock(m_mutex);
    return m_clock.read();
}

void GuestRecords::noteKind(CUpti_ActivityKind kind, bool isEnabled) {
    const std::scoped_lock lock(m_mutex);
    m_periods[kind].set(isEnabled, m_recorder.moment());
    // PyTorch flushes only if one of its buffers is out, although its records may all still be in ours.
    if (!isEnabled && !m_buffer.bytes) {
        requestBuffer();
    }
}

void GuestRecords::copyFrom(std::uint8_t* buffer, std::size_t used) {
    const std::scoped_lock lock(m_mutex);
    if (!m_request || used == 0) {
        return;
    }
    m_clock.compareClocks();
    const auto after = [&](CUpti_Activity* record) {
        const CUptiResult result = m_recorder.cupti.cuptiActivityGetNextRecord(buffer, used, &record);
        return result == CUPTI_SUCCESS ? record : nullptr;
    };
    for (CUpti_Activity* record = after(nullptr); record;) {
        CUpti_Activity* next = after(record);
        if (const CUpti_ActivityKind kind = wantedKindOf(*record); kind != CUPTI_ACTIVITY_KIND_INVALID) {
            keep(
                {reinterpret_cast<std::uint8_t*>(record), next ? reinterpret_cast<std::uint8_t*>(next) : buffer + used},
                kind);
        }
        record = next;
    }
    if (m_kept.size() >= kMostKeptBytes && !m_isExiting) {
        deliverKept();
    }
}

CUpti_ActivityKind GuestRecords::wantedKindOf(const CUpti_Activity& record) {
    const std::optional<DeviceWork> work = deviceWorkOf(record);
    if (!work) {
        return record.kind; // Only the profiler can have enabled it.
    }
    if (work->isOwn || m_activities.isIgnored(work->stream)) {
        return CUPTI_ACTIVITY_KIND_INVALID;
    }
    // Kernels come as one of two kinds, whichever the profiler asked for.
    for (const CUpti_ActivityKind kind :
         {record.kind, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_KERNEL}) {
        if ((work->isKernel || kind == record.kind) && work->isWithin(m_periods[kind])) {
            return kind;
        }
    }
    return CUPTI_ACTIVITY_KIND_INVALID;
}

void GuestRecords::keep(std::span<const std::uint8_t> record, CUpti_ActivityKind kind) {
    m_kept.insert(m_kept.end(), record.begin(), record.end());
    m_keptSizes.push_back(record.size());
    const std::span copy = std::span(m_kept).last(record.size());
    reinterpret_cast<CUpti_Activity*>(copy.data())->kind = kind;
    m_clock.convert(copy);
}

void GuestRecords::deliverKept() {
    const std::vector<std::uint8_t> kept = std::exchange(m_kept, {});
    std::size_t at = 0;
    for (const std::size_t size : std::exchange(m_keptSizes, {})) {
        append(std::span(kept).subspan(at, size));
        at += size;
    }
}

void GuestRecords::flush() {
    const std::scoped_lock lock(m_mutex);
    deliverKept();
    handBack();
}

void GuestRecords::append(std::span<const std::uint8_t> record) {
    const auto hasRoom = [&] {
        return m_buffer.bytes && m_buffer.size - m_buffer.used >= record.size() &&
               (m_buffer.mostRecords == 0 || m_buffer.records < m_buffer.mostRecords);
    };
    if (!hasRoom()) {
        handBack();
        requestBuffer();
    }
    if (!hasRoom()) {
        ++m_dropped;
        return;
    }
    std::memcpy(m_buffer.bytes + m_buffer.used, record.data(), record.size());
    m_buffer.used += record.size();
    ++m_buffer.records;
}

void GuestRecords::requestBuffer() {
    m_buffer = {};
    if (m_request) {
        m_request(&m_buffer.bytes, &m_buffer.size, &m_buffer.mostRecords);
    }
}

void GuestRecords::handBack() {
    if (const Buffer full = std::exchange(m_buffer, {}); full.bytes) {
        m_complete(nullptr, 0, full.bytes, full.size, full.used);
    }
}

void GuestRecords::reset() {
    const std::scoped_lock lock(m_mutex);
    setCallbacks(nullptr, nullptr);
    m_periods.clear();
    m_clock = GuestClock();
}

} // namespace kdbg::cupti
