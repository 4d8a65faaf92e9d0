#pragma once

#include "core/base/progress.h"

namespace kdbg::cli {

/// From here on, Ctrl+C, SIGTERM and SIGHUP cancel the work and leave no half-written file. Leaves alone a command's
/// own handlers, and signals that the caller has us ignore.
void catchInterrupts();

/// For long work. On a terminal it keeps a line on stderr, which goes when its last copy does, so let it go before
/// printing. It calls catchInterrupts().
Progress terminalProgress();

/// Ends the process as such a signal would have, if one came, so that a calling shell loop stops too.
void endIfInterrupted();

} // namespace kdbg::cli
