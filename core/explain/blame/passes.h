#pragma once

#include "core/explain/blame/judge.h"

namespace kdbg::explain {

/// IR as a step of the compiler left it.
struct CompilerStep {
    /// Of the pass; empty for a whole stage.
    std::string name;
    ir::Stage stage = ir::Stage::Ttir;
    Bytes code;
};

/// The steps after the last whose IR computes what the source does, up to the first whose IR does not. So all but the
/// last of them could not be judged. Empty if none goes wrong. `isSure` says whether the very last step was judged.
struct WrongSteps {
    std::vector<CompilerStep> steps;
    bool isSure = true;
};
WrongSteps firstWrongSteps(const Judge& judge, std::span<const CompilerStep> steps);

/// The recorded stages after the one that stands for the source.
std::vector<CompilerStep> recordedStages(const Judge& judge);

/// Each pass that changed the IR, until it is no longer Triton's.
std::vector<CompilerStep> passesIn(const Bytes& log, const Progress& progress);

} // namespace kdbg::explain
