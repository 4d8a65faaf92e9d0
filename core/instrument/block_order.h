#pragma once

#include "core/instrument/dependences.h"

#include <map>
#include <optional>
#include <span>

namespace kdbg::instrument {

/// Another order of a block's ops. An op is known by its *place* in the text, and stands at a *position* in the order.
class BlockOrder {
public:
    /// Which ties a move keeps, by taking the ops at their other ends along.
    enum class Ties : std::uint8_t { Values, ValuesAndEffects };

    /// The order of the text. `dependences` must outlive it.
    BlockOrder(const Dependences& dependences, Ties ties);

    const std::vector<std::size_t>& places() const { return m_places; }
    std::size_t positionOf(std::size_t place) const { return m_positions[place]; }

    /// Moves an op up, to just before the op at `position`, with what it needs, and a copy with its commit. Returns the
    /// ops that moved: none if it was there already, or if it needs the op at `position`.
    std::vector<std::size_t> hoist(std::size_t place, std::size_t position);
    /// Moves an op down, with what needs it, below all else that comes before `position`. Returns the ops that moved.
    std::vector<std::size_t> sink(std::size_t place, std::size_t position);
    /// Lets a wait leave one more copy group or dot in flight.
    void relax(std::size_t wait) { ++m_relaxed[wait]; }

    /// What a wait must count in this order to wait for the same work as before. Negative if it now comes before that
    /// work. Absent if the op has no count.
    std::optional<std::int64_t> countOf(std::size_t place) const;

    struct Text {
        std::string module;
        /// Where each op starts, by place.
        std::vector<std::uint32_t> offsets;
    };
    /// The module in this order, with the waits' counts and the block barriers that the order needs.
    Text write() const;

private:
    bool isTied(std::size_t place, unsigned movingEffects) const;
    std::vector<std::size_t> partition(std::size_t begin, std::size_t end, const std::vector<bool>& moves, bool up);
    std::vector<bool> needsBarrier() const;

    const Dependences* m_dependences;
    Ties m_ties;
    std::vector<std::size_t> m_places;
    std::vector<std::size_t> m_positions;
    std::map<std::size_t, int> m_relaxed;
};

} // namespace kdbg::instrument
