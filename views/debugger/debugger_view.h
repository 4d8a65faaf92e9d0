#pragma once

#include "views/debugger/debugger_model.h"

#include <QWidget>

#include <filesystem>

class QComboBox;
class QLabel;
class QSlider;
class QSpinBox;
class QStackedWidget;
class QToolButton;

namespace kdbg::views {

class HistoryPane;
class SourcePane;

/// Steps through one program of a launch: its source, its variables, its accesses, and the history of a cell.
class DebuggerView : public QWidget {
    Q_OBJECT

public:
    explicit DebuggerView(SelectionModel& selection, QWidget* parent = nullptr);
    ~DebuggerView() override;

    DebuggerModel& model() { return m_model; }
    /// Call once the finding's place has been selected.
    void follow(const Finding& finding);
    /// Call once the view has been brought up for the selection, which may name only a tensor.
    void goToSelection();
    /// Reads a session of a working version in the background, and compares with it.
    void openGoodSession(const std::filesystem::path& path);
    /// Null ends the comparison.
    void compareWith(session::SessionPtr good, const QString& name);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QLayout* makeProgramRow();
    QLayout* makeStepRow();
    QWidget* makePanes();
    QAction* addCommand(const QString& name, const QString& text, const QString& keys,
                        const std::function<void()>& act);
    void listCalls();
    void showProgram();
    void showStop();
    void showAnswer(const QString& answer);
    void askForGoodSession();

    DebuggerModel m_model;
    SourcePane* m_source;
    HistoryPane* m_history;
    QComboBox* m_calls;
    std::array<QSpinBox*, 3> m_programIds{};
    QLabel* m_programLabel = nullptr;
    QToolButton* m_goodButton = nullptr;
    QString m_goodName;
    QSlider* m_slider;
    QLabel* m_status;
    QLabel* m_notes;
    QLabel* m_notice;
    QStackedWidget* m_pages;
    /// Those that need a program.
    QList<QAction*> m_commands;
    QAction* m_toDifference = nullptr;
    QToolButton* m_differenceButton = nullptr;
    BackgroundJob m_goodJob;
};

} // namespace kdbg::views
