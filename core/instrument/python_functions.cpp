#include "core/instrument/python_functions.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <set>
#include <span>
#include <utility>

namespace kdbg::instrument {
namespace {

/// CPython's own limit.
constexpr std::size_t kDeepestBrackets = 200;

struct PythonToken {
    std::string_view text;
    PythonSpan span;
    /// For an opening bracket, how many tokens further on its closing one is.
    std::size_t reach = 0;
};

using PythonTokens = std::span<const PythonToken>;

bool isWordByte(char byte) {
    const auto code = static_cast<unsigned char>(byte);
    return std::isalnum(code) != 0 || byte == '_' || code >= 0x80;
}

bool isIdentifier(const PythonToken& token) {
    return isWordByte(token.text[0]) && std::isdigit(static_cast<unsigned char>(token.text[0])) == 0;
}

std::size_t stringLength(std::string_view text) {
    const bool isTriple = text.starts_with("'''") || text.starts_with(R"(""")");
    const std::string_view quote = text.substr(0, isTriple ? 3 : 1);
    for (std::size_t at = quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
        if (text.substr(at).starts_with(quote)) {
            return at + quote.size();
        }
        if (text[at] == '\n' && !isTriple) {
            return at;
        }
    }
    return text.size();
}

std::size_t tokenLength(std::string_view text) {
    if (text[0] == '"' || text[0] == '\'') {
        return stringLength(text);
    }
    if (isWordByte(text[0])) {
        return static_cast<std::size_t>(std::ranges::find_if_not(text, isWordByte) - text.begin());
    }
    const bool isDoubled = text.size() > 1 && text[1] == text[0] && std::string_view("*/<>").find(text[0]) < 4;
    const std::size_t length = isDoubled ? 2 : 1;
    const bool takesEquals = std::string_view("+-*/%@&|^<>=!").find(text[0]) != std::string_view::npos;
    return length + (takesEquals && text.substr(length).starts_with('=') ? 1 : 0);
}

/// Lines as Python joins them, inside brackets and after a backslash. Their brackets all match.
std::vector<std::vector<PythonToken>> logicalLines(std::string_view text) {
    std::vector<std::vector<PythonToken>> lines;
    std::vector<PythonToken> line;
    std::vector<std::size_t> open;
    PythonPoint point{1, 0};
    bool continues = false;
    while (!text.empty() && open.size() < kDeepestBrackets) {
        const char first = text[0];
        const std::string_view piece = text.substr(0, first == '#' ? text.find('\n') : tokenLength(text));
        const PythonPoint begin = point;
        for (const char byte : piece) {
            point = byte == '\n' ? PythonPoint{point.line + 1, 0} : PythonPoint{point.line, point.column + 1};
        }
        text.remove_prefix(piece.size());
        if (first == '\\') {
            continues = true;
        } else if (first == '\n') {
            if (!std::exchange(continues, false) && open.empty() && !line.empty()) {
                lines.push_back(std::exchange(line, {}));
            }
        } else if (first != '#' && std::isspace(static_cast<unsigned char>(first)) == 0) {
            if (first == '(' || first == '[' || first == '{') {
                open.push_back(line.size());
            } else if ((first == ')' || first == ']' || first == '}') && !open.empty()) {
                line[open.back()].reach = line.size() - open.back();
                open.pop_back();
            }
            line.push_back({piece, {begin, point}});
        }
    }
    if (open.empty() && !line.empty()) {
        lines.push_back(std::move(line));
    }
    return lines;
}

/// The first that is in no bracket, or the number of tokens.
template <typename Matches>
std::size_t findOutsideBrackets(PythonTokens tokens, const Matches& matches) {
    std::size_t at = 0;
    while (at < tokens.size() && !matches(tokens[at].text)) {
        at += 1 + tokens[at].reach;
    }
    return at;
}

std::size_t findSymbol(PythonTokens tokens, std::string_view symbol) {
    return findOutsideBrackets(tokens, [&](std::string_view text) { return text == symbol; });
}

/// No part is empty.
std::vector<PythonTokens> splitTokens(PythonTokens tokens, std::string_view separator) {
    std::vector<PythonTokens> parts;
    while (!tokens.empty()) {
        const std::size_t end = findSymbol(tokens, separator);
        if (end > 0) {
            parts.push_back(tokens.first(end));
        }
        tokens = tokens.subspan(std::min(end + 1, tokens.size()));
    }
    return parts;
}

PythonTokens bracketed(PythonTokens tokens, std::size_t open) {
    return tokens.subspan(open + 1, tokens[open].reach - 1);
}

PythonTokens withoutBrackets(PythonTokens tokens) {
    while (tokens.size() > 2 && tokens[0].reach == tokens.size() - 1) {
        tokens = bracketed(tokens, 0);
    }
    return tokens;
}

bool isSequenceDisplay(PythonTokens tokens) {
    const PythonTokens inner = withoutBrackets(tokens);
    return findSymbol(inner, ",") < inner.size() || (tokens[0].text == "[" && inner.size() < tokens.size());
}

std::string bareName(PythonTokens tokens) {
    return tokens.size() == 1 && isIdentifier(tokens[0]) ? std::string(tokens[0].text) : std::string();
}

PythonSpan spanOfTokens(PythonTokens tokens) {
    return {tokens.front().span.begin, tokens.back().span.end};
}

bool opensCall(PythonTokens tokens, std::size_t at) {
    return at > 0 && at < tokens.size() && tokens[at].text == "(" && isIdentifier(tokens[at - 1]);
}

PythonCall callAt(PythonTokens tokens, std::size_t open) {
    std::size_t first = open - 1;
    while (first >= 2 && tokens[first - 1].text == "." && isIdentifier(tokens[first - 2])) {
        first -= 2;
    }
    PythonCall call{.span = {tokens[first].span.begin, tokens[open + tokens[open].reach].span.end},
                    .callee = std::string(tokens[open - 1].text),
                    .receiver = std::string(first + 1 < open ? tokens[open - 3].text : "")};
    for (const PythonTokens argument : splitTokens(bracketed(tokens, open), ",")) {
        const bool hasKeyword = argument.size() > 2 && argument[1].text == "=";
        call.arguments.emplace_back(hasKeyword ? argument[0].text : "", bareName(argument.subspan(hasKeyword ? 2 : 0)));
    }
    return call;
}

/// One for each variable, in order. What is no plain name, such as `a[0]`, gives an empty one.
void addTargetNames(PythonTokens target, std::vector<std::string>& names) {
    if (!isSequenceDisplay(target)) {
        names.push_back(bareName(withoutBrackets(target)));
        return;
    }
    for (const PythonTokens part : splitTokens(withoutBrackets(target), ",")) {
        addTargetNames(part, names);
    }
}

bool hasRepeatedOperator(PythonTokens value) {
    std::set<std::string_view> seen;
    return findOutsideBrackets(value, [&](std::string_view text) {
               return !isWordByte(text[0]) && !seen.insert(text).second;
           }) < value.size();
}

/// `common` has what all of the statement's variables share.
void addAssignments(PythonTokens target, PythonTokens value, PythonAssignment common, bool isUpdate,
                    std::vector<PythonAssignment>& assignments) {
    if (isSequenceDisplay(target) && isSequenceDisplay(value)) {
        const std::vector<PythonTokens> targets = splitTokens(withoutBrackets(target), ",");
        const std::vector<PythonTokens> values = splitTokens(withoutBrackets(value), ",");
        for (std::size_t index = 0; targets.size() == values.size() && index < targets.size(); ++index) {
            common.value = spanOfTokens(values[index]);
            addAssignments(targets[index], values[index], common, false, assignments);
        }
        return;
    }
    common.isSequence = isSequenceDisplay(value);
    value = withoutBrackets(value);
    std::vector<std::string> names;
    addTargetNames(target, names);
    common.elements = names.size();
    if (!isUpdate) {
        common.repeatsOperator = hasRepeatedOperator(value);
        common.alias = isSequenceDisplay(target) ? std::string() : bareName(value);
        const std::size_t open = findSymbol(value, "(");
        if (opensCall(value, open) && callAt(value, open).span.begin == value.front().span.begin &&
            open + value[open].reach + 1 == value.size()) {
            common.call = callAt(value, open);
        }
    }
    for (const std::string& name : names) {
        common.name = name;
        if (!name.empty() && name != "_") {
            assignments.push_back(common);
        }
        ++common.element;
    }
}

void addStatement(PythonTokens statement, std::uint32_t block, PythonFunction& function) {
    const std::size_t equals = findOutsideBrackets(statement, [](std::string_view text) {
        const bool compares = text == "==" || text == "!=" || text == "<=" || text == ">=";
        return text.ends_with('=') && !compares;
    });
    const PythonTokens target = statement.first(std::min(equals, findSymbol(statement, ":")));
    if (!target.empty() && equals + 1 < statement.size()) {
        const PythonSpan whole = spanOfTokens(statement);
        addAssignments(target, statement.subspan(equals + 1), {.statement = whole, .value = whole, .block = block},
                       statement[equals].text != "=", function.assignments);
    }
}

PythonFunction functionAt(PythonTokens line) {
    PythonFunction function{.name = std::string(line[1].text), .span = spanOfTokens(line)};
    for (const PythonTokens parameter : splitTokens(bracketed(line, 2), ",")) {
        if (isIdentifier(parameter[0])) {
            function.parameters.emplace_back(parameter[0].text);
        }
    }
    return function;
}

bool opensBlock(std::string_view word) {
    constexpr auto kWords = std::to_array<std::string_view>(
        {"if", "elif", "else", "for", "while", "with", "try", "except", "finally", "def", "class"});
    return std::ranges::count(kWords, word) > 0;
}

} // namespace

std::vector<PythonFunction> readPythonFunctions(std::string_view text) {
    struct OpenBlock {
        /// Of the line that opens it.
        std::uint32_t indent = 0;
        std::uint32_t number = 0;
        std::optional<std::size_t> function;
    };
    std::vector<PythonFunction> functions;
    std::vector<OpenBlock> blocks;
    std::uint32_t count = 0;
    for (const std::vector<PythonToken>& tokens : logicalLines(text)) {
        PythonTokens line = tokens;
        const std::uint32_t indent = line[0].span.begin.column;
        while (!blocks.empty() && blocks.back().indent >= indent) {
            blocks.pop_back();
        }
        if (opensBlock(line[0].text)) {
            blocks.push_back({indent, ++count, blocks.empty() ? std::nullopt : blocks.back().function});
            if (line[0].text == "def" && opensCall(line, 2)) {
                blocks.back().function = functions.size();
                functions.push_back(functionAt(line));
            }
            line = line.subspan(std::min(findSymbol(line, ":") + 1, line.size()));
        }
        const std::optional<std::size_t> current = blocks.empty() ? std::nullopt : blocks.back().function;
        if (!current) {
            continue;
        }
        PythonFunction& function = functions[*current];
        function.span.end = tokens.back().span.end;
        for (const PythonTokens statement : splitTokens(line, ";")) {
            addStatement(statement, blocks.back().number, function);
        }
        for (std::size_t at = 0; at < line.size(); ++at) {
            if (opensCall(line, at)) {
                function.calls.push_back(callAt(line, at));
            }
        }
    }
    return functions;
}

std::vector<PythonLine> readPythonLines(std::string_view text) {
    std::vector<PythonLine> lines;
    for (const std::vector<PythonToken>& tokens : logicalLines(text)) {
        PythonLine& line = lines.emplace_back(spanOfTokens(tokens), std::string(tokens[0].text));
        for (std::size_t at = 1; at < tokens.size(); ++at) {
            const PythonToken& previous = tokens[at - 1];
            const bool closes = tokens[at].text == ")" || tokens[at].text == "]";
            if (closes && previous.text == "," && previous.span.end.line != tokens[at].span.begin.line) {
                line.text.pop_back();
            }
            const bool isApart = previous.span.end != tokens[at].span.begin && previous.reach == 0 && !closes;
            line.text.append(isApart ? " " : "").append(tokens[at].text);
        }
    }
    return lines;
}

} // namespace kdbg::instrument
