#pragma once

#include "core/ir/module.h"

#include <map>
#include <vector>

// How control and values move through Triton's IR.
namespace kdbg::triton {

/// The bounds and the step come before the initial values of an `scf.for`.
constexpr std::size_t kBoundOperands = 3;

/// A public function with a body.
bool isKernel(const ir::Module& module, ir::OpId op);
/// The first. Throws Error if there is none.
ir::OpId kernelFunction(const ir::Module& module);

bool isLoop(const ir::Module& module, ir::OpId op);
/// The innermost loop around the op, or None.
ir::OpId loopAround(const ir::Module& module, ir::OpId op);
int loopDepth(const ir::Module& module, ir::OpId op);
/// The block that runs once a trip.
ir::BlockId loopBody(const ir::Module& module, ir::OpId loop);
/// False inside the combiner of a reduction or a scan, which runs once for each pair of elements.
bool runsOncePerProgram(const ir::Module& module, ir::OpId op);

/// The block's last op if that ends it; None where the text leaves an empty yield out.
ir::OpId terminatorOf(const ir::Module& module, ir::BlockId block);

struct Successor {
    /// None if the label is not defined.
    ir::BlockId block = ir::BlockId::None;
    /// For the block's arguments.
    std::vector<ir::ValueId> operands;
};

/// Where a branch such as `cf.cond_br` can go, in the order of its text.
std::vector<Successor> successorsOf(const ir::Module& module, ir::OpId branch);

/// The partitions of a `ttg.warp_specialize` without its default region, and the values that each is given.
struct Partitions {
    std::vector<ir::BlockId> blocks;
    std::vector<ir::ValueId> captures;
};
Partitions partitionsOf(const ir::Module& module, ir::OpId op);

/// An attribute of the module around the kernel, such as `ttg.num-warps`.
std::int64_t moduleNumber(const ir::Module& module, std::string_view name, std::int64_t otherwise);
/// The partition that holds the block, which sees no value from outside; None for the rest of a function.
ir::BlockId partitionAround(const ir::Module& module, ir::BlockId block);
/// Absent where the text does not say.
std::optional<std::int64_t> warpsOfPartition(const ir::Module& module, ir::BlockId partition);
/// Of the partition that holds the block, or else of the kernel.
std::int64_t warpsOf(const ir::Module& module, ir::BlockId block);

/// What a block's argument, or the result of an op that holds blocks, can be another name for within its function.
/// Empty for any other value.
std::vector<ir::ValueId> incomingValues(const ir::Module& module, ir::ValueId value);
/// The reverse, for loops and branches: the block arguments and results that this use hands the value to.
std::vector<ir::ValueId> outgoingValues(const ir::Module& module, const ir::Use& use);

/// Which function calls which.
class Calls {
public:
    explicit Calls(const ir::Module& module);

    /// None if the module gives it no body.
    ir::OpId calleeOf(ir::OpId call) const;
    std::vector<ir::OpId> callsOf(ir::OpId function) const;
    /// The ops inside this one, and inside each function that those can reach.
    std::vector<ir::OpId> reachableFrom(ir::OpId op) const;
    /// As the function of that name, but also into calls and out of them.
    std::vector<ir::ValueId> incomingValues(ir::ValueId value) const;

private:
    const ir::Module& m_module;
    std::map<ir::OpId, ir::OpId> m_callees;
    std::multimap<ir::OpId, ir::OpId> m_calls;
};

} // namespace kdbg::triton
