// Chooses the steps that are shown, and numbers them.

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/explain/chain/chain.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace kdbg::explain {
namespace {

constexpr std::size_t kMostAlarms = 3;
constexpr double kUrgency = 1000;

} // namespace

/// Loads, summaries and conditions that fail say most, since the other steps' values also appear as operands.
double Chain::scoreOf(const Node& node) {
    const bool isConstant = node.flow && node.isTrivial && node.leads.empty() && node.step.operands.empty();
    const bool summarises = std::ranges::any_of(node.step.summaries, [](const Summary& it) { return it.terms > 1; });
    double worth = node.isTrivial || (!node.step.summaries.empty() && !summarises) ? 0.3 : 1;
    const bool isReplaced = std::ranges::any_of(node.step.operands, [](const Operand& it) {
        return it.value.type == tensor::ElementType::I1 && it.value.integer == 0;
    });
    worth = summarises || isReplaced ? 2 : worth;
    worth = node.step.kind == Step::Kind::Value || !node.flow ? worth : 3;
    return isConstant && !node.isUrgent ? 0 : node.weight * worth * (node.isUrgent ? kUrgency : 1);
}

/// A step of an earlier launch needs the load and the store that lead there. Shows none of them unless all fit.
void Chain::show(NodeId id, std::size_t room) {
    std::vector<NodeId> needed{id};
    for (NodeId at = id; m_nodes[at].user; at = *m_nodes[at].user) {
        if (m_nodes[at].step.kind >= Step::Kind::Store) {
            needed.insert(needed.end(), {at, *m_nodes[at].user});
        }
    }
    std::ranges::sort(needed);
    needed.erase(std::ranges::unique(needed).begin(), needed.end());
    std::erase_if(needed, [&](NodeId it) { return m_nodes[it].isShown; });
    std::size_t size = m_shownSize;
    for (const NodeId one : needed) {
        size += m_question.sizeOf ? m_question.sizeOf(m_nodes[one].step) : 1;
    }
    if (size <= room) {
        m_shownSize = size;
        std::ranges::for_each(needed, [&](NodeId it) { m_nodes[it].isShown = true; });
    }
}

/// Later launches first, and within a program the later events first.
std::vector<Chain::NodeId> Chain::shownInOrder() const {
    std::map<const CellFlow*, NodeId> firsts;
    std::vector<NodeId> ids;
    for (NodeId id = 0; id < m_nodes.size(); ++id) {
        firsts.emplace(m_nodes[id].flow.get(), id);
        if (m_nodes[id].isShown) {
            ids.push_back(id);
        }
    }
    const auto placeOf = [&](NodeId id) {
        const Node& node = m_nodes[id];
        const std::int64_t start = node.step.launch ? m_launches.session().launches[*node.step.launch].start : 0;
        return std::tuple(id != 0, -start, node.flow ? firsts.at(node.flow.get()) : id, ~indexOf(node.cell.event));
    };
    std::ranges::stable_sort(ids, {}, placeOf);
    return ids;
}

void Chain::expand(NodeId id) {
    for (std::size_t lead = 0; lead < m_nodes[id].leads.size(); ++lead) {
        if (const std::optional<NodeId> next = nodeBehind(id, lead); next && !m_nodes[*next].isShown) {
            m_nodes[*next].isShown = true;
            m_nodes[*next].user = id;
        }
    }
    for (std::size_t number = 0; const NodeId added : shownInOrder()) {
        if (m_nodes[added].step.id.empty()) {
            m_nodes[added].step.id = fmt::format("{}.{}", m_nodes[id].step.id, ++number);
        }
    }
}

/// An id such as "4.2@7.1" holds the expansions that lead to it, so it can be given by itself.
Chain::NodeId Chain::resolve(const std::string& id) {
    const auto find = [&] {
        return static_cast<NodeId>(
            std::ranges::find_if(m_nodes, [&](const Node& it) { return it.isShown && it.step.id == id; }) -
            m_nodes.begin());
    };
    const std::size_t mark = id.find_last_of(".@");
    if (find() == m_nodes.size() && mark != std::string::npos) {
        const NodeId user = resolve(id.substr(0, mark));
        const Node& node = m_nodes[user];
        const std::optional<std::int64_t> term = parseNumber<std::int64_t>(std::string_view(id).substr(mark + 1));
        if (id[mark] == '.') {
            expand(user);
        } else if (node.step.summaries.empty()) {
            fail("step {} has no reduction, dot or loop", node.step.id);
        } else if (term) {
            const NodeId added = node.step.summaries.front().kind == Summary::Kind::Atomic
                                     ? addStore(node.writer, user, term)
                                     : addCell(node.flow, node.cell, user, {.term = term, .listed = m_question.terms});
            m_nodes[added].isShown = true;
            m_nodes[added].step.id = id;
            return added;
        }
    }
    if (find() == m_nodes.size()) {
        fail("there is no step {}", printable(id));
    }
    return find();
}

void Chain::finish(Explanation& explanation) {
    std::vector<NodeId> ranked(m_nodes.size());
    std::iota(ranked.begin(), ranked.end(), 0);
    std::ranges::stable_sort(ranked, std::greater(), [&](NodeId id) { return scoreOf(m_nodes[id]); });
    for (std::size_t alarms = 0; const NodeId id : ranked) {
        if (m_nodes[id].isRequired || (m_nodes[id].isAlarming && alarms++ < kMostAlarms)) {
            show(id, SIZE_MAX);
        }
    }
    for (const NodeId id : ranked) {
        if (scoreOf(m_nodes[id]) > 0) {
            show(id, m_question.steps);
        }
    }
    for (std::size_t number = 0; const NodeId id : shownInOrder()) {
        m_nodes[id].step.id = std::to_string(++number);
    }
    for (const std::string& id : m_question.expand) {
        try {
            expand(resolve(id));
        } catch (const Error& error) {
            fail("--expand {}: {}", printable(id), error.what());
        }
    }

    std::map<NodeId, std::size_t> positions;
    for (const NodeId id : shownInOrder()) {
        const Node& node = m_nodes[id];
        Step& step = explanation.steps.emplace_back(node.step);
        for (std::optional<NodeId> user = node.user; user && !step.user; user = m_nodes[*user].user) {
            step.user = positions.contains(*user) ? std::optional(positions.at(*user)) : std::nullopt;
        }
        step.hasMore =
            node.behind.size() < node.leads.size() ||
            std::ranges::any_of(node.behind, [&](const auto& it) { return it.second && !m_nodes[*it.second].isShown; });
        positions.emplace(id, positions.size());
    }
    for (const NodeId id : ranked) {
        if (!m_nodes[id].isShown && !m_nodes[id].step.reads.empty()) {
            explanation.otherLoads.push_back(m_nodes[id].step);
        }
    }
    if (explanation.difference && m_difference) {
        explanation.difference->step = positions.at(*m_difference);
    }
}

} // namespace kdbg::explain
