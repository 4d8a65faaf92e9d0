#pragma once

#include "core/ir/module.h"

#include <cstdint>
#include <string>
#include <vector>

namespace kdbg::instrument {

struct MovedOp {
    /// The whole module, edited.
    std::string text;
    /// Where the op starts in `text`.
    std::uint32_t offset = 0;
    /// The ops that had to go with it: what it uses, on the way up, and what uses it, on the way down.
    std::vector<ir::OpId> carried;
    /// Such as "moved the load on line 104 before the dot on line 102, with 1 op tied to it".
    std::string description;
    /// What the schedule checker does not see, such as a load that now passes a store. A sentence each.
    std::vector<std::string> warnings;
};

/// Moves `op` to just before `before`, an op of the same block; before the terminator is the block's end. Every value
/// stays defined before its uses, a copy keeps its commit, and each wait's count is changed so that it waits for what
/// it did. Whether the result is safe is for schedule::analyse() to say. Throws Error, saying why, if the op cannot go
/// there.
MovedOp moveOp(const ir::Module& module, ir::OpId op, ir::OpId before);

} // namespace kdbg::instrument
