#include "core/interpreter/values/floats.h"

#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"

namespace kdbg::interpreter {
namespace {

/// The relative error that an op has although its operands are exact.
double slackOf(triton::Op kind, ElementType element, Freedom freedom) {
    using enum triton::Op;
    // div.full.f32 and div.approx.f32 are within two steps.
    if ((kind == DivF || kind == ApproximateDivF) && element != ElementType::F64) {
        return 5 * roundoffOf(ElementType::F32);
    }
    if (freedom.mayReorder && isBetween(kind, AddF, ApproximateDivF)) {
        return 4 * roundoffOf(element);
    }
    return freedom.mayFuse && kind == MulF && !isNarrow(element) ? roundoffOf(element) : 0;
}

template <typename T>
Tile multiplyAndAdd(const Tile& first, const Tile& second, const Tile& addend, const Extent& extent, bool isRounded) {
    const CellReader<T> left(first, extent);
    const CellReader<T> right(second, extent);
    const CellReader<T> sum(addend, extent);
    const auto valueAt = [&](std::size_t cell) {
        return std::fma(left.values[cell], right.values[cell], sum.values[cell]);
    };
    const std::size_t cells = distinctCells(extent, first, second, addend);
    Tile result = computedTile<T>(cells, valueAt);
    const Lanes<T> values = result.values.template lanes<T>(cells);
    if (isRounded || first.errors || second.errors || addend.errors) {
        result.errors = sparsePlane<T>(cells, [&](std::size_t cell) -> T {
            const T passed = (std::abs(left.values[cell]) + left.errors[cell]) * right.errors[cell] +
                             std::abs(right.values[cell]) * left.errors[cell] + sum.errors[cell];
            if (!std::isfinite(values[cell]) || (passed == 0 && !isRounded)) {
                return 0;
            }
            return std::isnan(passed) ? INFINITY : passed + std::abs(values[cell]) * std::numeric_limits<T>::epsilon();
        });
    }
    return result;
}

template <typename T>
Tile compareCells(triton::FloatPredicate predicate, const Tile& first, const Tile& second, const Extent& extent) {
    const CellReader<T> left(first, extent);
    const CellReader<T> right(second, extent);
    const auto holds = [predicate](T one, T other) {
        return (predicate.less & (one < other)) | (predicate.equal & (one == other)) |
               (predicate.greater & (one > other)) | (predicate.unordered & std::isunordered(one, other));
    };
    const std::size_t cells = distinctCells(extent, first, second);
    Tile result = computedTile<std::int64_t>(
        cells, [&](std::size_t cell) { return holds(left.values[cell], right.values[cell]); });
    // A cell is compared with itself to find NaNs, and is then equal to itself on the GPU too.
    if ((first.errors || second.errors) && &first != &second) {
        result.errors = sparsePlane<double>(cells, [&](std::size_t cell) {
            const T error = left.errors[cell] + right.errors[cell];
            const T gap = left.values[cell] - right.values[cell];
            const bool outcome = holds(gap, 0);
            return error > 0 && std::abs(gap) <= error &&
                   (holds(gap - error, 0) != outcome || holds(gap + error, 0) != outcome || holds(0, 0) != outcome);
        });
    }
    return result;
}

} // namespace

double roundoffOf(ElementType floatType) {
    const int digits = floatType == ElementType::F64 ? 53 : 24;
    return std::ldexp(1, isNarrow(floatType) ? -narrowingTo(floatType).mantissaBits - 1 : -digits);
}

Tile combineFloats(triton::Op kind, const Tile& first, const Tile& second, ElementType element, const Extent& extent,
                   Freedom freedom) {
    const double slack = slackOf(kind, element, freedom);
    const std::size_t cells = distinctCells(extent, first, second);
    const auto compute = [&]<typename T>(T) {
        return filledTile<T>(cells, slack > 0 || first.errors || second.errors, [&](BoundedOutput<T> out) {
            combineFloats(kind, boundedOf<T>(first, cells), boundedOf<T>(second, cells), static_cast<T>(slack), out);
        });
    };
    Tile result = element == ElementType::F64 ? compute(0.0) : compute(0.0F);
    // An f32 has more than twice the digits of these types, so rounding twice is as rounding once.
    if (isNarrow(element) && isBetween(kind, triton::Op::AddF, triton::Op::ApproximateDivF)) {
        Narrowing narrowing = narrowingTo(element);
        narrowing.isOptional = freedom.mayFuse && kind == triton::Op::MulF;
        result = narrowed(result, narrowing, extent);
    }
    result.marks = mergedMarks(first.marks, second.marks, extent.cells);
    return result;
}

Tile fusedMultiplyAdd(const Tile& first, const Tile& second, const Tile& addend, ElementType element,
                      const Extent& extent) {
    Tile result = element == ElementType::F64 ? multiplyAndAdd<double>(first, second, addend, extent, false)
                                              : multiplyAndAdd<float>(first, second, addend, extent, isNarrow(element));
    if (isNarrow(element)) {
        result = narrowed(result, narrowingTo(element), extent);
    }
    result.marks = mergedMarks(mergedMarks(first.marks, second.marks, extent.cells), addend.marks, extent.cells);
    return result;
}

Tile compareFloats(triton::FloatPredicate predicate, const Tile& first, const Tile& second, ElementType element,
                   const Extent& extent) {
    Tile result = element == ElementType::F64 ? compareCells<double>(predicate, first, second, extent)
                                              : compareCells<float>(predicate, first, second, extent);
    result.marks = mergedMarks(first.marks, second.marks, extent.cells);
    return result;
}

} // namespace kdbg::interpreter
