#include "core/interpreter/values/float_kernels.h"

#include <cmath>
#include <limits>
#include <numbers>

// Each further target costs compile time, and these three cover the processors that sit beside GPUs.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/interpreter/values/float_kernels.cpp"
#include <hwy/foreach_target.h> // NOLINT(misc-header-include-cycle): Highway compiles this file once for each target
// The line above must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kdbg::interpreter::HWY_NAMESPACE { // NOLINT(readability-identifier-naming): Highway names it
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using triton::Op;

template <typename T>
using Limits = std::numeric_limits<T>;

template <typename V>
struct Interval {
    V value;
    V error;
};

template <typename D, typename T>
HWY_INLINE Interval<hn::Vec<D>> loadInterval(D tag, const Bounded<T>& in, std::size_t at) {
    return {hn::LoadU(tag, in.values.at(at)), hn::LoadU(tag, in.errors.at(at))};
}

/// An error that is NaN has met an infinity. If that is the value, it is taken to be the GPU's too.
template <typename V>
HWY_INLINE V settled(V value, V error) {
    const V infinity = hn::Inf(hn::DFromV<V>());
    return hn::IfThenElseZero(hn::IsFinite(value), hn::IfThenElse(hn::IsNaN(error), infinity, error));
}

template <Op Kind, typename V>
HWY_INLINE V valueOf(V first, V second) {
    if constexpr (Kind == Op::AddF || Kind == Op::SubF) {
        return Kind == Op::AddF ? hn::Add(first, second) : hn::Sub(first, second);
    } else if constexpr (Kind == Op::MulF || Kind == Op::DivF) {
        return Kind == Op::MulF ? hn::Mul(first, second) : hn::Div(first, second);
    } else if constexpr (Kind == Op::NegF || Kind == Op::AbsF) {
        return Kind == Op::NegF ? hn::Neg(first) : hn::Abs(first);
    } else {
        constexpr bool kIsMinimum = Kind == Op::MinNum || Kind == Op::Minimum;
        constexpr bool kSkipsNan = Kind == Op::MinNum || Kind == Op::MaxNum;
        const auto isFirst =
            hn::Or(kIsMinimum ? hn::Lt(first, second) : hn::Gt(first, second), hn::IsNaN(kSkipsNan ? second : first));
        // Of two zeros, the negative one is the smaller.
        const V tie = kIsMinimum ? hn::Or(first, second) : hn::And(first, second);
        return hn::IfThenElse(hn::Eq(first, second), tie, hn::IfThenElse(isFirst, first, second));
    }
}

/// How far past `value` an operand of a minimum or maximum can reach.
template <typename V>
HWY_INLINE V reachPast(V value, const Interval<V>& operand) {
    const V reach = hn::Sub(operand.error, hn::Abs(hn::Sub(value, operand.value)));
    return hn::IfThenElseZero(hn::Gt(reach, hn::Zero(hn::DFromV<V>())), reach);
}

template <Op Kind, typename V>
HWY_INLINE V errorOf(V value, const Interval<V>& first, const Interval<V>& second, V slack) {
    const hn::DFromV<V> tag;
    V size = hn::Abs(value);
    V passed = first.error;
    if constexpr (Kind == Op::AddF || Kind == Op::SubF) {
        passed = hn::Add(first.error, second.error);
    } else if constexpr (Kind == Op::MulF) {
        passed = hn::MulAdd(hn::Add(hn::Abs(first.value), first.error), second.error,
                            hn::Mul(hn::Abs(second.value), first.error));
    } else if constexpr (Kind == Op::DivF) {
        const V least = hn::Max(hn::Sub(hn::Abs(second.value), second.error), hn::Zero(tag));
        passed = hn::Div(hn::MulAdd(size, second.error, first.error), least);
    } else {
        return Kind == Op::NegF || Kind == Op::AbsF ? passed
                                                    : hn::Max(reachPast(value, first), reachPast(value, second));
    }
    // Other operands round otherwise, here and on the GPU; the same operands round alike.
    const V rounding = hn::Mul(size, hn::Set(tag, Limits<hn::TFromV<V>>::epsilon()));
    passed = hn::Add(passed, hn::IfThenElseZero(hn::Gt(passed, hn::Zero(tag)), rounding));
    if constexpr (Kind == Op::AddF || Kind == Op::SubF) {
        size = hn::Add(hn::Abs(first.value), hn::Abs(second.value));
    }
    return settled(value, hn::MulAdd(slack, size, passed));
}

template <Op Kind, typename T>
void combineAs(Bounded<T> first, Bounded<T> second, T slack, BoundedOutput<T> out) {
    const hn::ScalableTag<T> tag;
    for (std::size_t at = 0; at < out.cells; at += hn::Lanes(tag)) {
        const auto left = loadInterval(tag, first, at);
        const auto right = loadInterval(tag, second, at);
        const auto value = valueOf<Kind>(left.value, right.value);
        hn::Store(value, tag, out.values + at);
        if (out.errors) {
            hn::Store(errorOf<Kind>(value, left, right, hn::Set(tag, slack)), tag, out.errors + at);
        }
    }
}

template <typename T>
void combine(Op kind, Bounded<T> first, Bounded<T> second, T slack, BoundedOutput<T> out) {
    const auto loop = [&] {
        switch (kind) {
        case Op::AddF: return combineAs<Op::AddF, T>;
        case Op::SubF: return combineAs<Op::SubF, T>;
        case Op::MulF: return combineAs<Op::MulF, T>;
        case Op::NegF: return combineAs<Op::NegF, T>;
        case Op::AbsF: return combineAs<Op::AbsF, T>;
        case Op::MinNum: return combineAs<Op::MinNum, T>;
        case Op::MaxNum: return combineAs<Op::MaxNum, T>;
        case Op::Minimum: return combineAs<Op::Minimum, T>;
        case Op::Maximum: return combineAs<Op::Maximum, T>;
        default: return combineAs<Op::DivF, T>;
        }
    }();
    loop(first, second, slack, out);
}

template <typename V>
HWY_INLINE V narrowed(V value, const Narrowing& to) {
    const hn::DFromV<V> tag;
    const hn::RebindToUnsigned<decltype(tag)> words;
    const int dropped = Limits<float>::digits - 1 - to.mantissaBits;
    const V size = hn::Abs(value);
    auto bits = hn::BitCast(words, size);
    // Adding this leaves no bits below the step of the subnormal numbers.
    const V floor = hn::Set(tag, to.smallestNormal * static_cast<float>(1U << dropped));
    V subnormal = hn::Sub(hn::Add(size, floor), floor);
    if (to.isTowardZero) {
        const V step = hn::Mul(floor, hn::Set(tag, Limits<float>::epsilon()));
        subnormal = hn::Sub(subnormal, hn::IfThenElseZero(hn::Gt(subnormal, size), step));
    } else {
        const auto isOdd = hn::And(hn::ShiftRightSame(bits, dropped), hn::Set(words, 1));
        bits = hn::Add(bits, hn::Add(isOdd, hn::Set(words, (1U << (dropped - 1)) - 1)));
    }
    V rounded = hn::BitCast(tag, hn::And(bits, hn::Set(words, ~0U << dropped)));
    rounded = hn::IfThenElse(hn::Lt(size, hn::Set(tag, to.smallestNormal)), subnormal, rounded);
    rounded = hn::IfThenElse(hn::Gt(rounded, hn::Set(tag, to.largest)), hn::Set(tag, to.overflow), rounded);
    rounded = hn::IfThenElse(hn::IsInf(size), hn::Set(tag, to.infinity), rounded);
    return hn::CopySignToAbs(hn::IfThenElse(hn::IsNaN(size), hn::NaN(tag), rounded), value);
}

bool narrow(Bounded<float> in, Narrowing to, BoundedOutput<float> out) {
    const hn::ScalableTag<float> tag;
    auto all = hn::Zero(tag);
    for (std::size_t at = 0; at < out.cells; at += hn::Lanes(tag)) {
        const auto [value, error] = loadInterval(tag, in, at);
        const auto rounded = narrowed(value, to);
        hn::Store(rounded, tag, out.values + at);
        if (out.errors) {
            const auto lowest = narrowed(hn::Sub(value, error), to);
            const auto highest = narrowed(hn::Add(value, error), to);
            auto distance = hn::Max(hn::Sub(rounded, lowest), hn::Sub(highest, rounded));
            distance = hn::IfThenElse(hn::IsFinite(rounded), distance, hn::Inf(tag));
            distance = hn::IfThenZeroElse(hn::Or(hn::Eq(lowest, highest), hn::IsNaN(value)), distance);
            if (to.isOptional) {
                distance = hn::Max(distance, settled(rounded, hn::Add(error, hn::Abs(hn::Sub(rounded, value)))));
            }
            hn::Store(distance, tag, out.errors + at);
            all = hn::Or(all, distance);
        }
    }
    return !hn::AllTrue(tag, hn::Eq(all, hn::Zero(tag)));
}

template <typename V>
HWY_INLINE V power(V exponent, bool isBaseTwo) {
    const hn::DFromV<V> tag;
    const V limit = hn::Set(tag, isBaseTwo ? 128.0F : 100.0F);
    const V inRange = hn::Min(hn::Max(exponent, hn::Set(tag, -1000.0F)), limit);
    const V result = isBaseTwo ? hn::Exp2(tag, inRange) : hn::Exp(tag, inRange);
    return hn::IfThenElse(hn::IsNaN(exponent), exponent, hn::IfThenElse(hn::Ge(exponent, limit), hn::Inf(tag), result));
}

void raise(Bounded<float> in, bool isBaseTwo, BoundedOutput<float> out) {
    const hn::ScalableTag<float> tag;
    const auto epsilon = hn::Set(tag, Limits<float>::epsilon());
    const auto one = hn::Set(tag, 1);
    for (std::size_t at = 0; at < out.cells; at += hn::Lanes(tag)) {
        auto [exponent, shift] = loadInterval(tag, in, at);
        const auto value = power(exponent, isBaseTwo);
        // For e, the GPU first multiplies by log2(e), in f32.
        shift = isBaseTwo ? shift : hn::MulAdd(hn::Abs(exponent), epsilon, shift);
        const auto highest = hn::Add(exponent, shift);
        const auto vanishes = hn::Or(hn::Lt(highest, hn::Set(tag, -200)), hn::IsInf(exponent));
        auto error = hn::Mul(value, hn::MulAdd(epsilon, hn::Set(tag, 4), hn::MulAdd(shift, shift, shift)));
        if (const auto isWide = hn::AndNot(vanishes, hn::Gt(shift, one)); !hn::AllFalse(tag, isWide)) {
            error = hn::IfThenElse(isWide, power(highest, isBaseTwo), error);
        }
        // The GPU flushes subnormal results to zero.
        error = hn::IfThenZeroElse(vanishes, hn::Add(error, hn::Set(tag, Limits<float>::min())));
        hn::Store(value, tag, out.values + at);
        hn::Store(settled(value, error), tag, out.errors + at);
    }
}

template <typename D, typename T>
HWY_INLINE hn::Vec<D> loadAsDoubles(D tag, const T* from, std::size_t count) {
    const hn::Rebind<T, D> own;
    const auto loaded = count >= hn::Lanes(tag) ? hn::LoadU(own, from) : hn::LoadN(own, from, count);
    if constexpr (std::is_same_v<T, double>) {
        return loaded;
    } else {
        return hn::PromoteTo(tag, loaded);
    }
}

template <typename T>
void sum(Bounded<T> in, std::size_t length, T depth, BoundedOutput<T> out) {
    const hn::ScalableTag<double> tag;
    for (std::size_t row = 0; row < out.cells; ++row) {
        auto terms = hn::Zero(tag);
        auto sizes = terms;
        auto largest = terms;
        auto errors = terms;
        for (std::size_t at = 0; at < length; at += hn::Lanes(tag)) {
            const auto term = loadAsDoubles(tag, in.values.at(row * length + at), length - at);
            terms = hn::Add(terms, term);
            sizes = hn::Add(sizes, hn::Abs(term));
            largest = hn::Max(largest, hn::Abs(term));
            errors = hn::Add(errors, loadAsDoubles(tag, in.errors.at(row * length + at), length - at));
        }
        const double size = hn::ReduceSum(tag, sizes);
        const double passed = hn::ReduceSum(tag, errors);
        // Adding a term rounds by no more than the term, so picking one cell with a mask is exact.
        const double rest = size - hn::ReduceMax(tag, largest) + passed;
        out.values[row] = static_cast<T>(hn::ReduceSum(tag, terms));
        out.errors[row] = static_cast<T>(passed + std::min(depth * Limits<T>::epsilon() / 2 * size, 2 * rest));
    }
}

template <typename T>
bool findExtremes(Bounded<T> in, std::size_t length, bool isMinimum, BoundedOutput<T> out) {
    const hn::ScalableTag<T> tag;
    const auto sign = hn::Set(tag, isMinimum ? -1 : 1);
    const auto lowest = hn::Neg(hn::Inf(tag));
    for (std::size_t row = 0; row < out.cells; ++row) {
        const auto load = [&](const Lanes<T>& lanes, std::size_t at, auto beyond) HWY_ATTR {
            const T* const from = lanes.at(row * length + at);
            return at + hn::Lanes(tag) <= length ? hn::LoadU(tag, from) : hn::LoadNOr(beyond, tag, from, length - at);
        };
        auto best = lowest;
        auto isNan = hn::MaskFalse(tag);
        for (std::size_t at = 0; at < length; at += hn::Lanes(tag)) {
            const auto value = hn::Mul(sign, load(in.values, at, hn::Mul(sign, lowest)));
            isNan = hn::Or(isNan, hn::IsNaN(value));
            best = hn::Max(best, value);
        }
        if (!hn::AllFalse(tag, isNan)) {
            return false;
        }
        best = hn::Mul(sign, hn::MaxOfLanes(tag, best));
        out.values[row] = hn::GetLane(best);
        if (out.errors) {
            auto reach = hn::Zero(tag);
            for (std::size_t at = 0; at < length; at += hn::Lanes(tag)) {
                reach =
                    hn::Max(reach, reachPast(best, {load(in.values, at, best), load(in.errors, at, hn::Zero(tag))}));
            }
            out.errors[row] = hn::ReduceMax(tag, reach);
        }
    }
    return true;
}

template <typename T>
void weigh(Bounded<T> in, T factor, T* out, std::size_t cells) {
    const hn::ScalableTag<T> tag;
    for (std::size_t at = 0; at < cells; at += hn::Lanes(tag)) {
        const auto [value, error] = loadInterval(tag, in, at);
        hn::Store(hn::MulAdd(hn::Abs(value), hn::Set(tag, factor), error), tag, out + at);
    }
}

template <typename T>
void settle(BoundedOutput<T> out) {
    const hn::ScalableTag<T> tag;
    for (std::size_t at = 0; at < out.cells; at += hn::Lanes(tag)) {
        hn::Store(settled(hn::Load(tag, out.values + at), hn::Load(tag, out.errors + at)), tag, out.errors + at);
    }
}

template <typename T>
void measure(const T* matrix, std::size_t rows, std::size_t columns, LineSums<T> ofRows, LineSums<T> ofColumns) {
    const hn::ScalableTag<T> tag;
    for (std::size_t row = 0; row < rows; ++row, matrix += columns) {
        auto sums = hn::Zero(tag);
        auto squares = sums;
        for (std::size_t at = 0; at < columns; at += hn::Lanes(tag)) {
            const auto cell = at + hn::Lanes(tag) <= columns ? hn::LoadU(tag, matrix + at)
                                                             : hn::LoadN(tag, matrix + at, columns - at);
            sums = hn::Add(sums, cell);
            squares = hn::MulAdd(cell, cell, squares);
            hn::Store(hn::Add(cell, hn::Load(tag, ofColumns.sums + at)), tag, ofColumns.sums + at);
            hn::Store(hn::MulAdd(cell, cell, hn::Load(tag, ofColumns.squares + at)), tag, ofColumns.squares + at);
        }
        ofRows.sums[row] = hn::ReduceSum(tag, sums);
        ofRows.squares[row] = hn::ReduceSum(tag, squares);
    }
}

/// Adds to `Rows` rows of the sums their products with a panel that is two vectors wide, `width` cells of it in use.
template <std::size_t Rows, typename T>
HWY_INLINE void addPanel(const T* left, const T* panel, T* sums, ProductShape shape, std::size_t width) {
    const hn::ScalableTag<T> tag;
    const std::size_t lanes = hn::Lanes(tag);
    std::array<hn::Vec<decltype(tag)>, 2 * Rows> parts;
    HWY_UNROLL(12)
    for (std::size_t part = 0; part < 2 * Rows; ++part) {
        parts[part] = hn::Zero(tag);
    }
    for (std::size_t term = 0; term < shape.depth; ++term, panel += 2 * lanes) {
        const auto low = hn::Load(tag, panel);
        const auto high = hn::Load(tag, panel + lanes);
        HWY_UNROLL(6)
        for (std::size_t row = 0; row < Rows; ++row) {
            const auto factor = hn::Set(tag, left[row * shape.depth + term]);
            parts[2 * row] = hn::MulAdd(factor, low, parts[2 * row]);
            parts[2 * row + 1] = hn::MulAdd(factor, high, parts[2 * row + 1]);
        }
    }
    HWY_UNROLL(12)
    for (std::size_t part = 0; part < 2 * Rows; ++part) {
        const std::size_t first = part % 2 * lanes;
        T* const to = sums + part / 2 * shape.columns + first;
        if (width >= first + lanes) {
            hn::StoreU(hn::Add(hn::LoadU(tag, to), parts[part]), tag, to);
        } else if (width > first) {
            hn::StoreN(hn::Add(hn::LoadN(tag, to, width - first), parts[part]), tag, to, width - first);
        }
    }
}

template <typename T>
void multiply(const T* left, const T* right, T* sums, ProductShape shape) {
    const std::size_t full = 2 * hn::Lanes(hn::ScalableTag<T>());
    Plane storage = Plane::of<T>(full * shape.depth);
    T* const panel = storage.data<T>();
    for (std::size_t column = 0; column < shape.columns; column += full) {
        const std::size_t width = std::min(full, shape.columns - column);
        for (std::size_t term = 0; term < shape.depth; ++term) {
            const T* const from = right + term * shape.columns + column;
            if (width == full) {
                std::copy_n(from, full, panel + term * full);
            } else {
                std::fill_n(std::copy_n(from, width, panel + term * full), full - width, 0);
            }
        }
        std::size_t row = 0;
        const auto addRows = [&]<std::size_t Rows>() HWY_ATTR {
            for (; row + Rows <= shape.rows; row += Rows) {
                addPanel<Rows>(left + row * shape.depth, panel, sums + row * shape.columns + column, shape, width);
            }
        };
        addRows.template operator()<6>();
        addRows.template operator()<2>();
        addRows.template operator()<1>();
    }
}

void encode(const float* values, std::size_t cells, bool isBf16, std::uint16_t* codes) {
    const hn::ScalableTag<float> tag;
    const hn::Rebind<std::uint16_t, decltype(tag)> halves;
    for (std::size_t at = 0; at < cells; at += hn::Lanes(tag)) {
        const auto value = hn::Load(tag, values + at);
        const auto high = hn::ShiftRight<16>(hn::BitCast(hn::RebindToUnsigned<decltype(tag)>(), value));
        const auto half = hn::DemoteTo(hn::Rebind<hwy::float16_t, decltype(tag)>(), value);
        hn::StoreU(isBf16 ? hn::TruncateTo(halves, high) : hn::BitCast(halves, half), halves, codes + at);
    }
}

} // namespace
} // namespace kdbg::interpreter::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kdbg::interpreter {

HWY_EXPORT(narrow);
HWY_EXPORT(raise);
HWY_EXPORT(encode);

template <typename T>
void combineFloats(triton::Op kind, Bounded<T> first, Bounded<T> second, T slack, BoundedOutput<T> out) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(combine<T>)(kind, first, second, slack, out);
}

bool narrowFloats(Bounded<float> in, const Narrowing& narrowing, BoundedOutput<float> out) {
    return HWY_DYNAMIC_DISPATCH(narrow)(in, narrowing, out);
}

void exponentiate(Bounded<float> in, bool isBaseTwo, BoundedOutput<float> out) {
    HWY_DYNAMIC_DISPATCH(raise)(in, isBaseTwo, out);
}

template <typename T>
void sumRows(Bounded<T> in, std::size_t length, T depth, BoundedOutput<T> out) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(sum<T>)(in, length, depth, out);
    settleErrors(out);
}

template <typename T>
bool findRowExtremes(Bounded<T> in, std::size_t length, bool isMinimum, BoundedOutput<T> out) {
    HWY_EXPORT_T(Table, findExtremes<T>);
    return HWY_DYNAMIC_DISPATCH_T(Table)(in, length, isMinimum, out);
}

template <typename T>
void weighMagnitudes(Bounded<T> in, T factor, T* out, std::size_t cells) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(weigh<T>)(in, factor, out, cells);
}

template <typename T>
void settleErrors(BoundedOutput<T> out) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(settle<T>)(out);
}

template <typename T>
void sumLines(const T* matrix, std::size_t rows, std::size_t columns, LineSums<T> ofRows, LineSums<T> ofColumns) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(measure<T>)(matrix, rows, columns, ofRows, ofColumns);
}

template <typename T>
void addProduct(const T* left, const T* right, T* sums, ProductShape shape) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(multiply<T>)(left, right, sums, shape);
}

void encodeHalves(const float* values, std::size_t cells, bool isBf16, std::uint16_t* codes) {
    HWY_DYNAMIC_DISPATCH(encode)(values, cells, isBf16, codes);
}

template void combineFloats(triton::Op, Bounded<float>, Bounded<float>, float, BoundedOutput<float>);
template void combineFloats(triton::Op, Bounded<double>, Bounded<double>, double, BoundedOutput<double>);
template void sumRows(Bounded<float>, std::size_t, float, BoundedOutput<float>);
template void sumRows(Bounded<double>, std::size_t, double, BoundedOutput<double>);
template bool findRowExtremes(Bounded<float>, std::size_t, bool, BoundedOutput<float>);
template bool findRowExtremes(Bounded<double>, std::size_t, bool, BoundedOutput<double>);
template void weighMagnitudes(Bounded<float>, float, float*, std::size_t);
template void weighMagnitudes(Bounded<double>, double, double*, std::size_t);
template void settleErrors(BoundedOutput<float>);
template void settleErrors(BoundedOutput<double>);
template void sumLines(const float*, std::size_t, std::size_t, LineSums<float>, LineSums<float>);
template void sumLines(const double*, std::size_t, std::size_t, LineSums<double>, LineSums<double>);
template void addProduct(const float*, const float*, float*, ProductShape);
template void addProduct(const double*, const double*, double*, ProductShape);

} // namespace kdbg::interpreter
#endif
