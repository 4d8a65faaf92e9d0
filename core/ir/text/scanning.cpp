#include "core/ir/text/scanning.h"

#include "core/base/text.h"

#include <algorithm>

namespace kdbg::ir {

std::string_view takeWord(std::string_view& text, std::string_view stops) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
    const auto* end = std::ranges::find_if(
        text, [&](char c) { return c == ' ' || c == '\t' || c == '\n' || stops.find(c) != std::string_view::npos; });
    const std::string_view word(text.begin(), end);
    text.remove_prefix(word.size());
    return word;
}

std::optional<std::string_view> takeString(std::string_view& text) {
    const std::size_t open = text.find('"');
    if (open == std::string_view::npos) {
        return std::nullopt;
    }
    for (std::size_t at = open + 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
        if (text[at] == '"') {
            const std::string_view contents = text.substr(open + 1, at - open - 1);
            text.remove_prefix(at + 1);
            return contents;
        }
    }
    return std::nullopt;
}

std::optional<std::string_view> fieldOf(std::string_view text, std::string_view key) {
    for (auto at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        if (at == 0 || std::string_view(" \t,({").find(text[at - 1]) != std::string_view::npos) {
            std::string_view rest = text.substr(at + key.size());
            return trim(rest).starts_with('"') ? takeString(rest) : takeWord(rest, ",)}");
        }
    }
    return std::nullopt;
}

std::optional<std::uint32_t> numberField(std::string_view text, std::string_view key) {
    return parseNumber<std::uint32_t>(fieldOf(text, key).value_or(""));
}

std::string joinPath(std::string_view folder, std::string_view name) {
    if (folder.empty() || name.starts_with('/')) {
        return std::string(name);
    }
    return std::string(folder) + (folder.ends_with('/') ? "" : "/") + std::string(name);
}

} // namespace kdbg::ir
