#pragma once

#include "core/interpreter/values/float_kernels.h"
#include "core/interpreter/values/tile.h"
#include "core/triton/attributes.h"

// Float arithmetic on tiles. Values are exact in their own type, and errors bound what the GPU may compute instead.
namespace kdbg::interpreter {

/// What the compiler is free to do with an op.
struct Freedom {
    /// A product may go into a sum unrounded.
    bool mayFuse = false;
    /// It is one of several ops that the GPU may do in another order.
    bool mayReorder = false;
};

/// The ops from AddF to AbsF, but for RemF. Those with one operand ignore the second.
Tile combineFloats(triton::Op kind, const Tile& first, const Tile& second, ElementType element, const Extent& extent,
                   Freedom freedom = {});
Tile fusedMultiplyAdd(const Tile& first, const Tile& second, const Tile& addend, ElementType element,
                      const Extent& extent);
Tile compareFloats(triton::FloatPredicate predicate, const Tile& first, const Tile& second, ElementType element,
                   const Extent& extent);

/// The largest relative error of rounding to the nearest.
double roundoffOf(ElementType floatType);

template <typename T>
Bounded<T> boundedOf(const Tile& tile, std::size_t cells) {
    return {tile.values.lanes<T>(cells), tile.errors.lanes<T>(cells)};
}

/// Makes a tile of `cells` cells, which `fill(BoundedOutput<T>)` computes.
template <typename T, typename Fill>
Tile filledTile(std::size_t cells, bool withErrors, const Fill& fill) {
    Tile tile = denseTile(Plane::of<T>(cells), withErrors ? Plane::of<T>(cells) : Plane());
    fill(BoundedOutput<T>{tile.values.data<T>(), withErrors ? tile.errors.data<T>() : nullptr, cells});
    if (cells == 1) {
        tile.values.spreadFirst();
        tile.errors.spreadFirst();
    }
    return tile;
}

} // namespace kdbg::interpreter
