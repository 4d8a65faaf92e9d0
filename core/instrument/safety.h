#pragma once

#include "core/schedule/schedule.h"

#include <optional>
#include <string>
#include <vector>

namespace kdbg::instrument {

/// The schedule checker's word on a whole module: the worst of its loops'.
struct Safety {
    /// Absent if the module has no pipeline through shared memory, which is all that the checker looks at.
    std::optional<schedule::Verdict> verdict;
    /// The first hazard, or why the verdict is unknown, with its line.
    std::string reason;

    bool hasObjection() const { return verdict && *verdict != schedule::Verdict::Safe; }
};

Safety safetyOf(const ir::Module& module, const std::vector<schedule::Loop>& loops);
Safety safetyOf(const ir::Module& module);

/// What was checked to reach such a verdict, and what was not, in full sentences.
std::string_view scopeOf(std::optional<schedule::Verdict> verdict);

} // namespace kdbg::instrument
