#include "core/instrument/block_order.h"

#include "core/base/text.h"
#include "core/ir/types.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <numeric>

namespace kdbg::instrument {
namespace {

std::optional<std::string_view> countText(const Dependences& block, std::size_t place) {
    if (!block.has(place, AwaitsCopies | AwaitsDots)) {
        return std::nullopt;
    }
    const auto spelled = block.module().attribute(block.op(place), block.has(place, AwaitsCopies) ? "num" : "pendings");
    return spelled ? std::optional(spelled->substr(0, spelled->find_first_of(" :"))) : std::nullopt;
}

std::size_t lineStart(std::string_view text, std::size_t offset) {
    return text.substr(0, offset).rfind('\n') + 1;
}

/// Past the line's end if only a comment follows the op, so that the comment moves with it.
std::size_t endWithComment(std::string_view text, std::size_t end) {
    const std::size_t lineEnd = text.find('\n', end);
    const std::string_view rest = trim(text.substr(end, lineEnd - end));
    return lineEnd != std::string_view::npos && (rest.empty() || rest.starts_with("//")) ? lineEnd + 1 : end;
}

bool isBlockBarrier(const Dependences& block, std::size_t place) {
    // Triton puts a barrier after every copy wait.
    return block.has(place, AwaitsCopies) ||
           triton::kindOf(block.module(), block.op(place)) == triton::Op::BlockBarrier;
}

} // namespace

BlockOrder::BlockOrder(const Dependences& dependences, Ties ties)
    : m_dependences(&dependences), m_ties(ties), m_places(dependences.size()) {
    std::iota(m_places.begin(), m_places.end(), 0);
    m_positions = m_places;
}

bool BlockOrder::isTied(std::size_t place, unsigned movingEffects) const {
    return m_ties == Ties::ValuesAndEffects && m_dependences->effects(place) != 0 &&
           m_dependences->conflicts(place, movingEffects);
}

std::vector<std::size_t> BlockOrder::partition(std::size_t begin, std::size_t end, const std::vector<bool>& moves,
                                               bool up) {
    const std::span range = std::span(m_places).subspan(begin, end - begin);
    const auto comesFirst = [&](std::size_t place) { return moves[place] == up; };
    std::vector<std::size_t> moved;
    if (!std::ranges::is_partitioned(range, comesFirst)) {
        std::ranges::copy_if(range, std::back_inserter(moved), [&](std::size_t place) { return moves[place]; });
        std::ranges::stable_partition(range, comesFirst);
        for (std::size_t at = begin; at < end; ++at) {
            m_positions[m_places[at]] = at;
        }
    }
    return moved;
}

std::vector<std::size_t> BlockOrder::hoist(std::size_t place, std::size_t position) {
    const Dependences& block = *m_dependences;
    std::size_t last = positionOf(place);
    if (last <= position) {
        return {};
    }
    std::vector<bool> moves(block.size());
    moves[place] = true;
    if (block.has(place, Fills) && !block.has(place, UsesMbarrier)) {
        const auto rest = std::span(m_places).subspan(last + 1);
        const auto next = std::ranges::find_if(rest, [&](std::size_t op) { return block.has(op, Fills | Commits); });
        if (next != rest.end() && block.has(*next, Commits)) {
            moves[*next] = true;
            last = positionOf(*next);
        }
    }
    unsigned effects = 0;
    for (std::size_t at = last + 1; at-- > position;) {
        const std::size_t op = m_places[at];
        if (moves[op] || isTied(op, effects)) {
            moves[op] = true;
            effects |= block.effects(op);
            for (const std::size_t definer : block.definers(op)) {
                moves[definer] = true;
            }
        }
    }
    return moves[m_places[position]] ? std::vector<std::size_t>() : partition(position, last + 1, moves, true);
}

std::vector<std::size_t> BlockOrder::sink(std::size_t place, std::size_t position) {
    const std::size_t first = positionOf(place);
    if (first >= position) {
        return {};
    }
    const Dependences& block = *m_dependences;
    unsigned effects = block.effects(place);
    std::vector<bool> moves(m_places.size());
    moves[place] = true;
    for (std::size_t at = first + 1; at < position; ++at) {
        const std::size_t op = m_places[at];
        if (isTied(op, effects) ||
            std::ranges::any_of(block.definers(op), [&](std::size_t definer) { return moves[definer]; })) {
            moves[op] = true;
            effects |= block.effects(op);
        }
    }
    return partition(first, position, moves, false);
}

std::optional<std::int64_t> BlockOrder::countOf(std::size_t place) const {
    const std::optional<std::string_view> spelled = countText(*m_dependences, place);
    std::optional<std::int64_t> count = spelled ? ir::parseInteger(*spelled) : std::nullopt;
    if (!count) {
        return std::nullopt;
    }
    const unsigned counted = m_dependences->has(place, AwaitsCopies) ? Commits : IssuesDot;
    const std::size_t position = positionOf(place);
    for (std::size_t at = 0; at < m_places.size(); ++at) {
        if (m_dependences->has(m_places[at], counted)) {
            *count += (at < position ? 1 : 0) - (m_places[at] < place ? 1 : 0);
        }
    }
    const auto relaxed = m_relaxed.find(place);
    return *count + (relaxed != m_relaxed.end() ? relaxed->second : 0);
}

/// A dot wait only speaks for its own warp, so a block barrier must lie between it and a copy into the slot that it
/// frees. Triton places that barrier after the dot's issue, which is too early once anything else under the dot took
/// it.
std::vector<bool> BlockOrder::needsBarrier() const {
    const Dependences& block = *m_dependences;
    std::vector<bool> needs(block.size());
    std::vector<std::size_t> synchronising;
    std::ranges::copy_if(m_places, std::back_inserter(synchronising),
                         [&](std::size_t op) { return (block.effects(op) & ~unsigned{ReadsGlobal}) != 0; });
    if (std::ranges::is_sorted(synchronising)) {
        return needs;
    }
    // The second round covers the way from one trip into the next.
    bool afterWait = false;
    for (int round = 0; round < 2; ++round) {
        for (const std::size_t op : synchronising) {
            needs[op] = needs[op] || (afterWait && block.has(op, Fills));
            afterWait = block.has(op, AwaitsDots) || (afterWait && !needs[op] && !isBlockBarrier(block, op));
        }
    }
    return needs;
}

BlockOrder::Text BlockOrder::write() const {
    const Dependences& block = *m_dependences;
    const ir::Module& module = block.module();
    const std::string_view text = module.text();
    if (m_places.empty()) {
        return {std::string(text), {}};
    }
    // An op takes along the comments above it, so its piece starts where the piece before it ends.
    const std::size_t firstOp = module[block.op(0)].text.begin;
    const std::string_view lead = text.substr(0, firstOp).substr(lineStart(text, firstOp));
    const std::string_view indent = trim(lead).empty() ? lead : std::string_view();
    std::vector<std::size_t> bounds{firstOp - indent.size()};
    for (std::size_t place = 0; place < block.size(); ++place) {
        bounds.push_back(endWithComment(text, module[block.op(place)].text.end));
    }

    const std::vector<bool> barriers = needsBarrier();
    Text result{std::string(text.substr(0, bounds.front())), std::vector<std::uint32_t>(block.size())};
    for (const std::size_t place : m_places) {
        if (barriers[place]) {
            result.module.append(indent).append("gpu.barrier\n");
        }
        std::string piece(text.substr(bounds[place], bounds[place + 1] - bounds[place]));
        if (const std::optional<std::int64_t> count = countOf(place)) {
            const std::string_view spelled = *countText(block, place);
            piece.replace(static_cast<std::size_t>(spelled.data() - text.data()) - bounds[place], spelled.size(),
                          std::to_string(std::max<std::int64_t>(*count, 0)));
        }
        result.offsets[place] =
            static_cast<std::uint32_t>(result.module.size() + module[block.op(place)].text.begin - bounds[place]);
        result.module.append(piece).append(piece.ends_with('\n') ? "" : "\n");
    }
    result.module += text.substr(bounds.back());
    return result;
}

} // namespace kdbg::instrument
