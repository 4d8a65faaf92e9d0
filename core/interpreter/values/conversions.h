#pragma once

#include "core/interpreter/values/float_kernels.h"
#include "core/interpreter/values/tile.h"

// Changes of element type, and the way between tiles and the bytes in memory.
namespace kdbg::interpreter {

/// A float type with fewer bits than f32.
constexpr bool isNarrow(ElementType element) {
    return element >= ElementType::F16 && element != ElementType::F32 && element != ElementType::F64;
}

/// As NVIDIA's GPUs round: the types of 8 bits or fewer saturate.
Narrowing narrowingTo(ElementType narrowType, bool isTowardZero = false);
Narrowing narrowingToTf32(bool isTowardZero);
Tile narrowed(const Tile& floats, const Narrowing& narrowing, const Extent& extent);

Tile convertFloats(const Tile& tile, ElementType from, ElementType to, const Extent& extent, bool isTowardZero = false);
Tile integersToFloats(const Tile& tile, int bits, bool isSigned, ElementType to, const Extent& extent);
/// Toward zero. A float that does not fit saturates, a NaN gives 0, and both are undefined unless `op` is None.
Tile floatsToIntegers(const Tile& tile, ElementType from, int bits, bool isSigned, const Extent& extent, ir::OpId op);
/// Between types of one width.
Tile bitcast(const Tile& tile, ElementType from, ElementType to, const Extent& extent);
/// Each byte holds two e2m1 numbers, the first in its low bits, that are neighbours along `axis`.
Tile unpackFp4(const Tile& bytes, const Extent& extent, std::size_t axis);

/// From codes that lie side by side, each in whole bytes.
Tile decoded(ElementType element, const char* codes, std::size_t cells);
/// The reverse. The plane only keeps the codes, which codesIn() finds there.
Plane encoded(const Tile& tile, ElementType element, const Extent& extent);
std::string_view codesIn(const Plane& storage, ElementType element, const Extent& extent);

} // namespace kdbg::interpreter
