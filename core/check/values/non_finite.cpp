#include "core/check/values/non_finite.h"

#include "core/interpreter/values/cellwise.h"
#include "core/tensor/shape.h"
#include "core/triton/attributes.h"

#include <fmt/ranges.h>

namespace kdbg::check {
namespace {

using triton::Op;

/// Masks such as -1e30 or the type's lowest value are meant as -inf, and do no harm by becoming it.
constexpr double kLargestMaskValue = -1e9;

template <typename T>
bool isAllFinite(const interpreter::Tile& tile, std::size_t cells) {
    constexpr std::size_t kBlock = 16;
    const interpreter::Lanes<T> values = tile.values.lanes<T>(cells);
    cells = tile.values.isUniform() ? 1 : cells;
    // Only a NaN or an infinity does not vanish when it is multiplied by zero. Whole blocks become vector code.
    std::array<T, kBlock> sums{};
    for (std::size_t first = 0; first + kBlock <= cells; first += kBlock) {
        for (std::size_t at = 0; at < kBlock; ++at) {
            sums[at] += values.data[first + at] * 0;
        }
    }
    for (std::size_t cell = cells - cells % kBlock; cell < cells; ++cell) {
        sums[0] += values.data[cell] * 0;
    }
    return std::ranges::all_of(sums, [](T sum) { return sum == 0; });
}

/// The float operands; for an op that is not elementwise, their tiles may have other shapes than its result.
std::vector<std::vector<double>> floatOperandsOf(const ir::Module& module, const interpreter::Moment& moment,
                                                 ir::OpId op) {
    std::vector<std::vector<double>> operands;
    for (std::size_t at = 0; at < module.operands(op).size(); ++at) {
        const triton::Type type = triton::typeOf(module, module.operand(op, at));
        if (type.kind == triton::Type::Kind::Numbers) {
            operands.push_back(
                numbersOf(operandOf(module, moment, op, at), type.element, interpreter::Extent(type.shape)));
        }
    }
    return operands;
}

} // namespace

Makers floatArithmeticOf(const Subject& subject) {
    Makers makers(subject.module);
    makers.watchAll(subject, [](const Maker& maker) {
        const bool chooses = isBetween(maker.kind, Op::MinNum, Op::Clamp);
        return tensor::isFloat(maker.element) &&
               ((isBetween(maker.kind, Op::AddF, Op::InlineAsm) && !chooses) ||
                isBetween(maker.kind, Op::ConvertF, Op::UToF) ||
                isBetween(maker.kind, Op::Reduce, Op::MapElementwise) || isBetween(maker.kind, Op::Dot, Op::AsyncDot));
    });
    return makers;
}

std::vector<std::size_t> newOddCells(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
                                     const interpreter::Tile& result, Oddity oddity) {
    const std::size_t count = maker.extent.cells;
    if ((maker.element == tensor::ElementType::F64 ? isAllFinite<double> : isAllFinite<float>)(result, count)) {
        return {};
    }
    const std::vector<double> values = numbersOf(result, maker.element, maker.extent);
    const interpreter::Lanes<interpreter::Mark> marks = result.marks.lanes<interpreter::Mark>(count);
    std::vector<std::size_t> cells;
    for (std::size_t cell = 0; cell < count; ++cell) {
        if ((oddity == Oddity::Nan ? std::isnan(values[cell]) : std::isinf(values[cell])) && !isUnknown(marks[cell])) {
            cells.push_back(cell);
        }
    }
    const auto explains = [&](double operand, double value) {
        return oddity == Oddity::Nan ? std::isnan(operand)
                                     : !std::isfinite(operand) || (value < 0 && operand <= kLargestMaskValue);
    };
    for (const std::vector<double>& operand :
         cells.empty() ? std::vector<std::vector<double>>() : floatOperandsOf(module, moment, maker.op)) {
        if (triton::isElementwise(maker.kind) && operand.size() == count) {
            std::erase_if(cells, [&](std::size_t cell) { return explains(operand[cell], values[cell]); });
        } else if (!cells.empty() &&
                   std::ranges::any_of(operand, [&](double it) { return explains(it, values[cells[0]]); })) {
            cells.clear();
        }
    }
    return cells;
}

std::string operationText(const ir::Module& module, ir::OpId op) {
    switch (const Op kind = triton::kindOf(module, op)) {
    case Op::AddF: return "addition";
    case Op::SubF: return "subtraction";
    case Op::MulF: return "multiplication";
    case Op::DivF:
    case Op::PreciseDivF:
    case Op::ApproximateDivF: return "division";
    case Op::RemF: return "remainder";
    case Op::PreciseSqrt: return "sqrt";
    case Op::Fma:
    case Op::Math: return std::string(triton::mathFunctionOf(module, op));
    case Op::ExternElementwise: return triton::stringOf(module, op, "symbol");
    case Op::InlineAsm: return "inline assembly";
    case Op::ConvertF:
    case Op::SToF:
    case Op::UToF: return fmt::format("cast to {}", nameOf(triton::typeOf(module, module.results(op).front()).element));
    case Op::Reduce: return "reduction";
    case Op::Scan: return "scan";
    default: return isBetween(kind, Op::Dot, Op::AsyncDot) ? "dot" : std::string(module.name(op));
    }
}

Birth birthOf(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
              const interpreter::Tile& result, std::size_t cell) {
    Birth birth{spotOf(moment, maker.op), tensor::cellIndex(maker.extent.shape, cell),
                numbersOf(result, maker.element, maker.extent)[cell]};
    std::vector<std::string> texts;
    for (const std::vector<double>& operand : floatOperandsOf(module, moment, maker.op)) {
        if (triton::isElementwise(maker.kind) && cell < operand.size()) {
            texts.push_back(numberText(birth.operands.emplace_back(operand[cell])));
        }
    }
    if (isBetween(maker.kind, Op::AddF, Op::ApproximateDivF) && texts.size() == 2) {
        const std::array kWords{"plus", "minus", "times", "divided by"};
        birth.formula =
            fmt::format("{} {} {}", texts[0],
                        kWords.at(std::min<std::size_t>(indexOf(maker.kind) - indexOf(Op::AddF), 3)), texts[1]);
    } else if (isBetween(maker.kind, Op::ConvertF, Op::UToF) && texts.size() == 1) {
        birth.formula = fmt::format("{}, which {} cannot hold", texts[0], nameOf(maker.element));
    } else if (!texts.empty()) {
        birth.formula = fmt::format("{}({})", operationText(module, maker.op), fmt::join(texts, ", "));
    } else {
        birth.formula = fmt::format("{}, in {}", numberText(birth.value), nameOf(maker.element));
    }
    return birth;
}

std::string Birth::sentence() const {
    return fmt::format("In program {}{}, {} is {}.", programText(spot.program),
                       spot.iteration ? fmt::format(", iteration {}", *spot.iteration) : "",
                       cell.empty() ? "it" : fmt::format("cell {} of its tile", tensor::indexText(cell)), formula);
}

void Birth::addEvidenceTo(Finding& finding) const {
    std::vector<std::string> texts;
    std::ranges::transform(operands, std::back_inserter(texts), numberText);
    finding.evidence["cell"] = tensor::indexText(cell);
    finding.evidence["operands"] = fmt::to_string(fmt::join(texts, ","));
}

} // namespace kdbg::check
