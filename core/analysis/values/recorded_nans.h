#pragma once

#include "core/base/progress.h"
#include "core/session/session.h"

#include <span>

namespace kdbg::analysis {

struct RecordedNans {
    std::vector<Finding> findings;
    /// Tensors of floats that were searched.
    std::uint64_t searched = 0;
    /// Tensors that could hold floats, but whose element type or extent was not recorded.
    std::uint64_t untyped = 0;
};

/// Searches snapshots, watches, prints, and saved and loaded tensors for NaNs. A NaN that a launch wrote to an
/// argument is an error. One that was in an output before the launch, or that a `where` can discard, is not.
RecordedNans findRecordedNans(const session::Session& session, std::span<const TensorId> tensors,
                              const Progress& progress = {});

} // namespace kdbg::analysis
