#include "collectors/cupti/activities.h"

#include "collectors/cupti/calls/memory_kernel.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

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

template <typename Record>
DeviceWork workOf(const CUpti_Activity& untyped) {
    const auto& record = reinterpret_cast<const Record&>(untyped);
    DeviceWork work{std::is_same_v<Record, KernelRecord>, record.streamId, record.correlationId, record.start};
    if constexpr (std::is_same_v<Record, KernelRecord>) {
        work.isOwn = record.name && std::strcmp(record.name, kMemoryKernelName) == 0;
    }
    return work;
}

} // namespace

std::optional<DeviceWork> deviceWorkOf(const CUpti_Activity& record) {
    switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return workOf<KernelRecord>(record);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return workOf<CopyRecord>(record);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return workOf<PeerCopyRecord>(record);
    case CUPTI_ACTIVITY_KIND_MEMSET: return workOf<MemsetRecord>(record);
    default: return std::nullopt;
    }
}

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
    m_recorder.cupti.check(applyKinds(enabled));
    m_enabled = enabled;
}

CUptiResult Activities::applyKinds(bool isRecording) {
    std::set<CUpti_ActivityKind> kinds = m_guestKinds;
    if (isRecording && !m_isSuspended) {
        kinds.insert(
            {m_kernelKind, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET});
    }
    // The two exclude each other. Whoever wants kernels to run one at a time needs that, and both have the same fields.
    if (kinds.contains(CUPTI_ACTIVITY_KIND_KERNEL)) {
        kinds.erase(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    }
    {
        const std::scoped_lock lock(m_mutex);
        m_guestOnly.set(!isRecording && !m_guestKinds.empty(), m_recorder.moment());
    }
    const Cupti& cupti = m_recorder.cupti;
    std::erase_if(m_appliedKinds, [&](CUpti_ActivityKind kind) {
        return !kinds.contains(kind) && cupti.cuptiActivityDisable(kind) == CUPTI_SUCCESS;
    });
    for (const CUpti_ActivityKind kind : kinds) {
        if (const CUptiResult result = m_appliedKinds.contains(kind) ? CUPTI_SUCCESS : cupti.cuptiActivityEnable(kind);
            result != CUPTI_SUCCESS) {
            return result;
        }
        m_appliedKinds.insert(kind);
    }
    return CUPTI_SUCCESS;
}

CUptiResult Activities::setGuestKind(CUpti_ActivityKind kind, bool enabled) {
    const std::scoped_lock lock(m_switchMutex);
    if (enabled) {
        m_guestKinds.insert(kind);
        const CUptiResult result = applyKinds(m_enabled);
        if (result == CUPTI_SUCCESS) {
            return result;
        }
        m_guestKinds.erase(kind);
        applyKinds(m_enabled);
        return result;
    }
    m_guestKinds.erase(kind);
    return applyKinds(m_enabled);
}

std::set<CUpti_ActivityKind> Activities::guestKinds() {
    const std::scoped_lock lock(m_switchMutex);
    return m_guestKinds;
}

void Activities::suspend() {
    const std::scoped_lock lock(m_switchMutex);
    applyKinds(false);
    flush(true);
    m_isSuspended = true;

    const std::scoped_lock reading(m_mutex);
    m_recorder.correlationBase += std::max(std::exchange(m_lastCorrelation, 0), m_recorder.lastLaunch.exchange(0));
    m_guestOnly = {};
}

void Activities::resume() {
    const std::scoped_lock lock(m_switchMutex);
    m_isSuspended = false;
    if (const CUptiResult result = applyKinds(m_enabled); result != CUPTI_SUCCESS) {
        m_isSuspended = true;
        applyKinds(false);
        m_recorder.cupti.check(result);
    }
}

bool Activities::isIgnored(std::uint32_t stream) {
    const std::scoped_lock lock(m_mutex);
    return m_ignoredStreams.contains(stream);
}

void Activities::ignoreStream(std::uint32_t stream) {
    const std::scoped_lock lock(m_mutex);
    m_ignoredStreams.insert(stream);
}

void Activities::flush(bool force) {
    if (m_isSuspended) {
        return;
    }
    m_recorder.cupti.cuptiActivityFlushAll(force ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    std::size_t dropped = 0;
    m_recorder.cupti.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
    if (dropped > 0) {
        m_droppedForGuest += dropped;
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

bool Activities::hasLent(const std::uint8_t* buffer) {
    const std::scoped_lock lock(m_poolMutex);
    return std::ranges::find(m_loans, buffer, &Loan::buffer) != m_loans.end();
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
    m_lastCorrelation = std::max(m_lastCorrelation, record.correlationId);
    shape.name = m_shapes.numberOf(name);
    return spool::Activity{record.start, record.end, record.graphNodeId, m_recorder.correlationOf(record.correlationId),
                           m_shapes.numberOf(shape)};
}

std::optional<spool::Activity> Activities::convert(const CUpti_Activity& record) {
    const std::optional<DeviceWork> work = deviceWorkOf(record);
    if (!work || work->isOwn || m_ignoredStreams.contains(work->stream) || work->isWithin(m_guestOnly)) {
        return std::nullopt;
    }
    const auto describeCopy = [this](const auto& copy) {
        return describe(copy, {.bytes = copy.bytes, .work = spool::Work::Copy}, directionOf(copy.copyKind));
    };
    switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
        const auto& kernel = reinterpret_cast<const KernelRecord&>(record);
        return describe(kernel, shapeOf(kernel), kernel.name ? kernel.name : "");
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
        const auto& copy = reinterpret_cast<const CopyRecord&>(record);
        if (m_notesPageable && (copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                                copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)) {
            m_recorder.spool.append(spool::RecordType::HostPageable,
                                    {spool::bytesOf(m_recorder.correlationOf(copy.correlationId))});
        }
        return describeCopy(copy);
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return describeCopy(reinterpret_cast<const PeerCopyRecord&>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET: {
        const auto& fill = reinterpret_cast<const MemsetRecord&>(record);
        return describe(fill, {.bytes = fill.bytes, .work = spool::Work::Memset}, "");
    }
    default: return std::nullopt;
    }
}

} // namespace kdbg::cupti
