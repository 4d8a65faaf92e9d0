#pragma once

#include "core/analysis/code/ir_index.h"
#include "core/analysis/code/kernel_resources.h"

namespace kdbg::analysis {

/// The fusion that a kernel of XLA's runs, with its ops, shapes and Python line. Empty for other kernels.
std::vector<ResourceLine> describeFusion(const session::Kernel& kernel);

/// A sentence on why an op of XLA's has no emitter chain. Empty if it has one, or is not XLA's.
std::string whyNoEmitterChain(const IrIndex& index, DocumentId document, ir::ItemId item);

/// "named", "inferred" or "fusion".
std::string_view nameOf(ir::HloBasis basis);
/// Such as "HLO op, inferred from the op's kind and types".
std::string_view describe(ir::HloBasis basis);

} // namespace kdbg::analysis
