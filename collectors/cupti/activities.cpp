#include "collectors/cupti/activities.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace kdbg::cupti {
namespace {

constexpr std::size_t kBufferSize = 1 << 20;
constexpr std::size_t kMostPooledBuffers = 8;
constexpr std::uint64_t kOverdueNanoseconds = 400'000'000;
// A time that is still on the device's own clock is off by far more.
constexpr std::uint64_t kClockSlackNanoseconds = 60'000'000'000;

// The loaded CUPTI picks the layout of its records. The fields read here are in the same places from CUDA 12.0 on.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using MemsetRecord = CUpti_ActivityMemset4;

std::string_view directionOf(std::uint8_t kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return "host to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return "device to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA: return "device to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return "host to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return "peer to peer";
    default: return "";
    }
}

std::array<std::uint32_t, 3> sizesOf(std::int32_t x, std::int32_t y, std::int32_t z) {
    return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), static_cast<std::uint32_t>(z)};
}

spool::Shape shapeOf(const KernelRecord& kernel) {
    return {.work = spool::Work::Kernel,
            .grid = sizesOf(kernel.gridX, kernel.gridY, kernel.gridZ),
            .block = sizesOf(kernel.blockX, kernel.blockY, kernel.blockZ),
            .cluster = {kernel.clusterX, kernel.clusterY, kernel.clusterZ},
            .registers = kernel.registersPerThread,
            .sharedBytes = static_cast<std::uint32_t>(kernel.staticSharedMemory + kernel.dynamicSharedMemory),
            .localBytes = kernel.localMemoryPerThread};
}

} // namespace

// PC sampling works only with the kind of record that makes kernels run one at a time.
Activities::Activities(Recorder& recorder)
    : m_recorder(recorder),
      m_kernelKind(listIn(spool::kSampleVariable, '\n').empty() ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
                                                                : CUPTI_ACTIVITY_KIND_KERNEL) {}

void Activities::change(bool enabled) {
    const std::scoped_lock lock(m_switchMutex);
    if (m_enabled == enabled) {
        return;
    }
    const Cupti& cupti = m_recorder.cupti;
    for (const CUpti_ActivityKind kind :
         {m_kernelKind, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}) {
        cupti.check(enabled ? cupti.cuptiActivityEnable(kind) : cupti.cuptiActivityDisable(kind));
    }
    m_enabled = enabled;
}

void Activities::ignoreStream(std::uint32_t stream) {
    const std::scoped_lock lock(m_mutex);
    m_ignoredStreams.insert(stream);
}

void Activities::flush(bool force) {
    m_recorder.cupti.cuptiActivityFlushAll(force ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    std::size_t dropped = 0;
    m_recorder.cupti.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
    if (dropped > 0) {
        m_recorder.spool.append(spool::RecordType::Dropped, {spool::bytesOf(std::uint64_t{dropped})});
    }
}

void Activities::lendBuffer(std::uint8_t** buffer, std::size_t* size) {
    const std::scoped_lock lock(m_poolMutex);
    if (m_pool.empty()) {
        *buffer = static_cast<std::uint8_t*>(std::calloc(kBufferSize, 1));
    } else {
        *buffer = m_pool.back();
        m_pool.pop_back();
    }
    *size = *buffer ? kBufferSize : 0;
    if (*buffer) {
        m_loans.push_back({*buffer, now()});
    }
}

// CUPTI does not promise what a buffer holds while it is out. Buffers go out zeroed, and a record is believed only if
// its times are possible.
void Activities::glimpseOverdue() {
    const std::scoped_lock reading(m_mutex);
    std::unique_lock lock(m_poolMutex);
    std::vector<Loan> overdue = m_loans;
    lock.unlock();
    const std::uint64_t time = now();
    std::erase_if(overdue, [&](const Loan& loan) { return time - loan.time < kOverdueNanoseconds; });

    for (const Loan& loan : overdue) {
        std::size_t count = 0;
        for (CUpti_Activity* record = nullptr;
             m_recorder.cupti.cuptiActivityGetNextRecord(loan.buffer, kBufferSize, &record) == CUPTI_SUCCESS &&
             record->kind != CUPTI_ACTIVITY_KIND_INVALID;) {
            const std::optional<spool::Activity> activity = ++count > loan.seen ? convert(*record) : std::nullopt;
            if (activity && activity->start + kClockSlackNanoseconds >= loan.time && activity->start <= activity->end &&
                activity->end <= time) {
                m_recorder.spool.append(spool::RecordType::Glimpse, {spool::bytesOf(*activity)});
            }
        }
        lock.lock();
        std::ranges::find(m_loans, loan.buffer, &Loan::buffer)->seen = count;
        lock.unlock();
    }
}

void Activities::takeBuffer(std::uint8_t* buffer, std::size_t used) {
    {
        const std::scoped_lock lock(m_mutex);
        CUpti_Activity* record = nullptr;
        while (used > 0 && m_recorder.cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
            if (const std::optional<spool::Activity> activity = convert(*record)) {
                m_packed += m_coder.pack(*activity);
            }
        }
        if (!m_packed.empty()) {
            m_recorder.spool.append(spool::RecordType::PackedActivities, {m_packed});
            m_packed.clear();
        }
        const std::scoped_lock poolLock(m_poolMutex);
        std::erase_if(m_loans, [&](const Loan& loan) { return loan.buffer == buffer; });
    }
    if (buffer) {
        std::memset(buffer, 0, used);
    }
    const std::scoped_lock lock(m_poolMutex);
    if (buffer && m_pool.size() < kMostPooledBuffers) {
        m_pool.push_back(buffer);
    } else {
        std::free(buffer);
    }
}

template <typename Record>
std::optional<spool::Activity> Activities::describe(const Record& record, spool::Shape shape, std::string_view name) {
    shape.device = record.deviceId;
    shape.stream = record.streamId;
    if (m_ignoredStreams.contains(shape.stream)) {
        return std::nullopt;
    }
    shape.name = m_shapes.numberOf(name);
    return spool::Activity{record.start, record.end, record.graphNodeId, record.correlationId,
                           m_shapes.numberOf(shape)};
}

std::optional<spool::Activity> Activities::convert(const CUpti_Activity& record) {
    const auto describeCopy = [this](const auto& copy) {
        return describe(copy, {.bytes = copy.bytes, .work = spool::Work::Copy}, directionOf(copy.copyKind));
    };
    switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
        const auto& kernel = reinterpret_cast<const KernelRecord&>(record);
        return describe(kernel, shapeOf(kernel), kernel.name ? kernel.name : "");
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: return describeCopy(reinterpret_cast<const CopyRecord&>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return describeCopy(reinterpret_cast<const PeerCopyRecord&>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET: {
        const auto& fill = reinterpret_cast<const MemsetRecord&>(record);
        return describe(fill, {.bytes = fill.bytes, .work = spool::Work::Memset}, "");
    }
    default: return std::nullopt;
    }
}

} // namespace kdbg::cupti
