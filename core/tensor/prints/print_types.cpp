#include "core/tensor/prints/print_types.h"

#include "core/tensor/codes.h"
#include "core/tensor/properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace kdbg::tensor {
namespace {

using Kind = PrintedNumber::Kind;

template <typename Predicate>
bool allValues(const PrintedLabel& label, Predicate holds) {
    return std::ranges::all_of(label.programs,
                               [&](const auto& entry) { return std::ranges::all_of(entry.second.values, holds); });
}

bool fitsAsFloat(const PrintedLabel& label, ElementType type) {
    if (!isFloat(type) || bitsOf(type) < 16) {
        return false;
    }
    // NumPy prints just enough digits to tell a value from its neighbours, so any number near one will do.
    const bool rounded = label.form == PrintForm::Interpreter;
    const double slack = label.digits == 0 ? 0 : 1.001 * std::pow(10.0, -label.digits);
    return type == ElementType::F64 || allValues(label, [&](std::uint64_t bits) {
               const auto value = std::bit_cast<double>(bits);
               if (type == ElementType::F32 && std::abs(value - static_cast<float>(value)) <= slack) {
                   return true;
               }
               const auto code = encodeFloat(type, value);
               return code && (rounded || !std::isfinite(value) || std::abs(value - decode(type, *code)) <= slack);
           });
}

bool fitsAsBits(const PrintedLabel& label, ElementType type) {
    const std::uint64_t mask = codeMask(type);
    return allValues(label, [&](std::uint64_t bits) {
        // Narrow negative integers are sign-extended to 32 bits before they print in hex.
        const std::uint64_t extension = label.anyNegative ? ~mask : ~mask & 0xffffffff;
        const bool mayBeNegative = (label.anyNegative || label.kind == Kind::Hex) && bits & (mask ^ mask >> 1);
        return bits <= mask || (mayBeNegative && (bits & ~mask) == extension);
    });
}

ElementType guessIntegerType(const PrintedLabel& label) {
    const auto allIn = [&](std::int64_t lowest, std::int64_t highest) {
        return allValues(label, [&](std::uint64_t bits) {
            const auto value = static_cast<std::int64_t>(bits);
            return value >= (label.anyNegative ? lowest : 0) && value <= highest;
        });
    };
    if (allIn(INT32_MIN, INT32_MAX)) {
        return ElementType::I32;
    }
    return allIn(INT64_MIN, INT64_MAX) ? ElementType::I64 : ElementType::U64;
}

} // namespace

bool fitsType(const PrintedLabel& label, ElementType type) {
    if (label.kind == Kind::Boolean) {
        return !isFloat(type);
    }
    return label.kind == Kind::Float ? fitsAsFloat(label, type) : fitsAsBits(label, type);
}

bool fitsShape(const PrintedLabel& label, const Shape& shape) {
    if (shape.size() != label.extent.size()) {
        return false;
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const bool isWhole = label.form == PrintForm::Interpreter && label.gaps[axis] < 0;
        if (isWhole ? shape[axis] != label.extent[axis] : shape[axis] < label.extent[axis]) {
            return false;
        }
    }
    return true;
}

bool fitsSite(const PrintedLabel& label, const PrintSite& site) {
    if (site.name != label.name || (site.shape && !fitsShape(label, *site.shape))) {
        return false;
    }
    if (!site.type || isGarbledHex(label, &site)) {
        return true;
    }
    const bool printsAsFloat = isFloat(*site.type) && bitsOf(*site.type) >= 16 && !site.hex;
    return (label.kind == Kind::Float || !printsAsFloat || label.form == PrintForm::Interpreter) &&
           fitsType(label, *site.type);
}

ElementType guessType(const PrintedLabel& label) {
    switch (label.kind) {
    case Kind::Float: return fitsType(label, ElementType::F32) ? ElementType::F32 : ElementType::F64;
    case Kind::Boolean: return ElementType::I1;
    case Kind::Integer: return guessIntegerType(label);
    default:
        for (const ElementType type : {ElementType::U8, ElementType::U16, ElementType::U32}) {
            if (label.digits * 4 <= bitsOf(type) &&
                allValues(label, [&](auto bits) { return bits <= codeMask(type); })) {
                return type;
            }
        }
        return ElementType::U64;
    }
}

Shape guessShape(const PrintedLabel& label) {
    Shape shape = label.extent;
    for (std::size_t axis = 0; label.form == PrintForm::Triton && axis < shape.size(); ++axis) {
        // Triton's sizes are powers of two, and it pads each index to the width that its axis needs.
        std::int64_t padded = 1;
        for (std::int64_t width = 1; width < std::min<std::int64_t>(label.widths[axis], 7); ++width) {
            padded *= 10;
        }
        shape[axis] =
            static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max(shape[axis], padded))));
    }
    return shape;
}

std::uint64_t codeOfPrinted(const PrintedLabel& label, ElementType type, std::uint64_t printed) {
    if (label.kind != Kind::Float) {
        return printed & codeMask(type);
    }
    const auto value = std::bit_cast<double>(printed);
    return type == ElementType::F32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                    : encodeFloat(type, value).value_or(0);
}

bool isGarbledHex(const PrintedLabel& label, const PrintSite* site) {
    if (label.kind != Kind::Hex || label.form != PrintForm::Triton) {
        return false;
    }
    if (site && site->type) {
        return site->hex && isFloat(*site->type) && (bitsOf(*site->type) == 16 || bitsOf(*site->type) == 32);
    }
    // What shows is the low half of a double: nothing of a 16-bit float, and the last three bits of an f32.
    const auto onlyHas = [&](std::uint64_t mask) {
        return allValues(label, [&](auto bits) { return (bits & ~mask) == 0; });
    };
    return (label.digits == 4 && onlyHas(0)) || (label.digits == 8 && onlyHas(0xe0000000) && !onlyHas(0));
}

std::optional<std::string> doubtAboutGuess(const PrintedLabel& label, ElementType type) {
    if (label.kind == Kind::Float || label.anyNegative || label.extent.empty() || fitsType(label, ElementType::I1)) {
        return std::nullopt;
    }
    if (fitsType(label, ElementType::U8)) {
        return "These may be fp8, which prints as raw bytes.";
    }
    if (label.form == PrintForm::Interpreter && fitsType(label, ElementType::U16)) {
        return "These may be bf16, which the interpreter prints as raw bits.";
    }
    if (label.form == PrintForm::Mosaic && type != ElementType::I32) {
        return "Mosaic GPU prints negative integers as unsigned.";
    }
    return std::nullopt;
}

std::vector<std::string> trapsOf(const PrintedLabel& label, ElementType type, bool typeIsGuessed) {
    std::vector<std::string> notes;
    const bool interpreted = label.form == PrintForm::Interpreter;
    if (label.kind == Kind::Float && label.digits > 0 && !interpreted) {
        notes.emplace_back("Floats print with six decimals, so anything under 5e-7 reads as zero. For exact values, "
                           "cast the bits to an integer and print that.");
    }
    if (!typeIsGuessed && isFloat(type) && label.kind != Kind::Float) {
        notes.push_back(fmt::format("The printed integers are read as the bits of {}.", nameOf(type)));
    }
    return notes;
}

} // namespace kdbg::tensor
