#pragma once

#include "core/analysis/diff/kernel_pairing.h"

namespace kdbg::analysis {

struct Change {
    /// "gpu", "triton_version", "name", "source", "configuration", "registers", "spills", "ir", "schedule"...
    std::string what;
    /// Both are empty where only `detail` can say it.
    std::string a;
    std::string b;
    std::string detail;
};

/// "registers: 168 → 255".
std::string describe(const Change& change);

/// GPUs and versions. What one side does not know is not counted as a change, here or below.
std::vector<Change> changesOfRun(const session::Session& a, const session::Session& b);

/// Resources, IR and schedule are those of each side's main variant.
std::vector<Change> changesOfKernel(const session::Session& a, const TimedKernel& inA, const session::Session& b,
                                    const TimedKernel& inB);

} // namespace kdbg::analysis
