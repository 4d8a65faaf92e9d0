#pragma once

#include "core/profile/idle/idle_totals.h"
#include "core/session/host_work.h"

// What the findings about idle time have in common.
namespace kdbg::profile {

/// What is left between two launches that were both in the queue, as in a CUDA graph.
constexpr std::int64_t kGapInQueue = 1000;

/// One line's part in one cause.
struct Culprit {
    /// Of its costliest site.
    IdleTotal worst;
    const analysis::LaunchOrigin* origin = nullptr;
    std::int64_t ns = 0;
    std::int64_t overlappableNs = 0;
    std::uint64_t gaps = 0;
    /// Further lines that it stands for, the costliest first, where no single line costs enough.
    std::vector<const SourcePlace*> others;

    bool has(const SourcePlace* line) const;
    /// What would be saved if the host stayed ahead of the GPU.
    std::int64_t avoidableNs() const;
};

/// One GPU's steady state, for the causes to judge.
struct IdleEvidence {
    const Recording& recording;
    const GpuRun& run;
    const GpuTime& time;

    /// The user's lines that have idle time of the cause, the costliest first.
    std::vector<Culprit> linesOf(IdleCause cause) const;
    /// Those that cost enough for a finding each, or else one that stands for all.
    std::vector<Culprit> culpritsOf(IdleCause cause) const;
    /// Absent if a gain of that size, in so many gaps, is not worth the user's attention.
    std::optional<Severity> severityOf(std::int64_t gainNs, std::uint64_t gaps) const;
    /// Gives the finding its place, gain and severity, and adds it if it is worth it.
    void report(Finding finding, const Culprit& culprit, std::int64_t gainNs, std::vector<Finding>& findings) const;

    /// The calls of that kind from the culprit's lines in the steady state.
    std::vector<const session::HostCall*> callsOf(const Culprit& culprit, session::HostCallKind kind) const;
    /// "1.20 ms a step (35% of the time)", or without steps "48.0 ms (35% of the time)".
    std::string describeCost(std::int64_t ns) const;
    /// "3 times a step", "once a step" or "120 times".
    std::string describeFrequency(std::uint64_t count) const;
};

/// "This line", or "This line and 3 others".
std::string subjectOf(const Culprit& culprit);
Culprit joined(const std::vector<Culprit>& lines);

// Each has a file of its own.
void findLaunchBound(const IdleEvidence& evidence, std::vector<Finding>& findings);
void findHostSyncs(const IdleEvidence& evidence, std::vector<Finding>& findings);
void findHostWork(const IdleEvidence& evidence, std::vector<Finding>& findings);
void findRecompilation(const IdleEvidence& evidence, std::vector<Finding>& findings);
void findPageableCopies(const IdleEvidence& evidence, std::vector<Finding>& findings);
void findAllocation(const IdleEvidence& evidence, std::vector<Finding>& findings);

} // namespace kdbg::profile
