#pragma once

#include "core/interpreter/values/tile.h"
#include "core/triton/integers.h"

// Integer arithmetic on tiles, which keeps them in a compact form for as long as it can.
namespace kdbg::interpreter {

/// Any op that triton::evaluate() computes. `op` is blamed for a division by zero or a shift that is too long.
Tile combineIntegers(triton::Op kind, const Tile& first, const Tile& second, int bits, const Extent& extent,
                     ir::OpId op);
Tile compareIntegers(triton::Predicate predicate, const Tile& first, const Tile& second, int bits,
                     const Extent& extent);
/// As triton::castInteger().
Tile castIntegers(triton::Op kind, const Tile& tile, int fromBits, int toBits, const Extent& extent);
/// `pointers + offsets * bytes`.
Tile offsetPointers(const Tile& pointers, const Tile& offsets, std::int64_t bytes, const Extent& extent);
/// The cells that are set in both.
Tile bothMasks(const Tile& first, const Tile& second, const Extent& extent);

/// For cells of any type.
Tile select(const Tile& condition, const Tile& ifSet, const Tile& otherwise, ElementType element, const Extent& extent);

struct NumberRange {
    __int128_t lowest = 0;
    __int128_t highest = 0;
};
/// Of an affine tile, if its sums do not wrap around.
NumberRange rangeOf(const Tile& affine, const Extent& extent);

} // namespace kdbg::interpreter
