#include "core/profile/kernel/kernel_profile.h"

#include "core/base/error.h"
#include "core/profile/kernel/causes/subject.h"
#include "core/profile/kernel/counting/describe_counts.h"

#include <mutex>

namespace kdbg::profile {
namespace {

/// A larger launch is sampled.
constexpr double kEffortForALaunchNs = 60e6;

} // namespace

struct KernelProfiler::State {
    struct Variant {
        std::once_flag once;
        std::optional<counting::VariantModel> model;
        /// Why there is no model.
        std::string problem;
    };

    explicit State(const session::Session& recorded)
        : session(recorded), calls(analysis::recordedCalls(recorded)), variants(recorded.kernels.size()) {
        for (const analysis::RecordedCall& call : calls) {
            if (call.id) {
                callsById[*call.id] = &call;
            }
            if (call.launch) {
                callsByLaunch[*call.launch] = &call;
            }
        }
    }

    const analysis::RecordedCall* callOf(LaunchId launch) const {
        if (const auto own = callsByLaunch.find(launch); own != callsByLaunch.end()) {
            return own->second;
        }
        const std::optional<CallId> id = session.launches.setupOf(launch).call;
        const auto alike = id ? callsById.find(*id) : callsById.end();
        return alike == callsById.end() ? nullptr : alike->second;
    }

    const Variant& variantOf(KernelId kernel) {
        Variant& variant = variants.at(indexOf(kernel));
        std::call_once(variant.once, [&] {
            try {
                auto code = analysis::readKernelCode(session, kernel, {ir::Stage::Ttgir, ir::Stage::Ttir});
                if (!code) {
                    fail("the session has no IR of it that kdbg can read");
                }
                variant.model.emplace(session, std::move(code));
            } catch (const Error& error) {
                variant.problem = error.what();
            }
        });
        return variant;
    }

    void count(KernelProfile& profile, const analysis::RecordedCall& call, const Progress& progress) {
        const Variant& variant = variantOf(call.kernel);
        try {
            if (!variant.model) {
                throw Error(variant.problem);
            }
            const counting::LaunchCounts counts = countLaunch(*variant.model, call, kEffortForALaunchNs, progress);
            describeCounts(profile, *variant.model, call, counts);
            profile.limit = profile.work && profile.peaks ? limitOf(*profile.work, *profile.peaks) : std::nullopt;
            profile.findings = causes::findCauses({session, profile, *variant.model, call, counts});
        } catch (const Error& error) {
            profile.notes.push_back(fmt::format("kdbg could not follow this launch: {}.", error.what()));
        }
    }

    const session::Session& session;
    std::vector<analysis::RecordedCall> calls;
    std::map<CallId, const analysis::RecordedCall*> callsById;
    std::map<LaunchId, const analysis::RecordedCall*> callsByLaunch;
    std::vector<Variant> variants;
};

KernelProfiler::KernelProfiler(const session::Session& session) : m_state(std::make_unique<State>(session)) {}

KernelProfiler::~KernelProfiler() = default;

bool KernelProfiler::hasArguments(LaunchId launch) const {
    return m_state->callOf(launch) != nullptr;
}

KernelProfile KernelProfiler::profile(const KernelRequest& request, const Progress& progress) const {
    const session::Session& session = m_state->session;
    const timeline::Launch& launch = session.launches[request.launch];
    const timeline::Setup& setup = session.launches.setupOf(launch);
    KernelProfile profile{.launch = request.launch,
                          .name = setup.kernel ? session[*setup.kernel].name : "",
                          .ns = request.ns,
                          .count = request.count,
                          .work = request.work};
    if (!profile.ns && !launch.has(timeline::Untimed)) {
        profile.ns = static_cast<double>(launch.duration);
    }
    if (const std::optional<DeviceId> device = session.launches.trackOf(launch).device) {
        profile.peaks = peaksOf(session[*device]);
        profile.occupancy = occupancyOf(setup, session[*device]);
    }
    if (const analysis::RecordedCall* const call = m_state->callOf(request.launch)) {
        m_state->count(profile, *call, progress);
    } else if (const std::optional<Dim3> grid = analysis::gridOf(session, request.launch);
               grid && setup.kernel && !profile.work && session.documentOf(*setup.kernel, ir::Stage::Ttgir)) {
        analysis::RecordedCall unknown;
        unknown.kernel = *setup.kernel;
        unknown.grid = *grid;
        m_state->count(profile, unknown, progress);
    } else if (profile.work && profile.peaks) {
        profile.limit = limitOf(*profile.work, *profile.peaks);
    }
    return profile;
}

std::string_view nameOf(GlobalAccess::Kind kind) {
    return std::to_array<std::string_view>({"load", "store", "atomic"}).at(indexOf(kind));
}

std::string_view nameOf(GlobalAccess::Path path) {
    return std::to_array<std::string_view>({"registers", "async_copy", "tma"}).at(indexOf(path));
}

} // namespace kdbg::profile
