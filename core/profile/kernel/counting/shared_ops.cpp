#include "core/profile/kernel/counting/shared_ops.h"

#include "core/tensor/codes.h"
#include "core/triton/operands.h"

#include <algorithm>

namespace kdbg::profile::counting {
namespace {

using triton::Field;
using triton::Op;

/// One direction of an op's use of shared memory.
struct SharedSide {
    PtxAccesses::Family family = PtxAccesses::Family::SharedLoad;
    /// Each is None where the IR does not show it.
    ir::ValueId registers = ir::ValueId::None;
    ir::ValueId shared = ir::ValueId::None;
};

std::vector<SharedSide> sharedSidesOf(const ir::Module& module, ir::OpId op) {
    using enum PtxAccesses::Family;
    const ir::ValueId first = module.operand(op, 0);
    const ir::ValueId result = module.results(op).empty() ? ir::ValueId::None : module.results(op).front();
    switch (triton::kindOf(module, op)) {
    case Op::SharedLoad: return {{SharedLoad, result, first}};
    case Op::SharedAlloc:
        return first == ir::ValueId::None ? std::vector<SharedSide>()
                                          : std::vector<SharedSide>{{SharedStore, first, result}};
    case Op::SharedStore: return {{SharedStore, first, triton::Operands(module, op)[Field::Destination]}};
    case Op::AsyncCopy: return {{AsyncCopy, first, triton::Operands(module, op)[Field::Destination]}};
    case Op::ConvertLayout: return {{SharedStore, first}, {SharedLoad, result}};
    case Op::Reduce:
    case Op::Scan:
    case Op::Gather:
    case Op::Histogram:
    case Op::SharedGather:
    case Op::SharedScatter: return {{SharedStore}, {SharedLoad}};
    default: return {};
    }
}

/// What one thread moves, times the warps.
double bytesOfOneLane(const triton::Layout& layout, std::size_t elementBytes) {
    using enum triton::Layout::Level;
    const auto registers = std::size_t{1}
                           << (layout.steps(Register).size() - std::ranges::count(layout.steps(Register), 0U));
    return static_cast<double>(registers * elementBytes * layout.count(Warp) * layout.count(Block));
}

std::optional<SharedOp> sharedOpOf(const ir::Module& module, SharedOp op, const SharedSide& side,
                                   const PtxAccesses& ptx) {
    const PtxAccesses::Group* const group = ptx.find(module.frames(op.op), side.family);
    if (!group && side.shared == ir::ValueId::None) {
        return std::nullopt;
    }
    const auto layoutOf = [&](ir::ValueId value) {
        return value == ir::ValueId::None ? std::nullopt : triton::layoutOf(module, value);
    };
    const triton::Type type = triton::typeOf(module, side.registers);
    const std::size_t elementBytes =
        tensor::bytesOf(side.family == PtxAccesses::Family::AsyncCopy ? type.element : type.held());
    const std::optional<triton::Layout> registers = layoutOf(side.registers);
    op.isStore = side.family != PtxAccesses::Family::SharedLoad;
    op.vectorBytes = group ? *group->widths.rbegin() : 0;
    double idealForEachByte = 0;
    if (group && group->idealWavefronts > 0) {
        op.conflictWays = static_cast<double>(group->wavefronts) / group->idealWavefronts;
        idealForEachByte = static_cast<double>(group->idealWavefronts) / group->bytes;
    } else if (const auto shared = layoutOf(side.shared); registers && shared) {
        if (const auto access = triton::sharedAccess(*registers, *shared, static_cast<int>(8 * elementBytes))) {
            op.vectorBytes = static_cast<std::uint32_t>(access->vectorWidth * elementBytes);
            op.conflictWays = access->bankConflicts + 1;
            idealForEachByte = 1.0 / std::min(op.vectorBytes, 4U);
        }
    }
    if (registers && op.conflictWays) {
        op.idealWavefronts = idealForEachByte * bytesOfOneLane(*registers, elementBytes);
    }
    return op;
}

} // namespace

std::vector<SharedOp> sharedOpsOf(const ir::Module& module, ir::OpId op, std::size_t block, const PtxAccesses& ptx) {
    std::vector<SharedOp> ops;
    for (const SharedSide& side : sharedSidesOf(module, op)) {
        if (const std::optional<SharedOp> one = sharedOpOf(module, {op, block}, side, ptx)) {
            ops.push_back(*one);
        }
    }
    return ops;
}

} // namespace kdbg::profile::counting
