#include "core/ir/mlir/lexer.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/module.h"

#include <algorithm>
#include <array>

namespace kdbg::ir {
namespace {

using Kind = Lexeme::Kind;

constexpr std::uint8_t kLetter = 1;
constexpr std::uint8_t kDigit = 2;
constexpr std::uint8_t kDotOrDollar = 4;
constexpr std::uint8_t kPunctuation = 8;
constexpr std::uint8_t kSpace = 16;
/// Means nothing to the search for a closing bracket.
constexpr std::uint8_t kPlain = 32;
constexpr std::uint8_t kWordTail = kLetter | kDigit | kDotOrDollar;

constexpr auto kClasses = [] {
    std::array<std::uint8_t, 256> classes{};
    const auto add = [&](std::string_view characters, std::uint8_t flag) {
        for (const char c : characters) {
            classes[static_cast<unsigned char>(c)] |= flag;
        }
    };
    add("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", kLetter);
    add("0123456789", kDigit);
    add(".$", kDotOrDollar);
    add("()[]{}<>,:=+-*/?|.", kPunctuation);
    add(" \t\r\f\v", kSpace);
    for (std::size_t c = 0; c < classes.size(); ++c) {
        if (std::string_view("()[]{}<>,\"%/\n").find(static_cast<char>(c)) == std::string_view::npos) {
            classes[c] |= kPlain;
        }
    }
    return classes;
}();

bool has(char c, std::uint8_t classes) {
    return (kClasses[static_cast<unsigned char>(c)] & classes) != 0;
}

Kind kindOfSigil(char sigil) {
    switch (sigil) {
    case '%': return Kind::Value;
    case '^': return Kind::Label;
    case '#': return Kind::Attribute;
    case '!': return Kind::Type;
    case '@': return Kind::Symbol;
    default: return Kind::Invalid;
    }
}

} // namespace

std::uint32_t Lexer::skipWhile(std::uint32_t offset, std::uint8_t classes) const {
    while (offset < m_text.size() && has(m_text[offset], classes)) {
        ++offset;
    }
    return offset;
}

std::uint32_t Lexer::skipSuffix(std::uint32_t offset) const {
    if (has(charAt(offset), kDigit)) {
        return skipWhile(offset, kWordTail);
    }
    offset = skipWhile(offset, kWordTail);
    while (charAt(offset) == '-' && charAt(offset + 1) != '>') {
        offset = skipWhile(offset + 1, kWordTail);
    }
    return offset;
}

std::uint32_t Lexer::skipNumber(std::uint32_t offset) const {
    offset = skipWhile(offset, kWordTail);
    const char last = m_text[offset - 1];
    const bool exponent = (last == 'e' || last == 'E') && (charAt(offset) == '+' || charAt(offset) == '-');
    return exponent ? skipWhile(offset + 1, kDigit) : offset;
}

std::uint32_t Lexer::skipString(std::uint32_t open) const {
    for (std::uint32_t offset = open + 1; offset < m_text.size(); ++offset) {
        const char c = m_text[offset];
        if (c == '"') {
            return offset + 1;
        }
        if (c == '\n') {
            break;
        }
        offset += c == '\\' && charAt(offset + 1) != '\n' ? 1 : 0;
    }
    return 0;
}

std::uint32_t Lexer::lineEnd(std::uint32_t offset) const {
    return static_cast<std::uint32_t>(std::min(m_text.find('\n', offset), m_text.size()));
}

bool Lexer::isSeparator(std::uint32_t comment) const {
    if (comment != 0 && m_text[comment - 1] != '\n') {
        return false;
    }
    const std::string_view line = m_text.substr(comment, lineEnd(comment) - comment);
    return isDumpHeader(line) || (m_hasCases && trim(line) == "// -----");
}

Lexeme Lexer::at(std::uint32_t offset) const {
    bool startsLine = offset == 0;
    while (true) {
        offset = skipWhile(offset, kSpace);
        if (offset >= m_text.size()) {
            return {Kind::End, 0, true, size(), size()};
        }
        if (m_text[offset] == '\n') {
            startsLine = true;
            ++offset;
        } else if (m_text[offset] == '/' && charAt(offset + 1) == '/') {
            if (isSeparator(offset)) {
                return {Kind::Separator, 0, true, offset, lineEnd(offset)};
            }
            offset = lineEnd(offset);
        } else {
            Lexeme lexeme = lexemeAt(offset);
            lexeme.startsLine = startsLine;
            return lexeme;
        }
    }
}

Lexeme Lexer::lexemeAt(std::uint32_t begin) const {
    const auto make = [begin](Kind kind, std::uint32_t end) { return Lexeme{kind, 0, false, begin, end}; };
    const char first = m_text[begin];
    if (has(first, kPunctuation)) {
        return first == '-' && charAt(begin + 1) == '>' ? make(Kind::Arrow, begin + 2)
                                                        : Lexeme{Kind::Punctuation, first, false, begin, begin + 1};
    }
    if (has(first, kLetter)) {
        return make(Kind::Word, skipWhile(begin, kWordTail));
    }
    if (has(first, kDigit)) {
        return make(Kind::Number, skipNumber(begin));
    }
    if (first == '"' || (first == '@' && charAt(begin + 1) == '"')) {
        const std::uint32_t end = skipString(first == '"' ? begin : begin + 1);
        if (end == 0) {
            return make(Kind::Invalid, lineEnd(begin));
        }
        return make(first == '"' ? Kind::String : Kind::Symbol, end);
    }
    const Kind kind = kindOfSigil(first);
    std::uint32_t end = kind == Kind::Invalid ? begin + 1 : skipSuffix(begin + 1);
    if (end == begin + 1) {
        return make(Kind::Invalid, end);
    }
    if (kind == Kind::Value && charAt(end) == '#' && has(charAt(end + 1), kDigit)) {
        end = skipWhile(end + 1, kDigit);
    }
    return make(kind, end);
}

bool Lexer::isDotted(const Lexeme& lexeme) const {
    return lexeme.is(Kind::Word) && text(lexeme).find('.') != std::string_view::npos && charAt(lexeme.end - 1) != '.';
}

Lexeme Lexer::nameAfterResults(const Lexeme& first) const {
    // This is asked at the start of every line, so it must not read to the end of the file.
    constexpr int kMostLines = 64;
    Lexeme next = first;
    for (int lines = 0; next.is(Kind::Value) && lines <= kMostLines;) {
        next = after(next);
        lines += next.startsLine ? 1 : 0;
        if (next.is(':')) {
            const Lexeme count = after(next);
            next = count.is(Kind::Number) ? after(count) : Lexeme{};
        }
        if (next.is('=')) {
            next = after(next);
            return next.is(Kind::Word) || next.is(Kind::String) ? next : Lexeme{};
        }
        next = next.is(',') ? after(next) : Lexeme{};
        lines += next.startsLine ? 1 : 0;
    }
    return {};
}

bool Lexer::startsGenericOp(const Lexeme& first) const {
    if (!first.is(Kind::String)) {
        return false;
    }
    const Lexeme open = after(first);
    return open.is('(') && (after(open).is(Kind::Value) || after(open).is(')'));
}

bool Lexer::startsOpWithResults(const Lexeme& first) const {
    const Lexeme name = nameAfterResults(first);
    return isDotted(name) || startsGenericOp(name) || (name.is(Kind::Word) && isBareOpName(text(name)));
}

bool Lexer::startsAlias(const Lexeme& first) const {
    return (first.is(Kind::Attribute) || first.is(Kind::Type)) && after(first).is('=');
}

bool Lexer::breaksBrackets(std::uint32_t newline, char previous) const {
    const Lexeme first = at(newline);
    if (first.endsInput() || startsOpWithResults(first) || startsGenericOp(first)) {
        return true;
    }
    if (std::string_view(",([{<=:|").find(previous) != std::string_view::npos) {
        return false;
    }
    const bool opName = isDotted(first) || isWord(first, "return") || isWord(first, "module");
    return startsAlias(first) || first.is(Kind::Label) || (opName && !after(first).is('='));
}

/// Works on characters and not on lexemes, since types and attributes are most of a file.
class Lexer::BracketScan {
public:
    BracketScan(const Lexer& lexer, std::vector<Range>* values) : m_lexer(lexer), m_values(values) {}

    Bracketed run(std::uint32_t open) {
        m_offset = open;
        do {
            m_offset = m_lexer.skipWhile(m_offset, kPlain);
            if (m_offset >= m_lexer.size() || !step(m_lexer.m_text[m_offset])) {
                return {m_offset, 0, false};
            }
        } while (m_depth > 0);
        const bool empty = m_commas == 0 && m_lexer.at(open + 1).end == m_offset && m_lexer.at(open + 1).mark != 0;
        return {m_offset, empty ? 0 : m_commas + 1, true};
    }

private:
    bool step(char c) {
        switch (c) {
        case '(': return push(')');
        case '[': return push(']');
        case '{': return push('}');
        case '<': return m_lexer.charAt(m_offset + 1) == '=' && m_depth > 0 ? skipTo(m_offset + 1) : push('>');
        case '>':
            // An arrow, or a comparison in an affine set.
            return m_lexer.m_text[m_offset - 1] == '-' || m_closers[m_depth - 1] != '>' ? skipTo(m_offset + 1) : pop(c);
        case ',': m_commas += m_depth == 1 ? 1 : 0; return skipTo(m_offset + 1);
        case '"': return skipTo(m_lexer.skipString(m_offset));
        case '%': return takeValue();
        case '/': return m_lexer.charAt(m_offset + 1) == '/' ? crossLines() : skipTo(m_offset + 1);
        case '\n': return crossLines();
        default: return pop(c);
        }
    }

    bool skipTo(std::uint32_t offset) {
        m_offset = std::max(m_offset, offset);
        return offset != 0;
    }

    bool push(char closer) {
        if (m_depth == kDeepestNesting) {
            failTooDeep(m_lexer.m_text, m_offset);
        }
        m_closers[m_depth++] = closer;
        return skipTo(m_offset + 1);
    }

    bool pop(char closer) { return m_closers[--m_depth] == closer && skipTo(m_offset + 1); }

    bool takeValue() {
        const Lexeme value = m_lexer.lexemeAt(m_offset);
        if (m_values != nullptr && value.is(Kind::Value)) {
            m_values->push_back(value.range());
        }
        return skipTo(value.end);
    }

    bool crossLines() {
        const char previous = m_lexer.m_text[m_lexer.m_text.find_last_not_of(" \t\r", m_offset - 1)];
        return !m_lexer.breaksBrackets(m_offset, previous) && skipTo(m_lexer.at(m_offset).begin);
    }

    const Lexer& m_lexer;
    std::vector<Range>* m_values;
    std::uint32_t m_offset = 0;
    std::uint32_t m_depth = 0;
    std::uint32_t m_commas = 0;
    std::array<char, kDeepestNesting> m_closers;
};

Bracketed Lexer::skipBrackets(std::uint32_t open, std::vector<Range>* values) const {
    return BracketScan(*this, values).run(open);
}

std::uint32_t Lexer::skipType(const Lexeme& first) const {
    if (first.is('(') || first.is('<')) {
        const Bracketed inside = skipBrackets(first.begin);
        return inside.closed ? inside.end : first.begin;
    }
    if (!first.is(Kind::Word) && !first.is(Kind::Type)) {
        return first.begin;
    }
    const Lexeme next = after(first);
    // A pretty fused location may follow a type, and starts with its metadata in angle brackets.
    const bool parameters = next.is('<') && (next.begin == first.end || text(first) == "tensor" ||
                                             text(first) == "vector" || text(first) == "memref");
    if (!parameters) {
        return first.end;
    }
    const Bracketed inside = skipBrackets(next.begin);
    return inside.closed ? inside.end : first.begin;
}

bool isDumpHeader(std::string_view line) {
    return (line.starts_with("// -----// ") || line.starts_with("// *** ")) &&
           line.find(" IR Dump ") != std::string_view::npos;
}

bool isBareOpName(std::string_view word) {
    constexpr auto kNames =
        std::to_array<std::string_view>({"return", "module", "call", "call_indirect", "func", "yield", "constant",
                                         "unrealized_conversion_cast", "br", "cond_br"});
    return std::ranges::find(kNames, word) != kNames.end();
}

bool isTerminatorName(std::string_view name) {
    return name.ends_with("yield") || name.ends_with("return") || name.ends_with("terminator") ||
           name.ends_with("barrier");
}

bool isFunctionName(std::string_view name) {
    return name == "func" || name.ends_with(".func") || name.ends_with(".entry_func");
}

void failTooDeep(std::string_view text, std::uint32_t offset) {
    fail("line {}: nested more than {} deep, which is the limit", std::ranges::count(text.substr(0, offset), '\n') + 1,
         kDeepestNesting);
}

} // namespace kdbg::ir
