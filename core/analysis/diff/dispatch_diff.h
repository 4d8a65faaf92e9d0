#pragma once

#include "core/analysis/diff/tensor_diff.h"

namespace kdbg::analysis {

/// Whether the side has both inputs and outputs of dispatches that IREE traced.
bool isTracedRun(const DiffSide& side);

/// Pairs the outputs of two traced runs by their values and by the flow of data, since two builds may name, fuse and
/// split their dispatches differently. Fills in the divergence and the pairs, without their comparisons.
void alignDispatches(const DiffSide& a, const DiffSide& b, const tensor::CompareOptions& options, TensorDiff& diff,
                     const Progress& progress);

} // namespace kdbg::analysis
