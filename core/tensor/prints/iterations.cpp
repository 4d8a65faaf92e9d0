#include "core/tensor/prints/iterations.h"

#include "core/tensor/shape.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace kdbg::tensor {
namespace {

constexpr std::size_t kWarp = 32;
constexpr std::size_t kUsualThreads = 128;
constexpr std::size_t kMostThreads = 1024;

bool isInLockstep(std::span<const std::uint64_t> values, std::size_t repeat) {
    for (std::size_t at = 0; at < values.size(); ++at) {
        if (values[at] != values[at - at % repeat]) {
            return false;
        }
    }
    return values.size() % repeat == 0;
}

/// Equal values that arrived one after another, as most copies do.
struct Run {
    std::uint64_t value = 0;
    std::size_t first = 0;
    std::size_t count = 0;
};

/// Calls `take` with the runs of each value, in the order of their arrival.
template <typename Take>
void forEachValue(std::span<const std::uint64_t> values, std::vector<Run>& runs, Take take) {
    runs.clear();
    for (std::size_t at = 0; at < values.size(); ++at) {
        if (runs.empty() || runs.back().value != values[at]) {
            runs.push_back({values[at], at});
        }
        ++runs.back().count;
    }
    std::ranges::sort(runs, {}, [](const Run& run) { return std::pair(run.value, run.first); });
    for (auto begin = runs.begin(); begin != runs.end();) {
        const auto end = std::find_if(begin, runs.end(), [&](const Run& run) { return run.value != begin->value; });
        take(std::span<const Run>(begin, end));
        begin = end;
    }
}

/// Warps drift apart, so the copies of one iteration need not be neighbours. Of each value, the first and then every
/// `repeat`th arrival opens an iteration. Returns the positions of those arrivals.
std::vector<std::size_t> openingArrivals(std::span<const std::uint64_t> values, std::size_t repeat,
                                         CellHistories::Doubts& doubts) {
    std::vector<std::size_t> openers;
    std::vector<Run> scratch;
    forEachValue(values, scratch, [&](std::span<const Run> runs) {
        std::size_t arrived = 0;
        for (const Run& run : runs) {
            for (std::size_t at = (repeat - arrived % repeat) % repeat; at < run.count; at += repeat) {
                openers.push_back(run.first + at);
            }
            arrived += run.count;
        }
        doubts.leftOver = doubts.leftOver || arrived % repeat != 0;
        doubts.order = doubts.order || (arrived > repeat && runs.size() > 1);
    });
    std::ranges::sort(openers);
    return openers;
}

/// How often each value of each cell arrived.
struct RepeatEvidence {
    std::size_t divisor = 0;
    std::size_t most = 0;
    std::size_t values = 0;
    std::size_t repeatedValues = 0;
    bool varies = false;
    bool uneven = false;

    void add(std::span<const std::uint64_t> history, std::vector<Run>& scratch) {
        forEachValue(history, scratch, [&](std::span<const Run> runs) {
            std::size_t count = 0;
            for (const Run& run : runs) {
                count += run.count;
            }
            divisor = std::gcd(divisor, count);
            most = std::max(most, count);
            ++values;
            repeatedValues += count > 1 ? 1 : 0;
            varies = varies || count < history.size();
        });
    }

    bool rulesOutCopies() const { return divisor % 2 == 1 && values >= 4096 && repeatedValues * 2 <= values; }
};

} // namespace

CellHistories::CellHistories(const PrintedLabel& label, const PrintedSeries& series, const Shape& shape) {
    const std::size_t rank = shape.size();
    std::vector<std::uint32_t> cellOf(series.values.size());
    m_starts.resize(cellCount(shape) + 1);
    for (std::size_t at = 0; at < cellOf.size(); ++at) {
        std::int64_t cell = 0;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            const std::int64_t index = series.indices[at * rank + axis];
            const bool afterGap = !label.gaps.empty() && label.gaps[axis] >= 0 && index > label.gaps[axis];
            cell = cell * shape[axis] + index + (afterGap ? shape[axis] - label.extent[axis] : 0);
        }
        cellOf[at] = static_cast<std::uint32_t>(cell);
        ++m_starts[cellOf[at]];
    }
    // A counting sort, filled from the back so that each end moves down to its start.
    std::partial_sum(m_starts.begin(), m_starts.end(), m_starts.begin());
    m_values.resize(cellOf.size());
    for (std::size_t at = cellOf.size(); at-- > 0;) {
        m_values[--m_starts[cellOf[at]]] = series.values[at];
    }
}

std::size_t CellHistories::longest() const {
    std::size_t most = 0;
    for (std::size_t cell = 0; cell < cells(); ++cell) {
        most = std::max(most, of(cell).size());
    }
    return most;
}

CellHistories::Doubts CellHistories::dropCopies(std::uint32_t repeat) {
    Doubts doubts;
    if (repeat <= 1) {
        return doubts;
    }
    std::size_t kept = 0;
    for (std::size_t cell = 0; cell < cells(); ++cell) {
        const auto values = of(cell);
        m_starts[cell] = kept;
        if (isInLockstep(values, repeat)) {
            for (std::size_t at = 0; at < values.size(); at += repeat) {
                m_values[kept++] = values[at];
            }
        } else {
            for (const std::size_t at : openingArrivals(values, repeat, doubts)) {
                m_values[kept++] = values[at];
            }
        }
    }
    m_starts.back() = kept;
    return doubts;
}

RepeatGuess guessRepeat(std::span<const CellHistories> programs) {
    RepeatEvidence evidence;
    std::vector<Run> scratch;
    for (const CellHistories& program : programs) {
        for (std::size_t cell = 0; cell < program.cells() && !evidence.rulesOutCopies(); ++cell) {
            evidence.add(program.of(cell), scratch);
            evidence.uneven = evidence.uneven || program.of(cell).size() != program.of(0).size();
        }
    }
    const std::size_t cells = programs[0].cells();
    // Copies come in powers of two. Where lines are lost, they show only as values that mostly repeat.
    std::size_t copies = std::size_t{1} << std::countr_zero(evidence.divisor);
    if (copies == 1) {
        if (evidence.repeatedValues * 2 <= evidence.values || (cells >= kUsualThreads && !evidence.uneven)) {
            return {};
        }
        copies = evidence.most * cells >= kWarp ? std::bit_ceil(evidence.most) : 1;
    }
    // Values that change from one group of repeats to the next are hardly equal by chance within a group.
    const std::size_t threads = evidence.varies ? kMostThreads : kUsualThreads;
    return {static_cast<std::uint32_t>(std::min(copies, std::bit_floor(std::max<std::size_t>(threads / cells, 1)))),
            true};
}

} // namespace kdbg::tensor
