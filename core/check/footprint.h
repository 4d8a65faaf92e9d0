#pragma once

#include "core/base/progress.h"
#include "core/session/calls.h"
#include "core/session/session.h"

namespace kdbg::check {

/// Where the access that a finding is about lands, in the program and the iteration that it names.
struct Footprint {
    struct Cell {
        /// In elements from the tensor's first. It may lie outside the tensor, or between the elements of a view.
        std::int64_t offset = 0;
        bool isOffending = false;

        auto operator<=>(const Cell&) const = default;
    };

    /// The tensor that its pointer came from.
    session::Argument tensor;
    /// That tensor's values before the launch, if they were kept.
    std::optional<TensorId> values;
    bool isStore = false;
    /// Sorted, each once. For `unwritten`, the offending ones are the first of the cells that nothing stores.
    std::vector<Cell> cells;
    /// The other access of a race or of a missing barrier, as offsets in the same tensor.
    std::vector<std::int64_t> otherCells;
};

/// Absent if the finding is not about an access.
std::optional<Footprint> footprintOf(const session::Session& session, const Finding& finding,
                                     const Progress& progress = {});

} // namespace kdbg::check
