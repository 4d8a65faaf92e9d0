#include "core/base/units.h"
#include "core/ir/mlir/reader.h"

#include <fmt/format.h>

namespace kdbg::ir {
namespace {

using Kind = Lexeme::Kind;

} // namespace

bool Reader::skipBrackets(const OpenOp& op, const Lexeme& open, Bracketed* found) {
    m_valuesInBrackets.clear();
    const Bracketed inside = m_lexer.skipBrackets(open.begin, &m_valuesInBrackets);
    if (!inside.closed) {
        return damaged(op, open.begin, fmt::format("a '{}' is not closed", open.mark));
    }
    for (const Range value : m_valuesInBrackets) {
        m_mentions.push_back({value});
    }
    m_offset = inside.end;
    if (found != nullptr) {
        *found = inside;
    }
    return true;
}

// "name"(operands) [successors] <{properties}> (regions) {attributes} : type location
bool Reader::readGenericForm(OpenOp& op) {
    if (!skipBrackets(op, peek())) {
        return false;
    }
    const std::size_t operands = m_mentions.size();
    for (const char open : {'[', '<'}) {
        if (const Lexeme next = peek(); next.is(open) && !skipBrackets(op, next)) {
            return false;
        }
    }
    // Long ago, successors listed their operands, which the type does not count.
    const bool counted = operands == m_mentions.size();
    if (take('(') && !readGenericRegions(op)) {
        return false;
    }
    if (m_cutShort) {
        return true;
    }
    if (const Lexeme next = peek(); next.is('{') && !skipBrackets(op, next)) {
        return false;
    }
    if (!readGenericType(op, counted)) {
        return false;
    }
    const Lexeme next = peek();
    if (m_locations.startsLocation(next)) {
        return readTrailingLocation(op, next);
    }
    if (next.startsLine || next.is('}')) {
        return true;
    }
    if (const auto location = m_locations.readPretty(next)) {
        setLocation(op, next.begin, *location);
        return true;
    }
    return startsStatement(next) || damaged(op, next.begin, "did not expect " + excerpt(m_lexer.text(next)));
}

bool Reader::readGenericRegions(OpenOp& op) {
    do {
        const Lexeme open = peek();
        if (!open.is('{')) {
            return damaged(op, m_offset, "expected a region");
        }
        readRegion(op, open);
    } while (take(','));
    return m_cutShort || take(')') || damaged(op, m_offset, "expected ')' after the regions");
}

bool Reader::readGenericType(const OpenOp& op, bool counted) {
    if (!take(':')) {
        return damaged(op, m_offset, "expected ':' and the op's type");
    }
    const Lexeme first = peek();
    if (first.is(Kind::Type)) {
        m_offset = first.end;
        return true;
    }
    const std::size_t operands = m_mentions.size() - op.mentions;
    Bracketed inputs;
    if (!first.is('(')) {
        return damaged(op, m_offset, "expected a function type");
    }
    if (!skipBrackets(op, first, &inputs)) {
        return false;
    }
    if (!peek().is(Kind::Arrow)) {
        return damaged(op, m_offset, "expected '->' in the op's type");
    }
    const Lexeme result = m_lexer.after(peek());
    Bracketed outputs{m_lexer.skipType(result), 1, true};
    if (result.is('(')) {
        outputs = m_lexer.skipBrackets(result.begin);
    }
    if (!outputs.closed || outputs.end == result.begin || m_lexer.isDotted(result)) {
        return damaged(op, m_offset, "cannot read the types of the results");
    }
    m_offset = outputs.end;
    const std::uint32_t results = opOf(op).results.count;
    if (counted && inputs.items != operands) {
        damaged(op, first.begin,
                fmt::format("{} but {}", formatCount(operands, "operand"), formatCount(inputs.items, "type")));
    } else if (results > 0 && results != outputs.items) {
        damaged(op, first.begin,
                fmt::format("{} but {}", formatCount(results, "result"), formatCount(outputs.items, "type")));
    }
    return true;
}

bool Reader::readTrailingLocation(const OpenOp& op, const Lexeme& first) {
    const auto location = m_locations.read(first);
    if (!location) {
        return damaged(op, first.begin, "cannot read the location");
    }
    setLocation(op, first.begin, *location);
    return true;
}

void Reader::setLocation(const OpenOp& op, std::uint32_t begin, const ReadLocation& location) {
    opOf(op).location = location.id;
    opOf(op).locationBegin = begin;
    m_offset = location.end;
}

} // namespace kdbg::ir
