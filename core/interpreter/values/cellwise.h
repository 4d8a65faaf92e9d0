#pragma once

#include "core/interpreter/values/tile.h"
#include "core/triton/integers.h"

#include <cmath>
#include <limits>

// The plain loops that do one cell at a time.
namespace kdbg::interpreter {

/// Reads a tile's cells as T, whatever its form.
template <typename T>
class CellReader {
public:
    CellReader(const Tile& tile, const Extent& extent)
        : m_expanded(valuesOf(tile, extent)), values(m_expanded.lanes<T>(extent.cells)),
          errors(tile.errors.lanes<Real<T>>(extent.cells)), marks(tile.marks.lanes<Mark>(extent.cells)) {}

private:
    Plane m_expanded;

public:
    Lanes<T> values;
    Lanes<Real<T>> errors;
    Lanes<Mark> marks;
};

/// How many cells must be computed: one, if it can stand for all.
template <typename... Tiles>
std::size_t distinctCells(const Extent& extent, const Tiles&... tiles) {
    return ((tiles.isUniform() && tiles.errors.isUniform() && tiles.marks.isUniform()) && ...) ? 1 : extent.cells;
}

template <typename T, typename Compute>
Plane computedPlane(std::size_t cells, const Compute& compute) {
    Plane plane = Plane::of<T>(cells);
    T* const out = plane.data<T>();
    for (std::size_t cell = 0; cell < cells; ++cell) {
        out[cell] = static_cast<T>(compute(cell));
    }
    if (cells == 1) {
        plane.spreadFirst();
    }
    return plane;
}

/// Empty if every cell is zero.
template <typename T, typename Compute>
Plane sparsePlane(std::size_t cells, const Compute& compute) {
    bool hasAny = false;
    Plane plane = computedPlane<T>(cells, [&](std::size_t cell) {
        const auto value = static_cast<T>(compute(cell));
        hasAny = hasAny || value != T{};
        return value;
    });
    return hasAny ? plane : Plane();
}

template <typename T, typename Compute>
Tile computedTile(std::size_t cells, const Compute& compute) {
    if constexpr (std::is_integral_v<T>) {
        if (cells == 1) {
            return integerTile(static_cast<T>(compute(0)));
        }
    }
    return denseTile(computedPlane<T>(cells, compute));
}

/// Two NaNs are alike, and so are two equal infinities.
template <typename T>
double distanceBetween(T first, T second) {
    if constexpr (std::is_integral_v<T>) {
        return static_cast<double>(static_cast<std::uint64_t>(std::max(first, second)) -
                                   static_cast<std::uint64_t>(std::min(first, second)));
    } else {
        if (first == second || (std::isnan(first) && std::isnan(second))) {
            return 0;
        }
        const double distance = std::abs(static_cast<double>(first) - static_cast<double>(second));
        return std::isnan(distance) ? std::numeric_limits<double>::infinity() : distance;
    }
}

/// How far `function` can move from `result` when its argument has that error, if it is monotonic so far.
template <typename From, typename To, typename Function>
double spreadOf(const Function& function, To result, From value, Real<From> error, int bits) {
    if (error == 0) {
        return 0;
    }
    if constexpr (std::is_integral_v<From>) {
        if (error > std::ldexp(1, std::min(bits, 63) - 1)) {
            return std::numeric_limits<double>::infinity();
        }
        const auto steps = static_cast<std::uint64_t>(error);
        return std::max(distanceBetween<To>(function(triton::wrapped(value - steps, bits)), result),
                        distanceBetween<To>(function(triton::wrapped(value + steps, bits)), result));
    } else {
        return std::max(distanceBetween<To>(function(value - error), result),
                        distanceBetween<To>(function(value + error), result));
    }
}

/// Applies a monotonic function to each cell. `bits` is the width of an integer argument.
template <typename From, typename To, typename Function>
Tile mapCells(const Tile& tile, const Extent& extent, int bits, const Function& function) {
    const CellReader<From> in(tile, extent);
    const std::size_t cells = distinctCells(extent, tile);
    Tile result = computedTile<To>(cells, [&](std::size_t cell) { return function(in.values[cell]); });
    if (tile.errors) {
        result.errors = sparsePlane<Real<To>>(cells, [&](std::size_t cell) {
            return spreadOf<From, To>(function, function(in.values[cell]), in.values[cell], in.errors[cell], bits);
        });
    }
    result.marks = tile.marks;
    return result;
}

} // namespace kdbg::interpreter
