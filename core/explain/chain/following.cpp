// Turns the way to the first difference into steps.

#include "core/explain/chain/chain.h"
#include "core/explain/chain/summaries.h"

#include <algorithm>

namespace kdbg::explain {
namespace {

bool isLoadLane(const Spot& spot) {
    const CellFlow& flow = *spot.pair->own;
    return flow.eventOf(spot.cell).isAccess() && flow.laneOf(spot.cell).kind == interpreter::Access::Kind::Load;
}

/// A spot that gets a step.
struct Stop : Spot {
    /// The terms through which the chain goes on from it.
    std::map<Cell, std::int64_t> focus;
};

/// Leaves out what has no step of its own, and each round of a loop but the last on the way back.
std::vector<Stop> spotsWithSteps(std::span<const Spot> all) {
    std::vector<Stop> spots;
    std::map<StatementKey, std::size_t> places;
    for (Spot spot : all) {
        const CellFlow& flow = *spot.pair->own;
        const bool sharesItsLine =
            !spots.empty() && spots.back().pair == spot.pair &&
            flow.trace().statementOf(spots.back().cell.event) == flow.trace().statementOf(spot.cell.event);
        const bool isLast = spot.cell == all.back().cell && spot.pair == all.back().pair;
        const bool hasStep =
            flow.eventOf(spot.cell).isAccess() || (isVariable(flow, spot.cell) && !isPlumbing(flow, spot.cell));
        if (isLoadLane(spot) && !sharesItsLine) {
            spot.cell = holderOf(flow, spot.cell);
            spot.goodCell = {};
        } else if (!spots.empty() && (isLoadLane(spot) || (!hasStep && !isLast) ||
                                      flow.eventOf(spot.cell).op == flow.trace().kernel().code().function)) {
            spots.back().focus.merge(spot.terms);
            continue;
        }
        if (!spots.empty()) {
            spots.back().focus.insert(spot.terms.begin(), spot.terms.end());
        }
        const auto [place, isNew] = places.try_emplace(keyOf(flow, spot.cell), spots.size());
        if (!isNew && place->second < spots.size() &&
            keyOf(*spots[place->second].pair->own, spots[place->second].cell) == place->first) {
            // The step of a loop stays, and gets the iteration from the spot that follows it.
            const bool isLoop = flow.isCarried(spot.cell);
            spots.resize(place->second + (isLoop ? 1 : 0));
            if (isLoop && !isLast) {
                continue;
            }
        }
        place->second = spots.size();
        spots.push_back({std::move(spot)});
    }
    return spots;
}

/// For a carried value, the iteration in which the next spot lies.
void focusOnIteration(Stop& spot, const Spot& next) {
    const CellFlow& flow = *spot.pair->own;
    if (next.pair != spot.pair || !flow.isCarried(spot.cell)) {
        return;
    }
    const std::vector<Cell> iterations = flow.iterationsOf(spot.cell);
    const auto later = std::ranges::upper_bound(iterations, next.cell.event, {}, &Cell::event);
    if (later != iterations.begin() && later != iterations.end()) {
        spot.focus[spot.cell] =
            numberOfIteration(flow, iterations, static_cast<std::size_t>(later - iterations.begin()) - 1);
    }
}

} // namespace

void Chain::follow(const Ending& difference) {
    std::vector<Stop> spots = spotsWithSteps(difference.spots);
    std::optional<NodeId> user = m_nodes.empty() ? std::nullopt : std::optional<NodeId>(0);
    const auto append = [&](NodeId id) {
        m_nodes[id].isUrgent = true;
        m_nodes[id].isRequired = !user;
        m_nodes[id].weight = static_cast<double>(id + 1);
        user = id;
    };
    for (std::size_t at = 0; at < spots.size(); ++at) {
        Stop& spot = spots[at];
        if (at + 1 < spots.size()) {
            focusOnIteration(spot, spots[at + 1]);
        }
        append(addCell(spot.pair->own, spot.cell, user, {.terms = spot.focus, .listed = m_question.terms},
                       spot.goodCell.event == EventId::None ? std::nullopt : std::optional(spot.goodCell)));
        if (!spot.note.empty()) {
            m_nodes[*user].step.notes.push_back(spot.note);
        }
    }
    if (difference.step) {
        append(add({{.step = *difference.step, .isTrivial = false}, nullptr, {}, user}));
    }
    if (user) {
        m_nodes[*user].isRequired = true;
    }
    m_difference = user;
}

} // namespace kdbg::explain
