#pragma once

#include "core/explain/blame/traces.h"

// Faults of a kernel's own, after which a GPU is free to compute something else than the source says.
namespace kdbg::explain {

/// The gravest of the checker's findings of such a kind, such as a race.
std::optional<Finding> findingThatFreesTheGpu(const session::Session& session, const analysis::RecordedCall& call,
                                              const Progress& progress);

/// The first `tl.assume`, `tl.multiple_of`, `tl.max_contiguous` or `tl.max_constancy` that is false in the program.
std::optional<Finding> brokenPromise(const ProgramTrace& trace);

} // namespace kdbg::explain
