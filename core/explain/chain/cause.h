#pragma once

#include "core/explain/chain/chain.h"

namespace kdbg::explain {

/// The error or warning of `kdbg check` that the cell's history meets first. The chain gets a step for it. `unwritten`
/// is the cell itself, if no store reaches it.
std::optional<Finding> findCause(Launches& launches, Chain& chain, const std::optional<Location>& unwritten);

} // namespace kdbg::explain
