#include "collectors/cupti/calls/copier.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace kdbg::cupti {
namespace {

constexpr std::uint64_t kCopierThreads = 512;
constexpr std::uint64_t kMostSearchBlocks = 1024;
constexpr std::uint64_t kHeaderBytes = 64;
constexpr std::size_t kRecentPoolBytes = 768 << 20;
/// Beyond the budget, for indices that turn out to be known already.
constexpr std::size_t kSparePoolBytes = 64 << 20;
constexpr std::uint64_t kSmallestSlot = 1 << 18;
constexpr std::uint64_t kShelfBytes = 4 << 20;
constexpr std::uint64_t kSlotsWithoutData = 64;
constexpr std::uint64_t kLeastBytesPerNanosecond = 200;

std::uint64_t piecesOf(const Selected& span) {
    return span.bytes == 0 ? 0 : (span.address % kPieceBytes + span.bytes + kPieceBytes - 1) / kPieceBytes;
}

std::uint64_t roomFor(const Selected& span) {
    return (piecesOf(span) * kPieceBytes + kHeaderBytes - 1) / kHeaderBytes * kHeaderBytes;
}

MemoryJobSpan jobSpanOf(const Selected& span, std::uint64_t offset) {
    return {.source = span.address - span.address % kPieceBytes, .pieces = piecesOf(span), .offset = offset};
}

std::uint64_t blocksFor(std::uint64_t pieces, std::uint64_t most) {
    return std::min(pieces / (2 * kCopierThreads) + 1, most);
}

void seekNans(const KernelParameter& parameter, MemoryJobSpan& span) {
    for (std::uint32_t shift = 0; shift < 64; shift += 8 * parameter.width) {
        span.mask |= parameter.nans->magnitude << shift;
        span.addend |= (parameter.nans->magnitude + 1 - parameter.nans->lowestComputed) << shift;
    }
}

std::uint64_t bandwidthOf(const Recorder& recorder, CUcontext context) {
    std::uint32_t ordinal = 0;
    CUdevice device = 0;
    int kilohertz = 0;
    int bits = 0;
    recorder.cupti.cuptiGetDeviceId(context, &ordinal);
    recorder.cuda.cuDeviceGet(&device, static_cast<int>(ordinal));
    recorder.cuda.cuDeviceGetAttribute(&kilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, device);
    recorder.cuda.cuDeviceGetAttribute(&bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, device);
    // Memory transfers twice in a cycle.
    return std::max(static_cast<std::uint64_t>(kilohertz) * static_cast<std::uint64_t>(bits) / 4'000'000,
                    kLeastBytesPerNanosecond);
}

} // namespace

std::uint64_t totalBytes(const Selection& selection) {
    std::uint64_t bytes = 0;
    for (const Selected& span : selection) {
        bytes += span.bytes;
    }
    return bytes;
}

bool HostCopy::isWhole() const {
    char* start = m_part.memory->data() + m_part.offset;
    return std::ranges::all_of(m_flags, [start](const auto& flags) {
        return std::ranges::all_of(std::span(start + flags.first, flags.second),
                                   [](char& flag) { return std::atomic_ref(flag).load() != 0; });
    });
}

Contents HostCopy::contents(std::size_t count) const {
    Contents contents(count);
    for (std::size_t at = 0; const Selected& span : m_selection) {
        const char* start = m_part.memory->data() + m_part.offset + m_offsets[at++];
        contents[span.value].emplace(start + span.address % kPieceBytes, span.bytes);
    }
    return contents;
}

Copier::Copier(Recorder& recorder, Devices& devices, CUcontext context)
    : m_cuda(recorder.cuda), m_context(context), m_bytesPerNanosecond(bandwidthOf(recorder, context)),
      m_toStore(m_cuda, context, recorder.control.budget + kSparePoolBytes),
      m_recent(m_cuda, context, kRecentPoolBytes) {
    const ContextScope scope(m_cuda, context);
    m_workspace = devices.workspaceOf(context);
    m_kernel = m_workspace->function(kMemoryKernelPtx, kMemoryKernelName);
}

Selection Copier::select(const Description& launch, bool (*isWanted)(const KernelParameter&)) const {
    Selection selection;
    selection.reserve(launch.values.size());
    for (std::size_t at = 0; at < launch.values.size(); ++at) {
        const Value& value = launch.values[at];
        if (!value.hasShape || !isWanted(launch.parameter(at))) {
            continue;
        }
        // A descriptor may claim more than its tensor has.
        if (value.storage != 0 ? value.word + value.bytes <= value.storage + value.storageBytes
                               : m_workspace->canRead(value.word, value.bytes)) {
            selection.push_back({at, value.word, value.bytes});
        }
    }
    return selection;
}

std::unique_ptr<HostCopy> Copier::prepare(const Selection& selection, Pool pool) {
    auto copy = std::make_unique<HostCopy>();
    copy->m_selection = selection;
    std::size_t size = 0;
    for (std::size_t first = 0; first < selection.size(); first += kMostSpans) {
        const std::size_t flags = std::exchange(size, size + kHeaderBytes);
        for (const Selected& span :
             std::span(selection).subspan(first, std::min(kMostSpans, selection.size() - first))) {
            copy->m_offsets.push_back(std::exchange(size, size + roomFor(span)));
        }
        copy->m_flags.emplace_back(flags, blocksFor((size - flags) / kPieceBytes, kMostCopyBlocks));
    }
    copy->m_part = (pool == Pool::Recent ? m_recent : m_toStore).take(std::max(size, kHeaderBytes));
    if (!copy->m_part.memory) {
        return nullptr;
    }
    for (const auto& [offset, count] : copy->m_flags) {
        std::memset(copy->m_part.memory->data() + copy->m_part.offset + offset, 0, count);
    }
    return copy;
}

void Copier::start(const HostCopy& copy, CUstream stream) const {
    for (std::size_t at = 0; const auto& [flags, blocks] : copy.m_flags) {
        MemoryJob job{.target = copy.m_part.memory->address() + copy.m_part.offset + flags};
        for (; at < copy.m_selection.size() && job.copyCount < kMostSpans; ++at) {
            job.spans[job.copyCount++] = jobSpanOf(copy.m_selection[at], copy.m_offsets[at] - flags);
        }
        run(job, blocks, stream);
    }
}

void Copier::run(MemoryJob& job, std::uint64_t blocks, CUstream stream) const {
    void* parameter = &job;
    m_cuda.check(m_cuda.cuLaunchKernel(m_kernel, static_cast<unsigned>(blocks), 1, 1, kCopierThreads, 1, 1, 0, stream,
                                       &parameter, nullptr));
}

const Copier::Shelf& Copier::shelfFor(std::uint64_t bytes) {
    std::uint64_t capacity = bytes == 0 ? 0 : kSmallestSlot;
    while (capacity < bytes) {
        capacity *= 4;
    }
    const std::scoped_lock lock(m_mutex);
    if (const auto found = m_shelves.find(capacity); found != m_shelves.end()) {
        return found->second;
    }
    Shelf shelf{.slots = capacity == 0 ? kSlotsWithoutData : std::max<std::uint64_t>(kShelfBytes / capacity, 1),
                .slotBytes = kHeaderBytes + capacity,
                .firstSlot = m_slots};
    shelf.memory = std::make_unique<PinnedMemory>(m_cuda, m_context, shelf.slots * shelf.slotBytes + kHeaderBytes);
    for (std::uint64_t slot = 0; slot < shelf.slots; ++slot) {
        shelf[slot].generation = 1;
    }
    m_slots += shelf.slots;
    return m_shelves[capacity] = std::move(shelf);
}

void Copier::search(const Description& launch, const Selection& selection, std::uint64_t mostBytes,
                    std::uint64_t ticket, CUstream stream) {
    std::uint64_t room = 0;
    for (const Selected& span : selection) {
        room += roomFor(span);
    }
    const bool isCopied = room <= mostBytes && selection.size() <= kMostSpans;
    const Shelf& shelf = shelfFor(isCopied ? room : 0);
    MemoryJob job{shelf.memory->address(), ticket, shelf.slots, shelf.slotBytes, shelf.firstSlot};
    std::uint64_t offset = kHeaderBytes;
    std::uint64_t longest = 0;
    for (const Selected& span : selection) {
        const KernelParameter& parameter = launch.parameter(span.value);
        const bool isSearched = parameter.isWritten && parameter.nans;
        if (isSearched || isCopied) {
            job.spans[job.spanCount++] = jobSpanOf(span, std::exchange(offset, offset + roomFor(span)));
        }
        if (isSearched) {
            seekNans(parameter, job.spans[job.spanCount - 1]);
            longest = std::max(longest, piecesOf(span));
        }
        if (longest > 0 && (job.spanCount == kMostSpans || &span == &selection.back())) {
            job.copyCount = isCopied ? job.spanCount : 0;
            run(job, blocksFor(std::exchange(longest, 0), kMostSearchBlocks), stream);
        }
        job.spanCount %= kMostSpans;
    }
}

bool Copier::takeReports(const ReportReader& read) {
    struct Report {
        std::uint64_t ticket;
        NanSlot* slot;
        bool hasData;
    };
    std::vector<Report> reports;
    bool isAnyLost = false;
    {
        const std::scoped_lock lock(m_mutex);
        for (const auto& [capacity, shelf] : m_shelves) {
            for (std::uint64_t slot = 0; slot < shelf.slots; ++slot) {
                if (const std::uint64_t ticket = std::atomic_ref(shelf[slot].ticket).load(); ticket != 0) {
                    reports.push_back({ticket, &shelf[slot], capacity > 0});
                }
            }
            isAnyLost = std::atomic_ref(shelf[shelf.slots].ticket).exchange(0) != 0 || isAnyLost;
        }
    }
    std::ranges::sort(reports, {}, &Report::ticket);
    for (const auto& [ticket, slot, hasData] : reports) {
        if (read(ticket, hasData ? reinterpret_cast<const char*>(slot) + kHeaderBytes : nullptr)) {
            std::atomic_ref(slot->ticket).store(0);
            ++std::atomic_ref(slot->generation);
        }
    }
    return isAnyLost;
}

Contents Copier::contentsOfReport(const char* data, const Selection& selection, std::size_t count) {
    Contents contents(count);
    for (const Selected& span : selection) {
        contents[span.value].emplace(data + span.address % kPieceBytes, span.bytes);
        data += roomFor(span);
    }
    return contents;
}

} // namespace kdbg::cupti
