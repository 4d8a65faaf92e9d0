#pragma once

#include "core/interpreter/run.h"
#include "core/replay/cpu/on_cpu.h"

namespace kdbg::replay {

/// Says from a run's outputs whether the variant matches, and adds to the run's causes why not. `reference` names what
/// they were compared with; it is empty if there was nothing.
void judgeOnCpu(const interpreter::Kernel& kernel, const interpreter::Outcome& outcome, std::string_view reference,
                CpuRun& run, VariantResult& variant);

} // namespace kdbg::replay
