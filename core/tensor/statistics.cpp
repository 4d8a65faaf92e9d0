#include "core/tensor/statistics.h"

#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/pages.h"
#include "core/tensor/vector_kernels.h"

#include <array>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>

namespace kdbg::tensor {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Hands `use` the page's values a block at a time. Missing cells, and the padding to a multiple of 64, are NaN.
/// Returns how many of those NaNs there were: the missing, then the padding.
template <typename Use>
std::pair<std::uint64_t, std::uint64_t> forEachBlock(const Cells& cells, std::uint64_t first, std::uint64_t count,
                                                     Use use) {
    const Bytes codes = cells.unpacked(first, count);
    std::array<double, kBlockCells> values; // NOLINT(*-member-init): decodeRun() fills it
    std::uint64_t missing = 0;
    std::uint64_t padding = 0;
    for (std::uint64_t at = 0; at < count; at += kBlockCells) {
        const std::size_t size = std::min(kBlockCells, count - at);
        decodeRun(cells.type(), codes.data() + at * bytesOf(cells.type()), std::span(values).first(size));
        for (std::size_t cell = 0; cells.hasMissing() && cell < size; ++cell) {
            if (!cells.isKnown(first + at + cell)) {
                values[cell] = kNan;
                ++missing;
            }
        }
        padding = (64 - size % 64) % 64;
        std::ranges::fill(std::span(values).subspan(size, padding), kNan);
        use(std::span<const double>(values).first(size + padding));
    }
    return {missing, padding};
}

/// A broadcast tensor without its repeats.
struct DistinctCells {
    Cells cells;
    /// How many of the tensor's cells each stands for.
    std::uint64_t copies = 1;
};

DistinctCells distinctCellsOf(Tensor tensor) {
    validate(tensor);
    std::uint64_t copies = 1;
    for (std::size_t axis = 0; !tensor.known && axis < tensor.strides.size(); ++axis) {
        if (tensor.strides[axis] == 0 && tensor.shape[axis] > 1) {
            copies *= static_cast<std::uint64_t>(std::exchange(tensor.shape[axis], 1));
        }
    }
    return {Cells(tensor), copies};
}

struct Totals {
    BlockSummary summary{.minimum = std::numeric_limits<double>::infinity(),
                         .maximum = -std::numeric_limits<double>::infinity()};
    std::uint64_t missing = 0;

    void add(const BlockSummary& block) {
        summary.nans += block.nans;
        summary.positiveInfinities += block.positiveInfinities;
        summary.negativeInfinities += block.negativeInfinities;
        summary.zeros += block.zeros;
        summary.minimum = std::min(summary.minimum, block.minimum);
        summary.maximum = std::max(summary.maximum, block.maximum);
        summary.sum += block.sum;
    }
};

} // namespace

Statistics statisticsOf(const Tensor& tensor, const Progress& progress) {
    const auto [cells, copies] = distinctCellsOf(tensor);
    // Adding the pages in order keeps the mean the same from run to run.
    std::vector<Totals> pages(pageCount(cells.count()));
    forEachPage(cells.count(), "Reading values", progress, [&](std::size_t page, auto first, auto count) {
        Totals totals;
        const auto [missing, padding] =
            forEachBlock(cells, first, count, [&](auto values) { totals.add(summariseBlock(values)); });
        totals.summary.nans -= missing + padding;
        totals.missing = missing;
        pages[page] = totals;
    });
    Totals all;
    for (const Totals& page : pages) {
        all.add(page.summary);
        all.missing += page.missing;
    }
    Statistics result;
    result.nans = all.summary.nans;
    result.positiveInfinities = all.summary.positiveInfinities;
    result.negativeInfinities = all.summary.negativeInfinities;
    result.missing = all.missing;
    result.zeros = all.summary.zeros;
    result.finite =
        cells.count() - result.nans - result.positiveInfinities - result.negativeInfinities - result.missing;
    if (result.finite > 0) {
        result.minimum = all.summary.minimum;
        result.maximum = all.summary.maximum;
        result.mean = all.summary.sum / static_cast<double>(result.finite);
    }
    for (std::uint64_t* count :
         {&result.finite, &result.nans, &result.positiveInfinities, &result.negativeInfinities, &result.zeros}) {
        *count *= copies;
    }
    return result;
}

Histogram histogramOf(const Tensor& tensor, double low, double high, std::size_t bins, const Progress& progress) {
    const auto [cells, copies] = distinctCellsOf(tensor);
    bins = std::max<std::size_t>(bins, 1);
    Histogram all{low, high, std::vector<std::uint64_t>(bins)};
    // Halving first keeps the widest range of f64 finite.
    const double halfRange = high / 2 - low / 2;
    const double scale = halfRange > 0 ? static_cast<double>(bins) / halfRange : 0;
    const auto lastBin = static_cast<double>(bins - 1);
    std::mutex adding;
    forEachPage(cells.count(), "Counting values", progress, [&](std::size_t /*page*/, auto first, auto count) {
        Histogram page{low, high, std::vector<std::uint64_t>(bins)};
        forEachBlock(cells, first, count, [&](std::span<const double> values) {
            for (const double value : values) {
                if (value >= low && value <= high && std::isfinite(value)) {
                    page.bins[static_cast<std::size_t>(std::min(lastBin, (value / 2 - low / 2) * scale))] += copies;
                } else if (std::isfinite(value)) {
                    (value < low ? page.below : page.above) += copies;
                }
            }
        });
        const std::scoped_lock lock(adding);
        std::ranges::transform(all.bins, page.bins, all.bins.begin(), std::plus());
        all.below += page.below;
        all.above += page.above;
    });
    return all;
}

double Histogram::quantile(double fraction) const {
    const std::uint64_t total = std::accumulate(bins.begin(), bins.end(), below + above);
    double wanted = fraction * static_cast<double>(total) - static_cast<double>(below);
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        const auto count = static_cast<double>(bins[bin]);
        if (wanted <= count && (count > 0 || wanted < 0)) {
            const double within = count > 0 ? std::max(wanted, 0.0) / count : 0;
            return std::lerp(low, high, (static_cast<double>(bin) + within) / static_cast<double>(bins.size()));
        }
        wanted -= count;
    }
    return high;
}

} // namespace kdbg::tensor
