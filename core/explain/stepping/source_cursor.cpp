#include "core/explain/stepping/source_cursor.h"

#include "core/base/ascii.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace kdbg::explain::stepping {
namespace {

using instrument::PythonAssignment;
using instrument::PythonLine;

/// The variable that the statement hands on unchanged, given that it has no op.
std::string copiedBy(const PythonAssignment& assignment) {
    constexpr auto kKeepers = std::to_array<std::string_view>(
        {"to", "cast", "multiple_of", "max_contiguous", "max_constancy", "broadcast_to"});
    const instrument::PythonCall& call = assignment.call;
    if (std::ranges::count(kKeepers, call.callee) == 0) {
        return assignment.alias;
    }
    const bool isMethod = call.callee == "to" || (call.receiver != "tl" && call.receiver != "gl");
    return isMethod || call.arguments.empty() ? call.receiver : call.arguments.front().second;
}

/// The `y` of `x = y + 1 if C else y`, given that it has no op. Empty if the other alternative may need none either.
std::string bareAlternativeIn(std::string_view statement) {
    const std::size_t value = statement.find(" = ");
    const std::size_t condition = statement.find(" if ");
    const std::size_t otherwise = statement.find(" else ");
    if (value >= condition || condition >= otherwise || otherwise == std::string_view::npos ||
        statement.rfind(" if ") != condition || statement.substr(0, value).find(',') != std::string_view::npos) {
        return {};
    }
    const auto isBare = [](std::string_view text) {
        return std::ranges::all_of(
            text, [](char it) { return isDigit(it) || it == '_' || (lowerCase(it) >= 'a' && lowerCase(it) <= 'z'); });
    };
    const std::string_view first =
        statement.substr(value, condition - value).substr(std::min<std::size_t>(3, condition - value));
    const std::string_view second = statement.substr(otherwise + 6);
    const std::string_view other = isBare(first) ? second : first;
    const bool needsOps = other.find_first_of("+-*/%&|<>") != std::string_view::npos;
    return isBare(first) != isBare(second) && needsOps ? std::string(isBare(first) ? first : second) : std::string();
}

bool continuesBranch(const PythonLine& line) {
    return line.text.starts_with("else:") || line.text.starts_with("else ") || line.text.starts_with("elif ") ||
           line.text.starts_with("elif(");
}

} // namespace

SourceCursor::SourceCursor(const instrument::PythonFunction* function, std::span<const PythonLine> lines)
    : m_function(function), m_lines(lines), m_line(function ? function->span.begin.line : 0), m_firstUnpassed(m_line) {}

std::span<const PythonLine> SourceCursor::linesFrom(std::uint32_t line) const {
    return {std::ranges::lower_bound(m_lines, line, {}, [](const PythonLine& it) { return it.span.end.line; }),
            m_lines.end()};
}

std::uint32_t SourceCursor::endOf(std::uint32_t line) const {
    const std::span<const PythonLine> lines = linesFrom(line);
    if (lines.empty()) {
        return line;
    }
    const std::uint32_t indent = lines.front().span.begin.column;
    const auto after = std::ranges::find_if(lines.subspan(1), [&](const PythonLine& it) {
        return it.span.begin.column < indent || (it.span.begin.column == indent && !continuesBranch(it));
    });
    return std::prev(after)->span.end.line;
}

std::uint32_t SourceCursor::statementAround(std::uint32_t first, std::uint32_t last) const {
    for (const PythonLine& line :
         m_lines.first(m_lines.size() - linesFrom(first).size() + std::min<std::size_t>(linesFrom(first).size(), 1)) |
             std::views::reverse) {
        const std::uint32_t start = line.span.begin.line;
        if (start <= m_function->span.begin.line) {
            break;
        }
        if (line.text.ends_with(':') && endOf(start) >= last) {
            return start;
        }
    }
    return 0;
}

bool SourceCursor::staysInBlock(std::uint32_t first, std::uint32_t last, std::uint32_t indent) const {
    return std::ranges::all_of(
        linesFrom(first) | std::views::take_while([&](const PythonLine& it) { return it.span.begin.line <= last; }),
        [&](const PythonLine& it) { return it.span.begin.column >= indent; });
}

bool SourceCursor::mayAssign(std::uint32_t line, const std::string& name) const {
    const std::uint32_t end = endOf(line);
    return !m_function || std::ranges::any_of(m_function->assignments, [&](const PythonAssignment& it) {
        return it.statement.begin.line >= line && it.statement.begin.line <= end && it.name == name;
    });
}

bool SourceCursor::areAlternatives(std::uint32_t first, std::uint32_t last) const {
    const std::span<const PythonLine> lines = linesFrom(first);
    std::uint32_t least = lines.empty() ? 0 : lines.front().span.begin.column;
    bool hasBranched = false;
    for (const PythonLine& line : lines) {
        if (line.span.begin.line <= last && line.span.begin.column <= least) {
            hasBranched = continuesBranch(line) && (hasBranched || line.span.begin.column < least);
            least = line.span.begin.column;
        }
    }
    return hasBranched;
}

bool SourceCursor::needsOps(std::uint32_t first, std::uint32_t last, std::uint32_t indent) const {
    return std::ranges::any_of(m_function->assignments, [&](const PythonAssignment& it) {
        const auto [line, column] = it.statement.begin;
        return line >= first && line <= last && column == indent && copiedBy(it).empty();
    });
}

std::optional<bool> SourceCursor::hasRun(const PythonAssignment& assignment, std::uint32_t next) const {
    const auto [line, indent] = assignment.statement.begin;
    const auto isOnTheWay = [&](std::uint32_t start, std::uint32_t depth) {
        return staysInBlock(m_line, start, depth) || (next != 0 && staysInBlock(start, next, depth));
    };
    if (line == m_line || isOnTheWay(line, indent)) {
        return true;
    }
    if (areAlternatives(m_line, line) || (next != 0 && areAlternatives(line, next))) {
        return false;
    }
    // No op has run in the statement around it, as where its condition is a constexpr.
    const std::span<const PythonLine> upToHere = m_lines.first(m_lines.size() - linesFrom(line).size());
    const auto isOutside = [&](const PythonLine& it) { return it.span.begin.column < indent; };
    const auto header = std::ranges::find_if(upToHere | std::views::reverse, isOutside);
    const auto after = std::ranges::find_if(linesFrom(line), isOutside);
    if (header == upToHere.rend()) {
        return std::nullopt;
    }
    const bool hasAfter = after != linesFrom(line).end();
    if (needsOps(header->span.begin.line, hasAfter ? after->span.begin.line - 1 : UINT32_MAX, indent)) {
        return false;
    }
    // Of `if` and `else`, one must have run.
    const auto before = std::find_if(std::next(header), upToHere.rend(), isOutside);
    const bool isElse = header->text == "else:" && before != upToHere.rend() && before->text.starts_with("if");
    const bool isIf = header->text.starts_with("if") && hasAfter && after->text == "else:" &&
                      after->span.begin.column == header->span.begin.column;
    const auto [start, depth] = (isElse ? before : header)->span.begin;
    const bool hasOtherNotRun = (isElse && needsOps(start, header->span.begin.line, indent)) ||
                                (isIf && needsOps(after->span.begin.line, endOf(start), indent));
    return hasOtherNotRun && isOnTheWay(start, depth) ? std::optional(true) : std::nullopt;
}

void SourceCursor::pass(std::uint32_t end, std::uint32_t next, std::vector<Passed>& passed) {
    const std::vector<PythonAssignment>& all = m_function->assignments;
    const auto lineOf = [](const PythonAssignment& it) { return it.statement.begin.line; };
    for (auto it = std::ranges::lower_bound(all, m_firstUnpassed, {}, lineOf); it != all.end() && lineOf(*it) < end;
         ++it) {
        const auto [line, indent] = it->statement.begin;
        if (line == m_line && m_assigned.contains(it->name)) {
            continue;
        }
        // An op on the line makes a conversion more than a copy.
        std::string source = line == m_line && it->alias.empty() ? std::string() : copiedBy(*it);
        if (source.empty() && line != m_line && !linesFrom(line).empty()) {
            source = bareAlternativeIn(linesFrom(line).front().text);
        }
        const std::optional<bool> isRun = hasRun(*it, next);
        if (isRun.value_or(false)) {
            const bool isBesideNext = next != 0 && staysInBlock(line, next, indent) && !linesFrom(next).empty() &&
                                      linesFrom(next).front().span.begin.column == indent;
            passed.push_back({it->name, line, source, isBesideNext});
        } else if (!isRun && !source.empty() && source != it->name) {
            passed.push_back({it->name, line});
        }
    }
    m_firstUnpassed = std::max(m_firstUnpassed, end);
    m_assigned.clear();
}

std::vector<SourceCursor::Passed> SourceCursor::moveTo(std::uint32_t line, bool isExit) {
    std::vector<Passed> passed;
    if (!m_function || (line == m_line && !isExit)) {
        return passed;
    }
    if (line <= m_line) {
        // A new iteration, perhaps of a loop that has been unrolled, or the end of a loop or a branch.
        const std::uint32_t start = statementAround(line, m_line);
        if (line == m_line && start != line) {
            return passed;
        }
        pass(start == 0 ? m_line + 1 : endOf(start) + 1, 0, passed);
        m_line = start == 0 ? line : start;
        m_firstUnpassed = isExit && start == line ? m_firstUnpassed : m_line;
    }
    pass(line, line, passed);
    m_line = line;
    return passed;
}

} // namespace kdbg::explain::stepping
