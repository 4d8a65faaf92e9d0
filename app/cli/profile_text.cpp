#include "app/cli/findings_output.h"
#include "app/cli/kernel_profile_output.h"
#include "app/cli/profile_output.h"
#include "app/cli/report_parts.h"
#include "core/analysis/launches/launch_names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/profile/groups.h"
#include "core/profile/overview.h"
#include "core/session/host_work.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::cli {
namespace {

using profile::Overview;
using profile::Profile;

constexpr auto kNumbers = Table::Align::Right;

std::string percentOf(double part, double whole) {
    return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string timeTitle(const Overview& overview) {
    return overview.steps > 0 ? "a step" : "time";
}

void printShares(const Overview& overview) {
    Table table({{"share", kNumbers}, {timeTitle(overview), kNumbers}, {"where the time went"}, {""}});
    for (const profile::TimeShare& share : overview.shares) {
        table.addRow({percentOf(share.share, 1), overview.describeTime(share.ns), share.label(), share.where});
    }
    table.print();
}

void printRanks(const Overview& overview) {
    Table table({{"step", kNumbers}, {"GPU busy", kNumbers}, {"in collectives", kNumbers}, {"GPU"}});
    for (const std::array<std::string, 4>& rank : overview.ranks) {
        table.addRow({rank.begin(), rank.end()});
    }
    table.print();
    if (!overview.straggler.empty()) {
        fmt::print("{}\n", printable(overview.straggler));
    }
}

void printChiefFindings(const Profile& profile, const Overview& overview, bool showsAll) {
    constexpr std::size_t kMostFindings = 4;
    std::vector<Finding> shown = profile.findings;
    if (!showsAll) {
        // Advice that would save next to nothing is left for --all.
        const std::int64_t least = profile.total().whole.ns / 100;
        std::erase_if(shown,
                      [&](const Finding& each) { return each.severity == Severity::Advice && each.gainNs < least; });
        shown.resize(std::min(shown.size(), kMostFindings));
    }
    if (shown.empty()) {
        fmt::print("{}\n", overview.allClear);
    }
    printFindings(profile.recording.session, shown);
    if (const std::size_t more = profile.findings.size() - shown.size(); more > 0) {
        fmt::print("--all shows {}.\n", formatCount(more, "smaller finding"));
    }
}

/// The end of a long path says the most.
std::string shortModule(std::string_view path, std::size_t most) {
    bool isCut = false;
    for (; path.size() > most && path.find('.') != std::string_view::npos; isCut = true) {
        path.remove_prefix(path.find('.') + 1);
    }
    return (isCut ? "…" : "") + std::string(path);
}

/// One cell for each key, and with a single key, one more for where the launches are.
std::vector<std::string> keyCellsOf(const profile::Group& group, unsigned keys) {
    const auto unknownIfEmpty = [](const std::string& text) { return text.empty() ? "?" : text; };
    const std::string more = (group.varies & profile::ByLine) != 0 ? "+" : "";
    std::vector<std::string> cells;
    if ((keys & profile::ByOp) != 0) {
        cells.push_back(shortened(group.describeOp(), 56));
    }
    if ((keys & profile::ByModule) != 0) {
        cells.push_back(unknownIfEmpty(group.module));
    }
    if ((keys & profile::ByLine) != 0) {
        cells.push_back(unknownIfEmpty(analysis::describeLines(group.origin)));
    }
    if ((keys & profile::ByKernel) != 0) {
        cells.push_back(shortened(analysis::withoutScope(group.kernel), 70));
    }
    if (keys == profile::ByOp) {
        cells.emplace_back(
            trim(analysis::describePlace(group.origin.innermost) + more + " " + shortModule(group.module, 20)));
    } else if ((keys & profile::ByOp) == 0) {
        cells.push_back(shortened(group.origin.op, 44) +
                        ((group.varies & profile::ByOp) != 0 && !group.origin.op.empty() ? " …" : ""));
    }
    return cells;
}

void printGroupTable(const Profile& profile, const Overview& overview, unsigned keys, std::size_t most) {
    std::vector<profile::Group> groups = groupLaunches(profile, keys);
    std::erase_if(groups, [](const profile::Group& group) { return group.steady.launches == 0; });
    const bool countsCalls = (keys & profile::ByOp) != 0 && (keys & profile::ByKernel) == 0;
    std::vector<Table::Column> columns{{"GPU", kNumbers},
                                       {timeTitle(overview), kNumbers},
                                       {countsCalls ? "calls" : "launches", kNumbers},
                                       {"rate", kNumbers},
                                       {"limit"}};
    for (const auto& [key, title] : {std::pair(profile::ByOp, "op"),
                                     {profile::ByModule, "module"},
                                     {profile::ByLine, "line"},
                                     {profile::ByKernel, "kernel"}}) {
        if ((keys & key) != 0) {
            columns.push_back({title});
        }
    }
    if (keys == profile::ByOp || (keys & profile::ByOp) == 0) {
        columns.push_back({keys == profile::ByOp ? "where" : "op"});
    }
    Table table(std::move(columns));
    const auto all = static_cast<double>(profile.total().steady.ns);
    std::int64_t restNs = 0;
    for (std::size_t row = 0; const profile::Group& group : groups) {
        if (row++ >= most) {
            restNs += group.steady.ns;
            continue;
        }
        std::vector<std::string> cells{percentOf(static_cast<double>(group.steady.ns), all),
                                       overview.describeTime(group.steady.ns),
                                       overview.describeCount(countsCalls ? group.steady.calls : group.steady.launches),
                                       describeRate(group), describeLimit(group)};
        std::ranges::move(keyCellsOf(group, keys), std::back_inserter(cells));
        table.addRow(std::move(cells));
    }
    table.print();
    if (groups.size() > most) {
        fmt::print("{} more take {}; --top N shows more, and --by groups otherwise.\n",
                   formatCount(groups.size() - most), percentOf(static_cast<double>(restNs), all));
    }
}

void printFusedOps(const session::Session& session, const timeline::Setup& setup) {
    const session::HostWork* host = session.host.get();
    const auto fusion = host && setup.site ? (*host)[*setup.site].fusion : std::nullopt;
    std::map<std::optional<SourcePlace>, std::set<std::string_view>> lines;
    for (const session::FusedOp& op : fusion ? std::span((*host)[*fusion]) : std::span<const session::FusedOp>()) {
        lines[host->placeOf(host->innermostOf(op.stack))].insert(op.name);
    }
    for (const auto& [line, names] : lines) {
        fmt::print("  {}\n", printable(fmt::format("Fused from {}: {}",
                                                   line ? analysis::describePlace(&*line) : "an unknown line",
                                                   fmt::join(names, ", "))));
    }
}

} // namespace

void printFirstScreen(const Profile& profile, bool showsAllFindings) {
    constexpr std::size_t kOpsOnFirstScreen = 8;
    const session::Session& session = profile.recording.session;
    const Overview overview(profile);
    if (const std::string run = analysis::describeRun(session); !run.empty()) {
        fmt::print("{}\n", printable(run));
    }
    for (const auto& [phase, words] : overview.phases) {
        fmt::print("{:<14}{}\n", phase, printable(words));
    }
    if (!profile.times.empty()) {
        fmt::print("\n");
        printShares(overview);
        if (!overview.ranks.empty()) {
            fmt::print("\n");
            printRanks(overview);
        }
        fmt::print("\n");
        printChiefFindings(profile, overview, showsAllFindings);
        fmt::print("\n");
        printGroupTable(profile, overview, profile::ByOp, kOpsOnFirstScreen);
    }
    if (session.host && !session.host->tunings.empty()) {
        fmt::print("--trials shows what was tried in {} of autotuning.\n",
                   formatCount(session.host->tunings.size(), "round"));
    }
    for (const std::string& note : overview.notes) {
        fmt::print("{}\n", note);
    }
}

void printProfileGroups(const Profile& profile, unsigned keys, std::size_t most) {
    printGroupTable(profile, Overview(profile), keys, most);
}

void printIdleTime(const Profile& profile, std::size_t most) {
    const Overview overview(profile);
    const auto all = static_cast<double>(overview.steadyNs);
    Table table({{"share", kNumbers}, {timeTitle(overview), kNumbers}, {"gaps", kNumbers}, {"cause"}, {"line"}});
    const std::vector<profile::IdleGroup> groups = groupIdleTime(profile);
    for (const profile::IdleGroup& group : std::span(groups).first(std::min(most, groups.size()))) {
        table.addRow({percentOf(static_cast<double>(group.ns), all), overview.describeTime(group.ns),
                      overview.describeCount(group.gaps), std::string(describe(group.cause)),
                      analysis::describeLines(group.origin)});
    }
    table.print();
}

void printKernelDetails(const Profile& profile, std::size_t most) {
    const session::Session& session = profile.recording.session;
    for (const profile::KernelTotal& kernel :
         std::span(profile.kernels).first(std::min(most, profile.kernels.size()))) {
        const analysis::LaunchOrigin& origin = profile.recording.origins[kernel.setups.front()];
        const std::string& name = session[kernel.kernel].name;
        fmt::print("{}: {} of {}, {} in all\n", printable(shortened(analysis::withoutScope(name), 100)),
                   formatCount(kernel.whole.launches, "launch", "launches"), formatDuration(kernel.medianNs),
                   formatDuration(static_cast<double>(kernel.whole.ns)));
        if (const std::string whose = analysis::describeOrigin(origin); !whose.empty() && whose != name) {
            fmt::print("  {}\n", printable(whose));
        }
        printFusedOps(session, session.launches.setups()[indexOf(kernel.setups.front())]);
        if (kernel.model) {
            printKernelProfile(*kernel.model);
        }
        fmt::print("\n");
    }
    if (profile.kernels.size() > most) {
        fmt::print("--top N shows the other {}.\n", formatCount(profile.kernels.size() - most));
    }
    printFindings(session, profile.findings);
}

void printTrials(const session::Session& session) {
    if (!session.host || session.host->tunings.empty()) {
        const analysis::Autotuning tuning = analysis::compareTrials(session, {session, {}});
        printAutotuning(session, tuning);
        fmt::print("{}", tuning.launches == 0
                             ? "No autotuning was recorded. A tuner runs no trials for what its cache holds.\n"
                             : "");
        return;
    }
    for (const session::Tuning& tuning : session.host->tunings) {
        std::vector<session::TuningTrial> trials = tuning.trials;
        std::ranges::stable_sort(trials, {}, [](const auto& trial) { return std::pair(!trial.timeNs, trial.timeNs); });
        Table table({{"time", kNumbers},
                     {"ratio", kNumbers},
                     {printable(fmt::format("{}, tuned in {}", shortened(tuning.name, 100),
                                            formatDuration(static_cast<double>(tuning.duration))))}});
        for (const session::TuningTrial& trial : trials) {
            const auto ns = static_cast<double>(trial.timeNs.value_or(0));
            const auto best = static_cast<double>(trials.front().timeNs.value_or(0));
            table.addRow({trial.timeNs ? formatDuration(ns) : "?",
                          trial.timeNs && best > 0 ? fmt::format("{:.2f}×", ns / best) : "?",
                          trial.config + (trial.isChosen ? "  [chosen]" : "")});
        }
        table.print();
        fmt::print("\n");
    }
}

} // namespace kdbg::cli
