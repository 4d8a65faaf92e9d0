// Lowers the ops that work on registers and global memory.
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/program/builder.h"
#include "core/triton/attributes.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::schedule {
namespace {

using ir::OpId;
using triton::Op;
using triton::Role;

/// How a run follows an op on integers; absent if it makes the result up.
std::optional<Code> arithmeticCodeOf(Op kind) {
    switch (kind) {
    case Op::AddPointer: return Code::Binary;
    case Op::CompareI: return Code::Compare;
    case Op::ExtendS:
    case Op::ExtendU:
    case Op::IndexCastU: return Code::Extend;
    case Op::TruncateI:
    case Op::IndexCastS:
    case Op::PointerToInteger:
    case Op::IntegerToPointer:
    case Op::UnrealizedCast: return Code::Same;
    // It serves hashes, which no search over the inputs could steer.
    case Op::MulHighU: return std::nullopt;
    default: break;
    }
    if (isBetween(kind, Op::AddI, Op::RemU)) {
        return Code::Binary;
    }
    return triton::rowOf(kind).role == Role::Convert ? std::optional(Code::Same) : std::nullopt;
}

/// Whether `product` is `(number / divisor) * divisor`, which compilers subtract to get a remainder.
bool roundsDown(const Builder& builder, Reg number, Reg product) {
    const Instruction* multiply = builder.definition(product);
    const Instruction* divide = multiply ? builder.definition(multiply->first) : nullptr;
    return divide && multiply->operation == Op::MulI && divide->first == number &&
           (divide->operation == Op::DivS || divide->operation == Op::DivU) && divide->second == multiply->second;
}

bool lowerArithmetic(Builder& builder, OpId op, Op kind, const std::vector<Reg>& operands) {
    const ir::Module& module = builder.module;
    if (module.results(op).size() != 1 || operands.empty() || !builder.isInteger(operands[0]) ||
        !builder.isInteger(builder.reg(module.results(op)[0]))) {
        return false;
    }
    const std::optional<Code> code = arithmeticCodeOf(kind);
    const auto relation = code == Code::Compare ? triton::integerPredicateOf(module, op) : triton::Predicate::Eq;
    if (!code || !relation || operands.size() != (code <= Code::Extend ? 1U : 2U)) {
        return false;
    }
    Reg second = operands.size() > 1 ? operands[1] : 0;
    if (kind == Op::SubI && roundsDown(builder, operands[0], second)) {
        const Instruction& divide = *builder.definition(builder.definition(second)->first);
        kind = divide.operation == Op::DivS ? Op::RemS : Op::RemU;
        second = divide.second;
    }
    Instruction& instruction = builder.add(op, *code);
    if (code == Code::Extend || code == Code::Binary) {
        instruction.operation = kind == Op::AddPointer ? Op::AddI : kind;
    }
    instruction.relation = *relation;
    instruction.first = operands[0];
    instruction.second = second;
    instruction.operandWidth = builder.width(operands[0]);
    instruction.operands = operands;
    instruction.transparent = code <= Code::Extend;
    builder.define(op);
    return true;
}

void lowerConstant(Builder& builder, OpId op) {
    for (const ir::ValueId result : builder.module.results(op)) {
        const Reg reg = builder.reg(result);
        builder[reg].constant = true;
        if (const auto number = ir::constantInteger(builder.module, result)) {
            builder.setConstant(reg, *number);
        }
    }
}

Reg computeWith(Builder& builder, Op operation, Reg first, Reg second) {
    const Reg result = builder.temporary(builder.integerType());
    Instruction& instruction = builder.add(OpId::None, Code::Binary);
    instruction.operation = operation;
    instruction.first = first;
    instruction.second = second;
    instruction.operands = {first, second};
    return instruction.result = result;
}

void lowerGridValue(Builder& builder, OpId op, Input::Kind kind) {
    const std::size_t axis = triton::gridAxisOf(builder.module, op).value_or(0);
    const bool count = kind == Input::Kind::ProgramCount;
    // Where each block of a cluster is a program, the input is the first block's id.
    const std::int64_t together = builder.cluster.at(axis);
    Input input{.kind = kind,
                .name = fmt::format("{}({})", count ? "num_programs" : "program_id", axis),
                .unit = together,
                .least = count ? 1 : 0,
                .axis = static_cast<int>(axis)};
    if (builder.grid) {
        input.most = std::max<std::int64_t>(builder.grid->at(axis), 1) - (count ? 0 : 1);
        input.least = count ? std::max<std::int64_t>(input.most / together, 1) : 0;
    }
    const int index = builder.input(mix(static_cast<std::uint64_t>(kind) + 100, axis), std::move(input));
    if (count || together == 1) {
        builder.add(op, Code::Plain).input = index;
        builder.define(op);
        return;
    }
    const Reg first = builder.temporary(builder.integerType());
    builder.add(OpId::None, Code::Plain).input = index;
    builder.program.code.back().result = first;
    const std::int64_t stride = (axis > 0 ? builder.cluster[0] : 1) * (axis > 1 ? builder.cluster[1] : 1);
    const Reg row = computeWith(builder, Op::DivS, builder.program.rank, builder.constant(stride));
    const Reg id =
        computeWith(builder, Op::AddI, first, computeWith(builder, Op::RemS, row, builder.constant(together)));
    builder.move(op, std::array{id}, builder.registers(builder.module.results(op)));
}

void lowerSelect(Builder& builder, OpId op, const std::vector<Reg>& operands) {
    const bool elementwise = builder.isTensor(operands[0]);
    Instruction& instruction = builder.add(op, elementwise ? Code::Plain : Code::Select, EventKind::Compute);
    instruction.operands = operands;
    instruction.predicate = elementwise ? 0 : operands[0];
    instruction.first = elementwise ? operands[0] : 0;
    instruction.absorbs = elementwise;
    instruction.transparent = !elementwise;
    builder.define(op);
    if (instruction.result != 0) {
        builder.program.bufferOf[instruction.result] = builder.program.bufferOf[operands[1]];
    }
}

void lowerAddress(Builder& builder, OpId op, std::vector<Reg> operands) {
    if (triton::kindOf(builder.module, op) == Op::MakeBlockPointer) {
        const auto rank = std::ssize(operands) / 3;
        operands.erase(operands.begin() + 1, operands.end() - std::min(rank, std::ssize(operands) - 1));
    }
    builder.add(op, Code::Address).operands = std::move(operands);
    builder.define(op);
}

void lowerGlobalAccess(Builder& builder, OpId op, Role role, const std::vector<Reg>& operands) {
    const bool stores = role != Role::Load && role != Role::Prefetch;
    Instruction& instruction =
        builder.add(op, Code::Store, role == Role::Print ? EventKind::Compute : EventKind::Store);
    if (!stores) {
        instruction.code = role == Role::Load ? Code::Load : Code::Prefetch;
        instruction.kind = role == Role::Load ? EventKind::Load : EventKind::Prefetch;
    }
    instruction.operands = operands;
    for (std::size_t i = stores ? 2 : 1; i < operands.size() && role != Role::Print; ++i) {
        if (builder.isMask(operands[i])) {
            instruction.predicate = operands[i];
            // What comes before the mask is the address.
            instruction.number = static_cast<std::int64_t>(i);
            break;
        }
    }
    instruction.number = instruction.predicate != 0 ? instruction.number : std::ssize(operands);
    builder.define(op);
}

/// Whether an op that has no role may order or touch memory.
bool mayMatter(Builder& builder, OpId op, const std::vector<Reg>& operands) {
    const auto isMemory = [&](Reg reg) {
        return builder.isView(reg) || builder[reg].type.kind == ir::Type::Kind::MemRef;
    };
    return triton::seemsToOrderWork(builder.module, op) || std::ranges::any_of(operands, isMemory) ||
           std::ranges::any_of(builder.registers(builder.module.results(op)), isMemory);
}

void lowerPlain(Builder& builder, OpId op, Role role, std::vector<Reg> operands) {
    const ir::Module& module = builder.module;
    if (mayMatter(builder, op, operands)) {
        builder.doubt(op, fmt::format("what {} does to memory or to the order of work is not known", module.name(op)));
    }
    for (const OpId nested : module.nestedOps(op)) {
        for (const ir::Operand& operand : module.operands(nested)) {
            if (operand.value != ir::ValueId::None && module[operand.value].op != op &&
                !module.isInside(module[operand.value].op, op)) {
                operands.push_back(builder.reg(operand.value));
            }
        }
    }
    const bool leaves = triton::kindOf(module, op) == Op::Call;
    Instruction& instruction = builder.add(op, leaves ? Code::Store : Code::Plain, EventKind::Compute);
    instruction.operands = std::move(operands);
    instruction.transparent = role == Role::Convert;
    builder.define(op);
    if (role == Role::ThreadId || role == Role::WarpId) {
        builder[instruction.result].perThread = instruction.result != 0;
    }
}

/// A scalar that comes from memory or from an op that is not followed is made up, as an input.
void guessResults(Builder& builder, OpId op) {
    const std::size_t position = builder.here() - 1;
    for (const ir::ValueId value : builder.module.results(op)) {
        const Reg reg = builder.reg(value);
        if (builder[reg].type.kind != ir::Type::Kind::Scalar || !builder.isInteger(reg)) {
            continue;
        }
        Input input{.kind = Input::Kind::Data, .name = builder.module.name(value)};
        input.most = builder.isMask(reg) ? 1 : (std::int64_t{1} << std::min(builder.width(reg) - 1, 30)) - 1;
        const int index = builder.input(builder[reg].identity, std::move(input));
        if (reg == builder.program.code[position].result) {
            builder.program.code[position].input = index;
            continue;
        }
        builder[reg].definition = static_cast<int>(builder.here());
        Instruction& further = builder.add(OpId::None, Code::Plain);
        further.result = reg;
        further.input = index;
    }
}

} // namespace

void lowerRegisterOp(Builder& builder, OpId op, Role role) {
    const Op kind = triton::kindOf(builder.module, op);
    const std::vector<Reg> operands = builder.operands(op);
    // A run takes accesses to tensor memory as synchronous, so it doubts IR that has to wait for them.
    if (role == Role::Fence && kind != Op::TensorWait) {
        if (kind == Op::BlockBarrier) {
            builder.add(op, Code::BlockBarrier);
        }
        return;
    }
    if (kind == Op::Poison || ir::constantText(builder.module, op)) {
        lowerConstant(builder, op);
    } else if (kind == Op::ProgramId || kind == Op::ProgramCount) {
        lowerGridValue(builder, op, kind == Op::ProgramId ? Input::Kind::ProgramId : Input::Kind::ProgramCount);
    } else if (kind == Op::Assume && !operands.empty()) {
        builder.add(op, Code::Assume).predicate = operands[0];
    } else if (kind == Op::Select && operands.size() == 3) {
        lowerSelect(builder, op, operands);
    } else if ((kind == Op::Advance || kind == Op::MakeBlockPointer) && !operands.empty()) {
        lowerAddress(builder, op, operands);
    } else if (role >= Role::Load && role <= Role::Print) {
        lowerGlobalAccess(builder, op, role, operands);
        guessResults(builder, op);
    } else if (!lowerArithmetic(builder, op, kind, operands)) {
        lowerPlain(builder, op, role, operands);
        guessResults(builder, op);
    }
}

} // namespace kdbg::schedule
