#pragma once

#include "core/ir/types.h"

// How an encoding shares out memory. These also answer for tensor memory and for slices, which have no Layout.
namespace kdbg::triton {

constexpr std::size_t kMostRankBits = 8;

/// For each bit of a block's rank in its cluster, whether blocks that differ in it hold different elements.
std::vector<bool> splittingBits(std::string_view encoding);
/// Among how many blocks of a cluster the elements are shared out.
std::int64_t splitOf(std::string_view encoding);
/// How many columns of tensor memory a view takes. Absent unless each of its rows is one of the memory's 128 lanes.
std::optional<std::int64_t> tensorColumnsOf(const ir::Type& type);

} // namespace kdbg::triton
