#include "core/tensor/prints/print_line.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/tensor/codes.h"

#include <algorithm>
#include <bit>

namespace kdbg::tensor {
namespace {

constexpr auto kNowhere = std::string_view::npos;

[[gnu::always_inline]] inline bool take(std::string_view& text, std::string_view expected) {
    const bool found = text.starts_with(expected);
    text.remove_prefix(found ? expected.size() : 0);
    return found;
}

/// Adds the digits that `text` starts with to `value`, and says how many there were.
[[gnu::always_inline]] inline std::size_t takeDigits(std::string_view& text, std::uint64_t& value) {
    std::size_t count = 0;
    for (; count < text.size() && isDigit(text[count]); ++count) {
        value = value * 10 + static_cast<std::uint64_t>(text[count] - '0');
    }
    text.remove_prefix(count);
    return count;
}

[[gnu::always_inline]] inline bool takePaddedNumber(std::string_view& text, std::uint32_t& number) {
    while (take(text, " ")) {
    }
    std::uint64_t value = 0;
    const std::size_t digits = takeDigits(text, value);
    number = static_cast<std::uint32_t>(value);
    return digits > 0 && digits <= 10 && value <= UINT32_MAX;
}

/// `0, 1, 0)`
bool takeProgram(std::string_view& text, PrintLine& parts) {
    Dim3 program{};
    const bool found = takePaddedNumber(text, program[0]) && take(text, ",") && takePaddedNumber(text, program[1]) &&
                       take(text, ",") && takePaddedNumber(text, program[2]) && take(text, ")");
    parts.program = program;
    return found;
}

/// ` 3, 17` and the closing bracket.
[[gnu::always_inline]] inline bool takeIndex(std::string_view& text, std::string_view close, PrintLine& parts) {
    parts.hasIndex = true;
    for (parts.rank = 0; !take(text, close); ++parts.rank) {
        if (parts.rank == kHighestPrintedRank || (parts.rank > 0 && !take(text, ", ") && !take(text, ","))) {
            return false;
        }
        const std::size_t before = text.size();
        if (!takePaddedNumber(text, parts.indices[parts.rank])) {
            return false;
        }
        parts.widths[parts.rank] = static_cast<std::uint8_t>(before - text.size());
    }
    return true;
}

bool parseTriton(std::string_view line, PrintLine& parts) {
    constexpr std::string_view kStart = "pid (";
    for (std::size_t at = line.starts_with(kStart) ? 0 : line.find(kStart); at != kNowhere;
         at = line.find(kStart, at + 1)) {
        std::string_view rest = line.substr(at + kStart.size());
        if (!takeProgram(rest, parts)) {
            continue;
        }
        parts.form = PrintForm::Triton;
        parts.lead = line.substr(0, at);
        if (!take(rest, " idx (")) {
            parts.hasIndex = false;
            parts.rank = 0;
            parts.label = rest;
            parts.value = {};
        } else if (parts.head = line.substr(0, line.size() - rest.size()); takeIndex(rest, ")", parts)) {
            splitLabelAndValue(rest, parts);
        } else {
            parts.label = parts.value = {};
        }
        return true;
    }
    return false;
}

bool parseInterpreter(std::string_view line, PrintLine& parts) {
    const std::size_t colon = line.rfind(": ");
    for (std::size_t at = line.find('('); colon != kNowhere && at < colon; at = line.find('(', at + 1)) {
        std::string_view rest = line.substr(at + 1, colon - at);
        if (takeProgram(rest, parts) && rest.starts_with(' ')) {
            parts.form = PrintForm::Interpreter;
            parts.lead = line.substr(0, at);
            parts.hasIndex = false;
            parts.rank = 0;
            parts.label = rest;
            parts.value = trim(line.substr(colon + 2));
            // The two spaces tell a print from a sentence that merely holds a triple.
            return line.substr(colon).starts_with(":  ") &&
                   (parts.value.starts_with('[') || parsePrintedNumber(parts.value));
        }
    }
    return false;
}

bool parseMosaic(std::string_view line, PrintLine& parts) {
    const std::size_t lead = launcherPrefixLength(line);
    const std::size_t close = line.rfind("]: ");
    const std::size_t open = close == kNowhere ? kNowhere : line.rfind('[', close);
    if (open == kNowhere || open < lead) {
        return false;
    }
    std::string_view rest = line.substr(open + 1);
    if (!takeIndex(rest, "]: ", parts) || parts.rank == 0) {
        return false;
    }
    parts.form = PrintForm::Mosaic;
    parts.lead = line.substr(0, lead);
    parts.program.reset();
    parts.label = line.substr(lead, open - lead);
    parts.value = rest.substr(0, rest.find_first_of(" ,;)"));
    const auto number = parsePrintedNumber(parts.value);
    return number && (number->kind == PrintedNumber::Kind::Float ? number->digits == 6 || number->digits == 0
                                                                 : number->kind == PrintedNumber::Kind::Integer);
}

std::optional<PrintedNumber> floatNumber(std::optional<double> value, std::size_t digits) {
    if (!value) {
        return std::nullopt;
    }
    return PrintedNumber{PrintedNumber::Kind::Float, false, static_cast<std::uint8_t>(digits),
                         std::bit_cast<std::uint64_t>(*value)};
}

std::optional<PrintedNumber> parseUnusualNumber(std::string_view text) {
    using Kind = PrintedNumber::Kind;
    if (text == "True" || text == "False") {
        return PrintedNumber{Kind::Boolean, false, 0, text == "True" ? 1U : 0U};
    }
    if (text == "(nil)") {
        return PrintedNumber{Kind::Hex, false, 16, 0};
    }
    if (const auto integer = parseCode(ElementType::U64, text); integer && text != "true" && text != "false") {
        const std::size_t hex = text.find('x');
        return PrintedNumber{hex == kNowhere ? Kind::Integer : Kind::Hex, text.starts_with('-'),
                             static_cast<std::uint8_t>(hex == kNowhere ? 0 : text.size() - hex - 1), *integer};
    }
    const std::size_t point = text.find('.');
    const bool plain = point != kNowhere && text.find_first_of("xXeE") == kNowhere;
    return floatNumber(parseFloat(text), plain ? text.size() - point - 1 : 0);
}

/// Up to 15 digits, with or without a point.
[[gnu::always_inline]] inline bool takePlainNumber(std::string_view& text, PrintedNumber& number) {
    static constexpr std::array kPowersOfTen{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                             1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const bool negative = take(text, "-");
    std::uint64_t digits = 0;
    const std::size_t whole = takeDigits(text, digits);
    const bool hasPoint = take(text, ".");
    const std::size_t fraction = hasPoint ? takeDigits(text, digits) : 0;
    if (whole == 0 || whole + fraction >= kPowersOfTen.size()) {
        return false;
    }
    if (hasPoint) {
        // Both numbers are exact in a double, so their quotient is rounded correctly.
        const double value = static_cast<double>(static_cast<std::int64_t>(digits)) / kPowersOfTen[fraction];
        number = {PrintedNumber::Kind::Float, false, static_cast<std::uint8_t>(fraction),
                  std::bit_cast<std::uint64_t>(value) | (negative ? std::uint64_t{1} << 63 : 0)};
    } else {
        number = {PrintedNumber::Kind::Integer, negative && digits != 0, 0, negative ? 0 - digits : digits};
    }
    return true;
}

/// The length of `[...]` or `(...)` at the start, if it names a rank or a worker.
std::size_t bracketedRankLength(std::string_view line) {
    const std::size_t close = line.substr(0, 80).find(line.starts_with('[') ? ']' : ')');
    if (close == kNowhere || close < 2) {
        return 0;
    }
    const std::string_view inside = line.substr(1, close - 1);
    if (line.starts_with('(')) {
        return inside.find("pid=") == kNowhere ? 0 : close + 1;
    }
    // A word, then a number or a pair of them. A time or a date has more parts than that.
    const std::size_t number = inside.find_first_of("0123456789");
    const std::string_view word = inside.substr(0, number);
    const std::string_view digits = number == kNowhere ? "" : inside.substr(number);
    const bool namesRank = !digits.empty() && digits.find_first_not_of("0123456789,/") == kNowhere &&
                           digits.size() <= 9 && word.find_first_of("[-.") == kNowhere;
    return namesRank ? close + 1 : 0;
}

} // namespace

std::optional<PrintedNumber> parsePrintedNumber(std::string_view text) {
    std::string_view rest = text;
    PrintedNumber number;
    return takePlainNumber(rest, number) && rest.empty() ? number : parseUnusualNumber(text);
}

bool takeSimilarLine(std::string_view& text, PrintLine& parts, PrintedNumber& number) {
    std::string_view rest = text;
    if (take(rest, parts.head) && takeIndex(rest, ")", parts) && take(rest, parts.label) &&
        takePlainNumber(rest, number) && take(rest, "\n")) {
        text = rest;
        return true;
    }
    return false;
}

bool parsePrintLine(std::string_view line, PrintLine& parts) {
    return parseTriton(line, parts) || parseInterpreter(line, parts) || parseMosaic(line, parts);
}

void splitLabelAndValue(std::string_view text, PrintLine& parts) {
    while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) {
        text.remove_suffix(1);
    }
    const std::size_t split = text.rfind(' ') + 1;
    parts.label = text.substr(0, split);
    parts.value = text.substr(split);
}

std::string tensorNameOf(std::string_view printedLabel) {
    std::string_view label = trim(printedLabel);
    std::string_view operand;
    if (const std::size_t at = label.rfind("(operand "); at != kNowhere && label.ends_with(')')) {
        operand = label.substr(at);
        label = trim(label.substr(0, at));
    }
    label = trim(label.substr(0, label.size() - (label.ends_with(':') ? 1 : 0)));
    std::string name(label.empty() ? "print" : label);
    std::ranges::replace(name, '\n', ' ');
    return operand.empty() ? name : name + " " + std::string(operand);
}

std::size_t launcherPrefixLength(std::string_view line) {
    std::string_view rest = line;
    if (line.starts_with('[') || line.starts_with('(')) {
        const std::size_t length = bracketedRankLength(line);
        if (length == 0) {
            return 0;
        }
        rest.remove_prefix(length);
        if (!take(rest, "<stdout>")) {
            take(rest, "<stderr>");
        }
        take(rest, ":");
        return line.size() - rest.size();
    }
    if (!take(rest, "rank")) {
        take(rest, "Rank");
    }
    std::uint32_t rank = 0;
    const bool found = takePaddedNumber(rest, rank) && take(rest, ":") && (rest.empty() || !isDigit(rest[0]));
    return found ? line.size() - rest.size() : 0;
}

} // namespace kdbg::tensor
