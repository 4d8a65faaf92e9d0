#pragma once

#include "collectors/cupti/calls/description.h"
#include "collectors/cupti/calls/memory_kernel.h"
#include "collectors/cupti/calls/pinned_memory.h"
#include "collectors/cupti/devices.h"

namespace kdbg::cupti {

/// Some bytes from the start of one of a launch's tensors.
struct Selected {
    std::size_t value = 0;
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
};
using Selection = std::vector<Selected>;

std::uint64_t totalBytes(const Selection& selection);

/// The bytes of a launch's tensors, by their place among its values. Absent for those that were not copied.
using Contents = std::vector<std::optional<std::string_view>>;

/// Tensors on their way to the host. It must live until it is whole, unless the device has faulted.
class HostCopy {
public:
    bool isWhole() const;
    /// Once it is whole. `count` is the number of the launch's values.
    Contents contents(std::size_t count) const;

private:
    friend class Copier;

    PinnedPool::Part m_part;
    Selection m_selection;
    /// For each kernel that copies a part: where the bytes are that its blocks set, and how many.
    std::vector<std::pair<std::size_t, std::size_t>> m_flags;
    std::vector<std::size_t> m_offsets;
};

/// Reads memory with a kernel of its own, in the order of the target's streams in one context, and never waits for
/// them. Its functions throw std::runtime_error.
class Copier {
public:
    /// Recent launches have a pool of their own, since they leave it in the order in which they came.
    enum class Pool : std::uint8_t { ToStore, Recent };

    Copier(Recorder& recorder, Devices& devices, CUcontext context);

    /// The tensors that pass the test, and are known to lie in memory that can be read.
    Selection select(const Description& launch, bool (*isWanted)(const KernelParameter&)) const;
    /// Makes room for a copy, without starting it. Null if there is none.
    std::unique_ptr<HostCopy> prepare(const Selection& selection, Pool pool);
    void start(const HostCopy& copy, CUstream stream) const;

    /// Looks for NaNs in the floats that the launch may have written. If it finds any, it reports the ticket, together
    /// with a copy of the whole selection if that is no larger than `mostBytes`.
    void search(const Description& launch, const Selection& selection, std::uint64_t mostBytes, std::uint64_t ticket,
                CUstream stream);
    /// `data` is null where nothing was copied. Returns false to get the report again later.
    using ReportReader = std::function<bool(std::uint64_t ticket, const char* data)>;
    /// Gives the reports, the oldest first. Returns whether any was lost for want of room.
    bool takeReports(const ReportReader& read);
    /// What the `data` of a report holds.
    static Contents contentsOfReport(const char* data, const Selection& selection, std::size_t count);

    /// How long the device takes to read so many bytes.
    std::uint64_t nanosecondsToRead(std::uint64_t bytes) const { return bytes / m_bytesPerNanosecond; }

private:
    /// Slots of one size.
    struct Shelf {
        std::unique_ptr<PinnedMemory> memory;
        std::uint64_t slots = 0;
        std::uint64_t slotBytes = 0;
        std::uint64_t firstSlot = 0;

        NanSlot& operator[](std::uint64_t slot) const {
            return *reinterpret_cast<NanSlot*>(memory->data() + slot * slotBytes);
        }
    };

    const Shelf& shelfFor(std::uint64_t bytes);
    void run(MemoryJob& job, std::uint64_t blocks, CUstream stream) const;

    const Driver& m_cuda;
    CUcontext m_context;
    std::shared_ptr<Workspace> m_workspace;
    CUfunction m_kernel = nullptr;
    std::uint64_t m_bytesPerNanosecond = 0;
    PinnedPool m_toStore;
    PinnedPool m_recent;
    std::mutex m_mutex;
    /// By the bytes of data that a slot holds.
    std::map<std::uint64_t, Shelf> m_shelves;
    std::uint64_t m_slots = 0;
};

} // namespace kdbg::cupti
