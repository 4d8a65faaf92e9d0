#pragma once

#include "app/desktop/commands.h"
#include "app/desktop/open_request.h"
#include "core/base/output_file.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QMainWindow>

class QStackedWidget;

namespace kdbg::views {
class RecordDialog;
class WelcomePage;
} // namespace kdbg::views

namespace kdbg::desktop {

class ChangedInputsBar;
class NoticeBar;
class StatusBar;
class Workspace;

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow();
    ~MainWindow() override;

    /// Loads in the background. On failure, what was open stays open.
    void open(const OpenRequest& request);
    /// Restores the last window's size and layout, and from now on keeps them and the recent files.
    void rememberSettings();
    views::SelectionModel& selection() { return m_selection; }

signals:
    void failed(const QString& message);

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    struct Opened;
    using Continuation = std::function<void()>;

    // In main_window_menus.cpp.
    /// Returns the actions that the welcome page offers.
    QList<QAction*> addFileMenu();
    void addGoMenu();
    void addViewMenu();
    void addHelpMenu();
    QList<Command> commands() const;
    void showPalette();

    void openFiles(const QStringList& paths);
    void present(const OpenRequest& request, const Opened& opened);
    /// Goes back to the welcome page.
    void closeSession();
    void selectStart(const OpenRequest& request, const Opened& opened);
    /// Marks the window as modified if a view has added work of the user's to the session.
    void noteExtension();
    void record();
    void rememberLayout();
    /// Offers to save work that would be lost, and goes on unless the user cancels or saving fails.
    void afterKeepingWork(const Continuation& next);
    /// In place, if what is open is a session file of the user's.
    void save(const Continuation& next);
    void saveAs(const Continuation& next);
    void saveTo(const QString& path, const Overwrite& overwrite, const Continuation& next);

    views::SelectionModel m_selection;
    views::BackgroundJob m_loading;
    views::BackgroundJob m_saving;
    OpenRequest m_current;
    /// Where Save writes; empty for loose files and the bundled sessions.
    QString m_sessionPath;
    /// What was there when it was opened or last saved.
    std::optional<FileVersion> m_sessionVersion;
    bool m_remembers = false;
    QStackedWidget* m_pages;
    Workspace* m_workspace;
    NoticeBar* m_notices;
    ChangedInputsBar* m_changedInputs;
    StatusBar* m_status;
    views::WelcomePage* m_welcome = nullptr;
    views::RecordDialog* m_recordDialog = nullptr;
    QList<QAction*> m_sessionActions;
};

} // namespace kdbg::desktop
