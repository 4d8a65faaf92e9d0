#include "core/analysis/diff/time_diff.h"

#include "core/base/error.h"
#include "core/base/names.h"

#include <algorithm>
#include <cmath>

namespace kdbg::analysis {
namespace {

using Verdict = TimeComparison::Verdict;
using Durations = std::vector<std::int64_t>;

/// GPUs time kernels in steps of 32 ns, so no number of launches pins a median down more finely.
constexpr double kClockStep = 32;
/// With fewer launches than this, their scatter says too little, and kAssumedNoise is taken if it is larger.
constexpr std::size_t kFewestToMeasure = 3;
constexpr double kAssumedNoise = 0.1;

struct Estimate {
    double median = 0;
    /// Half the width of its 95% interval.
    double noise = 0;
};

/// The interval is that of the order statistics, which holds whatever the distribution.
Estimate estimate(Durations durations) {
    std::ranges::sort(durations);
    const std::size_t count = durations.size();
    const double outside = static_cast<double>(count) / 2 - 0.98 * std::sqrt(static_cast<double>(count));
    const auto skipped = static_cast<std::size_t>(std::max(0.0, outside - 0.5));
    const double median = static_cast<double>(durations[(count - 1) / 2] + durations[count / 2]) / 2;
    const double measured = static_cast<double>(durations[count - 1 - skipped] - durations[skipped]) / 2;
    return {median, std::max(measured, count < kFewestToMeasure ? kAssumedNoise * median : 0)};
}

Durations pooled(const TimedKernel& kernel) {
    Durations all;
    for (const auto& [shape, durations] : kernel.durations) {
        all.insert(all.end(), durations.begin(), durations.end());
    }
    return all;
}

/// Launches that did the same work on both sides, as far as their grids tell.
std::vector<std::pair<Durations, Durations>> likeWithLike(const TimedKernel& a, const TimedKernel& b) {
    std::map<LaunchShape, const Durations*> inB;
    for (const auto& [shape, durations] : b.durations) {
        inB[shape] = &durations;
    }
    std::vector<std::pair<Durations, Durations>> parts;
    for (const auto& [shape, durations] : a.durations) {
        if (const auto same = inB.find(shape); same != inB.end()) {
            parts.emplace_back(durations, *same->second);
        }
    }
    if (a.durations.size() != b.durations.size()) {
        // One side ran more shapes, unless it was tuned otherwise and so shares a grid by chance.
        if (parts.size() == std::min(a.durations.size(), b.durations.size()) && a.count != b.count) {
            return parts;
        }
        return {{pooled(a), pooled(b)}};
    }
    if (parts.size() < a.durations.size()) {
        // Another tile size changes every grid, but not the order in which they come.
        parts.clear();
        for (std::size_t shape = 0; shape < a.durations.size(); ++shape) {
            parts.emplace_back(a.durations[shape].second, b.durations[shape].second);
        }
    }
    return parts;
}

TimeComparison compare(const TimedKernel& a, const TimedKernel& b, double limit) {
    TimeComparison result{
        .a = {a.name, a.count}, .b = {b.name, b.count}, .isDisturbed = a.isDisturbed || b.isDisturbed};
    double weights = 0;
    double variance = 0;
    for (auto& [inA, inB] : likeWithLike(a, b)) {
        const auto weight = static_cast<double>(inA.size());
        result.isNoiseAssumed = result.isNoiseAssumed || std::min(inA.size(), inB.size()) < kFewestToMeasure;
        const Estimate before = estimate(std::move(inA));
        const Estimate after = estimate(std::move(inB));
        result.a.typical += weight * before.median;
        result.b.typical += weight * after.median;
        variance += weight * weight * (before.noise * before.noise + after.noise * after.noise);
        weights += weight;
    }
    result.a.typical /= weights;
    result.b.typical /= weights;
    const double base = std::max(result.a.typical, 1.0);
    result.change = (result.b.typical - result.a.typical) / base;
    result.noise = std::max(std::sqrt(variance) / weights, kClockStep) / base;
    if (std::abs(result.change) > limit) {
        const Verdict direction = result.change > 0 ? Verdict::Slower : Verdict::Faster;
        result.verdict = std::abs(result.change) > result.noise ? direction : Verdict::Unsure;
    }
    return result;
}

bool isWanted(const TimeDiffOptions& options, const TimedKernel& kernel) {
    return !options.kernel || matchesGlob(*options.kernel, kernel.name);
}

std::vector<KernelTime> unpaired(const std::vector<TimedKernel>& kernels, const std::vector<KernelPair>& pairs,
                                 std::size_t KernelPair::* side, const TimeDiffOptions& options) {
    std::vector<bool> isPaired(kernels.size());
    for (const KernelPair& pair : pairs) {
        isPaired[pair.*side] = true;
    }
    std::vector<KernelTime> times;
    for (std::size_t index = 0; index < kernels.size(); ++index) {
        if (!isPaired[index] && isWanted(options, kernels[index])) {
            times.push_back({kernels[index].name, kernels[index].count, estimate(pooled(kernels[index])).median});
        }
    }
    return times;
}

} // namespace

std::string_view nameOf(Verdict verdict) {
    return std::to_array<std::string_view>({"same", "unsure", "slower", "faster"})[static_cast<std::size_t>(verdict)];
}

std::size_t TimeDiff::count(Verdict verdict) const {
    return static_cast<std::size_t>(std::ranges::count(kernels, verdict, &TimeComparison::verdict));
}

TimeDiff diffTimes(const session::Session& a, const session::Session& b, const TimeDiffOptions& options,
                   const Progress& progress) {
    const std::vector<TimedKernel> inA = timedKernels(a);
    const std::vector<TimedKernel> inB = timedKernels(b);
    const std::vector<KernelPair> pairs = pairKernels(inA, inB, options.pairs);
    TimeDiff diff{.onlyInA = unpaired(inA, pairs, &KernelPair::a, options),
                  .onlyInB = unpaired(inB, pairs, &KernelPair::b, options),
                  .changes = changesOfRun(a, b)};
    for (const KernelPair& pair : pairs) {
        progress.report("Comparing kernels", static_cast<double>(pair.a) / static_cast<double>(inA.size()));
        if (isWanted(options, inA[pair.a]) || isWanted(options, inB[pair.b])) {
            TimeComparison& kernel = diff.kernels.emplace_back(compare(inA[pair.a], inB[pair.b], options.limit));
            kernel.pairedBy = pair.reason;
            kernel.changes = changesOfKernel(a, inA[pair.a], b, inB[pair.b]);
        }
    }
    if (options.kernel && diff.kernels.size() + diff.onlyInA.size() + diff.onlyInB.size() == 0) {
        std::vector<std::string> names(inA.size());
        std::ranges::transform(inA, names.begin(), &TimedKernel::name);
        throw Error(describeNoMatch("kernel", *options.kernel, std::move(names)));
    }
    std::ranges::stable_sort(diff.kernels, std::greater(), [](const TimeComparison& kernel) {
        return (kernel.b.typical - kernel.a.typical) * static_cast<double>(kernel.b.count);
    });
    return diff;
}

} // namespace kdbg::analysis
