#pragma once

#include "core/schedule/schedule.h"
#include "core/tensor/tensor.h"

#include <optional>
#include <string>
#include <vector>

namespace kdbg::instrument {

/// A stretch of a loop's body between two clock probes.
struct MeasuredSegment {
    schedule::EventKind kind = schedule::EventKind::Compute;
    /// In text order, without index arithmetic, whose time counts towards the segment that it leads up to.
    std::vector<OpRef> ops;
    /// Of the first op, in the TTGIR.
    std::uint32_t line = 0;
    /// On trip t it serves iteration t + ahead.
    int ahead = 0;
    /// In cycles, over all warps and trips.
    std::uint32_t median = 0;
    std::uint32_t longest = 0;
    /// Of the cycles of all segments, from 0 to 1.
    double share = 0;

    bool isWait() const;
};

/// What the clock probes saw of one loop, in one program of one launch.
struct MeasuredLoop {
    /// The loop, or the function if it has none.
    OpRef loop;
    std::uint32_t line = 0;
    tensor::Origin origin;
    std::vector<MeasuredSegment> segments;
    /// Their numbers in the block. A partition's loop has only its own.
    std::vector<std::uint32_t> warps;
    /// Those of an inner loop are numbered on through the trips of the loops around it.
    std::uint32_t trips = 0;
    /// Cycles since the first reading, as trip x warp x (segments + 1).
    std::vector<std::uint32_t> clocks;
    /// Medians: of all segments of one trip, and of the gap between two trips, in which the probes store.
    std::uint32_t tripCycles = 0;
    std::uint32_t gapCycles = 0;
    /// Of the whole kernel: 0.01 is 1% slower. Absent if it could not be measured.
    std::optional<double> overhead;

    /// `warp` is a position in `warps`.
    std::uint32_t begin(std::size_t trip, std::size_t warp, std::size_t segment) const {
        return clocks[(trip * warps.size() + warp) * (segments.size() + 1) + segment];
    }
    std::uint32_t end(std::size_t trip, std::size_t warp, std::size_t segment) const {
        return begin(trip, warp, segment + 1);
    }
    /// The wait that takes the most cycles; null if the loop has none.
    const MeasuredSegment* longestWait() const;
    /// Where the loop waits, in a sentence.
    std::string summary() const;
    /// What the probes cost, in a sentence.
    std::string cost() const;
};

/// Absent unless the tensor is from a probe. Throws Error if it is damaged.
std::optional<MeasuredLoop> measuredLoop(const tensor::Tensor& tensor);

} // namespace kdbg::instrument
