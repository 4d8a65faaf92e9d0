#include "core/check/addresses/address_arithmetic.h"

#include "core/triton/attributes.h"

#include <algorithm>

namespace kdbg::check {
namespace {

bool keepsMagnitude(const ir::Module& module, ir::OpId op, ir::ValueId result) {
    using enum triton::Op;
    const triton::Op kind = triton::kindOf(module, op);
    if (kind == CompareI) {
        const auto predicate = triton::integerPredicateOf(module, op);
        return predicate >= triton::Predicate::Slt && predicate <= triton::Predicate::Sge;
    }
    if (isBetween(kind, And, Xor)) {
        return triton::typeOf(module, result).element == tensor::ElementType::I1;
    }
    if (kind == ExtendU) {
        return isNarrowUnsigned(module, module.operand(op, 0));
    }
    if (kind == Bitcast) {
        return triton::typeOf(module, result).isAddress();
    }
    constexpr std::array kKinds{AddI,          SubI,      MulI,       ShiftLeft,     ShiftRightS, MinS,
                                MaxS,          DivS,      CeilDivS,   FloorDivS,     Select,      AddPointer,
                                ExtendS,       TruncateI, IndexCastS, ConvertLayout, Advance,     MakeBlockPointer,
                                MakeDescriptor};
    return std::ranges::count(kKinds, kind) > 0 || isBetween(kind, Splat, Transpose);
}

} // namespace

bool usesBlockPointer(const Subject& subject, ir::OpId access) {
    const ir::ValueId address = subject.accessOf(access).address;
    const auto says = [&](ir::OpId op, std::string_view word) {
        return subject.textOf(op).find(word) != std::string::npos;
    };
    return triton::typeOf(subject.module, address).kind == triton::Type::Kind::BlockPointer ||
           says(access, "boundary_check") ||
           std::ranges::any_of(arithmeticOf(subject, {address}).steps,
                               [&](ir::OpId step) { return says(step, "make_block_ptr"); });
}

bool isNarrowUnsigned(const ir::Module& module, ir::ValueId value) {
    const triton::Op kind = triton::kindOf(module, module.definingOp(value));
    return (kind == triton::Op::AddI || kind == triton::Op::MulI) &&
           tensor::bitsOf(triton::typeOf(module, value).element) < 32 &&
           std::ranges::any_of(
               module.uses(value),
               [&](const ir::Use& use) { return triton::kindOf(module, use.op) == triton::Op::ExtendU; });
}

AddressArithmetic arithmeticOf(const Subject& subject, std::vector<ir::ValueId> values) {
    const ir::Module& module = subject.module;
    AddressArithmetic arithmetic;
    std::vector<bool> isSeen(module.valueCount());
    while (!values.empty()) {
        const ir::ValueId value = values.back();
        values.pop_back();
        if (value == ir::ValueId::None || isSeen[indexOf(value)]) {
            continue;
        }
        isSeen[indexOf(value)] = true;
        std::ranges::copy(subject.calls.incomingValues(value), std::back_inserter(values));
        const ir::OpId op = module[value].op;
        const bool isLoaded = triton::roleOf(module, op) == triton::Role::Load;
        arithmetic.grows = arithmetic.grows || isLoaded || triton::isLoop(module, op) ||
                           triton::kindOf(module, op) == triton::Op::ProgramId;
        if (isLoaded) {
            arithmetic.loads.push_back(op);
        } else if (!module[value].isArgument() && keepsMagnitude(module, op, value)) {
            arithmetic.steps.push_back(op);
            std::ranges::transform(module.operands(op), std::back_inserter(values), &ir::Operand::value);
        }
    }
    std::ranges::sort(arithmetic.steps);
    std::ranges::sort(arithmetic.loads);
    return arithmetic;
}

} // namespace kdbg::check
