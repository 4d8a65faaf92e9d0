#pragma once

#include "core/session/session.h"
#include "core/tensor/argmax.h"
#include "core/tensor/patterns.h"

#include <optional>
#include <string>
#include <vector>

namespace kdbg::analysis {

struct DiffSide {
    const session::Session& session;
    std::vector<TensorId> tensors;
};

/// A tensor of A, its counterpart in B, and how they compare.
struct TensorPair {
    tensor::Tensor a;
    tensor::Tensor b;
    /// Absent for a stack of prints.
    std::optional<TensorId> aId;
    std::optional<TensorId> bId;
    /// Absent if the shapes differ.
    std::optional<tensor::Comparison> comparison;
    /// Only sought for the pair that TensorDiff::first names.
    std::vector<tensor::Pattern> patterns;
    /// Likewise: all its mismatches are the size of rounding.
    bool isRounding = false;
    /// Only for that pair too, and only if it is known of which values it is the argmax.
    std::optional<tensor::ArgmaxCheck> argmax;
    /// An output before its launch. What it held then is of no account.
    bool isUninitialised = false;

    bool differs() const { return !isUninitialised && (!comparison || comparison->mismatches > 0); }
};

/// Where two runs part.
struct Divergence {
    LaunchId a{};
    LaunchId b{};
    /// If any are listed, no launch made a difference out of equal inputs, and this is only the first to show one.
    std::vector<std::string> differingInputs;
    /// What the verdict rests on but could not prove, a sentence each.
    std::vector<std::string> notes;
    /// For IREE's dispatches: all those of each run that do the work which differs. They end with `a` and `b`.
    std::vector<LaunchId> aGroup;
    std::vector<LaunchId> bGroup;
};

struct TensorDiff {
    /// Those of launches come in the order of A's launches.
    std::vector<TensorPair> pairs;
    std::vector<TensorId> onlyInA;
    std::vector<TensorId> onlyInB;
    /// The pair to look at first: the divergence's wrong output, or else the first that differs.
    std::optional<std::size_t> first;
    std::optional<Divergence> divergence;
    std::size_t alignedLaunches = 0;

    std::uint64_t mismatches() const;
    std::uint64_t unknown() const;
    /// Absent if nothing differs but some cells are missing.
    std::optional<bool> equal() const;
};

/// Each value that failed one of IREE's checks against what was expected. Throws Error if there is none.
TensorDiff diffFailedChecks(const DiffSide& side, const tensor::CompareOptions& options = {},
                            const Progress& progress = {});

/// Pairs the tensors by launch, name, program and iteration, and compares each pair. One tensor pairs with one
/// tensor, or with the stack of one label's prints, whatever they are called. Throws Error if nothing pairs up.
TensorDiff diffTensors(const DiffSide& a, const DiffSide& b, const tensor::CompareOptions& options = {},
                       const Progress& progress = {});

} // namespace kdbg::analysis
