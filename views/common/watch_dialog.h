#pragma once

#include "core/analysis/code/watch_choices.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;

namespace kdbg::views {

/// What the user pointed at. With neither an op nor a line, the dialog suggests a value.
struct WatchSubject {
    KernelId kernel{};
    std::optional<OpRef> op;
    std::string file;
    std::uint32_t line = 0;
};

/// Replays the selected launch with a watch or probes in the selected program, and adds the readings to the session.
/// Where the launch has no snapshot, it gives the command that records them.
class WatchDialog : public QDialog {
    Q_OBJECT

public:
    WatchDialog(SelectionModel& selection, const WatchSubject& subject, QWidget* parent);

    /// Returns without waiting for the user.
    static void openFor(SelectionModel& selection, const WatchSubject& subject, QWidget* parent);

private:
    void showChoices(const analysis::WatchChoices& choices, const WatchSubject& subject);
    void showCommand();
    void replay();
    void addReadings(std::vector<tensor::Tensor> readings, const std::vector<std::string>& warnings);

    SelectionModel& m_selection;
    session::SessionPtr m_session;
    KernelId m_kernel;
    /// Absent unless it can be replayed.
    std::optional<LaunchId> m_launch;
    QComboBox* m_value;
    QLineEdit* m_program;
    QCheckBox* m_probe;
    QCheckBox* m_onCpu;
    QLineEdit* m_command;
    QLabel* m_status;
    QPushButton* m_replay = nullptr;
    BackgroundJob m_job;
};

} // namespace kdbg::views
