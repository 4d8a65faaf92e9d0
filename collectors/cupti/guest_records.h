#pragma once

#include "collectors/cupti/activities.h"
#include "collectors/cupti/guest_clock.h"

#include <map>

namespace kdbg::cupti {

/// Copies the activity records that the program's own profiler asked for into that profiler's buffers.
class GuestRecords {
public:
    GuestRecords(Recorder& recorder, Activities& activities) : m_recorder(recorder), m_activities(activities) {}

    void setCallbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete);
    void setClock(CUpti_TimestampCallbackFunc clock);
    std::uint64_t readClock();
    /// Call it after the kind has been switched in CUPTI.
    void noteKind(CUpti_ActivityKind kind, bool isEnabled);
    /// Takes its share of a buffer that CUPTI has filled.
    void copyFrom(std::uint8_t* buffer, std::size_t used);
    /// Gives the profiler all records that were copied so far.
    void flush();
    /// From now on it gets records only when it asks, since it may have been destroyed.
    void processEnding() { m_isExiting = true; }
    /// How many records its buffers had no room for since the last call.
    std::size_t takeDropped() { return m_dropped.exchange(0); }
    /// As after cuptiFinalize().
    void reset();

private:
    struct Buffer {
        std::uint8_t* bytes = nullptr;
        std::size_t size = 0;
        std::size_t mostRecords = 0;
        std::size_t used = 0;
        std::size_t records = 0;
    };

    /// The kind under which the profiler wants this record, or INVALID.
    CUpti_ActivityKind wantedKindOf(const CUpti_Activity& record);
    void keep(std::span<const std::uint8_t> record, CUpti_ActivityKind kind);
    void deliverKept();
    void append(std::span<const std::uint8_t> record);
    void requestBuffer();
    void handBack();

    Recorder& m_recorder;
    Activities& m_activities;
    std::atomic<std::size_t> m_dropped = 0;
    std::atomic<bool> m_isExiting = false;
    /// The profiler's callbacks run under it, and may call CUPTI again.
    std::recursive_mutex m_mutex;
    CUpti_BuffersCallbackRequestFunc m_request = nullptr;
    CUpti_BuffersCallbackCompleteFunc m_complete = nullptr;
    std::map<CUpti_ActivityKind, Periods> m_periods;
    GuestClock m_clock;
    Buffer m_buffer;
    /// Records wait here, so that the profiler is called as seldom as CUPTI would call it.
    std::vector<std::uint8_t> m_kept;
    std::vector<std::size_t> m_keptSizes;
};

} // namespace kdbg::cupti
