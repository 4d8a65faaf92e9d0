#include "views/record/recorder.h"

#include "core/base/command_line.h"
#include "core/base/error.h"
#include "core/base/installation.h"
#include "core/capture/signals.h"

#include <QDir>
#include <QFileInfo>

#include <algorithm>
#include <csignal>
#include <utility>

namespace kdbg::views {
namespace {

bool isAssignment(const QString& word) {
    const QString name = word.section('=', 0, 0);
    return word.contains('=') && !name.isEmpty() &&
           std::ranges::all_of(name, [](QChar c) { return c.isLetterOrNumber() || c == '_'; });
}

QString withHome(const QString& path) {
    return path == "~" || path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path;
}

/// The lines of `environment`, then the assignments that `words` starts with.
QStringList takeAssignments(const QString& environment, QStringList& words) {
    // Python would otherwise hold its output back from a pipe, and there would be nothing live to show.
    QStringList assignments = {"PYTHONUNBUFFERED=1"};
    for (const QString& line : environment.split('\n')) {
        if (const QString assignment = line.trimmed(); isAssignment(assignment)) {
            assignments << assignment;
        } else if (!assignment.isEmpty()) {
            fail("'{}' in the environment is not of the form NAME=value", assignment.toStdString());
        }
    }
    while (!words.isEmpty() && isAssignment(words.front())) {
        assignments << words.takeFirst();
    }
    return assignments;
}

QStringList remoteOptions(const RecordRequest& request, const QStringList& assignments) {
    QStringList options = {"--host=" + request.host};
    if (!request.remoteProgram.isEmpty()) {
        options << "--remote-kdbg=" + request.remoteProgram;
    }
    if (!request.folder.isEmpty()) {
        options << "--folder=" + request.folder;
    }
    for (const QString& assignment : assignments) {
        options << "--env=" + assignment;
    }
    return options;
}

} // namespace

Recorder::Recorder(QObject* parent) : QObject(parent) {
    m_process.setProcessChannelMode(QProcess::MergedChannels);
    m_process.setStandardInputFile(QProcess::nullDevice());
    connect(&m_process, &QProcess::readyRead, this, [this] { emit outputArrived(m_decoder(m_process.readAll())); });
    connect(&m_process, &QProcess::finished, this, [this](int status) {
        const QFileInfo after(m_output);
        emit finished(status, after.exists() && after.lastModified() != m_modifiedBefore ? m_output : QString());
    });
    connect(&m_process, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) {
            emit outputArrived(tr("Cannot start %1: %2\n").arg(m_process.program(), m_process.errorString()));
            emit finished(2, {});
        }
    });
}

Recorder::~Recorder() {
    m_process.disconnect(this);
    if (isRunning()) {
        // Gives kdbg the time to save, which killing it would not.
        m_process.terminate();
        m_process.waitForFinished();
    }
}

void Recorder::start(const RecordRequest& request) {
    const bool isRemote = !request.host.isEmpty();
    QStringList words;
    for (const std::string& word : splitCommandLine(request.command.toStdString())) {
        words << (isRemote ? QString::fromStdString(word) : withHome(QString::fromStdString(word)));
    }
    const QStringList assignments = takeAssignments(request.environment, words);
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    QStringList options = request.options;
    if (isRemote) {
        options += remoteOptions(request, assignments);
    } else {
        for (const QString& assignment : assignments) {
            environment.insert(assignment.section('=', 0, 0), assignment.section('=', 1));
        }
    }
    const QDir folder(withHome(isRemote ? "~" : request.folder));
    if (words.isEmpty()) {
        fail("there is no command to record");
    }
    if (!folder.exists()) {
        fail("{}: there is no such folder", request.folder.toStdString());
    }

    m_output = folder.absoluteFilePath(withHome(request.output));
    m_wasInterrupted = false;
    m_modifiedBefore = QFileInfo(m_output).lastModified();
    m_process.setProcessEnvironment(environment);
    m_process.setWorkingDirectory(folder.absolutePath());
    m_process.start(QString::fromStdString(installationRoot() / "bin/kdbg"),
                    QStringList{request.mode, "--output=" + m_output} + options + QStringList{"--"} + words);
}

void Recorder::stop() {
    send(std::exchange(m_wasInterrupted, true) ? SIGTERM : SIGINT);
}

void Recorder::togglePause() {
    if (const auto pid = static_cast<pid_t>(m_process.processId()); pid > 0) {
        capture::requestPause(pid);
    }
}

void Recorder::send(int signal) {
    if (const auto pid = static_cast<pid_t>(m_process.processId()); pid > 0) {
        kill(pid, signal);
    }
}

} // namespace kdbg::views
