// A token that occurs once in each step recurs at even distances. One that occurs in each layer does not: between two
// steps, its distance is longer. So the step is the shortest period at which some token recurs evenly.

#include "core/profile/periods.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kdbg::profile {
namespace {

/// Two repeats could be chance, unless they are long and alike.
constexpr std::uint32_t kShortestOfTwo = 10;
/// How far a distance may be from the period, as a share of it, to count as even, and to count at all.
constexpr double kEvenTolerance = 0.1;
constexpr double kLooseTolerance = 0.5;

using Positions = std::span<const std::uint32_t>;

/// A token, as the first of each repeat.
struct Marker {
    /// Without those before the first even distance and after the last.
    Positions positions;
    std::uint32_t firstSeen = 0;
    std::size_t occurrences = 0;
    std::uint32_t period = 0;
    double weight = 0;
    bool isEven = false;
};

bool isNear(std::uint32_t distance, std::uint32_t period, double tolerance) {
    return std::abs(static_cast<double>(distance) - period) <= tolerance * period;
}

Marker measureMarker(Positions all, std::span<const double> weightBefore, std::vector<std::uint32_t>& scratch) {
    scratch.resize(all.size());
    std::adjacent_difference(all.begin(), all.end(), scratch.begin());
    const auto middle = scratch.begin() + static_cast<std::ptrdiff_t>(scratch.size() / 2);
    std::nth_element(scratch.begin() + 1, middle, scratch.end());
    Marker marker{.firstSeen = all.front(), .occurrences = all.size(), .period = *middle};
    // An optimiser makes its state in the first step, which is thus longer, but a step all the same.
    const auto fits = [&](std::size_t at) { return isNear(all[at + 1] - all[at], marker.period, kLooseTolerance); };
    std::size_t first = 0;
    std::size_t last = all.size() - 1;
    while (!fits(first)) {
        ++first;
    }
    while (!fits(last - 1)) {
        --last;
    }
    marker.positions = all.subspan(first, last - first + 1);
    std::size_t uneven = 0;
    for (std::size_t at = first; at < last; ++at) {
        marker.weight += fits(at) ? weightBefore[all[at + 1]] - weightBefore[all[at]] : 0;
        uneven +=
            (at == first && last - first >= 4) || isNear(all[at + 1] - all[at], marker.period, kEvenTolerance) ? 0 : 1;
    }
    const std::size_t end = std::min<std::size_t>(all[last] + marker.period, weightBefore.size() - 1);
    marker.weight += weightBefore[end] - weightBefore[all[last]];
    // A loop that warms up, and the loop that is timed, may have something between them.
    marker.isEven = uneven <= (last - first >= 8 ? 1U : 0U);
    return marker;
}

bool isOneOfTwoSteps(const Marker& marker, std::span<const std::uint32_t> tokens) {
    const std::size_t second = marker.positions.back();
    // The second may be a little shorter. Only the start is compared, so that the cost stays linear.
    return marker.occurrences == 2 && marker.period >= kShortestOfTwo &&
           second + marker.period * 4 / 5 <= tokens.size() &&
           std::ranges::equal(tokens.subspan(marker.firstSeen, kShortestOfTwo / 2),
                              tokens.subspan(second, kShortestOfTwo / 2));
}

/// Whether some repeats from the middle have mostly the same tokens as the next, in any order.
bool haveLikeContent(const Repetition& repetition, std::span<const std::uint32_t> tokens) {
    constexpr std::size_t kComparisons = 7;
    const auto sortedAt = [&](std::size_t repeat) {
        std::vector<std::uint32_t> own(tokens.begin() + repetition.starts[repeat],
                                       tokens.begin() + repetition.starts[repeat + 1]);
        std::ranges::sort(own);
        return own;
    };
    const std::size_t pairs = repetition.starts.size() - 2;
    const std::size_t count = std::min(kComparisons, pairs);
    std::size_t alike = 0;
    for (std::size_t repeat = (pairs - count) / 2; repeat < (pairs + count) / 2; ++repeat) {
        std::vector<std::uint32_t> common;
        std::ranges::set_intersection(sortedAt(repeat), sortedAt(repeat + 1), std::back_inserter(common));
        alike += 10 * common.size() >= std::size_t{7} * repetition.period ? 1 : 0;
    }
    return 2 * alike >= count;
}

const Marker& chooseMarker(const std::vector<Marker>& markers) {
    const double most = std::ranges::max(markers, {}, &Marker::weight).weight;
    const Marker& model = *std::ranges::min_element(markers, {}, [&](const Marker& marker) {
        const bool isGood = marker.isEven && marker.weight >= 0.7 * most;
        return std::tuple(!isGood, isGood ? marker.period : 0, -marker.weight);
    });
    // Of the tokens that go with it, the first to occur begins the step, unless start-up used that token too.
    const auto goesWith = [&](const Marker& marker) {
        return isNear(marker.period, model.period, kEvenTolerance) && marker.weight >= 0.5 * model.weight &&
               marker.positions.front() < model.positions.back() && marker.positions.back() > model.positions.front();
    };
    std::vector<std::size_t> counts;
    for (const Marker& marker : markers) {
        if (goesWith(marker)) {
            counts.push_back(marker.occurrences);
        }
    }
    const auto usual = counts.begin() + static_cast<std::ptrdiff_t>((counts.size() - 1) / 2);
    std::ranges::nth_element(counts, usual);
    return *std::ranges::min_element(markers, {}, [&](const Marker& marker) {
        return std::tuple(!goesWith(marker), marker.occurrences != *usual, marker.firstSeen);
    });
}

} // namespace

Repetition findRepetition(std::span<const std::uint32_t> tokens, std::span<const double> weightBefore) {
    if (tokens.empty()) {
        return {};
    }
    // A counting sort of the positions by token.
    std::vector<std::uint32_t> ends(std::size_t{std::ranges::max(tokens)} + 1);
    for (const std::uint32_t token : tokens) {
        ++ends[token];
    }
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
    std::vector<std::uint32_t> positions(tokens.size());
    for (std::uint32_t position = 0; const std::uint32_t token : tokens) {
        positions[ends[token]++] = position++;
    }
    std::vector<Marker> markers;
    std::vector<std::uint32_t> scratch;
    for (std::uint32_t begin = 0; const std::uint32_t end : ends) {
        if (end - begin >= 2) {
            const Marker marker =
                measureMarker(Positions(positions).subspan(begin, end - begin), weightBefore, scratch);
            if (marker.positions.size() > 2 || isOneOfTwoSteps(marker, tokens)) {
                markers.push_back(marker);
            }
        }
        begin = end;
    }
    if (markers.empty()) {
        return {};
    }
    const Marker& marker = chooseMarker(markers);
    Repetition repetition{{marker.positions.begin(), marker.positions.end()}, marker.period, marker.weight};
    repetition.starts.push_back(
        static_cast<std::uint32_t>(std::min<std::size_t>(marker.positions.back() + marker.period, tokens.size())));
    return haveLikeContent(repetition, tokens) ? repetition : Repetition();
}

} // namespace kdbg::profile
