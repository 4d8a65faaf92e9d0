#pragma once

#include "core/profile/profile.h"

namespace kdbg::profile {

/// Without their models.
std::vector<KernelTotal> totalKernels(const Recording& recording, const std::vector<SetupTotal>& setups);

/// Gives the kernels their models, the costliest first and within a time limit, and the setups their workloads.
/// `only` is the launch that the user chose, if any.
void modelKernels(Profile& profile, std::optional<LaunchId> only, const Progress& progress);

} // namespace kdbg::profile
