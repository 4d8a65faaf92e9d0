#include "core/profile/ranks.h"

#include <algorithm>

namespace kdbg::profile {

std::optional<Straggler> findStraggler(const Profile& profile) {
    constexpr double kSmallestShare = 0.05;
    const Recording& recording = profile.recording;
    std::vector<std::pair<double, std::size_t>> shares;
    for (std::size_t run = 0; run < recording.runs.size(); ++run) {
        // A process that is in no collective is no rank of the job, or only made a context on this GPU.
        if (const std::int64_t ns = profile.times[run].collectiveNs.value_or(0);
            ns > 0 || (rankOf(recording.session[recording.runs[run].process]) && !recording.runs[run].loops.empty())) {
            shares.emplace_back(static_cast<double>(ns) /
                                    static_cast<double>(std::max<std::int64_t>(recording.runs[run].steadyNs(), 1)),
                                run);
        }
    }
    if (shares.size() < 2) {
        return std::nullopt;
    }
    std::ranges::sort(shares);
    const double share = shares[(shares.size() + 1) / 2].first - shares.front().first;
    return share >= kSmallestShare ? std::optional(Straggler{shares.front().second, share}) : std::nullopt;
}

} // namespace kdbg::profile
