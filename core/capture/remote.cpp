#include "core/capture/remote.h"

#include "core/base/command_line.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/capture/destination.h"
#include "core/capture/process.h"

#include <algorithm>
#include <random>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace kdbg::capture {
namespace {

// A signal travels as a byte: its number, which is the same wherever CUDA runs, above this. So none is in a word.
constexpr int kFirstSignalByte = 0x80;
constexpr char kPauseByte = 'p';

// The host's lines to us. Others, such as a login script's greeting, are passed over.
constexpr std::string_view kStartedLine = "kdbg-started";
constexpr std::string_view kSessionLine = "kdbg-session ";

/// A word for the remote shell, in which only a leading `~/` has a meaning.
std::string shellPath(const std::string& path) {
    const bool isHome = path == "~" || path.starts_with("~/");
    return isHome ? "\"$HOME\"" + joinCommandLine(std::array{path.substr(1)}) : joinCommandLine(std::array{path});
}

std::string remoteScript(const Options& options, const Remote& remote, const std::string& file) {
    std::string script = remote.folder.empty() ? "" : fmt::format("cd -- {} || exit 2; ", shellPath(remote.folder));
    for (const std::string& assignment : remote.environment) {
        script += fmt::format("export {}; ", joinCommandLine(std::array{assignment}));
    }
    std::string command;
    for (const std::string& word : options.command) {
        command += ' ' + shellPath(word);
    }
    return script + fmt::format("echo; echo {0}; {1} capture --signals-from-input -o {2} {3} --{4} >&2; status=$?; "
                                "if [ -f {2} ]; then echo {5} $(wc -c <{2}); cat {2}; "
                                "case $(cat) in *saved) rm {2};; esac; fi; exit $status",
                                kStartedLine, shellPath(remote.program), file, joinCommandLine(remote.options), command,
                                kSessionLine);
}

/// Finds the session in what the host sends, and writes it as it comes.
class Receiver {
public:
    explicit Receiver(const Options& options) : m_options(options) {}

    void take(std::string_view bytes) {
        for (; !m_bytesLeft && !bytes.empty(); bytes.remove_prefix(1)) {
            if (bytes.front() == '\n') {
                readLine(std::exchange(m_line, {}));
            } else {
                m_line += bytes.front();
            }
        }
        if (m_bytesLeft.value_or(0) > 0) {
            bytes = bytes.substr(0, *m_bytesLeft);
            m_file->write(bytes);
            *m_bytesLeft -= bytes.size();
        }
    }

    void save() { m_file->commit(); }

    bool hasStarted() const { return m_hasStarted; }
    bool isComplete() const { return m_bytesLeft == 0; }

private:
    void readLine(std::string_view line) {
        m_hasStarted = m_hasStarted || line == kStartedLine;
        if (m_hasStarted && line.starts_with(kSessionLine)) {
            m_bytesLeft = parseNumber<std::uint64_t>(trim(line.substr(kSessionLine.size())));
            m_file.emplace(m_options.output, FileKind::Session, overwriteOf(m_options));
        }
    }

    const Options& m_options;
    /// Begun only when the session comes, so that a kdbg that is killed before then leaves no file.
    std::optional<OutputFile> m_file;
    std::string m_line;
    bool m_hasStarted = false;
    std::optional<std::uint64_t> m_bytesLeft;
};

[[noreturn]] void explainFailure(const Remote& remote, const std::string& file, bool hasStarted, int status) {
    const std::string host = printable(remote.host);
    if (!hasStarted) {
        fail("{}: the capture could not be started through ssh, which ended with status {}", host, status);
    }
    if (status == 126 || status == 127) {
        fail("{}: {} cannot be run there; copy build/stage to that host, and name its bin/kdbg with --remote-kdbg",
             host, printable(remote.program));
    }
    fail("{}: no session came back (status {}); if one was saved there, it is {}", host, status, file);
}

} // namespace

Result recordRemotely(const Options& options, const Remote& remote) {
    requireWritablePath(options);
    for (const std::string& assignment : remote.environment) {
        if (const std::size_t equals = assignment.find('='); equals == 0 || equals == std::string::npos) {
            fail("--env: '{}' is not of the form NAME=value", printable(assignment));
        }
    }
    SignalQueue signals;
    Receiver receiver(options);
    const std::string file = fmt::format("kdbg-{:08x}.kdbgsession", std::random_device()());
    // The login shell may be of any kind, so it gets one simple command.
    const std::array<std::string, 3> shell = {"sh", "-c", remoteScript(options, remote, file)};

    Pipe toHost;
    Pipe fromHost;
    // Ctrl+C stays blocked in ssh, which must live on to bring the session back.
    sigset_t blocked = signals.originalMask();
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGQUIT);
    const pid_t ssh = startProcess({"ssh", "-T", "--", remote.host, joinCommandLine(shell)}, currentEnvironment(),
                                   fromHost.writeEnd.get(), STDERR_FILENO, blocked, toHost.readEnd.get());
    fromHost.writeEnd = FileDescriptor();
    toHost.readEnd = FileDescriptor();

    std::vector<char> buffer(1 << 16);
    for (ssize_t count = 1; count > 0 && !receiver.isComplete();) {
        std::array<pollfd, 2> events = {{{fromHost.readEnd.get(), POLLIN, 0}, {signals.descriptor(), POLLIN, 0}}};
        poll(events.data(), events.size(), -1);
        if (events[0].revents != 0) {
            count = read(fromHost.readEnd.get(), buffer.data(), buffer.size());
            receiver.take({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
        }
        const std::optional<SignalQueue::Signal> signal = signals.wait(0);
        if (!signal || signal->isOwn) {
            continue;
        }
        const bool isStop = std::ranges::count(std::array{SIGINT, SIGQUIT, SIGTERM, SIGHUP}, signal->number) > 0;
        if (isStop && !receiver.hasStarted()) {
            kill(ssh, SIGTERM);
        } else {
            const char byte =
                signal->isPauseRequest ? kPauseByte : static_cast<char>(kFirstSignalByte + signal->number);
            writeAll(toHost.writeEnd.get(), {&byte, 1});
        }
    }
    if (receiver.isComplete()) {
        receiver.save();
        writeAll(toHost.writeEnd.get(), "saved");
    }
    toHost.writeEnd = FileDescriptor();
    const int status = exitStatusOf(ssh, true).value_or(255);
    if (!receiver.isComplete()) {
        explainFailure(remote, file, receiver.hasStarted(), status);
    }
    return {status, session::open(options.output)};
}

RemoteSignals::RemoteSignals() : m_input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) {
    const FileDescriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    dup2(nothing.get(), STDIN_FILENO);
}

std::optional<SignalQueue::Signal> RemoteSignals::next() {
    pollfd ready{m_input.get(), POLLIN, 0};
    if (poll(&ready, 1, 0) <= 0) {
        return std::nullopt;
    }
    unsigned char byte = 0;
    if (read(m_input.get(), &byte, 1) != 1) {
        m_input = FileDescriptor();
        return SignalQueue::Signal{SIGTERM};
    }
    if (byte == kPauseByte) {
        return SignalQueue::Signal{.number = SIGUSR1, .isPauseRequest = true};
    }
    return byte > kFirstSignalByte ? std::optional(SignalQueue::Signal{byte - kFirstSignalByte}) : std::nullopt;
}

} // namespace kdbg::capture
