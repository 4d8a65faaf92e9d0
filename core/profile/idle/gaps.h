#pragma once

#include "core/profile/gpu_run.h"
#include "core/profile/idle/cause.h"

#include <functional>

namespace kdbg::profile {

/// A part of a time in which none of a GPU's streams ran anything. One gap may have several, one after another.
struct IdlePiece : BlamedTime {
    /// The launch that ended the gap.
    LaunchId next{};
    /// Of work on the host: how much of it would have run beside the GPU's work but for an earlier wait, and that wait.
    std::int64_t overlappableNs = 0;
    Blame wait;
};

/// Gives every idle moment of the run a cause, in order of time. Takes time in proportion to its launches and calls.
void explainGaps(const Recording& recording, const GpuRun& run, const std::function<void(const IdlePiece&)>& visit);

/// The piece's site, or where it has none, the launch that ended it.
const analysis::LaunchOrigin& originOf(const Recording& recording, const Blame& blame, LaunchId next);

} // namespace kdbg::profile
