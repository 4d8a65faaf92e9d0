#include "core/base/isolation.h"

#include "core/base/error.h"
#include "core/base/files.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kdbg {
namespace {

// An answer ends in one of these, and counts only if the child then exits in good order.
constexpr char kResult = 'R';
constexpr char kError = 'E';

void confine(const IsolationLimits& limits) {
    for (const int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM}) {
        std::signal(signal, SIG_DFL);
    }
    alarm(limits.seconds);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    const rlimit none{0, 0};
    setrlimit(RLIMIT_CORE, &none);
    rlimit memory{};
    if (std::uint64_t pages = 0; std::ifstream("/proc/self/statm") >> pages && getrlimit(RLIMIT_AS, &memory) == 0) {
        const std::uint64_t used = pages * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
        memory.rlim_cur = std::min<rlim_t>(memory.rlim_cur, used + limits.bytes);
        setrlimit(RLIMIT_AS, &memory);
    }
}

std::string answerOf(const std::function<std::string()>& work) {
    try {
        return work() + kResult;
    } catch (const Error& error) {
        return std::string(error.what()) + kError;
    }
}

[[noreturn]] void runChild(const std::function<std::string()>& work, const IsolationLimits& limits, int pipe) {
    try {
        confine(limits);
        const std::string answer = answerOf(work);
        std::FILE* out = fdopen(pipe, "w");
        _exit(out && std::fwrite(answer.data(), answer.size(), 1, out) == 1 && std::fclose(out) == 0 ? 0 : 1);
    } catch (...) {
        _exit(1);
    }
}

std::string readAll(const FileDescriptor& pipe) {
    std::string data;
    std::array<char, 1 << 16> buffer{};
    for (ssize_t count = 0;
         (count = read(pipe.get(), buffer.data(), buffer.size())) > 0 || (count < 0 && errno == EINTR);) {
        data.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    return data;
}

/// Leaves no process behind, however the reading of its answer ends.
class Child {
public:
    explicit Child(pid_t pid) : m_pid(pid) {}
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() {
        if (m_pid > 0) {
            kill(m_pid, SIGKILL);
            succeeded();
        }
    }

    /// Waits for its end. A program that was started with SIGCHLD ignored is not told how that came.
    bool succeeded() {
        int status = 0;
        while (waitpid(m_pid, &status, 0) < 0 && errno == EINTR) {
        }
        m_pid = 0;
        return status == 0;
    }

private:
    pid_t m_pid;
};

} // namespace

std::optional<std::string> runIsolated(const std::function<std::string()>& work, const IsolationLimits& limits) {
    constexpr std::string_view kName = "a child process";
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        failWithErrno(kName, "start");
    }
    const FileDescriptor reading(ends[0]);
    std::optional<FileDescriptor> writing(ends[1]);
    const pid_t pid = fork();
    if (pid < 0) {
        failWithErrno(kName, "start");
    }
    if (pid == 0) {
        runChild(work, limits, ends[1]);
    }
    Child child(pid);
    writing.reset();
    std::string answer = readAll(reading);
    if (!child.succeeded() || answer.empty()) {
        return std::nullopt;
    }
    const char kind = answer.back();
    answer.pop_back();
    if (kind == kError) {
        throw Error(answer);
    }
    return answer;
}

} // namespace kdbg
