#pragma once

#include "core/ir/hlo_module.h"
#include "core/profile/kernel/work.h"

namespace kdbg::profile {

/// What one run of an instruction has to do: a fusion, a single op, or a product or convolution of a library. As in
/// XLA's own cost analysis, an elementwise op on floats is one FLOP for each element, and a function such as tanh
/// counts apart. Absent for other calls, and for text that cannot be read.
std::optional<Work> workOfHlo(const ir::HloModule& hlo, ir::ItemId instruction, std::string_view kernel);

} // namespace kdbg::profile
