#pragma once

#include "core/ir/module.h"

#include <cstdint>
#include <string>
#include <vector>

namespace kdbg::instrument {

/// What an op does beyond giving its results. An op with regions has the effects of all that they hold.
enum Effect : std::uint16_t {
    ReadsGlobal = 1U << 0,
    WritesGlobal = 1U << 1,
    ReadsShared = 1U << 2,
    WritesShared = 1U << 3,
    /// Starts an async copy into shared memory.
    Fills = 1U << 4,
    Commits = 1U << 5,
    AwaitsCopies = 1U << 6,
    IssuesDot = 1U << 7,
    AwaitsDots = 1U << 8,
    UsesMbarrier = 1U << 9,
    AwaitsMbarrier = 1U << 10,
    Fences = 1U << 11,
    /// Anything at all.
    Opaque = 1U << 12,
};

/// The ops of one block, without its terminator, and what ties them together. Ops are known by their place in the text.
class Dependences {
public:
    Dependences(const ir::Module& module, ir::BlockId block);

    const ir::Module& module() const { return m_module; }
    std::size_t size() const { return m_ops.size(); }
    ir::OpId op(std::size_t place) const { return m_ops[place]; }
    /// size() for the terminator.
    std::size_t placeOf(ir::OpId op) const;
    unsigned effects(std::size_t place) const { return m_effects[place]; }
    bool has(std::size_t place, unsigned anyOf) const { return (m_effects[place] & anyOf) != 0; }

    /// The places of the ops whose results `user`, or an op inside it, takes.
    const std::vector<std::size_t>& definers(std::size_t user) const { return m_definers[user]; }
    /// Whether an op must keep its order with any op that has some of these effects. It leaves out what depends on
    /// slots and counts, which only running the loop can tell: async copies against their readers, and waits against
    /// what they count.
    bool conflicts(std::size_t place, unsigned others) const;

    /// "the load on line 104".
    std::string describe(std::size_t place) const;

private:
    const ir::Module& m_module;
    std::vector<ir::OpId> m_ops;
    std::vector<unsigned> m_effects;
    std::vector<std::vector<std::size_t>> m_definers;
    bool m_writesGlobal = false;
};

} // namespace kdbg::instrument
