#pragma once

#include "core/interpreter/launch.h"
#include "core/session/session.h"

namespace kdbg::analysis {

/// Where a snapshot was on the GPU. Absent for a scalar.
std::optional<std::uint64_t> addressOf(const tensor::Tensor& snapshot);

/// A launch's snapshots by position, for a run that follows addresses and stores nothing. A tensor that the launch
/// changed is therefore stale.
std::vector<interpreter::Input> inputsOf(const session::Session& session, LaunchId launch);

/// In programs: a cluster of blocks is one.
std::optional<Dim3> gridOf(const session::Session& session, LaunchId launch);

} // namespace kdbg::analysis
