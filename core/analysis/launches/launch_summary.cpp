#include "core/analysis/launches/launch_summary.h"

#include "core/base/parallel.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/import/iree/iree.h"
#include "core/timeline/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace kdbg::analysis {
namespace {

using timeline::Launch;
using timeline::LaunchKind;
using timeline::Setup;

/// Interpolates between neighbours, as NumPy does. Looks only at `part`, which must hold both as a sort would leave
/// them, and puts the lower in its sorted place.
double quantile(std::span<std::int64_t> all, std::span<std::int64_t> part, double fraction) {
    const double position = fraction * static_cast<double>(all.size() - 1);
    std::int64_t* const lower = all.data() + static_cast<std::size_t>(position);
    std::int64_t* const end = part.data() + part.size();
    std::nth_element(part.data(), lower, end);
    const double beyond = position - static_cast<double>(lower - all.data());
    const std::int64_t upper = beyond > 0 ? *std::min_element(lower + 1, end) : *lower;
    return static_cast<double>(*lower) + beyond * static_cast<double>(upper - *lower);
}

void keepCommon(Setup& common, const Setup& other) {
    const auto keep = [&](auto field) {
        if (common.*field != other.*field) {
            (common.*field).reset();
        }
    };
    std::apply([&](auto... fields) { (keep(fields), ...); },
               std::tuple(&Setup::grid, &Setup::block, &Setup::cluster, &Setup::registers, &Setup::sharedBytes,
                          &Setup::localBytes, &Setup::bytes));
}

/// Sorts launches into groups in passes that each do little, since there may be millions.
class Summariser {
public:
    Summariser(const session::Session& session, const session::Scope& scope, std::optional<timeline::TimeRange> range)
        : m_session(session), m_table(session.launches), m_scope(scope), m_range(range),
          m_tallies(m_table.setups().size()) {
        for (std::size_t setup = 0; setup < m_tallies.size(); ++setup) {
            m_tallies[setup].isCovered = scope.covers(m_table.setups()[setup].kernel);
        }
    }

    /// With a stride above 1, the figures are those of a sample.
    std::vector<LaunchGroup> run(std::size_t stride = 1) {
        m_stride = stride;
        count();
        makeGroups();
        measure();
        findTypical();
        std::ranges::stable_sort(m_groups, std::greater(),
                                 [](const LaunchGroup& group) { return group.times ? group.times->total : -1; });
        return std::move(m_groups);
    }

private:
    /// Of one setup.
    struct Tally {
        bool isCovered = false;
        std::uint64_t count = 0;
        std::uint64_t untimed = 0;
        std::uint64_t disturbed = 0;
        bool isEdited = false;
        std::size_t group = 0;
    };

    /// Calls `visit(launch, tally)` for each launch that counts, until it returns false.
    template <typename Visit>
    void forEachLaunch(Visit visit) {
        const std::optional<LaunchId> only = m_scope.launch();
        const std::span<const Launch> launches = only ? m_table.all().subspan(indexOf(*only), 1) : m_table.all();
        for (std::size_t index = 0; index < launches.size(); index += m_stride) {
            const Launch& launch = launches[index];
            Tally& tally = m_tallies[indexOf(launch.setup)];
            if (tally.isCovered && overlaps(launch, m_range) && (only || !launch.has(timeline::AutotuneTrial)) &&
                !visit(launch, tally)) {
                return;
            }
        }
    }

    void count() {
        forEachLaunch([](const Launch& launch, Tally& tally) {
            ++tally.count;
            if (launch.marks != 0) {
                tally.untimed += launch.has(timeline::Untimed) ? 1 : 0;
                tally.disturbed += (launch.marks & timeline::kDisturbingMarks) != 0 ? 1 : 0;
                tally.isEdited = tally.isEdited || launch.has(timeline::Watched) || launch.has(timeline::Probed);
            }
            return true;
        });
    }

    /// A watch or a probe runs another binary, but the kernel's row is about the user's own.
    Setup withoutEdit(Setup setup) const {
        if (setup.kernel) {
            const Properties& own = m_session[*setup.kernel].properties;
            setup.registers = parseNumber<std::uint32_t>(propertyOf(own, "registers"));
            setup.localBytes = parseNumber<std::uint32_t>(propertyOf(own, "local_bytes"));
        }
        return setup;
    }

    void makeGroups() {
        std::map<std::tuple<LaunchKind, std::optional<KernelId>, std::string>, std::size_t> groupOfKey;
        for (std::size_t index = 0; index < m_tallies.size(); ++index) {
            Tally& tally = m_tallies[index];
            if (tally.count == 0) {
                continue;
            }
            const Setup setup = tally.isEdited ? withoutEdit(m_table.setups()[index]) : m_table.setups()[index];
            tally.group =
                groupOfKey.try_emplace({setup.kind, setup.kernel, setup.direction}, m_groups.size()).first->second;
            if (tally.group == m_groups.size()) {
                m_groups.push_back(
                    {.kind = setup.kind, .kernel = setup.kernel, .name = nameOf(m_session, setup), .common = setup});
            }
            LaunchGroup& group = m_groups[tally.group];
            keepCommon(group.common, setup);
            group.count += tally.count;
            group.untimed += tally.untimed;
            group.disturbed += tally.disturbed;
            group.bytes += tally.count * setup.bytes.value_or(0);
        }
    }

    void measure() {
        std::vector<std::vector<std::int64_t>> durations(m_groups.size());
        for (std::size_t group = 0; group < m_groups.size(); ++group) {
            timeline::reserveLarge(durations[group], m_groups[group].count - m_groups[group].untimed);
        }
        forEachLaunch([&](const Launch& launch, const Tally& tally) {
            if (!launch.has(timeline::Untimed)) {
                durations[tally.group].push_back(launch.duration);
            }
            return true;
        });
        m_middles.resize(m_groups.size());
        parallelFor(m_groups.size(), [&](std::size_t group) {
            if (std::vector<std::int64_t> own = std::move(durations[group]); !own.empty()) {
                m_groups[group].times = timesOf(own);
                m_middles[group] = own[(own.size() - 1) / 2];
            }
        });
    }

    void findTypical() {
        std::vector<bool> isFound(m_groups.size());
        std::size_t left = m_groups.size();
        forEachLaunch([&](const Launch& launch, const Tally& tally) {
            const std::optional<std::int64_t>& middle = m_middles[tally.group];
            if ((!middle || (launch.duration == *middle && !launch.has(timeline::Untimed))) && !isFound[tally.group]) {
                isFound[tally.group] = true;
                m_groups[tally.group].typical = static_cast<LaunchId>(&launch - m_table.all().data());
                --left;
            }
            return left > 0;
        });
    }

    const session::Session& m_session;
    const timeline::LaunchTable& m_table;
    const session::Scope& m_scope;
    std::optional<timeline::TimeRange> m_range;
    std::size_t m_stride = 1;
    std::vector<Tally> m_tallies;
    std::vector<LaunchGroup> m_groups;
    std::vector<std::optional<std::int64_t>> m_middles;
};

} // namespace

Times timesOf(std::span<std::int64_t> durations) {
    Times times{0, durations.front(), durations.front()};
    for (const std::int64_t duration : durations) {
        times.total += duration;
        times.shortest = std::min(times.shortest, duration);
        times.longest = std::max(times.longest, duration);
    }
    const std::size_t middle = (durations.size() - 1) / 2;
    if (durations.size() < 16) {
        times.spread = quantile(durations, durations, 0.75) - quantile(durations, durations, 0.25);
    }
    times.median = quantile(durations, durations, 0.5);
    if (durations.size() >= 16) {
        times.spread = quantile(durations, durations.subspan(middle + 1), 0.75) -
                       quantile(durations, durations.first(middle), 0.25);
    }
    return times;
}

std::vector<LaunchGroup> summariseLaunches(const session::Session& session, const session::Scope& scope,
                                           std::optional<timeline::TimeRange> range) {
    return Summariser(session, scope, range).run();
}

void addKernelsWithoutLaunches(const session::Session& session, const session::Scope& scope,
                               std::vector<LaunchGroup>& groups) {
    std::vector<bool> isListed(session.kernels.size());
    for (const LaunchGroup& group : groups) {
        if (group.kernel) {
            isListed[indexOf(*group.kernel)] = true;
        }
    }
    for (std::uint32_t id = 0; id < session.kernels.size(); ++id) {
        const Properties& properties = session.kernels[id].properties;
        const bool holdsDispatches =
            properties.contains(importer::kIreePhases) && !properties.contains(importer::kIreeDocument);
        if (!isListed[id] && !holdsDispatches && scope.covers(KernelId{id})) {
            groups.push_back({.kernel = KernelId{id}, .name = session.kernels[id].name});
        }
    }
}

std::optional<LaunchId> mostTellingLaunch(const session::Session& session, const session::Scope& scope) {
    std::map<std::optional<KernelId>, LaunchId> withValues;
    // The user asked for these by name.
    std::set<std::optional<KernelId>> watched;
    for (const tensor::Tensor& tensor : session.tensors) {
        if (tensor.origin.launch && scope.covers(tensor.origin)) {
            if (session.launches[*tensor.origin.launch].has(timeline::MadeNan)) {
                return tensor.origin.launch;
            }
            const std::optional<KernelId> kernel = session.launches.setupOf(*tensor.origin.launch).kernel;
            withValues.try_emplace(kernel, *tensor.origin.launch);
            if (tensor.origin.source == tensor::Source::Watch) {
                watched.insert(kernel);
            }
        }
    }
    std::set<std::optional<KernelId>> withIr;
    for (const session::Document& document : session.documents) {
        if (document.stage == ir::Stage::Ttgir) {
            withIr.insert(document.kernel);
        }
    }
    // A profile is about time. What values it keeps are from start-up.
    if (session.host && watched.empty()) {
        withValues.clear();
        withIr.clear();
    }
    // A sample finds the costliest kernel, but may miss a rare one. Its stride is odd, as programs repeat in powers
    // of 2.
    const std::size_t stride = withValues.empty() ? session.launches.size() / 400'000 * 2 + 1 : 1;
    std::vector<LaunchGroup> groups = Summariser(session, scope, {}).run(stride);
    if (groups.empty() && stride > 1) {
        groups = summariseLaunches(session, scope);
    }
    const auto best = std::ranges::max_element(groups, {}, [&](const LaunchGroup& group) {
        return std::tuple(group.kind == LaunchKind::Kernel, watched.contains(group.kernel),
                          withValues.contains(group.kernel), withIr.contains(group.kernel));
    });
    if (best == groups.end()) {
        return std::nullopt;
    }
    const auto valued = withValues.find(best->kernel);
    return valued == withValues.end() ? best->typical : valued->second;
}

std::string caveatsOf(const LaunchGroup& group) {
    std::string caveats;
    if (group.untimed > 0) {
        caveats = fmt::format("{} not timed", group.untimed);
    }
    if (group.disturbed > 0) {
        caveats += fmt::format("{}{} disturbed by capture", caveats.empty() ? "" : ", ", group.disturbed);
    }
    return caveats;
}

} // namespace kdbg::analysis
