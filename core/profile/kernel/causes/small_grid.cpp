// The grid has fewer blocks than the GPU has SMs.

#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/profile/kernel/causes/subject.h"

#include <fmt/format.h>

namespace kdbg::profile::causes {

std::optional<Finding> smallGrid(const Subject& subject) {
    // A shorter kernel is mostly latency, which more programs would not shorten.
    constexpr double kShortestNs = 10'000;
    constexpr double kMostUsedShare = 0.6;
    // Smaller programs reuse less, and their results may need combining.
    constexpr double kEfficiencyOfSplitting = 0.85;
    const Occupancy& occupancy = subject.occupancy();
    const double used = static_cast<double>(occupancy.blocks) / occupancy.multiprocessors;
    const double gain = kEfficiencyOfSplitting * std::min(subject.headroomNs(), subject.ns() * (1 - used));
    if (used > kMostUsedShare || subject.ns() < kShortestNs || !subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    Finding finding = subject.finding(
        FindingKind::SmallGrid, gain, ir::OpId::None,
        fmt::format("The grid has {}, so {} of the GPU's {} have nothing to do.",
                    formatCount(occupancy.blocks, "block"), occupancy.multiprocessors - occupancy.blocks,
                    formatCount(occupancy.multiprocessors, "SM")),
        "Use smaller tiles, or split each program's loop among several programs and combine their results.");
    finding.evidence = {{"blocks", std::to_string(occupancy.blocks)},
                        {"multiprocessors", std::to_string(occupancy.multiprocessors)}};
    if (subject.call.source) {
        finding.related = {*subject.call.source};
    }
    return finding;
}

} // namespace kdbg::profile::causes
