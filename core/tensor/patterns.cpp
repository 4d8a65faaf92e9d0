#include "core/tensor/patterns.h"

#include "core/tensor/cell_error.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/computed_blob.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/rounding.h"
#include "core/tensor/tile_patterns.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

// Each guess is tried on a few of the mismatches, and is named only once a whole comparison has borne it out.
namespace kdbg::tensor {
namespace {

/// Fewer mismatches than this fit any pattern by chance.
constexpr std::uint64_t kFewestMismatches = 3;

class PatternFinder {
public:
    PatternFinder(const Tensor& a, const Tensor& b, const Comparison& comparison, const Progress& progress)
        : m_a(a), m_b(b), m_aCells(a), m_bCells(b), m_comparison(comparison), m_progress(progress) {
        constexpr std::uint64_t kSamples = 64;
        const std::uint64_t first = comparison.first->cell;
        const std::uint64_t gap = (*comparison.mismatched->previous(comparison.cells) - first) / kSamples;
        for (auto cell = std::optional(first); cell && m_samples.size() < kSamples;
             cell = comparison.mismatched->next(std::max(*cell + 1, first + gap * m_samples.size()))) {
            m_samples.push_back(*cell);
        }
    }

    std::optional<Pattern> transpose() const {
        // B's memory is read with the last two sizes swapped, so a layout mistake shows in oblong tensors too.
        Tensor squeezed = m_b;
        if (isRowMajor(m_b)) {
            squeezed.strides.clear();
            std::erase(squeezed.shape, 1);
        }
        const std::size_t rank = squeezed.shape.size();
        if (rank < 2) {
            return std::nullopt;
        }
        if (squeezed.shape[rank - 1] == squeezed.shape[rank - 2]) {
            return named(explainsAll(m_a, transposed(squeezed)), PatternKind::Transpose,
                         "A is B with its last two axes swapped");
        }
        if (!isRowMajor(m_a) || !isRowMajor(m_b)) {
            return std::nullopt;
        }
        Tensor swappedA = m_a;
        swappedA.strides.clear();
        swappedA.shape = transposed(squeezed).shape;
        Tensor swappedB = squeezed;
        swappedB.shape = swappedA.shape;
        return named(explainsAll(swappedA, transposed(squeezed)) || explainsAll(m_a, transposed(swappedB)),
                     PatternKind::Transpose, "one holds the other's values with the last two axes swapped in memory");
    }

    std::optional<Pattern> reversedBits() const {
        const int bits = bitsOf(m_b.type);
        if (bits != bitsOf(m_a.type) || 8 % bits != 0 || m_b.known || (bits == 8 && isFloat(m_b.type))) {
            return std::nullopt;
        }
        Tensor reversed = m_b;
        reversed.packed = false;
        reversed.strides.clear();
        const auto perByte = static_cast<std::uint64_t>(8 / bits);
        // The cells that a last, partly filled byte would take from its padding cannot be judged.
        const auto fill = [a = m_aCells, b = m_bCells, perByte](std::uint64_t first, std::uint64_t count, char* out) {
            const std::uint64_t begin = first / perByte * perByte;
            const Bytes codes = b.unpacked(begin, std::min(first + count + perByte, b.count()) - begin);
            for (std::uint64_t cell = first; cell < first + count; ++cell) {
                const std::uint64_t from = cell ^ (perByte - 1);
                const char code = from < b.count() ? codes.data()[from - begin] : static_cast<char>(a.code(cell));
                out[cell - first] = perByte == 1 ? withBitsReversed(code) : code;
            }
        };
        reversed.data = std::make_shared<ComputedBlob>(m_comparison.cells, 1, fill);
        return named(m_comparison.cells >= perByte && explainsAll(m_a, reversed), PatternKind::ReversedBitOrder,
                     bits == 1 || bits == 8 ? "the bits of each byte are in reversed order"
                                            : "the elements of each byte are in reversed order");
    }

    std::optional<Pattern> factor() const {
        std::vector<double> ratios;
        ratios.reserve(m_samples.size());
        for (const std::uint64_t cell : m_samples) {
            ratios.push_back(m_aCells.value(cell) / m_bCells.value(cell));
        }
        if (m_a.type == ElementType::I1 || !std::ranges::all_of(ratios, [](double r) { return std::isfinite(r); })) {
            return std::nullopt;
        }
        std::ranges::sort(ratios);
        if (ratios.front() == 0 && ratios.back() == 0) {
            return named(explainsMismatches(0, {}), PatternKind::Zeros,
                         "A is zero wherever it differs: it may never be written");
        }
        const ErrorMeasure measure(m_a.type, m_b.type);
        const double epsilon = std::max(epsilonOf(measure.coarser()), 1e-15);
        const double median = ratios[ratios.size() / 2];
        const double spread = ratios[ratios.size() * 3 / 4] - ratios[ratios.size() / 4];
        // Under a loose tolerance, any errors that lean one way would pass for a factor near 1.
        const Tolerance& given = m_comparison.tolerance;
        const double clearance = std::abs(median - 1) < 2 * given.relative ? 20 : 3;
        if (std::abs(median - 1) <= clearance * spread + epsilon) {
            return std::nullopt;
        }
        const double factor = roundestNear(median, (spread + epsilon * std::abs(median)) / 2);
        // Both sides were rounded before, which no tolerance can forbid.
        const double step = isFloat(measure.coarser()) ? epsilon * measure.smallestNormal() : 0;
        const Tolerance tolerance{given.relative + 2 * epsilon,
                                  (given.absolute + step) * std::max(1.0, std::abs(factor))};
        if (factor == 0 || !explainsMismatches(factor, tolerance)) {
            return std::nullopt;
        }
        return Pattern{.kind = PatternKind::ConstantFactor,
                       .description = fmt::format("A is B times {} wherever they differ", factor),
                       .factor = factor};
    }

private:
    /// The roundest number that will do is the likeliest cause.
    static double roundestNear(double value, double reach) {
        for (int digits = 1; digits < 17; ++digits) {
            const double rounded = parseFloat(fmt::format("{:.{}g}", value, digits)).value_or(value);
            if (std::abs(rounded - value) <= reach) {
                return rounded;
            }
        }
        return value;
    }

    static char withBitsReversed(char byte) {
        unsigned reversed = 0;
        for (int bit = 0; bit < 8; ++bit) {
            reversed = reversed << 1 | (static_cast<std::uint8_t>(byte) >> bit & 1);
        }
        return static_cast<char>(reversed);
    }

    static std::optional<Pattern> named(bool holds, PatternKind kind, std::string description) {
        return holds ? std::optional(Pattern{.kind = kind, .description = std::move(description)}) : std::nullopt;
    }

    bool samplesAgree(const Cells& a, const Cells& b, double scale, const Tolerance& tolerance) const {
        return std::ranges::all_of(m_samples, [&](std::uint64_t cell) {
            return !a.isKnown(cell) || !b.isKnown(cell) ||
                   ErrorMeasure::agree(a.value(cell), b.value(cell) * scale, tolerance);
        });
    }

    bool explainsAll(const Tensor& a, const Tensor& b) const {
        const Tolerance& tolerance = m_comparison.tolerance;
        if (!samplesAgree(Cells(a), Cells(b), 1, tolerance)) {
            return false;
        }
        const Comparison result = compare(a, b, {tolerance.relative, tolerance.absolute}, m_progress);
        return result.mismatches == 0 && result.unknown < result.cells / 2;
    }

    bool explainsMismatches(double factor, const Tolerance& tolerance) const {
        return samplesAgree(m_aCells, m_bCells, factor, tolerance) &&
               !compare(m_a, m_b, {tolerance.relative, tolerance.absolute, factor, m_comparison.mismatched.get()},
                        m_progress)
                    .mismatched->intersects(*m_comparison.mismatched);
    }

    const Tensor& m_a;
    const Tensor& m_b;
    Cells m_aCells;
    Cells m_bCells;
    const Comparison& m_comparison;
    const Progress& m_progress;
    std::vector<std::uint64_t> m_samples;
};

} // namespace

std::string_view nameOf(PatternKind kind) {
    constexpr std::array kNames{"whole_tile",      "last_partial_tile",  "transpose",
                                "constant_factor", "reversed_bit_order", "zeros",
                                "whole_rows",      "whole_columns"};
    return kNames[static_cast<std::size_t>(kind)];
}

std::vector<Pattern> findPatterns(const Tensor& a, const Tensor& b, const Comparison& comparison,
                                  const Shape& tileShape, const Progress& progress) {
    if (comparison.mismatches < 2) {
        return {};
    }
    const PatternFinder finder(a, b, comparison, progress);
    // These two say where every value went, so nothing else is worth saying.
    if (auto moved = finder.transpose()) {
        return {*moved};
    }
    if (auto moved = finder.reversedBits()) {
        return {*moved};
    }
    std::vector<Pattern> patterns;
    if (comparison.mismatches >= kFewestMismatches) {
        std::optional<Pattern> place = findTilePattern(a.shape, comparison, tileShape);
        // A wrong mask gives wrong values, and not values that are rounded another way.
        if (place && place->kind == PatternKind::LastPartialTile && differsOnlyByRounding(a, b, comparison)) {
            place.reset();
        }
        for (const auto& pattern : {finder.factor(), place}) {
            if (pattern) {
                patterns.push_back(*pattern);
            }
        }
    }
    return patterns;
}

bool isTransposeOf(const Tensor& a, const Tensor& b, const CompareOptions& options, const Progress& progress) {
    const Tensor swapped = transposed(b);
    return b.shape.size() >= 2 && haveSameShape(a, swapped) && compare(a, swapped, options, progress).equal() == true;
}

} // namespace kdbg::tensor
