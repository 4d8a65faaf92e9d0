#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace kdbg {

enum class FileKind : std::uint8_t {
    Session,
    Trace,
    Npy,
    Csv,
    Svg,
    Png,
    /// IR, scripts and their data, which people write and edit too. Content cannot tell kdbg's from theirs.
    Editable,
};

/// For messages, such as "an SVG picture".
std::string_view describe(FileKind kind);

/// Judges by the start of the content. False for anything but a readable regular file, and always for Editable.
bool isOfKind(const std::filesystem::path& path, FileKind kind);

} // namespace kdbg
