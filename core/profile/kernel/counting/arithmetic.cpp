#include "core/profile/kernel/counting/arithmetic.h"

#include "core/triton/attributes.h"
#include "core/triton/flow.h"
#include "core/triton/operands.h"
#include "core/triton/types.h"

#include <algorithm>
#include <numeric>

namespace kdbg::profile::counting {
namespace {

using triton::Field;
using triton::Op;

double cellsIn(const tensor::Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), 1.0,
                           [](double cells, std::int64_t size) { return cells * static_cast<double>(size); });
}

Unit scaledUnit(triton::ScaledFormat left, triton::ScaledFormat right) {
    using enum triton::ScaledFormat;
    if (left >= Bf16 || right >= Bf16) {
        return Unit::TensorF16;
    }
    return left == E2M1 && right == E2M1 ? Unit::TensorF4 : Unit::TensorF8;
}

std::optional<Arithmetic> dotArithmetic(const ir::Module& module, ir::OpId op, Op kind) {
    const triton::Operands operands(module, op);
    const triton::Type left = triton::typeOf(module, operands[Field::A]);
    const triton::Type sum = triton::typeOf(module, operands[Field::Accumulator]);
    if (left.shape.empty()) {
        return std::nullopt;
    }
    const double flops = 2 * cellsIn(sum.shape) * static_cast<double>(left.shape.back());
    if (kind == Op::DotScaled || kind == Op::MmaScaled) {
        const auto format = [&](bool isLeft) {
            return triton::scaledFormatOf(module, op, isLeft).value_or(triton::ScaledFormat::E4M3);
        };
        const bool isPacked = format(true) == triton::ScaledFormat::E2M1;
        return Arithmetic{scaledUnit(format(true), format(false)), isPacked ? 2 * flops : flops, left.element};
    }
    // A dot that the tensor cores can do has their layout. TTIR has no layouts, and only the precision tells.
    const bool isIeee =
        left.element == tensor::ElementType::F32 && triton::precisionOf(module, op) == triton::Precision::Ieee;
    const bool isOnCores = sum.encoding.empty() ? isIeee : sum.encoding.find(".blocked<") < sum.encoding.find('{');
    const std::optional<Unit> unit = isOnCores ? coreUnitOf(left.element) : tensorUnitOf(left.element);
    return Arithmetic{unit.value_or(Unit::F32), flops, left.element};
}

bool isSpecialFunction(std::string_view name) {
    constexpr auto kStems =
        std::to_array<std::string_view>({"exp", "log", "sqrt", "sin", "cos", "tan", "pow", "erf", "rcp", "cbrt"});
    constexpr auto kLookalikes = std::to_array<std::string_view>({"isinf", "ldexp", "frexp", "logb"});
    const auto isInName = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    return std::ranges::any_of(kStems, isInName) && std::ranges::none_of(kLookalikes, isInName);
}

/// How many cells a scalar op stands for.
double combinedCells(const ir::Module& module, ir::OpId op) {
    for (ir::OpId outer = module[op].parent; outer != ir::OpId::None; outer = module[outer].parent) {
        if (isBetween(triton::kindOf(module, outer), Op::Reduce, Op::MapElementwise)) {
            return cellsIn(triton::typeOf(module, module.operand(outer, 0)).shape);
        }
    }
    return 1;
}

} // namespace

bool isMatrixProduct(const ir::Module& module, ir::OpId op) {
    const Op kind = triton::kindOf(module, op);
    return isBetween(kind, Op::Dot, Op::MmaScaled) && kind != Op::DotWait;
}

std::optional<Arithmetic> arithmeticOf(const ir::Module& module, ir::OpId op) {
    const Op kind = triton::kindOf(module, op);
    if (isMatrixProduct(module, op)) {
        return dotArithmetic(module, op, kind);
    }
    const bool isSpecial =
        kind == Op::PreciseSqrt || (kind == Op::Math && isSpecialFunction(triton::mathFunctionOf(module, op))) ||
        (kind == Op::ExternElementwise && isSpecialFunction(module.attribute(op, "symbol").value_or("")));
    if ((!isSpecial && !isBetween(kind, Op::AddF, Op::RemF) && kind != Op::Fma) || module.results(op).empty()) {
        return std::nullopt;
    }
    const triton::Type type = triton::typeOf(module, module.results(op).front());
    const std::optional<Unit> unit = coreUnitOf(type.element);
    if (!unit) {
        return std::nullopt;
    }
    return Arithmetic{isSpecial && unit != Unit::F64 ? Unit::Special : *unit,
                      cellsIn(type.shape) * combinedCells(module, op) * (kind == Op::Fma ? 2 : 1)};
}

} // namespace kdbg::profile::counting
