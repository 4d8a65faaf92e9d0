#pragma once

#include "core/triton/ops.h"

#include <algorithm>
#include <bit>
#include <cstdint>

// Integer arithmetic as the GPU does it. A number of 1 to 64 bits is kept sign-extended, except that an i1 is 0 or 1.
namespace kdbg::triton {

enum class Predicate : std::uint8_t { Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge };

constexpr std::uint64_t asUnsigned(std::int64_t number, int bits) {
    return static_cast<std::uint64_t>(number) & (~std::uint64_t{0} >> (64 - bits));
}

constexpr std::int64_t asSigned(std::uint64_t code, int bits) {
    return static_cast<std::int64_t>(code << (64 - bits)) >> (64 - bits);
}

constexpr std::int64_t wrapped(std::uint64_t code, int bits) {
    return bits == 1 ? static_cast<std::int64_t>(code & 1U) : asSigned(code, bits);
}

constexpr bool compare(Predicate predicate, std::int64_t first, std::int64_t second, int bits) {
    const auto order = predicate < Predicate::Ult ? asSigned(first, bits) <=> asSigned(second, bits)
                                                  : asUnsigned(first, bits) <=> asUnsigned(second, bits);
    switch (predicate) {
    case Predicate::Eq: return order == 0;
    case Predicate::Ne: return order != 0;
    case Predicate::Slt:
    case Predicate::Ult: return order < 0;
    case Predicate::Sle:
    case Predicate::Ule: return order <= 0;
    case Predicate::Sgt:
    case Predicate::Ugt: return order > 0;
    default: return order >= 0;
    }
}

/// Whether evaluate() computes it. Those from AbsI on take one operand.
constexpr bool isIntegerArithmetic(Op kind) {
    return isBetween(kind, Op::AddI, Op::CountOnes);
}

constexpr bool isDivision(Op kind) {
    return isBetween(kind, Op::DivS, Op::RemU);
}

constexpr bool isShift(Op kind) {
    return isBetween(kind, Op::ShiftLeft, Op::ShiftRightU);
}

constexpr bool isRightShift(Op kind) {
    return kind == Op::ShiftRightS || kind == Op::ShiftRightU;
}

constexpr std::uint64_t divide(Op kind, std::int64_t first, std::int64_t second, int bits) {
    const std::uint64_t left = asUnsigned(first, bits);
    const std::uint64_t right = asUnsigned(second, bits);
    if (right == 0) {
        return 0;
    }
    switch (kind) {
    case Op::DivU: return left / right;
    case Op::RemU: return left % right;
    case Op::CeilDivU: return left / right + (left % right != 0 ? 1 : 0);
    default: break;
    }
    // The least number divided by -1 traps.
    const std::uint64_t quotient = second == -1 ? 0 - left : static_cast<std::uint64_t>(first / second);
    const std::int64_t remainder = second == -1 ? 0 : first % second;
    const bool isNegative = (first < 0) != (second < 0);
    switch (kind) {
    case Op::CeilDivS: return quotient + (remainder != 0 && !isNegative ? 1 : 0);
    case Op::FloorDivS: return quotient - (remainder != 0 && isNegative ? 1 : 0);
    case Op::RemS: return static_cast<std::uint64_t>(remainder);
    default: return quotient;
    }
}

/// A division by zero gives 0, so callers test for it. A shift by the width or more shifts everything out.
[[gnu::always_inline]] constexpr std::int64_t evaluate(Op kind, std::int64_t first, std::int64_t second, int bits) {
    const std::uint64_t left = asUnsigned(first, bits);
    const std::uint64_t right = asUnsigned(second, bits);
    switch (kind) {
    case Op::AddI: return wrapped(left + right, bits);
    case Op::SubI: return wrapped(left - right, bits);
    case Op::MulI: return wrapped(left * right, bits);
    case Op::And: return first & second;
    case Op::Or: return first | second;
    case Op::Xor: return first ^ second;
    case Op::ShiftLeft: return right < 64 ? wrapped(left << right, bits) : 0;
    case Op::ShiftRightS: return first >> std::min<std::uint64_t>(right, 63);
    case Op::ShiftRightU: return right < 64 ? wrapped(left >> right, bits) : 0;
    case Op::MinS: return compare(Predicate::Slt, first, second, bits) ? first : second;
    case Op::MaxS: return compare(Predicate::Slt, first, second, bits) ? second : first;
    case Op::MinU: return left < right ? first : second;
    case Op::MaxU: return left < right ? second : first;
    case Op::MulHighU: return wrapped(static_cast<std::uint64_t>(__uint128_t{left} * right >> bits), bits);
    case Op::AbsI: return wrapped(first < 0 ? 0 - left : left, bits);
    case Op::CountLeadingZeros: return std::countl_zero(left) - (64 - bits);
    case Op::CountTrailingZeros: return std::min(std::countr_zero(left), bits);
    case Op::CountOnes: return std::popcount(left);
    default: return wrapped(divide(kind, first, second, bits), bits);
    }
}

/// For the casts from ExtendS to IndexCastU.
constexpr std::int64_t castInteger(Op kind, std::int64_t number, int fromBits, int toBits) {
    const bool isSigned = kind != Op::ExtendU && kind != Op::IndexCastU;
    return wrapped(isSigned ? asSigned(number, fromBits) : asUnsigned(number, fromBits), toBits);
}

/// Of an `scf.for`; none unless the step is positive.
constexpr std::uint64_t tripCount(std::int64_t lower, std::int64_t upper, std::int64_t step) {
    const std::uint64_t distance = static_cast<std::uint64_t>(upper) - static_cast<std::uint64_t>(lower);
    return step <= 0 || upper <= lower ? 0 : (distance - 1) / static_cast<std::uint64_t>(step) + 1;
}

} // namespace kdbg::triton
