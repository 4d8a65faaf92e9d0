#include "core/profile/gpu_run.h"

#include "core/base/parallel.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/profile/steps.h"
#include "core/session/host_work.h"
#include "core/timeline/sorting.h"

#include <algorithm>
#include <numeric>

namespace kdbg::profile {
namespace {

/// Compilers run kernels to choose among them, and copy their inputs, without marks on all of those launches.
class CompilerLaunches {
public:
    explicit CompilerLaunches(const Recording& recording)
        : m_recording(recording), m_host(recording.session.host.get()) {
        if (m_host == nullptr) {
            return;
        }
        m_isCompilers.resize(m_host->calls.size());
        std::ranges::for_each(m_host->compilations, [&](const auto& build) { markCallsIn(build); });
        std::ranges::for_each(m_host->tunings, [&](const auto& tuning) { markCallsIn(tuning); });
    }

    bool has(LaunchId id) const {
        const std::optional<std::size_t> call = m_recording.issuerOf(id);
        return m_recording.session.launches[id].has(timeline::AutotuneTrial) || (call && m_isCompilers[*call]);
    }

private:
    /// XLA compiles on threads of its own, which have no Python.
    template <typename Span>
    void markCallsIn(const Span& span) {
        const session::HostWork& host = *m_host;
        auto call = std::ranges::lower_bound(host.calls, span.start, {}, &session::HostCall::start);
        for (; call != host.calls.end() && call->start < span.end(); ++call) {
            if (call->thread == span.thread ||
                (host[call->thread].process == host[span.thread].process && !host[call->site].stack)) {
                m_isCompilers[static_cast<std::size_t>(call - host.calls.begin())] = true;
            }
        }
    }

    const Recording& m_recording;
    const session::HostWork* m_host;
    std::vector<bool> m_isCompilers;
};

std::vector<GpuRun> splitByGpu(const Recording& recording) {
    const session::Session& session = recording.session;
    const CompilerLaunches ofCompilers(recording);
    const timeline::LaunchTable& table = session.launches;
    std::vector<GpuRun> runs;
    std::map<std::pair<ProcessId, std::optional<DeviceId>>, std::size_t> positions;
    std::vector<std::size_t> runOfTrack;
    for (const timeline::Track& track : table.tracks()) {
        const auto [entry, isNew] = positions.try_emplace({track.process, track.device}, runs.size());
        if (isNew) {
            runs.push_back({track.process, track.device});
        }
        runOfTrack.push_back(entry->second);
    }
    for (std::uint32_t id = 0; const timeline::Launch& launch : table.all()) {
        if (GpuRun& run = runs[runOfTrack[indexOf(launch.track)]]; !launch.has(timeline::Untimed)) {
            (ofCompilers.has(LaunchId{id}) ? run.trials : run.launches).push_back(LaunchId{id});
        }
        ++id;
    }
    std::erase_if(runs, [](const GpuRun& run) { return run.launches.empty(); });
    std::ranges::stable_sort(
        runs, {}, [&](const GpuRun& run) { return std::tuple(rankOf(session[run.process]), run.process, run.device); });
    return runs;
}

timeline::TimeRange extentOfRun(const session::Session& session, const GpuRun& run) {
    timeline::TimeRange time{session.launches[run.launches.front()].start, 0};
    time.end = time.begin;
    for (const LaunchId id : run.launches) {
        time.end = std::max(time.end, session.launches[id].end());
    }
    if (!run.trials.empty()) {
        time.begin = std::min(time.begin, session.launches[run.trials.front()].start);
    }
    const auto includeFirstOf = [&](const auto& rows) {
        const auto first =
            std::ranges::find(rows, run.process, [&](const auto& row) { return (*session.host)[row.thread].process; });
        time.begin = first == rows.end() ? time.begin : std::min(time.begin, first->start);
    };
    if (session.host) {
        includeFirstOf(session.host->calls);
        includeFirstOf(session.host->compilations);
        includeFirstOf(session.host->samples);
    }
    return time;
}

} // namespace

double Loop::medianStep() const {
    std::vector<std::int64_t> lengths;
    for (std::size_t step = warmUp; step < steps(); ++step) {
        lengths.push_back(boundaries[step + 1] - boundaries[step]);
    }
    const auto middle = lengths.begin() + static_cast<std::ptrdiff_t>((lengths.size() - 1) / 2);
    std::ranges::nth_element(lengths, middle);
    return static_cast<double>(*middle);
}

bool GpuRun::isSteady(std::int64_t moment) const {
    return std::ranges::any_of(steady, [&](const auto& range) { return moment >= range.begin && moment < range.end; });
}

std::int64_t GpuRun::steadyNs() const {
    return std::transform_reduce(steady.begin(), steady.end(), std::int64_t{0}, std::plus(),
                                 std::mem_fn(&timeline::TimeRange::length));
}

std::size_t GpuRun::steadySteps() const {
    return std::transform_reduce(loops.begin(), loops.end(), std::size_t{0}, std::plus(),
                                 std::mem_fn(&Loop::steadySteps));
}

std::optional<std::size_t> GpuRun::stepAt(std::int64_t moment) const {
    std::size_t earlier = 0;
    for (const Loop& loop : loops) {
        if (moment >= loop.boundaries.front() && moment < loop.boundaries.back()) {
            const auto after = std::ranges::upper_bound(loop.boundaries, moment);
            return earlier + static_cast<std::size_t>(after - loop.boundaries.begin()) - 1;
        }
        earlier += loop.steps();
    }
    return std::nullopt;
}

Recording::Recording(const session::Session& source, bool findsSteps) : session(source), origins(source) {
    if (session.host) {
        m_issuers = session::issuingCalls(*session.host, session.launches);
    }
    runs = splitByGpu(*this);
    parallelFor(runs.size(), [&](std::size_t position) {
        GpuRun& run = runs[position];
        const auto startsEarlier = [&](LaunchId a, LaunchId b) {
            return session.launches[a].start < session.launches[b].start;
        };
        timeline::sortNearlySorted(std::span(run.launches), startsEarlier);
        timeline::sortNearlySorted(std::span(run.trials), startsEarlier);
        run.time = extentOfRun(session, run);
        if (findsSteps) {
            run.loops = findLoops(*this, run);
        }
        std::ranges::transform(run.loops, std::back_inserter(run.steady), &Loop::steady);
        if (run.steady.empty()) {
            run.steady = {{findsSteps ? session.launches[run.launches.front()].start : run.time.begin, run.time.end}};
        }
    });
}

std::optional<std::size_t> Recording::issuerOf(LaunchId launch) const {
    const std::uint32_t call = m_issuers.empty() ? session::kNoHostCall : m_issuers[indexOf(launch)];
    return call == session::kNoHostCall ? std::nullopt : std::optional<std::size_t>(call);
}

std::optional<std::int64_t> rankOf(const session::Process& process) {
    return parseNumber<std::int64_t>(propertyOf(process.properties, "rank"));
}

} // namespace kdbg::profile
