#pragma once

#include "core/analysis/code/ir_index.h"
#include "core/instrument/windows/walk.h"

namespace kdbg::analysis {

struct WindowQuery {
    KernelId kernel{};
    /// Its snapshot gives the arguments and its setup the grid. Absent means the kernel's first that has either.
    std::optional<LaunchId> launch;
    /// A glob.
    std::optional<std::string> function;
    /// What is given here goes before what the session knows.
    instrument::WalkRequest walk;
    /// For a pointer parameter, the tensor that it points to, where that has another name.
    std::map<std::string, TensorId, std::less<>> tensors;
};

/// Where one access through a block pointer or a descriptor goes, iteration by iteration.
struct WindowTrack {
    /// A watch does not record Access, WindowPath::checked or WindowPath::padding.
    instrument::WindowPath path;
    std::optional<DocumentId> document;
    std::string function;
    OpRef op;
    std::uint32_t line = 0;
    /// The access's own.
    std::optional<ir::Frame> source;
    std::optional<LaunchId> launch;
    Dim3 program{};
    /// From a watch, one for each step. Empty where the path was worked out from the IR.
    std::vector<TensorId> tiles;
    /// What the window moves over, if the session has it.
    std::optional<TensorId> parent;

    bool isRecorded() const { return !tiles.empty(); }
    std::optional<std::int64_t> cellsOutside(std::size_t step) const;
    /// The first step with a cell out of bounds.
    std::optional<std::size_t> firstOutside() const;
    /// "pk: load of 64x64xf16 at kernels.py:65".
    std::string title() const;
    /// What becomes of the step's cells that are out of bounds, in a sentence. Empty if it is not known to have any.
    std::string verdict(std::size_t step) const;
};

struct KernelWindows {
    /// The recorded ones first.
    std::vector<WindowTrack> tracks;
    std::vector<instrument::WalkInput> inputs;
    std::vector<std::string> accepted;
    std::vector<std::string> notes;
};

KernelWindows windowsOf(const IrIndex& index, const WindowQuery& query, const Progress& progress = {});

} // namespace kdbg::analysis
