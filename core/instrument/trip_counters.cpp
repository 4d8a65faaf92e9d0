#include "core/instrument/trip_counters.h"

#include "core/base/error.h"
#include "core/instrument/structure.h"
#include "core/ir/mlir/lexer.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::instrument {

using ir::BlockId;
using ir::OpId;
using triton::kindOf;
using triton::Op;

namespace {

/// From the outermost loop around `loop` down to it, with the `if`s between them.
std::vector<OpId> nestOf(const ir::Module& module, OpId loop) {
    std::vector<OpId> nest{loop};
    while (triton::loopAround(module, nest.back()) != OpId::None) {
        nest.push_back(module[nest.back()].parent);
    }
    std::ranges::reverse(nest);
    return nest;
}

template <typename Items, typename Spell>
std::string listOf(const Items& items, Spell spell) {
    std::string text;
    for (const auto& item : items) {
        text += (text.empty() ? "" : ", ") + std::string(spell(item));
    }
    return text;
}

/// Past the next `->` outside brackets.
std::uint32_t afterArrow(const ir::Lexer& lexer, std::uint32_t offset) {
    ir::Lexeme lexeme = lexer.at(offset);
    while (!lexeme.is(ir::Lexeme::Kind::Arrow) && !lexeme.endsInput()) {
        lexeme = lexeme.opens() ? lexer.at(lexer.skipBrackets(lexeme.begin).end) : lexer.after(lexeme);
    }
    return lexeme.end;
}

} // namespace

void TripCounters::check(const ir::Module& module, OpId loop) {
    const std::vector<OpId> nest = nestOf(module, loop);
    for (std::size_t level = 0; level < nest.size(); ++level) {
        const OpId op = nest[level];
        const bool isKnown =
            triton::isLoop(module, op) ? triton::loopBody(module, op) != BlockId::None : kindOf(module, op) == Op::If;
        if (!isKnown || module.isGeneric(op) ||
            (level + 1 < nest.size() && triton::isLoop(module, op) &&
             module[nest[level + 1]].block != triton::loopBody(module, op))) {
            fail("its iterations cannot be counted through the {} on line {}", module.name(op), module[op].line);
        }
    }
}

const TripCounters::Counter& TripCounters::of(OpId loop) {
    if (const auto known = m_counters.find(loop); known != m_counters.end()) {
        return known->second;
    }
    const ir::Module& module = m_editor.module();
    const std::vector<OpId> nest = nestOf(module, loop);
    Counter counter{.number = static_cast<std::uint32_t>(m_counters.size()), .outermost = nest.front()};

    Code code(m_editor);
    std::string count = code.constant(0, "i32");
    code.insertAt(module[nest.front()].text.begin);
    std::string result = counter.total = m_editor.freshName();
    for (std::size_t level = 0; level < nest.size(); ++level) {
        const OpId op = nest[level];
        Carried carried{.initial = count, .result = result};
        const BlockId onward = op == loop ? triton::loopBody(module, op) : module[nest[level + 1]].block;
        for (std::size_t region = 0; region < (kindOf(module, op) == Op::For ? 1U : 2U); ++region) {
            const std::string seen = triton::isLoop(module, op) ? m_editor.freshName() : carried.initial;
            carried.arguments.push_back(seen);
            carried.yields.push_back(seen);
            if (module.body(op, region) == onward) {
                count = seen;
                result = carried.yields.back() = m_editor.freshName();
            }
        }
        if (op == loop) {
            counter.before = carried.initial;
            counter.inside = count;
            code.line("{} = arith.addi {}, {} : i32", result, count, code.constant(1, "i32"));
            code.insertAt(startOf(module, onward));
        }
        m_carried[op].push_back(std::move(carried));
    }
    return m_counters[loop] = std::move(counter);
}

std::span<const TripCounters::Carried> TripCounters::carriedThrough(OpId op) const {
    const auto found = m_carried.find(op);
    return found == m_carried.end() ? std::span<const Carried>() : found->second;
}

void TripCounters::extendYield(BlockId block, const std::string& values, const std::string& types) {
    const ir::Module& module = m_editor.module();
    const OpId last = triton::terminatorOf(module, block);
    if (last == OpId::None) {
        m_editor.insert(endOf(module, block), fmt::format("\nscf.yield {} : {}\n", values, types));
    } else if (module.operands(last).size() == (kindOf(module, last) == Op::Condition ? 1U : 0U)) {
        m_editor.insert(module[last].locationBegin, fmt::format(" {} : {} ", values, types));
    } else {
        m_editor.insert(module.operands(last).back().text.end, ", " + values);
        m_editor.insert(module[last].locationBegin, fmt::format(", {} ", types));
    }
}

void TripCounters::extendWhileHead(OpId op, const std::vector<Carried>& carried, const std::string& types) {
    const ir::Module& module = m_editor.module();
    const ir::Lexer lexer(module.text());
    const std::string initial = listOf(carried, [](const Carried& it) { return it.arguments[0] + " = " + it.initial; });
    ir::Lexeme colon = lexer.at(module[op].name.end);
    if (colon.is('(')) {
        m_editor.extendList(colon.begin, initial);
        colon = lexer.at(lexer.skipBrackets(colon.begin).end);
    } else {
        m_editor.insert(colon.begin, fmt::format("({}) ", initial));
    }
    m_editor.extendList(colon.end, types);
    m_editor.extendList(afterArrow(lexer, colon.end), types);

    const std::string declared = listOf(carried, [](const Carried& it) { return it.arguments[1] + ": i32"; });
    const ir::Block& body = module[triton::loopBody(module, op)];
    if (body.label.empty()) {
        m_editor.insert(module[body.region].text.begin + 1, fmt::format("\n^kdbg({}):", declared));
    } else if (lexer.at(body.label.end).is('(')) {
        m_editor.extendList(body.label.end, declared);
    } else {
        m_editor.insert(body.label.end, fmt::format("({})", declared));
    }
}

void TripCounters::extendHead(OpId op, const std::vector<Carried>& carried, const std::string& types) {
    const ir::Module& module = m_editor.module();
    const ir::Lexer lexer(module.text());
    const bool hasResults = !module.results(op).empty();
    const std::string results = listOf(carried, [](const Carried& it) { return it.result; });
    if (hasResults) {
        m_editor.insert(static_cast<std::uint32_t>(module.text().rfind('=', module[op].name.begin)),
                        ", " + results + ' ');
    } else {
        m_editor.insert(module[op].text.begin, results + " = ");
    }
    if (kindOf(module, op) == Op::While) {
        extendWhileHead(op, carried, types);
        return;
    }
    const std::uint32_t afterOperands = module.operands(op).back().text.end;
    if (kindOf(module, op) == Op::For) {
        const std::string initial =
            listOf(carried, [](const Carried& it) { return it.arguments[0] + " = " + it.initial; });
        m_editor.insert(afterOperands, hasResults ? ", " + initial : fmt::format(" iter_args({})", initial));
    }
    if (hasResults) {
        m_editor.extendList(afterArrow(lexer, afterOperands), types);
    } else {
        m_editor.insert(afterOperands, fmt::format(" -> ({})", types));
    }
}

void TripCounters::finish() {
    const ir::Module& module = m_editor.module();
    for (const auto& [op, carried] : m_carried) {
        const std::string types = listOf(carried, [](const Carried& /*unused*/) { return "i32"; });
        extendHead(op, carried, types);
        for (std::size_t region = 0; region < carried.front().yields.size(); ++region) {
            const std::string values = listOf(carried, [&](const Carried& it) { return it.yields[region]; });
            if (const BlockId block = module.body(op, region); block != BlockId::None) {
                extendYield(block, values, types);
            } else {
                // Before the closing brace, since other text may already follow the op.
                m_editor.insert(module[module.regions(op).front()].text.end - 1,
                                fmt::format("}} else {{\nscf.yield {} : {}\n", values, types));
            }
        }
    }
}

} // namespace kdbg::instrument
