#include "core/tensor/compare.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/tensor/cell_error.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/computed_blob.h"
#include "core/tensor/pages.h"
#include "core/tensor/rounding.h"
#include "core/tensor/vector_kernels.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace kdbg::tensor {
namespace {

using BlockWords = std::array<std::uint64_t, kBlockCells / 64>;

void requireSameShape(const Tensor& a, const Tensor& b) {
    if (!haveSameShape(a, b)) {
        fail("cannot compare '{}' ({}) with '{}' ({}): the shapes differ", printable(a.name), typeText(a),
             printable(b.name), typeText(b));
    }
}

bool isWideInteger(ElementType type) {
    return !isFloat(type) && bitsOf(type) == 64;
}

/// The largest of something so far, and the first cell or block that has it.
struct Leader {
    double value = -1;
    std::uint64_t place = 0;

    void offer(double candidate, std::uint64_t at) {
        if (candidate > value) {
            value = candidate;
            place = at;
        }
    }
};

struct Tally {
    std::uint64_t mismatches = 0;
    std::uint64_t unknown = 0;
    Leader absolute;
    Leader relative;
    Leader steps;
    Leader worst;

    void add(const Tally& later) {
        mismatches += later.mismatches;
        unknown += later.unknown;
        for (const auto leader : {&Tally::absolute, &Tally::relative, &Tally::steps, &Tally::worst}) {
            (this->*leader).offer((later.*leader).value, (later.*leader).place);
        }
    }
};

/// Vector kernels judge the blocks and rank their errors; whatever is reported is then worked out exactly.
class Comparer {
public:
    Comparer(const Tensor& a, const Tensor& b, const Tolerance& tolerance, double scale)
        : m_a(a), m_b(b), m_measure(a.type, b.type), m_tolerance(tolerance), m_scale(scale),
          m_limits{tolerance.relative, tolerance.absolute, m_measure.smallestNormal()},
          m_inFloats(fitsFloat(a.type) && fitsFloat(b.type) && scale == 1) {}

    Tally comparePage(std::uint64_t first, std::uint64_t count, const CellSet* near, CellSet& mismatched) const {
        if (near && near->count(first, first + count) == 0) {
            return {};
        }
        const Bytes a = m_a.unpacked(first, count);
        const Bytes b = m_b.unpacked(first, count);
        const bool masked = m_a.hasMissing() || m_b.hasMissing();
        Tally tally;
        for (std::uint64_t at = 0; at < count; at += kBlockCells) {
            const Block block{first + at, std::min(kBlockCells, count - at), a.data() + at * bytesOf(m_a.type()),
                              b.data() + at * bytesOf(m_b.type()), at + 2 * kBlockCells > count};
            if (!masked && m_a.type() == m_b.type() && m_scale == 1 &&
                std::memcmp(block.a, block.b, block.count * bytesOf(m_a.type())) == 0) {
                continue;
            }
            BlockWords words{};
            const BlockErrors errors = judge(block, words, tally);
            tally.absolute.offer(errors.absolute, block.first);
            tally.relative.offer(errors.relative, block.first);
            tally.steps.offer(errors.steps, block.first);
            tally.worst.offer(errors.worst, block.first);
            if (errors.worst >= 0) {
                mismatched.store(block.first, words);
                for (const std::uint64_t word : words) {
                    tally.mismatches += static_cast<std::uint64_t>(std::popcount(word));
                }
            }
        }
        return tally;
    }

    /// The cell of a block that leads in that error, with its exact value. Measuring exactly is slow, so the vector
    /// kernels first say which word's cells to measure.
    Leader leaderOfBlockAt(std::uint64_t first, Leader Tally::* leader, double BlockErrors::* error) const {
        const std::uint64_t count = std::min(kBlockCells, m_a.count() - first);
        const Bytes a = m_a.unpacked(first, count);
        const Bytes b = m_b.unpacked(first, count);
        const auto wordAt = [&](std::uint64_t at) {
            return Block{first + at, std::min<std::uint64_t>(64, count - at), a.data() + at * bytesOf(m_a.type()),
                         b.data() + at * bytesOf(m_b.type())};
        };
        BlockWords words{};
        Tally ignored;
        Leader word;
        for (std::uint64_t at = 0; at < count; at += 64) {
            word.offer(judge(wordAt(at), words, ignored).*error, at);
        }
        return measure(wordAt(word.place), words, leader == &Tally::steps).*leader;
    }

private:
    struct Block {
        std::uint64_t first;
        std::uint64_t count;
        const char* a;
        const char* b;
        /// No whole block follows it in memory.
        bool isLast = true;
    };

    bool isKnown(std::uint64_t cell) const { return m_a.isKnown(cell) && m_b.isKnown(cell); }

    BlockErrors judge(const Block& block, BlockWords& words, Tally& tally) const {
        return m_inFloats ? judgeAs<float>(block, words, tally) : judgeAs<double>(block, words, tally);
    }

    template <typename Number>
    BlockErrors judgeAs(const Block& block, BlockWords& words, Tally& tally) const {
        alignas(64) std::array<Number, kBlockCells> a; // NOLINT(*-member-init): decodeRun() fills it
        alignas(64) std::array<Number, kBlockCells> b; // NOLINT(*-member-init): decodeRun() fills it
        decodeRun(m_a.type(), block.a, std::span(a).first(block.count));
        decodeRun(m_b.type(), block.b, std::span(b).first(block.count));
        const std::size_t padded = (block.count + 63) / 64 * 64;
        std::fill(a.data() + block.count, a.data() + padded, 0);
        std::fill(b.data() + block.count, b.data() + padded, 0);
        for (std::size_t at = 0; m_scale != 1 && at < block.count; ++at) {
            b[at] = static_cast<Number>(b[at] * m_scale);
        }
        for (std::size_t at = 0; (m_a.hasMissing() || m_b.hasMissing()) && at < block.count; ++at) {
            if (!isKnown(block.first + at)) {
                a[at] = b[at] = 0;
                ++tally.unknown;
            }
        }
        BlockLimits limits = m_limits;
        if (!block.isLast) {
            const auto following = [](const char* codes, std::size_t bytes) {
                return std::string_view(codes + bytes, bytes);
            };
            limits.upcoming = {following(block.a, kBlockCells * bytesOf(m_a.type())),
                               following(block.b, kBlockCells * bytesOf(m_b.type()))};
        }
        BlockErrors errors = compareBlock(std::span<const Number>(a).first(padded), b.data(), limits, words.data());
        if (errors.unsure || isWideInteger(m_a.type()) || isWideInteger(m_b.type())) {
            const Tally exact = measure(block, words, false);
            errors.absolute = exact.absolute.value;
            errors.relative = exact.relative.value;
            errors.worst = exact.worst.value;
        }
        if (!isFloat(m_measure.coarser())) {
            errors.steps = errors.absolute;
        }
        return errors;
    }

    Tally measure(const Block& block, BlockWords& words, bool countsSteps) const {
        Tally tally;
        words.fill(0);
        for (std::size_t at = 0; at < block.count; ++at) {
            const std::uint64_t cell = block.first + at;
            const long double a = decodeExactly(m_a.type(), loadCode(m_a.type(), block.a, at));
            const long double b = decodeExactly(m_b.type(), loadCode(m_b.type(), block.b, at)) * m_scale;
            if (a == b || !isKnown(cell)) {
                continue;
            }
            const double error = m_measure.of(ErrorMetric::Absolute, a, b);
            if (!ErrorMeasure::agree(a, b, m_tolerance)) {
                words[at / 64] |= std::uint64_t{1} << (at % 64);
                tally.worst.offer(error, cell);
            }
            if (std::isfinite(error)) {
                tally.absolute.offer(error, cell);
                tally.relative.offer(b == 0 ? 0 : m_measure.of(ErrorMetric::Relative, a, b), cell);
                tally.steps.offer(countsSteps ? m_measure.of(ErrorMetric::Ulp, a, b) : 0, cell);
            }
        }
        return tally;
    }

    Cells m_a;
    Cells m_b;
    ErrorMeasure m_measure;
    Tolerance m_tolerance;
    double m_scale;
    BlockLimits m_limits;
    bool m_inFloats;
};

/// Has A's shape, and is missing wherever either side is.
Tensor derivedTensor(const Tensor& a, const Tensor& b, std::string name) {
    requireSameShape(a, b);
    Tensor result;
    result.name = std::move(name);
    result.shape = a.shape;
    result.known = a.known ? a.known : b.known;
    result.missing = a.known ? a.missing : b.missing;
    if (a.known && b.known) {
        const std::uint64_t cells = cellCount(a.shape);
        std::string both(a.known->read(0, (cells + 7) / 8).view());
        const Bytes other = b.known->read(0, both.size());
        result.missing = cells;
        for (std::size_t at = 0; at < both.size(); ++at) {
            const unsigned inside = at == cells / 8 ? (1U << (cells % 8)) - 1 : 0xff;
            const auto byte = static_cast<std::uint8_t>(static_cast<unsigned>(both[at] & other.data()[at]) & inside);
            both[at] = static_cast<char>(byte);
            result.missing -= static_cast<std::uint64_t>(std::popcount(byte));
        }
        result.known = makeBlob(std::move(both));
    }
    return result;
}

void fillErrors(const Cells& a, const Cells& b, ErrorMetric metric, std::uint64_t first, std::uint64_t count,
                char* out) {
    const ErrorMeasure measure(a.type(), b.type());
    const bool exactly = isWideInteger(a.type()) || isWideInteger(b.type());
    const Bytes aCodes = a.unpacked(first, count);
    const Bytes bCodes = b.unpacked(first, count);
    std::array<double, 256> x; // NOLINT(*-member-init): decodeRun() fills it
    std::array<double, 256> y; // NOLINT(*-member-init): decodeRun() fills it
    for (std::uint64_t start = 0; start < count; start += x.size()) {
        const std::size_t size = std::min(x.size(), count - start);
        decodeRun(a.type(), aCodes.data() + start * bytesOf(a.type()), std::span(x).first(size));
        decodeRun(b.type(), bCodes.data() + start * bytesOf(b.type()), std::span(y).first(size));
        for (std::size_t at = 0; at < size; ++at) {
            double error = x[at] - y[at];
            if (exactly) {
                error = measure.of(metric, decodeExactly(a.type(), loadCode(a.type(), aCodes.data(), start + at)),
                                   decodeExactly(b.type(), loadCode(b.type(), bCodes.data(), start + at)));
            } else if (!std::isfinite(error) || (metric == ErrorMetric::Ulp && error != 0)) {
                error = measure.of(metric, x[at], y[at]);
            } else if (metric != ErrorMetric::Difference && error != 0) {
                error = std::abs(metric == ErrorMetric::Relative ? error / y[at] : error);
            }
            const auto rounded = static_cast<float>(error);
            std::memcpy(out + (start + at) * sizeof rounded, &rounded, sizeof rounded);
        }
    }
}

} // namespace

std::optional<bool> Comparison::equal() const {
    return mismatches == 0 && unknown > 0 ? std::nullopt : std::optional(mismatches == 0);
}

bool haveSameShape(const Tensor& a, const Tensor& b) {
    const auto squeezed = [](Shape shape) {
        std::erase(shape, 1);
        return shape;
    };
    return squeezed(a.shape) == squeezed(b.shape);
}

Comparison compare(const Tensor& a, const Tensor& b, const CompareOptions& options, const Progress& progress) {
    requireSameShape(a, b);
    const Tolerance usual = defaultTolerance(a, b);
    Comparison result;
    result.tolerance = {options.relative.value_or(usual.relative), options.absolute.value_or(usual.absolute)};
    const Comparer comparer(a, b, result.tolerance, options.scale);
    result.cells = cellCount(a.shape);

    auto mismatched = std::make_shared<CellSet>(result.cells);
    std::vector<Tally> pages(pageCount(result.cells));
    forEachPage(result.cells, "Comparing", progress, [&](std::size_t page, auto first, auto count) {
        pages[page] = comparer.comparePage(first, count, options.near, *mismatched);
    });
    Tally all;
    for (const Tally& page : pages) {
        all.add(page);
    }
    const auto largest = [&](Leader Tally::* leader, double BlockErrors::* error) {
        return (all.*leader).value > 0
                   ? std::max(0.0, comparer.leaderOfBlockAt((all.*leader).place, leader, error).value)
                   : 0;
    };
    result.largestAbsolute = largest(&Tally::absolute, &BlockErrors::absolute);
    result.largestRelative = largest(&Tally::relative, &BlockErrors::relative);
    result.largestUlps = largest(&Tally::steps, &BlockErrors::steps);
    result.mismatches = all.mismatches;
    result.unknown = all.unknown;
    if (const auto first = mismatched->next(0)) {
        result.first = pairAt(a, b, *first);
        const Leader worst = comparer.leaderOfBlockAt(all.worst.place, &Tally::worst, &BlockErrors::worst);
        result.worst = pairAt(a, b, worst.value < 0 ? *first : worst.place);
    }
    result.mismatched = std::move(mismatched);
    return result;
}

CellPair pairAt(const Tensor& a, const Tensor& b, std::uint64_t cell) {
    requireSameShape(a, b);
    const Cells aCells(a);
    const Cells bCells(b);
    const ErrorMeasure measure(a.type, b.type);
    const long double x = decodeExactly(a.type, aCells.code(cell));
    const long double y = decodeExactly(b.type, bCells.code(cell));
    return {cell,
            cellIndex(a.shape, cell),
            static_cast<double>(x),
            static_cast<double>(y),
            aCells.text(cell),
            bCells.text(cell),
            measure.of(ErrorMetric::Absolute, x, y),
            measure.of(ErrorMetric::Relative, x, y),
            measure.of(ErrorMetric::Ulp, x, y)};
}

Tensor errorTensor(const Tensor& a, const Tensor& b, ErrorMetric metric) {
    constexpr std::array kNames{"difference", "absolute error", "relative error", "error in ULPs"};
    Tensor result = derivedTensor(a, b, kNames[static_cast<std::size_t>(metric)]);
    result.data = std::make_shared<ComputedBlob>(
        cellCount(a.shape), sizeof(float), [x = Cells(a), y = Cells(b), metric](auto first, auto count, char* out) {
            fillErrors(x, y, metric, first, count, out);
        });
    return result;
}

} // namespace kdbg::tensor
