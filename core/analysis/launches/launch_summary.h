#pragma once

#include "core/analysis/launches/launch_names.h"
#include "core/session/selector.h"
#include "core/timeline/time_range.h"

#include <optional>
#include <string>
#include <vector>

namespace kdbg::analysis {

/// Nanoseconds, over the launches that the device timed.
struct Times {
    std::int64_t total = 0;
    std::int64_t shortest = 0;
    std::int64_t longest = 0;
    double median = 0;
    /// The interquartile range.
    double spread = 0;
};

/// Of at least one duration. Reorders them, and leaves the lower of the middle ones in its sorted place.
Times timesOf(std::span<std::int64_t> durations);

/// True without a range.
inline bool overlaps(const timeline::Launch& launch, const std::optional<timeline::TimeRange>& range) {
    return !range || (launch.end() >= range->begin && launch.start <= range->end);
}

/// The launches of one kernel variant, or all copies in one direction, or all memsets.
struct LaunchGroup {
    timeline::LaunchKind kind = timeline::LaunchKind::Kernel;
    std::optional<KernelId> kernel;
    std::string name;
    std::uint64_t count = 0;
    /// How many of them have no device times and so no part in `times`.
    std::uint64_t untimed = 0;
    /// How many of them kdbg slowed down by waiting for them or reading their arguments.
    std::uint64_t disturbed = 0;
    /// Moved or set, for copies and memsets.
    std::uint64_t bytes = 0;
    std::optional<Times> times;
    /// The launch whose time is nearest the median.
    LaunchId typical{};
    /// What all of the launches agree on; the other fields are absent.
    timeline::Setup common;
};

/// The longest total first. With a range, only launches that overlap it. What an autotuner ran is left out, unless
/// the scope is that launch.
std::vector<LaunchGroup> summariseLaunches(const session::Session& session, const session::Scope& scope,
                                           std::optional<timeline::TimeRange> range = {});

/// Adds an empty group for each kernel in scope that has none. IREE's whole program gets one only if no dispatch of it
/// is known.
void addKernelsWithoutLaunches(const session::Session& session, const session::Scope& scope,
                               std::vector<LaunchGroup>& groups);

/// The launch with the most to show: the first NaN; else values and IR, and among equals the costliest kernel's.
std::optional<LaunchId> mostTellingLaunch(const session::Session& session, const session::Scope& scope);

/// Why the group's times may mislead, such as "2 not timed"; usually empty.
std::string caveatsOf(const LaunchGroup& group);

} // namespace kdbg::analysis
