#pragma once

#include "core/ir/cubin.h"

namespace kdbg::ir {

bool looksLikeSpirv(std::string_view data);

/// The functions of a SPIR-V module, with the source line of each stretch of their instructions. Addresses count bytes.
/// A damaged module gives what came before the damage, and a problem.
Cubin readSpirvLines(std::string_view data);

} // namespace kdbg::ir
