#pragma once

#include "core/ir/module.h"

#include <optional>
#include <vector>

// What a few ops say in a syntax of their own, which the reader keeps only as text.
namespace kdbg::ir {

/// Of `tt.get_program_id` and its like: 0 to 2, spelled `x`, `y`, `z` or as an attribute.
std::optional<std::size_t> gridAxisOf(const Module& module, OpId op);

struct Successor {
    /// None if the label is not defined.
    BlockId block = BlockId::None;
    /// For the block's arguments.
    std::vector<ValueId> operands;
};

/// Where a branch such as `cf.cond_br` can go, in the order of its text.
std::vector<Successor> successorsOf(const Module& module, OpId branch);

} // namespace kdbg::ir
