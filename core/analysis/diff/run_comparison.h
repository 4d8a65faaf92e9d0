#pragma once

#include "core/analysis/diff/tensor_diff.h"

#include <map>

namespace kdbg::analysis {

/// What `kdbg diff` finds between two whole runs, for a view that shows one tensor at a time.
struct RunComparison {
    /// From each tensor of A that has a counterpart to that tensor of B.
    std::map<TensorId, TensorId> counterparts;
    /// The tensor of A to look at first.
    std::optional<TensorId> first;
    bool differs = false;
    /// Every tensor of both has a counterpart, and no cell is missing.
    bool isComplete = false;
    /// In a sentence or two.
    std::string summary;
};

/// Absent if the tensors do not pair up.
std::optional<RunComparison> compareRuns(const DiffSide& a, const DiffSide& b, const tensor::CompareOptions& options,
                                         const Progress& progress = {});

} // namespace kdbg::analysis
