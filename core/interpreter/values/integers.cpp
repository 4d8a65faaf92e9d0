#include "core/interpreter/values/integers.h"

#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/rows.h"

#include <optional>

namespace kdbg::interpreter {
namespace {

using triton::Op;
using triton::Predicate;
using Integers = CellReader<std::int64_t>;

bool isAffine(const Tile& tile) {
    return tile.form == Tile::Form::Affine;
}

bool fitsIn(const NumberRange& range, int bits) {
    const __int128_t limit = __int128_t{1} << (bits - 1);
    return bits == 1 ? range.lowest >= 0 && range.highest <= 1 : range.lowest >= -limit && range.highest < limit;
}

/// `first * firstFactor + second * secondFactor`, modulo 2^64.
Tile weightedSum(const Tile& first, std::uint64_t firstFactor, const Tile& second, std::uint64_t secondFactor) {
    const auto weigh = [&](std::int64_t one, std::int64_t other) {
        return static_cast<std::int64_t>(one * firstFactor + other * secondFactor);
    };
    return {.base = weigh(first.base, second.base),
            .strides = {weigh(first.strides[0], second.strides[0]), weigh(first.strides[1], second.strides[1]),
                        weigh(first.strides[2], second.strides[2]), weigh(first.strides[3], second.strides[3])}};
}

/// For a tile all of whose cells have one quotient.
std::optional<Tile> dividedAffine(Op kind, const Tile& tile, std::int64_t divisor, const Extent& extent) {
    const NumberRange range = rangeOf(tile, extent);
    if (divisor <= 0 || range.lowest < 0 || !fitsIn(range, 64)) {
        return std::nullopt;
    }
    const std::int64_t quotient = static_cast<std::int64_t>(range.lowest) / divisor;
    if (static_cast<std::int64_t>(range.highest) / divisor != quotient) {
        return std::nullopt;
    }
    const bool isRemainder = kind == Op::RemS || kind == Op::RemU;
    return isRemainder ? weightedSum(tile, 1, integerTile(quotient), -divisor) : integerTile(quotient);
}

std::optional<Tile> combineAffine(Op kind, const Tile& first, const Tile& second, const Extent& extent) {
    switch (kind) {
    case Op::AddI: return weightedSum(first, 1, second, 1);
    case Op::SubI: return weightedSum(first, 1, second, -1);
    case Op::MulI:
        if (first.isUniform()) {
            return weightedSum(first, 0, second, first.base);
        }
        return second.isUniform() ? std::optional(weightedSum(first, second.base, second, 0)) : std::nullopt;
    case Op::ShiftLeft:
        return second.isUniform() ? std::optional(weightedSum(first, triton::evaluate(kind, 1, second.base, 64), {}, 0))
                                  : std::nullopt;
    case Op::DivS:
    case Op::DivU:
    case Op::RemS:
    case Op::RemU: return second.isUniform() ? dividedAffine(kind, first, second.base, extent) : std::nullopt;
    default: return std::nullopt;
    }
}

Tile maskOf(const Box& box, const Extent& extent) {
    const Box whole = wholeBox(extent.shape);
    if (!std::ranges::equal(box.begin, box.end, std::less())) {
        return integerTile(0);
    }
    return box.begin == whole.begin && box.end == whole.end ? integerTile(1)
                                                            : Tile{.form = Tile::Form::Boxed, .box = box};
}

Tile withoutPlanes(const Tile& compact) {
    return compact.form == Tile::Form::Boxed ? Tile{.form = compact.form, .box = compact.box}
                                             : Tile{.base = compact.base, .strides = compact.strides};
}

std::optional<Tile> intersected(const Tile& first, const Tile& second, const Extent& extent) {
    if (first.form == Tile::Form::Boxed && second.form == Tile::Form::Boxed) {
        Box box = first.box;
        for (std::size_t axis = 0; axis < kCompactAxes; ++axis) {
            box.begin[axis] = std::max(box.begin[axis], second.box.begin[axis]);
            box.end[axis] = std::min(box.end[axis], second.box.end[axis]);
        }
        return maskOf(box, extent);
    }
    const bool isFirstUniform = isAffine(first) && first.isUniform();
    const Tile& uniform = isFirstUniform ? first : second;
    const Tile& other = isFirstUniform ? second : first;
    if (!isAffine(uniform) || !uniform.isUniform() || other.form == Tile::Form::Dense) {
        return std::nullopt;
    }
    return uniform.base == 0 ? integerTile(0) : withoutPlanes(other);
}

std::optional<Tile> combineCompact(Op kind, const Tile& first, const Tile& second, int bits, const Extent& extent) {
    if (kind == Op::And && bits == 1) {
        return intersected(first, second, extent);
    }
    if (!isAffine(first) || !isAffine(second)) {
        return std::nullopt;
    }
    if (first.isUniform() && second.isUniform()) {
        return integerTile(triton::evaluate(kind, first.base, second.base, bits));
    }
    std::optional<Tile> result = combineAffine(kind, first, second, extent);
    return result && (bits == 64 || fitsIn(rangeOf(*result, extent), bits)) ? result : std::nullopt;
}

template <Op Kind>
Tile combineDenseAs(Op kind, const Integers& first, const Integers& second, int bits, std::size_t cells) {
    return computedTile<std::int64_t>(cells, [=, left = first.values, right = second.values](std::size_t cell) {
        return triton::evaluate(Kind == Op::Unknown ? kind : Kind, left[cell], right[cell], bits);
    });
}

Tile combineDense(Op kind, const Tile& first, const Tile& second, int bits, const Extent& extent) {
    const auto loop = [&] {
        switch (kind) {
        case Op::AddI: return combineDenseAs<Op::AddI>;
        case Op::MulI: return combineDenseAs<Op::MulI>;
        case Op::And: return combineDenseAs<Op::And>;
        case Op::Xor: return combineDenseAs<Op::Xor>;
        default: return combineDenseAs<Op::Unknown>;
        }
    }();
    return loop(kind, {first, extent}, {second, extent}, bits, distinctCells(extent, first, second));
}

/// The bits that can differ in a number with that error.
std::uint64_t unsettledBits(std::int64_t number, double error, int bits) {
    const std::uint64_t steps = error < 0x1p62 ? static_cast<std::uint64_t>(error) : 0;
    const std::uint64_t changed = error < 0x1p62 ? ((number - steps) ^ number) | ((number + steps) ^ number) : ~0ULL;
    return changed == 0 ? 0 : triton::asUnsigned(static_cast<std::int64_t>(~0ULL >> std::countl_zero(changed)), bits);
}

double integerError(Op kind, const Integers& first, const Integers& second, std::size_t cell, int bits) {
    const std::int64_t left = first.values[cell];
    const std::int64_t right = second.values[cell];
    const double leftError = std::min(first.errors[cell], 0x1p64);
    const double rightError = std::min(second.errors[cell], 0x1p64);
    if (leftError == 0 && rightError == 0) {
        return 0;
    }
    const std::uint64_t leftBits = unsettledBits(left, leftError, bits);
    const std::uint64_t rightBits = unsettledBits(right, rightError, bits);
    const std::int64_t result = triton::evaluate(kind, left, right, bits);
    const auto byLeft = [&](std::int64_t other) { return triton::evaluate(kind, other, right, bits); };
    const auto byRight = [&](std::int64_t other) { return triton::evaluate(kind, left, other, bits); };
    switch (kind) {
    case Op::AddI:
    case Op::SubI: return leftError + rightError;
    case Op::MulI:
        return (std::abs(static_cast<double>(left)) + leftError) * rightError +
               std::abs(static_cast<double>(right)) * leftError;
    case Op::And: return static_cast<double>((leftBits & (right | rightBits)) | (rightBits & left));
    case Op::Or: return static_cast<double>((leftBits & (~right | rightBits)) | (rightBits & ~left));
    case Op::Xor: return static_cast<double>(leftBits | rightBits);
    case Op::RemS:
    case Op::RemU: return std::abs(static_cast<double>(right)) + rightError;
    case Op::CountOnes:
    case Op::CountTrailingZeros: return bits;
    default:
        return spreadOf(byLeft, result, left, leftError, bits) + spreadOf(byRight, result, right, rightError, bits);
    }
}

/// A known operand can decide the result alone, as 0 does in a product.
Plane marksOfResult(Op kind, const Tile& first, const Tile& second, int bits, const Extent& extent) {
    if (kind != Op::And && kind != Op::Or && kind != Op::MulI) {
        return mergedMarks(first.marks, second.marks, extent.cells);
    }
    const std::int64_t decisive = kind == Op::Or ? triton::wrapped(~0ULL, bits) : 0;
    const Integers left(first, extent);
    const Integers right(second, extent);
    return sparsePlane<Mark>(distinctCells(extent, first, second), [&](std::size_t cell) {
        const auto decides = [&](const Integers& in) {
            return in.values[cell] == decisive && in.marks[cell] == Mark::None && in.errors[cell] == 0;
        };
        return decides(left) || decides(right) ? Mark::None : std::max(left.marks[cell], right.marks[cell]);
    });
}

Plane marksOfBadOperands(Op kind, const Tile& second, int bits, const Extent& extent, ir::OpId op) {
    const auto markFor = [&](std::int64_t number) {
        if (triton::isDivision(kind)) {
            return number == 0 ? markOf(Reason::DivisionByZero, op) : Mark::None;
        }
        return number < 0 || number >= bits ? markOf(Reason::OutOfRange, op) : Mark::None;
    };
    if (second.isUniform() && markFor(firstInteger(second)) == Mark::None) {
        return {};
    }
    const Integers in(second, extent);
    return sparsePlane<Mark>(distinctCells(extent, second), [&](std::size_t cell) { return markFor(in.values[cell]); });
}

/// The cells in which `difference` is below zero, if they form a box.
std::optional<Tile> negativeCells(const Tile& difference, const Extent& extent) {
    const NumberRange range = rangeOf(difference, extent);
    if (range.highest < 0 || range.lowest >= 0) {
        return integerTile(range.highest < 0 ? 1 : 0);
    }
    if (std::cmp_not_equal(std::ranges::count(difference.strides, 0) + 1, kCompactAxes)) {
        return std::nullopt;
    }
    const auto axis = std::ranges::find_if(difference.strides, std::identity()) - difference.strides.begin();
    const std::int64_t stride = difference.strides[axis];
    Box box = wholeBox(extent.shape);
    if (stride > 0) {
        box.end[axis] = static_cast<std::int32_t>((-difference.base + stride - 1) / stride);
    } else {
        box.begin[axis] = static_cast<std::int32_t>(difference.base / -stride + 1);
    }
    return maskOf(box, extent);
}

std::optional<Tile> compareAffine(Predicate predicate, const Tile& first, const Tile& second, const Extent& extent) {
    const NumberRange left = rangeOf(first, extent);
    const NumberRange right = rangeOf(second, extent);
    const bool isUnsigned = predicate >= Predicate::Ult;
    if (!fitsIn(left, 60) || !fitsIn(right, 60) || (isUnsigned && (left.lowest < 0 || right.lowest < 0))) {
        return std::nullopt;
    }
    if (predicate <= Predicate::Ne) {
        const bool areApart = left.highest < right.lowest || right.highest < left.lowest;
        return areApart ? std::optional(integerTile(predicate == Predicate::Ne ? 1 : 0)) : std::nullopt;
    }
    const std::uint64_t sign = triton::compare(predicate, 0, 1, 64) ? 1 : -1;
    Tile difference = weightedSum(first, sign, second, -sign);
    difference.base -= triton::compare(predicate, 0, 0, 64) ? 1 : 0;
    return negativeCells(difference, extent);
}

template <typename T>
Tile selectCells(const Tile& condition, const Tile& ifSet, const Tile& otherwise, const Extent& extent) {
    const Integers chooser(condition, extent);
    const CellReader<T> first(ifSet, extent);
    const CellReader<T> second(otherwise, extent);
    const std::size_t cells = distinctCells(extent, condition, ifSet, otherwise);
    const auto choose = [isSet = chooser.values](const auto& one, const auto& other, std::size_t cell) {
        return std::array{other[cell], one[cell]}[isSet[cell] & 1];
    };
    Tile result = computedTile<T>(cells, [&](std::size_t cell) { return choose(first.values, second.values, cell); });
    if (condition.errors || ifSet.errors || otherwise.errors) {
        result.errors = sparsePlane<Real<T>>(cells, [&](std::size_t cell) -> double {
            const double own = choose(first.errors, second.errors, cell);
            return chooser.errors[cell] == 0 ? own
                                             : std::max(own, distanceBetween(first.values[cell], second.values[cell]) +
                                                                 choose(second.errors, first.errors, cell));
        });
    }
    if (condition.marks || ifSet.marks || otherwise.marks) {
        result.marks = sparsePlane<Mark>(cells, [&](std::size_t cell) {
            if (chooser.marks[cell] == Mark::None) {
                return choose(first.marks, second.marks, cell);
            }
            const bool areAlike =
                first.values[cell] == second.values[cell] && first.errors[cell] == second.errors[cell];
            const Mark either = isUnknown(chooser.marks[cell]) ? std::max(first.marks[cell], second.marks[cell])
                                                               : choose(first.marks, second.marks, cell);
            return std::max(either, areAlike ? Mark::None : chooser.marks[cell]);
        });
    }
    return result;
}

} // namespace

NumberRange rangeOf(const Tile& affine, const Extent& extent) {
    NumberRange range{affine.base, affine.base};
    for (std::size_t axis = 0; axis < std::min(extent.shape.size(), kCompactAxes); ++axis) {
        const __int128_t span = __int128_t{affine.strides[axis]} * (extent.shape[axis] - 1);
        (span < 0 ? range.lowest : range.highest) += span;
    }
    return range;
}

Tile combineIntegers(Op kind, const Tile& first, const Tile& second, int bits, const Extent& extent, ir::OpId op) {
    std::optional<Tile> compact = combineCompact(kind, first, second, bits, extent);
    Tile result = compact ? std::move(*compact) : combineDense(kind, first, second, bits, extent);
    result.origin = first.origin != 0 && second.origin != 0 ? 0 : first.origin | second.origin;
    if (first.errors || second.errors) {
        const Integers left(first, extent);
        const Integers right(second, extent);
        result.errors = sparsePlane<double>(distinctCells(extent, first, second), [&](std::size_t cell) {
            const double error = integerError(kind, left, right, cell, bits);
            return bits == 1 ? std::min(error, 1.0) : error;
        });
    }
    if (first.marks || second.marks) {
        result.marks = marksOfResult(kind, first, second, bits, extent);
    }
    if (triton::isDivision(kind) || triton::isShift(kind)) {
        result.marks = mergedMarks(result.marks, marksOfBadOperands(kind, second, bits, extent, op), extent.cells);
    }
    return result;
}

Tile compareIntegers(Predicate predicate, const Tile& first, const Tile& second, int bits, const Extent& extent) {
    std::optional<Tile> result;
    if (isAffine(first) && isAffine(second) && !first.errors && !second.errors) {
        if (first.isUniform() && second.isUniform()) {
            result = integerTile(triton::compare(predicate, first.base, second.base, bits) ? 1 : 0);
        } else if (bits > 1) {
            result = compareAffine(predicate, first, second, extent);
        }
    }
    if (!result) {
        const Integers left(first, extent);
        const Integers right(second, extent);
        const std::size_t cells = distinctCells(extent, first, second);
        result = computedTile<std::int64_t>(cells, [&](std::size_t cell) {
            return triton::compare(predicate, left.values[cell], right.values[cell], bits);
        });
        if (first.errors || second.errors) {
            result->errors = sparsePlane<double>(cells, [&](std::size_t cell) {
                const double error = left.errors[cell] + right.errors[cell];
                return error > 0 && distanceBetween(left.values[cell], right.values[cell]) <= error;
            });
        }
    }
    if (first.marks || second.marks) {
        result->marks = mergedMarks(first.marks, second.marks, extent.cells);
    }
    return std::move(*result);
}

Tile castIntegers(Op kind, const Tile& tile, int fromBits, int toBits, const Extent& extent) {
    const auto cast = [=](std::int64_t number) { return triton::castInteger(kind, number, fromBits, toBits); };
    if (cast(triton::wrapped(~0ULL, fromBits)) == triton::wrapped(~0ULL, fromBits) && toBits >= fromBits) {
        return tile;
    }
    if (isAffine(tile)) {
        const auto [lowest, highest] = rangeOf(tile, extent);
        if (fitsIn({lowest, highest}, 64) && cast(static_cast<std::int64_t>(lowest)) == lowest &&
            cast(static_cast<std::int64_t>(highest)) == highest) {
            return tile;
        }
    }
    return mapCells<std::int64_t, std::int64_t>(tile, extent, fromBits, cast);
}

Tile offsetPointers(const Tile& pointers, const Tile& offsets, std::int64_t bytes, const Extent& extent) {
    Tile result;
    if (isAffine(pointers) && isAffine(offsets)) {
        result = weightedSum(pointers, 1, offsets, bytes);
    } else {
        const Integers left(pointers, extent);
        const Integers right(offsets, extent);
        result = computedTile<std::int64_t>(distinctCells(extent, pointers, offsets), [&](std::size_t cell) {
            return left.values[cell] + right.values[cell] * static_cast<std::uint64_t>(bytes);
        });
    }
    result.origin = pointers.origin;
    if (!pointers.isExact() || !offsets.isExact()) {
        // Of an address, it only matters whether it has an error.
        result.errors = combineIntegers(Op::AddI, pointers, offsets, 64, extent, ir::OpId::None).errors;
        result.marks = mergedMarks(pointers.marks, offsets.marks, extent.cells);
    }
    return result;
}

Tile bothMasks(const Tile& first, const Tile& second, const Extent& extent) {
    return combineIntegers(Op::And, first, second, 1, extent, ir::OpId::None);
}

Tile select(const Tile& condition, const Tile& ifSet, const Tile& otherwise, ElementType element,
            const Extent& extent) {
    if (condition.isUniform() && condition.isExact()) {
        return firstInteger(condition) != 0 ? ifSet : otherwise;
    }
    Tile result =
        withHeldType(element, [&]<typename T>(T) { return selectCells<T>(condition, ifSet, otherwise, extent); });
    result.origin = ifSet.origin == otherwise.origin ? ifSet.origin : 0;
    return result;
}

} // namespace kdbg::interpreter
