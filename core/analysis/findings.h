#pragma once

#include "core/base/progress.h"
#include "core/session/selector.h"

#include <string>
#include <vector>

namespace kdbg::analysis {

/// How much of the input one check could look at.
struct Coverage {
    /// A stable name: "hazards", "nan_values", "nan_launches" or "spills".
    std::string_view check;
    /// Counts of loops, tensors, launches or kernels.
    std::uint64_t checked = 0;
    std::uint64_t unchecked = 0;
    /// Such as "Spills: 3 kernels were checked; 1 has no binary with its PTX."
    std::string summary;
};

struct FindingsReport {
    /// Grouped, the gravest first.
    std::vector<Finding> findings;
    std::vector<Coverage> coverage;

    /// True if there is an error, or if a check that the user asked for checked nothing.
    bool failsCheck() const;
};

/// All that deserves the user's attention. Variants that never ran, or ran only as autotune trials, are checked for
/// hazards alone. Throws Error if the selector matches nothing.
FindingsReport gatherFindings(const session::Session& session, const session::Selector& selector = {},
                              const Progress& progress = {});

/// A sentence on what `session.lost` means for the figures.
std::string describeLostRecords(const session::Session& session);

} // namespace kdbg::analysis
