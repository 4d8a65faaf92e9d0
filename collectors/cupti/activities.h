#pragma once

#include "collectors/common/shapes.h"
#include "collectors/cupti/recorder.h"

#include <atomic>
#include <optional>

namespace kdbg::cupti {

/// What the records of kernels, copies and memsets have in common.
struct DeviceWork {
    bool isKernel = false;
    std::uint32_t stream = 0;
    std::uint32_t correlation = 0;
    std::uint64_t start = 0;
    /// A kernel with which kdbg reads memory on one of the target's streams.
    bool isOwn = false;

    bool isWithin(const Periods& periods) const {
        return isKernel ? periods.holdsKernel(correlation) : periods.holdsCopy(correlation, start);
    }
};

/// Absent for the kinds of record that kdbg has no use for.
std::optional<DeviceWork> deviceWorkOf(const CUpti_Activity& record);

/// Lends CUPTI its buffers, and turns the records that come back in them into the spool's.
class Activities {
public:
    explicit Activities(Recorder& recorder);

    /// Turns the device's timing on or off. Costs one load when nothing changes.
    void setEnabled(bool enabled) {
        if (m_enabled.load(std::memory_order_acquire) != enabled) {
            change(enabled);
        }
    }
    /// Keeps the collector's own work off the timeline.
    void ignoreStream(std::uint32_t stream);
    bool isIgnored(std::uint32_t stream);
    /// `force` also takes the records of work that has not finished.
    void flush(bool force);
    /// Held by a thread that must know that no flush of ours is under way.
    std::recursive_mutex& flushTurn() { return m_flushTurn; }

    /// CUPTI also makes the records that the program's own profiler wants, whether kdbg is recording or not.
    CUptiResult setGuestKind(CUpti_ActivityKind kind, bool enabled);
    std::set<CUpti_ActivityKind> guestKinds();
    std::size_t takeDroppedForGuest() { return m_droppedForGuest.exchange(0); }

    /// Takes all records, and leaves CUPTI alone until resume(). That throws std::runtime_error.
    void suspend();
    void resume();
    bool isSuspended() const { return m_isSuspended; }

    /// A kernel that hangs keeps its buffer from coming back, and with it the launches that finished just before.
    /// This reads those from buffers that are overdue, so that the hang can be put down to the right launch.
    void glimpseOverdue();

    void lendBuffer(std::uint8_t** buffer, std::size_t* size);
    bool hasLent(const std::uint8_t* buffer);
    void takeBuffer(std::uint8_t* buffer, std::size_t used);

private:
    struct Loan {
        std::uint8_t* buffer = nullptr;
        std::uint64_t time = 0;
        /// How many of its records have been glimpsed.
        std::size_t seen = 0;
    };

    void change(bool enabled);
    /// Brings CUPTI's kinds into line with what kdbg and its guest want. Needs m_switchMutex.
    CUptiResult applyKinds(bool isRecording);
    /// Absent for what is not the target's work.
    std::optional<spool::Activity> convert(const CUpti_Activity& record);
    template <typename Record>
    std::optional<spool::Activity> describe(const Record& record, spool::Shape shape, std::string_view name);

    Recorder& m_recorder;
    CUpti_ActivityKind m_kernelKind;
    const bool m_notesPageable = collector::purposeIs("profile");
    std::mutex m_switchMutex;
    std::atomic<bool> m_enabled = false;
    std::atomic<bool> m_isSuspended = true;
    std::set<CUpti_ActivityKind> m_guestKinds;
    std::set<CUpti_ActivityKind> m_appliedKinds;
    std::recursive_mutex m_flushTurn;
    std::atomic<std::size_t> m_droppedForGuest = 0;

    // A launching thread may need a buffer while a full one is being read, so the pool has a lock of its own.
    std::mutex m_poolMutex;
    std::vector<std::uint8_t*> m_pool;
    std::vector<Loan> m_loans;

    std::mutex m_mutex;
    std::set<std::uint32_t> m_ignoredStreams;
    /// When records were made for the guest alone.
    Periods m_guestOnly;
    std::uint32_t m_lastCorrelation = 0;
    collector::Shapes m_shapes{m_recorder.spool};
    spool::ActivityCoder m_coder;
    /// A buffer's records go to the spool together, so that launching threads seldom meet its lock held.
    std::string m_packed;
};

} // namespace kdbg::cupti
