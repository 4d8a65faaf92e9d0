#pragma once

#include "core/session/session.h"

namespace kdbg::importer::trace {

/// A trace gives correlations only to launches and to the driver calls that issued them. This gives each other range
/// those of the calls that began within it.
///
/// An operator has the calls of its own thread. A user's annotation has those of its whole process, as in a capture,
/// since PyTorch runs the backward pass on a thread of its own.
void inferRangeCorrelations(session::Session& session);

} // namespace kdbg::importer::trace
