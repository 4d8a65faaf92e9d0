#include "core/profile/overview.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/units.h"
#include "core/profile/groups.h"
#include "core/profile/ranks.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kdbg::profile {
namespace {

std::string durationText(std::int64_t ns) {
    return formatDuration(static_cast<double>(ns));
}

std::string describeStartUp(const GpuRun& run, const GpuTime& time) {
    const std::int64_t length = run.time.length() - run.steadyNs();
    std::vector<std::pair<std::int64_t, std::string_view>> parts{{time.otherBusy, "GPU busy"}};
    for (std::size_t cause = 0; cause < kIdleCauseCount; ++cause) {
        if (static_cast<IdleCause>(cause) != IdleCause::Unknown) {
            parts.emplace_back(time.otherIdle[cause], describe(static_cast<IdleCause>(cause)));
        }
    }
    std::ranges::sort(parts, std::greater());
    std::vector<std::string> words;
    for (const auto& [ns, what] : std::span(parts).first(3)) {
        if (20 * ns >= length && ns > 0) {
            words.push_back(fmt::format("{} {}", what, durationText(ns)));
        }
    }
    const std::int64_t before = run.steady.front().begin - run.time.begin;
    const std::size_t warmUp = run.loops.empty() ? 0 : run.loops.front().warmUp;
    return fmt::format("{}{}{}{}{}", durationText(before),
                       warmUp == 0 ? "" : " with the first " + (warmUp == 1 ? "step" : formatCount(warmUp, "step")),
                       20 * (length - before) > length
                           ? fmt::format(", and {} outside the loop later", durationText(length - before))
                           : "",
                       words.empty() ? "" : ": ", fmt::join(words, ", "));
}

std::string describeLoop(const Recording& recording, const Loop& loop) {
    const std::string place = analysis::describePlace(recording.originOf(loop.first).source);
    const double mean = static_cast<double>(loop.steady().length()) / static_cast<double>(loop.steadySteps());
    const double median = loop.medianStep();
    return fmt::format("{}: {} of {}{} and {}{}", durationText(loop.steady().length()),
                       formatCount(loop.steadySteps(), "step"), formatDuration(mean),
                       std::abs(mean - median) > 0.2 * mean ? fmt::format(" (median {})", formatDuration(median)) : "",
                       formatCount(loop.launchesPerStep, "launch", "launches"),
                       place.empty() ? "" : ", beginning at " + place);
}

/// The user's line, and the library's too if one has much of that line's time.
std::string lineWithMostOf(IdleCause cause, const std::vector<IdleGroup>& groups) {
    std::map<const SourcePlace*, std::int64_t> lines;
    for (const IdleGroup& group : groups) {
        lines[group.origin.source] += group.cause == cause ? group.ns : 0;
    }
    const auto worst = std::ranges::max_element(groups, {}, [&](const IdleGroup& group) {
        return std::pair(group.cause == cause, lines[group.origin.source]);
    });
    if (worst == groups.end() || worst->cause != cause) {
        return {};
    }
    return 3 * worst->ns >= lines[worst->origin.source] ? analysis::describeLines(worst->origin)
                                                        : analysis::describePlace(worst->origin.source);
}

std::vector<TimeShare> sharesOf(const Profile& profile, std::int64_t all) {
    std::vector<TimeShare> shares(1 + kIdleCauseCount);
    for (const GpuTime& time : profile.times) {
        shares.front().ns += time.steadyBusy;
        for (std::size_t cause = 0; cause < kIdleCauseCount; ++cause) {
            shares[1 + cause].cause = static_cast<IdleCause>(cause);
            shares[1 + cause].ns += time.steadyIdle[cause];
        }
    }
    const std::vector<IdleGroup> groups = groupIdleTime(profile);
    for (TimeShare& share : shares) {
        share.where = share.cause && share.cause != IdleCause::Unknown ? lineWithMostOf(*share.cause, groups) : "";
    }
    std::int64_t copies = 0;
    for (std::size_t id = 0; id < profile.setups.size(); ++id) {
        copies += profile.recording.session.launches.setups()[id].kind == timeline::LaunchKind::Copy
                      ? profile.setups[id].steady.ns
                      : 0;
    }
    if (5 * copies > shares.front().ns && 20 * copies > all) {
        shares.front().where =
            fmt::format("{:.0f}% of it with copies",
                        100 * static_cast<double>(copies) / static_cast<double>(std::max(copies, shares.front().ns)));
    }
    for (TimeShare& share : shares) {
        share.share = static_cast<double>(share.ns) / static_cast<double>(std::max<std::int64_t>(all, 1));
    }
    std::ranges::stable_sort(std::span(shares).subspan(1), std::greater(), &TimeShare::ns);
    std::erase_if(shares, [](const TimeShare& share) { return share.cause && share.share < 0.01; });
    return shares;
}

std::array<std::string, 4> describeRank(const session::Session& session, const GpuRun& run, const GpuTime& time) {
    const auto shareOf = [&](std::int64_t ns) {
        return fmt::format("{:.1f}%", 100 * static_cast<double>(ns) /
                                          static_cast<double>(std::max<std::int64_t>(run.steadyNs(), 1)));
    };
    return {run.loops.size() == 1 ? formatDuration(run.loops.front().medianStep()) : "", shareOf(time.steadyBusy),
            time.collectiveNs ? fmt::format("{} ({})", durationText(*time.collectiveNs), shareOf(*time.collectiveNs))
                              : "?",
            analysis::nameOf(session, run.process, run.device)};
}

std::vector<std::string> notesOn(const Profile& profile) {
    std::vector<std::string> notes;
    const Attribution known = attributionOf(profile);
    if (!profile.recording.session.host) {
        notes.emplace_back(
            "The host's side was not recorded, so the causes of idle time are inferred, and most ops and "
            "lines are unknown. Record with kdbg profile -- COMMAND.");
    } else if (100 * known.withBoth < 95 * known.launches) {
        notes.push_back(fmt::format(
            "Of {}, {} have a known op and {} a known line.{}", formatCount(known.launches, "launch", "launches"),
            formatCount(known.withOp), formatCount(known.withLine),
            profile.recording.wasProfiled() ? "" : " A PyTorch trace needs record_shapes=True and with_stack=True."));
    }
    if (profile.recording.session.host && !profile.recording.wasProfiled()) {
        notes.emplace_back("torch.profiler slows the host down, most of all with stacks, so without it the GPU is less "
                           "idle than this.");
    }
    if (const auto left =
            std::ranges::count_if(profile.kernels, [](const KernelTotal& kernel) { return !kernel.model; });
        left > 0) {
        notes.push_back(fmt::format("{} of least cost were not modelled; choose one with --kernel.",
                                    formatCount(static_cast<std::uint64_t>(left), "kernel")));
    }
    return notes;
}

} // namespace

std::string TimeShare::label() const {
    return cause ? fmt::format("idle: {}", describe(*cause)) : "GPU busy";
}

Overview::Overview(const Profile& profile) {
    const Recording& recording = profile.recording;
    if (recording.runs.empty()) {
        notes.emplace_back("No launch with a time was recorded, so there is nothing to profile.");
        return;
    }
    const GpuRun& run = recording.runs.front();
    if (100 * (run.time.length() - run.steadyNs()) > run.time.length()) {
        phases.emplace_back("Start-up", describeStartUp(run, profile.times.front()));
    }
    for (const Loop& loop : run.loops) {
        phases.emplace_back("Steady state", describeLoop(recording, loop));
    }
    if (run.loops.empty()) {
        phases.emplace_back("Run", fmt::format("{} and {}, not divided into steps", durationText(run.steadyNs()),
                                               formatCount(run.launches.size(), "launch", "launches")));
    }
    for (std::size_t position = 0; const GpuRun& each : recording.runs) {
        steadyNs += each.steadyNs();
        if (recording.runs.size() > 1) {
            ranks.push_back(describeRank(recording.session, each, profile.times[position++]));
        }
    }
    shares = sharesOf(profile, steadyNs);
    if (std::ranges::all_of(recording.runs, [](const GpuRun& each) { return each.loops.size() == 1; })) {
        steps = std::transform_reduce(recording.runs.begin(), recording.runs.end(), std::size_t{0}, std::plus(),
                                      std::mem_fn(&GpuRun::steadySteps));
    }
    if (const std::optional<Straggler> slowest = findStraggler(profile)) {
        const GpuRun& slow = recording.runs[slowest->run];
        const std::string name = analysis::nameOf(recording.session, slow.process);
        straggler = fmt::format(
            "The others wait for {}: they spend {:.0f}% of their time longer in collectives than it does.",
            name.empty() ? analysis::nameOf(recording.session, slow.process, slow.device) : name, 100 * slowest->share);
    }
    allClear = shares.front().share >= 0.5 ? "kdbg found nothing that would save much time."
                                           : "The GPU is mostly idle, but for no cause that recurs and costs much. To "
                                             "judge a loop, run more of its steps.";
    notes = notesOn(profile);
}

std::string Overview::describeTime(std::int64_t ns) const {
    return formatDuration(static_cast<double>(ns) / static_cast<double>(std::max<std::size_t>(steps, 1)));
}

std::string Overview::describeCount(std::uint64_t count) const {
    const std::size_t divisor = std::max<std::size_t>(steps, 1);
    return count % divisor == 0 || count > 10 * divisor
               ? formatCount((count + divisor / 2) / divisor)
               : fmt::format("{:.2g}", static_cast<double>(count) / static_cast<double>(divisor));
}

Attribution attributionOf(const Profile& profile) {
    Attribution known;
    for (std::uint32_t id = 0; const SetupTotal& setup : profile.setups) {
        const analysis::LaunchOrigin& origin = profile.recording.origins[timeline::SetupId{id++}];
        known.launches += setup.whole.launches;
        known.withOp += origin.op.empty() ? 0 : setup.whole.launches;
        known.withLine += origin.source ? setup.whole.launches : 0;
        known.withBoth += origin.source && !origin.op.empty() ? setup.whole.launches : 0;
    }
    return known;
}

} // namespace kdbg::profile
