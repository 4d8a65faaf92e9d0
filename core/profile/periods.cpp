// A token that occurs once in each step recurs at even distances. One that occurs in each layer does not: between two
// steps, its distance is longer. So the step is the shortest period at which some token recurs evenly.

#include "core/profile/periods.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kdbg::profile {
namespace {

constexpr std::size_t kFewestRepeats = 3;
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
        uneven += at == first || isNear(all[at + 1] - all[at], marker.period, kEvenTolerance) ? 0 : 1;
    }
    const std::size_t end = std::min<std::size_t>(all[last] + marker.period, weightBefore.size() - 1);
    marker.weight += weightBefore[end] - weightBefore[all[last]];
    // A loop that warms up, and the loop that is timed, may have something between them.
    marker.isEven = uneven <= (last - first >= 8 ? 1U : 0U);
    return marker;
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
        if (end - begin >= kFewestRepeats) {
            const Marker marker =
                measureMarker(Positions(positions).subspan(begin, end - begin), weightBefore, scratch);
            if (marker.positions.size() >= kFewestRepeats) {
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
    return repetition;
}

} // namespace kdbg::profile
