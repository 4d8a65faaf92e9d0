#pragma once

#include "core/schedule/program/program.h"

namespace kdbg::schedule {

/// The result of an instruction for which isArithmetic() holds; absent for a division by zero.
inline std::optional<std::int64_t> evaluate(const Instruction& instruction, std::int64_t first, std::int64_t second) {
    const triton::Op operation = instruction.operation;
    switch (instruction.code) {
    case Code::Same: return triton::wrapped(first, instruction.width);
    case Code::Extend: return triton::castInteger(operation, first, instruction.operandWidth, instruction.width);
    case Code::Compare: return triton::compare(instruction.relation, first, second, instruction.operandWidth) ? 1 : 0;
    default: break;
    }
    if (second == 0 && triton::isDivision(operation)) {
        return std::nullopt;
    }
    // A number that the run made up may be wider than its register.
    return triton::wrapped(triton::evaluate(operation, first, second, instruction.width), instruction.width);
}

/// A run counts trips in 32 bits.
constexpr std::int64_t cappedTripCount(std::int64_t lower, std::int64_t upper, std::int64_t step) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(triton::tripCount(lower, upper, step), INT32_MAX));
}

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL + 1;
    return hash ^ (hash >> 29U);
}

} // namespace kdbg::schedule
