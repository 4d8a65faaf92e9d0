#pragma once

#include "core/interpreter/values/float_kernels.h"
#include "core/interpreter/values/tile.h"
#include "core/triton/attributes.h"

namespace kdbg::interpreter {

/// A dot, or a batch of them, and how the GPU computes it.
struct Product {
    std::size_t batches = 1;
    ProductShape shape;
    ElementType operands = ElementType::F32;
    ElementType sums = ElementType::F32;
    triton::Precision precision = triton::Precision::Ieee;
};

/// `left * right + addend`. The operands must be dense.
Tile multiplyMatrices(const Product& product, Tile left, Tile right, const Tile& addend);

} // namespace kdbg::interpreter
