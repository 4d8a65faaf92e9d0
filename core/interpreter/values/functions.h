#pragma once

#include "core/interpreter/values/tile.h"

#include <functional>
#include <span>
#include <string_view>

// The functions of libdevice and of the `math` dialect.
namespace kdbg::interpreter {

using TileFunction = std::function<Tile(std::span<const Tile> arguments, const Extent& extent)>;

/// `name` is C's, such as "tanh", or a library's symbol, such as "__nv_fast_expf". Throws Error if there is no such
/// function, or it takes other arguments. `flushes` says that it takes a subnormal f32 as zero, as libdevice does.
TileFunction functionNamed(std::string_view name, std::span<const ElementType> arguments, ElementType result,
                           bool flushes);

/// As PTX's `prmt` picks four of eight bytes. Where `signs` is set, a selector's high bit repeats the byte's sign.
std::uint32_t permutedBytes(std::uint32_t low, std::uint32_t high, std::uint32_t selectors, bool signs);

/// Applies any function to up to four integers of each cell. A cell with an inexact argument can be anything.
Tile mapIntegers(std::span<const Tile> arguments, int bits, const Extent& extent,
                 const std::function<std::uint64_t(const std::array<std::int64_t, 4>&)>& function);

} // namespace kdbg::interpreter
