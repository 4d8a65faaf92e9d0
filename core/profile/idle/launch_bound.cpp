#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/import/xla/xla.h"
#include "core/profile/idle/culprits.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile {
namespace {

std::string_view remedyForLaunches(const IdleEvidence& evidence) {
    const session::Session& session = evidence.recording.session;
    if (std::ranges::any_of(session.kernels, [](const session::Kernel& kernel) {
            return kernel.properties.contains(importer::xla_property::kModule);
        })) {
        return "Give each call more to do: put the whole step under one jax.jit, and run several steps with "
               "jax.lax.scan or fori_loop.";
    }
    if (3 * evidence.time.graphLaunches > evidence.time.steadyLaunches) {
        return "Many are in CUDA graphs already. Capture the whole step in one graph, or give each launch more to do "
               "with a larger batch.";
    }
    return "Launch them all at once as a CUDA graph, with torch.compile(mode=\"reduce-overhead\") or torch.cuda.graph, "
           "or give each launch more to do with a larger batch.";
}

} // namespace

void findLaunchBound(const IdleEvidence& evidence, std::vector<Finding>& findings) {
    const std::vector<Culprit> lines = evidence.linesOf(IdleCause::LaunchBound);
    if (lines.empty()) {
        return;
    }
    Culprit all = joined(lines);
    // A cause that is everywhere has no single line in a library, and other lines matter only if they are large.
    analysis::LaunchOrigin origin = *all.origin;
    origin.innermost = origin.source;
    all.origin = &origin;
    all.others.resize(static_cast<std::size_t>(std::ranges::count_if(
        std::span(lines).subspan(1), [&](const Culprit& line) { return 5 * line.ns >= all.ns; })));
    std::int64_t gain = 0;
    for (const IdleTotal& total : evidence.time.idle) {
        if (total.blame.cause == IdleCause::LaunchBound && total.blame.detail != IdleDetail::Queued) {
            gain += std::max<std::int64_t>(0, total.ns - kGapInQueue * static_cast<std::int64_t>(total.gaps));
        }
    }
    const GpuRun& run = evidence.run;
    const std::uint64_t launches = std::max<std::uint64_t>(evidence.time.steadyLaunches, 1);
    const bool hasSteps = run.loops.size() == 1;
    if (hasSteps) {
        // Launches cost the same in each step, so what only some steps have is a busy machine.
        const double usual = run.loops.front().medianStep() * static_cast<double>(run.steadySteps());
        gain = std::min(gain, static_cast<std::int64_t>(usual) - evidence.time.steadyBusy);
    }
    Finding finding = makeFinding(
        FindingKind::LaunchBound,
        fmt::format("The GPU waits {} for the host to issue {}{}, which run for only {} on average.",
                    evidence.describeCost(all.ns),
                    formatCount(hasSteps ? run.loops.front().launchesPerStep : launches, "launch", "launches"),
                    hasSteps ? " a step" : "",
                    formatDuration(static_cast<double>(evidence.time.steadyBusy) / static_cast<double>(launches))),
        std::string(remedyForLaunches(evidence)));
    // Tracing each node makes a graph slower to launch, so some of this wait is kdbg's.
    if (10 * evidence.time.graphLaunches >= 9 * launches) {
        finding.severity = Severity::Advice;
    }
    finding.evidence["launches"] = std::to_string(launches);
    evidence.report(std::move(finding), all, gain, findings);
}

} // namespace kdbg::profile
