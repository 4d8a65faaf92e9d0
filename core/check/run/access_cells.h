#pragma once

#include "core/check/run/byte_set.h"
#include "core/interpreter/observer.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/integers.h"

#include <functional>

// The memory that one execution of a load or a store reaches.
namespace kdbg::check {

/// The lowest and the highest cell of a tile of integers or addresses, in any form.
interpreter::NumberRange extremesOf(const interpreter::Tile& tile, const interpreter::Extent& extent);

/// Holds all that it can reach, whatever its mask. Absent if an address is unknown.
std::optional<ByteRange> hullOf(const interpreter::Access& access);

/// Visits the bytes of the cells that it is sure to reach, neighbours together, in any order. Returns what hides
/// whether or where it reaches any other cell; None if nothing does.
interpreter::Mark forEachRange(const interpreter::Access& access, const std::function<void(ByteRange)>& visit);

/// The same, a cell at a time and in the tile's order.
class AccessCells {
public:
    explicit AccessCells(const interpreter::Access& access)
        : m_addresses(access.addresses, access.extent), m_mask(access.mask, access.extent),
          m_count(access.extent.cells) {}

    std::uint64_t addressOf(std::size_t cell) const { return static_cast<std::uint64_t>(m_addresses.values[cell]); }
    bool isMasked(std::size_t cell) const { return m_mask.values[cell] == 0 && !isUnknown(m_mask.marks[cell]); }
    /// The weightier of its address's and its mask's.
    interpreter::Mark markOf(std::size_t cell) const { return std::max(m_addresses.marks[cell], m_mask.marks[cell]); }
    bool isSure(std::size_t cell) const {
        return m_mask.values[cell] != 0 && !isUnknown(markOf(cell)) && m_addresses.errors[cell] == 0 &&
               m_mask.errors[cell] == 0;
    }

    /// Calls `visit(cell, address)`.
    template <typename Visit>
    void forEach(const Visit& visit) const {
        for (std::size_t cell = 0; cell < m_count; ++cell) {
            if (isSure(cell)) {
                visit(cell, addressOf(cell));
            }
        }
    }

private:
    interpreter::CellReader<std::int64_t> m_addresses;
    interpreter::CellReader<std::int64_t> m_mask;
    std::size_t m_count;
};

/// A load, a store or an atomic, and not one of the other kinds that an observer is told of.
inline bool isTransfer(const interpreter::Access& access) {
    return access.kind <= interpreter::Access::Kind::Atomic;
}

} // namespace kdbg::check
