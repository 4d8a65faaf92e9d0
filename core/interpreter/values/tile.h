#pragma once

#include "core/interpreter/values/mark.h"
#include "core/interpreter/values/plane.h"
#include "core/tensor/tensor.h"

#include <array>
#include <memory>
#include <type_traits>

namespace kdbg::interpreter {

using tensor::ElementType;
using tensor::Shape;

/// Triton allows a quarter of this.
constexpr std::size_t kLargestTile = std::size_t{1} << 22;
/// A tile with more axes is uniform or dense.
constexpr std::size_t kCompactAxes = 4;

struct Extent {
    Extent() = default;
    /// Throws Error unless it has 1 to kLargestTile cells.
    explicit Extent(Shape sizes);

    Shape shape;
    std::size_t cells = 1;
};

/// The cells of a mask that are set: from `begin` up to `end` along each axis.
struct Box {
    std::array<std::int32_t, kCompactAxes> begin;
    std::array<std::int32_t, kCompactAxes> end;
};

struct Handle;

/// What an SSA value holds in one program. Its type is the value's, and is not kept here. The default is all zeros.
///
/// Integers and pointers are `int64_t`, as core/triton/integers.h keeps them. An f64 is a `double`, and every other
/// float a `float` that has been rounded to its own type.
struct Tile {
    enum class Form : std::uint8_t {
        /// `base`, plus each index times its stride. The stride of an axis with one cell is 0.
        Affine,
        /// A mask that is neither all true nor all false.
        Boxed,
        Dense,
    };

    Form form = Form::Affine;
    /// One more than the position of the kernel's parameter that an address was computed from; 0 if there is none.
    std::uint16_t origin = 0;
    std::int64_t base = 0;
    union {
        std::array<std::int64_t, kCompactAxes> strides{};
        Box box;
    };
    Plane values;
    /// How far the GPU's cell may lie from this one, as Real<T>. Integers have errors if they come from floats.
    Plane errors;
    Plane marks;
    /// A block pointer, a descriptor or a view of shared memory; see handle.h.
    std::shared_ptr<const Handle> handle;

    /// Whether all cells have one value, as far as the form shows.
    bool isUniform() const {
        return form == Form::Affine ? (strides[0] | strides[1] | strides[2] | strides[3]) == 0
                                    : form == Form::Dense && values.isUniform();
    }
    bool isExact() const { return !errors && !marks; }
    /// Whether each cell is certain to be this integer.
    bool isAll(std::int64_t number) const { return form == Form::Affine && base == number && isUniform() && isExact(); }
};

template <typename T>
using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;

/// Calls `work` with a zero of the C++ type that holds such an element.
template <typename Work>
decltype(auto) withHeldType(ElementType element, const Work& work) {
    if (!tensor::isFloat(element)) {
        return work(std::int64_t{});
    }
    return element == ElementType::F64 ? work(0.0) : work(0.0F);
}

inline Tile integerTile(std::int64_t number) {
    return {.base = number};
}
/// The number must be one that the type can hold.
Tile floatTile(double number, ElementType element);
Tile denseTile(Plane values, Plane errors = {});
/// Zeros that are all marked.
Tile markedTile(Mark mark);
/// `first` plus each cell's index along the axis.
Tile coordinates(const Extent& extent, std::size_t axis, std::int64_t first = 0);

/// The values, expanded if they are in a compact form.
Plane valuesOf(const Tile& tile, const Extent& extent);
std::int64_t firstInteger(const Tile& tile);
/// The weightiest mark among the first `cells` cells.
Mark markIn(const Tile& tile, std::size_t cells = 1);
/// Whether the GPU may have another value in some cell.
bool hasErrors(const Tile& tile, std::size_t cells = 1);
/// For each cell, the weightier of its two marks.
Plane mergedMarks(const Plane& first, const Plane& second, std::size_t cells);
/// The weightiest mark of each of `rows` rows.
Plane marksOfRows(const Plane& marks, std::size_t rows, std::size_t length);

/// Whether they are known to be alike in every way. Equal cells in different forms are not.
bool isSame(const Tile& first, const Tile& second);
/// What a value holds if it is one of the two, and `doubt` hides which.
Tile eitherOf(const Tile& first, const Tile& second, Mark doubt);

} // namespace kdbg::interpreter
