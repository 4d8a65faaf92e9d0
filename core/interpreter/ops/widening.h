#pragma once

#include "core/interpreter/ops/site.h"

// The run in f64, against which a run in the kernel's own types shows where precision is lost.
namespace kdbg::interpreter {

/// Whether the op means the same whatever its floats' type.
bool runsInF64(const ir::Module& module, ir::OpId op);

/// For any other op: rounds its operands to their own types, and widens its results.
Action amidF64(const Site& site, Action action);

} // namespace kdbg::interpreter
