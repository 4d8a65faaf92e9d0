#pragma once

#include "core/analysis/diff/run_changes.h"
#include "core/base/progress.h"

namespace kdbg::analysis {

struct KernelTime {
    std::string name;
    std::uint64_t count = 0;
    /// Nanoseconds: the median of each shape, averaged with the same weights on both sides.
    double typical = 0;
};

struct TimeComparison {
    enum class Verdict {
        /// Within the limit.
        Same,
        /// Past the limit, but by no more than noise could explain.
        Unsure,
        Slower,
        Faster,
    };

    KernelTime a;
    KernelTime b;
    std::string_view pairedBy;
    /// As fractions of A's time. `noise` is half the width of the change's 95% interval.
    double change = 0;
    double noise = 0;
    /// There were too few launches to measure all of the noise.
    bool isNoiseAssumed = false;
    bool isDisturbed = false;
    Verdict verdict = Verdict::Same;
    std::vector<Change> changes;
};

std::string_view nameOf(TimeComparison::Verdict verdict);

struct TimeDiff {
    /// Those that lost most time in all come first.
    std::vector<TimeComparison> kernels;
    std::vector<KernelTime> onlyInA;
    std::vector<KernelTime> onlyInB;
    std::vector<Change> changes;

    std::size_t count(TimeComparison::Verdict verdict) const;
};

struct TimeDiffOptions {
    /// A fraction: 0.05 for 5%.
    double limit = 0.05;
    /// As pairKernels() takes them.
    std::vector<std::string> pairs;
    /// A pair is kept if either name matches.
    std::optional<std::string> kernel;
};

/// How B's kernels compare with A's.
TimeDiff diffTimes(const session::Session& a, const session::Session& b, const TimeDiffOptions& options,
                   const Progress& progress = {});

} // namespace kdbg::analysis
