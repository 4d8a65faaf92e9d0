#include "core/profile/profile.h"

#include "core/analysis/finding_list.h"
#include "core/base/finding_kinds.h"
#include "core/base/parallel.h"
#include "core/import/host/site_maker.h"
#include "core/import/xla/xla.h"
#include "core/profile/idle/culprits.h"
#include "core/profile/kernel_totals.h"

#include <algorithm>

namespace kdbg::profile {
namespace {

std::vector<SetupTotal> totalSetups(const Recording& recording, const session::Scope& scope) {
    const timeline::LaunchTable& table = recording.session.launches;
    std::vector<SetupTotal> setups(table.setups().size());
    for (const GpuRun& run : recording.runs) {
        for (const LaunchId id : run.launches) {
            const timeline::Launch& launch = table[id];
            if (!scope.covers(table.setupOf(launch).kernel) || scope.launch().value_or(id) != id) {
                continue;
            }
            const Tally one{1, recording.origins[launch.setup].beginsCall ? 1U : 0U, launch.duration};
            SetupTotal& setup = setups[indexOf(launch.setup)];
            setup += {one, run.isSteady(launch.start) ? one : Tally()};
            setup.last = id;
        }
    }
    return setups;
}

/// Ranks run side by side, so a fault that all of them have costs the time of one.
std::vector<Finding> idleFindings(const Profile& profile) {
    std::vector<std::vector<Finding>> byRun(profile.times.size());
    parallelFor(byRun.size(), [&](std::size_t run) {
        const IdleEvidence evidence{profile.recording, profile.recording.runs[run], profile.times[run]};
        for (const auto find :
             {findLaunchBound, findHostSyncs, findHostWork, findRecompilation, findPageableCopies, findAllocation}) {
            find(evidence, byRun[run]);
        }
    });
    std::vector<Finding> findings;
    for (std::size_t run = 0; run < byRun.size(); ++run) {
        const std::size_t ofOthers = findings.size();
        const std::optional<std::int64_t> rank = rankOf(profile.recording.session[profile.recording.runs[run].process]);
        for (Finding& finding : byRun[run]) {
            if (rank && byRun.size() > 1) {
                finding.evidence["rank"] = std::to_string(*rank);
                finding.message += " That is on rank " + std::to_string(*rank) + ".";
            }
            const auto others = std::span(findings).first(ofOthers);
            const auto same = std::ranges::find_if(others, [&](const Finding& other) {
                return other.kind == finding.kind &&
                       (other.source == finding.source || other.kind == FindingKind::LaunchBound);
            });
            if (same == others.end()) {
                findings.push_back(std::move(finding));
            } else if (finding.gainNs > same->gainNs) {
                *same = std::move(finding);
            }
        }
    }
    return findings;
}

/// Its own source is a compiler's, so the user's line is the one that it was compiled from.
bool isGenerated(const session::Kernel& kernel) {
    return kernel.properties.contains(importer::xla_property::kModule) ||
           importer::host::isNamedByInductor(kernel.name);
}

std::vector<Finding> kernelFindings(const Profile& profile) {
    constexpr double kShareOfBusyTime = 0.01;
    const auto gpus = static_cast<std::int64_t>(std::max<std::size_t>(profile.times.size(), 1));
    std::vector<Finding> findings;
    std::int64_t busy = 0;
    for (const KernelTotal& kernel : profile.kernels) {
        busy += kernel.whole.ns / gpus;
        const analysis::LaunchOrigin& origin = profile.recording.origins[kernel.setups.front()];
        const bool isCompilers = isGenerated(profile.recording.session[kernel.kernel]);
        for (Finding finding : kernel.model ? kernel.model->findings : std::vector<Finding>()) {
            finding.gainNs = finding.gainNs ? std::optional(*finding.gainNs / gpus) : std::nullopt;
            if (isCompilers) {
                finding.severity = Severity::Advice;
                finding.related.clear();
            }
            if (origin.source && (isCompilers || (!finding.source && !finding.op))) {
                finding.source = *origin.source;
            }
            findings.push_back(std::move(finding));
        }
    }
    findings = analysis::arrangeFindings(profile.recording.session, std::move(findings));
    for (Finding& finding : findings) {
        if (static_cast<double>(finding.gainNs.value_or(0)) < kShareOfBusyTime * static_cast<double>(busy)) {
            finding.severity = Severity::Advice;
        }
    }
    return findings;
}

} // namespace

Tally& Tally::operator+=(const Tally& other) {
    launches += other.launches;
    calls += other.calls;
    ns += other.ns;
    return *this;
}

Tallies& Tallies::operator+=(const Tallies& other) {
    whole += other.whole;
    steady += other.steady;
    return *this;
}

Profile::Profile(const session::Session& session, const ProfileOptions& options, const Progress& progress)
    : recording(session, !options.isWholeRun), times(recording.runs.size()) {
    const session::Scope scope(session, options.selector);
    progress.report("Explaining idle time", Progress::kUnknown);
    parallelFor(times.size() + 1, [&](std::size_t job) {
        if (job < times.size()) {
            times[job] = measureGpuTime(recording, recording.runs[job]);
        } else {
            setups = totalSetups(recording, scope);
            kernels = totalKernels(recording, setups);
        }
    });
    modelKernels(*this, scope.launch(), progress);
    findings = kernelFindings(*this);
    if (scope.covers(std::optional<KernelId>())) {
        std::ranges::move(analysis::arrangeFindings(session, idleFindings(*this)), std::back_inserter(findings));
    }
    std::ranges::stable_sort(findings, std::greater(), &Finding::gainNs);
}

std::vector<KernelProfile> Profile::models() const {
    std::vector<KernelProfile> all;
    for (const KernelTotal& kernel : kernels) {
        if (kernel.model) {
            all.push_back(*kernel.model);
        }
    }
    return all;
}

Tallies Profile::total() const {
    Tallies sum;
    for (const SetupTotal& setup : setups) {
        sum += setup;
    }
    return sum;
}

} // namespace kdbg::profile
