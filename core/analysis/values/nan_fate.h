#pragma once

#include "core/ir/module.h"

namespace kdbg::analysis {

/// What the IR does with a NaN in a value, from the best case to the worst.
enum class NanFate {
    /// Every way to memory passes a `where`, a comparison, or a minimum or maximum that ignores NaNs.
    CanBeDiscarded,
    /// Only a store's mask can keep it from memory, or kdbg cannot follow it.
    Unknown,
    /// It flows into a store that has no mask.
    Stored,
};

/// `op` defines the value, or prints it.
NanFate fateOfNan(const ir::Module& module, ir::OpId op);

} // namespace kdbg::analysis
