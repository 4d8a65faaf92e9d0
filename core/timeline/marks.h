#pragma once

#include "core/timeline/launch.h"

#include <array>
#include <string_view>
#include <vector>

namespace kdbg::timeline {

struct MarkWords {
    LaunchMark mark;
    /// For JSON, SQL and traces.
    std::string_view name;
    std::string_view description;
};

constexpr auto kMarks = std::to_array<MarkWords>({
    {Untimed, "untimed", "not timed by the device"},
    {Synchronised, "synchronised", "synchronised by kdbg"},
    {Snapshotted, "snapshotted", "arguments snapshotted"},
    {AutotuneTrial, "autotune_trial", "autotune trial"},
    {NanChecked, "nan_checked", "checked for NaNs"},
    {NanUnchecked, "nan_unchecked", "could not be checked for NaNs"},
    {MadeNan, "made_nan", "made the first NaN"},
    {Watched, "watched", "ran with a watch"},
    {Probed, "probed", "ran with clock probes"},
    {Sampled, "sampled", "ran under PC sampling"},
    {OverBudget, "over_budget", "data not kept, for want of room"},
    {WroteNan, "wrote_nan", "wrote a new NaN"},
});

inline std::vector<std::string_view> markNames(const Launch& launch) {
    std::vector<std::string_view> names;
    for (const MarkWords& words : kMarks) {
        if (launch.has(words.mark)) {
            names.push_back(words.name);
        }
    }
    return names;
}

} // namespace kdbg::timeline
