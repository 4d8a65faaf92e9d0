#include "core/triton/flow.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/mlir/own_text.h"
#include "core/ir/types.h"
#include "core/triton/attributes.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::triton {

using ir::BlockId;
using ir::OpId;
using ir::ValueId;

namespace {

/// Adds that operand of each terminator that leaves the region.
void addYielded(const ir::Module& module, OpId op, std::size_t region, std::size_t index,
                std::vector<ValueId>& values) {
    if (region >= module.regions(op).size()) {
        return;
    }
    for (const BlockId block : module.blocks(module.regions(op)[region])) {
        const OpId last = terminatorOf(module, block);
        if (last != OpId::None && !isBetween(kindOf(module, last), Op::Branch, Op::ConditionalBranch)) {
            values.push_back(module.operand(last, index));
        }
    }
}

void addBranchedWith(const ir::Module& module, const ir::Value& argument, std::vector<ValueId>& values) {
    for (const BlockId block : module.blocks(module[argument.block].region)) {
        const OpId last = terminatorOf(module, block);
        for (const Successor& successor : last == OpId::None ? std::vector<Successor>() : successorsOf(module, last)) {
            if (successor.block == argument.block && argument.index < successor.operands.size()) {
                values.push_back(successor.operands[argument.index]);
            }
        }
    }
}

OpId specialisationOf(const ir::Module& module, OpId owner) {
    return kindOf(module, owner) == Op::WarpPartitions ? module[owner].parent : owner;
}

std::string calledSymbol(const ir::Module& module, OpId call) {
    std::string_view symbol = module.attribute(call, "callee").value_or("");
    for (const ir::Piece& piece : ir::piecesOf(module, call)) {
        if (symbol.empty() && piece.is(ir::Lexeme::Kind::Symbol)) {
            symbol = module.text(piece.range());
        }
    }
    return ir::unescape(symbol.substr(symbol.empty() ? 0 : 1));
}

} // namespace

bool isKernel(const ir::Module& module, OpId op) {
    return module.isFunction(op) && module.body(op) != BlockId::None &&
           !module.text().substr(module[op].name.end).starts_with(" private") &&
           (!module.isGeneric(op) || module.attribute(op, "sym_visibility") != "\"private\"");
}

OpId kernelFunction(const ir::Module& module) {
    for (std::uint32_t op = 0; op < module.opCount(); ++op) {
        if (isKernel(module, OpId{op})) {
            return OpId{op};
        }
    }
    fail("it holds no kernel");
}

bool isLoop(const ir::Module& module, OpId op) {
    return isBetween(kindOf(module, op), Op::For, Op::While);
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
    return module.body(loop, kindOf(module, loop) == Op::While ? 1 : 0);
}

bool runsOncePerProgram(const ir::Module& module, OpId op) {
    for (op = module[op].parent; op != OpId::None && !module.isFunction(op); op = module[op].parent) {
        if (!isLoop(module, op) && kindOf(module, op) != Op::If && kindOf(module, op) != Op::WarpSpecialize) {
            return false;
        }
    }
    return op != OpId::None;
}

OpId terminatorOf(const ir::Module& module, BlockId block) {
    if (module[block].begin == module[block].end) {
        return OpId::None;
    }
    const auto last = static_cast<OpId>(indexOf(module[block].end) - 1);
    return module[last].block == block && isTerminator(kindOf(module, last)) ? last : OpId::None;
}

std::vector<Successor> successorsOf(const ir::Module& module, OpId branch) {
    std::vector<Successor> successors;
    if (module[branch].block == BlockId::None) {
        return successors;
    }
    const std::string_view text = module.text().substr(0, module[branch].locationBegin);
    const auto blocks = module.blocks(module[module[branch].block].region);
    const auto operands = module.operands(branch);
    // The generic form lists all operands first. A condition is the first of its three groups.
    const std::vector<std::int64_t> groups = integersOf(module, branch, "operandSegmentSizes");
    const auto isForLastSuccessor = [&](std::size_t index, std::size_t label, std::size_t nextLabel) {
        if (!module.isGeneric(branch)) {
            return operands[index].text.begin > label && operands[index].text.begin < nextLabel;
        }
        return groups.size() != 3 || (index > 0 && std::cmp_greater(index, groups[1]) == (successors.size() == 2));
    };
    for (std::size_t at = text.find('^', module[branch].name.end); at != std::string_view::npos;) {
        const std::string_view label = text.substr(at, text.find_first_of("(, ]\r\n", at) - at);
        const std::size_t next = text.find('^', at + 1);
        const auto block = std::ranges::find(blocks, label, [&](BlockId it) { return module.text(module[it].label); });
        Successor& successor = successors.emplace_back(block == blocks.end() ? BlockId::None : *block);
        for (std::size_t index = 0; index < operands.size(); ++index) {
            if (isForLastSuccessor(index, at, next)) {
                successor.operands.push_back(operands[index].value);
            }
        }
        at = next;
    }
    return successors;
}

Partitions partitionsOf(const ir::Module& module, OpId op) {
    // The generic form wraps them in an op of their own, in the second region.
    const BlockId second = module.body(op, 1);
    const bool isWrapped = second != BlockId::None && module[second].begin != module[second].end &&
                           kindOf(module, module[second].begin) == Op::WarpPartitions;
    const OpId holder = isWrapped ? module[second].begin : op;
    Partitions partitions;
    for (std::size_t region = isWrapped ? 0 : 1; region < module.regions(holder).size(); ++region) {
        partitions.blocks.push_back(module.body(holder, region));
    }
    for (const ir::Operand& operand : module.operands(module.operands(holder).empty() ? op : holder)) {
        partitions.captures.push_back(operand.value);
    }
    return partitions;
}

std::int64_t moduleNumber(const ir::Module& module, std::string_view name, std::int64_t otherwise) {
    const OpId owner = module[kernelFunction(module)].parent;
    return owner == OpId::None ? otherwise : ir::integerAttribute(module, owner, name).value_or(otherwise);
}

BlockId partitionAround(const ir::Module& module, BlockId block) {
    while (block != BlockId::None) {
        const OpId owner = module[module[block].region].op;
        const Op kind = kindOf(module, owner);
        if (kind == Op::WarpPartitions || (kind == Op::WarpSpecialize && block != module.body(owner))) {
            break;
        }
        block = module[owner].block;
    }
    return block;
}

std::optional<std::int64_t> warpsOfPartition(const ir::Module& module, BlockId partition) {
    const ir::RegionId region = module[partition].region;
    const OpId owner = specialisationOf(module, module[region].op);
    if (owner != OpId::None && module.attribute(owner, "partitionNumWarps")) {
        const std::vector<std::int64_t> listed = integersOf(module, owner, "partitionNumWarps");
        const std::vector<BlockId> blocks = partitionsOf(module, owner).blocks;
        const auto index = std::ranges::find(blocks, module.blocks(region).front()) - blocks.begin();
        return index < std::ssize(listed) ? std::optional(listed[static_cast<std::size_t>(index)]) : std::nullopt;
    }
    // `partition0(...) num_warps(4) {`
    const std::string_view before = trim(module.text().substr(0, module[region].text.begin));
    const std::size_t open = before.rfind('(');
    if (open == std::string_view::npos || !before.substr(0, open).ends_with("num_warps")) {
        return std::nullopt;
    }
    return parseNumber<std::int64_t>(before.substr(open + 1, before.size() - open - 2));
}

std::int64_t warpsOf(const ir::Module& module, BlockId block) {
    const BlockId partition = partitionAround(module, block);
    return partition == BlockId::None ? moduleNumber(module, "ttg.num-warps", 4)
                                      : warpsOfPartition(module, partition).value_or(4);
}

std::vector<ValueId> incomingValues(const ir::Module& module, ValueId value) {
    const auto [name, op, block, index] = module[value];
    const bool isArgument = block != BlockId::None;
    const Op kind = kindOf(module, op);
    std::vector<ValueId> values;
    if (isArgument && block != module.blocks(module[block].region).front()) {
        addBranchedWith(module, module[value], values);
    } else if (kind == Op::For && (!isArgument || index > 0)) {
        const std::size_t carried = isArgument ? index - 1 : index;
        values.push_back(module.operand(op, kBoundOperands + carried));
        addYielded(module, op, 0, carried, values);
    } else if (kind == Op::While && block == module.body(op)) {
        values.push_back(module.operand(op, index));
        addYielded(module, op, 1, index, values);
    } else if (kind == Op::While) {
        addYielded(module, op, 0, std::size_t{index} + 1, values);
    } else if (kind == Op::If || kind == Op::ExecuteRegion) {
        addYielded(module, op, 0, index, values);
        addYielded(module, op, 1, index, values);
    } else if (kind == Op::WarpSpecialize && !isArgument) {
        addYielded(module, op, 0, index, values);
    } else if (kind == Op::WarpSpecialize || kind == Op::WarpPartitions) {
        const OpId owner = specialisationOf(module, op);
        const std::vector<ValueId> captures = owner == OpId::None ? values : partitionsOf(module, owner).captures;
        values.push_back(index < captures.size() ? captures[index] : ValueId::None);
    }
    std::erase(values, ValueId::None);
    return values;
}

std::vector<ValueId> outgoingValues(const ir::Module& module, const ir::Use& use) {
    const bool leavesBlock =
        module[use.op].block != BlockId::None && terminatorOf(module, module[use.op].block) == use.op;
    const OpId owner = leavesBlock ? module[use.op].parent : use.op;
    std::vector<ValueId> receivers(module.results(owner).begin(), module.results(owner).end());
    for (std::size_t region = 0; region < module.regions(owner).size(); ++region) {
        std::ranges::copy(module.arguments(module.body(owner, region)), std::back_inserter(receivers));
    }
    const ValueId value = module.operand(use.op, use.operand);
    std::erase_if(receivers,
                  [&](ValueId receiver) { return std::ranges::count(incomingValues(module, receiver), value) == 0; });
    return receivers;
}

Calls::Calls(const ir::Module& module) : m_module(module) {
    std::map<std::string, OpId> functions;
    std::vector<OpId> calls;
    for (const OpId op : module.allOps()) {
        if (kindOf(module, op) == Op::Call) {
            calls.push_back(op);
        } else if (module.isFunction(op) && module.body(op) != BlockId::None) {
            functions.emplace(ir::unescape(module.symbol(op)), op);
        }
    }
    for (const OpId call : calls) {
        if (const auto callee = functions.find(calledSymbol(module, call)); callee != functions.end()) {
            m_callees.emplace(call, callee->second);
            m_calls.emplace(callee->second, call);
        }
    }
}

OpId Calls::calleeOf(OpId call) const {
    const auto found = m_callees.find(call);
    return found == m_callees.end() ? OpId::None : found->second;
}

std::vector<OpId> Calls::callsOf(OpId function) const {
    std::vector<OpId> calls;
    for (auto [at, end] = m_calls.equal_range(function); at != end; ++at) {
        calls.push_back(at->second);
    }
    return calls;
}

std::vector<OpId> Calls::reachableFrom(OpId op) const {
    std::vector<OpId> ops = m_module.nestedOps(op);
    std::set<OpId> seen{op, OpId::None};
    for (std::size_t at = 0; at < ops.size(); ++at) {
        if (const OpId callee = calleeOf(ops[at]); seen.insert(callee).second) {
            std::ranges::copy(m_module.nestedOps(callee), std::back_inserter(ops));
        }
    }
    return ops;
}

std::vector<ValueId> Calls::incomingValues(ValueId value) const {
    const auto [name, op, block, index] = m_module[value];
    std::vector<ValueId> values = triton::incomingValues(m_module, value);
    if (block != BlockId::None && block == m_module.body(op)) {
        for (const OpId call : callsOf(op)) {
            values.push_back(m_module.operand(call, index));
        }
    } else if (const OpId callee = calleeOf(op); callee != OpId::None) {
        addYielded(m_module, callee, 0, index, values);
    }
    std::erase(values, ValueId::None);
    return values;
}

} // namespace kdbg::triton
