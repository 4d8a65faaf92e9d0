#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace kdbg {

/// The most that one input may make kdbg hold in one piece: half of the machine's memory, or of its container's or
/// job's. Past those the system promises the memory all the same, and then kills the process.
std::uint64_t largestAllocation();

/// Throws Error, with no file name, past largestAllocation().
void checkRoomFor(std::uint64_t bytes);

/// The tightest limit of this process's control group and those round it. `root` is where `proc` and `sys` are.
std::optional<std::uint64_t> controlGroupLimit(const std::filesystem::path& root = "/");

} // namespace kdbg
