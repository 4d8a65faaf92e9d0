#include "core/triton/operands.h"

#include "core/ir/mlir/own_text.h"
#include "core/ir/types.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <stdexcept>

namespace kdbg::triton {
namespace {

// clang-format off
constexpr auto kFieldNames = std::to_array<std::string_view>({
    "pointer", "offsets", "mask", "other", "source", "destination", "expected", "timeout", "descriptor", "indices",
    "shape", "strides", "box", "a", "b", "accumulator", "accumulates", "a_scale", "b_scale", "barrier", "phase",
    "predicate", "token", "dependences", "lower", "upper", "step", "initial", "values"});
// clang-format on
static_assert(kFieldNames.size() == indexOf(Field::Values) + 1);

struct Declared {
    enum class Count : std::uint8_t { One, Optional, Rest, Bracketed };

    Field field = Field::Pointer;
    Count count = Count::One;
    std::string_view keyword;

    bool isList() const { return count == Count::Rest || count == Count::Bracketed; }
};

using Named = std::vector<std::pair<Field, ir::ValueId>>;

std::vector<Declared> parseDeclaration(std::string_view text) {
    std::vector<Declared> fields;
    for (const auto part : std::views::split(text, ' ')) {
        std::string_view word(part.begin(), part.end());
        Declared& field = fields.emplace_back();
        if (const std::size_t mark = std::string_view("?*]").find(word.back()); mark != std::string_view::npos) {
            field.count = static_cast<Declared::Count>(mark + 1);
            word.remove_suffix(1);
        }
        const std::size_t name = word.find_first_of(":[") + 1;
        field.keyword = word.substr(0, std::max<std::size_t>(name, 1) - 1);
        const auto* const found = std::ranges::find(kFieldNames, word.substr(name));
        if (found == kFieldNames.end()) {
            throw std::logic_error("the table of ops has an operand with an unknown name");
        }
        field.field = static_cast<Field>(found - kFieldNames.begin());
    }
    return fields;
}

/// One operand of the custom syntax, or all those in one pair of square brackets.
struct Spelled {
    std::vector<ir::ValueId> values;
    bool isBracketed = false;
    std::string_view keyword;
};

std::vector<Spelled> spelledOperands(const ir::Module& module, ir::OpId op) {
    std::vector<Spelled> items;
    std::span<const ir::Operand> operands = module.operands(op);
    std::string_view keyword;
    bool isInBrackets = false;
    for (const ir::Piece& piece : ir::piecesOf(module, op)) {
        if (piece.is('[') || piece.is(']')) {
            isInBrackets = piece.is('[');
            items.resize(items.size() + (isInBrackets ? 1 : 0), {.isBracketed = true});
        } else if (piece.is(ir::Lexeme::Kind::Word)) {
            keyword = module.text(piece.range());
        } else if (!operands.empty() && piece.begin == operands.front().text.begin) {
            Spelled& item = isInBrackets ? items.back() : items.emplace_back();
            item.values.push_back(operands.front().value);
            item.keyword = std::exchange(keyword, {});
            operands = operands.subspan(1);
        }
    }
    return items;
}

Named matchCustom(std::span<const Declared> fields, std::span<const Spelled> items) {
    Named named;
    const auto take = [&](Field field) {
        for (const ir::ValueId value : items.front().values) {
            named.emplace_back(field, value);
        }
        items = items.subspan(1);
    };
    for (const Declared& field : fields) {
        if (items.empty()) {
            break;
        }
        const Spelled& next = items.front();
        const bool isAnothers = !next.keyword.empty() && std::ranges::count(fields, next.keyword, &Declared::keyword);
        const bool hasRightWord = field.keyword.empty() ? !isAnothers : next.keyword == field.keyword;
        const bool hasRightBrackets = next.isBracketed == (field.count == Declared::Count::Bracketed);
        if (field.count == Declared::Count::Rest) {
            while (hasRightWord && !items.empty()) {
                take(field.field);
            }
        } else if (hasRightWord && hasRightBrackets) {
            take(field.field);
        }
    }
    return named;
}

/// How many operands each field has where the generic form does not say: lists share what is left over.
std::vector<std::int64_t> impliedSizes(std::span<const Declared> fields, std::int64_t count) {
    std::int64_t spare = count - std::ranges::count(fields, Declared::Count::One, &Declared::count);
    std::int64_t lists = std::ranges::count_if(fields, &Declared::isList);
    std::vector<std::int64_t> sizes;
    for (const Declared& field : fields) {
        std::int64_t size = field.count == Declared::Count::One ? 1 : std::clamp<std::int64_t>(spare, 0, 1);
        if (field.isList()) {
            size = std::max<std::int64_t>(spare, 0) / lists--;
            spare -= size;
        } else if (field.count == Declared::Count::Optional) {
            spare -= size;
        }
        sizes.push_back(size);
    }
    return sizes;
}

Named matchGeneric(const ir::Module& module, ir::OpId op, std::span<const Declared> fields) {
    const auto operands = module.operands(op);
    const auto given = ir::parseIntegers(module.attribute(op, "operandSegmentSizes").value_or(""));
    const std::vector<std::int64_t> sizes =
        given && given->size() >= fields.size() ? *given : impliedSizes(fields, std::ssize(operands));
    Named named;
    for (std::size_t at = 0; at < sizes.size() && !fields.empty(); ++at) {
        for (std::int64_t taken = 0; taken < sizes[at] && named.size() < operands.size(); ++taken) {
            named.emplace_back(fields[std::min(at, fields.size() - 1)].field, operands[named.size()].value);
        }
    }
    return named;
}

} // namespace

Operands::Operands(const ir::Module& module, ir::OpId op) {
    const OpRow& row = rowOf(kindOf(module, op));
    if (module.isGeneric(op)) {
        m_operands = matchGeneric(module, op,
                                  parseDeclaration(row.genericOperands.empty() ? row.operands : row.genericOperands));
    } else if (!row.operands.empty()) {
        m_operands = matchCustom(parseDeclaration(row.operands), spelledOperands(module, op));
    }
}

ir::ValueId Operands::operator[](Field field) const {
    const auto found = std::ranges::find(m_operands, field, &Named::value_type::first);
    return found == m_operands.end() ? ir::ValueId::None : found->second;
}

std::vector<ir::ValueId> Operands::all(Field field) const {
    std::vector<ir::ValueId> values;
    for (const auto& [name, value] : m_operands) {
        if (name == field) {
            values.push_back(value);
        }
    }
    return values;
}

} // namespace kdbg::triton
