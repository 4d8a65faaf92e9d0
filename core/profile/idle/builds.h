#pragma once

#include "core/profile/gpu_run.h"
#include "core/session/host_work.h"

namespace kdbg::profile {

/// The compilations of the run's process. A session without the host's side has none, so they are inferred: a long gap
/// before the first launch of a Triton variant is taken for its compilation. Those have no valid thread or site.
std::vector<session::Compilation> buildsOf(const Recording& recording, const GpuRun& run);

} // namespace kdbg::profile
