#pragma once

#include "collectors/cupti/libraries.h"

#include <memory>
#include <mutex>

namespace kdbg::cupti {

/// Host memory that kernels write to. It can be read with no call to the driver, and even after the device has faulted.
/// It lies far from the target's memory, so that a wild access cannot land in it.
class PinnedMemory {
public:
    /// Throws std::runtime_error.
    PinnedMemory(const Driver& cuda, CUcontext context, std::size_t size);
    PinnedMemory(const PinnedMemory&) = delete;
    PinnedMemory& operator=(const PinnedMemory&) = delete;
    /// For after the end of the context.
    ~PinnedMemory();

    char* data() const { return m_data; }
    CUdeviceptr address() const { return m_address; }
    std::size_t size() const { return m_size; }

private:
    char* m_data = nullptr;
    CUdeviceptr m_address = 0;
    std::size_t m_size;
};

/// Hands out parts of a few large pieces of pinned memory, each of which is used again once all its parts are back.
class PinnedPool {
public:
    struct Part {
        /// Null if the pool had no room.
        std::shared_ptr<const PinnedMemory> memory;
        std::size_t offset = 0;
    };

    PinnedPool(const Driver& cuda, CUcontext context, std::size_t limit)
        : m_cuda(cuda), m_context(context), m_limit(limit) {}

    /// Throws std::runtime_error.
    Part take(std::size_t size);

private:
    const Driver& m_cuda;
    CUcontext m_context;
    std::size_t m_limit;
    std::mutex m_mutex;
    std::vector<std::shared_ptr<const PinnedMemory>> m_pieces;
    std::size_t m_total = 0;
    std::size_t m_current = 0;
    std::size_t m_used = 0;
};

} // namespace kdbg::cupti
