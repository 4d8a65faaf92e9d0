#pragma once

#include "core/analysis/findings.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QWidget>

class QLabel;
class QTreeWidget;

namespace kdbg::views {

/// Hazards, the first NaN, spills, lost records and advice. Choosing one selects its place.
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
    void load();
    void showFindings(const QString& whyEmpty);
    void jumpTo(const Finding& finding);

    SelectionModel& m_selection;
    BackgroundJob m_gathering;
    std::vector<Finding> m_findings;
    QTreeWidget* m_list;
    QLabel* m_detail;
    QLabel* m_notice;
};

} // namespace kdbg::views
