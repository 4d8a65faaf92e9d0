#pragma once

#include "collectors/common/process.h"
#include "collectors/common/recorder.h"
#include "collectors/level_zero/api.h"

namespace kdbg::level_zero {

using collector::now;

/// What every part of the collector works with.
class Recorder : public collector::Recorder {
public:
    Recorder(spool::Writer& writer, spool::Control& shared, const Api& functions, std::uint64_t longestWait)
        : collector::Recorder(writer, shared), api(functions), patience(longestWait) {}

    bool isRecording() const {
        return !control.paused.load(std::memory_order_relaxed) && !control.finished.load(std::memory_order_relaxed) &&
               !spool.hasFailed();
    }

    const Api& api;
    /// The bound on any wait for the device, in nanoseconds.
    const std::uint64_t patience;
    /// Guards all of the collector. It is held while a traced call enters or leaves, but not during the call, nor
    /// while the collector waits for the device or asks about an event.
    std::mutex mutex;
};

/// Lets the target's other threads go on while this one does what may block; they may be what it is waiting for.
class Unlocked {
public:
    explicit Unlocked(Recorder& recorder) : m_mutex(recorder.mutex) { m_mutex.unlock(); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
    ~Unlocked() { m_mutex.lock(); }

private:
    std::mutex& m_mutex;
};

} // namespace kdbg::level_zero
