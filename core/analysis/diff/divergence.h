#pragma once

#include "core/analysis/diff/tensor_diff.h"

namespace kdbg::analysis {

/// Given the compared pairs, marks those that only differ in uninitialised memory, and names the first launch whose
/// inputs agree and whose outputs do not.
void findDivergence(const session::Session& a, TensorDiff& diff, const Progress& progress);

} // namespace kdbg::analysis
