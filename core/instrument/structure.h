#pragma once

#include "core/ir/types.h"

#include <vector>

// Questions about a module's text, types and locations that watches and probes have in common.
namespace kdbg::instrument {

bool targetsNvidia(const ir::Module& module);

/// Where text goes that is to run first in the block, or last.
std::uint32_t startOf(const ir::Module& module, ir::BlockId block);
std::uint32_t endOf(const ir::Module& module, ir::BlockId block);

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
