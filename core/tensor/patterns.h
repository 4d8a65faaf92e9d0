#pragma once

#include "core/tensor/compare.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kdbg::tensor {

enum class PatternKind {
    WholeTile,
    LastPartialTile,
    Transpose,
    ConstantFactor,
    ReversedBitOrder,
    Zeros,
    WholeRows,
    WholeColumns
};

/// As in JSON: "whole_tile", "last_partial_tile" and so on.
std::string_view nameOf(PatternKind kind);

/// Something that holds for all the mismatches.
struct Pattern {
    PatternKind kind = PatternKind::WholeTile;
    std::string description;
    /// For tiles, one number an axis: the tile's shape, and the first wrong tile's place in the grid of tiles.
    /// A single number each if the tiles are runs of the flattened tensor.
    Shape tileShape;
    Shape tile;
    std::optional<double> factor;
};

/// Patterns in the values come first, then those in the places. `tileShape` is the kernel's own tile, over the last
/// axes, where that is known; otherwise it is worked out from the mismatches.
std::vector<Pattern> findPatterns(const Tensor& a, const Tensor& b, const Comparison& comparison,
                                  const Shape& tileShape = {}, const Progress& progress = {});

/// Whether A is B with its last two axes swapped. For tensors of different shapes, which compare() refuses.
bool isTransposeOf(const Tensor& a, const Tensor& b, const CompareOptions& options = {}, const Progress& progress = {});

} // namespace kdbg::tensor
