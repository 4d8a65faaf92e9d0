#pragma once

#include "core/interpreter/values/plane.h"
#include "core/triton/ops.h"

// The inner loops over floats, in the widest vector instructions that the processor has. Each computes values and,
// where it is given room for them, bounds on how far the GPU's values can be from those. T is `float` or `double`.
namespace kdbg::interpreter {

template <typename T>
struct Bounded {
    Lanes<T> values;
    Lanes<T> errors;
};

/// Both point into planes.
template <typename T>
struct BoundedOutput {
    T* values = nullptr;
    T* errors = nullptr;
    std::size_t cells = 0;
};

/// AddF, SubF, MulF, DivF, NegF, AbsF and the four minima and maxima. `slack` is a relative error that the op has even
/// when its operands have none.
template <typename T>
void combineFloats(triton::Op kind, Bounded<T> first, Bounded<T> second, T slack, BoundedOutput<T> out);

/// A float type narrower than f32, and how to round to it.
struct Narrowing {
    int mantissaBits = 0;
    float smallestNormal = 0;
    float largest = 0;
    /// What larger finite numbers become, and what infinity does.
    float overflow = 0;
    float infinity = 0;
    bool isTowardZero = false;
    /// The GPU may keep the unrounded value, as it does in a fused multiply-add.
    bool isOptional = false;
};

/// Returns whether any cell has an error. Rounding keeps order, so most errors vanish and the rest become whole steps.
bool narrowFloats(Bounded<float> in, const Narrowing& narrowing, BoundedOutput<float> out);

/// e or 2 to the power, as the GPU approximates it.
void exponentiate(Bounded<float> in, bool isBaseTwo, BoundedOutput<float> out);

/// One cell of `out` for each row of `length` cells. A term goes through at most `depth` roundings on the GPU.
template <typename T>
void sumRows(Bounded<T> in, std::size_t length, T depth, BoundedOutput<T> out);
/// The same for maxima or minima. Returns false, with nothing of use in `out`, if there is a NaN.
template <typename T>
bool findRowExtremes(Bounded<T> in, std::size_t length, bool isMinimum, BoundedOutput<T> out);

/// `errors + factor * |values|`.
template <typename T>
void weighMagnitudes(Bounded<T> in, T factor, T* out, std::size_t cells);
/// Replaces what 0 times infinity has left in the errors.
template <typename T>
void settleErrors(BoundedOutput<T> out);

/// Of each row or each column of a matrix.
template <typename T>
struct LineSums {
    T* sums = nullptr;
    T* squares = nullptr;
};
/// The columns' are added to what is there.
template <typename T>
void sumLines(const T* matrix, std::size_t rows, std::size_t columns, LineSums<T> ofRows, LineSums<T> ofColumns);

struct ProductShape {
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::size_t depth = 0;
};
/// `sums += left * right`, all in row-major order.
template <typename T>
void addProduct(const T* left, const T* right, T* sums, ProductShape shape);

/// The values must be ones that the type holds. `codes` is padded as a plane is.
void encodeHalves(const float* values, std::size_t cells, bool isBf16, std::uint16_t* codes);

} // namespace kdbg::interpreter
