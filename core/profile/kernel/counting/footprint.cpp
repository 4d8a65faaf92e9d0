#include "core/profile/kernel/counting/footprint.h"

#include <algorithm>
#include <numeric>

namespace kdbg::profile::counting {
namespace {

using ByteRanges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;
using PatchStarts = std::map<Patch, std::vector<std::uint64_t>>;

constexpr std::uint64_t kMostRanges = std::uint64_t{1} << 19;

/// Joins patches that follow one another along the run, or along the axis before `along`.
PatchStarts joinedAlong(const PatchStarts& patches, std::size_t along) {
    PatchStarts joined;
    for (auto [patch, starts] : patches) {
        if (along > patch.axes.size() || starts.size() == 1) {
            std::ranges::copy(starts, std::back_inserter(joined[patch]));
            continue;
        }
        const std::uint64_t step = along == 0 ? patch.run : patch.axes[along - 1].stride * patch.axes[along - 1].count;
        std::ranges::sort(starts, {}, [&](std::uint64_t start) { return std::pair(start % step, start); });
        starts.erase(std::ranges::unique(starts).begin(), starts.end());
        std::map<std::uint64_t, std::vector<std::uint64_t>> byLength;
        for (std::size_t first = 0, end = 1; first < starts.size(); first = end++) {
            while (end < starts.size() && starts[end] == starts[end - 1] + step) {
                ++end;
            }
            byLength[end - first].push_back(starts[first]);
        }
        for (const auto& [length, firsts] : byLength) {
            Patch longer = patch;
            (along == 0 ? longer.run : longer.axes[along - 1].count) *= length;
            longer.simplify();
            std::ranges::copy(firsts, std::back_inserter(joined[longer]));
        }
    }
    return joined;
}

void expandInto(ByteRanges& ranges, std::uint64_t start, std::uint64_t run, std::span<const Patch::Axis> axes) {
    if (axes.empty()) {
        ranges.emplace_back(start, start + run);
        return;
    }
    for (std::uint64_t index = 0; index < axes.back().count; ++index) {
        expandInto(ranges, start + index * axes.back().stride, run, axes.first(axes.size() - 1));
    }
}

std::uint64_t bytesInUnion(ByteRanges ranges) {
    if (!std::ranges::is_sorted(ranges)) {
        std::ranges::sort(ranges);
    }
    std::uint64_t bytes = 0;
    std::uint64_t reached = 0;
    for (const auto& [begin, end] : ranges) {
        bytes += std::max(end, reached) - std::max(begin, reached);
        reached = std::max(reached, end);
    }
    return bytes;
}

/// From its first byte to the end of its last. 0 if it may overlap itself.
std::uint64_t plainSpanOf(const Patch& patch) {
    std::uint64_t span = patch.run;
    for (const Patch::Axis& axis : patch.axes) {
        if (axis.stride < span) {
            return 0;
        }
        span += axis.stride * (axis.count - 1);
    }
    return span;
}

/// Whether no two patches or ranges so much as interleave, so that their sizes add up.
bool lieApart(const PatchStarts& patches, const ByteRanges& ranges) {
    ByteRanges spans = ranges;
    std::uint64_t sum = bytesInUnion(ranges);
    for (const auto& [patch, starts] : patches) {
        const std::uint64_t span = plainSpanOf(patch);
        if (span == 0) {
            return false;
        }
        sum += span * starts.size();
        std::ranges::for_each(starts, [&](std::uint64_t start) { spans.emplace_back(start, start + span); });
    }
    return bytesInUnion(std::move(spans)) == sum;
}

} // namespace

void Patch::simplify() {
    std::ranges::sort(axes);
    std::vector<Axis> kept;
    for (const Axis& axis : axes) {
        if (axis.count == 1 || axis.stride == 0) {
            continue;
        }
        if (kept.empty() && axis.stride <= run) {
            run += axis.stride * (axis.count - 1);
        } else if (!kept.empty() && axis.stride == kept.back().stride * kept.back().count) {
            kept.back().count *= axis.count;
        } else {
            kept.push_back(axis);
        }
    }
    axes = std::move(kept);
}

std::uint64_t Patch::bytes() const {
    return std::transform_reduce(axes.begin(), axes.end(), run, std::multiplies(), std::mem_fn(&Axis::count));
}

void Footprint::add(std::uint64_t begin, std::uint64_t end) {
    if (!m_ranges.empty() && begin >= m_ranges.back().first && begin <= m_ranges.back().second) {
        m_ranges.back().second = std::max(m_ranges.back().second, end);
    } else {
        m_ranges.emplace_back(begin, end);
    }
}

Footprint::Size Footprint::size() const {
    PatchStarts patches;
    for (const auto& [patch, starts] : m_patches) {
        patches[patch].assign(starts.begin(), starts.end());
    }
    for (std::size_t along = 0; along <= interpreter::kCompactAxes; ++along) {
        patches = joinedAlong(patches, along);
    }
    std::uint64_t pieces = 0;
    std::uint64_t sum = 0;
    for (const auto& [patch, starts] : patches) {
        pieces += patch.bytes() / patch.run * starts.size();
        sum += patch.bytes() * starts.size();
    }
    const bool areApart = pieces > 0 && lieApart(patches, m_ranges);
    if (areApart || pieces > kMostRanges) {
        return {sum + bytesInUnion(m_ranges), !areApart};
    }
    ByteRanges ranges = m_ranges;
    for (const auto& [patch, starts] : patches) {
        for (const std::uint64_t start : starts) {
            expandInto(ranges, start, patch.run, patch.axes);
        }
    }
    return {bytesInUnion(std::move(ranges))};
}

} // namespace kdbg::profile::counting
