#pragma once

#include "core/analysis/findings.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QWidget>

class QAction;
class QLabel;
class QTreeWidget;

namespace kdbg::views {

class FootprintCanvas;

/// Faults, hazards, NaNs, spills, lost records and advice. Choosing one selects its place, and draws its access.
class FindingsView : public QWidget {
    Q_OBJECT

public:
    explicit FindingsView(SelectionModel& selection, QWidget* parent = nullptr);

    /// Once all findings are known, chooses the first if it is an error, unless something has been selected meanwhile.
    void startAtFirstError();

signals:
    /// Such as "2 errors, 1 warning"; empty while there is nothing to list.
    void summaryChanged(const QString& summary);
    /// Its place has been selected.
    void chosen(const kdbg::Finding& finding);
    /// The user wants to step through the chosen finding's program.
    void debugRequested();

protected:
    void changeEvent(QEvent* event) override;

private:
    /// The findings, with the words for each, which take reading the session.
    struct Rows {
        std::vector<Finding> findings;
        QStringList places;
        QStringList details;
        /// A line for each check, each after a line break.
        QString coverage;
    };

    static Rows rowsOf(const session::Session& session, analysis::FindingsReport report);
    QWidget* makeDetails();
    bool isOutdated() const;
    void load();
    /// Adds the faults of the launches, which take longer to find than all else.
    void checkLaunches(const analysis::FindingsReport& gathered);
    void showFindings(Rows rows, const QString& whyEmpty);
    /// Absent unless exactly one is selected.
    std::optional<std::size_t> chosenRow() const;
    void choose();
    void showDetails();
    void jumpTo(const Finding& finding);

    SelectionModel& m_selection;
    BackgroundJob m_gathering;
    BackgroundJob m_footprintJob;
    /// The selection that startAtFirstError() may replace.
    std::optional<Selection> m_start;
    Rows m_rows;
    /// The row that the details are of.
    std::optional<std::size_t> m_detailed;
    QTreeWidget* m_list;
    QLabel* m_detail;
    QLabel* m_notice;
    FootprintCanvas* m_footprint;
    QAction* m_debug = nullptr;
    QWidget* m_debugButton = nullptr;
    QWidget* m_panes = nullptr;
};

} // namespace kdbg::views
