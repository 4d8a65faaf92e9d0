#pragma once

#include "core/interpreter/observer.h"

// Triton lowers a block pointer to `base + sum((offset + range) * stride)` in 64 bits, with a mask that compares the
// same coordinates with the shape. This finds the block pointer's fields again.
namespace kdbg::instrument {

struct LoweredWindow {
    /// A range plus values that are the same in every cell.
    struct Coordinate {
        std::size_t axis = 0;
        std::int64_t start = 0;
        std::vector<ir::ValueId> offsets;
    };
    struct Term {
        Coordinate coordinate;
        /// A stride, which is 1 if it is None; or what the coordinate must be less than.
        ir::ValueId value = ir::ValueId::None;
    };

    ir::ValueId base = ir::ValueId::None;
    std::vector<Term> steps;
    std::vector<Term> limits;
    /// Parts of the mask that are the same in every cell, such as the pipeliner's.
    std::vector<ir::ValueId> predicates;
    triton::Padding padding = triton::Padding::Undefined;

    /// All that at() reads.
    std::vector<ir::ValueId> values() const;
    /// The shape is unknown along an axis that is not checked, since nothing is left of it.
    interpreter::Window at(const interpreter::Moment& moment, const interpreter::Access& access) const;
};

/// Absent unless the op is a load, a store or a copy whose addresses and mask have that form.
std::optional<LoweredWindow> loweredWindowOf(const ir::Module& module, ir::OpId access);

} // namespace kdbg::instrument
