#include "core/tensor/rounding.h"

#include "core/tensor/cell_error.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"

#include <cmath>

namespace kdbg::tensor {
namespace {

/// The median magnitude of the finite cells, other than zeros, that lie near a sample of the mismatches.
double typicalMagnitude(const Tensor& tensor, const CellSet& mismatched) {
    constexpr std::uint64_t kRuns = 16;
    constexpr std::uint64_t kRunCells = 64;
    const Cells cells(tensor);
    std::vector<double> magnitudes;
    for (auto cell = mismatched.next(0); cell; cell = mismatched.next(*cell + cells.count() / kRuns + kRunCells)) {
        const std::uint64_t first = *cell / kRunCells * kRunCells;
        std::vector<double> run(std::min(kRunCells, cells.count() - first));
        cells.read(first, run);
        for (std::size_t at = 0; at < run.size(); ++at) {
            if (std::isnormal(run[at]) && cells.isKnown(first + at)) {
                magnitudes.push_back(std::abs(run[at]));
            }
        }
    }
    std::ranges::sort(magnitudes);
    return magnitudes.empty() ? 0 : magnitudes[(magnitudes.size() - 1) / 2];
}

} // namespace

double epsilonOf(ElementType type) {
    return isFloat(type) ? std::ldexp(1.0, -formatOf(type).mantissaBits) : 0;
}

bool differsOnlyByRounding(const Tensor& a, const Tensor& b, const Comparison& comparison) {
    if (!comparison.worst) {
        return false;
    }
    // Long sums in a wide type may lose half its digits. A narrow type is summed in a wider one, and rounded once.
    const ElementType type = ErrorMeasure(a.type, b.type).coarser();
    const double relative = bitsOf(type) >= 32 ? std::sqrt(epsilonOf(type)) : 2 * epsilonOf(type);
    const Tolerance rounding{relative, relative * typicalMagnitude(b, *comparison.mismatched)};
    const CellSet& mismatched = *comparison.mismatched;
    return relative > 0 && ErrorMeasure::agree(comparison.worst->a, comparison.worst->b, rounding) &&
           !compare(a, b, {rounding.relative, rounding.absolute, 1, &mismatched}).mismatched->intersects(mismatched);
}

} // namespace kdbg::tensor
