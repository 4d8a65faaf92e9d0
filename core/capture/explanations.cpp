#include "core/capture/explanations.h"

#include "collectors/spool/kernel_names.h"
#include "core/base/finding_kinds.h"
#include "core/base/names.h"
#include "core/capture/doctor.h"
#include "core/capture/instruments.h"
#include "core/capture/level_zero.h"
#include "core/import/iree/iree.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::capture {
namespace {

std::string whyNoProcessUsedTheGpu() {
    std::vector<Check> checks = checkGpu();
    const auto hasGpu = [](const Check& it) { return it.name == "gpu" && it.ok; };
    const bool isIntel = std::ranges::none_of(checks, hasGpu) && expectsLevelZero(currentEnvironment());
    if (isIntel) {
        checks = checkLevelZero();
    }
    // Had CUPTI been the trouble, a collector would have started and said so.
    const auto failed = std::ranges::find_if(checks, [](const Check& it) { return !it.ok && it.name != "cupti"; });
    return failed == checks.end()
               ? fmt::format(
                     "No GPU work was recorded: the program did not start {}, or dropped kdbg's environment first.",
                     isIntel ? "Level Zero" : "CUDA")
               : fmt::format("No GPU work was recorded: {}. {}", failed->detail, failed->remedy);
}

std::vector<bool> kernelsMatching(session::Session& session, std::string_view option, const std::string& pattern) {
    std::vector<bool> matches;
    std::vector<std::string> names;
    for (const session::Kernel& kernel : session.kernels) {
        matches.push_back(spool::matchesKernel(pattern, kernel.name));
        names.emplace_back(spool::bareName(kernel.name));
    }
    if (std::ranges::find(matches, true) == matches.end()) {
        session.warn(FindingKind::OptionUnmet,
                     fmt::format("{}: {}.", option, describeNoMatch("kernel", pattern, std::move(names))));
        matches.clear();
    }
    return matches;
}

void explainChosenLaunches(session::Session& session, std::string_view option, const std::string& pattern,
                           const LaunchRange& range) {
    const std::vector<bool> matches = kernelsMatching(session, option, pattern);
    if (matches.empty()) {
        return;
    }
    std::map<std::pair<ProcessId, std::string_view>, std::uint64_t> counts;
    std::uint64_t most = 0;
    bool inGraph = false;
    for (const timeline::Launch& launch : session.launches.all()) {
        const std::optional<KernelId> kernel = session.launches.setupOf(launch).kernel;
        if (kernel && matches[indexOf(*kernel)] && !launch.has(timeline::AutotuneTrial)) {
            inGraph = inGraph || launch.graphNode != 0;
            std::uint64_t& count = counts[{session.launches.trackOf(launch).process, session[*kernel].name}];
            count += launch.graphNode == 0 ? 1 : 0;
            most = std::max(most, count);
        }
    }
    if (inGraph && most < range.end) {
        session.warn(FindingKind::OptionUnmet,
                     fmt::format("{} {}: launches inside graphs are left out.", option, pattern));
    }
    if (most <= range.first && (most > 0 || !inGraph)) {
        session.warn(FindingKind::OptionUnmet,
                     fmt::format("{} {}: nothing was stored, since the first launch wanted is number {}, from "
                                 "0, and the kernel had {}.",
                                 option, pattern, range.first, most));
    }
}

void explainPasses(session::Session& session, const std::string& pattern) {
    const std::vector<bool> matches = kernelsMatching(session, "--passes", pattern);
    const bool hasLog = std::ranges::any_of(session.documents, [&](const session::Document& document) {
        return document.stage == ir::Stage::PassLog && document.kernel && !matches.empty() &&
               matches[indexOf(*document.kernel)];
    });
    if (!matches.empty() && !hasLog) {
        session.warn(FindingKind::OptionUnmet,
                     fmt::format("--passes {}: no log was recorded; only Triton's kernels can have one.", pattern));
    }
}

void explainLimits(session::Session& session, const Options& options) {
    for (const std::string& pattern : options.kernels) {
        kernelsMatching(session, "--kernel", pattern);
    }
    if (!options.ranges.empty() && session.launches.size() == 0) {
        session.warn(FindingKind::OptionUnmet,
                     "--range: no GPU work was issued inside an NVTX range of that name. A capture without --range "
                     "shows the ranges that the program has.");
    }
}

} // namespace

void explainWhatIsMissing(session::Session& session, const Options& options, bool wasAlwaysPaused) {
    const bool hasIreeBuild = std::ranges::any_of(session.kernels, [](const session::Kernel& kernel) {
        return kernel.properties.contains(importer::kIreePhases);
    });
    if (session.processes.empty()) {
        session.warn(FindingKind::NotRecorded,
                     hasIreeBuild ? "IREE compiled a module, but none of its tools ran it." : whyNoProcessUsedTheGpu());
    } else if (wasAlwaysPaused) {
        session.warn(FindingKind::NotRecorded,
                     "No GPU work was recorded: the capture was paused throughout. SIGUSR1, sent to kdbg, resumes it.");
    } else {
        explainLimits(session, options);
        for (const std::string& pattern : options.snapshot) {
            // An IREE dispatch also goes by its executable's name, which its own starts with.
            const bool namesExecutable = std::ranges::any_of(session.kernels, [&](const session::Kernel& kernel) {
                return kernel.name.find("_dispatch_") != std::string::npos && matchesGlob(pattern + "_*", kernel.name);
            });
            explainChosenLaunches(session, "--snapshot", namesExecutable ? pattern + "*" : pattern, options.launches);
        }
        for (const std::string& pattern : watchedKernels(options)) {
            explainChosenLaunches(session, "--watch", pattern, options.launches);
        }
        for (const std::string& pattern : options.probe) {
            explainChosenLaunches(session, "--probe", pattern, options.launches);
        }
        explainUninstrumented(session, options);
        for (const std::string& pattern : options.sample) {
            explainChosenLaunches(session, "--sample", pattern, options.launches);
            session.warn(FindingKind::Disturbed,
                         "Under --sample, kernels run one at a time. Take times from a capture without it.");
        }
    }
    for (const std::string& pattern : options.passes) {
        explainPasses(session, pattern);
    }
}

} // namespace kdbg::capture
