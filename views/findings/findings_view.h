#pragma once

#include "core/analysis/findings.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QWidget>

class QLabel;
class QTreeWidget;

namespace kdbg::views {

/// Faults, hazards, NaNs, spills, lost records and advice. Choosing one selects its place.
class FindingsView : public QWidget {
    Q_OBJECT

public:
    explicit FindingsView(SelectionModel& selection, QWidget* parent = nullptr);

signals:
    /// Such as "2 errors, 1 warning"; empty while there is nothing to list.
    void summaryChanged(const QString& summary);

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

    static Rows rowsOf(const session::Session& session, const Progress& progress);
    void load();
    void showFindings(const QString& whyEmpty);
    void jumpTo(const Finding& finding);

    SelectionModel& m_selection;
    BackgroundJob m_gathering;
    Rows m_rows;
    QTreeWidget* m_list;
    QLabel* m_detail;
    QLabel* m_notice;
};

} // namespace kdbg::views
