#pragma once

#include "core/draw/theme.h"
#include "core/session/session.h"
#include "core/timeline/idle.h"

namespace kdbg::draw {

/// The host's side of a timeline: each thread's calls into the driver, compilations and sampled lines as ranges, their
/// links to launches, and the causes of idle time. It is empty for a session without them, which must outlive it.
class HostTimeline {
public:
    HostTimeline(const session::Session& session, const std::vector<timeline::DeviceLanes>& devices);

    const timeline::RangeTable& table() const;
    const timeline::RangeIndex& index() const;
    /// The first that the call issued.
    std::optional<LaunchId> launchOf(timeline::RangeId row) const;
    std::optional<timeline::RangeId> issuerOf(LaunchId launch) const;
    /// Absent for a call that only launches, which has its launch's.
    std::optional<Color> colorOf(timeline::RangeId row, const Theme& theme) const;

    /// Its time, op and line.
    std::string describeRow(timeline::RangeId row) const;
    /// Its op, module and line, followed by a separator. Empty if they are unknown.
    std::string describeOrigin(LaunchId launch) const;
    /// Such as ": synchronisation at train.py:20", for the cause with the most time. Empty if it is unknown.
    std::string describeGap(std::size_t device, timeline::TimeRange gap) const;

private:
    struct State;
    std::shared_ptr<const State> m_state;
};

} // namespace kdbg::draw
