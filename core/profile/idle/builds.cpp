#include "core/profile/idle/builds.h"

#include "core/base/properties.h"
#include "core/import/xla/xla.h"

#include <algorithm>

namespace kdbg::profile {
namespace {

/// Triton needs longer than this even for the smallest kernel.
constexpr std::int64_t kShortestBuild = 10'000'000;

/// From "length=17, HALF=32".
std::vector<session::Specialisation> constantsOf(const session::Kernel& kernel) {
    std::vector<session::Specialisation> constants;
    for (std::string_view rest = propertyOf(kernel.properties, "config"); !rest.empty();) {
        const std::string_view item = rest.substr(0, rest.find(", "));
        rest.remove_prefix(std::min(item.size() + 2, rest.size()));
        if (const std::size_t equals = item.find('='); equals != std::string_view::npos) {
            constants.push_back({std::string(item.substr(0, equals)), std::string(item.substr(equals + 1)), true});
        }
    }
    return constants;
}

std::vector<session::Compilation> inferredBuilds(const session::Session& session, const GpuRun& run) {
    std::vector<bool> isNewTriton;
    isNewTriton.reserve(session.kernels.size());
    for (const session::Kernel& kernel : session.kernels) {
        isNewTriton.push_back(kernel.properties.contains("num_warps") &&
                              !kernel.properties.contains(importer::xla_property::kModule));
    }
    for (const LaunchId id : run.trials) {
        if (const std::optional<KernelId> kernel = session.launches.setupOf(id).kernel) {
            isNewTriton[indexOf(*kernel)] = false;
        }
    }
    std::vector<session::Compilation> builds;
    std::int64_t until = run.time.begin;
    for (const LaunchId id : run.launches) {
        const timeline::Launch& launch = session.launches[id];
        const std::optional<KernelId> kernel = session.launches.setupOf(launch).kernel;
        if (kernel && isNewTriton[indexOf(*kernel)]) {
            isNewTriton[indexOf(*kernel)] = false;
            if (launch.start - until >= kShortestBuild) {
                builds.push_back({.name = session[*kernel].name,
                                  .start = until,
                                  .duration = launch.start - until,
                                  .specialisations = constantsOf(session[*kernel])});
            }
        }
        until = std::max(until, launch.end());
    }
    return builds;
}

} // namespace

std::vector<session::Compilation> buildsOf(const Recording& recording, const GpuRun& run) {
    const session::Session& session = recording.session;
    if (!session.host) {
        return inferredBuilds(session, run);
    }
    std::vector<session::Compilation> builds;
    std::ranges::copy_if(session.host->compilations, std::back_inserter(builds),
                         [&](const auto& build) { return (*session.host)[build.thread].process == run.process; });
    return builds;
}

} // namespace kdbg::profile
