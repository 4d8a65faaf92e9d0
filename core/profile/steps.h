#pragma once

#include "core/profile/gpu_run.h"

namespace kdbg::profile {

/// The run's loops in order of time, from the order of its launches alone, or from the steps that a PyTorch trace
/// marks. A loop that sets weights up, or that only warms a later one up, is left out.
std::vector<Loop> findLoops(const Recording& recording, const GpuRun& run);

} // namespace kdbg::profile
