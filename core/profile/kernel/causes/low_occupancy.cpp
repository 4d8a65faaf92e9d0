// An SM has too few warps to work on while others wait.

#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/profile/kernel/causes/subject.h"
#include "core/profile/kernel/summary.h"

#include <fmt/format.h>

#include <cmath>

namespace kdbg::profile::causes {
namespace {

/// The whole GPU starts one block in this time.
constexpr double kBlockStartNs = 0.6;

/// Programs end faster than new ones start, so the SMs stay nearly empty whatever they could hold.
std::optional<Finding> programsTooShort(const Subject& subject) {
    constexpr double kLeastShareOfStarting = 0.8;
    const double startingNs = kBlockStartNs * static_cast<double>(subject.occupancy().blocks);
    if (startingNs < kLeastShareOfStarting * subject.ns()) {
        return std::nullopt;
    }
    const std::uint64_t programs = subject.counts.programs;
    const auto factor = std::bit_ceil(static_cast<std::uint64_t>(2 * subject.ns() / subject.attainableNs()));
    return subject.finding(
        FindingKind::LowOccupancy, subject.headroomNs(), ir::OpId::None,
        fmt::format(
            "The {} are so short that they end faster than the GPU can start them, and leave the SMs nearly empty.",
            formatCount(programs, "program")),
        fmt::format("Give each program at least {} times as much work, with a larger block.", factor));
}

std::optional<Finding> tooFewWarps(const Subject& subject) {
    constexpr double kEnoughWarps = 16;
    // Tensor cores work asynchronously, and need only one warp group to feed them and one to prepare.
    constexpr double kEnoughWarpsWithDots = 8;
    const Occupancy& occupancy = subject.occupancy();
    const std::uint32_t warps = occupancy.blocksPerMultiprocessor * occupancy.warpsPerBlock;
    const double enough = subject.model.dots.empty() ? kEnoughWarps : kEnoughWarpsWithDots;
    const double gain = std::min(subject.headroomNs(), subject.ns() * (1 - std::sqrt(warps / enough)));
    // With less than a wave, it is the grid that has too few warps.
    if (occupancy.waves < 1 || !subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    return subject.finding(
        FindingKind::LowOccupancy, gain, ir::OpId::None,
        fmt::format("An SM holds only {} of this kernel, an occupancy of {}, which is too few to hide latencies. It is "
                    "limited by {}.",
                    formatCount(warps, "warp"), formatShare(occupancy.fraction), describe(occupancy.limiter)),
        occupancy.limiter == Occupancy::Limiter::SharedMemory
            ? "Use fewer stages or smaller tiles, so that more blocks fit on an SM."
            : fmt::format("Raise num_warps from {} to {}, so that each thread needs fewer registers.",
                          occupancy.warpsPerBlock, 2 * occupancy.warpsPerBlock));
}

} // namespace

std::optional<Finding> lowOccupancy(const Subject& subject) {
    std::optional<Finding> finding = programsTooShort(subject);
    finding = finding ? finding : tooFewWarps(subject);
    if (finding) {
        finding->evidence = {{"occupancy", fmt::format("{:.4g}", subject.occupancy().fraction)},
                             {"limiter", std::string(nameOf(subject.occupancy().limiter))}};
    }
    return finding;
}

} // namespace kdbg::profile::causes
