#pragma once

#include "collectors/cupti/call_roles.h"
#include "collectors/cupti/host/origins.h"
#include "collectors/cupti/recorder.h"

namespace kdbg::cupti {
class Collector;
} // namespace kdbg::cupti

namespace kdbg::cupti::host {

/// Records the calls into the driver that take time, each with its origin, and where Python is between them.
class HostRecorder {
public:
    /// One is made in a process, and never destroyed.
    HostRecorder(Collector& collector, const Target& target);

    void onDriverCall(CUpti_CallbackId id, const CUpti_CallbackData& data);
    void onResource(CUpti_CallbackId id, const CUpti_ResourceData& data);

    /// Something that the hook or Python itself has timed on this thread, until now. `fields` say what.
    void addEvent(std::uint64_t start, std::string_view fields);
    /// Takes a sample if the program has been quiet. Returns the nanoseconds until the next should be tried.
    std::uint64_t sample();

    Origins& origins() { return m_origins; }
    Recorder& recorder() { return m_recorder; }

private:
    void enter(CUpti_CallbackId id);
    void leave(const CUpti_CallbackData& data);
    void write(spool::HostCall call, CUpti_CallbackId id);

    Collector& m_collector;
    Recorder& m_recorder;
    const Target& m_target;
    Origins m_origins;
    std::array<std::optional<spool::CallKind>, kCallbackIdLimit> m_kinds{};

    std::mutex m_mutex;
    spool::HostCallCoder m_coder;
    /// The numbers of the functions, by their callbacks. The first stands for lazy loading.
    std::array<std::uint32_t, kCallbackIdLimit> m_functions{};
    std::uint32_t m_functionCount = 0;

    // The thread that is sampled is the last that launched a kernel from the program's Python.
    std::atomic<Address> m_driverState = 0;
    std::atomic<std::uint32_t> m_driverThread = 0;
    /// The end of the last launch, or of that thread's last call. While it is in one, the latest time of all.
    std::atomic<std::uint64_t> m_quietSince = now();
    std::uint64_t m_lastSample = 0;
};

/// Under `kdbg profile`, starts the process's HostRecorder and returns it. Otherwise null.
HostRecorder* startHostRecorder(Collector& collector);

} // namespace kdbg::cupti::host
