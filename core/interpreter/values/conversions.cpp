#include "core/interpreter/values/conversions.h"

#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/floats.h"
#include "core/interpreter/values/integers.h"
#include "core/interpreter/values/rearrange.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"

#include <cstring>

namespace kdbg::interpreter {
namespace {

constexpr float kInfiniteFloat = std::numeric_limits<float>::infinity();
constexpr int kF32Mantissa = 23;

struct NarrowType {
    Narrowing narrowing;
    int lowestExponent = 0;
    std::uint64_t nan = 0;
    std::uint64_t infinity = 0;
    std::uint64_t negativeZero = 0;
};

NarrowType describeNarrowType(ElementType type) {
    const tensor::FloatFormat format = tensor::formatOf(type);
    float largest = 0;
    for (std::uint64_t code = tensor::codeMask(type) >> (type == ElementType::F8E8M0FNU ? 0 : 1); largest == 0;
         --code) {
        const double value = tensor::decode(type, code);
        largest = std::isfinite(value) ? static_cast<float>(value) : 0;
    }
    const float beyond = tensor::bitsOf(type) <= 8 ? largest : kInfiniteFloat;
    return {{format.mantissaBits, std::ldexp(1.0F, format.lowestExponent), largest, beyond, beyond},
            format.lowestExponent,
            // The GPU's NaN has all bits set.
            std::isnan(tensor::decode(type, tensor::codeMask(type) >> 1)) ? tensor::codeMask(type) >> 1
                                                                          : tensor::encodeFloat(type, NAN).value_or(0),
            tensor::encodeFloat(type, INFINITY).value_or(0),
            tensor::encodeFloat(type, -0.0).value_or(0)};
}

const NarrowType& narrowTypeOf(ElementType type) {
    static const std::vector<NarrowType> types = [] {
        std::vector<NarrowType> all;
        std::ranges::transform(tensor::allElementTypes(), std::back_inserter(all),
                               [](ElementType one) { return isNarrow(one) ? describeNarrowType(one) : NarrowType(); });
        return all;
    }();
    return types[indexOf(type)];
}

/// Cuts off what the type cannot hold.
std::uint64_t codeOfFloat(ElementType type, float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    switch (type) {
    case ElementType::F32: return bits;
    case ElementType::BF16: return bits >> 16U;
    case ElementType::F8E8M0FNU: return bits >> kF32Mantissa;
    default: break;
    }
    const NarrowType& narrow = narrowTypeOf(type);
    const int mantissaBits = narrow.narrowing.mantissaBits;
    const float size = std::abs(value);
    std::uint64_t code = narrow.infinity;
    if (std::isnan(value)) {
        return narrow.nan;
    }
    if (size < narrow.narrowing.smallestNormal) {
        code =
            static_cast<std::uint64_t>(size / narrow.narrowing.smallestNormal * static_cast<float>(1 << mantissaBits));
    } else if (size != kInfiniteFloat) {
        const auto lowest = static_cast<std::uint32_t>(narrow.lowestExponent + 126) << kF32Mantissa;
        code = (std::bit_cast<std::uint32_t>(size) - lowest) >> (kF32Mantissa - mantissaBits);
    }
    if (!std::signbit(value)) {
        return code;
    }
    return code == 0 ? narrow.negativeZero : code | std::uint64_t{1} << (tensor::bitsOf(type) - 1);
}

float towardZero(long double value) {
    const auto nearest = static_cast<float>(value);
    return std::abs(nearest) > std::abs(value) ? std::nextafter(nearest, 0.0F) : nearest;
}

/// An odd last bit remembers that something was cut off, so that rounding again is as rounding once.
float towardOdd(long double value) {
    const float cut = towardZero(value);
    return cut == value || std::isnan(cut) ? cut : std::bit_cast<float>(std::bit_cast<std::uint32_t>(cut) | 1U);
}

template <typename T>
Tile truncateFloats(const Tile& tile, int bits, bool isSigned, const Extent& extent, ir::OpId op) {
    const double limit = std::ldexp(1, isSigned ? bits - 1 : bits);
    const double lowest = isSigned ? -limit : 0;
    Tile result = mapCells<T, std::int64_t>(tile, extent, 0, [=](double value) {
        if (value >= limit) {
            return triton::wrapped(~0ULL >> (64 - bits) >> (isSigned ? 1 : 0), bits);
        }
        value = std::isnan(value) ? 0 : std::max(value, lowest);
        return triton::wrapped(value < 0 ? static_cast<std::int64_t>(value) : static_cast<std::uint64_t>(value), bits);
    });
    if (op != ir::OpId::None) {
        const CellReader<T> in(tile, extent);
        const Plane misfits = sparsePlane<Mark>(distinctCells(extent, tile), [&](std::size_t cell) {
            const bool fits = std::trunc(in.values[cell]) >= lowest && in.values[cell] < limit;
            return fits ? Mark::None : markOf(Reason::OutOfRange, op);
        });
        result.marks = mergedMarks(result.marks, misfits, extent.cells);
    }
    return result;
}

template <typename T>
Tile codesOfFloats(const Tile& tile, ElementType from, const Extent& extent) {
    const int bits = tensor::bitsOf(from);
    Tile codes = mapCells<T, std::int64_t>(tile, extent, 0, [=](T value) {
        if constexpr (std::is_same_v<T, double>) {
            return std::bit_cast<std::int64_t>(value);
        } else {
            return triton::wrapped(codeOfFloat(from, value), bits);
        }
    });
    // Each processor gives a NaN bits of its own.
    const std::size_t cells = distinctCells(extent, tile);
    const Lanes<T> values = tile.values.lanes<T>(cells);
    codes.errors = sparsePlane<double>(cells, [&, errors = codes.errors.lanes<double>(cells)](std::size_t cell) {
        return std::isnan(values[cell]) ? INFINITY : errors[cell];
    });
    return codes;
}

template <typename Code>
Plane widenedIntegers(const char* codes, std::size_t cells, int bits) {
    return computedPlane<std::int64_t>(cells, [=](std::size_t cell) {
        Code code = 0;
        std::memcpy(&code, codes + cell * sizeof code, sizeof code);
        return triton::wrapped(code, bits);
    });
}

template <typename Code, typename Compute>
void storeCodes(char* codes, std::size_t cells, const Compute& compute) {
    for (std::size_t cell = 0; cell < cells; ++cell) {
        const auto code = static_cast<Code>(compute(cell));
        std::memcpy(codes + cell * sizeof code, &code, sizeof code);
    }
}

} // namespace

Narrowing narrowingTo(ElementType narrowType, bool isTowardZero) {
    Narrowing narrowing = narrowTypeOf(narrowType).narrowing;
    narrowing.isTowardZero = isTowardZero;
    narrowing.overflow = isTowardZero ? narrowing.largest : narrowing.overflow;
    return narrowing;
}

Narrowing narrowingToTf32(bool isTowardZero) {
    using Limits = std::numeric_limits<float>;
    return {10, Limits::min(), Limits::max(), kInfiniteFloat, kInfiniteFloat, isTowardZero};
}

Tile narrowed(const Tile& floats, const Narrowing& narrowing, const Extent& extent) {
    const std::size_t cells = distinctCells(extent, floats);
    bool isInexact = false;
    Tile result = filledTile<float>(cells, floats.errors || narrowing.isOptional, [&](BoundedOutput<float> out) {
        isInexact = narrowFloats(boundedOf<float>(floats, cells), narrowing, out);
    });
    if (!isInexact) {
        result.errors = {};
    }
    result.marks = floats.marks;
    return result;
}

Tile convertFloats(const Tile& tile, ElementType from, ElementType to, const Extent& extent, bool isTowardZero) {
    if (from == to || (to == ElementType::F32 && isNarrow(from))) {
        return tile;
    }
    if (to == ElementType::F64) {
        return mapCells<float, double>(tile, extent, 0, [](float value) { return value; });
    }
    if (from != ElementType::F64) {
        return narrowed(tile, narrowingTo(to, isTowardZero), extent);
    }
    const Tile singles = mapCells<double, float>(tile, extent, 0, [=](double value) {
        if (isNarrow(to)) {
            return towardOdd(value);
        }
        return isTowardZero ? towardZero(value) : static_cast<float>(value);
    });
    return convertFloats(singles, ElementType::F32, to, extent, isTowardZero);
}

Tile integersToFloats(const Tile& tile, int bits, bool isSigned, ElementType to, const Extent& extent) {
    const auto exactly = [=](std::int64_t number) {
        return isSigned ? static_cast<long double>(triton::asSigned(number, bits)) : triton::asUnsigned(number, bits);
    };
    if (to == ElementType::F64) {
        return mapCells<std::int64_t, double>(tile, extent, bits, exactly);
    }
    const Tile singles = mapCells<std::int64_t, float>(tile, extent, bits, [=](std::int64_t number) {
        if (bits <= kF32Mantissa) {
            return static_cast<float>(
                triton::castInteger(isSigned ? triton::Op::ExtendS : triton::Op::ExtendU, number, bits, 64));
        }
        return isNarrow(to) ? towardOdd(exactly(number)) : static_cast<float>(exactly(number));
    });
    return convertFloats(singles, ElementType::F32, to, extent);
}

Tile floatsToIntegers(const Tile& tile, ElementType from, int bits, bool isSigned, const Extent& extent, ir::OpId op) {
    return from == ElementType::F64 ? truncateFloats<double>(tile, bits, isSigned, extent, op)
                                    : truncateFloats<float>(tile, bits, isSigned, extent, op);
}

Tile bitcast(const Tile& tile, ElementType from, ElementType to, const Extent& extent) {
    if (from == to || (!tensor::isFloat(from) && !tensor::isFloat(to))) {
        return tile;
    }
    if (tensor::isFloat(from)) {
        const Tile codes = from == ElementType::F64 ? codesOfFloats<double>(tile, from, extent)
                                                    : codesOfFloats<float>(tile, from, extent);
        return bitcast(codes, ElementType::I64, to, extent);
    }
    if (to == ElementType::F64) {
        return mapCells<std::int64_t, double>(tile, extent, 64,
                                              [](std::int64_t code) { return std::bit_cast<double>(code); });
    }
    const int bits = tensor::bitsOf(to);
    return mapCells<std::int64_t, float>(tile, extent, bits, [=](std::int64_t code) {
        return to == ElementType::F32 || to == ElementType::BF16
                   ? std::bit_cast<float>(static_cast<std::uint32_t>(code) << (32 - bits))
                   : static_cast<float>(tensor::decode(to, triton::asUnsigned(code, bits)));
    });
}

Tile unpackFp4(const Tile& bytes, const Extent& extent, std::size_t axis) {
    Shape shape = extent.shape;
    shape.at(axis) *= 2;
    const Extent whole(shape);
    Part half{extent, tensor::rowMajorStrides(shape)};
    const std::int64_t neighbour = std::exchange(half.strides[axis], half.strides[axis] * 2);
    Tile floats = denseTile({});
    for (const std::int64_t which : {0, 1}) {
        const Tile shifted =
            combineIntegers(triton::Op::ShiftRightU, bytes, integerTile(4 * which), 8, extent, ir::OpId::None);
        half.offset = which * neighbour;
        place(floats, whole, half, bitcast(shifted, ElementType::I4, ElementType::F4E2M1FN, extent));
    }
    return floats;
}

Tile decoded(ElementType element, const char* codes, std::size_t cells) {
    if (tensor::isFloat(element)) {
        const auto decode = [&]<typename T>(BoundedOutput<T> out) {
            tensor::decodeRun(element, codes, std::span(out.values, cells));
        };
        return element == ElementType::F64 ? filledTile<double>(cells, false, decode)
                                           : filledTile<float>(cells, false, decode);
    }
    const auto widen = std::array{widenedIntegers<std::uint8_t>, widenedIntegers<std::uint16_t>,
                                  widenedIntegers<std::uint32_t>, widenedIntegers<std::uint64_t>};
    Tile tile = denseTile(widen.at(std::countr_zero(tensor::bytesOf(element)))(codes, cells, tensor::bitsOf(element)));
    return cells == 1 ? integerTile(firstInteger(tile)) : tile;
}

Plane encoded(const Tile& tile, ElementType element, const Extent& extent) {
    const std::size_t width = tensor::bytesOf(element);
    const std::size_t held = withHeldType(element, [](auto zero) { return sizeof zero; });
    Plane values = valuesOf(tile, extent);
    if (values.isUniform()) {
        values.own(held, extent.cells);
    }
    const std::byte* const bytes = values.bytes(held, extent.cells);
    if (width == held) {
        return values;
    }
    Plane plane(held, extent.cells);
    char* const codes = plane.data<char>();
    const auto* const floats = reinterpret_cast<const float*>(bytes);
    const auto integerAt = [&](std::size_t cell) { return reinterpret_cast<const std::int64_t*>(bytes)[cell]; };
    if (element == ElementType::F16 || element == ElementType::BF16) {
        encodeHalves(floats, extent.cells, element == ElementType::BF16, plane.data<std::uint16_t>());
    } else if (tensor::isFloat(element)) {
        storeCodes<std::uint8_t>(codes, extent.cells,
                                 [&](std::size_t cell) { return codeOfFloat(element, floats[cell]); });
    } else if (width == 1) {
        storeCodes<std::uint8_t>(codes, extent.cells, integerAt);
    } else if (width == 2) {
        storeCodes<std::uint16_t>(codes, extent.cells, integerAt);
    } else {
        storeCodes<std::uint32_t>(codes, extent.cells, integerAt);
    }
    return plane;
}

std::string_view codesIn(const Plane& storage, ElementType element, const Extent& extent) {
    return {reinterpret_cast<const char*>(storage.bytes(storage.width(), extent.cells)),
            extent.cells * tensor::bytesOf(element)};
}

} // namespace kdbg::interpreter
