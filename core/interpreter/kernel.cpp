#include "core/interpreter/kernel.h"

#include "core/base/error.h"
#include "core/interpreter/ops/handlers.h"
#include "core/interpreter/ops/widening.h"
#include "core/ir/origins.h"
#include "core/triton/attributes.h"

#include <algorithm>

namespace kdbg::interpreter {

using ir::OpId;
using ir::ValueId;
using triton::Op;

namespace {

/// What it leaves in memory depends on the order of programs, even where its result is not used.
bool isExchange(const ir::Module& module, OpId op) {
    const Op kind = triton::kindOf(module, op);
    return kind == Op::AtomicCas ||
           (kind == Op::AtomicUpdate && triton::updateOf(module, op) == triton::Update::Exchange);
}

} // namespace

Kernel::Kernel(const ir::Module& module, OpId function, const Demand& demand)
    : m_module(module), m_function(function), m_calls(module), m_slice(module, m_calls, function, demand),
      m_isWide(demand.isWide) {
    for (const OpId op : m_calls.reachableFrom(function)) {
        const Op kind = triton::kindOf(module, op);
        const unsigned effects = m_slice.movesData(op) ? triton::effectsOf(module, op) : 0;
        const bool isOrdered = (effects & triton::ReadsGlobal) != 0 && (effects & triton::Synchronises) != 0;
        const bool isUsed = std::ranges::any_of(module.results(op), [&](ValueId it) { return m_slice.has(it); });
        m_communicates = m_communicates || (isOrdered && (isUsed || kind == Op::AtomicPoll || isExchange(module, op)));
        m_hasAtomics = m_hasAtomics || isOrdered || kind == Op::DescriptorReduce || kind == Op::TmaReduce;
        m_hasPartitions = m_hasPartitions || kind == Op::WarpSpecialize;
    }
    std::vector<bool> isObserved(module.valueCount());
    for (const ValueId value : demand.values) {
        isObserved[indexOf(value)] = true;
    }
    blockFor(module.body(function));
    while (!m_unprepared.empty()) {
        std::ranges::for_each(std::exchange(m_unprepared, {}),
                              [&](ir::BlockId id) { prepare(id, demand, isObserved); });
    }
}

const Block& Kernel::blockFor(ir::BlockId id) {
    if (id == ir::BlockId::None) {
        fail("a block is missing");
    }
    const auto [entry, isNew] = m_blocks.try_emplace(id);
    if (isNew) {
        entry->second.arguments.assign(m_module.arguments(id).begin(), m_module.arguments(id).end());
        m_unprepared.push_back(id);
    }
    return entry->second;
}

const triton::Type& Kernel::typeOf(ValueId value, bool isWide) {
    const auto [entry, isNew] = m_types.try_emplace({value, isWide});
    if (triton::Type& type = entry->second; isNew) {
        type = triton::typeOf(m_module, value);
        type.element = isWide && type.kind == triton::Type::Kind::Numbers && tensor::isFloat(type.element)
                           ? ElementType::F64
                           : type.element;
    }
    return entry->second;
}

Action Kernel::actionOf(OpId op, const Demand& demand) {
    const bool isWide = demand.isWide && (runsInF64(m_module, op) || std::ranges::count(demand.keptWide, op) > 0);
    const Site site(*this, op, isWide);
    Action action;
    try {
        action = m_slice.runs(op) ? actionFor(site) : [](Machine&) {};
    } catch (const Error& error) {
        m_refusals[op] = error.what();
    }
    if (!action) {
        action = actionForUnsupported(site);
    } else if (demand.isWide && !isWide && m_slice.runs(op)) {
        action = amidF64(site, std::move(action));
    }
    if (std::ranges::count(demand.visits, op) == 0) {
        return action;
    }
    return [op, action](Machine& machine) {
        machine.visit(op);
        action(machine);
    };
}

void Kernel::prepare(ir::BlockId id, const Demand& demand, const std::vector<bool>& isObserved) {
    Block& block = m_blocks.at(id);
    block.terminator = triton::terminatorOf(m_module, id);
    const auto observedAmong = [&](std::span<const ValueId> values) {
        std::vector<ValueId> observed;
        std::ranges::copy_if(values, std::back_inserter(observed), [&](ValueId it) { return isObserved[indexOf(it)]; });
        return observed;
    };
    block.observed = observedAmong(block.arguments);
    std::vector<OpId> ops = m_module.ops(id);
    std::erase_if(ops, [&](OpId op) { return op == block.terminator || !m_slice.has(op); });
    for (const OpId op : ops) {
        block.steps.push_back({actionOf(op, demand), observedAmong(m_module.results(op))});
    }
    for (const OpId op : ops) {
        for (const ValueId result : m_module.results(op)) {
            if (!isObserved[indexOf(result)] && !typeOf(result).shape.empty()) {
                releaseAfterLastUse(result, ops, block);
            }
        }
    }
    if (block.terminator != OpId::None) {
        std::ranges::transform(m_module.operands(block.terminator), std::back_inserter(block.operands),
                               &ir::Operand::value);
        if (isBetween(triton::kindOf(m_module, block.terminator), Op::Branch, Op::ConditionalBranch)) {
            for (triton::Successor& successor : triton::successorsOf(m_module, block.terminator)) {
                if (successor.block != ir::BlockId::None) {
                    block.exits.push_back({&blockFor(successor.block), std::move(successor.operands)});
                }
            }
        }
    }
}

/// `ops` are the block's steps. A value that the terminator or another block uses is kept.
void Kernel::releaseAfterLastUse(ValueId value, const std::vector<OpId>& ops, Block& block) {
    const OpId definer = m_module[value].op;
    const auto uses = m_module.uses(value);
    const OpId last = uses.empty() ? definer : uses.back().op;
    const ir::Block& own = m_module[m_module[definer].block];
    if (last >= definer && last < own.end && last != block.terminator && (uses.empty() || uses.front().op > definer)) {
        const auto holder = std::prev(std::ranges::upper_bound(ops, last));
        block.steps[holder - ops.begin()].spent.push_back(value);
    }
}

std::string Kernel::describe(OpId op) const {
    const std::vector<ir::Frame> frames = m_module.frames(op);
    return frames.empty()
               ? fmt::format("{} on line {}", m_module.name(op), m_module[op].line)
               : fmt::format("{} at {}:{}", m_module.name(op), ir::baseName(frames.front().file), frames.front().line);
}

std::string Kernel::describe(Mark mark) const {
    switch (reasonOf(mark)) {
    case Reason::None: return {};
    case Reason::MaskedLoad:
        return fmt::format("masked cells of {}, which has no 'other' value", describe(placeOf(mark)));
    case Reason::Poison: return fmt::format("the undefined value of {}", describe(placeOf(mark)));
    case Reason::OutOfRange: return fmt::format("{}, whose operand is out of range", describe(placeOf(mark)));
    case Reason::DivisionByZero: return fmt::format("{}, which divides by zero", describe(placeOf(mark)));
    case Reason::UnwrittenShared:
        return fmt::format("shared memory from {} that nothing has written", describe(placeOf(mark)));
    case Reason::UnrecordedMemory:
        return fmt::format("{}, which reads outside the recorded tensors", describe(placeOf(mark)));
    case Reason::ChangedMemory:
        return fmt::format("values that are read from {}, which the launch also changes",
                           m_module.name(placeOf<ValueId>(mark)).substr(1));
    case Reason::UnfollowedLoop: return fmt::format("{}, which is too long to follow", describe(placeOf(mark)));
    case Reason::MissingArgument:
        return fmt::format("{}, whose value was not recorded", m_module.name(placeOf<ValueId>(mark)).substr(1));
    default: break;
    }
    const auto refusal = m_refusals.find(placeOf(mark));
    return fmt::format("{}, which kdbg cannot run{}", describe(placeOf(mark)),
                       refusal == m_refusals.end() ? "" : fmt::format(" ({})", refusal->second));
}

} // namespace kdbg::interpreter
