#pragma once

#include "core/profile/kernel/counting/ptx_accesses.h"
#include "core/profile/kernel/counting/variant_model.h"

namespace kdbg::profile::counting {

/// What the op's warps store to shared memory, and what they load from it. Conversions of layouts and reductions do so
/// only in the PTX. What TMA and Hopper's tensor cores move is left out, since no warp asks for it.
std::vector<SharedOp> sharedOpsOf(const ir::Module& module, ir::OpId op, std::size_t block, const PtxAccesses& ptx);

} // namespace kdbg::profile::counting
