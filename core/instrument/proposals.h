#pragma once

#include "core/base/progress.h"
#include "core/instrument/safety.h"

#include <string>
#include <vector>

namespace kdbg::instrument {

/// A module with one loop reordered.
struct Proposal {
    /// Fit for a file's name: "loads-first+copies-under-dot".
    std::string name;
    std::uint32_t loopLine = 0;
    /// What was moved, a sentence each, with the lines of the original.
    std::vector<std::string> steps;
    std::string text;
    /// As Safety::verdict: safe, or absent where only the dependences vouch for the order.
    std::optional<schedule::Verdict> verdict;
};

struct Proposals {
    /// Those with the fewest steps first.
    std::vector<Proposal> safe;
    /// Orders that keep every dependence, but that the checker did not find safe.
    std::size_t rejected = 0;
    /// The search stopped at the limit.
    bool truncated = false;
    /// Why there are none, if so.
    std::string reason;
};

constexpr std::size_t kDefaultProposalLimit = 32;

/// Reorderings of each loop that keep every dependence and that the checker finds safe: loads and copies issued
/// earlier, dot waits sunk, waits relaxed, and their combinations. No arithmetic changes, so neither do the results.
Proposals proposeOrders(const ir::Module& module, std::size_t limit = kDefaultProposalLimit,
                        const Progress& progress = {});

} // namespace kdbg::instrument
