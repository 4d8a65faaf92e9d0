#pragma once

#include "core/explain/chain/chain.h"

namespace kdbg::explain {

/// Sets the explanation's cause to the first error of `kdbg check` that the cell's history meets, or else the first
/// warning, and gives the chain a step for it. Findings on the chain's lines that concern other cells become notes.
void findCause(Launches& launches, Chain& chain, Explanation& explanation);

} // namespace kdbg::explain
