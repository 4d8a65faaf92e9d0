#pragma once

#include "core/explain/trace/cell_flow.h"

namespace kdbg::explain {

/// An element of GPU memory, as one snapshot shows it.
struct Location {
    const tensor::Tensor* snapshot = nullptr;
    /// In bytes, from the start of the snapshot's data.
    std::uint64_t offset = 0;
    std::size_t width = 1;

    LaunchId launch() const { return *snapshot->origin.launch; }
    std::uint64_t address() const;
    std::string bytes() const;
    /// Unknown if the type has another width.
    Value valueAs(tensor::ElementType type) const;
};

/// The snapshot must have an address.
Location locationOf(const tensor::Tensor& snapshot, const tensor::Shape& index);
/// Absent if the snapshot does not hold all of those bytes.
std::optional<Location> locationAt(const tensor::Tensor* snapshot, std::uint64_t address, std::size_t width);

/// One lane of a store or of an atomic.
struct Store {
    LaunchId launch{};
    Dim3 program{};
    Cell lane;
    Value value;
    bool isAtomic = false;
};

/// What last wrote an element. If nothing is set, the session does not show it.
struct Writer {
    /// Of one launch. The last plain store among them is the one whose value stayed, as far as kdbg can tell.
    std::vector<Store> stores;
    /// Where the session shows what they left.
    std::optional<Location> after;
    /// What an atomic changed: the element before the launch.
    std::optional<Location> before;
    /// The element after the last launch that has changed other elements of its tensor since, and left this one out.
    std::optional<Location> hole;
    /// A launch that kdbg cannot look into.
    std::optional<LaunchId> opaque;
    /// Doubts about the above, a sentence each.
    std::vector<std::string> notes;
};

/// A session's Triton launches, and the order in which all launches changed memory.
class Launches {
public:
    Launches(const session::Session& session, const Progress& progress);

    const session::Session& session() const { return m_session; }
    const Progress& progress() const { return m_progress; }
    /// In the order of their launches.
    const std::vector<analysis::RecordedCall>& calls() const { return m_calls; }
    /// Null unless it is a Triton launch with IR that kdbg can read.
    const analysis::RecordedCall* callOf(LaunchId launch);
    /// The launch must have a call.
    std::shared_ptr<const TracedKernel> kernelOf(LaunchId launch);
    FlowPtr flowOf(LaunchId launch, const Dim3& program);
    std::size_t tracedPrograms() const { return m_flows.size(); }
    TensorId idOf(const tensor::Tensor& tensor) const;
    /// "launch 3 (matmul)", or "a copy host to device".
    std::string describe(LaunchId launch) const;
    bool isEarlier(LaunchId first, LaunchId second) const;

    /// The latest snapshot of that address, from after `last` or an earlier launch of its process.
    std::optional<Location> lastSeen(LaunchId last, std::uint64_t address, std::size_t width) const;
    /// Where the session shows what a load read. Absent if it does not, or the lane is masked.
    std::optional<Location> locationOfLoad(const CellFlow& flow, Cell lane) const;
    Writer writerOf(const Location& location);
    Writer writerOfLoad(const CellFlow& flow, Cell lane);
    /// The kernel or copy that the recording names as the maker of a tensor, at or before `latest`.
    Writer makerOf(const tensor::Tensor& tensor, std::optional<LaunchId> latest) const;

private:
    std::optional<Location> snapshotAt(LaunchId launch, tensor::Source side, std::uint64_t address,
                                       std::size_t width) const;
    bool shareMemory(LaunchId first, LaunchId second) const;
    FlowPtr trace(LaunchId launch, const Dim3& program);
    Writer storesIn(LaunchId launch, const Location& wanted);
    static std::string shortName(std::string_view kernel);
    bool liesBetween(LaunchId launch, const std::optional<Location>& since, const Location& witness) const;
    std::optional<Writer> strayWriter(const std::optional<Location>& since, const Location& witness);
    Writer unseenWriter(const std::optional<Location>& since, const Location& witness);

    const session::Session& m_session;
    const Progress& m_progress;
    timeline::LaunchOrder m_order;
    std::vector<analysis::RecordedCall> m_calls;
    /// The launches with snapshots, latest first, and the snapshots that have an address.
    std::vector<LaunchId> m_snapshotted;
    std::map<LaunchId, std::vector<const tensor::Tensor*>> m_snapshots;
    std::map<KernelId, std::shared_ptr<const TracedKernel>> m_kernels;
    std::map<std::pair<LaunchId, Dim3>, FlowPtr> m_flows;
};

} // namespace kdbg::explain
