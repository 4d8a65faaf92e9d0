#include "core/profile/kernel/causes/access_costs.h"

#include <algorithm>

namespace kdbg::profile::causes {
namespace {

double savingOf(const AccessCost& cost) {
    return cost.beforeNs - cost.afterNs;
}

} // namespace

bool hasTraffic(const Subject& subject, std::size_t index) {
    const counting::AccessCounts& counts = subject.counts.accesses[index];
    return subject.model.globalOps[index].plan && counts.traffic.requests > 0 &&
           std::max(counts.unknownMask, counts.unknownAddresses) == interpreter::Mark::None;
}

double cyclesOf(const counting::GlobalOp& op, const counting::Traffic& traffic) {
    // With the arithmetic on its address and its mask.
    constexpr double kRequestCycles = 3;
    // L1 serves repeated sectors of loads, but passes each sector of a store on to L2.
    const bool isLoad = op.kind == GlobalAccess::Kind::Load;
    return std::max({kRequestCycles * traffic.requests, (isLoad ? 2 : 4) * traffic.lines,
                     isLoad ? traffic.idealSectors : 1.5 * traffic.sectors});
}

counting::Traffic idealTraffic(const counting::GlobalOp& op, const counting::Traffic& traffic,
                               std::uint32_t vectorBytes) {
    constexpr double kSectorsInLine = static_cast<double>(counting::kLineBytes) / counting::kSectorBytes;
    return {.requests = traffic.requests * op.vectorBytes / vectorBytes,
            .sectors = traffic.idealSectors,
            .idealSectors = traffic.idealSectors,
            .lines = traffic.idealSectors / kSectorsInLine};
}

double gainOfFixing(const Subject& subject, std::vector<AccessCost>& costs) {
    std::ranges::stable_sort(costs, std::greater(), savingOf);
    AccessCost all;
    for (const AccessCost& cost : costs) {
        all.beforeNs += cost.beforeNs;
        all.afterNs += cost.afterNs;
    }
    return costs.empty() ? 0 : subject.gainOfRelieving(all.beforeNs, all.afterNs);
}

void addOtherAccesses(Finding& finding, const Subject& subject, std::span<const AccessCost> costs,
                      Explained& explained) {
    constexpr double kLeastShareOfFirst = 0.1;
    constexpr std::size_t kMostRelated = 2;
    for (const AccessCost& cost : costs) {
        explained.insert(cost.index);
        const std::optional<SourcePlace> place = subject.model.code->sourceOf(subject.model.globalOps[cost.index].op);
        if (savingOf(cost) >= kLeastShareOfFirst * savingOf(costs.front()) && place && place != finding.source &&
            finding.related.size() < kMostRelated && std::ranges::count(finding.related, *place) == 0) {
            finding.related.push_back(*place);
        }
    }
}

} // namespace kdbg::profile::causes
