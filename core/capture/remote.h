#pragma once

#include "core/base/files.h"
#include "core/capture/capture.h"
#include "core/capture/signals.h"

namespace kdbg::capture {

/// Another host, reached through the user's own `ssh` with their own configuration.
struct Remote {
    std::string host;
    /// The `kdbg` to run there.
    std::string program = "kdbg";
    /// Where the command runs there. Empty for the home folder.
    std::string folder;
    /// NAME=value.
    std::vector<std::string> environment;
    /// The options of `kdbg capture` that say what to collect.
    std::vector<std::string> options;
};

/// Like record(), on another host. The session comes back through the same connection, and is removed there once it is
/// saved here. Both of the target's outputs appear on our standard error, and it gets no input.
Result recordRemotely(const Options& options, const Remote& remote);

/// The other end of recordRemotely(): signals that arrive on standard input, a byte each.
class RemoteSignals {
public:
    /// Takes standard input for itself, and leaves /dev/null in its place.
    RemoteSignals();

    /// Does not wait. A broken connection comes as one SIGTERM.
    std::optional<SignalQueue::Signal> next();

private:
    FileDescriptor m_input;
};

} // namespace kdbg::capture
