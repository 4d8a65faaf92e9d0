#include "core/profile/kernel/summary.h"

#include "core/base/units.h"

#include <fmt/ranges.h>

namespace kdbg::profile {
namespace {

std::optional<double> perSecond(const KernelProfile& profile, double amount) {
    return profile.ns > 0.0 ? std::optional(amount / *profile.ns * 1e9) : std::nullopt;
}

std::string arithmeticInWords(const KernelProfile& profile) {
    const Work& work = *profile.work;
    std::vector<std::string> parts;
    for (std::size_t unit = 0; unit < kUnitCount; ++unit) {
        if (work.flopsByUnit[unit] > 0) {
            parts.push_back(fmt::format("{} on {}", formatScaled(work.flopsByUnit[unit], "FLOP"),
                                        describe(static_cast<Unit>(unit))));
        }
    }
    if (parts.empty()) {
        return "none";
    }
    const std::optional<double> rate = flopRateOf(profile);
    return fmt::format("{}{}", fmt::join(parts, ", "), rate ? ", at " + formatScaled(*rate, "FLOP/s") : "");
}

std::string limitInWords(const KernelProfile& profile) {
    if (!profile.limit) {
        return profile.work ? "unknown, because this GPU's peaks are" : "unknown";
    }
    const std::optional<double> share = shareOfLimit(profile);
    return fmt::format("{}, set by {}{}", formatDuration(profile.limit->ns), describeBound(*profile.limit),
                       share ? fmt::format("; it takes {}, so it runs at {} of the limit", formatDuration(*profile.ns),
                                           formatShare(*share))
                             : "");
}

std::string peaksInWords(const KernelProfile& profile) {
    const Peaks& peaks = *profile.peaks;
    const Limit& limit = *profile.limit;
    const bool fitsInL2 = profile.work->bytes() <= peaks.l2Bytes && limit.bound != Limit::Bound::Memory;
    return fmt::format(
        "{}{} from {} ({}, from {})",
        limit.unit ? fmt::format("{} on {} and ", formatScaled(*peaks[*limit.unit], "FLOP/s"), describe(*limit.unit))
                   : "",
        formatScaled(fitsInL2 ? *peaks.l2BytesPerSecond : *peaks.memoryBytesPerSecond, "B/s"),
        fitsInL2 ? "L2" : "memory", peaks.device, peaks.source);
}

} // namespace

std::string formatScaled(double amount, std::string_view unit) {
    constexpr auto kPrefixes = std::to_array<std::string_view>({"", "k", "M", "G", "T", "P", "E"});
    std::size_t prefix = 0;
    for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) {
        amount /= 1000;
    }
    return fmt::format("{:.3g} {}{}", amount, kPrefixes[prefix], unit);
}

std::string formatShare(double fraction) {
    return fmt::format("{:.{}f}%", 100 * fraction, fraction < 0.0995 ? 1 : 0);
}

std::optional<double> flopRateOf(const KernelProfile& profile) {
    return profile.work ? perSecond(profile, profile.work->flops()) : std::nullopt;
}

std::optional<double> bandwidthOf(const KernelProfile& profile) {
    return profile.work ? perSecond(profile, static_cast<double>(profile.work->bytes())) : std::nullopt;
}

std::optional<double> shareOfLimit(const KernelProfile& profile) {
    return profile.limit && profile.ns > 0.0 ? std::optional(profile.limit->ns / *profile.ns) : std::nullopt;
}

std::string_view describe(Occupancy::Limiter limiter) {
    constexpr auto kWords =
        std::to_array<std::string_view>({"the number of warps", "the number of blocks", "registers", "shared memory"});
    return kWords.at(indexOf(limiter));
}

std::vector<SummaryLine> summaryOf(const KernelProfile& profile) {
    std::vector<SummaryLine> lines{
        {"Arithmetic", "unknown"}, {"Memory", "unknown"}, {"Limit", limitInWords(profile)}, {"Occupancy", "unknown"}};
    if (profile.work) {
        const std::string_view mark = profile.isEstimate ? " (estimate)" : "";
        const std::optional<double> rate = bandwidthOf(profile);
        lines[0].text = fmt::format("{}{}", arithmeticInWords(profile), mark);
        lines[1].text = fmt::format("{} read and {} written{}{}", formatBytes(profile.work->bytesRead),
                                    formatBytes(profile.work->bytesWritten),
                                    rate ? ", at " + formatScaled(*rate, "B/s") : "", mark);
    }
    if (const std::optional<Occupancy>& occupancy = profile.occupancy) {
        lines[3].text = fmt::format(
            "{}: {} of {} on each SM{}", formatShare(occupancy->fraction),
            formatCount(occupancy->blocksPerMultiprocessor, "block"), formatCount(occupancy->warpsPerBlock, "warp"),
            occupancy->fraction < 1 ? fmt::format(", limited by {}", describe(occupancy->limiter)) : "");
        lines.push_back(
            {"Waves", fmt::format("{:.2f}: {} on {}", occupancy->waves, formatCount(occupancy->blocks, "block"),
                                  formatCount(occupancy->multiprocessors, "SM"))});
    }
    if (profile.limit) {
        lines.push_back({"Peaks", peaksInWords(profile)});
    }
    return lines;
}

std::string titleOf(const GlobalAccess& access) {
    constexpr auto kPaths = std::to_array<std::string_view>({"", "async ", "TMA "});
    return fmt::format("{}{}{}{}", kPaths.at(indexOf(access.path)), nameOf(access.kind),
                       access.tensor.empty() ? "" : " ", access.tensor);
}

std::string describeConflicts(const SharedAccess& access) {
    if (!access.conflictWays) {
        return "unknown";
    }
    return *access.conflictWays > 1 ? fmt::format("{:.3g}-way", *access.conflictWays) : "none";
}

} // namespace kdbg::profile
