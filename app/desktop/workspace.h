#pragma once

#include "app/desktop/commands.h"
#include "views/common/selection.h"

#include <QWidget>

namespace ads {
class CDockManager;
class CDockWidget;
} // namespace ads

namespace kdbg::views {
class FindingsView;
class IrView;
class NotesView;
} // namespace kdbg::views

namespace kdbg::desktop {

/// Whether `kdbg check` recorded it. Only that and `kdbg profile` record calls.
inline bool isFromCheck(const session::Session& session) {
    return session.calls && !session.host;
}

/// The views, in docks that the user can arrange.
class Workspace : public QWidget {
    Q_OBJECT

public:
    explicit Workspace(views::SelectionModel& selection, QWidget* parent = nullptr);
    ~Workspace() override;

    views::FindingsView& findings() const { return *m_findingsView; }
    views::IrView& ir() const { return *m_irView; }
    views::NotesView& notes() const { return *m_notesView; }

    /// One for each view, to show or hide it.
    QList<QAction*> viewActions() const;
    /// One for each view, to bring it to the front and give it the keyboard.
    const QList<QAction*>& focusActions() const { return m_focusActions; }
    void focusView(QWidget& view);
    /// The same for the view that the action belongs to, unless that is in sight.
    void revealViewOf(const QAction& action);
    /// Gives the whole window to the view that has the keyboard, or gives it back.
    void toggleMaximised();
    QList<Command> commands() const;
    /// Leaves the room to the views for which the session has something. In a capture, those that the user has closed
    /// stay closed.
    void showViewsFor(const session::Session& session);

    /// First shows again the views that were set aside.
    QByteArray saveLayout();
    void restoreLayout(const QByteArray& layout);
    void resetLayout();

protected:
    void changeEvent(QEvent* event) override;

private:
    ads::CDockWidget* addView(const QString& name, const QString& title, QWidget* view);
    /// In workspace_debugger.cpp.
    void connectDebugger();
    void openDebugger();
    void divideAsDefault();
    bool isMaximised() const { return !m_frontBeforeMaximising.isEmpty(); }
    void maximise(ads::CDockWidget* dock);
    void endMaximised();
    /// Shows a view that was set aside, now that it has something.
    void offer(ads::CDockWidget* dock);
    void offerWindows(bool isPressing);
    void markKeyboard(const QWidget* focused);
    void applyDockStyle();

    views::SelectionModel& m_selection;
    ads::CDockManager* m_manager;
    QString m_dockStyle;
    QList<ads::CDockWidget*> m_docks;
    /// Closed by showViewsFor(), not by the user.
    QList<ads::CDockWidget*> m_setAside;
    QList<QAction*> m_focusActions;
    views::FindingsView* m_findingsView;
    views::NotesView* m_notesView;
    views::IrView* m_irView;
    ads::CDockWidget* m_launches;
    ads::CDockWidget* m_ir;
    ads::CDockWidget* m_schedule;
    ads::CDockWidget* m_values;
    ads::CDockWidget* m_replay;
    ads::CDockWidget* m_findings;
    ads::CDockWidget* m_notes;
    ads::CDockWidget* m_output;
    ads::CDockWidget* m_windows;
    ads::CDockWidget* m_debugger;
    ads::CDockWidget* m_profile;
    QByteArray m_defaultLayout;
    /// While one view has the whole window: the views that were open, and those of them that were in front.
    QList<ads::CDockWidget*> m_openBeforeMaximising;
    QList<ads::CDockWidget*> m_frontBeforeMaximising;
};

} // namespace kdbg::desktop
