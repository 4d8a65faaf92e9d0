#pragma once

#include "views/record/recorder.h"

#include <QDialog>
#include <QTimer>

class QButtonGroup;
class QCheckBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPlainTextEdit;

namespace kdbg::views {

class RecordDialog : public QDialog {
    Q_OBJECT

public:
    explicit RecordDialog(QWidget* parent = nullptr);

    /// Stops a recording first, and stays open until that has been saved.
    void reject() override;

signals:
    void recorded(const QString& sessionPath);

private:
    QLayout* makeModes();
    QWidget* makeProgramGroup();
    QWidget* makeCollectGroup();
    QWidget* makeLimitGroup();
    QLayout* makeButtons();
    void addValue(QFormLayout& form, const QString& option, const QString& label, const QString& hint,
                  const QString& help);
    void addFlag(QFormLayout& form, const QString& option, const QString& label);
    /// Enables the fields that apply to the chosen mode and host.
    void enableFields();
    RecordRequest request() const;
    void start();
    void finish(int exitStatus, const QString& sessionPath);
    void setRunning(bool running);
    void showPendingOutput();

    Recorder m_recorder;
    QWidget* m_form = nullptr;
    /// Each button is named after its command of kdbg.
    QButtonGroup* m_modes = nullptr;
    QLabel* m_modeHelp = nullptr;
    QPushButton* m_browse = nullptr;
    QLineEdit* m_command = nullptr;
    QLineEdit* m_host = nullptr;
    QLineEdit* m_remoteProgram = nullptr;
    QLineEdit* m_folder = nullptr;
    QPlainTextEdit* m_environment = nullptr;
    QLineEdit* m_output = nullptr;
    /// Each is named after its option of `kdbg capture`.
    QList<QLineEdit*> m_valueOptions;
    QList<QCheckBox*> m_flagOptions;
    QPlainTextEdit* m_log = nullptr;
    QLabel* m_status = nullptr;
    QPushButton* m_start = nullptr;
    QPushButton* m_pause = nullptr;
    QPushButton* m_stop = nullptr;
    QString m_pendingOutput;
    QTimer m_outputTimer;
};

} // namespace kdbg::views
