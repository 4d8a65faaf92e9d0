#pragma once

#include "core/profile/flame.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QWidget>

class QComboBox;
class QTabWidget;
class QTextBrowser;

namespace kdbg::views {

class FlameWidget;
class KernelDetailsView;
class ProfileTable;

/// Where the time went and what would save some, beside the evidence: ops, a flame graph, kernels and idle time.
class ProfileView : public QWidget {
    Q_OBJECT

public:
    explicit ProfileView(SelectionModel& selection, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;

private:
    /// A profile, with the session that it points into.
    struct Profiled;

    QWidget* makeOpsPage();
    QWidget* makeFlamePage();
    QWidget* makeKernelsPage();
    void clear();
    void load();
    void regroup();
    void drawFlame();
    void showFinding(std::size_t position);

    SelectionModel& m_selection;
    std::shared_ptr<const Profiled> m_profiled;
    /// A profile takes a moment, so none is made for a view that is hidden.
    bool m_isStale = true;
    BackgroundJob m_profiling;
    BackgroundJob m_grouping;
    BackgroundJob m_stacking;
    QTextBrowser* m_summary;
    QTabWidget* m_pages;
    QComboBox* m_groupBy;
    QComboBox* m_flameOf;
    ProfileTable* m_ops;
    ProfileTable* m_kernels;
    ProfileTable* m_idle;
    ProfileTable* m_trials;
    ProfileTable* m_ranks;
    FlameWidget* m_flame;
    KernelDetailsView* m_details;
};

} // namespace kdbg::views
