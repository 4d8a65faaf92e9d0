#pragma once

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/explain/explanation.h"
#include "core/session/session.h"

namespace kdbg::explain {

struct Question {
    /// Absent means the one with the first mismatch or NaN that the session knows of.
    std::optional<TensorId> tensor;
    /// Where to look for that one. Empty means all.
    std::vector<TensorId> among;
    /// Absent means the tensor's first mismatch or NaN.
    std::optional<tensor::Shape> cell;
    /// A session of a working version, or of another configuration. May be null.
    const session::Session* good = nullptr;

    /// How many steps to choose, besides those that lead to a cause or a difference.
    std::size_t steps = 12;
    /// How many of those a step counts for, such as its lines of text. If it is empty, each counts for one.
    std::function<std::size_t(const Step&)> sizeOf;
    /// How many of the largest terms each summary lists.
    std::size_t terms = 3;
    /// Each is a Step::id, to show what lies behind that step. "4@17" takes term or iteration 17 of step 4.
    std::vector<std::string> expand;
    /// Whether to check the launches on the chain, for Explanation::cause.
    bool seeksCause = true;
};

/// The question names no cell, and the session knows of no wrong one.
struct NothingToExplain : Error {
    using Error::Error;
};

/// Throws NothingToExplain, or Error if there is no such cell or no recorded launch leads to it.
Explanation explainCell(const session::Session& session, const Question& question, const Progress& progress = {});

} // namespace kdbg::explain
