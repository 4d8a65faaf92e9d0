#include "core/interpreter/values/products.h"

#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/floats.h"
#include "core/interpreter/values/integers.h"
#include "core/interpreter/values/rearrange.h"

#include <numeric>

namespace kdbg::interpreter {
namespace {

struct Extents {
    explicit Extents(const Product& product)
        : batches(static_cast<std::int64_t>(product.batches)), rows(static_cast<std::int64_t>(product.shape.rows)),
          columns(static_cast<std::int64_t>(product.shape.columns)),
          depth(static_cast<std::int64_t>(product.shape.depth)) {}

    std::int64_t batches;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t depth;
    Extent left{{batches, rows, depth}};
    Extent right{{batches, depth, columns}};
    Extent sums{{batches, rows, columns}};
};

/// The error of a dot's additions, relative to the sizes of what they add.
struct Roundoff {
    /// Of the sum of the products' sizes.
    double products = 0;
    /// Of the size of the accumulator before the dot, and after it.
    double before = 0;
    double after = 0;
};

Roundoff roundoffOfSums(const Product& product) {
    using enum triton::Precision;
    const auto depth = static_cast<double>(product.shape.depth);
    // Each term can lose a step of the largest partial sum, in the GPU's order or in ours.
    const double ordinary = depth * 2 * roundoffOf(product.sums == ElementType::F64 ? product.sums : ElementType::F32);
    Roundoff roundoff{ordinary, ordinary, 0};
    if (product.operands == ElementType::F32 && product.precision != Ieee && product.precision != Tf32) {
        // These split each operand, and drop the product of the small parts.
        roundoff.products = 3 * ordinary + (product.precision == Bf16x3 ? 0x1p-14 : 0x1p-19);
    }
    // Hopper's fp8 unit cuts each term to 13 bits below the running sum, and an f16 accumulator is rounded after every
    // 8 or 16 terms. Losses only pile up when the terms have one sign, and then the sum is largest at one end.
    const bool isFp8 = tensor::bitsOf(product.operands) <= 8;
    if (isFp8 || isNarrow(product.sums)) {
        const double step = isNarrow(product.sums) ? roundoffOf(product.sums) : 0;
        roundoff.after = depth * ((isFp8 ? 0x1p-14 : 0) + step / 8);
        roundoff.before += roundoff.after;
        roundoff.products += (isFp8 ? 0x1p-10 : 0) + 2 * step;
    }
    return roundoff;
}

/// The rows or the columns of a matrix with no negative cell.
template <typename T>
class Lines {
public:
    explicit Lines(std::size_t count) : m_count(count) {
        m_sums.own(sizeof(T), count);
        m_squares.own(sizeof(T), count);
    }

    LineSums<T> room() { return {m_sums.data<T>(), m_squares.data<T>()}; }
    std::span<const T> sums() { return {m_sums.data<T>(), m_count}; }

    /// Uses up the squares. Where those have underflowed, the sum stands in, which is never less.
    std::span<const T> norms() {
        const std::span squares(m_squares.data<T>(), m_count);
        std::ranges::transform(squares, sums(), squares.begin(), [](T square, T sum) {
            return square < std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon() ? sum : std::sqrt(square);
        });
        return squares;
    }

private:
    std::size_t m_count;
    Plane m_sums;
    Plane m_squares;
};

/// Adds at least the product of two matrices with no negative cell. The product of a row's and a column's norms is
/// never less and far cheaper, so it stands in unless it is much more, as it is for sparse or unevenly scaled ones.
template <typename T>
void addAtLeastProduct(const T* left, const T* right, T* sums, ProductShape shape) {
    constexpr T kMostExcess = 2;
    Lines<T> rows(shape.rows);
    Lines<T> columns(shape.columns);
    Lines<T> leftTerms(shape.depth);
    Lines<T> rightTerms(shape.depth);
    sumLines(left, shape.rows, shape.depth, rows.room(), leftTerms.room());
    sumLines(right, shape.depth, shape.columns, rightTerms.room(), columns.room());
    const std::span rowNorms = rows.norms();
    const std::span columnNorms = columns.norms();
    const T bound = std::reduce(rowNorms.begin(), rowNorms.end()) * std::reduce(columnNorms.begin(), columnNorms.end());
    const T exact =
        std::transform_reduce(leftTerms.sums().begin(), leftTerms.sums().end(), rightTerms.sums().begin(), T{});
    if (std::isfinite(bound) && bound <= kMostExcess * exact) {
        addProduct(rowNorms.data(), columnNorms.data(), sums, {shape.rows, shape.columns, 1});
    } else {
        addProduct(left, right, sums, shape);
    }
}

template <typename T>
class Multiplier {
public:
    explicit Multiplier(const Product& product) : m_product(product), m_extents(product) {}

    Tile operator()(const Tile& left, const Tile& right, const Tile& addend, const Roundoff& roundoff) const {
        const std::size_t cells = m_extents.sums.cells;
        Tile result = denseTile(addend.values);
        addTo(result.values, left.values, right.values, addProduct<T>);
        if (roundoff.products == 0 && !left.errors && !right.errors) {
            result.errors = addend.errors;
            return result;
        }
        // With the errors e and f: |(a + e)(b + f) - ab| <= e (|b| + f) + |a| f.
        result.errors = weighed(addend, roundoff.before, m_extents.sums);
        if (left.errors || !right.errors) {
            addTo(result.errors, weighed(left, roundoff.products, m_extents.left), weighed(right, 1, m_extents.right),
                  addAtLeastProduct<T>);
        }
        if (right.errors) {
            addTo(result.errors, weighed(denseTile(left.values), 1, m_extents.left),
                  left.errors ? right.errors : weighed(right, roundoff.products, m_extents.right),
                  addAtLeastProduct<T>);
        }
        if (roundoff.after > 0) {
            result.errors = weighed(result, roundoff.after, m_extents.sums);
        }
        settleErrors(BoundedOutput<T>{result.values.template data<T>(), result.errors.template data<T>(), cells});
        return result;
    }

private:
    static Plane weighed(const Tile& tile, double factor, const Extent& extent) {
        Plane plane = Plane::of<T>(extent.cells);
        weighMagnitudes(boundedOf<T>(tile, extent.cells), static_cast<T>(factor), plane.data<T>(), extent.cells);
        return plane;
    }

    static const T* cellsOf(Plane& plane, const Extent& extent) {
        if (plane.isUniform()) {
            plane.own(sizeof(T), extent.cells);
        }
        return plane.lanes<T>(extent.cells).data;
    }

    void addTo(Plane& sums, Plane left, Plane right, void (*add)(const T*, const T*, T*, ProductShape)) const {
        sums.own(sizeof(T), m_extents.sums.cells);
        const T* const first = cellsOf(left, m_extents.left);
        const T* const second = cellsOf(right, m_extents.right);
        const auto [rows, columns, depth] = m_product.shape;
        for (std::size_t batch = 0; batch < m_product.batches; ++batch) {
            add(first + batch * rows * depth, second + batch * depth * columns, sums.data<T>() + batch * rows * columns,
                m_product.shape);
        }
    }

    const Product& m_product;
    Extents m_extents;
};

/// A cell has the marks of its row of the left operand and its column of the right.
Plane marksOfProduct(const Extents& sizes, const Tile& left, const Tile& right) {
    const auto depth = static_cast<std::size_t>(sizes.depth);
    const Part columnsFirst{Extent({sizes.batches, sizes.columns, sizes.depth}),
                            {sizes.depth * sizes.columns, 1, sizes.columns}};
    const Tile rows{.marks = marksOfRows(left.marks, sizes.left.cells / depth, depth)};
    const Tile columns{.marks = marksOfRows(partOf({.marks = right.marks}, sizes.right, columnsFirst).marks,
                                            sizes.right.cells / depth, depth)};
    return mergedMarks(
        partOf(rows, Extent({sizes.batches, sizes.rows}), {sizes.sums, {sizes.rows, 1, 0}}).marks,
        partOf(columns, Extent({sizes.batches, sizes.columns}), {sizes.sums, {sizes.columns, 0, 1}}).marks,
        sizes.sums.cells);
}

/// A double holds these sums exactly.
Tile multiplyIntegers(const Product& product, const Tile& left, const Tile& right, const Tile& addend) {
    const Extents sizes(product);
    const auto asDoubles = [&](const Tile& tile, const Extent& extent) {
        const bool isSigned = tensor::isSignedInteger(product.operands);
        return integersToFloats(tile, tensor::bitsOf(product.operands), isSigned, ElementType::F64, extent);
    };
    const Tile sums = Multiplier<double>(product)(asDoubles(left, sizes.left), asDoubles(right, sizes.right), {}, {});
    return combineIntegers(triton::Op::AddI,
                           floatsToIntegers(sums, ElementType::F64, 64, true, sizes.sums, ir::OpId::None), addend,
                           tensor::bitsOf(product.sums), sizes.sums, ir::OpId::None);
}

} // namespace

Tile multiplyMatrices(const Product& product, Tile left, Tile right, const Tile& addend) {
    const Extents sizes(product);
    // The matrix unit ignores the low bits of an f32.
    if (product.operands == ElementType::F32 && product.precision == triton::Precision::Tf32) {
        left = narrowed(left, narrowingToTf32(true), sizes.left);
        right = narrowed(right, narrowingToTf32(true), sizes.right);
    }
    Tile result;
    if (!tensor::isFloat(product.sums)) {
        result = multiplyIntegers(product, left, right, addend);
    } else if (product.sums == ElementType::F64) {
        result = Multiplier<double>(product)(left, right, addend, roundoffOfSums(product));
    } else {
        result = Multiplier<float>(product)(left, right, addend, roundoffOfSums(product));
        result = convertFloats(result, ElementType::F32, product.sums, sizes.sums);
    }
    result.marks = addend.marks;
    if (left.marks || right.marks) {
        result.marks = mergedMarks(addend.marks, marksOfProduct(sizes, left, right), sizes.sums.cells);
    }
    return result;
}

} // namespace kdbg::interpreter
