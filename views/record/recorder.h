#pragma once

#include <QDateTime>
#include <QProcess>
#include <QStringDecoder>

namespace kdbg::views {

/// What the user asks for in the Record dialog.
struct RecordRequest {
    /// The command of kdbg that records: "capture", "check" or "profile".
    QString mode;
    QString command;
    QString folder;
    /// NAME=value, one a line.
    QString environment;
    QString output;
    /// Options of that command.
    QStringList options;
    /// Empty for this machine. Otherwise the command, folder and environment are that host's.
    QString host;
    QString remoteProgram;
};

/// Runs `kdbg`, so that the desktop records exactly as the command line does.
class Recorder : public QObject {
    Q_OBJECT

public:
    explicit Recorder(QObject* parent = nullptr);
    ~Recorder() override;

    /// Throws Error if the request is malformed.
    void start(const RecordRequest& request);
    /// Interrupts the program, as Ctrl+C would. Called again, terminates it. What was recorded is kept.
    void stop();
    void togglePause();
    bool isRunning() const { return m_process.state() != QProcess::NotRunning; }

signals:
    void outputArrived(const QString& text);
    /// `sessionPath` is empty if no session was written.
    void finished(int exitStatus, const QString& sessionPath);

private:
    void send(int signal);

    QProcess m_process;
    QStringDecoder m_decoder{QStringDecoder::Utf8};
    QString m_output;
    /// Of the output, if it was there already.
    QDateTime m_modifiedBefore;
    bool m_wasInterrupted = false;
};

} // namespace kdbg::views
