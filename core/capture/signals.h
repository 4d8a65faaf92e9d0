#pragma once

#include "core/base/files.h"

#include <csignal>
#include <optional>

namespace kdbg::capture {

/// While this lives, the signals that would end kdbg are queued for it instead, so that it can still save.
/// It must come before any thread.
class SignalQueue {
public:
    struct Signal {
        int number = 0;
        /// A key made the terminal send it to all of its foreground processes, so the target has it already.
        bool fromKeyboard = false;
        /// It tells of kdbg's own children, writes or limits.
        bool isOwn = false;
        /// It was sent by requestPause().
        bool isPauseRequest = false;

        bool isForTarget() const { return !fromKeyboard && !isOwn; }
        /// Batch systems send SIGUSR1 to have a job checkpoint, so it pauses only a capture that began paused.
        bool togglesPause(bool beganPaused) const { return isPauseRequest || (beganPaused && number == SIGUSR1); }
    };

    SignalQueue();
    SignalQueue(const SignalQueue&) = delete;
    SignalQueue& operator=(const SignalQueue&) = delete;
    ~SignalQueue();

    /// The next signal, which may be SIGCHLD, or nothing once the time is up.
    std::optional<Signal> wait(int milliseconds);
    /// For poll().
    int descriptor() const { return m_queue.get(); }
    /// What was blocked before, and so should be in the target.
    const sigset_t& originalMask() const { return m_originalMask; }

private:
    sigset_t m_originalMask{};
    FileDescriptor m_queue;
};

/// Pauses or resumes the capture that another process makes, however that began.
void requestPause(pid_t capture);

} // namespace kdbg::capture
