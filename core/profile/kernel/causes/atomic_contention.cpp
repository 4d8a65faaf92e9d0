// L2 does the atomics on one cache line one after another.

#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/profile/kernel/causes/access_costs.h"

#include <fmt/format.h>

#include <cmath>

namespace kdbg::profile::causes {
namespace {

constexpr double kSectorUpdateNs = 1.75;
/// Of the lines that are updated, this share is in different slices of L2 and so can work at once.
constexpr double kParallelShareOfLines = 0.6;

/// Fewer updates of each address, as in a split-K matmul, are what the algorithm needs.
constexpr double kLeastUpdatesOfEach = 16;

double updatesOfEachSector(const counting::AccessCounts& counts) {
    return counts.traffic.sectors / std::ceil(counts.distinctBytes / counting::kSectorBytes);
}

} // namespace

std::optional<Finding> atomicContention(const Subject& subject, Explained& explained) {
    std::vector<AccessCost> costs;
    for (std::size_t index = 0; index < subject.model.globalOps.size(); ++index) {
        const counting::AccessCounts& counts = subject.counts.accesses[index];
        if (hasTraffic(subject, index) && counts.distinctBytes > 0 &&
            updatesOfEachSector(counts) >= kLeastUpdatesOfEach) {
            const double atOnce = std::max(kParallelShareOfLines * counts.distinctBytes / counting::kLineBytes, 1.0);
            costs.push_back({index, counts.traffic.sectors * kSectorUpdateNs / atOnce, 0});
        }
    }
    const double gain = gainOfFixing(subject, costs);
    if (!subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    const std::size_t index = costs.front().index;
    const counting::AccessCounts& counts = subject.counts.accesses[index];
    const auto updates = static_cast<std::uint64_t>(updatesOfEachSector(counts));
    const auto bytes = static_cast<std::uint64_t>(counts.distinctBytes);
    const bool collidesInTile = 2 * counts.traffic.repeats >= counts.traffic.sectors;
    Finding finding = subject.finding(
        FindingKind::AtomicContention, gain, subject.model.globalOps[index].op,
        fmt::format("The {} updates the same {} about {} times, and those updates take turns.",
                    subject.nameOfAccess(index), formatBytes(bytes), formatCount(updates)),
        collidesInTile
            ? "Combine the cells that share an address first, as with tl.sum, and make one atomic for each address."
            : "Let each program combine more of the input in registers before it makes one atomic.");
    finding.evidence = {{"bytes", std::to_string(bytes)}, {"updates", std::to_string(updates)}};
    addOtherAccesses(finding, subject, costs, explained);
    return finding;
}

} // namespace kdbg::profile::causes
