#pragma once

#include "views/common/background_job.h"

#include <QTimer>
#include <QWidget>

class QLabel;

namespace kdbg::desktop {

/// Appears while a file that is open holds something else on disk, and offers to reload.
class ChangedInputsBar : public QWidget {
    Q_OBJECT

public:
    ChangedInputsBar();

    /// Starts afresh, with the inputs that have just been opened.
    void watch();
    void stop();

signals:
    void reloadClicked();

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void look();

    QLabel* m_text;
    // A timer, since inotify misses what another host writes to a shared file system.
    QTimer m_timer;
    views::BackgroundJob m_looking;
};

} // namespace kdbg::desktop
