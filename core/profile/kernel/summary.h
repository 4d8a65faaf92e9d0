#pragma once

#include "core/profile/kernel/kernel_profile.h"

// A kernel's figures in words, for the terminal and the app alike.
namespace kdbg::profile {

/// Three significant digits and a decimal prefix: "989 TFLOP/s" for the unit "FLOP/s", "3.35 TB/s" for "B/s".
std::string formatScaled(double amount, std::string_view unit);
std::string formatShare(double fraction);

/// Per second. Absent if the work or the time is unknown.
std::optional<double> flopRateOf(const KernelProfile& profile);
std::optional<double> bandwidthOf(const KernelProfile& profile);
/// Its limit over its time: 1 means that it cannot be faster.
std::optional<double> shareOfLimit(const KernelProfile& profile);

/// Such as "registers" and "shared memory".
std::string_view describe(Occupancy::Limiter limiter);

struct SummaryLine {
    std::string label;
    std::string text;
};

/// Arithmetic, memory, limit, occupancy, waves and peaks, for one launch.
std::vector<SummaryLine> summaryOf(const KernelProfile& profile);

/// Such as "load a", "async load b" and "TMA store out".
std::string titleOf(const GlobalAccess& access);
/// "none", "8-way", or "unknown".
std::string describeConflicts(const SharedAccess& access);

} // namespace kdbg::profile
