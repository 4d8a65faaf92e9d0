#pragma once

#include "core/instrument/targets.h"
#include "core/replay/cpu/kernel_stages.h"
#include "core/replay/cpu/on_cpu.h"

namespace kdbg::replay {

/// Finds the request's watches, each in the stage that suits it. Variables and lines are sought in the earliest, where
/// nothing has been optimised away or pipelined; SSA names in the latest, which is the one that users are shown.
/// Watches that name nothing are added to the warnings. Throws Error if all do.
std::map<ir::Stage, std::vector<instrument::Choice>>
planWatches(const Job& job, KernelStages& stages, const CpuRequest& request, std::vector<std::string>& warnings);

} // namespace kdbg::replay
