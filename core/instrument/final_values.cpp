// Finds, among the dozens of SSA values that carry one statement's location, those that the statement comes to.

#include "core/instrument/slots.h"
#include "core/instrument/structure.h"
#include "core/instrument/targets.h"
#include "core/tensor/element_type.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;
using triton::Role;
using triton::roleOf;
using Kind = ir::Type::Kind;

namespace {

/// Waits and control flow borrow the locations of what they serve, and only pass values on.
bool computes(const ir::Module& module, OpId op) {
    const Role role = roleOf(module, op);
    return role != Role::DotWait && role != Role::CopyWait && role != Role::Commit &&
           !isStructuredControl(kindOf(module, op)) && kindOf(module, op) != Op::WarpSpecialize &&
           triton::runsOncePerProgram(module, op);
}

/// The values that the group depends on, within one trip.
std::set<ValueId> inputsOf(const ir::Module& module, const std::vector<OpId>& group) {
    std::set<ValueId> inputs;
    std::vector<OpId> pending = group;
    while (!pending.empty()) {
        const OpId op = pending.back();
        pending.pop_back();
        for (const ir::Operand& operand : module.operands(op)) {
            if (inputs.insert(operand.value).second && module.definingOp(operand.value) != OpId::None) {
                pending.push_back(module.definingOp(operand.value));
            }
        }
    }
    return inputs;
}

} // namespace

bool holdsData(const ir::Module& module, ValueId value) {
    const ir::Type type = typeOrNothing(module, value);
    if (type.kind == Kind::Pointer) {
        return type.shape.empty();
    }
    return (type.kind == Kind::Scalar || type.kind == Kind::Tensor || type.kind == Kind::MemDesc) &&
           (isAddress(type) || tensor::elementTypeNamed(type.element)) && type.elementCount();
}

bool holdsAlike(const ir::Module& module, ValueId first, ValueId second) {
    const ir::Type one = typeOrNothing(module, first);
    const ir::Type other = typeOrNothing(module, second);
    return one.shape == other.shape && one.element == other.element;
}

std::vector<ValueId> finalValues(const ir::Module& ttgir, const std::function<bool(OpId)>& isChosen) {
    std::vector<OpId> group;
    for (const OpId op : ttgir.nestedOps(triton::kernelFunction(ttgir))) {
        if ((!ttgir.results(op).empty() || triton::isCopy(ttgir, op)) && computes(ttgir, op) && isChosen(op)) {
            group.push_back(op);
        }
    }
    const std::set<ValueId> inputs = inputsOf(ttgir, group);
    std::vector<ValueId> finals;
    for (const OpId op : group) {
        // Of a copy, what counts is the tile that it brings.
        const ValueId value = triton::isCopy(ttgir, op) ? slotOf(ttgir, op) : ttgir.results(op).front();
        const bool isSlot = value != ValueId::None && typeOrNothing(ttgir, value).kind == Kind::MemDesc;
        const std::optional<SlotRead> read = isSlot ? findRead(ttgir, value) : std::nullopt;
        const ValueId settled = read ? read->slot : value;
        const bool isFedOn = inputs.contains(settled) && (!read || std::ranges::any_of(group, [&](OpId other) {
                                 return other > ttgir[settled].op && !triton::isCopy(ttgir, other) &&
                                        std::ranges::count(ttgir.operands(other), settled, &ir::Operand::value) > 0;
                             }));
        if (value != ValueId::None && holdsData(ttgir, settled) && (read || !isSlot) && !isFedOn &&
            std::ranges::count(finals, settled) == 0) {
            finals.push_back(settled);
        }
    }

    std::vector<ValueId> distinct;
    std::ranges::copy_if(finals, std::back_inserter(distinct), [&](ValueId value) {
        const OpId op = ttgir[value].op;
        return std::ranges::none_of(finals, [&](ValueId other) {
            const OpId otherOp = ttgir[other].op;
            const bool isOtherLayout = other < value && ttgir[otherOp].block == ttgir[op].block &&
                                       typeOrNothing(ttgir, other).encoding != typeOrNothing(ttgir, value).encoding;
            return (triton::loopDepth(ttgir, otherOp) > triton::loopDepth(ttgir, op) || isOtherLayout) &&
                   holdsAlike(ttgir, value, other) && isSamePlace(ttgir.frames(op), ttgir.frames(otherOp));
        });
    });
    return distinct;
}

void describeTargets(const ir::Module& ttgir, Choice& choice) {
    if (choice.targets.empty()) {
        return;
    }
    const Target& first = choice.targets.front();
    const ir::Type type = typeOrNothing(ttgir, first.value);
    Watchable& description = choice.description;
    description.op = first.access != OpId::None ? first.access : ttgir[first.value].op;
    description.inLoop = triton::loopAround(ttgir, description.op) != OpId::None;
    description.kind = type.kind == Kind::MemDesc ? Watchable::Kind::Slot : Watchable::Kind::Value;
    if (first.access != OpId::None) {
        description.kind = Watchable::Kind::Window;
    }
    description.type.clear();
    for (const std::int64_t size : type.shape) {
        description.type += fmt::format("{}x", size);
    }
    description.type += type.kind == Kind::Pointer ? type.text : type.element;
}

} // namespace kdbg::instrument
