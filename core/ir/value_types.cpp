// Custom syntax leaves out whatever types an op can work out for itself. These rules work them out again.

#include "core/ir/mlir/own_text.h"
#include "core/ir/types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace kdbg::ir {
namespace {

constexpr int kLongestInference = 64;

std::optional<Type> inferType(const Module& module, ValueId id, int steps);

std::string_view withoutDialect(std::string_view name) {
    return name.substr(name.find('.') + 1);
}

template <std::size_t N>
bool isAmong(std::string_view name, const std::array<std::string_view, N>& names) {
    return std::ranges::find(names, name) != names.end();
}

/// The same shape and layout with another element.
Type withElement(const Module& module, const Type& type, std::string_view element, std::uint32_t offset) {
    if (type.shape.empty() && type.kind != Type::Kind::Tensor) {
        return parseType(module, element, offset);
    }
    std::string text = type.kind == Type::Kind::Vector ? "vector<" : "tensor<";
    for (const std::int64_t size : type.shape) {
        text += size == kDynamic ? "?x" : fmt::format("{}x", size);
    }
    text += fmt::format("{}{}{}>", element, type.encoding.empty() ? "" : ", ", type.encoding);
    return parseType(module, text, offset);
}

/// What a load through `type` gives. Triton 2 spelled that, and not the pointer.
Type pointee(const Module& module, const Type& type, std::uint32_t offset) {
    if (type.kind == Type::Kind::Pointer) {
        return withElement(module, type, type.element, offset);
    }
    const Type element = parseType(module, type.element, offset);
    return element.kind == Type::Kind::Pointer ? withElement(module, type, element.element, offset) : type;
}

std::optional<Type> declaredType(const Module& module, const Value& value) {
    const Lexer lexer(module.text());
    const Lexeme colon = lexer.at(value.name.end);
    const Lexeme first = lexer.after(colon);
    const Range type{first.begin, colon.is(':') ? lexer.skipType(first) : first.begin};
    return type.empty() ? std::nullopt : std::optional(parseType(module, module.text(type), type.begin));
}

std::optional<Type> argumentType(const Module& module, const Value& value, int steps) {
    if (auto type = declaredType(module, value)) {
        return type;
    }
    const std::string_view owner = module.name(value.op);
    const std::uint32_t offset = value.name.begin;
    if (owner == "scf.for") {
        const Signature types = signatureOf(module, value.op);
        if (value.index == 0) {
            return parseType(module, types.inputs.empty() ? "index" : types.inputs.back(), offset);
        }
        if (value.index <= types.outputs.size()) {
            return parseType(module, types.outputs[value.index - 1], offset);
        }
    }
    // `%carried = %initial`.
    const Lexer lexer(module.text());
    if (const Lexeme equals = lexer.at(value.name.end); equals.is('=') && (value.index > 0 || owner != "affine.for")) {
        const auto operands = module.operands(value.op);
        const auto initial = std::ranges::find(operands, lexer.after(equals).range(), &Operand::text);
        return initial == operands.end() ? std::nullopt : inferType(module, initial->value, steps + 1);
    }
    const bool induction = owner.starts_with("scf.") || owner.starts_with("affine.") || owner == "gpu.launch";
    return induction ? std::optional(parseType(module, "index", offset)) : std::nullopt;
}

/// For ops that spell no type after an arrow.
std::optional<Type> impliedType(const Module& module, const Value& value, const std::vector<std::string_view>& types) {
    constexpr auto kTokens = std::to_array<std::string_view>({"async_commit_group", "async_wait"});
    constexpr auto kIndexes = std::to_array<std::string_view>(
        {"dim", "rank", "apply", "apply_indexing", "thread_id", "block_id", "subgroup_id"});
    constexpr auto kAsSpelled = std::to_array<std::string_view>({"addptr",
                                                                 "advance",
                                                                 "make_range",
                                                                 "get_program_id",
                                                                 "get_num_programs",
                                                                 "empty",
                                                                 "alloc",
                                                                 "alloca",
                                                                 "poison",
                                                                 "alloc_tensor",
                                                                 "warp_group_dot_wait",
                                                                 "dot_wait",
                                                                 "global_scratch_alloc",
                                                                 "clampf",
                                                                 "precise_sqrt",
                                                                 "precise_divf",
                                                                 "mulhiui",
                                                                 "unfoldable_constant",
                                                                 "optimization_barrier",
                                                                 "mlir.constant",
                                                                 "mlir.undef",
                                                                 "mlir.poison"});
    const std::string_view name = module.name(value.op);
    const std::string_view bare = withoutDialect(name);
    const std::uint32_t offset = value.name.begin;
    if (isAmong(bare, kTokens)) {
        return parseType(module, "!ttg.async.token", offset);
    }
    if (isAmong(bare, kIndexes)) {
        return parseType(module, "index", offset);
    }
    if (types.empty()) {
        return name == "arith.constant" ? std::optional(parseType(module, "i1", offset)) : std::nullopt;
    }
    const Type first = parseType(module, types.front(), offset);
    if (bare == "cmpi" || bare == "cmpf" || bare == "icmp" || bare == "fcmp" || bare == "isnan" || bare == "isinf") {
        return withElement(module, first, "i1", offset);
    }
    if (name == "tt.load") {
        return pointee(module, first, offset);
    }
    if (name == "tensor.extract" || name == "tt.unsplat" || name == "memref.load") {
        return parseType(module, first.element, offset);
    }
    if (bare == "select" || bare == "make_tensor_ptr" || bare == "make_tensor_descriptor" || bare == "buffer_load") {
        return parseType(module, types.back(), offset);
    }
    const bool elementwise = (name.starts_with("arith.") && !name.ends_with("_extended")) || name.starts_with("math.");
    if ((elementwise || isAmong(bare, kAsSpelled)) && value.index < types.size()) {
        return parseType(module, types[value.index], offset);
    }
    return std::nullopt;
}

std::optional<Type> inferType(const Module& module, ValueId id, int steps) {
    if (id == ValueId::None || steps > kLongestInference) {
        return std::nullopt;
    }
    const Value& value = module[id];
    if (value.isArgument()) {
        return argumentType(module, value, steps);
    }
    // The type after the arrow is that of the copy's destination.
    if (!module.isGeneric(value.op) && (module.name(value.op).ends_with(".async_copy_global_to_local") ||
                                        module.name(value.op).ends_with(".buffer_load_to_local"))) {
        return parseType(module, "!ttg.async.token", value.name.begin);
    }
    const Signature types = signatureOf(module, value.op);
    if (types.outputs.empty()) {
        return impliedType(module, value, types.inputs);
    }
    if (module.name(value.op) == "tt.split") {
        return parseType(module, types.outputs.front(), value.name.begin);
    }
    if (types.outputs.size() == module.results(value.op).size()) {
        return parseType(module, types.outputs[value.index], value.name.begin);
    }
    // Allocations of tensor memory and their like spell the first result and leave out the token after it.
    return value.index == 0 && types.outputs.size() == 1
               ? std::optional(parseType(module, types.outputs.front(), value.name.begin))
               : std::nullopt;
}

} // namespace

std::optional<Type> typeOf(const Module& module, ValueId value) {
    return inferType(module, value, 0);
}

} // namespace kdbg::ir
