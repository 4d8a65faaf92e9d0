#include "core/analysis/diff/run_comparison.h"

#include "core/analysis/values/tensor_choice.h"
#include "core/base/error.h"
#include "core/base/units.h"

#include <algorithm>

namespace kdbg::analysis {
namespace {

std::string summaryOfRuns(const session::Session& a, const TensorDiff& diff) {
    const std::string tensors = formatCount(diff.pairs.size(), "tensor");
    std::string summary = fmt::format("No mismatch in {}.", tensors);
    if (diff.first) {
        const auto differing = static_cast<std::uint64_t>(std::ranges::count_if(diff.pairs, &TensorPair::differs));
        const tensor::Tensor& first = diff.pairs[*diff.first].a;
        const LaunchNumbers numbers(a);
        const auto launch = first.origin.launch ? numbers.overall(*first.origin.launch) : std::nullopt;
        summary = fmt::format("{} of {} {}, first {}{}.", formatCount(differing), tensors,
                              differing == 1 ? "differs" : "differ", describeTensor(a, numbers, first),
                              launch ? fmt::format(" in launch {}", *launch) : "");
    }
    if (const std::size_t unpaired = diff.onlyInA.size() + diff.onlyInB.size(); unpaired > 0) {
        summary += fmt::format(" {} no counterpart.", formatCount(unpaired, "tensor has", "tensors have"));
    }
    if (diff.unknown() > 0) {
        summary += fmt::format(" {} missing.", formatCount(diff.unknown(), "cell is", "cells are"));
    }
    return summary;
}

} // namespace

std::optional<RunComparison> compareRuns(const DiffSide& a, const DiffSide& b, const tensor::CompareOptions& options,
                                         const Progress& progress) {
    TensorDiff diff;
    try {
        diff = diffTensors(a, b, options, progress);
    } catch (const Error&) {
        return std::nullopt;
    }
    RunComparison result{.first = diff.first ? diff.pairs[*diff.first].aId : std::nullopt,
                         .differs = diff.first.has_value(),
                         .isComplete = diff.onlyInA.empty() && diff.onlyInB.empty() && diff.unknown() == 0,
                         .summary = summaryOfRuns(a.session, diff)};
    for (const TensorPair& pair : diff.pairs) {
        if (pair.aId && pair.bId) {
            result.counterparts.emplace(*pair.aId, *pair.bId);
        }
    }
    return result;
}

} // namespace kdbg::analysis
