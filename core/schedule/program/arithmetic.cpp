#include "core/schedule/program/arithmetic.h"

#include <algorithm>

namespace kdbg::schedule {
namespace {

std::uint64_t asUnsigned(std::int64_t number, unsigned width) {
    return static_cast<std::uint64_t>(number) & (~std::uint64_t{0} >> (64 - width));
}

std::int64_t signExtend(std::uint64_t bits, unsigned width) {
    return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

bool compare(const Instruction& instruction, std::int64_t first, std::int64_t second) {
    const auto order = instruction.relation < Relation::Ult ? first <=> second
                                                            : asUnsigned(first, instruction.operandWidth) <=>
                                                                  asUnsigned(second, instruction.operandWidth);
    switch (instruction.relation) {
    case Relation::Eq: return order == 0;
    case Relation::Ne: return order != 0;
    case Relation::Slt:
    case Relation::Ult: return order < 0;
    case Relation::Sle:
    case Relation::Ule: return order <= 0;
    case Relation::Sgt:
    case Relation::Ugt: return order > 0;
    default: return order >= 0;
    }
}

std::int64_t divide(Code code, std::int64_t first, std::int64_t second) {
    // The least number divided by -1 traps.
    const std::int64_t quotient =
        second == -1 ? static_cast<std::int64_t>(-static_cast<std::uint64_t>(first)) : first / second;
    const std::int64_t remainder = second == -1 ? 0 : first % second;
    const bool negative = (first < 0) != (second < 0);
    switch (code) {
    case Code::DivideUp: return quotient + (remainder != 0 && !negative ? 1 : 0);
    case Code::DivideDown: return quotient - (remainder != 0 && negative ? 1 : 0);
    case Code::Remainder: return remainder;
    default: return quotient;
    }
}

std::uint64_t compute(const Instruction& instruction, std::int64_t first, std::int64_t second) {
    const auto left = static_cast<std::uint64_t>(first);
    const auto right = static_cast<std::uint64_t>(second);
    const unsigned width = instruction.width;
    switch (instruction.code) {
    case Code::Same: return left;
    case Code::ZeroExtend: return asUnsigned(first, instruction.operandWidth);
    case Code::SignExtend: return static_cast<std::uint64_t>(signExtend(left, instruction.operandWidth));
    case Code::Add: return left + right;
    case Code::Subtract: return left - right;
    case Code::Multiply: return left * right;
    case Code::DivideUnsigned: return asUnsigned(first, width) / std::max<std::uint64_t>(asUnsigned(second, width), 1);
    case Code::DivideUp:
        if (instruction.relation == Relation::Ult && first != 0) {
            return (asUnsigned(first, width) - 1) / std::max<std::uint64_t>(asUnsigned(second, width), 1) + 1;
        }
        return static_cast<std::uint64_t>(divide(instruction.code, first, second));
    case Code::RemainderUnsigned:
        return asUnsigned(first, width) % std::max<std::uint64_t>(asUnsigned(second, width), 1);
    case Code::And: return left & right;
    case Code::Or: return left | right;
    case Code::Xor: return left ^ right;
    case Code::ShiftLeft: return left << (right & 63U);
    case Code::ShiftRight: return static_cast<std::uint64_t>(first >> (right & 63U));
    case Code::ShiftRightUnsigned: return asUnsigned(first, width) >> (right & 63U);
    case Code::Minimum: return compare(instruction, first, second) ? left : right;
    case Code::Maximum: return compare(instruction, first, second) ? right : left;
    case Code::Compare: return compare(instruction, first, second) ? 1 : 0;
    default: return static_cast<std::uint64_t>(divide(instruction.code, first, second));
    }
}

} // namespace

std::optional<std::int64_t> evaluate(const Instruction& instruction, std::int64_t first, std::int64_t second) {
    if (second == 0 && instruction.code >= Code::Divide && instruction.code <= Code::RemainderUnsigned) {
        return std::nullopt;
    }
    const std::uint64_t bits = compute(instruction, first, second);
    return instruction.width == 1 ? static_cast<std::int64_t>(bits & 1U) : signExtend(bits, instruction.width);
}

std::int64_t tripCount(std::int64_t lower, std::int64_t upper, std::int64_t step) {
    if (step <= 0 || upper <= lower) {
        return 0;
    }
    const std::uint64_t distance = static_cast<std::uint64_t>(upper) - static_cast<std::uint64_t>(lower);
    return static_cast<std::int64_t>(
        std::min<std::uint64_t>((distance - 1) / static_cast<std::uint64_t>(step), INT32_MAX - 1) + 1);
}

} // namespace kdbg::schedule
