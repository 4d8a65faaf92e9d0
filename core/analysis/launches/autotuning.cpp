#include "core/analysis/launches/autotuning.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::analysis {
namespace {

struct Trials {
    std::string name;
    ProcessId process{};
    std::map<KernelId, std::vector<LaunchId>> byVariant;
    std::optional<KernelId> chosen;
};

std::vector<Trials> splitIntoRounds(const session::Session& session, const session::Scope& scope,
                                    std::optional<timeline::TimeRange> range) {
    const timeline::LaunchTable& table = session.launches;
    std::vector<Trials> rounds;
    // A tuner may compile its choice again, so the launch that ends a round is known by its name alone.
    std::map<std::string_view, std::size_t> nameIds;
    std::vector<std::size_t> names(session.kernels.size());
    std::ranges::transform(session.kernels, names.begin(), [&](const session::Kernel& kernel) {
        return nameIds.try_emplace(kernel.name, nameIds.size()).first->second;
    });
    std::map<std::pair<ProcessId, std::size_t>, std::size_t> open;
    const timeline::LaunchOrder order(table);
    for (const LaunchId id : order.all()) {
        const timeline::Launch& launch = table[id];
        const std::optional<KernelId> kernel = table.setupOf(launch).kernel;
        const bool isTried = launch.has(timeline::AutotuneTrial);
        if (!kernel || !scope.covers(kernel) || (isTried && !overlaps(launch, range))) {
            continue;
        }
        const std::pair key(table.trackOf(launch).process, names[indexOf(*kernel)]);
        if (isTried) {
            const std::size_t round = open.try_emplace(key, rounds.size()).first->second;
            if (round == rounds.size()) {
                rounds.push_back({session[*kernel].name, key.first});
            }
            rounds[round].byVariant[*kernel].push_back(id);
        } else if (const auto round = open.find(key); round != open.end()) {
            rounds[round->second].chosen = kernel;
            open.erase(round);
        }
    }
    return rounds;
}

Configuration measure(const session::Session& session, KernelId kernel, const std::vector<LaunchId>& trials) {
    Configuration configuration{.kernel = kernel, .trials = trials.size(), .typical = trials.front()};
    std::vector<std::int64_t> durations;
    for (const LaunchId id : trials) {
        if (!session.launches[id].has(timeline::Untimed)) {
            durations.push_back(session.launches[id].duration);
        }
    }
    if (!durations.empty()) {
        configuration.times = timesOf(durations);
        configuration.typical = *std::ranges::find(trials, durations[(durations.size() - 1) / 2],
                                                   [&](LaunchId id) { return session.launches[id].duration; });
    }
    return configuration;
}

TuningRound compare(const session::Session& session, const Trials& trials) {
    TuningRound round{trials.name, trials.process};
    std::vector<KernelId> variants;
    for (const auto& [kernel, launches] : trials.byVariant) {
        variants.push_back(kernel);
        round.configurations.push_back(measure(session, kernel, launches));
    }
    const std::vector<std::string> labels = configurationLabels(session, variants);
    for (std::size_t index = 0; index < variants.size(); ++index) {
        round.configurations[index].label = labels[index];
        round.configurations[index].chosen = variants[index] == trials.chosen;
    }
    std::ranges::stable_sort(round.configurations, {}, [](const Configuration& each) {
        return std::pair(!each.times, each.times ? each.times->median : 0);
    });
    const std::optional<Times> best = round.configurations.front().times;
    for (Configuration& each : round.configurations) {
        if (each.times && best->median > 0) {
            each.ratio = each.times->median / best->median;
        }
    }
    return round;
}

void count(Autotuning& tuning, const timeline::Setup& setup, std::int64_t duration) {
    if (setup.kind != timeline::LaunchKind::Kernel) {
        ++(setup.kind == timeline::LaunchKind::Copy ? tuning.copies : tuning.memsets);
        tuning.transferTotal += duration;
        return;
    }
    ++tuning.launches;
    tuning.total += duration;
    if (setup.kernel) {
        tuning.variants.insert(*setup.kernel);
    }
}

} // namespace

Autotuning compareTrials(const session::Session& session, const session::Scope& scope,
                         std::optional<timeline::TimeRange> range) {
    Autotuning tuning;
    if (scope.launch()) {
        return tuning;
    }
    for (const timeline::Launch& launch : session.launches.all()) {
        if (!launch.has(timeline::AutotuneTrial) || !overlaps(launch, range)) {
            continue;
        }
        const timeline::Setup& setup = session.launches.setupOf(launch);
        if (scope.covers(setup.kernel)) {
            count(tuning, setup, launch.duration);
        }
    }
    std::map<std::pair<ProcessId, std::string>, std::size_t> roundsSoFar;
    for (const Trials& trials : tuning.launches > 0 ? splitIntoRounds(session, scope, range) : std::vector<Trials>()) {
        if (trials.byVariant.size() > 1) {
            tuning.rounds.push_back(compare(session, trials));
            tuning.rounds.back().number = ++roundsSoFar[{trials.process, trials.name}];
        }
    }
    return tuning;
}

std::string titleOf(const session::Session& session, const TuningRound& round) {
    const std::string process = nameOf(session, round.process);
    return fmt::format("{}, round {}{}{}", round.name, round.number, process.empty() ? "" : ", ", process);
}

} // namespace kdbg::analysis
