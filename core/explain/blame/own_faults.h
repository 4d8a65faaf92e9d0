#pragma once

#include "core/explain/blame/traces.h"

// Faults of a kernel's own, after which a GPU is free to compute something else than the source says.
namespace kdbg::explain {

/// The checker's errors of such kinds, races first.
std::vector<Finding> findingsThatFreeTheGpu(const session::Session& session, const analysis::RecordedCall& call,
                                            const Progress& progress);

/// Whether data can flow from the finding's op to the parameter at that position. True where that is not known.
bool canAffect(const session::Session& session, const analysis::RecordedCall& call, const Finding& finding,
               std::size_t parameter);

/// The first `tl.assume`, `tl.multiple_of`, `tl.max_contiguous` or `tl.max_constancy` that is false in the program.
std::optional<Finding> brokenPromise(const ProgramTrace& trace);

} // namespace kdbg::explain
