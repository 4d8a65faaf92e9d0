#pragma once

#include "core/capture/options.h"
#include "core/session/session.h"

#include <functional>

namespace kdbg::capture {

struct Result {
    /// The target's: its exit code, or 128 plus the signal that ended it.
    int status = 0;
    session::Session session;
};

/// Gets each warning, and each change of the pause switch, as it happens.
using Listener = std::function<void(std::string_view message)>;

/// Runs the command with the collectors, and saves the session. Signals sent to this process go on to the target,
/// except those that pause and resume. It forks, so the caller must have no other thread.
///
/// Throws Error if the command cannot be started or the session cannot be saved. The spools then stay for
/// `kdbg import`, as they do if this process is killed.
Result record(const Options& options, const Listener& listener);

} // namespace kdbg::capture
