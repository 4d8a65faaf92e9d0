#pragma once

#include "core/base/finding.h"
#include "core/base/progress.h"
#include "core/profile/kernel/occupancy.h"
#include "core/profile/kernel/peaks.h"

#include <memory>

namespace kdbg::session {
struct Session;
}

namespace kdbg::profile {

/// One instruction of one warp, with the address at which each active lane's vector starts.
struct ExampleRequest {
    struct Lane {
        std::uint32_t number = 0;
        std::uint64_t address = 0;
    };

    std::uint32_t warp = 0;
    std::uint32_t instruction = 0;
    std::vector<Lane> lanes;
};

/// What one op that uses global memory asks of it, over a whole launch.
struct GlobalAccess {
    enum class Kind : std::uint8_t { Load, Store, Atomic };
    /// Through registers, by `cp.async` into shared memory, or by the tensor memory accelerator.
    enum class Path : std::uint8_t { Registers, AsyncCopy, Tma };

    Kind kind = Kind::Load;
    Path path = Path::Registers;
    std::optional<SourcePlace> source;
    /// In the TTGIR. Of the copies that pipelining and unrolling make, it is the one that runs most often.
    OpRef op;
    /// The argument that it points into; empty if that is unknown.
    std::string tensor;
    std::uint64_t tensorAddress = 0;
    /// What one thread moves with one instruction. 0 for TMA, and where it is unknown.
    std::uint32_t vectorBytes = 0;
    std::uint32_t elementBytes = 0;
    /// Instructions of a warp, or transfers by TMA. These are absent where the addresses or the mask are unknown.
    std::optional<std::uint64_t> requests;
    /// Of 32 bytes.
    std::optional<std::uint64_t> sectors;
    /// The fewest that could hold what each request moves.
    std::optional<std::uint64_t> idealSectors;
    bool isEstimate = false;
    /// The first requests that `program` makes.
    std::vector<ExampleRequest> examples;
    Dim3 program{};
};

/// Stable, as in JSON: "load", "async_copy".
std::string_view nameOf(GlobalAccess::Kind kind);
std::string_view nameOf(GlobalAccess::Path path);

/// The same for the loads, or the stores, that an op makes in shared memory.
struct SharedAccess {
    bool isStore = false;
    std::optional<SourcePlace> source;
    OpRef op;
    std::uint32_t vectorBytes = 0;
    /// The passes that a request takes, over those that it needs: 1 means no conflict.
    std::optional<double> conflictWays;
    /// Passes over the whole launch, and those that it would take with no conflict.
    std::optional<std::uint64_t> wavefronts;
    std::optional<std::uint64_t> idealWavefronts;
};

/// How far one launch is from the GPU's limit, and what holds it back. What is unknown is absent.
struct KernelProfile {
    LaunchId launch{};
    std::string name;
    /// The time that it is judged by.
    std::optional<double> ns;
    /// Of the launches that it stands for.
    std::uint64_t count = 1;
    std::optional<Peaks> peaks;
    std::optional<Work> work;
    std::optional<Limit> limit;
    std::optional<Occupancy> occupancy;
    std::vector<GlobalAccess> accesses;
    std::vector<SharedAccess> sharedAccesses;
    /// `work` is an estimate: it comes from a sample of the programs, or from addresses that are unknown.
    bool isEstimate = false;
    /// Sentences on what is unknown or estimated, and why.
    std::vector<std::string> notes;
    /// Their gains are for all of KernelRequest::count, and the greatest is first.
    std::vector<Finding> findings;
};

struct KernelRequest {
    /// Any of some launches that are alike.
    LaunchId launch{};
    /// Their usual time. Without it, the launch's own is used.
    std::optional<double> ns;
    std::uint64_t count = 1;
    /// Of a kernel that is not Triton's, where its op's shapes or its HLO give it.
    std::optional<Work> work;
};

/// Reads each variant's IR once. Several threads may use it at once. The session must outlive it.
class KernelProfiler {
public:
    explicit KernelProfiler(const session::Session& session);
    KernelProfiler(const KernelProfiler&) = delete;
    KernelProfiler& operator=(const KernelProfiler&) = delete;
    ~KernelProfiler();

    /// Whether the launch is Triton's, and its arguments were recorded. Only then does profile() count its work.
    bool hasArguments(LaunchId launch) const;
    /// For any kernel launch. Throws only Cancelled.
    KernelProfile profile(const KernelRequest& request, const Progress& progress = {}) const;

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace kdbg::profile
