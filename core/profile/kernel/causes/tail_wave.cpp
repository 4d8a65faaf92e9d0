// The last wave of blocks leaves most of the GPU idle.

#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/profile/kernel/causes/subject.h"

#include <fmt/format.h>

#include <cmath>

namespace kdbg::profile::causes {

std::optional<Finding> tailWave(const Subject& subject) {
    const Occupancy& occupancy = subject.occupancy();
    if (occupancy.blocks <= occupancy.multiprocessors) {
        return std::nullopt;
    }
    // Blocks that have an SM more to themselves run faster, so the last wave lasts as long as its fullest SM needs.
    const double rounds = std::ceil(static_cast<double>(occupancy.blocks) / occupancy.multiprocessors);
    const double needed = static_cast<double>(occupancy.blocks) / occupancy.multiprocessors;
    const double gain = std::min(subject.headroomNs(), subject.ns() * (1 - needed / rounds));
    // Blocks that share an SM may only be waiting side by side, in which case evening them out saves nothing.
    const bool areSmsBusy = occupancy.blocksPerMultiprocessor == 1 ||
                            subject.profile.limit->arithmeticNs * rounds / needed > subject.ns() / 4;
    if (!areSmsBusy || !subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    const std::uint64_t last = occupancy.blocks % occupancy.multiprocessors;
    Finding finding = subject.finding(
        FindingKind::TailWave, gain, ir::OpId::None,
        fmt::format("The grid's {} do not divide evenly among {}: the last {} run while the other SMs are idle.",
                    formatCount(occupancy.blocks, "block"), formatCount(occupancy.multiprocessors, "SM"), last),
        fmt::format("Choose tiles that give just under a multiple of {} blocks, such as {}.", occupancy.multiprocessors,
                    occupancy.blocks - last));
    finding.evidence = {{"waves", fmt::format("{:.3f}", occupancy.waves)},
                        {"blocks", std::to_string(occupancy.blocks)}};
    if (subject.call.source) {
        finding.related = {*subject.call.source};
    }
    return finding;
}

} // namespace kdbg::profile::causes
