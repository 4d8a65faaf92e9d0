#include "core/interpreter/ptx/instructions.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/floats.h"
#include "core/interpreter/values/functions.h"
#include "core/interpreter/values/integers.h"

#include <fmt/ranges.h>

#include <set>

namespace kdbg::interpreter::ptx {
namespace {

using triton::Op;
using Numbers = std::array<std::int64_t, 4>;

std::uint64_t lookUpBits(const Numbers& in) {
    std::uint64_t result = 0;
    for (unsigned row = 0; row < 8; ++row) {
        const auto side = [&](unsigned bit, std::int64_t number) { return (row & bit) != 0 ? number : ~number; };
        result |= (in[3] >> row & 1) != 0 ? side(4, in[0]) & side(2, in[1]) & side(1, in[2]) : 0;
    }
    return result;
}

std::uint64_t extractField(const Numbers& in, const Type& type) {
    const int first = static_cast<int>(in[1] & 0xff);
    const int length = static_cast<int>(std::min<std::int64_t>(in[2] & 0xff, type.bits()));
    const std::int64_t shifted =
        triton::evaluate(type.isSigned ? Op::ShiftRightS : Op::ShiftRightU, in[0], first, type.bits());
    if (length == 0) {
        return 0;
    }
    return type.isSigned ? triton::asSigned(shifted, length) : triton::asUnsigned(shifted, length);
}

std::uint64_t insertField(const Numbers& in) {
    const int first = static_cast<int>(std::min<std::int64_t>(in[2] & 0xff, 63));
    const int length = static_cast<int>(std::min<std::int64_t>(in[3] & 0xff, 64));
    const std::uint64_t field = length == 0 ? 0 : triton::asUnsigned(-1, length) << first;
    return (in[1] & ~field) | (static_cast<std::uint64_t>(in[0]) << first & field);
}

class Instruction {
public:
    Instruction(const Statement& statement, Registers& registers)
        : m_statement(statement), m_opcode(statement.opcode), m_registers(registers), m_extent(registers.extent),
          m_types(typesOf(statement)) {
        if (m_types.empty() || statement.operands.size() < 2 || statement.has("cc") || statement.has("rs")) {
            refuse();
        }
        m_type = m_types.front();
    }

    Register compute() const {
        if (m_opcode == "mov") {
            return m_registers.pieces(m_statement.operands[1], m_type);
        }
        if (m_opcode == "cvt") {
            return convert();
        }
        if (m_opcode == "setp") {
            return {{compare(), ElementType::I1}};
        }
        if (m_opcode == "selp") {
            return {{select(source(3, Type{ElementType::I1}), source(1), source(2), m_type.element, m_extent),
                     m_type.element}};
        }
        if (!tensor::isFloat(m_type.element)) {
            return {integerResult()};
        }
        Register result;
        for (std::size_t lane = 0; lane < m_type.count; ++lane) {
            std::vector<Tile> in;
            for (const Statement::Operand& operand : std::span(m_statement.operands).subspan(1)) {
                in.push_back(m_registers.read(operand, m_type)[lane]);
            }
            result.push_back({limited(floatResult(in), m_type.element), m_type.element});
        }
        return result;
    }

private:
    [[noreturn]] void refuse() const {
        fail("its PTX has {}", printable(fmt::format("{}.{}", m_opcode, fmt::join(m_statement.suffixes, "."))));
    }

    Tile source(std::size_t index, const std::optional<Type>& type = std::nullopt) const {
        if (index >= m_statement.operands.size()) {
            refuse();
        }
        return m_registers.read(m_statement.operands[index], type.value_or(m_type)).front();
    }

    Tile call(std::string_view name, std::span<const Tile> in, ElementType element) const {
        return functionNamed(name, std::vector(in.size(), element), element, m_statement.has("ftz"))(in, m_extent);
    }

    Tile between(const Tile& tile, double lowest, double highest, ElementType element, bool keepsNan) const {
        const Tile raised =
            combineFloats(keepsNan ? Op::Maximum : Op::MaxNum, tile, floatTile(lowest, element), element, m_extent);
        return combineFloats(Op::Minimum, raised, floatTile(highest, element), element, m_extent);
    }

    Tile limited(const Tile& tile, ElementType element) const {
        const double largest =
            m_statement.has("satfinite") && isNarrow(element) ? narrowingTo(element).largest : INFINITY;
        if (m_statement.has("sat")) {
            return between(tile, 0, 1, element, false);
        }
        const bool isRectified = m_statement.has("relu");
        return isRectified || std::isfinite(largest) ? between(tile, isRectified ? 0 : -largest, largest, element, true)
                                                     : tile;
    }

    Tile floatResult(std::vector<Tile> in) const {
        static const std::map<std::string_view, Op> kinds{{"add", Op::AddF},   {"sub", Op::SubF},   {"mul", Op::MulF},
                                                          {"div", Op::DivF},   {"neg", Op::NegF},   {"abs", Op::AbsF},
                                                          {"min", Op::MinNum}, {"max", Op::MaxNum}, {"rcp", Op::DivF}};
        static const std::map<std::string_view, std::string_view> functions{
            {"fma", "fma"},       {"mad", "fma"},      {"sqrt", "sqrt"},    {"rsqrt", "rsqrt"},   {"ex2", "exp2"},
            {"lg2", "fast_log2"}, {"sin", "fast_sin"}, {"cos", "fast_cos"}, {"tanh", "fast_tanh"}};
        const ElementType element = m_type.element;
        for (const auto& [suffix, mode] : {std::pair("rz", "rz"), {"rm", "rd"}, {"rp", "ru"}}) {
            if (m_statement.has(suffix)) {
                return call(fmt::format("{}{}_{}", m_opcode == "fma" ? "" : "f", m_opcode, mode), in, element);
            }
        }
        if (m_opcode == "copysign") {
            return call(m_opcode, std::array{in.back(), in.front()}, element);
        }
        if (functions.contains(m_opcode)) {
            Tile result = call(functions.at(m_opcode), in, element);
            if (isNarrow(element) && m_statement.has("approx")) {
                // These are only good to a step or two of their own type.
                const Tile one =
                    denseTile(Plane::splat(1.0F), Plane::splat(static_cast<float>(4 * roundoffOf(element))));
                result = combineFloats(Op::MulF, result, one, element, m_extent);
            }
            return result;
        }
        if (!kinds.contains(m_opcode) || in.size() > 2 || m_statement.has("abs") != m_statement.has("xorsign")) {
            refuse();
        }
        Op kind = kinds.at(m_opcode);
        kind = kind == Op::DivF && m_statement.has("rn") ? Op::PreciseDivF : kind;
        if (m_statement.has("NaN")) {
            kind = kind == Op::MinNum ? Op::Minimum : Op::Maximum;
        }
        if (m_opcode == "rcp") {
            in.insert(in.begin(), floatTile(1, element));
        }
        const auto apply = [&](Op how, const Tile& first, const Tile& second) {
            return combineFloats(how, first, second, element, m_extent, {.mayFuse = !m_statement.has("rn")});
        };
        if (m_statement.has("xorsign")) {
            const Tile size = apply(kind, apply(Op::AbsF, in.front(), {}), apply(Op::AbsF, in.back(), {}));
            return call("copysign", std::array{size, apply(Op::MulF, in.front(), in.back())}, element);
        }
        return apply(kind, in.front(), in.back());
    }

    Tile onIntegers(Op kind, const Tile& first, const Tile& second, int bits) const {
        return combineIntegers(kind, first, second, bits, m_extent, ir::OpId::None);
    }

    Piece product() const {
        const int bits = m_type.bits();
        const bool isWide = m_statement.has("wide");
        const Type result{isWide ? integerOfWidth(2 * bits) : m_type.element};
        const auto factor = [&](std::size_t index) {
            return castIntegers(m_type.isSigned ? Op::ExtendS : Op::ExtendU, source(index), bits, result.bits(),
                                m_extent);
        };
        const Tile tile = m_statement.has("hi") ? call(m_type.isSigned ? "mulhi" : "umulhi",
                                                       std::array{source(1), source(2)}, m_type.element)
                                                : onIntegers(Op::MulI, factor(1), factor(2), result.bits());
        return {m_opcode == "mad" ? onIntegers(Op::AddI, tile, source(3, result), result.bits()) : tile,
                result.element};
    }

    Piece bitFunction() const {
        std::vector<Tile> in;
        for (std::size_t index = 1; index < std::min<std::size_t>(m_statement.operands.size(), 5); ++index) {
            in.push_back(source(index));
        }
        const auto apply = [&](const auto& function) {
            return Piece{mapIntegers(in, m_type.bits(), m_extent, function), m_type.element};
        };
        if (m_opcode == "prmt" && m_statement.suffixes.size() == 1) {
            return apply([](const Numbers& x) { return permutedBytes(x[0], x[1], x[2], true); });
        }
        if (m_opcode == "shf") {
            return apply([&](const Numbers& x) {
                const std::uint64_t both = static_cast<std::uint64_t>(x[1]) << 32U | triton::asUnsigned(x[0], 32);
                const std::uint64_t by = m_statement.has("clamp") ? std::min<std::uint64_t>(x[2], 32) : x[2] & 31;
                return m_statement.has("l") ? both << by >> 32U : both >> by;
            });
        }
        if (m_opcode == "lop3" || m_opcode == "bfi") {
            return apply(m_opcode == "lop3" ? lookUpBits : insertField);
        }
        if (m_opcode == "bfe") {
            return apply([&](const Numbers& x) { return extractField(x, m_type); });
        }
        if (m_opcode != "brev" && m_opcode != "popc" && m_opcode != "clz") {
            refuse();
        }
        return {call(m_opcode, in, m_type.element), m_type.element};
    }

    Piece integerResult() const {
        static const std::map<std::string_view, std::array<Op, 2>> kinds{
            {"add", {Op::AddI, Op::AddI}}, {"sub", {Op::SubI, Op::SubI}},
            {"and", {Op::And, Op::And}},   {"or", {Op::Or, Op::Or}},
            {"xor", {Op::Xor, Op::Xor}},   {"shl", {Op::ShiftLeft, Op::ShiftLeft}},
            {"div", {Op::DivU, Op::DivS}}, {"shr", {Op::ShiftRightU, Op::ShiftRightS}},
            {"rem", {Op::RemU, Op::RemS}}, {"abs", {Op::AbsI, Op::AbsI}},
            {"min", {Op::MinU, Op::MinS}}, {"max", {Op::MaxU, Op::MaxS}}};
        const int bits = m_type.bits();
        if (m_type.count != 1 || m_statement.has("sat") || m_statement.has("relu")) {
            refuse();
        }
        if (m_opcode == "mul" || m_opcode == "mad") {
            return product();
        }
        if (m_opcode == "not" || m_opcode == "neg") {
            return {onIntegers(Op::SubI, integerTile(m_opcode == "not" ? triton::wrapped(~0ULL, bits) : 0), source(1),
                               bits),
                    m_type.element};
        }
        if (!kinds.contains(m_opcode)) {
            return bitFunction();
        }
        const Op kind = kinds.at(m_opcode)[m_type.isSigned ? 1 : 0];
        return {onIntegers(kind, source(1), source(kind == Op::AbsI ? 1 : 2), bits), m_type.element};
    }

    Tile compare() const {
        static const std::map<std::string_view, triton::FloatPredicate> relations{
            {"eq", {false, true, false}}, {"ne", {true, false, true}},  {"lt", {true, false, false}},
            {"le", {true, true, false}},  {"gt", {false, false, true}}, {"ge", {false, true, true}},
            {"lo", {true, false, false}}, {"ls", {true, true, false}},  {"hi", {false, false, true}},
            {"hs", {false, true, true}},  {"nu", {true, true, true}},   {"na", {false, false, false, true}}};
        const std::string_view name = m_statement.suffixes.front();
        const auto found = relations.find(name.substr(0, 2));
        if (found == relations.end() || m_type.count != 1 || m_statement.operands.size() != 3) {
            refuse();
        }
        triton::FloatPredicate relation = found->second;
        relation.unordered = relation.unordered || name.ends_with('u');
        if (tensor::isFloat(m_type.element)) {
            return compareFloats(relation, source(1), source(2), m_type.element, m_extent);
        }
        using enum triton::Predicate;
        const std::size_t order = (m_type.isSigned ? 0 : 4) + (relation.greater ? 2 : 0) + (relation.equal ? 1 : 0);
        const auto equality = relation.equal ? Eq : Ne;
        const auto predicate =
            relation.less == relation.greater ? equality : std::array{Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge}.at(order);
        return compareIntegers(predicate, source(1), source(2), m_type.bits(), m_extent);
    }

    Tile convertFloat(Tile tile, ElementType from) const {
        for (const auto& [mode, function] :
             {std::pair("rni", "rint"), {"rzi", "trunc"}, {"rmi", "floor"}, {"rpi", "ceil"}}) {
            tile = m_statement.has(mode) ? call(function, std::array{tile}, from) : tile;
        }
        if (!tensor::isFloat(m_type.element)) {
            return floatsToIntegers(tile, from, m_type.bits(), m_type.isSigned, m_extent, ir::OpId::None);
        }
        if (m_statement.has("rna")) {
            return mapCells<float, float>(tile, m_extent, 0, [](float value) {
                return std::isfinite(value)
                           ? std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000U) & ~0x1fffU)
                           : value;
            });
        }
        if (m_statement.has("tf32")) {
            return narrowed(tile, narrowingToTf32(m_statement.has("rz")), m_extent);
        }
        return limited(convertFloats(tile, from, m_type.element, m_extent, m_statement.has("rz")), m_type.element);
    }

    Tile convertInteger(const Tile& tile, const Type& from) const {
        if (tensor::isFloat(m_type.element)) {
            return integersToFloats(tile, from.bits(), from.isSigned, m_type.element, m_extent);
        }
        Tile wide = castIntegers(from.isSigned ? Op::ExtendS : Op::ExtendU, tile, from.bits(), 64, m_extent);
        if (m_statement.has("sat") && m_type.bits() < 64) {
            const std::int64_t limit = std::int64_t{1} << (m_type.bits() - (m_type.isSigned ? 1 : 0));
            wide = from.isSigned ? onIntegers(Op::MaxS, wide, integerTile(m_type.isSigned ? -limit : 0), 64) : wide;
            wide = onIntegers(from.isSigned ? Op::MinS : Op::MinU, wide, integerTile(limit - 1), 64);
        }
        return castIntegers(Op::TruncateI, wide, 64, m_type.bits(), m_extent);
    }

    Register convert() const {
        const Type from = m_types.back();
        // Of two sources, the first goes into the high bits.
        std::vector<Tile> in = m_registers.read(m_statement.operands.back(), from);
        if (m_statement.operands.size() == 3) {
            in.push_back(source(1, from));
        }
        const bool isOddlyRounded = m_statement.has("rm") || m_statement.has("rp") ||
                                    m_type.element == ElementType::F8E8M0FNU ||
                                    (m_statement.has("rz") && !tensor::isFloat(from.element));
        if (m_types.size() != 2 || in.size() != m_type.count || isOddlyRounded) {
            refuse();
        }
        Register result;
        for (const Tile& tile : in) {
            result.push_back(
                {tensor::isFloat(from.element) ? convertFloat(tile, from.element) : convertInteger(tile, from),
                 m_type.element});
        }
        // The register may be wider than the integer, and is then filled with its sign.
        if (m_type.isSigned) {
            result.front().element = ElementType::I64;
        }
        return result;
    }

    const Statement& m_statement;
    const std::string& m_opcode;
    Registers& m_registers;
    const Extent& m_extent;
    std::vector<Type> m_types;
    Type m_type;
};

} // namespace

void execute(const Statement& statement, Registers& registers) {
    static const std::set<std::string_view> idle{"fence",     "membar",   "bar",     "barrier",
                                                 "nanosleep", "prefetch", "discard", "griddepcontrol"};
    if (idle.contains(statement.opcode) && !statement.has("red")) {
        return;
    }
    const Register result = Instruction(statement, registers).compute();
    std::optional<Tile> guard;
    if (!statement.guard.empty()) {
        guard = registers.read({statement.guard}, {ElementType::I1}).front();
    }
    registers.write(statement.operands.front(), result, guard);
}

} // namespace kdbg::interpreter::ptx
