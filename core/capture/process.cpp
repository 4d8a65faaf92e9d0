#include "core/capture/process.h"

#include "collectors/spool/format.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kdbg::capture {

std::vector<char*> pointersTo(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) {
        pointers.push_back(word.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

Pipe::Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        failWithErrno("a pipe", "create");
    }
    readEnd = FileDescriptor(ends[0]);
    writeEnd = FileDescriptor(ends[1]);
}

bool writeAll(int descriptor, std::string_view data) {
    while (!data.empty()) {
        const ssize_t count = write(descriptor, data.data(), data.size());
        if (count >= 0) {
            data.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) {
            pollfd room{descriptor, POLLOUT, 0};
            poll(&room, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::string readAll(int descriptor) {
    std::string data;
    std::array<char, 1 << 14> buffer{};
    for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
        count = read(descriptor, buffer.data(), buffer.size());
        data.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    return data;
}

pid_t startProcess(const std::vector<std::string>& command, const Environment& environment, int output, int error,
                   const sigset_t& blockedSignals, int input) {
    std::vector<std::string> words = command;
    std::vector<std::string> variables;
    for (const auto& [name, value] : environment) {
        variables.push_back(fmt::format("{}={}", name, value));
    }
    const std::vector<char*> arguments = pointersTo(words);
    const std::vector<char*> assignments = pointersTo(variables);

    Pipe failure;
    const pid_t child = fork();
    if (child == 0) {
        dup2(input, STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        dup2(error, STDERR_FILENO);
        sigprocmask(SIG_SETMASK, &blockedSignals, nullptr);
        execvpe(arguments[0], arguments.data(), assignments.data());
        const int cause = errno;
        writeAll(failure.writeEnd.get(), spool::bytesOf(cause));
        _exit(127);
    }
    if (child < 0) {
        failWithErrno(printable(command[0]), "run");
    }
    failure.writeEnd = FileDescriptor();
    if (const std::string cause = readAll(failure.readEnd.get()); cause.size() == sizeof(int)) {
        exitStatusOf(child, true);
        std::memcpy(&errno, cause.data(), sizeof(int));
        failWithErrno(printable(command[0]), "run");
    }
    return child;
}

std::optional<int> exitStatusOf(pid_t process, bool block) {
    int status = 0;
    pid_t ended = -1;
    do {
        ended = waitpid(process, &status, block ? 0 : WNOHANG);
    } while (ended < 0 && errno == EINTR);
    if (ended <= 0) {
        return std::nullopt;
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::optional<std::string> outputOf(const std::vector<std::string>& command) {
    try {
        Pipe output;
        const FileDescriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
        // What is blocked stays so: a Ctrl+C that is meant for the target must not stop a tool of ours.
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
        const pid_t child = startProcess(command, currentEnvironment(), output.writeEnd.get(), nowhere.get(), blocked);
        output.writeEnd = FileDescriptor();
        std::string text = readAll(output.readEnd.get());
        return exitStatusOf(child, true) == 0 ? std::optional(std::move(text)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<std::filesystem::path> findProgram(std::string_view name) {
    const char* folders = std::getenv("PATH");
    for (std::string_view rest = folders ? folders : ""; !rest.empty();) {
        const std::string_view folder = rest.substr(0, rest.find(':'));
        rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
        std::filesystem::path path = std::filesystem::path(folder) / name;
        if (!folder.empty() && access(path.c_str(), X_OK) == 0) {
            return path;
        }
    }
    return std::nullopt;
}

} // namespace kdbg::capture
