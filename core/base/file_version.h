#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace kdbg {

/// Tells whether a file was written to or replaced between two looks at it.
struct FileVersion {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    std::int64_t modified = 0;

    bool isOfSameFile(const FileVersion& other) const { return device == other.device && inode == other.inode; }
    bool operator==(const FileVersion&) const = default;
};

// Absent unless it is a regular file. Links are followed.
std::optional<FileVersion> versionOf(const std::filesystem::path& path);
std::optional<FileVersion> versionOf(int descriptor);

} // namespace kdbg
