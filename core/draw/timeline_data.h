#pragma once

#include "core/draw/theme.h"
#include "core/draw/timeline_host.h"
#include "core/session/session.h"
#include "core/timeline/idle.h"

#include <set>

namespace kdbg::draw {

/// The colours of launches, in the timeline and beside their names. A kernel's follows from its name, and so lasts from
/// run to run, unless a costlier kernel has taken it.
class LaunchColors {
public:
    LaunchColors() = default;
    explicit LaunchColors(const session::Session& session);

    Color of(timeline::LaunchKind kind, std::optional<KernelId> kernel, const Theme& theme) const;

private:
    /// By KernelId.
    std::vector<std::size_t> m_categories;
};

/// Without a single measured time, as on IREE's CPU device, positions give only the order.
bool hasTiming(const session::Session& session);

/// What the strip above the timeline shows of the whole run. It is the same in every frame, so it is folded once.
struct TimelineOverview {
    TimelineOverview() = default;
    TimelineOverview(const timeline::LaunchIndex& launchIndex, const timeline::RangeIndex& rangeIndex,
                     timeline::TimeRange extent);

    std::vector<timeline::Block<LaunchId>> launches;
    std::vector<timeline::Block<timeline::RangeId>> ranges;
};

/// A session's launches and ranges, prepared for drawing. Takes time in proportion to their number.
struct TimelineData {
    explicit TimelineData(session::SessionPtr source);

    session::SessionPtr session;
    timeline::LaunchIndex index;
    timeline::RangeIndex ranges;
    std::vector<timeline::DeviceLanes> devices;
    HostTimeline host;
    timeline::TimeRange extent;
    TimelineOverview overview;
    LaunchColors colors;
    bool isTimed;
    /// By SetupId.
    std::vector<std::string> setupNames;
    /// By group: each of `devices`, then each track of ranges, and then each of `host`.
    std::vector<std::string> groupNames;
};

/// The launches and ranges whose names hold some text, in the lanes that they have in TimelineData.
struct TimelineMatches {
    /// Ignores the case of ASCII letters. A variant's configuration counts as part of its name.
    TimelineMatches(const TimelineData& data, std::string_view text);

    timeline::LaunchIndex launches;
    timeline::RangeIndex ranges;
    TimelineOverview overview;
};

struct TimelineRow {
    enum class Kind {
        /// Heads a device's streams, and shows when all were idle.
        Device,
        Launches,
        Ranges,
        /// A thread's calls into the driver, and what it did between them.
        Host,
    };

    Kind kind = Kind::Device;
    /// A place in TimelineData's devices, or in the lanes of one of its indexes.
    std::size_t index = 0;
    std::size_t group = 0;
    ProcessId process{};
    /// Empty in the further lanes of one track.
    std::string label;
    /// Set in the first row of a group that can be collapsed.
    std::optional<bool> isCollapsed;
    double y = 0;
    double height = 0;
};

/// The rows from top to bottom, by rank: each process's devices with their streams, then its threads' calls and ranges.
struct TimelineLayout {
    static constexpr double kHeaderHeight = 40;

    TimelineLayout() = default;
    /// Of a collapsed group, only the first row is left.
    TimelineLayout(const TimelineData& data, const std::set<std::size_t>& collapsed);

    double height() const { return rows.empty() ? kHeaderHeight : rows.back().y + rows.back().height; }
    /// Null if its group is collapsed.
    const TimelineRow* rowOf(TimelineRow::Kind kind, std::size_t index) const;

    std::vector<TimelineRow> rows;
    /// What the labels would like to have.
    double labelWidth = 0;
};

} // namespace kdbg::draw
