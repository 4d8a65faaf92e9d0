#pragma once

#include "core/explain/trace/cell_flow.h"

#include <map>

namespace kdbg::explain {

/// Some cells of each of some events, in rising order.
using CellSets = std::map<EventId, std::vector<std::uint32_t>>;

enum class Reach : std::uint8_t {
    /// Every cell whose change could change the result, with addresses, masks and conditions.
    Everything,
    /// Only data and the lanes that loaded it, without the terms that add nothing, such as a product with zero.
    Contributions,
};

/// The cells that these are computed from within their program, themselves included. It goes on through memory
/// that the program has stored itself.
CellSets dependencesOf(const CellFlow& flow, std::span<const Cell> results, Reach reach, const Progress& progress = {});

/// The program's stores and atomics to the byte before that event, from the last plain store on, in order.
std::vector<Cell> storesBefore(const CellFlow& flow, EventId before, std::uint64_t address);

} // namespace kdbg::explain
