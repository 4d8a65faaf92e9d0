#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// What a JSON parser cannot do: find its way in text that is unfinished or damaged.
namespace kdbg::importer::trace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSpaces = " \n\r\t";

/// Just past the value that begins at `at`, or kNowhere if the text ends first.
std::size_t endOfValue(std::string_view text, std::size_t at);

/// Whether the text is sound JSON as far as it goes, and lacks only its end.
bool isCutShort(std::string_view json);

/// Of the `{` in the first or the last `}, {"` after `from`. That is where an event begins, as a rule: only a parse of
/// what comes before can prove it.
std::size_t firstLikelyEvent(std::string_view text, std::size_t from);
std::size_t lastLikelyEvent(std::string_view text);

/// Mends what profilers are known to write inside strings: raw control characters, bytes that are not UTF-8, and
/// backslashes that escape nothing.
std::string mended(std::string_view json);

/// The text of a token: a string's without its quotes and escapes, anything else as it is.
std::string textOf(std::string_view token);

/// Of a whole number, quoted or not. A tool that has only floats writes 7.0, or 4.194304e+06.
std::optional<std::int64_t> integerOf(std::string_view token);

/// Microseconds, to the nanosecond. A double would lose that in any time counted from 1970.
std::optional<std::int64_t> nanosecondsOf(std::string_view token);

} // namespace kdbg::importer::trace
