#include "app/cli/findings_output.h"
#include "app/cli/kernel_profile_output.h"
#include "app/cli/profile_output.h"
#include "core/analysis/finding_list.h"
#include "core/profile/groups.h"
#include "core/profile/overview.h"
#include "core/profile/ranks.h"
#include "core/session/host_work.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace kdbg::cli {
namespace {

using profile::Profile;

Json placeJson(const SourcePlace* place) {
    return sourceJson(place ? std::optional(*place) : std::nullopt);
}

/// A long decode has a hundred thousand ops, since each step has new shapes. So they are written as text, and each
/// name and line, which many share, is escaped once.
JsonList opsJson(const Profile& profile) {
    const std::vector<profile::Group> groups =
        groupLaunches(profile, profile::ByOp | profile::ByModule | profile::ByLine);
    std::vector<const profile::Group*> ops;
    for (const profile::Group& group : groups) {
        if (!group.origin.op.empty()) {
            ops.push_back(&group);
        }
    }
    std::ranges::stable_sort(ops, std::greater(), [](const profile::Group* group) { return group->whole.ns; });
    std::unordered_map<const void*, std::string> escaped;
    const auto once = [&](const void* address, const auto& make) -> std::string_view {
        const auto [entry, isNew] = escaped.try_emplace(address);
        if (isNew) {
            entry->second = toText(make());
        }
        return entry->second;
    };
    const auto text = [&](std::string_view part) { return once(part.data(), [&] { return textOrNull(part); }); };
    const auto place = [&](const SourcePlace* line) { return once(line, [&] { return placeJson(line); }); };
    JsonList list;
    for (const profile::Group* op : ops) {
        const auto forOneCall = [&](const std::optional<double>& total) {
            const double each = total.value_or(0) / static_cast<double>(std::max<std::uint64_t>(op->whole.calls, 1));
            return total && op->whole.calls > 0 && std::isfinite(each) ? fmt::to_string(each) : "null";
        };
        const analysis::LaunchOrigin& origin = op->origin;
        list.addText(fmt::format(
            R"({{"name":{},"shapes":{},"module":{},"source":{},"innermost":{},"backward":{},"count":{},"total_ns":{},)"
            R"("steady_count":{},"steady_ns":{},"launches":{},"flops":{},"bytes":{},"limit_ns":{},"bound":{}}})",
            text(origin.op), text(origin.shapes), text(origin.module), place(origin.source), place(origin.innermost),
            origin.isBackward, op->whole.calls, op->whole.ns, op->steady.calls, op->steady.ns, op->whole.launches,
            forOneCall(op->flops), forOneCall(op->bytes), forOneCall(op->limitNs),
            text(op->limit ? boundNameOf(*op->limit) : std::string_view())));
    }
    return list;
}

/// The ops that a compiler put into the kernel, with their lines.
Json fusedJson(const session::Session& session, const timeline::Setup& setup) {
    Json list = Json::array();
    const session::HostWork* host = session.host.get();
    if (const auto fusion = host && setup.site ? (*host)[*setup.site].fusion : std::nullopt) {
        for (const session::FusedOp& op : (*host)[*fusion]) {
            list.push_back({{"name", op.name},
                            {"module", op.module ? Json((*host)[*op.module].path) : Json()},
                            {"source", sourceJson(host->placeOf(host->innermostOf(op.stack)))}});
        }
    }
    return list;
}

Json profiledKernelsJson(const Profile& profile) {
    const session::Session& session = profile.recording.session;
    Json list = Json::array();
    for (const profile::KernelTotal& kernel : profile.kernels) {
        const analysis::LaunchOrigin& origin = profile.recording.origins[kernel.setups.front()];
        const timeline::Setup& setup = session.launches.setups()[indexOf(kernel.setups.front())];
        Json& entry = list.emplace_back(Json{{"name", session[kernel.kernel].name}});
        entry.update({{"count", kernel.whole.launches},
                      {"total_ns", kernel.whole.ns},
                      {"steady_count", kernel.steady.launches},
                      {"steady_ns", kernel.steady.ns},
                      {"median_ns", kernel.medianNs},
                      {"op", textOrNull(origin.op)},
                      {"shapes", textOrNull(origin.shapes)},
                      {"source", placeJson(origin.source)},
                      {"grid", orNull(setup.grid)},
                      {"fused", fusedJson(session, setup)}});
        addKernelProfile(entry, kernel.model.value_or(profile::KernelProfile{kernel.typical}));
    }
    return list;
}

Json idleJson(const Profile& profile) {
    Json list = Json::array();
    for (const profile::IdleGroup& group : groupIdleTime(profile)) {
        list.push_back({{"cause", nameOf(group.cause)},
                        {"source", placeJson(group.origin.source)},
                        {"innermost", placeJson(group.origin.innermost)},
                        {"total_ns", group.ns},
                        {"gaps", group.gaps}});
    }
    return list;
}

Json gpuJson(const session::Session& session, const profile::GpuRun& run, const profile::GpuTime& time) {
    Json outside{{"total_ns", run.time.length() - run.steadyNs()}, {"busy_ns", time.otherBusy}};
    for (std::size_t cause = 0; cause < profile::kIdleCauseCount; ++cause) {
        outside[fmt::format("{}_ns", nameOf(static_cast<profile::IdleCause>(cause)))] = time.otherIdle[cause];
    }
    Json loops = Json::array();
    for (const profile::Loop& loop : run.loops) {
        loops.push_back({{"steps", loop.steps()},
                         {"warm_up_steps", loop.warmUp},
                         {"step_ns", loop.medianStep()},
                         {"launches_per_step", loop.launchesPerStep}});
    }
    return {{"rank", orNull(profile::rankOf(session[run.process]))},
            {"pid", session[run.process].pid},
            {"device", run.device ? Json(indexOf(*run.device)) : Json()},
            {"steady_ns", run.steadyNs()},
            {"busy_ns", time.steadyBusy},
            {"collective_ns", orNull(time.collectiveNs)},
            {"loops", loops},
            {"start_up", outside}};
}

Json tuningsJson(const Profile& profile) {
    Json list = Json::array();
    const session::HostWork* host = profile.recording.session.host.get();
    for (const session::Tuning& tuning : host ? std::span(host->tunings) : std::span<const session::Tuning>()) {
        Json trials = Json::array();
        for (const session::TuningTrial& trial : tuning.trials) {
            trials.push_back({{"config", trial.config}, {"time_ns", orNull(trial.timeNs)}, {"chosen", trial.isChosen}});
        }
        list.push_back({{"name", tuning.name},
                        {"tuner", nameOf(tuning.tuner)},
                        {"source", placeJson(profile.recording.origins[tuning.site].source)},
                        {"total_ns", tuning.duration},
                        {"trials", trials}});
    }
    return list;
}

} // namespace

void printProfileJson(const Profile& profile) {
    const session::Session& session = profile.recording.session;
    const profile::Attribution known = attributionOf(profile);
    Json gpus = Json::array();
    for (std::size_t run = 0; run < profile.times.size(); ++run) {
        gpus.push_back(gpuJson(session, profile.recording.runs[run], profile.times[run]));
    }
    const std::optional<profile::Straggler> straggler = findStraggler(profile);
    Json json = Json::object();
    json["findings"] = findingsJson(session, profile.findings);
    json["straggler"] = straggler ? gpus[straggler->run]["rank"] : Json();
    json["gpus"] = std::move(gpus);

    json["idle"] = idleJson(profile);
    json["kernels"] = profiledKernelsJson(profile);
    json["tunings"] = tuningsJson(profile);
    json["launches"] = {{"count", known.launches},
                        {"with_op", known.withOp},
                        {"with_line", known.withLine},
                        {"with_both", known.withBoth}};
    json["notes"] = profile::Overview(profile).notes;
    json["warnings"] = session.warnings();
    opsJson(profile).printIn(json, "ops");
}

} // namespace kdbg::cli
