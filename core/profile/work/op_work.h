#pragma once

#include "core/profile/kernel/work.h"
#include "core/session/host_work.h"

namespace kdbg::profile {

/// What one call of a PyTorch op has to do, from its shapes. The name of its main kernel tells whether an f32 product
/// ran on tensor cores. Absent for an op that kdbg does not know, and where an argument that matters was not recorded.
std::optional<Work> workOfOp(const session::HostOp& op, std::string_view kernel);

/// The unit on which a library's kernel multiplies matrices of that type.
std::optional<Unit> productUnitOf(tensor::ElementType operands, std::string_view kernel);

} // namespace kdbg::profile
