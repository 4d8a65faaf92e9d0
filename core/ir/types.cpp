#include "core/ir/types.h"

#include "core/base/text.h"
#include "core/ir/mlir/own_text.h"

#include <algorithm>
#include <array>

namespace kdbg::ir {
namespace {

using Kind = Lexeme::Kind;

/// What stands between the first `<` and the last `>`.
std::string_view parametersOf(std::string_view text) {
    const std::size_t open = text.find('<');
    const std::size_t close = text.rfind('>');
    return open < close && close != std::string_view::npos ? text.substr(open + 1, close - open - 1)
                                                           : std::string_view();
}

Type::Kind kindNamed(std::string_view name) {
    if (name == "tensor") {
        return Type::Kind::Tensor;
    }
    if (name == "vector") {
        return Type::Kind::Vector;
    }
    if (name == "memref") {
        return Type::Kind::MemRef;
    }
    if (name.ends_with(".memdesc")) {
        return Type::Kind::MemDesc;
    }
    if (name.ends_with(".tensordesc")) {
        return Type::Kind::TensorDescriptor;
    }
    return name.ends_with(".ptr") ? Type::Kind::Pointer : Type::Kind::Other;
}

/// Moves the leading `64x?x` of the text to `shape`.
std::string_view takeShape(std::string_view text, std::vector<std::int64_t>& shape) {
    for (auto cross = text.find('x'); cross != std::string_view::npos; cross = text.find('x')) {
        const std::string_view size = trim(text.substr(0, cross));
        const auto number = parseNumber<std::int64_t>(size);
        if (!number && size != "?" && size != "*" && !size.starts_with('[')) {
            break;
        }
        shape.push_back(number.value_or(kDynamic));
        text = text.substr(cross + 1);
    }
    return trim(text);
}

Type parseShaped(const Module& module, std::string_view spelled, std::uint32_t offset, bool outermost) {
    Type type;
    const std::string_view text = module.resolve(trim(spelled), offset);
    type.text = text;
    const std::string_view name = trim(text.substr(0, text.find('<')));
    const std::vector<std::string_view> parameters = splitList(parametersOf(text));
    type.kind = kindNamed(name);
    if (parameters.empty()) {
        if (type.kind == Type::Kind::Other && bitWidth(text)) {
            type.kind = Type::Kind::Scalar;
            type.element = text;
        }
        return type;
    }
    if (type.kind == Type::Kind::Other && !name.empty()) {
        return type;
    }
    type.element = module.resolve(takeShape(parameters.front(), type.shape), offset);
    if (name.empty()) {
        type.kind = type.shape.empty() ? Type::Kind::Pointer : Type::Kind::MemDesc;
    }
    const bool holdsBlock = type.kind == Type::Kind::Pointer || type.kind == Type::Kind::TensorDescriptor;
    if (holdsBlock && outermost && type.shape.empty() && type.element.starts_with("tensor")) {
        Type block = parseShaped(module, type.element, offset, false);
        block.kind = type.kind;
        block.text = type.text;
        return block;
    }
    if (parameters.size() > 1 && type.kind != Type::Kind::Pointer) {
        type.encoding = parameters[1];
        type.resolvedEncoding = module.resolve(parameters[1], offset);
    }
    return type;
}

bool startsType(const Piece& piece) {
    return piece.is(Kind::Word) || piece.is(Kind::Type) || piece.is('<');
}

/// Gathers the types that follow an op's colon.
class SignatureReader {
public:
    SignatureReader(const Module& module, OpId op) : m_module(module), m_pieces(piecesOf(module, op)) {}

    Signature read() {
        const auto start = std::ranges::find_if(m_pieces, [this](const Piece& piece) {
            return piece.depth == 0 && (piece.is(':') || piece.is(Kind::Arrow)) && !startsOperands(piece);
        });
        for (m_index = static_cast<std::size_t>(start - m_pieces.begin()); m_index < m_pieces.size(); ++m_index) {
            step(m_pieces[m_index]);
        }
        return m_signature;
    }

private:
    // `tt.print "x" : %a, %b : f32, f32` has a colon before its operands too.
    bool startsOperands(const Piece& piece) const {
        return &piece != &m_pieces.back() && (&piece + 1)->is(Kind::Value);
    }

    void step(const Piece& piece) {
        const std::string_view word = m_module.text(piece.range());
        if (piece.is(Kind::Arrow) || (piece.depth == 0 && (word == "to" || word == "into"))) {
            m_outputs = m_expected = true;
        } else if (piece.is(':') || piece.is(',') || piece.is('*')) {
            m_outputs = m_outputs && (!piece.is(':') || piece.depth != 0);
            m_expected = true;
        } else if (m_expected && startsType(piece) && !nextIs('=')) {
            m_index += !piece.is('<') && nextIs('<') ? 1 : 0;
            (m_outputs ? m_signature.outputs : m_signature.inputs)
                .push_back(m_module.text({piece.begin, m_pieces[m_index].end}));
            m_expected = false;
        } else if (!piece.is('(')) {
            m_expected = false;
        }
    }

    bool nextIs(char mark) const { return m_index + 1 < m_pieces.size() && m_pieces[m_index + 1].is(mark); }

    const Module& m_module;
    std::vector<Piece> m_pieces;
    std::size_t m_index = 0;
    Signature m_signature;
    bool m_outputs = false;
    bool m_expected = false;
};

} // namespace

std::optional<std::int64_t> Type::elementCount() const {
    std::int64_t count = 1;
    for (const std::int64_t size : shape) {
        if (size < 0 || __builtin_mul_overflow(count, size, &count)) {
            return std::nullopt;
        }
    }
    return count;
}

std::optional<std::int64_t> Type::byteSize() const {
    const auto count = elementCount();
    const auto width = bitWidth(element);
    std::int64_t bits = 0;
    if (!count || !width || __builtin_mul_overflow(*count, *width, &bits)) {
        return std::nullopt;
    }
    return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

Type parseType(const Module& module, std::string_view spelled, std::uint32_t offset) {
    return parseShaped(module, spelled, offset, true);
}

Signature signatureOf(const Module& module, OpId op) {
    return SignatureReader(module, op).read();
}

std::optional<int> bitWidth(std::string_view element) {
    if (element == "index" || element.substr(0, element.find('<')).ends_with(".ptr")) {
        return 64;
    }
    if (element == "tf32") {
        return 32;
    }
    for (const std::string_view prefix : {"i", "si", "ui", "f", "bf"}) {
        if (element.starts_with(prefix)) {
            const std::string_view rest = element.substr(prefix.size());
            const auto width = parseNumber<int>(prefix == "f" ? rest.substr(0, rest.find('E')) : rest);
            return width > 0 ? width : std::nullopt;
        }
    }
    return std::nullopt;
}

std::optional<std::int64_t> parseInteger(std::string_view spelled) {
    std::string_view text = trim(spelled);
    const std::size_t colon = text.find(':');
    std::string_view type = colon == std::string_view::npos ? "i64" : trim(text.substr(colon + 1));
    text = trim(text.substr(0, colon));
    if (text.starts_with("dense<") && text.ends_with('>')) {
        text = trim(parametersOf(text));
        std::vector<std::int64_t> shape;
        type = takeShape(parametersOf(type), shape);
    }
    if (text == "true" || text == "false") {
        return text == "true" ? 1 : 0;
    }
    // A float may be spelled as its bits.
    if (type.starts_with('f') || type.starts_with("bf") || type.starts_with("tf")) {
        return std::nullopt;
    }
    const bool negative = text.starts_with('-');
    text = trim(text.substr(negative ? 1 : 0));
    const bool hex = text.starts_with("0x");
    text.remove_prefix(hex ? 2 : 0);
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, hex ? 16 : 10);
    if (error != std::errc() || end != text.data() + text.size()) {
        return std::nullopt;
    }
    return static_cast<std::int64_t>(negative ? 0 - value : value);
}

std::optional<std::vector<std::int64_t>> parseIntegers(std::string_view spelled) {
    std::string_view text = trim(spelled);
    if (const auto lone = parseInteger(text)) {
        return std::vector{*lone};
    }
    if (text.starts_with("array<")) {
        text = parametersOf(text);
        text = text.substr(std::min(text.find(':'), text.size() - 1) + 1);
    } else if (const std::size_t close = text.find(']'); text.find('[') < close && close != std::string_view::npos) {
        text = text.substr(0, close).substr(text.find('[') + 1);
    } else {
        return std::nullopt;
    }
    std::vector<std::int64_t> values;
    for (const std::string_view item : splitList(text)) {
        const auto value = parseInteger(item);
        if (!value) {
            return std::nullopt;
        }
        values.push_back(*value);
    }
    return values;
}

} // namespace kdbg::ir
