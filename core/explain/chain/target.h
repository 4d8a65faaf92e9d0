#pragma once

#include "core/explain/chain/launches.h"
#include "core/explain/explain.h"

namespace kdbg::explain {

/// The cell that a question is about.
struct Target {
    TensorId tensor{};
    tensor::Shape cell;
    std::optional<Value> expected;
    /// As Explanation::whyChosen.
    std::string why;
};

/// The question's own cell, or else the first mismatch or NaN. Throws Error if its cell is not in its tensor.
std::optional<Target> chooseTarget(const Launches& launches, const Question& question);

/// An element of a launch's argument that a cell is, or is a copy of.
struct Candidate {
    Location location;
    /// What had to be inferred. May be empty.
    std::string note;
};

/// That of the target's own tensor comes before that of the tensor that it was compared with.
std::vector<Candidate> candidatesOf(const Launches& launches, const Target& target);

Value valueIn(const tensor::Tensor& tensor, const tensor::Shape& cell);

} // namespace kdbg::explain
