#pragma once

#include "core/base/progress.h"
#include "core/tensor/cell_set.h"
#include "core/tensor/tensor.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

// B is the reference throughout.
namespace kdbg::tensor {

/// Cells agree if |a - b| <= absolute + relative * |b|, or if they are both NaN or the same infinity.
struct Tolerance {
    double relative = 0;
    double absolute = 0;
};

/// That of the coarser type. Integers must be equal.
Tolerance defaultTolerance(ElementType a, ElementType b);

struct CompareOptions {
    /// Each defaults by type.
    std::optional<double> relative;
    std::optional<double> absolute;
    /// A is compared with this multiple of B.
    double scale = 1;
    /// Pages that hold none of these cells may be passed over.
    const CellSet* near = nullptr;
};

enum class ErrorMetric {
    /// a - b.
    Difference,
    Absolute,
    /// |a - b| / |b|.
    Relative,
    /// Steps between neighbouring values of the coarser type.
    Ulp,
};

/// One cell of both tensors. The errors are 0 between NaNs, and infinite if only one side is NaN or infinite.
struct CellPair {
    std::uint64_t cell = 0;
    /// In A's shape.
    Shape index;
    double a = 0;
    double b = 0;
    /// Exact.
    std::string aText;
    std::string bText;
    double absolute = 0;
    double relative = 0;
    double ulps = 0;
};

struct Comparison {
    Tolerance tolerance;
    std::uint64_t cells = 0;
    std::uint64_t mismatches = 0;
    /// Cells that are missing on either side. They count as neither equal nor mismatched.
    std::uint64_t unknown = 0;
    /// The first mismatch in row-major order, and the one with the largest absolute error.
    std::optional<CellPair> first;
    std::optional<CellPair> worst;
    /// The largest finite errors of all cells, within the tolerance or not.
    double largestAbsolute = 0;
    double largestRelative = 0;
    double largestUlps = 0;
    /// Never null.
    std::shared_ptr<const CellSet> mismatched;

    /// Absent if nothing differs but some cells could not be compared.
    std::optional<bool> equal() const;
};

/// Whether the shapes are the same but for axes of size 1. The types may differ.
bool haveSameShape(const Tensor& a, const Tensor& b);

/// These throw Error unless haveSameShape(a, b).
Comparison compare(const Tensor& a, const Tensor& b, const CompareOptions& options = {}, const Progress& progress = {});
CellPair pairAt(const Tensor& a, const Tensor& b, std::uint64_t cell);
/// An f32 tensor that is worked out as it is read, so it takes no memory. Missing where either side is.
Tensor errorTensor(const Tensor& a, const Tensor& b, ErrorMetric metric);

} // namespace kdbg::tensor
