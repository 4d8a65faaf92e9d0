#include "core/base/error.h"
#include "core/interpreter/ops/handlers.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/functions.h"
#include "core/interpreter/values/integers.h"
#include "core/tensor/codes.h"

#include <algorithm>

namespace kdbg::interpreter {
namespace {

using triton::Op;

/// `compute(first, second, extent, machine)`. An op with one operand is given it twice.
template <typename Compute>
Action onTwoTiles(const Site& site, const Compute& compute) {
    return [=, first = site.operand(0), second = site.operands().back(), result = site.result(),
            extent = site.extentOf(site.result())](Machine& machine) {
        machine[result] = compute(machine[first], machine[second], machine.extent(extent), machine);
    };
}

template <typename Compute>
Action onOneTile(const Site& site, Compute compute) {
    return onTwoTiles(
        site, [=](const Tile& tile, const Tile&, const Extent& extent, Machine&) { return compute(tile, extent); });
}

template <typename Value>
Value understood(const std::optional<Value>& attribute) {
    if (!attribute) {
        fail("its predicate cannot be read");
    }
    return *attribute;
}

/// Whether a sum may take the product before it is rounded.
bool mayBeFused(const ir::Module& module, ir::ValueId product, int depth = 0) {
    return std::ranges::any_of(module.uses(product), [&](const ir::Use& use) {
        const Op kind = triton::kindOf(module, use.op);
        if (kind == Op::NegF || isBetween(kind, Op::ConvertLayout, Op::Split)) {
            return depth > 4 || std::ranges::any_of(module.results(use.op), [&](ir::ValueId moved) {
                       return mayBeFused(module, moved, depth + 1);
                   });
        }
        const bool takesItRounded = isBetween(kind, Op::MulF, Op::Maximum) ||
                                    isBetween(kind, Op::ConvertF, Op::Bitcast) ||
                                    isBetween(kind, Op::Dot, Op::DotScaled) || kind == Op::Store || kind == Op::Clamp ||
                                    kind == Op::CompareF || kind == Op::AbsF;
        return !takesItRounded;
    });
}

Action floatArithmetic(const Site& site) {
    const bool mayFuse = site.kind == Op::MulF && mayBeFused(site.module, site.result());
    return onTwoTiles(site, [mayFuse, kind = site.kind, element = site.elementOf(site.result())](
                                const Tile& first, const Tile& second, const Extent& extent, Machine& machine) {
        return combineFloats(kind, first, second, element, extent, {mayFuse, machine.mayReorder()});
    });
}

Action functionCall(const Site& site, std::string_view name) {
    std::vector<ElementType> types;
    std::ranges::transform(site.operands(), std::back_inserter(types), [&](auto it) { return site.elementOf(it); });
    return [function = functionNamed(name, types, site.elementOf(site.result()), site.kind != Op::PreciseSqrt),
            operands = site.operands(), result = site.result(), extent = site.extentOf(site.result())](
               Machine& machine) { machine[result] = function(machine.tilesOf(operands), machine.extent(extent)); };
}

/// GPUs compute it as `x - trunc(x / y) * y`, which is far from C's `fmod` when the quotient is large.
Action floatRemainder(const Site& site) {
    const ElementType element = site.elementOf(site.result());
    return onTwoTiles(site, [element, truncate = functionNamed("trunc", std::array{element}, element, false)](
                                const Tile& dividend, const Tile& divisor, const Extent& extent, Machine&) {
        const auto apply = [&](Op kind, const Tile& left, const Tile& right) {
            return combineFloats(kind, left, right, element, extent, {.mayFuse = true});
        };
        const Tile times = apply(Op::NegF, truncate(std::array{apply(Op::PreciseDivF, dividend, divisor)}, extent), {});
        Tile rest = fusedMultiplyAdd(times, divisor, dividend, element, extent);
        rest.errors = apply(Op::AddF, apply(Op::MulF, times, divisor), dividend).errors;
        const Tile isInfinite =
            compareFloats({.equal = true}, apply(Op::AbsF, divisor, {}), floatTile(INFINITY, element), element, extent);
        return select(isInfinite, dividend, rest, element, extent);
    });
}

Action clamp(const Site& site) {
    const bool keepsNan = triton::propagatesNan(site.module, site.op);
    return onTwoTiles(site, [keepsNan, lowest = site.operand(1), element = site.elementOf(site.result())](
                                const Tile& tile, const Tile& highest, const Extent& extent, Machine& machine) {
        const Tile raised = combineFloats(keepsNan ? Op::Maximum : Op::MaxNum, tile, machine[lowest], element, extent);
        Tile result = combineFloats(keepsNan ? Op::Minimum : Op::MinNum, raised, highest, element, extent);
        // Depending on the instruction, a NaN becomes either limit.
        const Tile isNan = keepsNan ? Tile() : compareFloats({.unordered = true}, tile, tile, element, extent);
        const Plane doubts = sparsePlane<double>(
            extent.cells, [in = CellReader<std::int64_t>(isNan, extent)](std::size_t cell) { return in.values[cell]; });
        return doubts ? select({.errors = doubts}, highest, result, element, extent) : result;
    });
}

Action choice(const Site& site) {
    const ir::ValueId condition = site.operand(0);
    if (!site.typeOf(site.result()).isTile()) {
        return [=, op = site.op, first = site.operand(1), second = site.operand(2),
                result = site.result()](Machine& machine) {
            const Number holds = machine.decide(machine[condition], op);
            machine[result] = holds.mark != Mark::None ? eitherOf(machine[first], machine[second], holds.mark)
                                                       : machine[holds.value != 0 ? first : second];
        };
    }
    return onTwoTiles(site, [first = site.operand(1), element = site.elementOf(site.result())](
                                const Tile& holds, const Tile& second, const Extent& extent, Machine& machine) {
        return select(holds, machine[first], second, element, extent);
    });
}

Action conversion(const Site& site) {
    const ElementType from = site.elementOf(site.operand(0));
    const ElementType to = site.elementOf(site.result());
    const int fromBits = tensor::bitsOf(from);
    const int toBits = tensor::bitsOf(to);
    const bool isSigned = site.kind == Op::SToF || site.kind == Op::FToS;
    switch (site.kind) {
    case Op::ConvertF:
        return onOneTile(site,
                         [=, isTowardZero = triton::roundsTowardZero(site.module, site.op)](auto& tile, auto& extent) {
                             return convertFloats(tile, from, to, extent, isTowardZero);
                         });
    case Op::SToF:
    case Op::UToF:
        return onOneTile(
            site, [=](auto& tile, auto& extent) { return integersToFloats(tile, fromBits, isSigned, to, extent); });
    case Op::FToS:
    case Op::FToU:
        return onOneTile(site, [=, op = site.op](auto& tile, auto& extent) {
            return floatsToIntegers(tile, from, toBits, isSigned, extent, op);
        });
    case Op::Bitcast:
    case Op::PointerToInteger:
    case Op::IntegerToPointer:
        return onOneTile(site, [=](auto& tile, auto& extent) { return bitcast(tile, from, to, extent); });
    default:
        return onOneTile(site, [=, kind = site.kind](auto& tile, auto& extent) {
            return castIntegers(kind, tile, fromBits, toBits, extent);
        });
    }
}

} // namespace

Action elementwiseAction(const Site& site) {
    const Op kind = site.kind;
    if (triton::isIntegerArithmetic(kind)) {
        return onTwoTiles(site, [kind, op = site.op, bits = site.bitsOf(site.result())](
                                    const Tile& first, const Tile& second, const Extent& extent, Machine&) {
            return combineIntegers(kind, first, second, bits, extent, op);
        });
    }
    if (isBetween(kind, Op::ExtendS, Op::IntegerToPointer)) {
        return conversion(site);
    }
    switch (kind) {
    case Op::CompareI:
        return onTwoTiles(site,
                          [predicate = understood(triton::integerPredicateOf(site.module, site.op)),
                           bits = site.bitsOf(site.operand(0))](auto& first, auto& second, auto& extent, Machine&) {
                              return compareIntegers(predicate, first, second, bits, extent);
                          });
    case Op::CompareF:
        return onTwoTiles(
            site, [predicate = understood(triton::floatPredicateOf(site.module, site.op)),
                   element = site.elementOf(site.operand(0))](auto& first, auto& second, auto& extent, Machine&) {
                return compareFloats(predicate, first, second, element, extent);
            });
    case Op::AddPointer:
        return onTwoTiles(site,
                          [bytes = static_cast<std::int64_t>(tensor::bytesOf(site.typeOf(site.result()).element))](
                              auto& pointers, auto& offsets, auto& extent, Machine&) {
                              return offsetPointers(pointers, offsets, bytes, extent);
                          });
    case Op::Select: return choice(site);
    case Op::Clamp: return clamp(site);
    case Op::RemF: return floatRemainder(site);
    case Op::PreciseSqrt: return functionCall(site, "fsqrt_rn");
    case Op::Fma:
    case Op::Math: return functionCall(site, triton::mathFunctionOf(site.module, site.op));
    case Op::ExternElementwise: return functionCall(site, triton::stringOf(site.module, site.op, "symbol"));
    default: return isBetween(kind, Op::AddF, Op::AbsF) ? floatArithmetic(site) : Action();
    }
}

} // namespace kdbg::interpreter
