#pragma once

#include "core/explain/trace/program_trace.h"
#include "core/tensor/cells.h"

namespace kdbg::explain::stepping {

/// Where one access lands in the memory of a tensor, and around it.
struct Footprint {
    /// Where several meet, the later one counts.
    enum class Use : std::uint8_t { None, Masked, Fine, Other, Offending };

    struct Cell {
        /// In elements, from the tensor's first.
        std::int64_t offset = 0;
        Use use = Use::Fine;
    };

    /// Such as "Load from k".
    std::string title;
    /// What Use::Fine and Use::Offending stand for, such as "read" and "outside".
    std::string fineWord;
    std::string offendingWord;
    bool isLoad = false;
    session::Argument tensor;
    std::vector<Cell> cells;
    /// Cells whose address or mask is unknown, and which are therefore not listed.
    std::uint64_t unknown = 0;
    /// What the tensor's memory held before the launch, by offset. Absent for a store, and if it was not kept.
    std::optional<tensor::Cells> memory;
};

/// Of an access's event. Cells that are none of the tensor's elements offend. It leaves `memory` absent.
Footprint footprintAt(const ProgramTrace& trace, EventId id);

/// Of the access that a finding is about. Absent if it is about none.
std::optional<Footprint> footprintOfFinding(const session::Session& session, const Finding& finding,
                                            const Progress& progress = {});

/// Reads a snapshot for Footprint::memory. Absent if it is too large to be worth that.
std::optional<tensor::Cells> memoryOf(const tensor::Tensor& snapshot);

} // namespace kdbg::explain::stepping
