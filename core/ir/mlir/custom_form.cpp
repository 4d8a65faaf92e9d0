// Custom syntax has no terminator, and each op makes up its own. These rules say where an op ends, which braces are
// regions and which names are declarations, from what the dialects have in common.

#include "core/ir/mlir/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace kdbg::ir {
namespace {

using Kind = Lexeme::Kind;

/// Words that join two parts of an op, so that neither a line before them nor one after them ends it.
bool isConnective(std::string_view word) {
    constexpr auto kWords =
        std::to_array<std::string_view>({"to", "into", "from", "as", "attributes", "else", "do", "step", "applies"});
    return std::ranges::find(kWords, word) != kWords.end();
}

bool needsMore(const Lexeme& last) {
    return last.is(',') || last.is(':') || last.is('=') || last.is(Kind::Arrow);
}

/// Dialects in which an op with a result always spells a type.
bool alwaysHasType(std::string_view name) {
    const bool known = name.starts_with("arith.") || name.starts_with("math.") || name == "tt.load" ||
                       name == "tt.store" || name == "tt.dot" || name == "tt.addptr" || name == "tt.splat" ||
                       name == "tt.broadcast" || name == "tt.expand_dims" || name == "tt.make_range";
    return known && name != "arith.constant";
}

} // namespace

struct Reader::CustomState {
    struct Group {
        Lexeme open;
        /// What stands before the bracket.
        Lexeme prefix;
        std::size_t mentions = 0;
    };

    Lexeme name;
    Lexeme previous;
    /// Open parentheses. Other brackets hold no region and no declaration, and are skipped whole.
    std::vector<Group> groups;
    /// A `:` or `->` has been seen outside brackets.
    bool typed = false;
    bool done = false;
};

bool Reader::readCustomForm(OpenOp& op, const Lexeme& name) {
    CustomState state{name, name, {}};
    while (!state.done && !m_cutShort) {
        const Lexeme next = peek();
        if (readPrettyLocation(op, state, next)) {
            state.done = state.groups.empty();
        } else if (endsCustomOp(op, state, next)) {
            break;
        } else if (!readCustomLexeme(op, state, next)) {
            return false;
        }
    }
    return m_cutShort || checkCustomEnd(op, state);
}

bool Reader::checkCustomEnd(const OpenOp& op, const CustomState& state) {
    if (!state.groups.empty()) {
        return damaged(op, state.groups.back().open.begin, "a '(' is not closed");
    }
    if (needsMore(state.previous)) {
        damaged(op, state.previous.begin, "nothing follows " + excerpt(m_lexer.text(state.previous)));
    } else if (!state.typed && alwaysHasType(op.name)) {
        damaged(op, state.name.begin, "expected ':' and a type");
    }
    return true;
}

bool Reader::endsCustomOp(const OpenOp& op, const CustomState& state, const Lexeme& next) const {
    if (next.endsInput() || next.is('}')) {
        return true;
    }
    if (next.startsLine) {
        return !continuesOnNewLine(op, state, next);
    }
    // Ops may share a line.
    if (!state.groups.empty() || needsMore(state.previous)) {
        return false;
    }
    const bool afterOwnPart = state.typed || !state.previous.is(Kind::Word);
    return (next.is(Kind::Value) && m_lexer.startsOpWithResults(next)) ||
           (afterOwnPart && m_lexer.isDotted(next) && !m_lexer.after(next).is('=')) ||
           (state.typed && (m_lexer.startsGenericOp(next) || m_lexer.isWord(next, "return")));
}

bool Reader::continuesOnNewLine(const OpenOp& op, const CustomState& state, const Lexeme& next) const {
    if (m_lexer.startsOpWithResults(next) || m_lexer.startsAlias(next)) {
        return false;
    }
    const bool afterName = state.previous.begin == state.name.begin;
    const bool dangling = needsMore(state.previous) || state.previous.is('(');
    if (next.is(Kind::Label)) {
        return dangling || (afterName && !isTerminatorName(op.name) && op.name.ends_with("br"));
    }
    if (startsStatement(next)) {
        return m_lexer.isWord(state.previous, "applies");
    }
    if (dangling || !state.groups.empty() || m_locations.startsLocation(next) ||
        isConnective(m_lexer.text(state.previous))) {
        return true;
    }
    const bool hasRegion = m_regions.size() > op.regions;
    // After a whole module or function, the next line may be a log's.
    if (hasRegion && (isFunctionName(op.name) || op.name.ends_with("module"))) {
        return false;
    }
    if (next.is(Kind::Value)) {
        return !state.typed && !hasRegion && m_lexer.nameAfterResults(next).is(Kind::End) &&
               !m_lexer.isDotted(m_lexer.after(next));
    }
    if (next.is(Kind::Word) && (state.typed || hasRegion || m_depth == 0 || isTerminatorName(op.name))) {
        const Lexeme following = m_lexer.after(next);
        return isConnective(m_lexer.text(next)) || following.opens() || following.is('=') ||
               following.is(Kind::Value) || following.is(Kind::Symbol) || m_lexer.isWord(next, "case") ||
               m_lexer.isWord(following, "in");
    }
    return !next.is(Kind::Invalid) && !m_lexer.text().substr(next.begin).starts_with("{-#");
}

bool Reader::readPrettyLocation(const OpenOp& op, const CustomState& state, const Lexeme& next) {
    const bool inList = !state.groups.empty();
    if (next.startsLine || next.begin == state.previous.end || next.is(Kind::Value) || needsMore(state.previous) ||
        (inList && (m_mentions.size() == op.undecided || !m_mentions.back().declares))) {
        return false;
    }
    // Before any type, a last string or list could as well be part of the op, as in `vector.print str "done"`.
    const bool doubtful = !inList && !state.typed && m_regions.size() == op.regions && !isTerminatorName(op.name);
    if (doubtful && next.is(Kind::String) && !m_locations.hasSeenPretty() &&
        m_lexer.text(next).find(" -> ") == std::string_view::npos && state.previous.is(Kind::Word) &&
        !m_lexer.isWord(state.previous, "true") && !m_lexer.isWord(state.previous, "false")) {
        return false;
    }
    if (next.is(Kind::String) && m_lexer.isWord(m_lexer.after(next), "attributes")) {
        return false;
    }
    if (doubtful && next.is('[') && !m_locations.hasSeenPretty() && !m_lexer.isWord(m_lexer.after(next), "unknown")) {
        return false;
    }
    const auto location = m_locations.readPretty(next, inList ? ",)" : "");
    if (location && inList) {
        m_mentions.back().location = location->id;
        m_offset = location->end;
    } else if (location) {
        setLocation(op, next.begin, *location);
    }
    return location.has_value();
}

bool Reader::readCustomLexeme(OpenOp& op, CustomState& state, const Lexeme& next) {
    if (next.is(Kind::Invalid)) {
        const bool string = m_lexer.text(next).find('"') != std::string_view::npos;
        return damaged(op, next.begin,
                       string ? "a string is not closed" : "did not expect " + excerpt(m_lexer.text(next)));
    }
    if (m_locations.startsLocation(next) && state.groups.empty() && !state.previous.is('=')) {
        state.done = true;
        return readTrailingLocation(op, next);
    }
    m_offset = next.end;
    if (m_locations.startsLocation(next)) {
        const auto location = m_locations.read(next);
        if (!location) {
            return damaged(op, next.begin, "cannot read the location");
        }
        if (m_mentions.size() > op.undecided) {
            m_mentions.back().location = location->id;
        }
        m_offset = location->end;
    } else if (next.is(Kind::Value)) {
        mentionValue(op, state, next);
    } else if (next.mark != 0 && !readCustomBracket(op, state, next)) {
        return false;
    }
    state.typed = state.typed || (state.groups.empty() && (next.is(':') || next.is(Kind::Arrow)));
    state.previous = next;
    state.previous.end = m_offset;
    return true;
}

bool Reader::readCustomBracket(OpenOp& op, CustomState& state, const Lexeme& next) {
    if (next.is('(')) {
        if (state.groups.size() == kDeepestNesting) {
            failTooDeep(m_lexer.text(), next.begin);
        }
        state.groups.push_back({next, state.previous, m_mentions.size()});
    } else if (next.is(')') && !state.groups.empty()) {
        // `(%i, %j) in (4, 8)` and `(%i, %j) = (0, 0) to (4, 8)` declare induction variables.
        const bool induction =
            m_lexer.isWord(peek(), "in") || (peek().is('=') && m_lexer.after(peek()).is('(') && !state.typed);
        for (std::size_t index = state.groups.back().mentions; induction && index < m_mentions.size(); ++index) {
            m_mentions[index].declares = true;
        }
        state.groups.pop_back();
    } else if (next.is(')') || next.is(']') || (next.is('>') && !state.previous.is('=') && !peek().is('='))) {
        return damaged(op, next.begin, fmt::format("this '{}' closes nothing", next.mark));
    } else if (next.is('{') && opensRegion(state.previous, next)) {
        readRegion(op, next);
    } else if (next.opens() && !(next.is('<') && peek().is('='))) {
        return skipBrackets(op, next);
    }
    return true;
}

void Reader::mentionValue(const OpenOp& op, const CustomState& state, const Lexeme& value) {
    // `affine.for %i loc(...) = 0`.
    std::optional<ReadLocation> location;
    if (op.name.starts_with("affine.") && state.previous.begin == state.name.begin && !peek().startsLine) {
        location = m_locations.startsLocation(peek()) ? m_locations.read(peek()) : m_locations.readPretty(peek(), "=");
        location = location && m_lexer.at(location->end).is('=') ? location : std::nullopt;
        m_offset = location ? location->end : m_offset;
    }
    const Lexeme following = peek();
    bool declares = following.is('=') || m_lexer.isWord(state.previous, "as");
    if (following.is(':') && !state.groups.empty()) {
        // `ins(%a : f32)` uses a value; `@f(%a: f32)`, `partition0(%a: f32)` and a bare `(%a: f32)` declare one.
        const Lexeme& prefix = state.groups.back().prefix;
        const std::string_view word = m_lexer.text(prefix);
        const bool parameters = prefix.is(Kind::Word)
                                    ? word.starts_with("partition") || word == "count" || word == "reducer"
                                    : !prefix.is(Kind::Label) && !prefix.is('(');
        declares = declares || parameters || isFunctionName(op.name);
    }
    m_mentions.push_back({value.range(), location ? location->id : LocationId::None, declares});
}

bool Reader::opensRegion(const Lexeme& previous, const Lexeme& open) const {
    const Lexeme first = m_lexer.after(open);
    const Lexeme second = m_lexer.after(first);
    if (m_lexer.isWord(previous, "attributes") ||
        (previous.is('=') && !first.is(Kind::Label) && !m_lexer.startsOpWithResults(first))) {
        return false;
    }
    switch (first.kind) {
    case Kind::Label:
    case Kind::End:
    case Kind::Separator: return true;
    case Kind::Value: {
        // IREE lists operands in braces: `{%rows, %columns}`, `{ %scope::%key[%at] : type }`, `{ %key[%at] -> ... }`.
        const bool isOperand = second.is(',') || second.is('}') || second.is('[') || second.is(Kind::Arrow) ||
                               (second.is(':') && !m_lexer.after(second).is(Kind::Number));
        return !m_lexer.nameAfterResults(first).is(Kind::End) || (first.startsLine && !isOperand);
    }
    case Kind::String: return second.is('(');
    case Kind::Word:
        if (second.is('}')) {
            // A unit attribute may end like a terminator's name: `ttg.local_alloc {ttg.ws_generated_barrier} : ...`.
            const bool isAttribute = first.begin == open.end && m_lexer.after(second).is(':');
            return (isTerminatorName(m_lexer.text(first)) && !isAttribute) ||
                   (first.startsLine && m_lexer.isDotted(first) && second.startsLine);
        }
        // A word with no dialect before a value is no op: IREE lists a dispatch's buffers as `{ ro %a, wo %b }`.
        return !second.is('=') && !second.is(',') &&
               (startsStatement(first) || (first.startsLine && !second.is(Kind::Value)));
    default:
        if (first.is('}')) {
            return !second.is(':') && !second.is(',') && !second.is(')');
        }
        return first.startsLine && !first.opens() && !first.is(Kind::Number);
    }
}

} // namespace kdbg::ir
