#pragma once

#include "core/draw/timeline_data.h"
#include "core/draw/timeline_scale.h"

namespace kdbg::draw {

struct TimelineViewport {
    Size size;
    timeline::TimeRange window;
    double scrollY = 0;
    std::optional<LaunchId> selected;
    std::optional<timeline::RangeId> selectedRange;
    /// What the user has marked.
    std::optional<timeline::TimeRange> range;
    std::optional<double> pointerX;
    /// While there is a search, all else is dimmed.
    std::shared_ptr<const TimelineMatches> matches;
};

enum class TimelineHit {
    /// The id is a LaunchId.
    Launch,
    /// The id is the longest launch's in its low half, and the number of launches in its high half.
    Fold,
    /// The strip that shows the whole run.
    Overview,
    /// As Launch and Fold, for ranges.
    Range,
    RangeFold,
    /// The same for the rows of HostTimeline.
    Host,
    HostFold,
    /// A time in which a device was idle. The id is its place in TimelineData's devices.
    Gap,
    /// The id is a place in the session's losses.
    Loss,
    /// The label of a group that can be collapsed. The id is the group.
    Group,
};

TimeScale scaleOf(const TimelineLayout& layout, Size size, timeline::TimeRange window);

DrawList drawTimeline(const TimelineData& data, const TimelineLayout& layout, const TimelineViewport& viewport,
                      const Theme& theme);

} // namespace kdbg::draw
