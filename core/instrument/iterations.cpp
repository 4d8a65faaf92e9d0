#include "core/instrument/iterations.h"

#include "core/instrument/structure.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <map>
#include <set>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;
using triton::Role;
using triton::roleOf;

namespace {

bool isInLoop(const ir::Module& module, ValueId value, OpId loop) {
    const ir::Value& it = module[value];
    return module.isInside(it.op, loop) || (it.op == loop && it.isArgument());
}

/// What a carried value or the induction variable moves by on each trip; None unless that is constant in the loop.
ValueId stepOf(const ir::Module& module, ValueId argument, OpId loop) {
    if (module[argument].index == 0) {
        return module.operand(loop, 2);
    }
    const std::vector<ValueId> incoming = triton::incomingValues(module, argument);
    const OpId next = incoming.size() == 2 ? module.definingOp(incoming[1]) : OpId::None;
    if (next == OpId::None || (kindOf(module, next) != Op::AddI && kindOf(module, next) != Op::AddPointer) ||
        module.operand(next, 0) != argument) {
        return ValueId::None;
    }
    const ValueId step = module.operand(next, 1);
    return step == ValueId::None || isInLoop(module, step, loop) ? ValueId::None : step;
}

/// Whether a copy of the op is cheap, and gives the same wherever it stands.
bool canRepeat(const ir::Module& module, OpId op) {
    const Op kind = kindOf(module, op);
    const bool isForeign = kind == Op::ExternElementwise || kind == Op::InlineAsm;
    return module.results(op).size() == 1 &&
           (isBetween(kind, Op::Constant, Op::ProgramCount) || (isElementwise(kind) && !isForeign) ||
            roleOf(module, op) == Role::Convert);
}

/// The value and what it depends on inside the loop. Absent if one cannot be rewound.
std::optional<std::set<ValueId>> coneOf(const ir::Module& module, ValueId value, OpId loop) {
    std::set<ValueId> cone;
    for (std::vector<ValueId> pending{value}; !pending.empty();) {
        const ValueId next = pending.back();
        pending.pop_back();
        if (next == ValueId::None) {
            return std::nullopt;
        }
        if (!isInLoop(module, next, loop) || !cone.insert(next).second) {
            continue;
        }
        const OpId op = module[next].op;
        if (op == loop ? stepOf(module, next, loop) == ValueId::None : !canRepeat(module, op)) {
            return std::nullopt;
        }
        for (const ir::Operand& operand : op == loop ? std::span<const ir::Operand>() : module.operands(op)) {
            pending.push_back(operand.value);
        }
    }
    return cone;
}

std::string stepBack(Code& code, ValueId argument, OpId loop, int trips) {
    const ir::Module& module = code.module();
    const ValueId step = stepOf(module, argument, loop);
    const ir::Type type = typeOrNothing(module, argument);
    const ir::Type stepType = typeOrNothing(module, step);
    const std::string factor = stepType.kind == ir::Type::Kind::Tensor
                                   ? code.value("arith.constant dense<{}> : {}", -trips, stepType.text)
                                   : code.constant(-trips, stepType.text);
    const std::string distance = code.binary("muli", module.name(step), factor, stepType.text);
    return isAddress(type)
               ? code.value("tt.addptr {}, {} : {}, {}", module.name(argument), distance, type.text, stepType.text)
               : code.binary("addi", module.name(argument), distance, type.text);
}

/// The ops of the loop that the op's results reach within a trip, itself included.
std::set<OpId> dependants(const ir::Module& module, OpId op, OpId loop) {
    std::set<OpId> reached{op};
    for (const OpId next : reached) {
        for (const ValueId result : module.results(next)) {
            for (const ir::Use& use : module.uses(result)) {
                if (use.op > next && module.isInside(use.op, loop)) {
                    reached.insert(use.op);
                }
            }
        }
    }
    return reached;
}

std::vector<OpId> copiesBeside(const ir::Module& module, OpId op, bool before) {
    const OpId loop = triton::loopAround(module, op);
    std::vector<OpId> copies;
    for (const OpId beside : module.ops(module[loop].block)) {
        if ((before ? beside < loop : beside > loop) && module.name(beside) == module.name(op) &&
            isSamePlace(module.frames(beside), module.frames(op)) &&
            (module.results(op).empty() || typeOrNothing(module, module.results(beside).front()).text ==
                                               typeOrNothing(module, module.results(op).front()).text)) {
            copies.push_back(beside);
        }
    }
    return copies;
}

} // namespace

Iterations::Iterations(const ir::Module& module)
    : m_module(module),
      m_loops(schedule::analyse(module, {.function = triton::kernelFunction(module), .advice = false})) {}

const schedule::Loop* Iterations::scheduleOf(OpId loop) const {
    const auto found = std::ranges::find(m_loops, loop, &schedule::Loop::op);
    return found == m_loops.end() ? nullptr : &*found;
}

const schedule::BodyOp* Iterations::find(OpId op) const {
    const schedule::Loop* loop = scheduleOf(triton::loopAround(m_module, op));
    return loop ? loop->find(op) : nullptr;
}

bool Iterations::isPipelined(OpId loop) const {
    // Partitions run ahead of each other, but on each trip all the ops of one serve the same iteration.
    const schedule::Loop* found = scheduleOf(loop);
    if (!found || found->form == schedule::Form::WarpSpecialised || kindOf(m_module, loop) != Op::For) {
        return false;
    }
    return found->stages > 1 || std::ranges::any_of(m_module.ops(triton::loopBody(m_module, loop)), [&](OpId op) {
               return triton::isCopy(m_module, op) && !prologueCopies(m_module, op).empty();
           });
}

std::optional<int> Iterations::ahead(OpId op) const {
    const OpId loop = triton::loopAround(m_module, op);
    if (loop == OpId::None || !isPipelined(loop)) {
        return 0;
    }
    for (; op != loop; op = m_module[op].parent) {
        if (const schedule::BodyOp* known = find(op); known && known->ahead) {
            return known->ahead;
        }
    }
    return std::nullopt;
}

// `pointer += step` at the end of iteration i gives the address for i + 1. The pipeliner moves it to just before that
// load, so it shows as a carried value that feeds a load on an earlier line.
std::optional<int> Iterations::assignmentAhead(OpId op) const {
    const std::optional<int> served = ahead(op);
    const OpId loop = triton::loopAround(m_module, op);
    if (served.value_or(0) <= 0) {
        return served;
    }
    const OpId yield = triton::terminatorOf(m_module, triton::loopBody(m_module, loop));
    const auto statementOf = [&](OpId it) {
        std::vector<std::uint32_t> lines;
        for (const ir::Frame& frame : m_module.frames(it)) {
            lines.insert(lines.begin(), frame.line);
        }
        return lines;
    };
    for (const OpId step : dependants(m_module, op, loop)) {
        const bool isCarried = std::ranges::any_of(m_module.results(step), [&](ValueId result) {
            return std::ranges::count(m_module.uses(result), yield, &ir::Use::op) > 0;
        });
        // Triton names no variable before 3.5, and none of a tuple assignment.
        const std::vector<std::string> names = m_module.locationNames(m_module[step].location);
        if (isCarried && std::ranges::any_of(dependants(m_module, step, loop), [&](OpId load) {
                return (triton::isCopy(m_module, load) || roleOf(m_module, load) == Role::Load) &&
                       ahead(load) == served && statementOf(load) < statementOf(step) &&
                       (names.empty() || names != m_module.locationNames(m_module[load].location));
            })) {
            return *served - 1;
        }
    }
    return served;
}

std::vector<OpId> prologueCopies(const ir::Module& module, OpId op) {
    return copiesBeside(module, op, true);
}

bool hasEpilogueCopies(const ir::Module& module, OpId op) {
    return !copiesBeside(module, op, false).empty();
}

bool canRewind(const ir::Module& module, ValueId value, OpId loop) {
    return kindOf(module, loop) == Op::For && coneOf(module, value, loop);
}

std::string rewind(Code& code, ValueId value, OpId loop, int trips) {
    const ir::Module& module = code.module();
    const std::set<ValueId> cone = *coneOf(module, value, loop);
    std::vector<ValueId> ordered(cone.begin(), cone.end());
    std::ranges::stable_sort(ordered, {}, [&](ValueId it) { return module[it].op; });

    std::map<ValueId, std::string> earlier;
    for (const ValueId next : ordered) {
        const OpId op = module[next].op;
        if (op == loop) {
            earlier[next] = stepBack(code, next, loop, trips);
            continue;
        }
        std::string text;
        std::uint32_t done = module[op].name.begin - (module.isGeneric(op) ? 1 : 0);
        for (const ir::Operand& operand : module.operands(op)) {
            if (const auto found = earlier.find(operand.value); found != earlier.end()) {
                text += fmt::format("{}{}", module.text({done, operand.text.begin}), found->second);
                done = operand.text.end;
            }
        }
        earlier[next] = code.value("{}{}", text, module.text({done, module[op].text.end}));
    }
    return earlier.at(value);
}

} // namespace kdbg::instrument
