#include "core/interpreter/agreement.h"

#include "core/base/parallel.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/floats.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"

#include <algorithm>
#include <atomic>

namespace kdbg::interpreter {
namespace {

constexpr std::uint64_t kCellsAtOnce = 1 << 14;
/// Errors are computed in floats, which round too.
constexpr double kErrorMargin = 1.01;
/// A difference beyond this share of the values' size is not called agreement, whatever the error.
constexpr double kWideDifference = 1.0 / 32;
/// The same, in steps of the type, where the error is infinite and so says nothing.
constexpr double kStepsWithoutBound = 8;
constexpr std::size_t kErrorSamples = 16;

/// A run of a tensor's cells in row-major order, as they are in memory.
struct Chunk {
    Chunk(const Memory& memory, std::uint64_t address, const tensor::Tensor& layout, std::uint64_t number)
        : first(number * kCellsAtOnce),
          extent({static_cast<std::int64_t>(std::min(kCellsAtOnce, tensor::cellCount(layout.shape) - first))}) {
        const std::uint64_t width = tensor::bytesOf(layout.type);
        addresses = {.base = static_cast<std::int64_t>(address + first * width),
                     .strides = {static_cast<std::int64_t>(width)}};
        if (!tensor::isRowMajor(layout)) {
            addresses = computedTile<std::int64_t>(extent.cells, [&](std::size_t cell) {
                std::uint64_t element = 0;
                std::uint64_t rest = first + cell;
                for (std::size_t axis = layout.shape.size(); axis-- > 0; rest /= layout.shape[axis]) {
                    element += rest % layout.shape[axis] * layout.strides[axis];
                }
                return address + element * width;
            });
        }
        tile = memory.load(addresses, integerTile(1), layout.type, extent, ir::OpId::None);
    }

    Tile sameCellsOf(const tensor::Cells& cells) const {
        return decoded(cells.type(), cells.unpacked(first, extent.cells).data(), extent.cells);
    }

    std::uint64_t first;
    Extent extent;
    Tile addresses;
    Tile tile;
};

std::uint64_t chunksOf(const tensor::Tensor& tensor) {
    return (tensor::cellCount(tensor.shape) + kCellsAtOnce - 1) / kCellsAtOnce;
}

struct ChunkAgreement : Agreement {
    /// A bit for each cell; empty if none is set.
    std::vector<std::uint64_t> mismatched;
    std::uint64_t first = 0;
    std::uint64_t worst = 0;
    double worstDistance = -1;
    std::vector<double> errors;
};

template <typename T>
class ChunkJudge {
public:
    ChunkJudge(const Chunk& chunk, const Tile& reference, ElementType element, const AgreementOptions& options)
        : m_chunk(chunk), m_own(chunk.tile, chunk.extent), m_reference(reference, chunk.extent),
          m_bits(tensor::bitsOf(element)), m_options(options),
          m_step(tensor::isFloat(element) ? 2 * roundoffOf(element) : 0) {}

    /// `isStored` is empty if every cell counts.
    ChunkAgreement judge(const std::vector<bool>& isStored) && {
        measureSize();
        for (std::size_t cell = 0; cell < m_chunk.extent.cells; ++cell) {
            const bool isMarked = m_own.marks[cell] != Mark::None || m_reference.marks[cell] != Mark::None;
            if (isStored.empty() || isStored[cell] || isMarked) {
                ++m_result.comparison.cells;
                if (isMarked || m_own.values[cell] != m_reference.values[cell]) {
                    judgeCell(cell);
                }
            }
        }
        for (std::size_t cell = 0; cell < m_chunk.extent.cells; cell += (m_chunk.extent.cells / kErrorSamples) | 1U) {
            if (m_own.errors[cell] > 0 && m_size > 0) {
                m_result.errors.push_back(m_own.errors[cell] / m_size);
            }
        }
        return std::move(m_result);
    }

private:
    void measureSize() {
        double sum = 0;
        double count = 0;
        for (std::size_t cell = 0; (m_chunk.tile.errors || m_options.computedIn) && cell < m_chunk.extent.cells;
             ++cell) {
            const double size = std::abs(static_cast<double>(m_reference.values[cell]));
            if (m_own.errors[cell] + m_reference.errors[cell] > 0 && std::isfinite(size)) {
                sum += size;
                ++count;
            }
        }
        m_size = count > 0 ? sum / count : 0;
    }

    double distanceAt(std::size_t cell) const {
        if constexpr (std::is_integral_v<T>) {
            const std::int64_t gap =
                triton::evaluate(triton::Op::SubI, m_own.values[cell], m_reference.values[cell], m_bits);
            return std::abs(static_cast<double>(gap));
        } else {
            return distanceBetween(m_own.values[cell], m_reference.values[cell]);
        }
    }

    double believableDistance(double size, double error) const {
        const double around = std::max(size, m_size);
        if (std::isinf(error)) {
            return std::min(kStepsWithoutBound * m_step, kWideDifference) * around;
        }
        return (std::is_integral_v<T> ? 1 : m_step * size) + kWideDifference * around;
    }

    void judgeCell(std::size_t cell) {
        const Mark mark = m_own.marks[cell];
        if (isUnknown(mark)) {
            ++m_result.comparison.unknown;
            m_result.whyUnknown = std::max(m_result.whyUnknown, mark);
            return;
        }
        const double distance = distanceAt(cell);
        if (const Mark other = m_reference.marks[cell]; isUnknown(other) || (other != Mark::None && distance != 0)) {
            ++m_result.comparison.unknown;
            return;
        }
        const double size = std::abs(static_cast<double>(m_reference.values[cell]));
        if (distance == 0) {
            return;
        }
        ++m_result.unequal;
        tensor::Comparison& comparison = m_result.comparison;
        if (std::isfinite(distance)) {
            comparison.largestAbsolute = std::max(comparison.largestAbsolute, distance);
            comparison.largestRelative = std::max(comparison.largestRelative, size > 0 ? distance / size : 0);
        }
        const double error = m_own.errors[cell] + m_reference.errors[cell];
        // Some instructions flush subnormal numbers to zero.
        const double flushed = std::is_same_v<T, float> && error > 0 ? std::numeric_limits<float>::min() : 0;
        const double finiteSize = std::isfinite(size) ? size : 0;
        const double granted = m_options.tolerance.absolute + m_options.tolerance.relative * finiteSize + flushed;
        const double allowed = granted + error * kErrorMargin;
        if (distance <= allowed) {
            m_result.unjudged += distance > granted + believableDistance(finiteSize, error) ? 1 : 0;
        } else if (mark != Mark::None) {
            ++m_result.undefined;
            m_result.whyUndefined = std::max(m_result.whyUndefined, mark);
        } else {
            if (comparison.mismatches++ == 0) {
                m_result.allowed = allowed - flushed;
                m_result.first = m_chunk.first + cell;
                m_result.mismatched.resize((m_chunk.extent.cells + 63) / 64);
            }
            m_result.mismatched[cell / 64] |= std::uint64_t{1} << (cell % 64);
            m_result.worst = distance > m_result.worstDistance ? m_chunk.first + cell : m_result.worst;
            m_result.worstDistance = std::max(m_result.worstDistance, distance);
        }
    }

    const Chunk& m_chunk;
    CellReader<T> m_own;
    CellReader<T> m_reference;
    int m_bits;
    const AgreementOptions& m_options;
    double m_step;
    /// The mean size of the reference's cells where ours have errors.
    double m_size = 0;
    ChunkAgreement m_result;
};

tensor::CellPair pairOf(const Memory& memory, std::uint64_t address, const tensor::Tensor& reference,
                        const AgreementOptions& options, std::uint64_t cell) {
    const std::uint64_t number = cell / kCellsAtOnce;
    const Chunk chunk(memory, address, reference, number);
    const Tile theirs = options.computedIn ? Chunk(*options.computedIn, address, reference, number).tile
                                           : chunk.sameCellsOf(tensor::Cells(reference));
    const auto chunkOf = [&](const Tile& tile) { return tensorOf(tile, reference.type, chunk.extent); };
    tensor::CellPair pair = tensor::pairAt(chunkOf(chunk.tile), chunkOf(theirs), cell % kCellsAtOnce);
    pair.cell = cell;
    pair.index = tensor::cellIndex(reference.shape, cell);
    return pair;
}

void appendCells(const Tile& tile, ElementType element, const Extent& extent, std::string& codes,
                 std::string& isKnown) {
    codes += codesIn(encoded(tile, element, extent), element, extent);
    const Lanes<Mark> marks = tile.marks.lanes<Mark>(extent.cells);
    isKnown.append(extent.cells, 1);
    for (std::size_t cell = 0; tile.marks && cell < extent.cells; ++cell) {
        isKnown[isKnown.size() - extent.cells + cell] = isUnknown(marks[cell]) ? 0 : 1;
    }
}

tensor::Tensor tensorOfCells(ElementType element, const Shape& shape, std::string codes, const std::string& isKnown) {
    const auto missing = static_cast<std::uint64_t>(std::ranges::count(isKnown, 0));
    return {.type = element,
            .shape = shape,
            .data = makeBlob(std::move(codes)),
            .known = missing > 0 ? tensor::packMask(isKnown) : nullptr,
            .missing = missing};
}

} // namespace

Agreement compareMemory(const Memory& memory, std::uint64_t address, const tensor::Tensor& reference,
                        const AgreementOptions& options, const Progress& progress) {
    const tensor::Cells cells(reference);
    auto mismatched = std::make_shared<tensor::CellSet>(cells.count());
    std::vector<ChunkAgreement> parts(chunksOf(reference));
    std::atomic<std::size_t> done = 0;
    std::mutex mutex;
    parallelFor(parts.size(), [&](std::size_t number) {
        const Chunk chunk(memory, address, reference, number);
        const Tile theirs =
            options.computedIn ? Chunk(*options.computedIn, address, reference, number).tile : chunk.sameCellsOf(cells);
        std::vector<bool> isStored;
        for (const Memory* run : {&memory, options.computedIn}) {
            if (options.isPartial && run) {
                run->flagStoredCells(chunk.addresses, reference.type, chunk.extent, isStored);
            }
        }
        ChunkAgreement& part = parts[number] = withHeldType(reference.type, [&]<typename T>(T) {
            return ChunkJudge<T>(chunk, theirs, reference.type, options).judge(isStored);
        });
        const std::scoped_lock lock(mutex);
        if (!part.mismatched.empty()) {
            mismatched->store(chunk.first, std::exchange(part.mismatched, {}));
        }
        progress.report("Comparing outputs", static_cast<double>(++done) / static_cast<double>(parts.size()));
    });

    Agreement all{{.tolerance = options.tolerance, .mismatched = std::move(mismatched)}};
    tensor::Comparison& comparison = all.comparison;
    std::vector<double> errors;
    for (const ChunkAgreement& part : parts) {
        if (comparison.mismatches == 0 && part.comparison.mismatches > 0) {
            comparison.first = pairOf(memory, address, reference, options, part.first);
            all.allowed = part.allowed;
        }
        comparison.cells += part.comparison.cells;
        comparison.mismatches += part.comparison.mismatches;
        comparison.unknown += part.comparison.unknown;
        comparison.largestAbsolute = std::max(comparison.largestAbsolute, part.comparison.largestAbsolute);
        comparison.largestRelative = std::max(comparison.largestRelative, part.comparison.largestRelative);
        all.unequal += part.unequal;
        all.undefined += part.undefined;
        all.unjudged += part.unjudged;
        all.whyUnknown = std::max(all.whyUnknown, part.whyUnknown);
        all.whyUndefined = std::max(all.whyUndefined, part.whyUndefined);
        errors.insert(errors.end(), part.errors.begin(), part.errors.end());
    }
    if (comparison.mismatches > 0) {
        comparison.worst = pairOf(memory, address, reference, options,
                                  std::ranges::max(parts, {}, &ChunkAgreement::worstDistance).worst);
    }
    std::ranges::sort(errors);
    all.typicalError = errors.empty() ? 0 : errors[errors.size() / 2];
    return all;
}

tensor::Tensor tensorAt(const Memory& memory, std::uint64_t address, const tensor::Tensor& like) {
    std::string codes;
    std::string isKnown;
    for (std::uint64_t number = 0; number < chunksOf(like); ++number) {
        const Chunk chunk(memory, address, like, number);
        appendCells(chunk.tile, like.type, chunk.extent, codes, isKnown);
    }
    return tensorOfCells(like.type, like.shape, std::move(codes), isKnown);
}

tensor::Tensor tensorOf(const Tile& tile, ElementType element, const Extent& extent) {
    std::string codes;
    std::string isKnown;
    appendCells(tile, element, extent, codes, isKnown);
    return tensorOfCells(element, extent.shape, std::move(codes), isKnown);
}

} // namespace kdbg::interpreter
