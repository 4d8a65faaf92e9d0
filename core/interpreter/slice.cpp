#include "core/interpreter/slice.h"

#include "core/triton/operands.h"
#include "core/triton/ops.h"
#include "core/triton/types.h"

#include <algorithm>

namespace kdbg::interpreter {

using ir::OpId;
using ir::ValueId;
using triton::Op;

Slice::Slice(const ir::Module& module, const triton::Calls& calls, OpId function, const Demand& demand)
    : m_module(module), m_calls(calls), m_ops(module.opCount()), m_values(module.valueCount()),
      m_isSupplied(module.valueCount()) {
    std::ranges::for_each(demand.supplied, [&](ValueId value) { m_isSupplied[indexOf(value)] = true; });
    for (const OpId op : calls.reachableFrom(function)) {
        const Op kind = triton::kindOf(module, op);
        const unsigned effects = triton::effectsOf(module, op);
        const bool isIdle = kind == Op::Print || calls.calleeOf(op) != OpId::None;
        const bool acts =
            kind == Op::Assert || (effects & (triton::WritesGlobal | triton::Synchronises | triton::Opaque)) != 0;
        if (demand.effects && !isIdle && acts) {
            need(op, Need::Whole);
        }
        if ((effects & triton::WritesShared) || kind == Op::Unknown) {
            m_sharedWriters.push_back(op);
        }
        if (kind == Op::MakeTensorMap) {
            m_tensorMaps.push_back(op);
        }
    }
    std::ranges::for_each(demand.accesses, [&](OpId op) { need(op, Need::Addresses); });
    std::ranges::for_each(demand.whole, [&](OpId op) { need(op, Need::Whole); });
    std::ranges::for_each(demand.visits, [&](OpId op) { need(op, Need::Place); });
    std::ranges::for_each(demand.values, [&](ValueId value) { need(value); });
    need(function, Need::Whole);
    while (!m_pendingOps.empty() || !m_pendingValues.empty()) {
        std::ranges::for_each(std::exchange(m_pendingOps, {}), [&](OpId op) { follow(op); });
        std::ranges::for_each(std::exchange(m_pendingValues, {}), [&](ValueId value) { follow(value); });
    }
}

void Slice::need(OpId op, Need how) {
    if (op != OpId::None && m_ops[indexOf(op)] < how) {
        m_ops[indexOf(op)] = how;
        m_pendingOps.push_back(op);
    }
}

void Slice::need(ValueId value) {
    if (value != ValueId::None && !m_values[indexOf(value)]) {
        m_values[indexOf(value)] = true;
        m_pendingValues.push_back(value);
    }
}

void Slice::follow(ValueId value) {
    if (m_isSupplied[indexOf(value)]) {
        need(m_module[value].op, Need::Place);
        return;
    }
    need(m_module[value].op, Need::Whole);
    std::ranges::for_each(m_calls.incomingValues(value), [&](ValueId source) { need(source); });
}

/// The conditions with which the op's blocks end, and if asked the values that they hand on.
void Slice::needEndings(OpId op, bool withValues) {
    for (const ir::RegionId region : m_module.regions(op)) {
        for (const ir::BlockId block : m_module.blocks(region)) {
            const OpId last = triton::terminatorOf(m_module, block);
            const Op kind = triton::kindOf(m_module, last);
            if (kind == Op::Condition || kind == Op::ConditionalBranch) {
                need(m_module.operand(last, 0));
            } else if (withValues && last != OpId::None) {
                std::ranges::for_each(m_module.operands(last), [&](const ir::Operand& it) { need(it.value); });
            }
        }
    }
}

void Slice::follow(OpId op) {
    const auto needAll = [&](const std::vector<OpId>& ops) {
        std::ranges::for_each(ops, [&](OpId one) { need(one, Need::Whole); });
    };
    const Op kind = triton::kindOf(m_module, op);
    const bool isControl =
        isBetween(kind, Op::Module, Op::WarpPartitions) && (kind != Op::Call || m_calls.calleeOf(op) != OpId::None);
    need(m_module[op].parent, Need::Whole);
    if (m_module[op].parent != OpId::None && m_module.isFunction(m_module[op].parent)) {
        needAll(m_calls.callsOf(m_module[op].parent));
    }
    if (!runs(op)) {
        return;
    }
    need(m_calls.calleeOf(op), Need::Whole);
    needEndings(op, !isControl);

    std::span<const ir::Operand> operands = m_module.operands(op);
    if (isControl) {
        const std::size_t conditions = kind == Op::If ? 1 : 0;
        const std::size_t deciding = kind == Op::For ? triton::kBoundOperands : conditions;
        operands = operands.first(std::min(deciding, operands.size()));
    }
    std::vector<ValueId> data;
    if (!movesData(op)) {
        using enum triton::Field;
        const triton::Operands named(m_module, op);
        data = {named[Source], named[Other], named[Expected], named[Destination], named[Barrier]};
    }
    for (const ir::Operand& operand : operands) {
        if (std::ranges::count(data, operand.value) <
            std::ranges::count(operands, operand.value, &ir::Operand::value)) {
            need(operand.value);
        }
    }
    const bool readsShared = (triton::effectsOf(m_module, op) & triton::ReadsShared) != 0 &&
                             std::ranges::any_of(operands, [&](const ir::Operand& it) {
                                 return triton::typeOf(m_module, it.value).kind == triton::Type::Kind::Shared;
                             });
    if (movesData(op) && (readsShared || kind == Op::BarrierWait)) {
        needAll(std::exchange(m_sharedWriters, {}));
    }
    if (kind == Op::ReinterpretDescriptor || isBetween(kind, Op::TmaLoad, Op::TmaScatter)) {
        needAll(std::exchange(m_tensorMaps, {}));
    }
}

} // namespace kdbg::interpreter
