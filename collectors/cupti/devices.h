#pragma once

#include "collectors/cupti/activities.h"
#include "collectors/cupti/recorder.h"

#include <map>
#include <memory>

namespace kdbg::cupti {

/// Unmapped addresses on each side of a buffer: more than a 32-bit index into elements of 16 bytes can reach.
constexpr std::size_t kGuardSize = std::size_t{128} << 30;

// What peak rates and occupancy follow from.
constexpr auto kLimits = std::to_array<std::pair<std::string_view, CUdevice_attribute>>({
    {"clock_khz", CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
    {"memory_clock_khz", CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
    {"memory_bus_bits", CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
    {"l2_bytes", CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
    {"threads_per_multiprocessor", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
    {"blocks_per_multiprocessor", CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR},
    {"registers_per_multiprocessor", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
    {"shared_memory_per_multiprocessor", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
    {"reserved_shared_memory_per_block", CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK},
});

/// What the collector owns in one context, to look at memory without touching the target's streams.
/// Its functions need that context to be current, and throw std::runtime_error.
class Workspace {
public:
    struct Buffer {
        CUdeviceptr address = 0;
        std::size_t size = 0;
    };

    Workspace(Recorder& recorder, Activities& activities, CUcontext context);

    CUstream stream() const { return m_stream; }
    /// Whether a kernel in this context can read all of the range.
    bool canRead(CUdeviceptr address, std::size_t size) const;
    std::string download(CUdeviceptr address, std::size_t size) const;
    /// Loads the module on first use.
    CUfunction function(const char* ptx, const char* name);

    /// A buffer lies far from the target's memory, so that a wild access still faults and cannot land in it.
    /// One is kept between uses, so that most need no allocation.
    Buffer borrow(std::size_t size);
    void giveBack(Buffer buffer);
    void releaseSpare();

private:
    Buffer allocate(std::size_t size) const;
    void release(Buffer buffer) const;

    const Driver& m_cuda;
    std::uint32_t m_device = 0;
    CUstream m_stream = nullptr;
    std::mutex m_mutex;
    std::map<const char*, CUfunction> m_functions;
    Buffer m_spare;
};

/// The target's devices and contexts.
class Devices {
public:
    Devices(Recorder& recorder, Activities& activities) : m_recorder(recorder), m_activities(activities) {}

    void contextCreated(CUcontext context);
    void contextEnding(CUcontext context);
    std::shared_ptr<Workspace> workspaceOf(CUcontext context);
    /// Their memory is the device's, and would outlive a context.
    void releaseSpares();

private:
    Recorder& m_recorder;
    Activities& m_activities;
    std::mutex m_mutex;
    std::map<CUcontext, std::shared_ptr<Workspace>> m_workspaces;
};

/// Makes a context current, and keeps this thread's calls from spoiling a graph capture that another thread begins.
class ContextScope {
public:
    ContextScope(const Driver& cuda, CUcontext context);
    ContextScope(const ContextScope&) = delete;
    ContextScope& operator=(const ContextScope&) = delete;
    ~ContextScope();

private:
    const Driver& m_cuda;
    CUstreamCaptureMode m_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
};

} // namespace kdbg::cupti
