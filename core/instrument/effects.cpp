#include "core/instrument/effects.h"

#include "core/instrument/structure.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;
using triton::Role;
using triton::roleOf;

namespace {

OpId tensorMapAt(const ir::Module& ttgir, ValueId memory) {
    for (const ir::Use& use : ttgir.uses(memory)) {
        if (use.operand == 0 && kindOf(ttgir, use.op) == Op::MakeTensorMap) {
            return use.op;
        }
    }
    return OpId::None;
}

/// The addresses that this one is computed from. Empty if it is loaded, cast from a number, or a parameter.
std::vector<ValueId> addressesBefore(const ir::Module& ttgir, ValueId address) {
    std::vector<ValueId> before = triton::incomingValues(ttgir, address);
    const OpId op = ttgir.definingOp(address);
    if (const OpId map = tensorMapAt(ttgir, address); map != OpId::None) {
        return {ttgir.operand(map, 1)};
    }
    if (before.empty() && op != OpId::None && roleOf(ttgir, op) != Role::Load && kindOf(ttgir, op) != Op::Call) {
        for (const ir::Operand& operand : ttgir.operands(op)) {
            if (isAddress(typeOrNothing(ttgir, operand.value))) {
                before.push_back(operand.value);
            }
        }
    }
    return before;
}

std::string_view obstacleIn(const ir::Module& ttgir, OpId op) {
    const Op kind = kindOf(ttgir, op);
    const OpId loop = triton::loopAround(ttgir, op);
    const bool polls = roleOf(ttgir, op) == Role::Atomic || ir::flagAttribute(ttgir, op, "isVolatile");
    if (roleOf(ttgir, op) == Role::Print) {
        return "it prints";
    }
    if (kind == Op::AtomicPoll || (polls && kindOf(ttgir, loop) == Op::While)) {
        return "it may wait for other work";
    }
    return kind == Op::Call || ttgir.attribute(op, "pure") == "false" ? "it calls code whose effects are unknown" : "";
}

} // namespace

std::vector<ValueId> parametersBehind(const ir::Module& ttgir, ValueId address) {
    std::set<ValueId> parameters;
    std::set<ValueId> seen{address};
    for (std::vector<ValueId> pending{address}; !pending.empty();) {
        const ValueId next = pending.back();
        pending.pop_back();
        const std::vector<ValueId> before =
            next == ValueId::None ? std::vector<ValueId>() : addressesBefore(ttgir, next);
        const OpId owner = next == ValueId::None ? OpId::None : ttgir[next].op;
        if (before.empty() && kindOf(ttgir, owner) != Op::Poison) {
            parameters.insert(owner != OpId::None && ttgir.isFunction(owner) ? next : ValueId::None);
        }
        std::ranges::copy_if(before, std::back_inserter(pending), [&](ValueId it) { return seen.insert(it).second; });
    }
    return {parameters.begin(), parameters.end()};
}

OpId tensorMapOf(const ir::Module& ttgir, ValueId descriptor) {
    const OpId op = ttgir.definingOp(descriptor);
    const bool isReinterpreted =
        op != OpId::None && ttgir.operand(op, 0) != ValueId::None && kindOf(ttgir, op) == Op::ReinterpretDescriptor;
    return isReinterpreted ? tensorMapAt(ttgir, ttgir.operand(op, 0)) : OpId::None;
}

Effects effectsOf(const ir::Module& ttgir) {
    Effects effects;
    std::set<std::uint32_t> written;
    for (const OpId op : ttgir.nestedOps(triton::kernelFunction(ttgir))) {
        if (const std::string_view obstacle = obstacleIn(ttgir, op); !obstacle.empty()) {
            effects.obstacle = obstacle;
        }
        const Role role = roleOf(ttgir, op);
        if (role != Role::Store && role != Role::Atomic && role != Role::TmaStore && role != Role::AsyncStore &&
            role != Role::TdmStore) {
            continue;
        }
        const auto operands = ttgir.operands(op);
        const auto address = std::ranges::find_if(
            operands, [&](const ir::Operand& operand) { return isAddress(typeOrNothing(ttgir, operand.value)); });
        for (const ValueId parameter :
             parametersBehind(ttgir, address == operands.end() ? ValueId::None : address->value)) {
            if (parameter == ValueId::None) {
                effects.obstacle = "it writes through an address that is not an argument";
            } else {
                const auto earlier = ttgir.arguments(ttgir[parameter].block).first(ttgir[parameter].index);
                written.insert(static_cast<std::uint32_t>(
                    std::ranges::count_if(earlier, [&](ValueId it) { return isAddress(typeOrNothing(ttgir, it)); })));
            }
        }
    }
    effects.written.assign(written.begin(), written.end());
    return effects;
}

} // namespace kdbg::instrument
