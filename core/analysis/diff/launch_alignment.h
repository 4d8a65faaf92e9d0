#pragma once

#include "core/session/session.h"

#include <span>
#include <utility>
#include <vector>

namespace kdbg::analysis {

/// Pairs the launches that hold these tensors, by the longest common sequence of kernel names, process by process.
/// Between such pairs, launches of different kernels pair up if their tensors have the same names and shapes.
/// The pairs are in the order of A's launches. Autotune trials are left out.
std::vector<std::pair<LaunchId, LaunchId>> alignLaunches(const session::Session& a, std::span<const TensorId> aTensors,
                                                         const session::Session& b, std::span<const TensorId> bTensors);

} // namespace kdbg::analysis
