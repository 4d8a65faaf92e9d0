#include "core/capture/capture.h"

#include "collectors/spool/control.h"
#include "collectors/spool/writer.h"
#include "core/base/command_line.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/capture/destination.h"
#include "core/capture/disassembler.h"
#include "core/capture/explanations.h"
#include "core/capture/level_zero.h"
#include "core/capture/process.h"
#include "core/capture/relay.h"
#include "core/capture/remote.h"
#include "core/capture/signals.h"
#include "core/capture/spool_folder.h"
#include "core/capture/spool_follower.h"
#include "core/capture/xla.h"
#include "core/import/iree/iree.h"
#include "core/import/spool_limits.h"
#include "core/session/redaction.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>
#include <set>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

constexpr int kFollowMilliseconds = 100;
// How long the target's children get to end after it has.
constexpr int kStragglerMilliseconds = 2000;

std::string utcNow() {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    return text.data();
}

void describeLimits(const Options& options, spool::FieldWriter& fields) {
    if (!options.kernels.empty()) {
        fields.add(importer::kOnlyKernelsProperty, fmt::to_string(fmt::join(options.kernels, "\n")));
    }
    if (!options.ranges.empty()) {
        fields.add(importer::kOnlyRangesProperty, fmt::to_string(fmt::join(options.ranges, "\n")));
    }
    if (options.launchesLimitRecording && options.launches.first != 0) {
        fields.add(importer::kFirstLaunchProperty, options.launches.first);
    }
    if (options.launchesLimitRecording && options.launches.end != LaunchRange().end) {
        fields.add(importer::kEndLaunchProperty, options.launches.end);
    }
    if (options.count != 0) {
        fields.add(importer::kMostLaunchesProperty, options.count);
    }
}

spool::FieldWriter describeRun(const Options& options, const Environment& environment) {
    std::error_code removed;
    spool::FieldWriter fields;
    fields.add("command", withoutSecrets(joinCommandLine(options.command)))
        .add("folder", fs::current_path(removed).string())
        .add("host", spool::hostName())
        .add("started", utcNow())
        .add("kdbg_version", version());
    if (const FileDescriptor driver(open("/sys/module/nvidia/version", O_RDONLY | O_CLOEXEC)); driver.isOpen()) {
        fields.add("driver_version", trim(readAll(driver.get())));
    }
    for (const auto& [name, value] : relevantVariables(environment)) {
        fields.add("env." + name, withoutSecrets(value));
    }
    if (options.checkNan) {
        fields.add("nan_check", "");
    }
    describeLimits(options, fields);
    return fields;
}

/// Otherwise a file that we open would take the place of one that our parent closed.
void fillStandardDescriptors() {
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) {
            failWithErrno("/dev/null", "open");
        }
    }
}

class Recording {
public:
    Recording(const Options& options, const Listener& listener)
        : m_options(options), m_listener(listener), m_folder(options.output), m_destination(options, m_folder.path()),
          m_control(spool::mapControl(m_folder.path().string(), true)), m_spool(m_folder.path().string(), "capture"),
          m_relay(m_folder.path(), options.outputToStandardError ? STDERR_FILENO : STDOUT_FILENO),
          m_wasAlwaysPaused(options.paused) {}

    Result run() {
        const int status = waitFor(start());
        m_spool.append(spool::RecordType::Capture,
                       spool::FieldWriter().add("exit_status", static_cast<std::uint64_t>(status)));
        waitForStragglers(status);
        m_control->finished = true;
        m_relay.drain();
        attempt([this] { save(); });
        if (m_failure) {
            fail("{}. The program's status was {}, and `kdbg import -o SESSION {}` recovers what was recorded",
                 *m_failure, status, joinCommandLine(std::array{m_folder.path().string()}));
        }
        m_folder.keep(false);
        return {status, std::move(m_session)};
    }

private:
    void configureCollectors() {
        struct stat output{};
        fstat(m_relay.output(), &output);
        m_control->outputDevice = output.st_dev;
        m_control->outputInode = output.st_ino;
        m_control->paused = m_options.paused;
        m_control->nanSearch = m_options.checkNan ? spool::NanSearch::ForAnyWriter : spool::NanSearch::Off;
        m_control->budget = m_options.budgetBytes;
        m_control->budgetLeft = m_options.budgetBytes;
        m_control->firstLaunch = m_options.launches.first;
        m_control->endLaunch = m_options.launches.end;
        m_control->printBufferBytes = m_options.printBufferBytes;
        m_control->isPrintBufferGiven = m_options.isPrintBufferGiven;
    }

    pid_t start() {
        configureCollectors();
        if (m_options.signalsFromInput) {
            m_remoteSignals.emplace();
        }
        const Environment user = currentEnvironment();
        m_spool.append(spool::RecordType::Capture, describeRun(m_options, user));
        const pid_t target =
            startProcess(m_options.command, m_xla.extend(targetEnvironment(user, m_options, m_folder.path())),
                         m_relay.output(), m_relay.error(), m_signals.originalMask());
        m_folder.keep(true);
        m_relay.closeTargetEnds();
        if (m_options.paused) {
            m_listener(fmt::format("paused; `kill -USR1 {}` resumes and pauses", getpid()));
        }
        return target;
    }

    int waitFor(pid_t target) {
        while (true) {
            if (const auto signal = m_signals.wait(kFollowMilliseconds)) {
                handle(*signal, target);
            }
            if (const auto signal = m_remoteSignals ? m_remoteSignals->next() : std::nullopt) {
                handle(*signal, target);
            }
            if (const std::optional<int> status = exitStatusOf(target, false)) {
                return *status;
            }
            attempt([this] { follow(); });
        }
    }

    void handle(const SignalQueue::Signal& signal, pid_t target) {
        if (signal.togglesPause(m_options.paused)) {
            m_control->paused = !m_control->paused;
            m_wasAlwaysPaused = false;
            m_listener(m_control->paused ? "paused" : "recording");
        } else if (signal.isForTarget()) {
            kill(target, signal.number);
            m_forwardedSignals.insert(signal.number);
        }
    }

    /// The signal of ours with which the target was told to stop, or of which it died; 0 if there is none.
    int stopSignal(int status) const {
        for (const int number : {status - 128, SIGTERM, SIGINT, SIGHUP, SIGQUIT}) {
            if (m_forwardedSignals.contains(number)) {
                return number;
            }
        }
        return 0;
    }

    void waitForStragglers(int status) {
        attempt([this] { m_follower.poll(); });
        // A shell script that is told to stop does not tell its children.
        for (const SpoolFollower::Collector& collector : m_follower.runningCollectors()) {
            if (stopSignal(status) != 0 && collector.pid != 0) {
                kill(collector.pid, stopSignal(status));
            }
        }
        constexpr int kStep = 20;
        for (int waited = 0; waited < kStragglerMilliseconds && !m_follower.runningCollectors().empty();
             waited += kStep) {
            m_signals.wait(kStep);
        }
    }

    /// A failure of ours is kept until the target has ended, since it must not cost the user their run.
    void attempt(const std::function<void()>& work) {
        try {
            if (!m_failure) {
                work();
            }
        } catch (const std::exception& error) {
            m_failure = error.what();
        }
    }

    void follow() {
        m_follower.poll();
        if (m_importer.isFull()) {
            m_control->finished = true;
        }
        tellNewWarnings();
        m_disassembler.update(m_importer.disassemblers());
        m_destination.update(m_session);
    }

    void save() {
        m_follower.poll();
        for (const SpoolFollower::Collector& collector : m_follower.runningCollectors()) {
            m_importer.noteStillRunning(collector.token);
        }
        for (const char* name : {importer::kStandardOutputName, importer::kStandardErrorName}) {
            if (fs::exists(m_folder.path() / name)) {
                m_importer.addOutput(name, readFile(m_folder.path() / name));
            }
        }
        m_importer.finish();
        m_xla.addTo(m_session);
        importer::importIreeRecords(m_session, m_folder.path() / importer::kIreeFolder);
        m_disassembler.finish(m_importer.disassemblers());
        addSourcesOfIntelBinaries(m_session);
        explainWhatIsMissing(m_session, m_options, m_wasAlwaysPaused);
        tellNewWarnings();
        session::redactSecrets(m_session, secretsOf(m_options.command, currentEnvironment()));
        m_folder.releaseRoom();
        m_destination.save(m_session);
    }

    void tellNewWarnings() {
        for (; m_warningsTold < m_session.findings.size(); ++m_warningsTold) {
            m_listener(sentenceOf(m_session.findings[m_warningsTold]));
        }
    }

    const Options& m_options;
    const Listener& m_listener;
    SignalQueue m_signals;
    std::optional<RemoteSignals> m_remoteSignals;
    SpoolFolder m_folder;
    Destination m_destination;
    std::shared_ptr<spool::Control> m_control;
    spool::Writer m_spool;
    Relay m_relay;
    session::Session m_session;
    importer::SpoolImporter m_importer{m_session};
    SpoolFollower m_follower{m_folder.path(), m_importer};
    Disassembler m_disassembler{m_session};
    XlaDumps m_xla{m_folder.path(), !m_options.skipXlaDump, m_options.xlaFlags};
    bool m_wasAlwaysPaused;
    std::set<int> m_forwardedSignals;
    std::size_t m_warningsTold = 0;
    std::optional<std::string> m_failure;
};

} // namespace

Result record(const Options& options, const Listener& listener) {
    if (options.command.empty()) {
        fail("no command was given to capture");
    }
    fillStandardDescriptors();
    std::ranges::for_each(describeUnsavedCaptures(options.output), listener);
    requireWritablePath(options);
    return Recording(options, listener).run();
}

} // namespace kdbg::capture
