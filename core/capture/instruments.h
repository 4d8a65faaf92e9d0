#pragma once

#include "core/capture/environment.h"
#include "core/session/session.h"

// What a capture does for --watch and --probe. The Python hook does the rest.
namespace kdbg::capture {

/// Throws Error, naming the option.
void checkInstruments(const Options& options);

/// The KERNEL of each `--watch KERNEL:VALUE`.
std::vector<std::string> watchedKernels(const Options& options);
void addInstrumentVariables(Environment& variables, const Options& options);

/// Warns of the chosen kernels that Triton did not compile, which have no IR to edit.
void explainUninstrumented(session::Session& session, const Options& options);

/// What each edit cost its kernel, a sentence each.
std::vector<std::string> instrumentCosts(const session::Session& session);

} // namespace kdbg::capture
