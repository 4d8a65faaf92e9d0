#pragma once

#include "core/profile/kernel/counting/tally.h"

namespace kdbg::profile::counting {

/// What all programs of a launch do.
struct LaunchCounts {
    /// As in the VariantModel.
    std::vector<BlockCounts> blocks;
    std::vector<AccessCounts> accesses;
    std::map<ir::ValueId, std::uint64_t> loadedBits;
    std::uint64_t bytesRead = 0;
    std::uint64_t bytesWritten = 0;
    /// Some bytes may have been counted twice.
    bool bytesAreBound = false;
    /// Some addresses are unknown, and so is the size of their tensor.
    bool bytesAreUnknown = false;
    std::uint64_t programs = 0;
    /// Fewer than `programs` if the counts are scaled from a sample.
    std::uint64_t programsRun = 0;
};

/// Runs all programs if that takes about `effortNs` or less, and otherwise a sample. Throws Error if a run cannot end.
LaunchCounts countLaunch(const VariantModel& model, const analysis::RecordedCall& call, double effortNs,
                         const Progress& progress = {});

} // namespace kdbg::profile::counting
