#pragma once

#include "core/profile/kernel/causes/subject.h"

namespace kdbg::profile::causes {

/// How long an access keeps the path to memory busy, now and after a fix.
struct AccessCost {
    /// In VariantModel::globalOps.
    std::size_t index = 0;
    double beforeNs = 0;
    double afterNs = 0;
};

/// Whether its requests and sectors are known, and are those of warps.
bool hasTraffic(const Subject& subject, std::size_t index);
/// The cycles that L1 and L2 spend on that traffic.
double cyclesOf(const counting::GlobalOp& op, const counting::Traffic& traffic);
/// The same bytes in whole vectors of that width, with neighbouring lanes side by side.
counting::Traffic idealTraffic(const counting::GlobalOp& op, const counting::Traffic& traffic,
                               std::uint32_t vectorBytes);

/// Sorts the costs, the one with most to gain first, and returns the gain of fixing them all.
double gainOfFixing(const Subject& subject, std::vector<AccessCost>& costs);
/// Adds the lines of the others that cost much to `related`, and notes all as explained.
void addOtherAccesses(Finding& finding, const Subject& subject, std::span<const AccessCost> costs,
                      Explained& explained);

} // namespace kdbg::profile::causes
