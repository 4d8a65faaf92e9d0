// A gap is blamed on what the host did during it. Where the host did nothing but issue launches, the question is why it
// was not ahead of the GPU. A wait of 5 ms for the GPU cost the host a lead of 5 ms, so that much of the idle time
// that follows is the wait's. The rest is the cost of launching.

#include "core/profile/idle/gaps.h"

#include "core/profile/idle/host_activity.h"
#include "core/session/host_work.h"

#include <algorithm>

namespace kdbg::profile {
namespace {

using timeline::TimeRange;

/// A GPU that takes longer than this to start what has been issued waits for an event, or for another process.
constexpr std::int64_t kLongestLatency = 50'000;
/// About as many launches as the driver's queue holds. The host cannot lead by more.
constexpr std::size_t kQueueLength = 1024;

/// What `kdbg profile` adds to the host's time for a launch, as docs/profile-recording.md measures it.
constexpr std::int64_t kCostOfRecording = 3000;

class GapExplainer {
public:
    GapExplainer(const Recording& recording, const GpuRun& run, const std::function<void(const IdlePiece&)>& visit)
        : m_recording(recording), m_session(recording.session), m_run(run), m_visit(visit),
          m_activity(hostActivityOf(recording, run)), m_stretch(m_activity.stretches.begin()),
          m_wait(m_activity.waits.begin()), m_costOfRecording(recording.wasProfiled() ? kCostOfRecording : 0) {
        for (const Loop& loop : run.loops) {
            m_leadLasts = std::min(m_leadLasts, loop.launchesPerStep + 1);
        }
    }

    void explainAll() {
        std::int64_t until = m_run.time.begin;
        for (const LaunchId id : m_run.launches) {
            const timeline::Launch& launch = m_session.launches[id];
            m_next = id;
            m_owed = std::min(m_owed + (launch.graphNode == 0 ? m_costOfRecording : 0), 16 * m_costOfRecording);
            if (launch.start > until) {
                explain({until, launch.start});
            }
            if (launch.end() >= until) {
                until = launch.end();
                m_previous = &launch;
            }
            m_lead = ++m_sinceWait > m_leadLasts ? 0 : m_lead;
        }
    }

private:
    void emit(TimeRange time, const Blame& blame) {
        if (time.length() > 0) {
            m_visit({{time, blame}, m_next});
        }
    }

    void explain(TimeRange gap) {
        const timeline::Launch& next = m_session.launches[m_next];
        const std::optional<SiteId> site = m_session.host ? m_session.launches.setupOf(next).site : std::nullopt;
        const std::optional<std::size_t> issuer = m_recording.issuerOf(m_next);
        const bool isDisturbed =
            ((next.marks | (m_previous ? m_previous->marks : 0)) & timeline::kDisturbingMarks) != 0;
        if (!issuer || isDisturbed) {
            cover(gap,
                  [&](TimeRange rest) { emit(rest, isDisturbed ? Blame{IdleCause::Recording} : guess(gap, site)); });
            return;
        }
        const session::HostCall& call = m_session.host->calls[*issuer];
        const std::int64_t started = std::clamp(call.end(), gap.begin, gap.end) + kLongestLatency < gap.end
                                         ? std::max(call.end(), gap.begin)
                                         : gap.end;
        if (call.end() <= gap.begin && started == gap.end) {
            emit(gap, {IdleCause::LaunchBound, IdleDetail::Queued, site});
            return;
        }
        if (started > gap.begin) {
            takeWaits(gap);
            cover({gap.begin, started}, [&](TimeRange rest) { explainDispatch(rest, call); });
            m_isDrained = false;
        }
        emit({started, gap.end}, {IdleCause::Unknown, {}, site});
    }

    /// Without the host's side, only the gap's length and the launch before it say anything.
    Blame guess(TimeRange gap, std::optional<SiteId> site) const {
        if (gap.length() > kLongestDispatch) {
            return {IdleCause::Unknown, {}, site};
        }
        if (m_previous && m_session.launches.setupOf(*m_previous).direction == "device to host") {
            return {IdleCause::HostSync, {}, site};
        }
        constexpr std::int64_t kLongestQueuedGap = 2000;
        return {IdleCause::LaunchBound, gap.length() <= kLongestQueuedGap ? IdleDetail::Queued : IdleDetail::None,
                site};
    }

    void takeWaits(TimeRange gap) {
        for (; m_wait != m_activity.waits.end() && m_wait->time.begin < gap.end; ++m_wait) {
            const std::int64_t waited = std::min(m_wait->time.end, gap.begin) - m_wait->time.begin;
            const bool drains = m_wait->time.end >= gap.begin - kLongestLatency;
            if (drains && (waited >= m_lead || m_lead == 0)) {
                m_lead = std::max<std::int64_t>(waited, 0);
                m_waiter = m_wait->blame;
                m_sinceWait = 0;
                m_owed = m_costOfRecording;
            }
            m_isDrained = m_isDrained || drains;
        }
    }

    /// Blames what the host did, and gives the times in which it did nothing special to `explainRest`.
    template <typename Rest>
    void cover(TimeRange time, const Rest& explainRest) {
        while (m_stretch != m_activity.stretches.end() && m_stretch->time.end <= time.begin) {
            ++m_stretch;
        }
        for (auto stretch = m_stretch; stretch != m_activity.stretches.end() && stretch->time.begin < time.end;
             ++stretch) {
            const TimeRange part{std::max(time.begin, stretch->time.begin), std::min(time.end, stretch->time.end)};
            explainRest(TimeRange{time.begin, part.begin});
            const std::int64_t hidden = std::min(m_lead, part.length());
            m_lead -= hidden;
            m_visit(
                {{part, stretch->blame}, m_next, stretch->blame.cause == IdleCause::HostWork ? hidden : 0, m_waiter});
            time.begin = part.end;
        }
        explainRest(time);
    }

    void explainDispatch(TimeRange time, const session::HostCall& call) {
        // A launch that is itself a wait, such as the copy of `.item()`, answers for the time that it takes to issue.
        if (const BlamedTime* wait = waitAt(call.start)) {
            emit(time, wait->blame);
            return;
        }
        // The driver loads a kernel within its first launch.
        if (call.duration > 2 * kLongestDispatch &&
            (*m_session.host)[call.function].kind == session::HostCallKind::Launch && time.end > call.start) {
            emit(time, {IdleCause::Compilation, IdleDetail::Loading, call.site});
            return;
        }
        const auto take = [&](std::int64_t most, const Blame& blame) {
            const std::int64_t taken = std::clamp<std::int64_t>(most, 0, time.length());
            emit({time.begin, time.begin + taken}, blame);
            time.begin += taken;
            return taken;
        };
        m_owed -= take(m_owed, {IdleCause::Recording});
        m_lead = std::max<std::int64_t>(0, m_lead - take(m_isDrained ? time.length() : m_lead, m_waiter));
        emit(time, {IdleCause::LaunchBound, {}, call.site});
    }

    const BlamedTime* waitAt(std::int64_t start) const {
        for (auto wait = m_wait; wait != m_activity.waits.begin() && wait[-1].time.begin >= start; --wait) {
            if (wait[-1].time.begin == start) {
                return &wait[-1];
            }
        }
        return nullptr;
    }

    const Recording& m_recording;
    const session::Session& m_session;
    const GpuRun& m_run;
    const std::function<void(const IdlePiece&)>& m_visit;
    HostActivity m_activity;
    std::vector<BlamedTime>::const_iterator m_stretch;
    std::vector<BlamedTime>::const_iterator m_wait;
    std::int64_t m_costOfRecording;
    /// In launches. A wait outside a loop is not to blame for all of its steps.
    std::size_t m_leadLasts = kQueueLength;

    LaunchId m_next{};
    const timeline::Launch* m_previous = nullptr;
    /// What recording has cost the host, and no gap has been blamed for yet.
    std::int64_t m_owed = 0;
    /// What is left of the lead that m_waiter gave up.
    std::int64_t m_lead = 0;
    Blame m_waiter;
    std::size_t m_sinceWait = 0;
    /// This is the first gap after a wait.
    bool m_isDrained = false;
};

} // namespace

void explainGaps(const Recording& recording, const GpuRun& run, const std::function<void(const IdlePiece&)>& visit) {
    GapExplainer(recording, run, visit).explainAll();
}

const analysis::LaunchOrigin& originOf(const Recording& recording, const Blame& blame, LaunchId next) {
    static const analysis::LaunchOrigin kNone;
    if (blame.site && recording.origins[*blame.site].source) {
        return recording.origins[*blame.site];
    }
    const bool concernsNext = blame.cause == IdleCause::LaunchBound || blame.detail == IdleDetail::Unsampled;
    if (concernsNext) {
        return recording.originOf(next);
    }
    return blame.site ? recording.origins[*blame.site] : kNone;
}

} // namespace kdbg::profile
