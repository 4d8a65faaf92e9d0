#pragma once

#include "core/instrument/kernel_source.h"

namespace kdbg::instrument {

/// One statement's assignment to one variable, in KernelIr::earliest().
struct Assignment {
    /// The variable's name, and the file and the first line of the statement.
    ir::Frame statement;
    std::uint32_t lastLine = 0;
    /// The last op that computes it, and that op's frame in the statement.
    ir::OpId last = ir::OpId::None;
    ir::Frame place;
    /// Null where only the names in the IR are known. For `x = y`, it is the assignment of `y`.
    const PythonAssignment* python = nullptr;
};

/// In source order. They point into `source`.
std::vector<Assignment> assignmentsIn(const KernelIr& kernel, const KernelSource& source);

struct AssignedValues {
    /// In KernelIr::ttgir. There are several where unrolling, inlining or warp specialisation has copied the statement.
    std::vector<ir::ValueId> values;
    /// Why there are none.
    std::string obstacle;
};

AssignedValues valuesOf(const KernelIr& kernel, const KernelSource& source, const Assignment& assignment);

} // namespace kdbg::instrument
