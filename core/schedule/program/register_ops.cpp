// Lowers the ops that work on registers and global memory.
#include "core/ir/custom_syntax.h"
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/program/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace kdbg::schedule {
namespace {

using ir::OpId;
using ir::Role;

struct Operation {
    Code code = Code::Same;
    Relation relation = Relation::Slt;
};

const std::map<std::string_view, Operation> kOperations{
    {"arith.addi", {Code::Add}},
    {"tt.addptr", {Code::Add}},
    {"arith.subi", {Code::Subtract}},
    {"arith.muli", {Code::Multiply}},
    {"arith.divsi", {Code::Divide}},
    {"arith.divui", {Code::DivideUnsigned}},
    {"arith.ceildivsi", {Code::DivideUp}},
    {"arith.ceildivui", {Code::DivideUp, Relation::Ult}},
    {"arith.floordivsi", {Code::DivideDown}},
    {"arith.remsi", {Code::Remainder}},
    {"arith.remui", {Code::RemainderUnsigned}},
    {"arith.andi", {Code::And}},
    {"arith.ori", {Code::Or}},
    {"arith.xori", {Code::Xor}},
    {"arith.shli", {Code::ShiftLeft}},
    {"arith.shrsi", {Code::ShiftRight}},
    {"arith.shrui", {Code::ShiftRightUnsigned}},
    {"arith.minsi", {Code::Minimum}},
    {"arith.maxsi", {Code::Maximum}},
    {"arith.minui", {Code::Minimum, Relation::Ult}},
    {"arith.maxui", {Code::Maximum, Relation::Ult}},
    {"arith.cmpi", {Code::Compare}},
    {"triton_gpu.cmpi", {Code::Compare}},
    {"arith.extui", {Code::ZeroExtend}},
    {"arith.index_castui", {Code::ZeroExtend}},
    {"arith.extsi", {Code::SignExtend}},
    {"arith.trunci", {Code::Same}},
    {"arith.index_cast", {Code::Same}},
    {"tt.int_to_ptr", {Code::Same}},
    {"tt.ptr_to_int", {Code::Same}},
    {"builtin.unrealized_conversion_cast", {Code::Same}},
};

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

std::optional<Relation> relationOf(const ir::Module& module, OpId op) {
    constexpr std::array<std::string_view, 10> kNames{"eq",  "ne",  "slt", "sle", "sgt",
                                                      "sge", "ult", "ule", "ugt", "uge"};
    std::int64_t position = ir::integerAttribute(module, op, "predicate").value_or(-1);
    if (const std::vector<std::string_view> keywords = module.keywords(op); !keywords.empty()) {
        position = std::ranges::find(kNames, keywords.front()) - kNames.begin();
    }
    return position >= 0 && position < std::ssize(kNames) ? std::optional(static_cast<Relation>(position))
                                                          : std::nullopt;
}

/// Whether `product` is `(number / divisor) * divisor`, which compilers subtract to get a remainder.
bool roundsDown(const Builder& builder, Reg number, Reg product) {
    const Instruction* multiply = builder.definition(product);
    const Instruction* divide = multiply ? builder.definition(multiply->first) : nullptr;
    return divide && multiply->code == Code::Multiply && divide->first == number &&
           (divide->code == Code::Divide || divide->code == Code::DivideUnsigned) && divide->second == multiply->second;
}

bool lowerArithmetic(Builder& builder, OpId op, Role role, const std::vector<Reg>& operands) {
    const ir::Module& module = builder.module;
    if (module.results(op).size() != 1 || operands.empty() || !builder.isInteger(operands[0]) ||
        !builder.isInteger(builder.reg(module.results(op)[0]))) {
        return false;
    }
    const auto found = kOperations.find(module.name(op));
    if (found == kOperations.end() && (role != Role::Convert || operands.size() != 1)) {
        return false;
    }
    Operation operation = found != kOperations.end() ? found->second : Operation{};
    const auto relation = operation.code == Code::Compare ? relationOf(module, op) : operation.relation;
    if (!relation || operands.size() != (operation.code <= Code::SignExtend ? 1 : 2)) {
        return false;
    }
    Reg second = operands.size() > 1 ? operands[1] : 0;
    if (operation.code == Code::Subtract && roundsDown(builder, operands[0], second)) {
        const Instruction& divide = *builder.definition(builder.definition(second)->first);
        operation.code = divide.code == Code::Divide ? Code::Remainder : Code::RemainderUnsigned;
        second = divide.second;
    }
    Instruction& instruction = builder.add(op, operation.code);
    instruction.relation = *relation;
    instruction.first = operands[0];
    instruction.second = second;
    instruction.operandWidth = builder.width(operands[0]);
    instruction.operands = operands;
    instruction.transparent = operation.code <= Code::SignExtend;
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

Reg computeWith(Builder& builder, Code code, Reg first, Reg second) {
    const Reg result = builder.temporary(builder.integerType());
    Instruction& instruction = builder.add(OpId::None, code);
    instruction.first = first;
    instruction.second = second;
    instruction.operands = {first, second};
    return instruction.result = result;
}

void lowerGridValue(Builder& builder, OpId op, Input::Kind kind) {
    const std::size_t axis = std::min<std::size_t>(ir::gridAxisOf(builder.module, op).value_or(0), 2);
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
    const Reg row = computeWith(builder, Code::Divide, builder.program.rank, builder.constant(stride));
    const Reg id =
        computeWith(builder, Code::Add, first, computeWith(builder, Code::Remainder, row, builder.constant(together)));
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
    if (builder.module.name(op) == "tt.make_tensor_ptr") {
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

/// Whether an op that is not in the table of roles may order or touch memory.
bool mayMatter(Builder& builder, OpId op, const std::vector<Reg>& operands) {
    const std::string_view name = builder.module.name(op);
    const auto isMemory = [&](Reg reg) {
        return builder.isView(reg) || builder[reg].type.kind == ir::Type::Kind::MemRef;
    };
    if (name.ends_with("inline_asm")) {
        return mentions(builder.module.text(builder.module[op].text),
                        {"mbarrier", "cp.async", "wgmma", "tcgen05", "bar.arrive", ".shared", "s_waitcnt"});
    }
    return std::ranges::any_of(operands, isMemory) ||
           std::ranges::any_of(builder.registers(builder.module.results(op)), isMemory) ||
           mentions(name, {"async", "barrier", "wait", "arrive", "producer_", "consumer_", "aref", "commit", "memref.",
                           "predicate_stage", "cf.switch"});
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
    const bool leaves = module.name(op).ends_with("call");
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

std::optional<Instruction> arithmeticOf(const ir::Module& module, OpId op, std::uint8_t width,
                                        std::uint8_t operandWidth) {
    const auto found = kOperations.find(module.name(op));
    if (found == kOperations.end()) {
        return std::nullopt;
    }
    const Operation& operation = found->second;
    const auto relation = operation.code == Code::Compare ? relationOf(module, op) : operation.relation;
    return relation ? std::optional<Instruction>(
                          {.code = operation.code, .relation = *relation, .width = width, .operandWidth = operandWidth})
                    : std::nullopt;
}

void lowerRegisterOp(Builder& builder, OpId op, Role role) {
    const std::string_view name = builder.module.name(op);
    const std::vector<Reg> operands = builder.operands(op);
    if (role == Role::Fence) {
        if (name == "gpu.barrier" || name == "ttg.barrier" || name == "ttg.local_barrier") {
            builder.add(op, Code::BlockBarrier);
        }
        return;
    }
    if (name.ends_with(".constant") || name == "ub.poison") {
        lowerConstant(builder, op);
    } else if (name == "tt.get_program_id" || name == "tt.get_num_programs") {
        lowerGridValue(builder, op, name.ends_with("_id") ? Input::Kind::ProgramId : Input::Kind::ProgramCount);
    } else if (name == "llvm.intr.assume" && !operands.empty()) {
        builder.add(op, Code::Assume).predicate = operands[0];
    } else if (name.ends_with(".select") && operands.size() == 3) {
        lowerSelect(builder, op, operands);
    } else if ((name == "tt.advance" || name == "tt.make_tensor_ptr") && !operands.empty()) {
        lowerAddress(builder, op, operands);
    } else if (role >= Role::Load && role <= Role::Print) {
        lowerGlobalAccess(builder, op, role, operands);
        guessResults(builder, op);
    } else if (!lowerArithmetic(builder, op, role, operands)) {
        lowerPlain(builder, op, role, operands);
        guessResults(builder, op);
    }
}

} // namespace kdbg::schedule
