#include "core/profile/groups.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/text.h"
#include "core/profile/kernel/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace kdbg::profile {
namespace {

using analysis::LaunchOrigin;
using timeline::SetupId;

std::uintptr_t addressOfPart(const void* part) {
    return std::bit_cast<std::uintptr_t>(part);
}

/// Each part in which the paths differ becomes `*`.
std::string commonPath(std::string_view first, std::string_view second) {
    std::string common;
    while (!first.empty() && !second.empty()) {
        const std::string_view own = first.substr(0, first.find('.'));
        const std::string_view other = second.substr(0, second.find('.'));
        // A trace calls modules by their class and a count.
        const std::string_view stem = own.substr(0, own.rfind('_') + 1);
        const bool isCounted =
            other.starts_with(stem) && own.find_first_not_of("0123456789*", stem.size()) == std::string_view::npos;
        common.append(common.empty() ? "" : ".")
            .append(own == other ? std::string(own) : std::string(isCounted ? stem : "") + "*");
        first.remove_prefix(std::min(first.size(), own.size() + 1));
        second.remove_prefix(std::min(second.size(), other.size() + 1));
    }
    if (!(first.empty() && second.empty()) && !common.ends_with('*')) {
        common += common.empty() ? "*" : ".*";
    }
    return common;
}

class Grouper {
public:
    explicit Grouper(const Profile& profile) : m_profile(profile), m_session(profile.recording.session) {
        for (const session::Kernel& kernel : m_session.kernels) {
            m_kernelNames.push_back(addressOfPart(m_names.insert(kernel.name).first->data()));
        }
    }

    using Key = std::array<std::uintptr_t, 7>;

    Key keyOf(SetupId id, unsigned keys) {
        const LaunchOrigin& origin = m_profile.recording.origins[id];
        const timeline::Setup& setup = m_session.launches.setups()[indexOf(id)];
        const auto when = [&](GroupKey key, const void* part) { return (keys & key) != 0 ? addressOfPart(part) : 0; };
        std::uintptr_t kernel = 0;
        if ((keys & ByKernel) != 0 || ((keys & ByOp) != 0 && origin.op.empty())) {
            kernel = setup.kernel ? m_kernelNames[indexOf(*setup.kernel)]
                                  : addressOfPart(&*m_names.insert(setup.direction).first);
        }
        return {when(ByOp, origin.op.data()),
                when(ByOp, origin.shapes.data()),
                (keys & ByOp) != 0 && origin.isBackward ? 1U : 0U,
                when(ByModule, origin.module.data()),
                when(ByLine, origin.source),
                when(ByLine, origin.innermost),
                kernel};
    }

    Group groupOf(const std::vector<SetupId>& members) {
        const SetupId main = std::ranges::max(members, {}, [&](SetupId id) { return totalOf(id).whole.ns; });
        Group group;
        group.origin = m_profile.recording.origins[main];
        group.module = group.origin.module;
        group.kernel = analysis::nameOf(m_session, m_session.launches.setups()[indexOf(main)]);
        group.example = totalOf(main).last;
        for (const SetupId id : members) {
            group += totalOf(id);
            for (const GroupKey key : {ByOp, ByModule, ByLine, ByKernel}) {
                group.varies |=
                    id != main && (group.varies & key) == 0 && keyOf(id, key) != keyOf(main, key) ? unsigned{key} : 0U;
            }
            if (const std::string_view module = m_profile.recording.origins[id].module; module != group.module) {
                group.module = commonPath(group.module, module);
            }
        }
        addWorkload(group, members);
        return group;
    }

private:
    const SetupTotal& totalOf(SetupId id) const { return m_profile.setups[indexOf(id)]; }

    void addWorkload(Group& group, const std::vector<SetupId>& members) const {
        double flops = 0;
        double bytes = 0;
        double limitNs = 0;
        double longestLimit = 0;
        std::int64_t counted = 0;
        std::int64_t limited = 0;
        for (const SetupId id : members) {
            const SetupTotal& setup = totalOf(id);
            const auto launches = static_cast<double>(setup.whole.launches);
            if (!setup.workload) {
                continue;
            }
            counted += setup.whole.ns;
            flops += launches * setup.workload->flops;
            bytes += launches * setup.workload->bytes;
            if (const std::optional<Limit>& limit = setup.workload->limit) {
                limited += setup.whole.ns;
                limitNs += launches * limit->ns;
                group.limit = launches * limit->ns > longestLimit ? limit : group.limit;
                longestLimit = std::max(longestLimit, launches * limit->ns);
            }
        }
        const auto isNearlyAll = [&](std::int64_t ns) {
            return ns > 0 && static_cast<double>(ns) >= 0.97 * static_cast<double>(group.whole.ns);
        };
        if (!isPlausible(limitNs, static_cast<double>(group.whole.ns))) {
            counted = limited = 0;
        }
        if (isNearlyAll(counted) && flops + bytes > 0) {
            group.flops = flops;
            group.bytes = bytes;
        }
        group.limit = isNearlyAll(limited) ? group.limit : std::nullopt;
        group.limitNs = group.limit ? std::optional(limitNs) : std::nullopt;
    }

    const Profile& m_profile;
    const session::Session& m_session;
    std::set<std::string_view> m_names;
    /// By KernelId. Variants that share a name have the same.
    std::vector<std::uintptr_t> m_kernelNames;
};

} // namespace

std::string Group::describeOp() const {
    if (origin.op.empty()) {
        return std::string(analysis::withoutScope(kernel));
    }
    constexpr std::size_t kLongestShapes = 300;
    std::string shapes = shortened(origin.shapes, kLongestShapes);
    for (const auto& [from, to] : {std::pair("float", "f"), {", ", ","}, {"],", "] "}}) {
        for (std::size_t at = shapes.find(from); at != std::string::npos; at = shapes.find(from, at)) {
            shapes.replace(at, std::string_view(from).size(), to);
        }
    }
    return fmt::format("{}{}{}{}", origin.op, origin.isBackward ? " (backward)" : "", shapes.empty() ? "" : " ",
                       shapes);
}

std::vector<Group> groupLaunches(const Profile& profile, unsigned keys) {
    Grouper grouper(profile);
    std::map<Grouper::Key, std::size_t> positions;
    std::vector<std::vector<SetupId>> members;
    for (std::uint32_t id = 0; id < profile.setups.size(); ++id) {
        if (profile.setups[id].whole.launches > 0) {
            const std::size_t position =
                positions.try_emplace(grouper.keyOf(SetupId{id}, keys), members.size()).first->second;
            members.resize(positions.size());
            members[position].push_back(SetupId{id});
        }
    }
    std::vector<Group> groups;
    groups.reserve(members.size());
    for (const std::vector<SetupId>& each : members) {
        groups.push_back(grouper.groupOf(each));
    }
    std::ranges::stable_sort(groups, std::greater(),
                             [](const Group& group) { return std::pair(group.steady.ns, group.whole.ns); });
    return groups;
}

std::string describeRate(const Group& group) {
    if (!group.flops) {
        return {};
    }
    const double seconds = static_cast<double>(group.whole.ns) / 1e9;
    // Without a limit, ten FLOPs for each byte tell a product from an elementwise op.
    const bool isArithmetic =
        group.limit ? group.limit->bound == Limit::Bound::Arithmetic : *group.flops > 10 * *group.bytes;
    return isArithmetic ? formatScaled(*group.flops / seconds, "FLOP/s") : formatScaled(*group.bytes / seconds, "B/s");
}

std::string describeLimit(const Group& group) {
    // No kernel takes less than a microsecond, so one with far less to do is not bound by any rate.
    constexpr double kLeastWorkNs = 200;
    if (group.limit && *group.limitNs < kLeastWorkNs * static_cast<double>(group.whole.launches) &&
        10 * *group.limitNs < static_cast<double>(group.whole.ns)) {
        return "latency";
    }
    return group.limit ? fmt::format("{:.0f}% of {}",
                                     std::min(100.0, 100 * *group.limitNs / static_cast<double>(group.whole.ns)),
                                     describeBound(*group.limit))
                       : "";
}

std::vector<IdleGroup> groupIdleTime(const Profile& profile) {
    std::vector<IdleGroup> groups;
    std::map<std::tuple<IdleCause, const SourcePlace*, const SourcePlace*>, std::size_t> positions;
    for (const GpuTime& time : profile.times) {
        for (const IdleTotal& total : time.idle) {
            const LaunchOrigin& origin = originOf(profile.recording, total.blame, total.example);
            const auto [entry, isNew] =
                positions.try_emplace({total.blame.cause, origin.source, origin.innermost}, groups.size());
            if (isNew) {
                groups.push_back({total.blame.cause, origin, total.example});
            }
            groups[entry->second].ns += total.ns;
            groups[entry->second].gaps += total.gaps;
        }
    }
    std::erase_if(groups, [](const IdleGroup& group) { return group.ns == 0; });
    std::ranges::stable_sort(groups, std::greater(), &IdleGroup::ns);
    return groups;
}

} // namespace kdbg::profile
