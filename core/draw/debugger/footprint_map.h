#pragma once

#include "core/draw/heatmap/plane.h"
#include "core/explain/stepping/footprint.h"
#include "core/tensor/strided_indices.h"

#include <array>

namespace kdbg::draw {

/// A footprint laid flat. Memory is cut into rows of `pitch` elements, so that what lies outside the tensor, or between
/// the elements of a view, has a place too. Its size does not follow the tensor's.
struct FootprintMap {
    using Use = explain::stepping::Footprint::Use;

    /// Some rows and columns of memory, in at most a few hundred blocks each way.
    struct View {
        Window window;
        std::int64_t rows = 0;
        std::int64_t columns = 0;
        /// For each block, the weightiest use of its cells.
        std::vector<Use> uses;
        /// 0 where the tensor has no element. Otherwise from 1 to 255, by a value there if those are known.
        std::vector<std::uint8_t> ground;
    };

    std::shared_ptr<const explain::stepping::Footprint> footprint;
    tensor::StridedIndices indices;
    std::int64_t pitch = 1;
    /// Rows of memory are drawn as columns, so that a transposed matrix has its own shape.
    bool isTransposed = false;
    /// The rows and columns that the tensor reaches over.
    std::int64_t tensorRows = 0;
    std::int64_t tensorColumns = 0;
    /// The tensor with all that lies near it. Cells that lie further off are in its first or last row.
    View whole;
    bool hasFarCells = false;
    /// The access, or its first offending cells if it is spread too widely.
    View close;
    /// Distinct elements, by Use.
    std::array<std::uint64_t, 5> counts{};
    /// The lowest and the highest offset of the offending cells, or else of the unmasked ones, or else of all.
    std::int64_t first = 0;
    std::int64_t last = 0;

    /// "k[3, 17]", or "element 7,200" for one that the tensor does not have.
    std::string nameOf(std::int64_t offset) const;
};

FootprintMap mapOf(std::shared_ptr<const explain::stepping::Footprint> footprint);

} // namespace kdbg::draw
