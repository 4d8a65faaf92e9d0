#pragma once

#include "core/base/progress.h"
#include "core/ir/position.h"
#include "core/session/session.h"

namespace kdbg::analysis {

/// One execution of a store, or of an atomic, that reaches a cell.
struct CellStore {
    Dim3 program{};
    /// Of the innermost loop round the store, from 0.
    std::optional<std::int64_t> iteration;
    OpRef op;
    std::string opName;
    ir::Stage stage = ir::Stage::Ttir;
    std::uint32_t line = 0;
    std::optional<ir::Frame> source;
    /// The cell's place in the tile that is stored.
    tensor::Shape indexInTile;
    /// Another place in that tile with the same address, unless the op is an atomic.
    std::optional<tensor::Shape> rivalInTile;
    /// Empty if it is sure to run and to have the cell unmasked; otherwise what that depends on.
    std::string doubt;
    /// All the tensor's cells that it writes.
    std::vector<std::uint64_t> cells;
};

struct StoreSearch {
    static constexpr std::size_t kMostListed = 8;
    static constexpr std::size_t kMostPrograms = 4096;

    /// The first few, by program. Those of one program come latest first.
    std::vector<CellStore> stores;
    std::uint64_t count = 0;
    /// Those that make them, up to kMostPrograms.
    std::vector<Dim3> programs;
    /// Why there may be others. Empty if there are none.
    std::string obstacle;
};

/// Whether it is a tensor that a launch was given, so that asking who stored it makes sense.
bool isSnapshotAfterLaunch(const tensor::Tensor& tensor);

/// Works out every program's store addresses from the kernel's Triton IR, its arguments and its grid.
StoreSearch findStores(const session::Session& session, const tensor::Tensor& tensor, const tensor::Shape& index,
                       const Progress& progress = {});

/// A sentence or two: which program and store wrote the cell, or why that cannot be said.
std::string describe(const StoreSearch& search);

} // namespace kdbg::analysis
