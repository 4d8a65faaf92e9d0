#include "core/ir/iree/dispatches.h"

#include "core/base/text.h"
#include "core/ir/mlir/own_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace kdbg::ir::iree {
namespace {

constexpr int kLongestChain = 16;

/// What lies between the bracket at `open` and its partner. Moves `open` past the partner.
std::string_view takeBracketed(std::string_view text, std::size_t& open) {
    const Bracketed inside =
        open < text.size() ? Lexer(text).skipBrackets(static_cast<std::uint32_t>(open)) : Bracketed{};
    const std::size_t first = std::exchange(open, inside.closed ? inside.end : text.size()) + 1;
    return inside.closed ? text.substr(first, inside.end - 1 - first) : std::string_view();
}

ValueId operandNamed(const Module& module, OpId op, std::string_view name) {
    const auto operands = module.operands(op);
    const auto found = std::ranges::find(operands, name, [&](const Operand& one) { return module.text(one.text); });
    return found == operands.end() ? ValueId::None : found->value;
}

/// Reads `tensor<?xf32>{%n}`. A result that takes an operand's place is `%x{%n}` or `%x as tensor<...>`.
DispatchValue readValue(const Module& module, const DispatchCall& call, ValueId value, std::string_view spelled) {
    DispatchValue read{value};
    if (const std::size_t open = spelled.rfind('{'); spelled.ends_with('}') && open != std::string_view::npos) {
        for (const std::string_view size : splitList(spelled.substr(open + 1, spelled.size() - open - 2))) {
            read.sizes.push_back(operandNamed(module, call.op, size));
        }
        spelled = spelled.substr(0, open);
    }
    if (const std::size_t as = spelled.find(" as "); spelled.starts_with('%') && as != std::string_view::npos) {
        spelled.remove_prefix(as + 4);
    }
    const auto tied = std::ranges::find(call.operands, operandNamed(module, call.op, spelled), &DispatchValue::value);
    read.type = tied != call.operands.end() ? tied->type : parseType(module, spelled, module[call.op].text.begin);
    return read;
}

std::optional<DispatchCall> readCall(const Module& module, OpId op) {
    const std::string_view text = trim(module.text({module[op].name.end, module[op].locationBegin}));
    const std::string_view symbols = text.substr(0, text.find_first_of("[(,"));
    if (symbols.find("::@") == std::string_view::npos) {
        return std::nullopt;
    }
    const auto unquoted = [](std::string_view name) { return unescape(name.substr(0, name.find('}'))); };
    const std::size_t first = symbols.find('@') + 1;
    DispatchCall call{op, unquoted(symbols.substr(first, symbols.find("::") - first)),
                      unquoted(symbols.substr(symbols.rfind("::@") + 3))};
    std::size_t at = text.find('(');
    const std::vector<std::string_view> operands = splitList(takeBracketed(text, at));
    if (at = text.find_first_not_of(' ', at); at != std::string_view::npos && text[at] == '{') {
        takeBracketed(text, at);
    }
    at = text.find('(', at);
    const std::vector<std::string_view> types = splitList(takeBracketed(text, at));
    const std::size_t arrow = text.find("->", at);
    std::string_view after = arrow == std::string_view::npos ? std::string_view() : trim(text.substr(arrow + 2));
    at = 0;
    const std::vector<std::string_view> results = splitList(after.starts_with('(') ? takeBracketed(after, at) : after);
    if (operands.size() != types.size() || results.size() != module.results(op).size()) {
        return std::nullopt;
    }
    for (std::size_t index = 0; index < operands.size(); ++index) {
        call.operands.push_back(readValue(module, call, operandNamed(module, op, operands[index]), types[index]));
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
        call.results.push_back(readValue(module, call, module.results(op)[index], results[index]));
    }
    const auto isWhole = [](const DispatchValue& one) {
        return one.value != ValueId::None && std::ranges::count(one.sizes, ValueId::None) == 0 &&
               std::ranges::count(one.type.shape, kDynamic) == std::ssize(one.sizes);
    };
    return std::ranges::all_of(call.operands, isWhole) && std::ranges::all_of(call.results, isWhole)
               ? std::optional(std::move(call))
               : std::nullopt;
}

std::optional<Dim3> workgroupsOf(const Module& module, OpId entry) {
    const std::vector<OpId> body =
        module.body(entry) == BlockId::None ? std::vector<OpId>() : module.ops(module.body(entry));
    Dim3 counts{};
    for (std::size_t axis = 0; axis < counts.size(); ++axis) {
        const auto count = body.empty() ? std::nullopt : constantInteger(module, module.operand(body.back(), axis));
        if (!count) {
            return std::nullopt;
        }
        counts[axis] = static_cast<std::uint32_t>(*count);
    }
    return counts;
}

std::set<const Alias*> aliasesIn(const Module& module, std::vector<std::string_view> pending) {
    std::set<const Alias*> used;
    while (!pending.empty()) {
        const std::string_view part = pending.back();
        pending.pop_back();
        for (std::size_t at = part.find_first_of("#!"); at != std::string_view::npos;
             at = part.find_first_of("#!", at + 1)) {
            const std::string_view name = part.substr(at, part.find_first_of(" \n,<>()[]{}", at) - at);
            const Alias* alias = module.alias(name, static_cast<std::uint32_t>(name.data() - module.text().data()));
            if (alias && used.insert(alias).second) {
                pending.push_back(module.text(alias->value));
            }
        }
    }
    return used;
}

/// Past the ops that only attach sizes to it.
const Value* bindingOf(const Module& module, ValueId value) {
    const OpId tie = module.definingOp(value);
    value = tie != OpId::None && module.name(tie).ends_with(".tie_shape") ? module.operand(tie, 0) : value;
    return value != ValueId::None && module[value].isArgument() && module.isFunction(module[value].op) ? &module[value]
                                                                                                       : nullptr;
}

/// The binding's place among those that may be accessed in one of these ways, if it holds a tensor of this shape.
std::optional<std::size_t> placeOfBinding(const Module& module, const Value* binding, ValueId tile,
                                          std::string_view access) {
    const auto type = typeOf(module, tile);
    const auto textOf = [&](ValueId argument) { return typeOf(module, argument).value_or(Type()).text; };
    if (!binding || !type) {
        return std::nullopt;
    }
    const auto arguments = module.arguments(binding->block);
    if (textOf(arguments[binding->index]).find(type->text) == std::string_view::npos) {
        return std::nullopt;
    }
    return std::ranges::count_if(arguments.first(binding->index), [&](ValueId argument) {
        const std::string text = textOf(argument);
        return text.find(access) != std::string_view::npos || text.find("<readwrite:") != std::string_view::npos;
    });
}

/// MLIR spells infinities and NaNs as their bits.
std::optional<double> floatOfBits(std::uint64_t bits, std::string_view element) {
    const int width = bitWidth(element).value_or(0);
    const std::map<std::string_view, int> exponents{{"f16", 5}, {"bf16", 8}, {"f32", 8}, {"f64", 11}, {"f8E5M2", 5}};
    if (!exponents.contains(element)) {
        return std::nullopt;
    }
    const int mantissaBits = width - 1 - exponents.at(element);
    const int top = (1 << exponents.at(element)) - 1;
    const int exponent = static_cast<int>(bits >> mantissaBits) & top;
    const double mantissa =
        std::ldexp(static_cast<double>(bits & ((std::uint64_t{1} << mantissaBits) - 1)), -mantissaBits);
    double magnitude = std::ldexp(mantissa + std::min(exponent, 1), std::max(exponent, 1) - top / 2);
    if (exponent == top) {
        magnitude = mantissa == 0 ? HUGE_VAL : std::nan("");
    }
    return (bits >> (width - 1) & 1) != 0 ? -magnitude : magnitude;
}

} // namespace

std::vector<DispatchCall> dispatchCalls(const Module& module) {
    std::vector<DispatchCall> calls;
    for (const OpId op : module.allOps()) {
        if (auto call = module.name(op) == "flow.dispatch" ? readCall(module, op) : std::nullopt) {
            calls.push_back(std::move(*call));
        }
    }
    return calls;
}

std::vector<OpId> definitionsFor(const Module& module, const DispatchCall& call) {
    std::vector<OpId> definitions;
    for (const OpId op : module.allOps()) {
        const bool isDevice = module.name(op) == "util.global" && module.symbol(op).starts_with("__device_");
        if (isDevice || (module.name(op) == "flow.executable" && module.symbol(op) == call.executable)) {
            definitions.push_back(op);
        }
    }
    return definitions;
}

std::vector<Executable> executablesOf(const Module& module) {
    std::vector<Executable> executables;
    for (const OpId op : module.allOps()) {
        const std::string_view name = module.name(op);
        if (name == "flow.executable" || name == "hal.executable") {
            executables.push_back({op, std::string(module.symbol(op))});
        } else if (name.ends_with(".executable.export") && !executables.empty() &&
                   module.isInside(op, executables.back().op)) {
            executables.back().entries.emplace(module.symbol(op), workgroupsOf(module, op));
        }
    }
    return executables;
}

std::string aliasesFor(const Module& module, std::vector<std::string_view> parts) {
    std::string definitions;
    for (const Alias* alias : aliasesIn(module, std::move(parts))) {
        definitions += fmt::format("{} = {}\n", module.text(alias->name), module.text(alias->value));
    }
    return definitions;
}

std::string excerptOf(const Module& module, OpId op) {
    const std::string_view text = module.text(module[op].text);
    const std::size_t indent = module[op].text.begin - (module.text().rfind('\n', module[op].text.begin) + 1);
    std::string excerpt;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = takeLine(rest);
        excerpt.append(line.substr(std::min({indent, line.find_first_not_of(' '), line.size()}))).push_back('\n');
    }
    // Locations may be defined after their use, where they are out of the reader's way.
    std::string before;
    const std::string aliases = aliasesFor(module, {text});
    for (std::string_view rest = aliases; !rest.empty();) {
        const std::string_view line = takeLine(rest);
        (line.starts_with("#loc") ? excerpt : before).append(line).push_back('\n');
    }
    return before + excerpt;
}

bool isPacked(const Type& type) {
    const int bits = bitWidth(type.element).value_or(0);
    return bits == 2 || bits == 4 ||
           (bits == 1 && type.resolvedEncoding.find("packed_storage") != std::string_view::npos);
}

std::string tensorTypeText(std::span<const std::int64_t> shape, std::string_view element) {
    std::string text = "tensor<";
    for (const std::int64_t size : shape) {
        text += size == kDynamic ? "?x" : fmt::format("{}x", size);
    }
    return fmt::format("{}{}>", text, element);
}

std::vector<ValueId> operandsIn(const Module& module, OpId op, std::string_view keyword) {
    std::vector<ValueId> values;
    for (std::size_t operand = 0; operand < module.operands(op).size(); ++operand) {
        if (module.keywordBefore(op, operand) == keyword) {
            values.push_back(module.operand(op, operand));
        }
    }
    return values;
}

std::optional<std::size_t> inputBehind(const Module& module, ValueId value) {
    const OpId load = module.definingOp(value);
    if (load == OpId::None || !module.name(load).ends_with(".dispatch.tensor.load")) {
        return std::nullopt;
    }
    return placeOfBinding(module, bindingOf(module, module.operand(load, 0)), value, "<readonly:");
}

std::optional<std::size_t> outputOf(const Module& module, ValueId value) {
    for (const Use& use : module.uses(value)) {
        if (module.name(use.op).ends_with(".dispatch.tensor.store") && use.operand == 0) {
            return placeOfBinding(module, bindingOf(module, module.operand(use.op, 1)), value, "<writeonly:");
        }
    }
    return std::nullopt;
}

std::optional<double> uniformValue(const Module& module, ValueId value) {
    OpId op = module.definingOp(value);
    for (int step = 0; step < kLongestChain && op != OpId::None && !module.name(op).ends_with("constant"); ++step) {
        const std::string_view name = module.name(op);
        const bool keepsValue = name == "linalg.fill" || name == "linalg.broadcast" || name.ends_with(".splat") ||
                                name == "tensor.extract_slice" || name == "util.optimization_barrier";
        op = keepsValue ? module.definingOp(module.operand(op, 0)) : OpId::None;
    }
    std::string_view text = op == OpId::None ? "" : constantText(module, op).value_or("");
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string element = parseType(module, text.substr(colon + 1), module[op].text.begin).element;
    text = trim(text.substr(0, colon));
    text = text.starts_with("dense<") ? text.substr(6, text.size() - 7) : text;
    if (const auto bits = text.starts_with("0x") ? parseInteger(text) : std::nullopt) {
        return floatOfBits(static_cast<std::uint64_t>(*bits), element);
    }
    return parseNumber<double>(text);
}

std::vector<std::vector<int>> indexingMaps(const Module& module, OpId op) {
    const std::string_view text = module.text(module[op].text);
    const std::size_t key = text.find("indexing_maps");
    std::size_t at = key == std::string_view::npos ? key : text.find('[', key);
    std::vector<std::vector<int>> maps;
    for (const std::string_view spelled : splitList(takeBracketed(text, at))) {
        const std::string_view map = module.resolve(spelled, module[op].text.begin);
        at = map.find('(');
        const std::vector<std::string_view> loops = splitList(takeBracketed(map, at));
        at = map.find('(', at);
        maps.emplace_back();
        for (const std::string_view axis : splitList(takeBracketed(map, at))) {
            const auto loop = std::ranges::find(loops, axis);
            maps.back().push_back(loop == loops.end() ? -1 : static_cast<int>(loop - loops.begin()));
        }
    }
    return maps;
}

} // namespace kdbg::ir::iree
