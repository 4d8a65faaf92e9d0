#pragma once

#include "core/ir/module.h"
#include "core/profile/kernel/work.h"

namespace kdbg::profile::counting {

struct Arithmetic {
    Unit unit = Unit::F32;
    /// For the whole tile. An op in a reduction's combiner counts once for each cell that is reduced.
    double flops = 0;
    /// Set for a dot: the type of its first operand.
    std::optional<tensor::ElementType> operands;
};

/// What one execution of an op computes. Absent for integer ops outside dots, and for casts, comparisons and other ops
/// that only move or choose a float.
std::optional<Arithmetic> arithmeticOf(const ir::Module& module, ir::OpId op);

bool isMatrixProduct(const ir::Module& module, ir::OpId op);

} // namespace kdbg::profile::counting
