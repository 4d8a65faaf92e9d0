#pragma once

#include "core/analysis/diff/run_comparison.h"

#include <filesystem>

namespace kdbg::views {

/// A session, log or file of several tensors that the whole session is compared with.
struct OtherRun {
    std::string name;
    session::SessionPtr session;
    /// The tensors that are compared with it, and where the copies of its own begin among them.
    std::vector<TensorId> compared;
    std::size_t firstCopy = 0;
    tensor::CompareOptions tolerances;
    analysis::RunComparison comparison;

    bool isCopy(TensorId tensor) const;
    /// The copy of the tensor that is paired with this one.
    std::optional<TensorId> counterpartOf(TensorId tensor) const;
    /// Compares again, with `tolerances`. False if the tensors do not pair up.
    bool compareWith(const session::Session& own, const Progress& progress);
};

struct OpenedReference {
    /// The session with copies of the file's tensors.
    session::SessionPtr extended;
    /// The likeliest reference for the shown tensor.
    TensorId reference{};
    /// Absent if either side has only one tensor, or they do not pair up.
    std::optional<OtherRun> run;
};

/// `like` is the tensor as it is shown: raw bytes get its type and shape.
OpenedReference openReference(const std::filesystem::path& path, const session::Session& session, TensorId shown,
                              const tensor::Tensor& like, const tensor::CompareOptions& tolerances,
                              const Progress& progress);

} // namespace kdbg::views
