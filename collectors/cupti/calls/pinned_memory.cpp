#include "collectors/cupti/calls/pinned_memory.h"

#include "collectors/cupti/devices.h"

#include <algorithm>
#include <bit>
#include <system_error>

#include <sys/mman.h>

namespace kdbg::cupti {
namespace {

constexpr std::size_t kSmallestPiece = 4 << 20;

} // namespace

PinnedMemory::PinnedMemory(const Driver& cuda, CUcontext context, std::size_t size) : m_size(size) {
    void* reserved =
        mmap(nullptr, size + 2 * kGuardSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "cannot reserve host memory");
    }
    m_data = static_cast<char*>(reserved) + kGuardSize;
    try {
        if (mprotect(m_data, size, PROT_READ | PROT_WRITE) != 0) {
            throw std::system_error(errno, std::generic_category(), "cannot allocate host memory");
        }
        // After a fork, the device would otherwise write to pages that this process has given up for copies.
        madvise(m_data, size, MADV_DONTFORK);
        madvise(m_data, size, MADV_HUGEPAGE);
        const ContextScope scope(cuda, context);
        cuda.check(cuda.cuMemHostRegister(m_data, size, CU_MEMHOSTREGISTER_DEVICEMAP));
        cuda.check(cuda.cuMemHostGetDevicePointer(&m_address, m_data, 0));
    } catch (const std::runtime_error&) {
        munmap(reserved, size + 2 * kGuardSize);
        throw;
    }
}

PinnedMemory::~PinnedMemory() {
    munmap(m_data - kGuardSize, m_size + 2 * kGuardSize);
}

PinnedPool::Part PinnedPool::take(std::size_t size) {
    const std::scoped_lock lock(m_mutex);
    if (m_pieces.empty() || m_used + size > m_pieces[m_current]->size()) {
        const auto wasteOf = [size](const std::shared_ptr<const PinnedMemory>& piece) {
            return piece.use_count() == 1 && piece->size() >= size ? piece->size() - size : SIZE_MAX;
        };
        const auto best = std::ranges::min_element(m_pieces, {}, wasteOf);
        if (best != m_pieces.end() && wasteOf(*best) != SIZE_MAX) {
            m_current = static_cast<std::size_t>(best - m_pieces.begin());
        } else {
            // Four sizes to each power of two, so that pieces fit later needs without much waste.
            const std::size_t step = std::max(std::bit_floor(size) / 4, kSmallestPiece);
            const std::size_t whole = (size + step - 1) / step * step;
            if (m_total + whole > m_limit) {
                return {};
            }
            m_pieces.push_back(std::make_shared<PinnedMemory>(m_cuda, m_context, whole));
            m_total += whole;
            m_current = m_pieces.size() - 1;
        }
        m_used = 0;
    }
    m_used += size;
    return {m_pieces[m_current], m_used - size};
}

} // namespace kdbg::cupti
