#pragma once

#include "core/tensor/compare.h"

#include <algorithm>

namespace kdbg::tensor {

/// A flag in Tensor::properties: the values were printed with six significant digits.
constexpr std::string_view kSixDigits = "six_digits";

/// That of their types, widened if printing has rounded either.
inline Tolerance defaultTolerance(const Tensor& a, const Tensor& b) {
    Tolerance tolerance = defaultTolerance(a.type, b.type);
    if (a.properties.contains(kSixDigits) || b.properties.contains(kSixDigits)) {
        tolerance.relative = std::max(tolerance.relative, 1.2e-5);
    }
    return tolerance;
}

/// The gap between 1 and the next value of a float type; 0 for integers.
double epsilonOf(ElementType type);

/// Whether there are mismatches, and another order of the same arithmetic could explain them all. Each error must be
/// small beside its own cell plus a typical one, since a sum that cancels keeps the error of its terms.
bool differsOnlyByRounding(const Tensor& a, const Tensor& b, const Comparison& comparison);

} // namespace kdbg::tensor
