#pragma once

#include "collectors/common/shapes.h"
#include "collectors/cupti/recorder.h"

#include <atomic>
#include <optional>

namespace kdbg::cupti {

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
    /// `force` also takes the records of work that has not finished.
    void flush(bool force);

    /// A kernel that hangs keeps its buffer from coming back, and with it the launches that finished just before.
    /// This reads those from buffers that are overdue, so that the hang can be put down to the right launch.
    void glimpseOverdue();

    void lendBuffer(std::uint8_t** buffer, std::size_t* size);
    void takeBuffer(std::uint8_t* buffer, std::size_t used);

private:
    struct Loan {
        std::uint8_t* buffer = nullptr;
        std::uint64_t time = 0;
        /// How many of its records have been glimpsed.
        std::size_t seen = 0;
    };

    void change(bool enabled);
    /// Absent for what is not the target's work.
    std::optional<spool::Activity> convert(const CUpti_Activity& record);
    template <typename Record>
    std::optional<spool::Activity> describe(const Record& record, spool::Shape shape, std::string_view name);

    Recorder& m_recorder;
    CUpti_ActivityKind m_kernelKind;
    std::mutex m_switchMutex;
    std::atomic<bool> m_enabled = false;

    // A launching thread may need a buffer while a full one is being read, so the pool has a lock of its own.
    std::mutex m_poolMutex;
    std::vector<std::uint8_t*> m_pool;
    std::vector<Loan> m_loans;

    std::mutex m_mutex;
    std::set<std::uint32_t> m_ignoredStreams;
    collector::Shapes m_shapes{m_recorder.spool};
    spool::ActivityCoder m_coder;
    /// A buffer's records go to the spool together, so that launching threads seldom meet its lock held.
    std::string m_packed;
};

} // namespace kdbg::cupti
