#pragma once

#include "core/analysis/launches/launch_origins.h"

namespace kdbg::profile {

/// Steps that repeat the same launches. Each ends when its last launch does, and the next begins there.
struct Loop {
    /// One more than there are steps.
    std::vector<std::int64_t> boundaries;
    /// How many of the first steps belong to start-up.
    std::size_t warmUp = 0;
    std::size_t launchesPerStep = 0;
    /// The first launch of a step.
    LaunchId first{};

    std::size_t steps() const { return boundaries.size() - 1; }
    std::size_t steadySteps() const { return steps() - warmUp; }
    timeline::TimeRange steady() const { return {boundaries[warmUp], boundaries.back()}; }
    /// Of the steady steps, in nanoseconds.
    double medianStep() const;
};

/// What one process did with one GPU.
struct GpuRun {
    ProcessId process{};
    std::optional<DeviceId> device;
    /// In order of start, without launches that have no times, or that a compiler or an autotuner made.
    std::vector<LaunchId> launches;
    /// The latter.
    std::vector<LaunchId> trials;
    /// From the first that is known of the process to the end of the last launch.
    timeline::TimeRange time;
    /// In order of time. There may be none.
    std::vector<Loop> loops;
    /// The loops after their warm-up. Without loops, all the time from the first launch on.
    std::vector<timeline::TimeRange> steady;

    bool isSteady(std::int64_t moment) const;
    std::int64_t steadyNs() const;
    std::size_t steadySteps() const;
    /// Counted from 0 over all loops, warm-up included. Absent outside them.
    std::optional<std::size_t> stepAt(std::int64_t moment) const;
};

/// A session, with what every part of a profile asks of it. The session must outlive it.
struct Recording {
    /// Takes time in proportion to the launches. With `findsSteps` false, the whole run counts as steady.
    explicit Recording(const session::Session& source, bool findsSteps = true);

    /// Whether `kdbg profile` recorded it, and not plain capture or another profiler.
    bool wasProfiled() const { return session.host && session.properties.contains("command"); }
    /// The call that issued the launch, by its position in the host's calls.
    std::optional<std::size_t> issuerOf(LaunchId launch) const;
    const analysis::LaunchOrigin& originOf(LaunchId launch) const { return origins[session.launches[launch].setup]; }

    const session::Session& session;
    analysis::LaunchOrigins origins;
    /// By rank, and then by device.
    std::vector<GpuRun> runs;

private:
    std::vector<std::uint32_t> m_issuers;
};

std::optional<std::int64_t> rankOf(const session::Process& process);

} // namespace kdbg::profile
