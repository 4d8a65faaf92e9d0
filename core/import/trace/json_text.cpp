#include "core/import/trace/json_text.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/timeline/limits.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace kdbg::importer::trace {
namespace {

std::size_t endOfString(std::string_view text, std::size_t at) {
    for (++at; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
        if (text[at] == '"') {
            return at + 1;
        }
    }
    return kNowhere;
}

bool looksLikeEvent(std::string_view text, std::size_t brace) {
    const auto before = [&](std::size_t at) {
        return at == 0 || at == kNowhere ? kNowhere : text.find_last_not_of(kSpaces, at - 1);
    };
    const std::size_t comma = before(brace);
    const std::size_t closing = before(comma);
    const std::size_t key = text.find_first_not_of(kSpaces, brace + 1);
    return closing != kNowhere && key != kNowhere && text[closing] == '}' && text[comma] == ',' && text[key] == '"';
}

std::string_view unquoted(std::string_view token) {
    return token.size() >= 2 && token.front() == '"' ? token.substr(1, token.size() - 2) : token;
}

} // namespace

std::size_t endOfValue(std::string_view text, std::size_t at) {
    if (at < text.size() && text[at] != '"' && text[at] != '{' && text[at] != '[') {
        return text.find_first_of(",}] \n\r\t", at);
    }
    for (std::size_t depth = 0; at < text.size();) {
        const char character = text[at];
        at = character == '"' ? endOfString(text, at) : at + 1;
        depth += character == '{' || character == '[' ? 1 : 0;
        depth -= character == '}' || character == ']' ? 1 : 0;
        if (depth == 0) {
            return at;
        }
    }
    return kNowhere;
}

bool isCutShort(std::string_view json) {
    try {
        const auto keepNothing = [](auto&&...) { return false; };
        std::ignore = nlohmann::json::parse(json, keepNothing);
        return false;
    } catch (const nlohmann::json::parse_error& error) {
        return error.byte > json.size();
    } catch (const nlohmann::json::out_of_range&) {
        return false;
    }
}

std::size_t firstLikelyEvent(std::string_view text, std::size_t from) {
    std::size_t brace = text.find('{', from);
    while (brace != kNowhere && !looksLikeEvent(text, brace)) {
        brace = text.find('{', brace + 1);
    }
    return brace;
}

std::size_t lastLikelyEvent(std::string_view text) {
    std::size_t brace = text.rfind('{');
    while (brace != kNowhere && !looksLikeEvent(text, brace)) {
        brace = brace == 0 ? kNowhere : text.rfind('{', brace - 1);
    }
    return brace;
}

std::string mended(std::string_view json) {
    std::string spaced(json);
    std::ranges::replace_if(spaced, [](unsigned char byte) { return byte < ' '; }, ' ');
    // This leaves `\xNN` for a bad byte, whose backslash is then one that escapes nothing.
    const std::string text = printable(spaced);
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        result += text[at];
        if (text[at] == '\\') {
            const bool escapes =
                at + 1 < text.size() && std::string_view(R"("\/bfnrtu)").find(text[at + 1]) != kNowhere;
            result += escapes ? text[++at] : '\\';
        }
    }
    return result;
}

std::string textOf(std::string_view token) {
    if (token.starts_with('"') && token.find('\\') != kNowhere) {
        if (const auto text = nlohmann::json::parse(mended(token), nullptr, false); text.is_string()) {
            return text.get<std::string>();
        }
    }
    return std::string(unquoted(token));
}

std::optional<std::int64_t> integerOf(std::string_view token) {
    token = unquoted(token);
    const std::size_t point = std::min(token.find('.'), token.size());
    if (token.find_first_not_of('0', point + 1) == kNowhere) {
        if (const auto whole = parseNumber<std::int64_t>(token.substr(0, point))) {
            return whole;
        }
    }
    const std::optional<double> value = parseNumber<double>(token);
    const bool isWhole = value && std::abs(*value) < 0x1p63 && *value == std::floor(*value);
    return isWhole ? std::optional(static_cast<std::int64_t>(*value)) : std::nullopt;
}

std::optional<std::int64_t> nanosecondsOf(std::string_view token) {
    constexpr std::int64_t kLargestMicroseconds = timeline::kLargestTime / 1000 - 1;
    token = unquoted(token);
    const char* at = token.data();
    const char* const end = at + token.size();
    std::int64_t whole = 0;
    for (; at < end && isDigit(*at) && whole < kLargestMicroseconds; ++at) {
        whole = whole * 10 + (*at - '0');
    }
    // In tenths of a nanosecond, for rounding.
    std::int64_t fraction = 0;
    if (at < end && *at == '.') {
        std::int64_t scale = 1000;
        for (++at; at < end && isDigit(*at); ++at, scale /= 10) {
            fraction += (*at - '0') * scale;
        }
    }
    if (at == end && !token.empty() && whole < kLargestMicroseconds) {
        return whole * 1000 + (fraction + 5) / 10;
    }
    const std::optional<double> value = token.empty() ? std::nullopt : parseNumber<double>(token);
    return value && std::abs(*value) < kLargestMicroseconds ? std::optional(std::llround(*value * 1000)) : std::nullopt;
}

} // namespace kdbg::importer::trace
