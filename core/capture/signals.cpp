#include "core/capture/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

namespace kdbg::capture {
namespace {

/// Goes with SIGUSR1, which kill() sends without a value.
constexpr int kPauseValue = 0x6b646267;

} // namespace

SignalQueue::SignalQueue() {
    // If our parent ignored this one, the target's exit status would be thrown away.
    std::signal(SIGCHLD, SIG_DFL);
    sigset_t signals;
    sigemptyset(&signals);
    // Batch systems warn of a time limit with SIGUSR1, SIGUSR2, SIGXCPU or SIGURG, or with any that the user chooses.
    for (const int number : {SIGABRT, SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGIO, SIGPIPE, SIGPROF, SIGPWR, SIGQUIT,
                             SIGSTKFLT, SIGTERM, SIGURG, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU, SIGXFSZ}) {
        sigaddset(&signals, number);
    }
    for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
        sigaddset(&signals, number);
    }
    m_queue = FileDescriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!m_queue.isOpen()) {
        failWithErrno("a signal queue", "create");
    }
    sigprocmask(SIG_BLOCK, &signals, &m_originalMask);
}

SignalQueue::~SignalQueue() {
    while (wait(0)) {
    }
    sigprocmask(SIG_SETMASK, &m_originalMask, nullptr);
}

std::optional<SignalQueue::Signal> SignalQueue::wait(int milliseconds) {
    pollfd ready{m_queue.get(), POLLIN, 0};
    signalfd_siginfo signal{};
    if (poll(&ready, 1, milliseconds) <= 0 || read(m_queue.get(), &signal, sizeof signal) <= 0) {
        return std::nullopt;
    }
    const auto number = static_cast<int>(signal.ssi_signo);
    const bool isFromKernel = signal.ssi_code == SI_KERNEL;
    return Signal{.number = number,
                  .fromKeyboard = isFromKernel && (number == SIGINT || number == SIGQUIT),
                  .isOwn = number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ ||
                           (isFromKernel && number == SIGXCPU),
                  .isPauseRequest = number == SIGUSR1 && signal.ssi_code == SI_QUEUE && signal.ssi_int == kPauseValue};
}

void requestPause(pid_t capture) {
    sigqueue(capture, SIGUSR1, {.sival_int = kPauseValue});
}

} // namespace kdbg::capture
