#include "core/instrument/structure.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <algorithm>

namespace kdbg::instrument {

using ir::BlockId;
using ir::OpId;
using ir::ValueId;

namespace {

ValueId at(std::span<const ValueId> values, std::size_t index) {
    return index < values.size() ? values[index] : ValueId::None;
}

ValueId argumentOf(const ir::Module& module, OpId op, std::size_t region, std::size_t index) {
    const BlockId block = module.body(op, region);
    return block == BlockId::None ? ValueId::None : at(module.arguments(block), index);
}

ValueId yielded(const ir::Module& module, OpId op, std::size_t region, std::size_t index) {
    const BlockId block = module.body(op, region);
    const OpId last = block == BlockId::None ? OpId::None : terminatorOf(module, block);
    return last == OpId::None ? ValueId::None : module.operand(last, index);
}

std::vector<ValueId> withoutNone(std::vector<ValueId> values) {
    std::erase(values, ValueId::None);
    return values;
}

} // namespace

bool isKernel(const ir::Module& module, OpId op) {
    return module.isFunction(op) && module.body(op) != BlockId::None &&
           !module.text().substr(module[op].name.end).starts_with(" private");
}

OpId kernelFunction(const ir::Module& module) {
    for (const OpId op : module.allOps()) {
        if (isKernel(module, op)) {
            return op;
        }
    }
    fail("it holds no kernel");
}

OpId calleeOf(const ir::Module& module, OpId call) {
    const std::string_view text = module.text(module[call].text);
    for (const OpId op : module.allOps()) {
        const std::string_view symbol = module.isFunction(op) ? module.symbol(op) : "";
        const std::size_t at = symbol.empty() ? std::string_view::npos : text.find(symbol);
        if (at != std::string_view::npos && at > 0 && (text[at - 1] == '@' || text[at - 1] == '"') &&
            (text.substr(at + symbol.size()).starts_with('(') || text.substr(at + symbol.size()).starts_with('"'))) {
            return op;
        }
    }
    return OpId::None;
}

ir::Role roleOf(const ir::Module& module, OpId op) {
    return op == OpId::None ? ir::Role::None : ir::roleOf(module.name(op));
}

bool isLoop(const ir::Module& module, OpId op) {
    return module.name(op) == "scf.for" || module.name(op) == "scf.while";
}

bool isCopy(const ir::Module& module, OpId op) {
    const ir::Role role = roleOf(module, op);
    return role == ir::Role::AsyncCopy || role == ir::Role::TmaLoad || role == ir::Role::TdmCopy;
}

bool isWarpSpecialize(const ir::Module& module, OpId op) {
    return op != OpId::None && module.name(op).ends_with(".warp_specialize");
}

bool waitsForAllDots(const ir::Module& module, OpId op) {
    return roleOf(module, op) == ir::Role::DotWait && ir::integerAttribute(module, op, "pendings") == 0;
}

OpId loopAround(const ir::Module& module, OpId op) {
    do {
        op = module[op].parent;
    } while (op != OpId::None && !isLoop(module, op));
    return op;
}

int loopDepth(const ir::Module& module, OpId op) {
    const OpId loop = loopAround(module, op);
    return loop == OpId::None ? 0 : 1 + loopDepth(module, loop);
}

BlockId loopBody(const ir::Module& module, OpId loop) {
    return module.body(loop, module.name(loop) == "scf.while" ? 1 : 0);
}

BlockId partitionAround(const ir::Module& module, BlockId block) {
    while (block != BlockId::None) {
        const OpId owner = module[module[block].region].op;
        if (isWarpSpecialize(module, owner) && block != module.body(owner)) {
            break;
        }
        block = module[owner].block;
    }
    return block;
}

bool runsOncePerProgram(const ir::Module& module, OpId op) {
    for (op = module[op].parent; op != OpId::None && !module.isFunction(op); op = module[op].parent) {
        if (!isLoop(module, op) && module.name(op) != "scf.if" && !isWarpSpecialize(module, op)) {
            return false;
        }
    }
    return op != OpId::None;
}

std::int64_t moduleNumber(const ir::Module& module, std::string_view name, std::int64_t otherwise) {
    const OpId owner = module[kernelFunction(module)].parent;
    return owner == OpId::None ? otherwise : ir::integerAttribute(module, owner, name).value_or(otherwise);
}

std::int64_t warpsOf(const ir::Module& module, BlockId block) {
    const BlockId partition = partitionAround(module, block);
    if (partition == BlockId::None) {
        return moduleNumber(module, "ttg.num-warps", 4);
    }
    constexpr std::string_view kKeyword = "num_warps(";
    const std::string_view rest = module.text().substr(
        module.text().rfind(kKeyword, module[module[partition].region].text.begin) + kKeyword.size());
    return parseNumber<std::int64_t>(rest.substr(0, rest.find(')'))).value_or(4);
}

bool targetsNvidia(const ir::Module& module) {
    const OpId owner = module[kernelFunction(module)].parent;
    return owner != OpId::None && module.attribute(owner, "ttg.target").value_or("").starts_with("\"cuda");
}

OpId terminatorOf(const ir::Module& module, BlockId block) {
    const std::vector<OpId> ops = module.ops(block);
    const std::string_view name = ops.empty() ? "" : module.name(ops.back());
    const bool ends = name.ends_with("yield") || name.ends_with("return") || name == "scf.condition" ||
                      (name.starts_with("cf.") && name.ends_with("br"));
    return ends ? ops.back() : OpId::None;
}

std::uint32_t startOf(const ir::Module& module, BlockId block) {
    return module[block].begin == module[block].end ? endOf(module, block) : module[module[block].begin].text.begin;
}

std::uint32_t endOf(const ir::Module& module, BlockId block) {
    const OpId last = terminatorOf(module, block);
    return last == OpId::None ? module[module[block].region].text.end - 1 : module[last].text.begin;
}

std::vector<ValueId> incomingValues(const ir::Module& module, ValueId value) {
    const auto [name, op, block, index] = module[value];
    const bool isArgument = block != BlockId::None;
    if (module.name(op) == "scf.for" && (!isArgument || index > 0)) {
        const std::size_t carried = isArgument ? index - 1 : index;
        return withoutNone({module.operand(op, kBoundOperands + carried), yielded(module, op, 0, carried)});
    }
    if (module.name(op) == "scf.while") {
        return block == module.body(op) ? withoutNone({module.operand(op, index), yielded(module, op, 1, index)})
                                        : withoutNone({yielded(module, op, 0, std::size_t{index} + 1)});
    }
    if (module.name(op) == "scf.if") {
        return withoutNone({yielded(module, op, 0, index), yielded(module, op, 1, index)});
    }
    if (isWarpSpecialize(module, op)) {
        return withoutNone({isArgument ? module.operand(op, index) : yielded(module, op, 0, index)});
    }
    return {};
}

std::vector<ValueId> outgoingValues(const ir::Module& module, const ir::Use& use) {
    const bool leavesBlock =
        module[use.op].block != BlockId::None && terminatorOf(module, module[use.op].block) == use.op;
    const OpId owner = leavesBlock ? module[use.op].parent : use.op;
    std::vector<ValueId> receivers(module.results(owner).begin(), module.results(owner).end());
    for (std::size_t region = 0; region < module.regions(owner).size(); ++region) {
        for (std::size_t index = 0; argumentOf(module, owner, region, index) != ValueId::None; ++index) {
            receivers.push_back(argumentOf(module, owner, region, index));
        }
    }
    const ValueId value = module.operand(use.op, use.operand);
    std::erase_if(receivers,
                  [&](ValueId receiver) { return std::ranges::count(incomingValues(module, receiver), value) == 0; });
    return receivers;
}

ir::Type typeOrNothing(const ir::Module& module, ValueId value) {
    return ir::typeOf(module, value).value_or(ir::Type{});
}

bool isAddress(const ir::Type& type) {
    return type.kind == ir::Type::Kind::Pointer || type.kind == ir::Type::Kind::TensorDescriptor ||
           type.element.starts_with("!tt.ptr");
}

bool isWindow(const ir::Type& type) {
    return type.kind == ir::Type::Kind::TensorDescriptor ||
           (type.kind == ir::Type::Kind::Pointer && !type.shape.empty());
}

bool isSamePlace(const ir::Frame& first, const ir::Frame& second) {
    return first.line == second.line && first.column == second.column && first.file == second.file;
}

bool isSamePlace(const std::vector<ir::Frame>& first, const std::vector<ir::Frame>& second) {
    return !first.empty() && std::ranges::equal(first, second, [](const ir::Frame& one, const ir::Frame& other) {
        return isSamePlace(one, other);
    });
}

} // namespace kdbg::instrument
