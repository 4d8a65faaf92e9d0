#pragma once

#include "core/analysis/calls/recorded_calls.h"
#include "core/analysis/findings.h"

// Finds the faults of Triton launches by running their IR on the CPU. docs/check.md describes each kind.
namespace kdbg::check {

struct Options {
    session::Selector selector;
    /// For each of the passes over one launch. What is not reached by then is listed as unchecked.
    double seconds = 10;
    /// If any are given, the checks of values run only these programs.
    std::vector<Dim3> programs;
};

/// Launches of one kernel that were not wholly checked, for one reason.
struct Unchecked {
    std::string kernel;
    /// False if it is their addresses, on which all other checks rest.
    bool isValues = false;
    /// Such as "they ran inside a CUDA graph".
    std::string reason;
    std::uint64_t launches = 0;

    std::string sentence() const;
};

struct Report {
    /// Grouped and arranged, the gravest first. They include hazards, GPU faults and doubts about the recording.
    std::vector<Finding> findings;
    /// Launches all of whose addresses were checked, and how many of those were distinct.
    std::uint64_t checked = 0;
    std::uint64_t distinct = 0;
    std::uint64_t checkedValues = 0;
    std::vector<Unchecked> unchecked;
    std::uint64_t autotuneTrials = 0;
    /// Of kernels that are not Triton's.
    std::uint64_t otherLaunches = 0;
    /// Findings that a comment on their line turned off.
    std::uint64_t silenced = 0;

    bool hasError() const;
    /// Such as "Checked the addresses of 120 Triton launches (4 distinct), and the values of 4."
    std::string summary() const;
};

/// Throws Error if the selector matches nothing.
Report checkSession(const session::Session& session, const Options& options = {}, const Progress& progress = {});

/// The findings of one launch, the gravest first, each with its op, program and iteration where it has one.
std::vector<Finding> checkCall(const session::Session& session, const analysis::RecordedCall& call,
                               const Options& options = {}, const Progress& progress = {});

/// What analysis::gatherFindings() found, together with the faults of the launches whose arguments were recorded.
analysis::FindingsReport withFaultsOfLaunches(const session::Session& session, analysis::FindingsReport gathered,
                                              const Options& options = {}, const Progress& progress = {});

} // namespace kdbg::check
