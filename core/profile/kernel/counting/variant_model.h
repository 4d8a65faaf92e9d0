#pragma once

#include "core/analysis/calls/kernel_code.h"
#include "core/interpreter/kernel.h"
#include "core/profile/kernel/counting/alignment.h"
#include "core/profile/kernel/counting/arithmetic.h"
#include "core/profile/kernel/counting/requests.h"

namespace kdbg::profile::counting {

class PtxAccesses;

/// `block` is a position in VariantModel::blocks, here and below.
struct GlobalOp {
    ir::OpId op = ir::OpId::None;
    std::size_t block = 0;
    GlobalAccess::Kind kind = GlobalAccess::Kind::Load;
    GlobalAccess::Path path = GlobalAccess::Path::Registers;
    std::uint32_t elementBytes = 1;
    std::uint32_t vectorBytes = 0;
    /// Of its tile.
    std::uint64_t cells = 1;
    /// These are absent for TMA, for IR with no layouts, and for GPUs that are not NVIDIA's.
    std::optional<RequestPlan> plan;
    std::optional<Alignment> alignment;
};

struct SharedOp {
    ir::OpId op = ir::OpId::None;
    std::size_t block = 0;
    bool isStore = false;
    std::uint32_t vectorBytes = 0;
    std::optional<double> conflictWays;
    /// For one execution by all warps of a program.
    std::optional<double> idealWavefronts;
};

struct DotOp {
    ir::OpId op = ir::OpId::None;
    std::size_t block = 0;
    Arithmetic arithmetic;
};

/// Ops that always run together.
struct BlockModel {
    ir::BlockId id = ir::BlockId::None;
    /// Of one run. Only its FLOPs are set.
    Work arithmetic;
    /// How many of its ops the interpreter has to run, and the cells of the floats that they compute.
    std::uint64_t steps = 0;
    std::uint64_t floatCells = 0;
};

/// All that can be told about a variant's cost before its arguments are known. It is immutable.
class VariantModel {
public:
    /// Throws Error if the IR cannot be run.
    VariantModel(const session::Session& session, std::shared_ptr<const analysis::KernelCode> kernelCode);

    const ir::Module& module() const { return code->module; }

    std::shared_ptr<const analysis::KernelCode> code;
    std::vector<BlockModel> blocks;
    std::vector<GlobalOp> globalOps;
    std::vector<SharedOp> sharedOps;
    std::vector<DotOp> dots;
    /// Ops that kdbg does not know, and that may use global memory.
    std::vector<ir::OpId> opaqueOps;
    bool isForCuda = false;

    /// By OpId: the position in `globalOps`, and that of the block whose runs are counted at this op.
    std::vector<std::uint32_t> globalOpAt;
    std::vector<std::uint32_t> blockAt;
    /// What is taken to be unknown instead of being computed: the results of dots and of atomics.
    std::vector<ir::ValueId> supplied;
    /// Follows addresses and control flow, and nothing else.
    std::optional<interpreter::Kernel> kernel;

private:
    void addGlobalOp(const triton::GlobalAccess& access, std::size_t block, const triton::Calls& calls,
                     const PtxAccesses& ptx);
    void prepareKernel(interpreter::Demand demand);
};

} // namespace kdbg::profile::counting
