#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kdbg::profile {

/// A stretch of a sequence that repeats.
struct Repetition {
    /// The position at which each repeat begins, and then the end of the last.
    std::vector<std::uint32_t> starts;
    /// The usual length of one.
    std::uint32_t period = 0;
    /// Of the repeats that have about that length.
    double weight = 0;
};

/// The outermost loop that carries most of the weight. Repeats may differ a little, as where every tenth step logs.
/// Tokens are small numbers, and `weightBefore[i]` is the weight of those before position i, so it has one more entry.
/// The result is empty if nothing repeats three times, or twice at length. Takes linear time.
Repetition findRepetition(std::span<const std::uint32_t> tokens, std::span<const double> weightBefore);

} // namespace kdbg::profile
