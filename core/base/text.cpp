#include "core/base/text.h"

#include <fmt/format.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace kdbg {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr char kEscape = '\x1b';

/// By the byte-order mark, or else by the zero that UTF-16 puts beside every ASCII character.
std::optional<std::endian> utf16Order(std::string_view data) {
    if (data.starts_with("\xff\xfe") || data.starts_with("\xfe\xff")) {
        return data[0] == '\xff' ? std::endian::little : std::endian::big;
    }
    const std::size_t units = std::min<std::size_t>(data.size() / 2, 32);
    for (const std::size_t low : {0, 1}) {
        bool ascii = units >= 8;
        for (std::size_t unit = 0; ascii && unit < units; ++unit) {
            ascii = data[2 * unit + low] >= '\t' && data[2 * unit + 1 - low] == 0;
        }
        if (ascii) {
            return low == 0 ? std::endian::little : std::endian::big;
        }
    }
    return std::nullopt;
}

/// A lone surrogate is kept, as bytes that printable() escapes. A last character that is cut short is dropped.
std::string fromUtf16(std::string_view data, std::endian order) {
    std::vector<llvm::UTF16> units(data.size() / 2);
    std::ranges::copy(data.substr(0, 2 * units.size()), reinterpret_cast<char*>(units.data()));
    if (order != std::endian::native) {
        std::ranges::transform(units, units.begin(), llvm::byteswap<llvm::UTF16>);
    }
    const auto isWide = [](llvm::UTF16 unit) { return unit >= 0x80; };
    std::string out(units.size() + 2 * static_cast<std::size_t>(std::ranges::count_if(units, isWide)), '\0');
    const llvm::UTF16* from = units.data();
    auto* const begin = reinterpret_cast<llvm::UTF8*>(out.data());
    llvm::UTF8* to = begin;
    llvm::ConvertUTF16toUTF8(&from, from + units.size(), &to, begin + out.size(), llvm::lenientConversion);
    out.resize(static_cast<std::size_t>(to - begin));
    return out;
}

/// The length of the terminal escape that `text` starts with. None reaches past its line.
std::size_t escapeLength(std::string_view text) {
    const auto isIn = [&](std::size_t at, char first, char last) {
        return at < text.size() && text[at] >= first && text[at] <= last;
    };
    if (isIn(1, ']', ']')) {
        const std::size_t end = std::min(text.find_first_of("\a\x1b\r\n", 2), text.size());
        return end + static_cast<std::size_t>(isIn(end, '\a', '\a'));
    }
    const bool hasParameters = isIn(1, '[', '[');
    std::size_t end = hasParameters ? 2 : 1;
    while (isIn(end, ' ', hasParameters ? '?' : '/')) {
        ++end;
    }
    return end + static_cast<std::size_t>(isIn(end, '0', '~'));
}

/// In blocks, so that the second search finds its text in the processor's cache.
bool hasTerminalCodes(std::string_view text) {
    constexpr std::size_t kBlock = 32 << 10;
    for (std::size_t at = 0; at < text.size(); at += kBlock) {
        const std::string_view block = text.substr(at, kBlock);
        if (block.find('\r') != std::string_view::npos || block.find(kEscape) != std::string_view::npos) {
            return true;
        }
    }
    return false;
}

std::string withoutTerminalCodes(std::string_view text) {
    std::string out;
    out.reserve(text.size());
    std::size_t nextReturn = text.find('\r');
    std::size_t nextEscape = text.find(kEscape);
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t stop = std::min({nextReturn, nextEscape, text.size()});
        out.append(text.substr(at, stop - at));
        at = stop;
        if (stop == nextEscape) {
            at += escapeLength(text.substr(at));
            nextEscape = text.find(kEscape, at);
        } else if (stop == nextReturn) {
            // A file converted twice has CR CR LF.
            at = std::min(text.find_first_not_of('\r', at), text.size());
            if (at == text.size() || text[at] != '\n') {
                out.append(at - stop, '\n');
            }
            nextReturn = text.find('\r', at);
        }
    }
    return out;
}

bool isContinuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

/// The length of the character that `text` starts with, or 0 if that is a control or no valid UTF-8.
std::size_t printableLength(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    if (lead < 0x80) {
        return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    }
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || text.size() < length ||
        !std::ranges::all_of(text.substr(1, length - 1), isContinuation)) {
        return 0;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        code = code << 6 | (static_cast<std::uint8_t>(byte) & 0x3fU);
    }
    // Two-byte characters start at U+00A0 here: those before it are controls, and some terminals obey them.
    constexpr std::array<std::uint32_t, 3> kSmallest{0xa0, 0x800, 0x10000};
    const bool isSurrogate = code >= 0xd800 && code < 0xe000;
    return code >= kSmallest[length - 2] && code <= 0x10ffff && !isSurrogate ? length : 0;
}

} // namespace

bool looksLikeText(std::string_view data) {
    std::string start(data.substr(0, 4096));
    if (const auto order = utf16Order(start)) {
        start = fromUtf16(start, *order);
    }
    const auto controls =
        std::ranges::count_if(start, [](unsigned char c) { return c < '\a' || (c > '\r' && c < ' ' && c != kEscape); });
    return static_cast<std::size_t>(controls) <= start.size() / 100;
}

Bytes cleanText(const Bytes& raw) {
    Bytes text = raw;
    if (const auto order = utf16Order(raw.view())) {
        text = Bytes(fromUtf16(raw.view(), *order));
    }
    while (text.view().starts_with(kUtf8Mark)) {
        text = text.slice(kUtf8Mark.size());
    }
    return hasTerminalCodes(text.view()) ? Bytes(withoutTerminalCodes(text.view())) : text;
}

std::string printable(std::string_view text) {
    std::string out;
    out.reserve(text.size());
    while (!text.empty()) {
        const std::size_t length = printableLength(text);
        if (length == 0) {
            out += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text.front()));
        }
        out += text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return out;
}

std::size_t characterCount(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, isContinuation));
}

std::string shortened(std::string_view text, std::size_t characters) {
    if (characterCount(text) <= characters) {
        return std::string(text);
    }
    std::size_t end = 0;
    for (std::size_t kept = 0; isContinuation(text[end]) || ++kept < characters;) {
        ++end;
    }
    return characters == 0 ? std::string() : std::string(text.substr(0, end)) + "…";
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view kSpace = " \t\r\n";
    const std::size_t begin = text.find_first_not_of(kSpace);
    return begin == std::string_view::npos ? text.substr(text.size())
                                           : text.substr(begin, text.find_last_not_of(kSpace) + 1 - begin);
}

std::string_view takeLine(std::string_view& text) {
    const std::size_t end = text.find('\n');
    const std::string_view line = text.substr(0, end);
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
    return line;
}

} // namespace kdbg
