#include "core/profile/flame.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/text.h"
#include "core/session/host_work.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile {
namespace {

using Role = FlameNode::Role;

class FlameBuilder {
public:
    FlameBuilder(const Profile& profile, FlameKind kind)
        : m_profile(profile), m_session(profile.recording.session), m_kind(kind), m_nodes{{Role::Root, "all"}} {}

    std::vector<FlameNode> build() {
        for (std::uint32_t id = 0; id < m_profile.setups.size(); ++id) {
            if (m_profile.setups[id].steady.ns > 0) {
                addLaunches(timeline::SetupId{id});
            }
        }
        for (const GpuTime& time : m_profile.times) {
            for (const IdleTotal& idle : time.idle) {
                const std::uint32_t place =
                    placeOf(idle.blame.site, originOf(m_profile.recording, idle.blame, idle.example));
                charge(childOf(place, Role::Idle, fmt::format("idle: {}", describe(idle.blame.cause))), idle.ns,
                       idle.example);
            }
        }
        for (FlameNode& node : m_nodes) {
            std::ranges::stable_sort(node.children, std::greater(),
                                     [&](std::uint32_t child) { return m_nodes[child].ns; });
        }
        return std::move(m_nodes);
    }

private:
    void addLaunches(timeline::SetupId id) {
        constexpr std::size_t kLongestName = 200;
        const timeline::Setup& setup = m_session.launches.setups()[indexOf(id)];
        const analysis::LaunchOrigin& origin = m_profile.recording.origins[id];
        const std::string kernel = analysis::nameOf(m_session, setup);
        std::uint32_t node = placeOf(setup.site, origin);
        if (!origin.op.empty() && origin.op != kernel) {
            node = childOf(node, Role::Op, fmt::format("{}{}", origin.op, origin.isBackward ? " (backward)" : ""));
        }
        const SetupTotal& total = m_profile.setups[indexOf(id)];
        charge(childOf(node, Role::Kernel, shortened(analysis::withoutScope(kernel), kLongestName)), total.steady.ns,
               total.last);
    }

    std::uint32_t placeOf(std::optional<SiteId> site, const analysis::LaunchOrigin& origin) {
        std::uint32_t node = 0;
        if (m_kind == FlameKind::Modules) {
            for (std::string_view rest = origin.module; !rest.empty();) {
                const std::string_view name = rest.substr(0, rest.find('.'));
                // A model's layers are alike, and say more when added up.
                const std::string_view stem = name.substr(0, name.rfind('_') + 1);
                const bool isLayer = parseNumber<std::uint32_t>(name.substr(stem.size())) &&
                                     (rest.size() > name.size() || !stem.empty());
                node = childOf(node, Role::Module, isLayer ? std::string(stem) + "*" : std::string(name));
                rest.remove_prefix(std::min(rest.size(), name.size() + 1));
            }
            return node;
        }
        if (const auto stack = site && m_session.host ? (*m_session.host)[*site].stack : std::nullopt) {
            return nodeOfStack(*stack);
        }
        return origin.source ? childOf(node, Role::UserFrame, analysis::describePlace(origin.source)) : node;
    }

    std::uint32_t nodeOfStack(session::StackId stack) {
        const auto [known, isNew] = m_stacks.try_emplace(stack, 0);
        for (const session::FrameId id : isNew ? m_session.host->framesOf(stack) : std::vector<session::FrameId>()) {
            const session::Frame& frame = (*m_session.host)[id];
            const SourcePlace place{frame.file, frame.line};
            if (frame.owner == session::CodeOwner::User || frame.owner == session::CodeOwner::Library) {
                known->second = childOf(known->second,
                                        frame.owner == session::CodeOwner::User ? Role::UserFrame : Role::LibraryFrame,
                                        fmt::format("{} {}", analysis::describePlace(&place), frame.function));
            }
        }
        return known->second;
    }

    std::uint32_t childOf(std::uint32_t parent, Role role, const std::string& label) {
        const auto [known, isNew] =
            m_children.try_emplace({parent, role, label}, static_cast<std::uint32_t>(m_nodes.size()));
        if (isNew) {
            m_nodes[parent].children.push_back(known->second);
            m_nodes.push_back({role, label, 0, parent});
        }
        return known->second;
    }

    void charge(std::uint32_t leaf, std::int64_t ns, LaunchId example) {
        for (std::uint32_t at = leaf;; at = m_nodes[at].parent) {
            FlameNode& node = m_nodes[at];
            node.example = ns > node.ns ? example : node.example;
            node.ns += ns;
            if (at == 0) {
                return;
            }
        }
    }

    const Profile& m_profile;
    const session::Session& m_session;
    FlameKind m_kind;
    std::vector<FlameNode> m_nodes;
    std::map<std::tuple<std::uint32_t, Role, std::string>, std::uint32_t> m_children;
    std::map<session::StackId, std::uint32_t> m_stacks;
};

} // namespace

std::vector<FlameNode> flameOf(const Profile& profile, FlameKind kind) {
    return FlameBuilder(profile, kind).build();
}

} // namespace kdbg::profile
