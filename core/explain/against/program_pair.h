#pragma once

#include "core/explain/against/event_pairing.h"
#include "core/explain/trace/cell_flow.h"

namespace kdbg::explain {

/// A program of the session that is explained, and the good session's program that does the same work.
class ProgramPair {
public:
    ProgramPair(FlowPtr ownFlow, FlowPtr goodFlow);

    /// Absent if there is none, or its tile has another shape.
    std::optional<Cell> goodCellOf(Cell cell) const;
    /// The same from the good program's side.
    std::optional<Cell> ownCellOf(Cell goodCell) const;

    /// 0 if they agree, and up to 1 as they differ more. Addresses count from their tensors' first elements.
    double distance(Cell cell, Cell goodCell) const;
    /// For lanes of accesses: whether they touch another element, or only one of them is masked.
    bool differInPlace(Cell lane, Cell goodLane) const;
    /// Whether the good kernel has no statement with the text of the cell's.
    bool isEdited(Cell cell) const;

    FlowPtr own;
    FlowPtr good;
    EventPairing forward;
    EventPairing backward;
};

/// 0 if they do not differ(), and up to 1 as they differ more.
double relativeDistance(const Value& first, const Value& second);

/// Whether `other` has no statement with the text of the one at that place. False where the source is missing.
bool isEdited(const TracedKernel& kernel, const std::optional<SourcePlace>& statement, const TracedKernel& other);

} // namespace kdbg::explain
