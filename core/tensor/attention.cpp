#include "core/tensor/attention.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/tensor/cells.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/shape.h"
#include "core/tensor/statistics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <ranges>

namespace kdbg::tensor {
namespace {

/// Checking takes some seconds at this size.
constexpr std::uint64_t kMostScores = std::uint64_t{1} << 27;

std::int64_t fromEnd(const Shape& shape, std::size_t back) {
    return back < shape.size() ? shape[shape.size() - 1 - back] : 1;
}

/// The matrices of a tensor, by their number in the batch of the scores.
class Matrices {
public:
    Matrices(const Tensor& tensor, const Shape& scores, std::int64_t rows, std::int64_t columns)
        : m_cells(tensor), m_batch(scores.begin(), scores.end() - 2) {
        const Shape& shape = tensor.shape;
        bool fits = fromEnd(shape, 0) == columns &&
                    (fromEnd(shape, 1) == rows || (tensor.type == ElementType::I1 && fromEnd(shape, 1) == 1));
        for (std::size_t back = 2; back < shape.size(); ++back) {
            fits = fits && fromEnd(shape, back) > 0 && fromEnd(scores, back) % fromEnd(shape, back) == 0;
        }
        if (!fits) {
            fail("'{}' is {}, where scores of {} need matrices of {}x{}", printable(tensor.name), shapeText(shape),
                 shapeText(scores), rows, columns);
        }
    }

    const Cells& cells() const { return m_cells; }

    std::uint64_t firstCell(std::uint64_t batch, std::int64_t row) const {
        const Shape& shape = m_cells.shape();
        const Shape place = cellIndex(m_batch, batch);
        Shape index(shape.size());
        for (std::size_t back = 2; back < std::min(shape.size(), m_batch.size() + 2); ++back) {
            // Several heads of queries may share one of keys and values.
            index[shape.size() - 1 - back] =
                fromEnd(place, back - 2) * fromEnd(shape, back) / fromEnd(m_batch, back - 2);
        }
        return cellNumber(shape, index) + static_cast<std::uint64_t>(row % fromEnd(shape, 1) * fromEnd(shape, 0));
    }

    std::vector<double> matrix(std::uint64_t batch) const {
        const auto count = static_cast<std::size_t>(fromEnd(m_cells.shape(), 0) * fromEnd(m_cells.shape(), 1));
        checkRoomFor(count * sizeof(double));
        std::vector<double> values(count);
        m_cells.read(firstCell(batch, 0), values);
        return values;
    }

private:
    Cells m_cells;
    Shape m_batch;
};

class Scorer {
public:
    explicit Scorer(const Attention& attention)
        : m_shape(shapeOfScores(attention)), m_depth(fromEnd(attention.query.shape, 0)),
          m_scale(attention.scale.value_or(1 / std::sqrt(static_cast<double>(m_depth)))),
          m_query(attention.query, m_shape, queries(), m_depth), m_key(attention.key, m_shape, keys(), m_depth) {}

    const Shape& shape() const { return m_shape; }
    double scale() const { return m_scale; }
    std::int64_t queries() const { return fromEnd(m_shape, 1); }
    std::int64_t keys() const { return fromEnd(m_shape, 0); }
    std::uint64_t batches() const { return cellCount(m_shape) / static_cast<std::uint64_t>(queries() * keys()); }

    /// Calls `take(query, its scores)` for each row of one matrix, on all processors.
    void forEachRow(std::uint64_t batch,
                    const std::function<void(std::int64_t, const std::vector<double>&)>& take) const {
        const std::vector<double> query = m_query.matrix(batch);
        const std::vector<double> key = m_key.matrix(batch);
        parallelFor(static_cast<std::size_t>(queries()), [&](std::size_t at) {
            const auto row = query.begin() + static_cast<std::int64_t>(at) * m_depth;
            std::vector<double> scores;
            for (auto column = key.begin(); column != key.end(); column += m_depth) {
                scores.push_back(m_scale * std::inner_product(row, row + m_depth, column, 0.0));
            }
            take(static_cast<std::int64_t>(at), scores);
        });
    }

private:
    static Shape shapeOfScores(const Attention& attention) {
        for (const Tensor* one : {&attention.query, &attention.key, &attention.value, &attention.output}) {
            if (one->shape.size() < 2 || cellCount(one->shape) == 0 || one->missing > 0) {
                fail("'{}' ({}) is no whole matrix", printable(one->name), typeText(*one));
            }
        }
        Shape shape = attention.query.shape;
        shape.back() = fromEnd(attention.key.shape, 1);
        if (checkedCellCount(shape).value_or(kMostScores + 1) > kMostScores) {
            fail("scores of {} are more than the limit of 2^27; give a part of the batch", shapeText(shape));
        }
        return shape;
    }

    Shape m_shape;
    std::int64_t m_depth;
    double m_scale;
    Matrices m_query;
    Matrices m_key;
};

Tensor readAs(MaskReading reading, const Attention& attention, const Shape& scores) {
    const Tensor& given = attention.mask;
    const Bytes bytes = (isRowMajor(given) ? given : compacted(given)).data->readAll();
    Shape shape = given.shape;
    const bool hasShape = fromEnd(shape, 0) == fromEnd(scores, 0) && fromEnd(shape, 1) == fromEnd(scores, 1);
    if (given.type != ElementType::I1 && !hasShape) {
        const auto matrix = static_cast<std::uint64_t>(fromEnd(scores, 0) * fromEnd(scores, 1));
        const bool isShared =
            bytes.size() * 8 < cellCount(scores) || (bytes.size() == matrix && cellCount(scores) != 8 * matrix);
        shape = Shape(isShared ? scores.end() - 2 : scores.begin(), scores.end());
    }
    std::string flags(cellCount(shape), '\0');
    std::string known(flags.size(), '\0');
    for (std::size_t cell = 0; cell < flags.size(); ++cell) {
        const std::size_t byte = reading == MaskReading::ByteWide ? cell : cell / 8;
        const std::array<std::size_t, 3> bit{cell % 8, 7 - cell % 8, 0};
        known[cell] = byte < bytes.size() ? 1 : 0;
        flags[cell] =
            static_cast<char>(known[cell] != 0 ? bytes.data()[byte] >> bit[static_cast<std::size_t>(reading)] & 1 : 0);
    }
    const auto inOrder = [&](std::string data) {
        return compacted(
            permuted({given.name, ElementType::I1, false, shape, {}, makeBlob(std::move(data))}, attention.maskAxes));
    };
    const auto missing = static_cast<std::uint64_t>(std::ranges::count(known, 0));
    Tensor mask = inOrder(std::move(flags));
    mask.known = missing > 0 ? packMask(inOrder(std::move(known)).data->readAll().view()) : nullptr;
    mask.missing = missing;
    return mask;
}

/// The largest difference between the row of the output and what these scores and this row of the mask give.
double errorOfRow(const std::vector<double>& scores, const std::vector<double>& kept, const std::vector<double>& value,
                  std::span<const double> output) {
    double largest = -HUGE_VAL;
    for (std::size_t key = 0; key < scores.size(); ++key) {
        largest = kept[key] != 0 ? std::max(largest, scores[key]) : largest;
    }
    // With every key masked, compilers give zeros, NaNs or the mean of V.
    const bool isEmpty = std::ranges::count(kept, 0) == std::ssize(kept);
    if (isEmpty && std::ranges::all_of(output, [](double cell) { return cell == 0 || std::isnan(cell); })) {
        return 0;
    }
    std::vector<double> sums(output.size());
    double total = 0;
    for (std::size_t key = 0; key < scores.size(); ++key) {
        if (kept[key] == 0 && !isEmpty) {
            continue;
        }
        const double weight = isEmpty ? 1 : std::exp(scores[key] - largest);
        total += weight;
        for (std::size_t column = 0; column < sums.size(); ++column) {
            sums[column] += weight * value[key * sums.size() + column];
        }
    }
    double error = 0;
    for (std::size_t column = 0; column < sums.size(); ++column) {
        const double difference = std::abs(sums[column] / total - output[column]);
        error = std::max(error, std::isnan(difference) ? HUGE_VAL : difference);
    }
    return error;
}

/// Wide enough for TF32 and for a kernel that rounds its weights to the inputs' type.
double toleranceOf(const Attention& attention) {
    double relative = 2e-3;
    for (const ElementType type : {attention.query.type, attention.value.type, attention.output.type}) {
        relative = std::max(relative, bitsOf(type) <= 8 ? 0.1 : 0.0);
        relative = std::max({relative, type == ElementType::BF16 ? 2e-2 : 0, type == ElementType::F16 ? 5e-3 : 0});
    }
    const Statistics values = statisticsOf(attention.value);
    return relative * std::max(std::abs(values.minimum.value_or(0)), std::abs(values.maximum.value_or(0)));
}

} // namespace

std::string_view nameOf(MaskReading reading) {
    constexpr std::array kNames{"low bit first", "high bit first", "byte-wide"};
    return kNames[static_cast<std::size_t>(reading)];
}

std::optional<bool> MaskCheck::reproduces(const MaskTrial& trial) const {
    return trial.wrongRows == 0 && trial.checkedRows < rows ? std::nullopt : std::optional(trial.wrongRows == 0);
}

std::string MaskCheck::verdict() const {
    std::vector<std::string_view> names;
    for (const MaskTrial& trial : trials) {
        if (reproduces(trial) == true) {
            names.push_back(nameOf(trial.reading));
        }
    }
    if (names.empty()) {
        return fmt::format("No reading of the mask reproduces the output, with a scale of {:g}.", scale);
    }
    return fmt::format("The mask read {} reproduces the output{}.", fmt::join(names, " or "),
                       names.size() > 1 ? ", so these values cannot tell which the kernel does" : "");
}

MaskCheck checkMask(const Attention& attention, const Progress& progress) {
    const Scorer scorer(attention);
    const std::int64_t width = fromEnd(attention.value.shape, 0);
    const Matrices values(attention.value, scorer.shape(), scorer.keys(), width);
    const Matrices outputs(attention.output, scorer.shape(), scorer.queries(), width);
    MaskCheck check{
        {}, scorer.batches() * static_cast<std::uint64_t>(scorer.queries()), scorer.scale(), toleranceOf(attention)};
    if (attention.mask.missing > 0 || isFloat(attention.mask.type)) {
        fail("'{}' ({}) is no whole mask of bits or bytes", printable(attention.mask.name), typeText(attention.mask));
    }
    std::vector<Matrices> masks;
    for (const MaskReading reading : {MaskReading::LowBitFirst, MaskReading::HighBitFirst, MaskReading::ByteWide}) {
        check.trials.push_back({reading, readAs(reading, attention, scorer.shape())});
        masks.emplace_back(check.trials.back().mask, scorer.shape(), scorer.queries(), scorer.keys());
    }
    std::mutex mutex;
    for (std::uint64_t batch = 0; batch < scorer.batches(); ++batch) {
        progress.report("Computing attention", static_cast<double>(batch) / static_cast<double>(scorer.batches()));
        const std::vector<double> value = values.matrix(batch);
        const std::vector<double> output = outputs.matrix(batch);
        scorer.forEachRow(batch, [&](std::int64_t row, const std::vector<double>& scores) {
            std::vector<double> kept(scores.size());
            std::vector<std::uint8_t> known(scores.size());
            for (std::size_t at = 0; at < masks.size(); ++at) {
                masks[at].cells().readKnown(masks[at].firstCell(batch, row), known);
                if (std::ranges::count(known, 0) > 0) {
                    continue;
                }
                masks[at].cells().read(masks[at].firstCell(batch, row), kept);
                const auto first = output.begin() + row * width;
                const double error = errorOfRow(scores, kept, value, {first, first + width});
                const std::scoped_lock lock(mutex);
                MaskTrial& trial = check.trials[at];
                ++trial.checkedRows;
                trial.wrongRows += error > check.tolerance ? 1 : 0;
                trial.largestError = std::max(trial.largestError, error);
            }
        });
    }
    return check;
}

Tensor attentionScores(const Attention& attention) {
    const Scorer scorer(attention);
    std::vector<float> all(cellCount(scorer.shape()));
    for (std::uint64_t batch = 0; batch < scorer.batches(); ++batch) {
        scorer.forEachRow(batch, [&](std::int64_t row, const std::vector<double>& scores) {
            const std::int64_t first = (static_cast<std::int64_t>(batch) * scorer.queries() + row) * scorer.keys();
            std::ranges::transform(scores, all.begin() + first, [](double score) { return static_cast<float>(score); });
        });
    }
    return {.name = "scores",
            .shape = scorer.shape(),
            .data = makeBlob(std::string(reinterpret_cast<const char*>(all.data()), all.size() * sizeof(float)))};
}

Tensor permuted(Tensor tensor, const Shape& axes) {
    Shape sorted = axes;
    std::ranges::sort(sorted);
    if (axes.empty() || tensor.known || !std::ranges::equal(sorted, std::views::iota(0L, std::ssize(tensor.shape)))) {
        return tensor;
    }
    const Shape shape = tensor.shape;
    const Shape strides = tensor.strides = stridesOf(tensor);
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        tensor.shape[axis] = shape[static_cast<std::size_t>(axes[axis])];
        tensor.strides[axis] = strides[static_cast<std::size_t>(axes[axis])];
    }
    return tensor;
}

} // namespace kdbg::tensor
