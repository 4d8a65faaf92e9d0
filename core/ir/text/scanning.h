#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Picks words and fields out of the lines of LLVM IR, assembly and HLO.
namespace kdbg::ir {

/// Removes and returns the next run of characters that are neither spaces nor among `stops`.
std::string_view takeWord(std::string_view& text, std::string_view stops = {});
/// Removes everything up to the end of the next string literal, and returns its contents as spelled.
std::optional<std::string_view> takeString(std::string_view& text);
/// What follows `key`, which must not continue a longer word, up to a comma, a space or a closing bracket. A string
/// comes without its quotes.
std::optional<std::string_view> fieldOf(std::string_view text, std::string_view key);
std::optional<std::uint32_t> numberField(std::string_view text, std::string_view key);
std::string joinPath(std::string_view folder, std::string_view name);

} // namespace kdbg::ir
