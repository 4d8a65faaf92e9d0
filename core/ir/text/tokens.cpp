#include "core/ir/text/tokens.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/ir/text/scanning.h"

#include <algorithm>

namespace kdbg::ir {
namespace {

bool continuesName(char c, Syntax syntax) {
    const bool dashes = syntax == Syntax::Llvm || syntax == Syntax::Hlo;
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || isDigit(c) || c == '_' || c == '.' || c == '$' ||
           (c == '-' && dashes);
}

/// The length of the comment that the text starts with, or 0.
std::size_t commentLength(std::string_view text, Syntax syntax) {
    if (syntax == Syntax::Llvm ? text.starts_with(';') : text.starts_with("//")) {
        return std::min(text.find('\n'), text.size());
    }
    return text.starts_with("/*") ? std::min(text.find("*/"), text.size() - 2) + 2 : 0;
}

std::size_t tokenLength(std::string_view text, Syntax syntax) {
    const char first = text.front();
    const bool sigil = first == '%' || (syntax == Syntax::Llvm && (first == '@' || first == '!' || first == '#'));
    if (std::string_view rest = text; text.substr(sigil ? 1 : 0).starts_with('"') && takeString(rest)) {
        return text.size() - rest.size();
    }
    std::size_t length = 1;
    while ((sigil || continuesName(first, syntax)) && length < text.size() && continuesName(text[length], syntax)) {
        ++length;
    }
    return length;
}

} // namespace

std::vector<std::string_view> tokensOf(std::string_view text, Syntax syntax) {
    std::vector<std::string_view> tokens;
    for (text = trim(text); !text.empty(); text = trim(text)) {
        if (const std::size_t comment = commentLength(text, syntax); comment > 0) {
            text.remove_prefix(comment);
        } else {
            tokens.push_back(text.substr(0, tokenLength(text, syntax)));
            text.remove_prefix(tokens.back().size());
        }
    }
    return tokens;
}

bool isLocalName(std::string_view token, Syntax syntax) {
    if (token.starts_with(".L") || token.starts_with("$L") || token.starts_with("LBB")) {
        return syntax == Syntax::Ptx || syntax == Syntax::Sass;
    }
    if (!token.starts_with('%') || token.size() < 2) {
        return false;
    }
    // PTX's special registers, such as `%tid.x` and `%clock64`, are not made up.
    const std::size_t digits = token.find_first_of("0123456789");
    return syntax != Syntax::Ptx || (digits <= 3 && !token.starts_with("%pm"));
}

bool isDebugLine(std::string_view line, Syntax syntax) {
    const std::string_view word = takeWord(line);
    switch (syntax) {
    case Syntax::Llvm:
        return (word.starts_with('!') && line.find("!DI") != std::string_view::npos) || word.starts_with("#dbg_");
    case Syntax::Ptx:
        return word == ".loc" || word == ".file" || word.starts_with("$L__tmp") || word.starts_with("$L__func_") ||
               word.starts_with(".Ltmp");
    case Syntax::Sass: return word == "//##";
    default: return false;
    }
}

std::string_view locationIn(std::string_view line, Syntax syntax) {
    const std::size_t mark = line.rfind(syntax == Syntax::Llvm ? " !dbg !" : " metadata={");
    if (mark == std::string_view::npos || (syntax != Syntax::Llvm && syntax != Syntax::Hlo)) {
        return {};
    }
    std::size_t end = std::min(line.find_first_not_of("0123456789", mark + 7), line.size());
    if (syntax == Syntax::Hlo) {
        const auto tokens = tokensOf(line.substr(mark), syntax);
        const auto close = std::ranges::find(tokens, "}");
        end = close == tokens.end() ? line.size() : static_cast<std::size_t>(close->data() - line.data()) + 1;
    }
    const std::size_t begin = mark - (mark > 0 && line[mark - 1] == ',' ? 1 : 0);
    return line.substr(begin, end - begin);
}

} // namespace kdbg::ir
