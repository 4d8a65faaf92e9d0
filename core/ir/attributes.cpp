// The parts of core/ir/types.h that read strings, attributes and constants.

#include "core/ir/mlir/own_text.h"
#include "core/ir/types.h"

#include <algorithm>
#include <charconv>

namespace kdbg::ir {
namespace {

std::optional<unsigned> hexDigits(std::string_view text) {
    unsigned value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
    return text.size() == 2 && error == std::errc() && end == text.data() + 2 ? std::optional(value) : std::nullopt;
}

} // namespace

std::string unescape(std::string_view spelled) {
    if (spelled.size() >= 2 && spelled.starts_with('"') && spelled.ends_with('"')) {
        spelled = spelled.substr(1, spelled.size() - 2);
    }
    std::string text;
    for (auto at = spelled.find('\\'); at != std::string_view::npos && at + 1 < spelled.size();
         at = spelled.find('\\')) {
        text += spelled.substr(0, at);
        const auto byte = hexDigits(spelled.substr(at + 1, 2));
        switch (const char letter = spelled[at + 1]) {
        case 'n': text += '\n'; break;
        case 't': text += '\t'; break;
        default: text += byte ? static_cast<char>(*byte) : letter;
        }
        spelled.remove_prefix(at + (byte ? 3 : 2));
    }
    return text += spelled;
}

std::optional<std::int64_t> integerAttribute(const Module& module, OpId op, std::string_view name) {
    const auto value = module.attribute(op, name);
    return value ? parseInteger(module.resolve(*value, module[op].text.begin)) : std::nullopt;
}

bool flagAttribute(const Module& module, OpId op, std::string_view name) {
    const auto value = module.attribute(op, name);
    return value && (value->empty() || *value == "unit" || parseInteger(*value).value_or(0) != 0);
}

std::optional<std::string_view> constantText(const Module& module, OpId op) {
    if (!module.name(op).ends_with("constant")) {
        return std::nullopt;
    }
    if (const auto value = module.attribute(op, "value")) {
        return module.resolve(*value, module[op].text.begin);
    }
    const std::vector<Piece> pieces = piecesOf(module, op);
    const auto first = std::ranges::find_if(pieces, [](const Piece& piece) { return !piece.is('{'); });
    if (first == pieces.end()) {
        return std::nullopt;
    }
    // LLVM's dialect puts the value in parentheses.
    const bool wrapped = first->is('(') && first + 1 != pieces.end();
    const auto begin = wrapped ? first + 1 : first;
    const auto end = std::find_if(begin + 1, pieces.end(),
                                  [&](const Piece& piece) { return wrapped ? piece.depth == 0 : piece.is('{'); });
    return module.resolve(module.text({begin->begin, std::prev(end)->end}), module[op].text.begin);
}

std::optional<std::int64_t> constantInteger(const Module& module, ValueId value) {
    const OpId op = module.definingOp(value);
    const auto text = op == OpId::None ? std::nullopt : constantText(module, op);
    return text ? parseInteger(*text) : std::nullopt;
}

} // namespace kdbg::ir
