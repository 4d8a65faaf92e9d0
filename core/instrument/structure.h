#pragma once

#include "core/ir/roles.h"
#include "core/ir/types.h"

#include <vector>

// Questions about the shape of Triton's IR that watches and probes have in common.
namespace kdbg::instrument {

/// The bounds and the step come before the initial values of an `scf.for`.
constexpr std::size_t kBoundOperands = 3;

/// A public function with a body.
bool isKernel(const ir::Module& module, ir::OpId op);
/// The first. Throws Error if there is none.
ir::OpId kernelFunction(const ir::Module& module);
/// None if the module does not define it.
ir::OpId calleeOf(const ir::Module& module, ir::OpId call);

/// An attribute of the module around the kernel, such as `ttg.num-warps`.
std::int64_t moduleNumber(const ir::Module& module, std::string_view name, std::int64_t otherwise);
/// Of the partition that holds the block, or else of the kernel.
std::int64_t warpsOf(const ir::Module& module, ir::BlockId block);
bool targetsNvidia(const ir::Module& module);

ir::Role roleOf(const ir::Module& module, ir::OpId op);
bool isLoop(const ir::Module& module, ir::OpId op);
/// From global to shared memory.
bool isCopy(const ir::Module& module, ir::OpId op);
bool isWarpSpecialize(const ir::Module& module, ir::OpId op);
bool waitsForAllDots(const ir::Module& module, ir::OpId op);

/// The innermost loop around the op, or None.
ir::OpId loopAround(const ir::Module& module, ir::OpId op);
int loopDepth(const ir::Module& module, ir::OpId op);
/// The block that runs once a trip.
ir::BlockId loopBody(const ir::Module& module, ir::OpId loop);
/// The partition that holds the block, which sees no value from outside; None for the rest of a function.
ir::BlockId partitionAround(const ir::Module& module, ir::BlockId block);
/// False inside the combiner of a reduction or a scan, which runs once for each pair of elements.
bool runsOncePerProgram(const ir::Module& module, ir::OpId op);

/// The block's last op if that ends it; None where the text leaves an empty yield out.
ir::OpId terminatorOf(const ir::Module& module, ir::BlockId block);
/// Where text goes that is to run first in the block, or last.
std::uint32_t startOf(const ir::Module& module, ir::BlockId block);
std::uint32_t endOf(const ir::Module& module, ir::BlockId block);

/// What a block argument, or the result of a loop or an `if`, can be another name for. Empty for any other value.
std::vector<ir::ValueId> incomingValues(const ir::Module& module, ir::ValueId value);
/// The reverse: the block arguments and results that this use hands the value to.
std::vector<ir::ValueId> outgoingValues(const ir::Module& module, const ir::Use& use);

/// An empty type where the text does not say.
ir::Type typeOrNothing(const ir::Module& module, ir::ValueId value);
/// A pointer, a tensor of them, or a descriptor.
bool isAddress(const ir::Type& type);
/// A block pointer or a descriptor.
bool isWindow(const ir::Type& type);

/// Whether two frames are the same place in the source, whatever their names.
bool isSamePlace(const ir::Frame& first, const ir::Frame& second);
bool isSamePlace(const std::vector<ir::Frame>& first, const std::vector<ir::Frame>& second);

} // namespace kdbg::instrument
