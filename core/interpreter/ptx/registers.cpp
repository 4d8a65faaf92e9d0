#include "core/interpreter/ptx/registers.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/integers.h"
#include "core/ir/types.h"
#include "core/tensor/codes.h"

#include <numeric>

namespace kdbg::interpreter::ptx {
namespace {

using triton::Op;

int widthOf(const Register& pieces) {
    return std::transform_reduce(pieces.begin(), pieces.end(), 0, std::plus(),
                                 [](const Piece& piece) { return tensor::bitsOf(piece.element); });
}

/// An integer, a decimal float, or a float's bits after `0f` or `0d`.
std::optional<Piece> immediate(std::string_view text, const Type& type) {
    const std::string_view prefix = text.substr(0, 2);
    const bool isBits = prefix == "0f" || prefix == "0F" || prefix == "0d" || prefix == "0D";
    text.remove_suffix(text.ends_with('U') ? 1 : 0);
    const auto integer = ir::parseInteger(isBits ? fmt::format("0x{}", text.substr(2)) : text);
    if (integer && (isBits || prefix == "0x" || !tensor::isFloat(type.element))) {
        return Piece{integerTile(*integer), ElementType::I64};
    }
    const std::optional<double> number = tensor::isFloat(type.element) ? tensor::parseFloat(text) : std::nullopt;
    const auto code = number ? tensor::encodeFloat(type.element, *number) : std::nullopt;
    return code ? std::optional(Piece{integerTile(static_cast<std::int64_t>(*code)), ElementType::I64}) : std::nullopt;
}

} // namespace

ElementType integerOfWidth(int bits) {
    const std::optional<ElementType> element = tensor::elementTypeNamed(fmt::format("i{}", bits));
    if (!element) {
        fail("its PTX uses {} bits of a register", bits);
    }
    return *element;
}

std::vector<Type> typesOf(const Statement& statement) {
    using enum ElementType;
    static const std::map<std::string_view, ElementType> named{
        {"f16", F16},       {"bf16", BF16},   {"f32", F32},       {"tf32", F32},        {"f64", F64},
        {"e4m3", F8E4M3FN}, {"e5m2", F8E5M2}, {"e2m1", F4E2M1FN}, {"ue8m0", F8E8M0FNU}, {"pred", I1}};
    std::vector<Type> types;
    for (std::string_view name : statement.suffixes) {
        const std::size_t count = name.ends_with("x2") ? 2 : 1;
        name.remove_suffix(count == 2 ? 2 : 0);
        const std::optional<int> bits =
            name.find_first_of("bus") == 0 ? parseNumber<int>(name.substr(1)) : std::nullopt;
        if (bits || named.contains(name)) {
            types.push_back({bits ? integerOfWidth(*bits) : named.at(name), count, name.starts_with('s')});
        }
    }
    return types;
}

/// Bits beyond the register's are zero.
Register Registers::slice(const Register& whole, int first, int bits) const {
    Register parts;
    int at = 0;
    for (const Piece& piece : whole) {
        const int width = tensor::bitsOf(piece.element);
        const int begin = std::max(first, at);
        const int end = std::min(first + bits, at + width);
        if (end - begin == width) {
            parts.push_back(piece);
        } else if (end > begin) {
            const Tile codes = bitcast(piece.tile, piece.element, ElementType::I64, extent);
            const Tile shifted =
                combineIntegers(Op::ShiftRightU, codes, integerTile(begin - at), width, extent, ir::OpId::None);
            parts.push_back(
                {castIntegers(Op::TruncateI, shifted, width, end - begin, extent), integerOfWidth(end - begin)});
        }
        at += width;
    }
    return parts;
}

Tile Registers::merged(const Register& parts, ElementType element) const {
    const int bits = tensor::bitsOf(element);
    if (parts.size() == 1 && widthOf(parts) == bits) {
        return bitcast(parts[0].tile, parts[0].element, element, extent);
    }
    Tile whole;
    int at = 0;
    for (const Piece& piece : parts) {
        const int width = tensor::bitsOf(piece.element);
        const Tile codes = castIntegers(Op::ExtendU, bitcast(piece.tile, piece.element, ElementType::I64, extent),
                                        width, bits, extent);
        const Tile shifted = combineIntegers(Op::ShiftLeft, codes, integerTile(at), bits, extent, ir::OpId::None);
        whole = combineIntegers(Op::Or, whole, shifted, bits, extent, ir::OpId::None);
        at += width;
    }
    return bitcast(whole, ElementType::I64, element, extent);
}

Register Registers::pieces(const Statement::Operand& operand, const Type& type) const {
    const int each = type.bits() * static_cast<int>(type.count) / static_cast<int>(operand.size());
    Register all;
    for (const std::string& name : operand) {
        const bool isNegated = name.starts_with('!');
        const auto found = m_registers.find(name.substr(isNegated ? 1 : 0));
        const std::optional<Piece> number = found == m_registers.end() ? immediate(name, type) : std::nullopt;
        if (found == m_registers.end() && !number) {
            fail("its PTX reads {}", printable(name));
        }
        Register parts = slice(number ? Register{*number} : found->second, 0, each);
        if (isNegated) {
            const Tile flag = merged(parts, ElementType::I1);
            parts = {{combineIntegers(Op::Xor, flag, integerTile(1), 1, extent, ir::OpId::None), ElementType::I1}};
        } else if (widthOf(parts) < each) {
            parts = {{merged(parts, integerOfWidth(each)), integerOfWidth(each)}};
        }
        all.insert(all.end(), parts.begin(), parts.end());
    }
    return all;
}

std::vector<Tile> Registers::read(const Statement::Operand& operand, const Type& type) const {
    const Register whole = pieces(operand, type);
    std::vector<Tile> tiles;
    for (int at = 0; std::cmp_less(at, type.count); ++at) {
        tiles.push_back(merged(slice(whole, at * type.bits(), type.bits()), type.element));
    }
    return tiles;
}

void Registers::write(const Statement::Operand& operand, const Register& value, const std::optional<Tile>& guard) {
    const int each = widthOf(value) / static_cast<int>(operand.size());
    for (int index = 0; index < std::ssize(operand); ++index) {
        Register parts = slice(value, index * each, each);
        Register& target = m_registers[operand[index]];
        for (int at = 0; Piece& piece : parts) {
            const int width = tensor::bitsOf(piece.element);
            if (guard) {
                piece.tile =
                    select(*guard, piece.tile, merged(slice(target, at, width), piece.element), piece.element, extent);
            }
            at += width;
        }
        target = std::move(parts);
    }
}

} // namespace kdbg::interpreter::ptx
