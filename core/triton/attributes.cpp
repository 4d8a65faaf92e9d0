#include "core/triton/attributes.h"

#include "core/base/text.h"
#include "core/ir/mlir/own_text.h"
#include "core/ir/types.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::triton {
namespace {

using Words = std::initializer_list<std::string_view>;

std::optional<std::size_t> placeAmong(Words words, std::string_view word) {
    const auto* const found = std::ranges::find(words, word);
    return found == words.end() ? std::nullopt : std::optional<std::size_t>(found - words.begin());
}

/// The place in `words` of an enumeration's value. The numbers of its values start at `first`.
std::optional<std::size_t> choiceOf(const ir::Module& module, ir::OpId op, std::string_view attribute, Words words,
                                    std::int64_t first = 0) {
    if (const auto spelled = module.attribute(op, attribute)) {
        const auto number = ir::parseInteger(*spelled);
        if (!number) {
            return placeAmong(words, *spelled);
        }
        const bool isListed = *number >= first && *number - first < std::ssize(words);
        return isListed ? std::optional<std::size_t>(*number - first) : std::nullopt;
    }
    for (const std::string_view word : module.keywords(op)) {
        if (const auto place = placeAmong(words, word)) {
            return place;
        }
    }
    return std::nullopt;
}

template <typename Enum>
std::optional<Enum> asEnum(std::optional<std::size_t> place) {
    return place ? std::optional(static_cast<Enum>(*place)) : std::nullopt;
}

} // namespace

std::optional<std::string_view> moduleAttribute(const ir::Module& module, ir::OpId op, std::string_view name) {
    for (; op != ir::OpId::None; op = module[op].parent) {
        for (const std::string_view dialect : {"ttg", "triton_gpu"}) {
            if (const auto value = module.attribute(op, fmt::format("{}.{}", dialect, name))) {
                return value;
            }
        }
    }
    return std::nullopt;
}

std::int64_t divisibilityOf(const ir::Module& module, ir::ValueId parameter) {
    constexpr std::string_view kKey = "tt.divisibility = ";
    std::string_view text = module.text().substr(module[parameter].name.end);
    text = text.substr(0, text.find_first_of("%\n"));
    const std::size_t found = text.find(kKey);
    if (found == std::string_view::npos) {
        return 1;
    }
    text.remove_prefix(found + kKey.size());
    const auto unit = parseNumber<std::int64_t>(text.substr(0, text.find_first_not_of("0123456789")));
    return std::max<std::int64_t>(unit.value_or(1), 1);
}

std::optional<std::size_t> gridAxisOf(const ir::Module& module, ir::OpId op) {
    return choiceOf(module, op, "axis", {"x", "y", "z"});
}

std::optional<Predicate> integerPredicateOf(const ir::Module& module, ir::OpId op) {
    return asEnum<Predicate>(
        choiceOf(module, op, "predicate", {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"}));
}

std::optional<FloatPredicate> floatPredicateOf(const ir::Module& module, ir::OpId op) {
    const auto place = choiceOf(module, op, "predicate",
                                {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult",
                                 "ule", "une", "uno", "true"});
    if (!place) {
        return std::nullopt;
    }
    // Within the ordered and the unordered ones, the places count in binary.
    constexpr std::size_t kUnorderedOnly = 14;
    std::size_t bits = *place;
    if (*place >= 8) {
        bits = *place == kUnorderedOnly ? 0 : std::min<std::size_t>(*place - 7, 7);
    }
    return FloatPredicate{(bits & 4U) != 0, (bits & 1U) != 0, (bits & 2U) != 0, *place >= 8};
}

std::optional<Update> updateOf(const ir::Module& module, ir::OpId op) {
    using enum Update;
    if (kindOf(module, op) == Op::AtomicUpdate) {
        return asEnum<Update>(choiceOf(module, op, "atomic_rmw_op",
                                       {"and", "or", "xor", "add", "fadd", "max", "min", "umax", "umin", "exch"}, 1));
    }
    constexpr std::array<std::optional<Update>, 8> kUpdates{Add, MinS, MaxS, {}, {}, And, Or, Xor};
    const auto place = choiceOf(module, op, "kind", {"add", "min", "max", "inc", "dec", "and", "or", "xor"}, 1);
    return place ? kUpdates.at(*place) : std::nullopt;
}

Semantics semanticsOf(const ir::Module& module, ir::OpId op) {
    return asEnum<Semantics>(choiceOf(module, op, "sem", {"relaxed", "acquire", "release", "acq_rel"}, 1))
        .value_or(Semantics::Both);
}

Precision precisionOf(const ir::Module& module, ir::OpId op) {
    const Precision otherwise = ir::flagAttribute(module, op, "allowTF32") ? Precision::Tf32 : Precision::Ieee;
    return asEnum<Precision>(choiceOf(module, op, "inputPrecision", {"tf32", "tf32x3", "ieee", "bf16x3", "bf16x6"}))
        .value_or(kindOf(module, op) == Op::Mma ? Precision::Tf32 : otherwise);
}

std::optional<ScaledFormat> scaledFormatOf(const ir::Module& module, ir::OpId op, bool isLeft) {
    for (const std::string_view attribute :
         isLeft ? std::array{"lhs", "a_elem_type", "a_type"} : std::array{"rhs", "b_elem_type", "b_type"}) {
        if (module.attribute(op, attribute)) {
            return asEnum<ScaledFormat>(
                choiceOf(module, op, attribute, {"e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "bf16", "fp16"}));
        }
    }
    return std::nullopt;
}

Padding paddingOf(const ir::Module& module, ir::OpId op) {
    const Op kind = kindOf(module, op);
    if (kind == Op::MakeTensorMap) {
        return ir::integerAttribute(module, op, "fill_mode") == 1 ? Padding::Nan : Padding::Zero;
    }
    return asEnum<Padding>(choiceOf(module, op, "padding", {"", "zero", "nan"}))
        .value_or(kind == Op::MakeDescriptor ? Padding::Zero : Padding::Undefined);
}

bool roundsTowardZero(const ir::Module& module, ir::OpId op) {
    return choiceOf(module, op, "rounding", {"rtz", "rtne"}) == 0U ||
           choiceOf(module, op, "roundingmode", {"to_nearest_even", "downward", "upward", "toward_zero"}) == 3U;
}

bool propagatesNan(const ir::Module& module, ir::OpId op) {
    const std::string_view spelled = module.attribute(op, "propagateNan").value_or("none");
    return spelled != "none" && ir::parseInteger(spelled) != 0;
}

std::vector<std::int64_t> integersOf(const ir::Module& module, ir::OpId op, std::string_view name) {
    return ir::parseIntegers(module.attribute(op, name).value_or("")).value_or(std::vector<std::int64_t>());
}

std::vector<std::int64_t> literalsOf(const ir::Module& module, ir::OpId op, std::string_view attribute) {
    std::vector<std::int64_t> numbers = integersOf(module, op, attribute);
    if (!numbers.empty()) {
        return numbers;
    }
    for (const ir::Piece& piece : ir::piecesOf(module, op)) {
        if (piece.is(':')) {
            break;
        }
        if (piece.is(ir::Lexeme::Kind::Number)) {
            numbers.push_back(ir::parseInteger(module.text(piece.range())).value_or(0));
        }
    }
    return numbers;
}

std::string stringOf(const ir::Module& module, ir::OpId op, std::string_view attribute) {
    if (const auto spelled = module.attribute(op, attribute)) {
        return ir::unescape(*spelled);
    }
    for (const ir::Piece& piece : ir::piecesOf(module, op)) {
        if (piece.is(ir::Lexeme::Kind::String)) {
            return ir::unescape(module.text(piece.range()));
        }
    }
    return {};
}

} // namespace kdbg::triton
