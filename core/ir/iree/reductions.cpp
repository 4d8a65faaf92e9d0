#include "core/ir/iree/reductions.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/mlir/own_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace kdbg::ir::iree {
namespace {

using Split = Reduction::Split;

/// Eight of IREE's usual chunks. With fewer rows than kEnoughRows, such a reduction leaves a GPU mostly idle.
constexpr std::int64_t kLong = 8192;
constexpr std::int64_t kEnoughRows = 1024;

/// The list in the first bracket after `key`.
std::vector<std::string_view> listAfter(std::string_view text, std::string_view key) {
    const std::size_t at = text.find(key);
    const std::size_t open = at == std::string_view::npos ? at : text.find_first_of("([", at);
    return open == std::string_view::npos ? std::vector<std::string_view>()
                                          : splitList(text.substr(open + 1, text.find_first_of(")]", open) - open - 1));
}

std::optional<std::int64_t> productOf(const std::vector<std::string_view>& numbers) {
    std::int64_t product = 1;
    for (const std::string_view spelled : numbers) {
        const auto number = parseInteger(spelled);
        if (!number || *number < 0 || __builtin_mul_overflow(product, std::max<std::int64_t>(*number, 1), &product)) {
            return std::nullopt;
        }
    }
    return numbers.empty() ? std::nullopt : std::optional(product);
}

std::int64_t chunksIn(std::int64_t size, std::int64_t chunkSize) {
    return size / chunkSize + (size % chunkSize != 0 ? 1 : 0);
}

std::string ownTextOf(const Module& module, OpId op) {
    std::string text;
    for (const Range range : module.ownText(op)) {
        text += module.text(range);
    }
    return text;
}

std::vector<std::int64_t> axesOf(const Module& module, OpId op) {
    const std::string text = ownTextOf(module, op);
    std::vector<std::int64_t> axes;
    if (module.name(op) != "linalg.generic") {
        for (const std::string_view axis : listAfter(text, "dimension")) {
            axes.push_back(parseInteger(axis).value_or(-1));
        }
        return axes;
    }
    const std::vector<std::string_view> loops = listAfter(text, "iterator_types");
    const auto maps =
        text.find("reduction") == std::string_view::npos ? std::vector<std::vector<int>>() : indexingMaps(module, op);
    for (std::size_t axis = 0; !maps.empty() && axis < maps[0].size(); ++axis) {
        const auto loop = static_cast<std::size_t>(maps[0][axis]);
        if (loop < loops.size() && loops[loop].find("reduction") != std::string_view::npos) {
            axes.push_back(static_cast<std::int64_t>(axis));
        }
    }
    return axes;
}

/// What the region does with the running result.
struct Combiner {
    std::string kind = "reduction";
    /// It compares the input's own elements, and not, say, their magnitudes.
    bool isDirect = false;
    bool isUnsigned = false;
};

Combiner comparisonOf(const Module& module, OpId comparison, ValueId running) {
    const auto words = module.keywords(comparison);
    const std::string_view predicate = words.empty() ? "" : words[0];
    const bool isSwapped = module.operand(comparison, 0) == running;
    if (predicate.size() != 3 || (predicate[1] != 'g' && predicate[1] != 'l')) {
        return {"arg_compare"};
    }
    return {(predicate[1] == 'g') != isSwapped ? "argmax" : "argmin", false,
            module.name(comparison) == "arith.cmpi" && predicate[0] == 'u'};
}

std::string kindOfOp(std::string_view name) {
    for (const auto& [part, kind] :
         {std::pair("arith.max", "max"), {"arith.min", "min"}, {"arith.add", "sum"}, {"arith.mul", "product"}}) {
        if (name.find(part) != std::string_view::npos) {
            return kind;
        }
    }
    return "reduction";
}

Combiner combinerOf(const Module& module, OpId op, std::size_t inputs) {
    const bool isArgCompare = module.name(op).ends_with("arg_compare");
    const BlockId body = module.body(op);
    const auto arguments = body == BlockId::None ? std::span<const ValueId>() : module.arguments(body);
    const std::size_t position = isArgCompare ? 1 : inputs;
    if (position >= arguments.size() || module.uses(arguments[position]).empty()) {
        // linalg.reduce has a short form, with only the name of its one op.
        const std::string_view text = module.text(module[op].text);
        return {isArgCompare ? "arg_compare" : kindOfOp(text.substr(0, text.find("ins("))), true};
    }
    const Use use = module.uses(arguments[position])[0];
    const std::string_view name = module.name(use.op);
    Combiner combiner{isArgCompare ? "arg_compare" : kindOfOp(name), false, name.ends_with("ui")};
    if (name.starts_with("arith.cmp")) {
        combiner = comparisonOf(module, use.op, arguments[position]);
    }
    const bool isExtreme = combiner.kind.ends_with("max") || combiner.kind.ends_with("min");
    if (isExtreme) {
        const bool hasIndex = isArgCompare || operandsIn(module, op, "outs").size() == 2;
        combiner.kind = (hasIndex ? "arg" : "") + combiner.kind.substr(combiner.kind.size() - 3);
    }
    const ValueId other = module.operand(use.op, use.operand == 0 ? 1 : 0);
    combiner.isDirect = other == arguments[0];
    const OpId maker = module.definingOp(other);
    if (combiner.kind == "sum" && inputs > 1 && maker != OpId::None && module.name(maker).starts_with("arith.mul") &&
        module.operand(maker, 0) != module.operand(maker, 1)) {
        combiner.kind.clear();
    }
    return combiner;
}

/// False if the op has been tiled for workgroups.
bool readSplit(const Module& module, Reduction& reduction) {
    const std::string own = ownTextOf(module, reduction.op);
    if (own.find("iree_linalg_ext.split_reduction ") != std::string_view::npos) {
        reduction.split = Split::Chosen;
        reduction.chunkSize = productOf(listAfter(own, "iree_linalg_ext.split_reduction "));
    }
    for (OpId loop = module[reduction.op].parent; loop != OpId::None; loop = module[loop].parent) {
        const std::string text = module.name(loop) == "scf.forall" ? ownTextOf(module, loop) : "";
        if (text.find("workgroup_mapping") != std::string_view::npos) {
            return false;
        }
        if (text.find("split_reduction_mapping") != std::string_view::npos) {
            reduction.split = Split::Chunks;
            reduction.chunkSize = reduction.size;
            const auto end = productOf(listAfter(text, " to "));
            reduction.chunks = productOf(listAfter(text, " in "));
            const auto step = productOf(listAfter(text, " step "));
            reduction.chunks = end && step ? chunksIn(*end, *step) : reduction.chunks;
            const bool isKnown = reduction.chunks && reduction.chunkSize && *reduction.chunks < 1 << 30 &&
                                 *reduction.chunkSize < 1 << 30;
            reduction.size = isKnown ? std::optional(*reduction.chunks * *reduction.chunkSize) : std::nullopt;
            reduction.shape[static_cast<std::size_t>(reduction.axes[0])] *= isKnown ? *reduction.chunks : 1;
        }
    }
    if (reduction.split == Split::Chosen && reduction.size && reduction.chunkSize) {
        reduction.chunks = chunksIn(*reduction.size, *reduction.chunkSize);
    }
    return true;
}

/// The least value, or for a minimum the greatest, that counts as beating no input.
double harmlessStart(const Reduction& reduction, bool isUnsigned) {
    const bool isMaximum = reduction.kind.ends_with("max");
    const int bits = bitWidth(reduction.element).value_or(64);
    if (reduction.element.starts_with('i')) {
        const double half = std::ldexp(1, bits - 1);
        // Signless constants are spelled signed, so the greatest unsigned value is -1.
        const auto [least, greatest] = isUnsigned ? std::pair(0.0, -1.0) : std::pair(-half, half - 1);
        return isMaximum ? least : greatest;
    }
    const double ofNarrowType = bits == 16 ? 65000 : 240;
    const double largest = bits > 16 || reduction.element == "bf16" ? 1e30 : ofNarrowType;
    return isMaximum ? -largest : largest;
}

void warnOfStart(Reduction& reduction, const Combiner& combiner) {
    const bool isMaximum = reduction.kind.ends_with("max");
    if (!reduction.initial || !combiner.isDirect || reduction.element == "i1" ||
        (!isMaximum && !reduction.kind.ends_with("min"))) {
        return;
    }
    const double start = *reduction.initial;
    const double harmless = harmlessStart(reduction, combiner.isUnsigned);
    const bool isBeyond = isMaximum ? start < harmless : start > harmless;
    if (start == harmless || (isBeyond && !combiner.isUnsigned)) {
        return;
    }
    const std::string_view limit = isMaximum ? "-inf" : "+inf";
    const std::string_view side = isMaximum ? "below" : "above";
    reduction.warnings.push_back(fmt::format(
        "The {} starts from {:g}, which beats every input {} it: such a row gets the initial {}. Start from {}.",
        reduction.kind, start, std::isnan(start) ? "that is compared with" : side,
        reduction.kind.starts_with("arg") ? "index" : "value",
        reduction.element.starts_with('i') ? fmt::format("{:.0f}", harmless) : std::string(limit)));
}

std::optional<Reduction> readReduction(const Module& module, OpId op) {
    const std::string_view name = module.name(op);
    if (name != "linalg.generic" && name != "linalg.reduce" && name != "iree_linalg_ext.arg_compare") {
        return std::nullopt;
    }
    Reduction reduction{.op = op, .axes = axesOf(module, op)};
    if (reduction.axes.empty()) {
        return std::nullopt;
    }
    const std::vector<ValueId> inputs = operandsIn(module, op, "ins");
    const std::vector<ValueId> outputs = operandsIn(module, op, "outs");
    const std::string own = ownTextOf(module, op);
    const std::size_t colon = own.find(':', std::min(own.find("ins("), own.size()));
    const auto types = colon == std::string_view::npos ? std::vector<std::string_view>()
                                                       : splitList(std::string_view(own).substr(colon + 1));
    if (inputs.empty() || outputs.empty() || types.empty()) {
        return std::nullopt;
    }
    // The last of the list runs on past its closing bracket.
    const std::size_t end =
        types[0].starts_with('!') ? types[0].find(')') : std::min(types[0].find(">)"), types[0].size()) + 1;
    const Type type = parseType(module, types[0].substr(0, end), module[op].text.begin);
    Type reduced;
    Type kept = type;
    for (const std::int64_t axis : reduction.axes) {
        if (axis < 0 || axis >= std::ssize(type.shape)) {
            return std::nullopt;
        }
        reduced.shape.push_back(std::exchange(kept.shape[static_cast<std::size_t>(axis)], 1));
    }
    const Combiner combiner = combinerOf(module, op, inputs.size());
    reduction.function = module.functionOf(op) == OpId::None ? "" : module.symbol(module.functionOf(op));
    reduction.kind = combiner.kind;
    reduction.shape = type.shape;
    reduction.element = type.element;
    reduction.size = reduced.elementCount();
    reduction.rows = kept.elementCount();
    reduction.initial = uniformValue(module, outputs[0]);
    if (combiner.kind.empty() || !readSplit(module, reduction)) {
        return std::nullopt;
    }
    warnOfStart(reduction, combiner);
    if (combiner.kind == "argmax" && combiner.isDirect && module.operands(op).size() == 3 &&
        module.results(op).size() == 2) {
        const auto input = inputBehind(module, inputs[0]);
        const auto output = outputOf(module, module.results(op)[1]);
        reduction.inputAndOutput = input && output ? std::optional(std::pair(*input, *output)) : std::nullopt;
    }
    return reduction;
}

/// Whether the value comes, through reshapes at most, from one of the ops.
bool comesFrom(const Module& module, ValueId value, const std::set<OpId>& ops) {
    const OpId op = module.definingOp(value);
    const bool isReshape = op != OpId::None && module.name(op).ends_with("shape");
    return ops.contains(isReshape ? module.definingOp(module.operand(op, 0)) : op);
}

void findMerges(const Module& module, std::vector<Reduction>& reductions) {
    const std::vector<DispatchCall> calls = dispatchCalls(module);
    for (const Reduction& partial : reductions) {
        if (partial.split != Split::Chunks) {
            continue;
        }
        std::set<OpId> makers;
        for (OpId op = module[partial.op].parent; op != OpId::None; op = module[op].parent) {
            makers.insert(op);
        }
        std::set<std::string_view> mergers;
        for (const DispatchCall& call : calls) {
            if (call.entry == partial.function) {
                makers.insert(call.op);
            } else if (std::ranges::any_of(call.operands,
                                           [&](auto& it) { return comesFrom(module, it.value, makers); })) {
                mergers.insert(call.entry);
            }
        }
        for (Reduction& other : reductions) {
            // Outside the flow phase, only its second input, the chunks' indices, gives a merge away.
            const bool takesIndices = other.kind == partial.kind && operandsIn(module, other.op, "ins").size() == 2;
            const bool isFed = takesIndices || mergers.contains(other.function) ||
                               comesFrom(module, module.operand(other.op, 0), makers);
            other.split =
                isFed && other.split == Split::No && other.size == partial.chunks ? Split::Merge : other.split;
        }
    }
}

std::string countOf(std::optional<std::int64_t> count, std::string_view what) {
    return count ? formatCount(static_cast<std::uint64_t>(*count), what) : fmt::format("a dynamic number of {}s", what);
}

} // namespace

std::string_view nameOf(Split split) {
    constexpr std::array kNames{"no", "chosen", "chunks", "merge"};
    return kNames[static_cast<std::size_t>(split)];
}

std::vector<Reduction> reductionsOf(const Module& module) {
    std::vector<Reduction> reductions;
    for (const OpId op : module.allOps()) {
        if (auto reduction = readReduction(module, op)) {
            reductions.push_back(std::move(*reduction));
        }
    }
    findMerges(module, reductions);
    for (Reduction& reduction : reductions) {
        if (reduction.split == Split::No && reduction.size >= kLong && reduction.rows.value_or(1) < kEnoughRows) {
            reduction.warnings.push_back(fmt::format(
                "The {} over {} is not split, so one workgroup works through each row. {} lets IREE split it.",
                reduction.kind, countOf(reduction.size, "element"), kSplitFlag));
        }
    }
    return reductions;
}

std::string describe(const Reduction& reduction) {
    const std::string type = tensorTypeText(reduction.shape, reduction.element);
    std::string split = reduction.split == Split::Merge ? "merging the results of the chunks" : "not split";
    if (reduction.split == Split::Chosen || reduction.split == Split::Chunks) {
        split = fmt::format("{} into {} of {}", reduction.split == Split::Chosen ? "to be split" : "split",
                            countOf(reduction.chunks, "chunk"), countOf(reduction.chunkSize, "element"));
    }
    return fmt::format("{} of {} along {} {}: {} of {}, {}", reduction.kind, type.substr(7, type.size() - 8),
                       reduction.axes.size() == 1 ? "axis" : "axes", fmt::join(reduction.axes, ", "),
                       countOf(reduction.rows, "row"), countOf(reduction.size, "element"), split);
}

} // namespace kdbg::ir::iree
