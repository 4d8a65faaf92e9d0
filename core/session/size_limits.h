#pragma once

#include <algorithm>
#include <cstdint>

// Rows and text are compressed so well that a small file could stand for any amount of memory. So what a session may
// hold follows its size. Recordings stay far below these ratios, and the writer pads a file that would not.
namespace kdbg::session {

/// Documents, sources and output are read whole.
constexpr std::uint64_t kLargestText = std::uint64_t{2} << 30;

/// So much in any file, and so much more for each of its bytes.
struct Allowance {
    std::uint64_t inAnyFile;
    std::uint64_t perByte;

    constexpr std::uint64_t mostIn(std::uint64_t fileSize) const { return inAnyFile + perByte * fileSize; }
    constexpr std::uint64_t leastFileFor(std::uint64_t amount) const {
        return (amount - std::min(amount, inAnyFile) + perByte - 1) / perByte;
    }
};

/// Launches, ranges and the host's calls together.
constexpr Allowance kRowAllowance{2'000'000, 4};
/// In bytes: once for all distinct documents and sources, and once for all output.
constexpr Allowance kTextAllowance{32 << 20, 256};

} // namespace kdbg::session
