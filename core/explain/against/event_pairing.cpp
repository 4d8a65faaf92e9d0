#include "core/explain/against/event_pairing.h"

#include "core/analysis/diff/launch_alignment.h"
#include "core/analysis/values/tensor_choice.h"

#include <algorithm>

namespace kdbg::explain {

std::map<LaunchId, LaunchId> pairLaunches(const session::Session& from, const session::Session& to) {
    const auto pairs = analysis::alignLaunches(from, analysis::tensorsIn(from, {}), to, analysis::tensorsIn(to, {}));
    return {pairs.begin(), pairs.end()};
}

EventPairing::EventPairing(const ProgramTrace& from, const ProgramTrace& to)
    : m_from(from), m_to(to), m_kernels(from.kernel(), to.kernel()), m_scopes{ScopeId::Kernel} {
    std::map<std::tuple<ScopeId, ir::OpId, std::int32_t>, ScopeId> scopes;
    for (std::uint32_t at = 1; at < to.scopes().size(); ++at) {
        const Scope& scope = to.scopes()[at];
        scopes.emplace(std::tuple(scope.outer, scope.op, scope.trip), ScopeId{at});
    }
    for (const Scope& scope : std::span(from.scopes()).subspan(1)) {
        const std::optional<ScopeId> outer = m_scopes[indexOf(scope.outer)];
        const auto found = outer ? scopes.find({*outer, m_kernels.counterpartOf(scope.op), scope.trip}) : scopes.end();
        m_scopes.push_back(found == scopes.end() ? std::nullopt : std::optional(found->second));
    }
    for (const EventId access : to.accesses()) {
        m_accesses.emplace(std::pair(to[access].scope, to[access].op), access);
    }
}

bool EventPairing::isPairable(EventId event) const {
    const Event& own = m_from[event];
    return own.isAccess() ? m_kernels.counterpartOf(own.op) != ir::OpId::None
                          : m_kernels.counterpartOf(own.value) != ir::ValueId::None;
}

EventId EventPairing::counterpartOf(EventId event) const {
    const Event& own = m_from[event];
    const std::optional<ScopeId> scope = m_scopes[indexOf(own.scope)];
    if (!scope || !isPairable(event)) {
        return EventId::None;
    }
    if (own.isAccess()) {
        const auto found = m_accesses.find({*scope, m_kernels.counterpartOf(own.op)});
        return found == m_accesses.end() ? EventId::None : found->second;
    }
    // A value has at most one event in a scope.
    const std::span<const EventId> events = m_to.eventsOf(m_kernels.counterpartOf(own.value));
    const auto found =
        *scope == ScopeId::Kernel ? events.begin() : std::ranges::lower_bound(events, m_to[*scope].first);
    return found != events.end() && m_to[*found].scope == *scope ? *found : EventId::None;
}

} // namespace kdbg::explain
