#include "core/ir/mlir/reader.h"

#include <fmt/format.h>

namespace kdbg::ir {
namespace {

using Kind = Lexeme::Kind;

} // namespace

bool Reader::damaged(const OpenOp& op, std::uint32_t offset, std::string_view cause) {
    m_problems.add(offset, fmt::format("in {}: {}", excerpt(op.name), cause));
    return false;
}

bool Reader::startsStatement(const Lexeme& first) const {
    return first.endsInput() || first.is('}') || first.is(Kind::Label) || m_lexer.startsAlias(first) ||
           m_lexer.startsOpWithResults(first) || m_lexer.startsGenericOp(first) ||
           (m_lexer.isDotted(first) && !m_lexer.after(first).is('=')) ||
           (first.is(Kind::Word) && isBareOpName(m_lexer.text(first)));
}

// Goes over the op again with no regard for brackets, up to the next line that starts a statement. Its regions, its
// values and its location are kept, so that one fault is one problem.
void Reader::recover(OpenOp& op) {
    m_offset = op.lastSound;
    m_mentions.resize(op.undecided);
    Lexeme previous;
    // Dictionaries that this op has opened, whose closing brace may start a line.
    int dictionaries = 0;
    for (Lexeme next = peek(); !m_cutShort && !next.endsInput(); previous = next, next = peek()) {
        const bool ownBrace = next.is('}') && dictionaries > 0 && (!next.startsLine || m_lexer.after(next).is('>'));
        if (next.startsLine && !ownBrace && startsStatement(next)) {
            break;
        }
        m_offset = next.end;
        dictionaries -= ownBrace ? 1 : 0;
        if (next.is(Kind::Value)) {
            const Lexeme following = m_lexer.after(next);
            const bool declares = following.is('=') || (following.is(':') && isFunctionName(op.name));
            m_mentions.push_back({next.range(), LocationId::None, declares});
        } else if (next.is('{') && m_lexer.after(next).startsLine && opensRegion(previous, next)) {
            opOf(op).location = LocationId::None;
            readRegion(op, next);
        } else if (next.is('{')) {
            ++dictionaries;
        } else if (const auto location = m_locations.startsLocation(next) ? m_locations.read(next) : std::nullopt;
                   location && m_lexer.at(location->end).startsLine) {
            setLocation(op, next.begin, *location);
            break;
        }
    }
}

// A line with no op on it. If it opens a region, the ops inside are kept, as if they stood in this block.
void Reader::skipStatement(const Lexeme& first, OpId parent, BlockId block) {
    const Range line{first.begin, m_lexer.lineEnd(first.begin)};
    m_problems.add(first.begin, fmt::format("expected an op, not {}", excerpt(line.of(m_lexer.text()))));
    Lexeme last = first;
    while (true) {
        for (Lexeme next = last; next.begin == last.begin || !next.startsLine; next = m_lexer.after(next)) {
            if (next.is(Kind::Value) && !lookUp(next.range())) {
                bind(next.range(), {});
            }
            last = next;
        }
        m_offset = last.end;
        if (!last.is('{') || m_depth >= kDeepestNesting) {
            return;
        }
        ++m_depth;
        for (last = peek(); !last.is('}') && !last.endsInput(); last = peek()) {
            readStatement(last, parent, block);
        }
        --m_depth;
        if (last.endsInput()) {
            return;
        }
    }
}

} // namespace kdbg::ir
