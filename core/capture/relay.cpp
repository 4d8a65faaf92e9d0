#include "core/capture/relay.h"

#include "collectors/spool/control.h"
#include "collectors/spool/warnings.h"
#include "collectors/spool/writer.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/capture/marker_filter.h"
#include "core/capture/process.h"
#include "core/import/spools.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

constexpr int kMarkerPatienceMilliseconds = 50;
// More than a pipe or a pseudo-terminal holds, so that a child that writes for ever cannot keep a drain going.
constexpr int kMostReadsInDrain = 256;

struct Channel {
    FileDescriptor source;
    int destination = -1;
    FileDescriptor copy;
    MarkerFilter filter;
    bool hasLostOutput = false;
};

void copyWindowSize(int from, int to) {
    if (winsize size{}; ioctl(from, TIOCGWINSZ, &size) == 0) {
        ioctl(to, TIOCSWINSZ, &size);
    }
}

/// Replaces the pipe's ends with those of a pseudo-terminal like `terminal`, if one can be had.
void becomeTerminal(Pipe& pipe, int terminal) {
    FileDescriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    const bool isReady = master.isOpen() && grantpt(master.get()) == 0 && unlockpt(master.get()) == 0;
    FileDescriptor slave(isReady ? open(ptsname(master.get()), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1);
    termios settings{};
    if (slave.isOpen() && tcgetattr(terminal, &settings) == 0) {
        // The real terminal turns line ends into CRLF; the copy should have the bytes as they were written.
        settings.c_oflag &= ~static_cast<tcflag_t>(OPOST);
        tcsetattr(slave.get(), TCSANOW, &settings);
        copyWindowSize(terminal, master.get());
        pipe.readEnd = std::move(master);
        pipe.writeEnd = std::move(slave);
    }
}

/// Returns the end that the target writes to.
FileDescriptor addChannel(std::vector<Channel>& channels, int destination, const fs::path& copyPath) {
    Pipe pipe;
    if (isatty(destination)) {
        becomeTerminal(pipe, destination);
    }
    fcntl(pipe.readEnd.get(), F_SETFL, O_NONBLOCK);
    FileDescriptor copy(open(copyPath.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!copy.isOpen()) {
        failWithErrno(copyPath, "write");
    }
    channels.push_back({std::move(pipe.readEnd), destination, std::move(copy), {}});
    return std::move(pipe.writeEnd);
}

bool leadToOnePlace(int first, int second) {
    struct stat a{};
    struct stat b{};
    return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

void closeAllBut(const std::set<int>& kept) {
    std::vector<int> open;
    std::error_code unlisted;
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd", unlisted)) {
        open.push_back(parseNumber<int>(entry.path().filename().string()).value_or(-1));
    }
    for (const int descriptor : open) {
        if (!kept.contains(descriptor)) {
            close(descriptor);
        }
    }
}

/// The relay's own process.
class Carrier {
public:
    Carrier(std::vector<Channel> channels, const fs::path& folder, FileDescriptor request, FileDescriptor reply)
        : m_channels(std::move(channels)), m_request(std::move(request)), m_reply(std::move(reply)) {
        std::set<int> kept = {STDOUT_FILENO, STDERR_FILENO, m_request.get(), m_reply.get()};
        for (const Channel& channel : m_channels) {
            kept.insert({channel.source.get(), channel.copy.get()});
        }
        closeAllBut(kept);

        // A signal that stops the target must leave us to carry its last words.
        sigset_t signals;
        sigfillset(&signals);
        sigprocmask(SIG_SETMASK, &signals, nullptr);
        sigemptyset(&signals);
        sigaddset(&signals, SIGWINCH);
        m_resizes = FileDescriptor(signalfd(-1, &signals, SFD_NONBLOCK));
        prctl(PR_SET_NAME, "output-relay");
        try {
            m_control = spool::mapControl(folder.string(), false);
            m_spool.emplace(folder.string(), "relay");
        } catch (const std::system_error&) {
            m_spool.reset(); // On a full disk the output must still get through.
        }
    }

    void run() {
        while (std::ranges::any_of(m_channels, [](const Channel& channel) { return channel.source.isOpen(); })) {
            std::vector<pollfd> events = {{m_request.get(), POLLIN, 0}, {m_resizes.get(), POLLIN, 0}};
            bool isHolding = false;
            for (const Channel& channel : m_channels) {
                events.push_back({channel.source.get(), POLLIN, 0});
                isHolding = isHolding || channel.filter.isHolding();
            }
            const bool isQuiet = poll(events.data(), events.size(), isHolding ? kMarkerPatienceMilliseconds : -1) == 0;
            if (events[1].revents != 0) {
                followResize();
            }
            for (Channel& channel : m_channels) {
                if (!carry(channel) && isQuiet) {
                    deliver(channel, channel.filter.release());
                }
            }
            if (events[0].revents != 0) {
                answerRequest();
            }
        }
    }

private:
    /// Whether there was anything to carry.
    bool carry(Channel& channel) {
        if (!channel.source.isOpen()) {
            return false;
        }
        const ssize_t count = read(channel.source.get(), m_buffer.data(), m_buffer.size());
        if (count > 0) {
            const auto [text, marks] = channel.filter.feed({m_buffer.data(), static_cast<std::size_t>(count)});
            deliver(channel, text);
            for (const spool::PrintMark& mark : marks) {
                record(spool::RecordType::PrintMark, spool::bytesOf(mark));
                noteIfSilent(mark);
            }
        } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
            deliver(channel, channel.filter.release());
            channel.source = FileDescriptor();
        }
        return count > 0;
    }

    void deliver(Channel& channel, std::string_view text) {
        if (channel.copy.isOpen() && !writeAll(channel.copy.get(), text)) {
            warn(spool::kNotRecorded,
                 fmt::format("The end of the program's output could not be stored: {}.", std::strerror(errno)));
            channel.copy = FileDescriptor();
        }
        if (writeAll(channel.destination, text)) {
            return;
        }
        if (errno == EPIPE || errno == ECONNRESET) {
            // When the reader has gone, as after `| head`, the target learns so just as it would without us.
            channel.source = FileDescriptor();
        } else if (!std::exchange(channel.hasLostOutput, true)) {
            // Without us a full disk would not kill the target, and there may be room again later.
            warn(spool::kDisturbed,
                 fmt::format("Some of the program's output could not be passed on: {}. The program ran on.",
                             std::strerror(errno)));
        }
    }

    /// Lets the collector stop waiting for a kernel that never prints.
    void noteIfSilent(const spool::PrintMark& mark) {
        const spool::PrintMark previous = std::exchange(m_lastMarks[mark.token], mark);
        if (m_control && mark.isEnd && previous.correlation == mark.correlation && previous.offset == mark.offset) {
            m_control->noteSilent(mark.token, mark.correlation);
        }
    }

    void warn(spool::WarningKind kind, std::string_view sentence) {
        record(spool::RecordType::Warning, spool::warningFields(kind, sentence).bytes());
    }

    void record(spool::RecordType type, std::string_view payload) {
        if (m_spool) {
            m_spool->append(type, {payload});
        }
    }

    void followResize() {
        signalfd_siginfo signal{};
        while (read(m_resizes.get(), &signal, sizeof signal) > 0) {
            for (const Channel& channel : m_channels) {
                copyWindowSize(channel.destination, channel.source.get());
            }
        }
    }

    void answerRequest() {
        char request = 0;
        // With no request, kdbg has died, and the copies go on for `kdbg import`.
        if (read(m_request.get(), &request, 1) == 1) {
            for (Channel& channel : m_channels) {
                for (int reads = 0; reads < kMostReadsInDrain && carry(channel); ++reads) {
                }
                deliver(channel, channel.filter.release());
                channel.copy = FileDescriptor();
            }
            m_spool.reset();
        }
        m_request = FileDescriptor();
        m_reply = FileDescriptor();
    }

    std::vector<Channel> m_channels;
    FileDescriptor m_request;
    FileDescriptor m_reply;
    FileDescriptor m_resizes;
    std::optional<spool::Writer> m_spool;
    std::shared_ptr<spool::Control> m_control;
    /// By the token of each collector.
    std::map<std::uint64_t, spool::PrintMark> m_lastMarks;
    std::array<char, 1 << 16> m_buffer{};
};

} // namespace

Relay::Relay(const fs::path& spoolFolder, int destination) {
    std::vector<Channel> channels;
    m_output = addChannel(channels, destination, spoolFolder / importer::kStandardOutputName);
    if (!leadToOnePlace(destination, STDERR_FILENO)) {
        m_error = addChannel(channels, STDERR_FILENO, spoolFolder / importer::kStandardErrorName);
    }
    Pipe request;
    Pipe reply;
    const pid_t child = fork();
    if (child < 0) {
        failWithErrno("the output relay", "start");
    }
    if (child == 0) {
        if (destination != STDOUT_FILENO) {
            dup2(destination, STDOUT_FILENO); // Whoever reads our own output need not wait for the relay.
        }
        try {
            Carrier(std::move(channels), spoolFolder, std::move(request.readEnd), std::move(reply.writeEnd)).run();
        } catch (const std::exception&) {
            _exit(1);
        }
        _exit(0);
    }
    m_request = std::move(request.writeEnd);
    m_reply = std::move(reply.readEnd);
}

void Relay::closeTargetEnds() {
    m_output = FileDescriptor();
    m_error = FileDescriptor();
}

void Relay::drain() {
    // The reply is the closing of its pipe, which a relay that has already finished has done too.
    writeAll(m_request.get(), "d");
    readAll(m_reply.get());
}

} // namespace kdbg::capture
