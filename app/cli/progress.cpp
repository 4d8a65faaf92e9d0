#include "app/cli/progress.h"

#include "core/base/text.h"
#include "core/base/unfinished_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory>
#include <mutex>

#include <unistd.h>

namespace kdbg::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr const char* kClearLine = "\r\033[K";
constexpr std::size_t kLongestTask = 72;

/// 0 until one has come.
std::atomic<int> interruption = 0;

void endAsInterrupted(int /*signal*/) {
    removeUnfinishedFiles();
    std::signal(interruption, SIG_DFL);
    std::raise(interruption);
}

/// Work that reports no progress for a second is ended without its help, as it is by a second Ctrl+C.
void onInterrupt(int signal) {
    if (interruption.exchange(signal) != 0) {
        endAsInterrupted(signal);
    }
    std::signal(SIGALRM, endAsInterrupted);
    alarm(1);
}

class ProgressLine {
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() {
        if (m_isShown) {
            std::fputs(kClearLine, stderr);
        }
    }

    void show(std::string_view task, double fraction) {
        const std::unique_lock lock(m_mutex, std::try_to_lock);
        if (!lock || Clock::now() < m_nextUpdate) {
            return;
        }
        m_nextUpdate = Clock::now() + 100ms;
        m_isShown = true;
        // A line that wrapped could not be cleared.
        fmt::print(stderr, "{}{}: {}", kClearLine, shortened(printable(task), kLongestTask), describe(fraction));
    }

private:
    std::string describe(double fraction) const {
        return fraction == Progress::kUnknown ? fmt::format("{} s", (Clock::now() - m_start) / 1s)
                                              : fmt::format("{:.0f}%", 100 * std::clamp(fraction, 0.0, 1.0));
    }

    std::mutex m_mutex;
    Clock::time_point m_start = Clock::now();
    /// Short work shows nothing.
    Clock::time_point m_nextUpdate = m_start + 400ms;
    bool m_isShown = false;
};

} // namespace

void catchInterrupts() {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction current{};
        if (sigaction(signal, nullptr, &current) == 0 && current.sa_handler == SIG_DFL) {
            std::signal(signal, onInterrupt);
        }
    }
}

Progress terminalProgress() {
    catchInterrupts();
    const auto line = isatty(STDERR_FILENO) ? std::make_shared<ProgressLine>() : nullptr;
    return Progress([line](std::string_view task, double fraction) {
        if (interruption != 0) {
            // Removing a large file may take more than that second.
            alarm(0);
            return false;
        }
        if (line) {
            line->show(task, fraction);
        }
        return true;
    });
}

void endIfInterrupted() {
    if (interruption != 0) {
        endAsInterrupted(interruption);
    }
}

} // namespace kdbg::cli
