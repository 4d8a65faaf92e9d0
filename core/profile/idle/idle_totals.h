#pragma once

#include "core/profile/idle/gaps.h"

namespace kdbg::profile {

/// The idle time of one cause at one site.
struct IdleTotal {
    Blame blame;
    std::int64_t ns = 0;
    std::uint64_t gaps = 0;
    /// Of a wait: work on the host that would have run beside the GPU's but for it. That is not part of `ns`.
    std::int64_t overlappableNs = 0;
    /// The launch that ended the longest.
    LaunchId example{};
};

using NsByCause = std::array<std::int64_t, kIdleCauseCount>;

/// Where one GPU's time went.
struct GpuTime {
    /// In the steady state, the longest first.
    std::vector<IdleTotal> idle;
    NsByCause steadyIdle{};
    /// Before the steady state, between its loops and after it.
    NsByCause otherIdle{};
    std::int64_t steadyBusy = 0;
    std::int64_t otherBusy = 0;
    std::uint64_t steadyLaunches = 0;
    /// Those of them that CUDA graphs made.
    std::uint64_t graphLaunches = 0;
    /// In the steady state: NCCL's kernels, and the time for which the GPU was idle in a collective on the host.
    /// Absent if neither kind can be seen.
    std::optional<std::int64_t> collectiveNs;
};

GpuTime measureGpuTime(const Recording& recording, const GpuRun& run);

} // namespace kdbg::profile
