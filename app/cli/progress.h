#pragma once

#include "core/base/progress.h"

namespace kdbg::cli {

/// For long work. On a terminal it keeps a line on stderr, which goes when its last copy does, so let it go before
/// printing. Ctrl+C, SIGTERM and SIGHUP cancel through it, which lets half-written files be removed.
Progress terminalProgress();

/// Ends the process as such a signal would have, if one came, so that a calling shell loop stops too.
void endIfInterrupted();

} // namespace kdbg::cli
