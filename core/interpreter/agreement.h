#pragma once

#include "core/interpreter/memory.h"
#include "core/tensor/compare.h"

// What a run left in memory, as tensors and beside what a GPU left.
namespace kdbg::interpreter {

struct AgreementOptions {
    /// Allowed besides each cell's own error.
    tensor::Tolerance tolerance;
    /// The memory of the run that computed the reference, if one did. Its errors and marks count too.
    const Memory* computedIn = nullptr;
    /// Only some programs ran, so cells that they did not store are left out.
    bool isPartial = false;
};

struct Agreement {
    /// A is the run's and B the reference. A mismatch is further off than its error allows, and is not undefined.
    tensor::Comparison comparison;
    /// What the first mismatch was allowed.
    double allowed = 0;
    /// Cells that are not the same as the reference's, however slightly.
    std::uint64_t unequal = 0;
    /// Cells that the IR leaves undefined, and in which the reference has another value.
    std::uint64_t undefined = 0;
    /// Cells that differ widely, but whose error is wider still: the computation amplifies rounding too much to judge.
    std::uint64_t unjudged = 0;
    /// The median error of the cells that have one, relative to the size of the values around them.
    double typicalError = 0;
    /// None if cells are only unknown in the reference.
    Mark whyUnknown = Mark::None;
    Mark whyUndefined = Mark::None;
};

/// Compares the memory at `address`, laid out as `reference` is, with that tensor.
Agreement compareMemory(const Memory& memory, std::uint64_t address, const tensor::Tensor& reference,
                        const AgreementOptions& options = {}, const Progress& progress = {});

/// The memory at `address`, laid out as `like` is. Unknown cells are missing.
tensor::Tensor tensorAt(const Memory& memory, std::uint64_t address, const tensor::Tensor& like);
tensor::Tensor tensorOf(const Tile& tile, ElementType element, const Extent& extent);

} // namespace kdbg::interpreter
