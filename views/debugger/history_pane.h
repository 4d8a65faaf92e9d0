#pragma once

#include "core/explain/explain.h"
#include "views/debugger/debugger_model.h"

#include <QWidget>

class QLabel;
class QTreeWidget;
class QTreeWidgetItem;

namespace kdbg::views {

/// How the selected cell came to be, as `kdbg explain` tells it. Choosing a row goes to that step.
class HistoryPane : public QWidget {
    Q_OBJECT

public:
    explicit HistoryPane(DebuggerModel& model, QWidget* parent = nullptr);

    /// Call when the pane comes into sight. With no cell selected, it explains the first wrong one that is known.
    void followSelection();
    /// Turns to the cell that the finding is about, once the pane is in sight.
    void follow(const Finding& finding);
    /// Goes to the store of the selected tensor's first wrong cell, unless a cell or an op is selected.
    void goToWrongCell();

protected:
    void changeEvent(QEvent* event) override;

private:
    /// Absent if no cell was named, and the session knows of no wrong one.
    using Answer = std::optional<explain::Explanation>;
    /// Where the debugger goes once the answer is there.
    enum class Landing : std::uint8_t { None, Store, Difference };

    void ask(explain::Question question, Landing landing);
    std::function<Answer(const Progress&)> workFor(const explain::Question& question) const;
    void seekCause();
    void land(Landing landing);
    void showExplanation();
    QTreeWidgetItem* addRow(std::size_t number);
    void showNotice(const QString& notice);
    void choose(const QTreeWidgetItem* item);
    void expand(const QTreeWidgetItem* item);

    DebuggerModel& m_model;
    /// What was last asked, and of which good session.
    std::optional<explain::Question> m_question;
    session::SessionPtr m_good;
    /// One that has yet to be followed.
    std::optional<Finding> m_finding;
    std::optional<explain::Explanation> m_explanation;
    QLabel* m_heading;
    QTreeWidget* m_list;
    QLabel* m_notice;
    BackgroundJob m_job;
};

} // namespace kdbg::views
