#pragma once

#include "core/base/bytes.h"
#include "core/base/file_version.h"

#include <vector>

// The user's files that this program is working on. No output may replace one, and a change to one is noticed.
namespace kdbg {

enum class InputUse : std::uint8_t {
    None,
    /// It lies in an input folder, but nothing was taken from it.
    PassedOver,
    Used,
};

/// `version` is from before the file was read. `content` matters only if it is mapped.
void noteInput(const std::filesystem::path& path, const std::optional<FileVersion>& version, const Bytes& content = {},
               InputUse use = InputUse::Used);

/// Reads a file that the user named, and notes it.
Bytes readInput(const std::filesystem::path& path);

/// Under any name or link.
InputUse useAsInput(const std::filesystem::path& path);

/// Throws Error if an input was rewritten under its mapping, so that results may mix old and new values.
void requireIntactInputs();

/// The used inputs that now hold something else than what was read. Those that were only removed do not count.
std::vector<std::filesystem::path> changedInputs();

/// For a program that moves on to other inputs: it takes a mark, opens them, and then forgets those before the mark.
std::uint64_t markInputs();
void forgetInputsBefore(std::uint64_t mark);

} // namespace kdbg
