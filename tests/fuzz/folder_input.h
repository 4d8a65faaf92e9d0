#pragma once

#include <filesystem>
#include <string>
#include <string_view>

/// Some readers need several files, and go by their names. One input holds them all, each after a line `==> NAME <==`.
namespace kdbg::fuzz {

std::string asPartOfFolder(std::string_view name, std::string_view content);

/// A file whose name is not a plain one is left out.
void unpackFolder(std::string_view input, const std::filesystem::path& folder);

} // namespace kdbg::fuzz
