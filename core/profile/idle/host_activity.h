#pragma once

#include "core/profile/gpu_run.h"
#include "core/profile/idle/cause.h"

namespace kdbg::profile {

/// A host that takes longer than this between two calls into the driver does more than dispatch an op.
constexpr std::int64_t kLongestDispatch = 150'000;

/// What a process did besides issuing launches.
struct HostActivity {
    /// In order of time, with no overlap.
    std::vector<BlamedTime> stretches;
    /// The calls that wait for the GPU, in order of start.
    std::vector<BlamedTime> waits;
};

/// A session without the host's side gives only compilation and autotuning.
HostActivity hostActivityOf(const Recording& recording, const GpuRun& run);

} // namespace kdbg::profile
