#include "core/profile/kernel/counting/variant_model.h"

#include "core/ir/types.h"
#include "core/profile/kernel/counting/banks.h"
#include "core/profile/kernel/counting/shared_ops.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"
#include "core/triton/attributes.h"
#include "core/triton/operands.h"

#include <algorithm>

namespace kdbg::profile::counting {
namespace {

using triton::Op;
using triton::Role;

bool isInCombiner(const ir::Module& module, ir::OpId op) {
    return isBetween(triton::kindOf(module, module[op].parent), Op::Reduce, Op::MapElementwise) ||
           (module[op].parent != ir::OpId::None && isInCombiner(module, module[op].parent));
}

GlobalAccess::Path pathOf(const ir::Module& module, const triton::GlobalAccess& access) {
    const Role role = triton::roleOf(module, access.op);
    if (role == Role::TmaLoad || role == Role::TmaStore ||
        triton::typeOf(module, access.address).kind == triton::Type::Kind::Descriptor) {
        return GlobalAccess::Path::Tma;
    }
    return role == Role::AsyncCopy ? GlobalAccess::Path::AsyncCopy : GlobalAccess::Path::Registers;
}

PtxAccesses::Family ptxFamilyOf(const GlobalOp& op) {
    return op.path == GlobalAccess::Path::AsyncCopy ? PtxAccesses::Family::AsyncCopy
                                                    : static_cast<PtxAccesses::Family>(op.kind);
}

/// A copy's vectors have to be whole in shared memory too. Only sums of floats can be atomic a vector at a time: from
/// Hopper on, and before that in pairs of 16 bits.
std::uint32_t widestBytesOf(const ir::Module& module, const GlobalOp& op, const triton::Layout& layout,
                            std::int64_t capability) {
    if (op.path == GlobalAccess::Path::AsyncCopy) {
        const auto shared = triton::layoutOf(module, triton::Operands(module, op.op)[triton::Field::Destination]);
        const auto access =
            shared ? triton::sharedAccess(layout, *shared, static_cast<int>(8 * op.elementBytes)) : std::nullopt;
        return access ? access->vectorWidth * op.elementBytes : kWidestVectorBytes;
    }
    if (op.kind != GlobalAccess::Kind::Atomic) {
        return kWidestVectorBytes;
    }
    const bool isFloatSum = triton::kindOf(module, op.op) == Op::AtomicUpdate &&
                            triton::updateOf(module, op.op) == triton::Update::AddF && op.elementBytes <= 4;
    if (!isFloatSum) {
        return op.elementBytes;
    }
    return capability >= 90 ? kWidestVectorBytes : 4;
}

/// The compiler's rules predict it, and the PTX has the last word. Ops that share a place in the source may differ.
std::uint32_t vectorBytesOf(const GlobalOp& op, const triton::Layout& layout, std::uint32_t widest,
                            const PtxAccesses::Group* inPtx) {
    const std::size_t axis = layout.axesFastestFirst().front();
    const std::vector<std::int64_t> widths = op.alignment->widths();
    const auto proven = std::min<std::int64_t>(axis < widths.size() ? widths[axis] : 1, layout.vectorWidth(axis));
    const auto predicted = static_cast<std::uint32_t>(std::min<std::int64_t>(proven * op.elementBytes, widest));
    if (!inPtx) {
        return std::max(predicted, op.elementBytes);
    }
    const auto wide = inPtx->widths.lower_bound(predicted);
    return std::max(wide == inPtx->widths.end() ? *inPtx->widths.rbegin() : *wide, op.elementBytes);
}

/// ptxas makes one of a thread's loads that are known to have the same address, unless they have a mask. Returns the
/// bits of a cell's index that leave its address as it is.
triton::Layout::Cell mergedBitsOf(const ir::Module& module, const GlobalOp& op, const triton::GlobalAccess& access,
                                  const triton::Layout& layout) {
    if (triton::kindOf(module, op.op) != Op::Load || access.mask != ir::ValueId::None ||
        ir::flagAttribute(module, op.op, "isVolatile")) {
        return 0;
    }
    const std::vector<AxisFacts> axes = op.alignment->pointerFacts();
    triton::Layout::Cell bits = 0;
    for (std::size_t axis = 0; axis < std::min(axes.size(), layout.shape().size()); ++axis) {
        const auto equal = static_cast<triton::Layout::Cell>(std::min(axes[axis].constancy, layout.shape()[axis]));
        bits |= (equal - 1) << triton::indexBitsOf(std::span(layout.shape()).subspan(axis + 1));
    }
    return bits;
}

bool fitsABlock(const triton::Layout& layout) {
    using enum triton::Layout::Level;
    // In the largest cluster.
    constexpr std::uint32_t kMostWarps = 16 * 32;
    return layout.count(Lane) == kWarpLanes && layout.count(Warp) * layout.count(Block) <= kMostWarps;
}

/// Such as 90. 0 for another maker's GPU, and for IR with no target.
std::int64_t capabilityOf(const ir::Module& module, ir::OpId function) {
    const std::string target = ir::unescape(triton::moduleAttribute(module, function, "target").value_or(""));
    constexpr std::string_view kCuda = "cuda:";
    return target.starts_with(kCuda) ? ir::parseInteger(std::string_view(target).substr(kCuda.size())).value_or(0) : 0;
}

PtxAccesses ptxAccessesOf(const session::Session& session, KernelId kernel) {
    const std::optional<DocumentId> ptx = session.documentOf(kernel, ir::Stage::Ptx);
    return ptx ? PtxAccesses(*ir::listingOf(session[*ptx].content, ir::Stage::Ptx)) : PtxAccesses();
}

} // namespace

VariantModel::VariantModel(const session::Session& session, std::shared_ptr<const analysis::KernelCode> kernelCode)
    : code(std::move(kernelCode)), isForCuda(capabilityOf(code->module, code->function) > 0),
      globalOpAt(code->module.opCount()), blockAt(code->module.opCount()) {
    const ir::Module& ir = code->module;
    const triton::Calls calls(ir);
    const PtxAccesses ptx = isForCuda ? ptxAccessesOf(session, code->kernel) : PtxAccesses();
    interpreter::Demand demand;
    std::map<ir::BlockId, std::size_t> places;
    const auto blockOf = [&](ir::OpId op) {
        while (isInCombiner(ir, op)) {
            op = ir[op].parent;
        }
        const auto [entry, isNew] = places.try_emplace(ir[op].block, blocks.size());
        if (isNew) {
            blockAt[indexOf(op)] = static_cast<std::uint32_t>(blocks.size());
            blocks.push_back({ir[op].block});
            demand.visits.push_back(op);
        }
        return entry->second;
    };
    for (const ir::OpId op : calls.reachableFrom(code->function)) {
        if (triton::isLoop(ir, op)) {
            blockOf(op);
        }
        if (const std::optional<Arithmetic> arithmetic = arithmeticOf(ir, op)) {
            const std::size_t block = blockOf(op);
            blocks[block].arithmetic[arithmetic->unit] += arithmetic->flops;
            if (arithmetic->operands) {
                dots.push_back({op, block, *arithmetic});
                std::ranges::copy(ir.results(op), std::back_inserter(supplied));
            }
        }
        for (SharedOp& shared : isForCuda ? sharedOpsOf(ir, op, 0, ptx) : std::vector<SharedOp>()) {
            shared.block = blockOf(op);
            sharedOps.push_back(shared);
        }
    }
    for (const triton::GlobalAccess& access : code->accesses) {
        if (triton::kindOf(ir, access.op) == Op::Unknown) {
            opaqueOps.push_back(access.op);
        } else if (triton::roleOf(ir, access.op) != Role::Prefetch) {
            addGlobalOp(access, blockOf(access.op), calls, ptx);
        }
    }
    prepareKernel(std::move(demand));
}

void VariantModel::addGlobalOp(const triton::GlobalAccess& access, std::size_t block, const triton::Calls& calls,
                               const PtxAccesses& ptx) {
    using enum GlobalAccess::Kind;
    const ir::Module& ir = code->module;
    const triton::Type type = triton::typeOf(ir, access.address);
    globalOpAt[indexOf(access.op)] = static_cast<std::uint32_t>(globalOps.size());
    GlobalOp& op = globalOps.emplace_back(access.op, block, access.writes ? Store : Load, pathOf(ir, access));
    op.elementBytes = static_cast<std::uint32_t>(tensor::bytesOf(type.element));
    op.cells = tensor::checkedCellCount(type.shape).value_or(1);
    if (access.isAtomic) {
        op.kind = Atomic;
        std::ranges::copy(ir.results(op.op), std::back_inserter(supplied));
    }
    if (!isForCuda || op.path == GlobalAccess::Path::Tma || type.kind != triton::Type::Kind::Pointers) {
        return;
    }
    const std::optional<triton::Layout> layout = type.shape.empty()
                                                     ? RequestPlan::scalarLayout(triton::warpsOf(ir, ir[op.op].block))
                                                     : triton::layoutOf(ir, access.address);
    if (layout && fitsABlock(*layout)) {
        op.alignment.emplace(ir, calls, access.address, access.mask);
        op.vectorBytes = vectorBytesOf(op, *layout, widestBytesOf(ir, op, *layout, capabilityOf(ir, op.op)),
                                       ptx.find(ir.frames(op.op), ptxFamilyOf(op)));
        op.plan.emplace(*layout, RequestPlan::Instruction{op.kind, op.path, op.vectorBytes / op.elementBytes,
                                                          op.elementBytes, mergedBitsOf(ir, op, access, *layout)});
    }
}

void VariantModel::prepareKernel(interpreter::Demand demand) {
    const ir::Module& ir = code->module;
    std::ranges::sort(supplied);
    demand.supplied = supplied;
    std::ranges::transform(globalOps, std::back_inserter(demand.accesses), &GlobalOp::op);
    const interpreter::Slice slice(ir, triton::Calls(ir), code->function, demand);
    std::ranges::copy_if(supplied, std::back_inserter(demand.values), [&](ir::ValueId it) { return slice.has(it); });
    // What the integers that it loads are multiples of decides whether a hint would be true.
    for (const GlobalOp& op : globalOps) {
        std::ranges::copy_if(op.alignment ? op.alignment->unknowns() : std::vector<ir::ValueId>(),
                             std::back_inserter(demand.values), [&](ir::ValueId it) { return !ir[it].isArgument(); });
    }
    kernel.emplace(ir, code->function, demand);
    for (BlockModel& block : blocks) {
        for (const ir::OpId op : ir.ops(block.id)) {
            if (kernel->slice().runs(op)) {
                const triton::Type type =
                    triton::typeOf(ir, ir.results(op).empty() ? ir::ValueId::None : ir.results(op)[0]);
                const bool computesFloats =
                    kernel->slice().movesData(op) && ir.regions(op).empty() && tensor::isFloat(type.held());
                ++block.steps;
                block.floatCells += computesFloats ? tensor::checkedCellCount(type.shape).value_or(0) : 0;
            }
        }
    }
}

} // namespace kdbg::profile::counting
