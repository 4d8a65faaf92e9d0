#pragma once

#include <algorithm>
#include <string>
#include <string_view>

// For the words of file formats, which no locale changes.
namespace kdbg {

constexpr bool isDigit(char c) {
    return c >= '0' && c <= '9';
}

constexpr char lowerCase(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline std::string lowerCased(std::string text) {
    std::ranges::transform(text, text.begin(), lowerCase);
    return text;
}

constexpr bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

} // namespace kdbg
