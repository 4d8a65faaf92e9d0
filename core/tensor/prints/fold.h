#pragma once

#include "core/base/finding.h"
#include "core/tensor/prints/print_log.h"
#include "core/tensor/prints/print_site.h"
#include "core/tensor/reinterpret.h"

#include <span>

namespace kdbg::tensor {

constexpr std::uint64_t kMostMissingCells = 1 << 28;

struct FoldOptions {
    /// The print ops that the lines may have come from.
    std::span<const PrintSite> sites;
    /// These two are the user's word, and override the sites.
    Reinterpretation as;
    std::optional<std::uint32_t> repeat;
    /// Missing cells take memory too, and a few garbled lines must not be able to ask for any amount.
    std::uint64_t mostMissing = kMostMissingCells;
};

struct FoldedPrints {
    /// By label, then program, then iteration.
    std::vector<Tensor> tensors;
    /// What is lost or doubtful.
    std::vector<Finding> warnings;
};

FoldedPrints fold(const PrintLog& log, const FoldOptions& options, const Progress& progress = {});

/// Whether the log holds anything that fold() would make a tensor of.
bool hasTiles(const PrintLog& log);

} // namespace kdbg::tensor
