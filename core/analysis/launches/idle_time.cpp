#include "core/analysis/launches/idle_time.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace kdbg::analysis {

using timeline::TimeRange;

std::vector<DeviceUsage> measureUsage(const session::Session& session, const timeline::LaunchIndex& index,
                                      std::optional<TimeRange> window, std::size_t mostGaps) {
    const std::vector<timeline::DeviceLanes> devices = timeline::lanesByDevice(session.launches, index);
    std::vector<DeviceUsage> usages(devices.size());
    parallelFor(devices.size(), [&](std::size_t number) {
        const timeline::DeviceLanes& lanes = devices[number];
        usages[number] = {lanes.process, lanes.device, nameOf(session, lanes.process, lanes.device),
                          timeline::usageOf(index, lanes, window, mostGaps)};
    });
    return usages;
}

std::string describeUsage(const session::Session& session, const timeline::Usage& usage) {
    const auto length = static_cast<double>(usage.time.length());
    if (length == 0) {
        return "nothing was timed";
    }
    std::string text = fmt::format("busy {:.1f}% of {}, idle {}", 100 * static_cast<double>(usage.busy) / length,
                                   formatDuration(length), formatDuration(static_cast<double>(usage.idle())));
    if (!usage.gaps.empty()) {
        const timeline::Gap& gap = usage.gaps.front();
        text += fmt::format("; longest gap {}", formatDuration(static_cast<double>(gap.time.length())));
        if (gap.next) {
            text += ", before " + shortened(withoutScope(nameOf(session, session.launches.setupOf(*gap.next))), 48);
        }
    }
    return text;
}

std::optional<TimeRange> launchesOf(const session::Session& session, timeline::RangeId id) {
    const timeline::Range& outer = session.ranges[id];
    // In a trace, only the driver calls within a range know their correlations.
    std::optional<TimeRange> correlations;
    for (const timeline::Range& range : session.ranges.all()) {
        if (range.lastCorrelation != 0 && range.track == outer.track && range.start >= outer.start &&
            range.end() <= outer.end()) {
            correlations = timeline::joined(correlations, {range.firstCorrelation, range.lastCorrelation});
        }
    }
    const ProcessId process = session.ranges.trackOf(outer).process;
    std::optional<TimeRange> time;
    for (const timeline::Launch& launch : correlations ? session.launches.all() : std::span<const timeline::Launch>()) {
        const std::int64_t correlation = launch.correlation;
        if (correlation >= correlations->begin && correlation <= correlations->end &&
            session.launches.trackOf(launch).process == process) {
            time = timeline::joined(time, {launch.start, launch.end()});
        }
    }
    return time;
}

} // namespace kdbg::analysis
