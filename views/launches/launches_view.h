#pragma once

#include "core/timeline/range_table.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QWidget>

class QLabel;
class QSplitter;

namespace kdbg::draw {
struct TimelineData;
}

namespace kdbg::views {

class LaunchTables;
class TimelineWidget;

/// The timeline, and beside or below it a table with a row for each kernel.
class LaunchesView : public QWidget {
    Q_OBJECT

public:
    explicit LaunchesView(SelectionModel& selection, QWidget* parent = nullptr);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QWidget* makeTimelinePane();
    void addActions();
    void loadSession();
    void showSelection();
    void showRange();
    void chooseRange(timeline::RangeId id);
    void search();
    void goToMatch(bool backwards);
    void goToGap(int steps);
    void exportTrace();
    /// Sets the line below the timeline, in place of whatever was being worked out for it.
    void say(const QString& text);

    SelectionModel& m_selection;
    BackgroundJob m_indexing;
    BackgroundJob m_describing;
    BackgroundJob m_searching;
    BackgroundJob m_exporting;
    std::shared_ptr<const draw::TimelineData> m_data;
    TimelineWidget* m_timeline = nullptr;
    LaunchTables* m_tables;
    QSplitter* m_splitter;
    QLabel* m_notice = nullptr;
    QLabel* m_details = nullptr;
    /// Enter was pressed before the search was done.
    std::optional<bool> m_wantedMatchBackwards;
    /// The longest idle gaps, once they were asked for, and the one last shown.
    std::vector<timeline::TimeRange> m_gaps;
    int m_gap = -1;
};

} // namespace kdbg::views
