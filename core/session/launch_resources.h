#pragma once

#include "core/session/session.h"

namespace kdbg::session {

/// Gives each launch the registers and the local memory that its kernel's cubin states, and sets the kernel's
/// properties `registers` and `local_bytes` to the same. CUPTI's own figures are not the compiler's: it rounds small
/// register counts up, and reports no local memory whatever the size of the stack.
/// A watched or probed launch ran another binary, so it keeps its own count of registers.
void settleLaunchResources(Session& session);

} // namespace kdbg::session
