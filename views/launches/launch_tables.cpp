#include "views/launches/launch_tables.h"

#include "views/common/table_actions.h"
#include "views/launches/autotune_table_model.h"
#include "views/launches/kernel_table_model.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QSortFilterProxyModel>
#include <QStackedWidget>
#include <QTabBar>
#include <QTreeView>

namespace kdbg::views {
namespace {

struct Rows {
    std::vector<KernelRow> kernels;
    std::vector<TrialRow> trials;
};

void setUp(QTreeView& table, QSortFilterProxyModel& shown, QAbstractItemModel& model) {
    shown.setSourceModel(&model);
    shown.setFilterCaseSensitivity(Qt::CaseInsensitive);
    table.setModel(&shown);
    table.setFrameShape(QFrame::NoFrame);
    table.setRootIsDecorated(false);
    table.setUniformRowHeights(true);
    table.setAllColumnsShowFocus(true);
    table.setIconSize({10, 10});
    table.setStyleSheet("QTreeView::item { padding: 2px 2px; }");
    table.setSelectionMode(QAbstractItemView::ExtendedSelection);
    table.header()->setStretchLastSection(false);
    table.header()->setDefaultSectionSize(70);
}

/// Calls `choose` with the model's row when the user selects exactly one.
template <typename Choose>
void onRowChosen(QTreeView& table, QSortFilterProxyModel& shown, Choose choose) {
    // Not currentRowChanged: that also fires when the table merely gets the focus.
    QObject::connect(table.selectionModel(), &QItemSelectionModel::selectionChanged, &table, [&table, &shown, choose] {
        if (const QModelIndexList rows = table.selectionModel()->selectedRows(); rows.size() == 1) {
            choose(shown.mapToSource(rows.front()).row());
        }
    });
}

} // namespace

LaunchTables::LaunchTables(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_kernels(new KernelTableModel(this)),
      m_trials(new AutotuneTableModel(this)), m_shownKernels(new QSortFilterProxyModel(this)),
      m_shownTrials(new QSortFilterProxyModel(this)), m_kernelTable(new QTreeView), m_trialTable(new QTreeView),
      m_pages(new QStackedWidget), m_tabs(new QTabBar), m_search(new QLineEdit) {
    setUpKernels();
    setUpTrials();
    m_pages->addWidget(m_kernelTable);
    m_pages->addWidget(m_trialTable);
    m_tabs->setShape(QTabBar::RoundedSouth);
    m_tabs->setDrawBase(false);
    m_tabs->setUsesScrollButtons(false);
    m_tabs->addTab(tr("Kernels"));
    m_tabs->addTab(tr("Autotuning"));
    m_search->setObjectName("kernelFilter");
    m_search->setAccessibleName(tr("Search launches"));
    m_search->setClearButtonEnabled(true);

    auto* bottom = new QHBoxLayout;
    bottom->addWidget(m_tabs);
    bottom->addWidget(m_search, 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_pages, 1);
    layout->addLayout(bottom);
    m_tabs->hide();

    connect(m_tabs, &QTabBar::currentChanged, m_pages, &QStackedWidget::setCurrentIndex);
    connect(m_search, &QLineEdit::textChanged, this, [this](const QString& text) {
        const QScopedValueRollback following(m_isFollowing, true);
        m_shownKernels->setFilterFixedString(text);
        m_shownTrials->setFilterFixedString(text);
    });
    connect(&selection, &SelectionModel::selectionChanged, this, &LaunchTables::showSelection);
    connect(&m_summarising, &BackgroundJob::failed, this, &LaunchTables::failed);
}

void LaunchTables::setUpKernels() {
    setUp(*m_kernelTable, *m_shownKernels, *m_kernels);
    m_shownKernels->setSortRole(KernelTableModel::kSortRole);
    m_kernelTable->setObjectName("kernelTable");
    m_kernelTable->setAccessibleName(tr("Kernels"));
    m_kernelTable->setSortingEnabled(true);
    m_kernelTable->sortByColumn(KernelTableModel::Total, Qt::DescendingOrder);
    m_kernelTable->header()->setSectionResizeMode(KernelTableModel::Name, QHeaderView::Stretch);
    m_kernelTable->setColumnWidth(KernelTableModel::Count, 62);
    m_kernelTable->setColumnWidth(KernelTableModel::Registers, 52);
    addCopyAndExport(*m_kernelTable, "kernels.csv");
    onRowChosen(*m_kernelTable, *m_shownKernels, [this](int row) { chooseKernel(row); });
}

void LaunchTables::setUpTrials() {
    setUp(*m_trialTable, *m_shownTrials, *m_trials);
    m_shownTrials->setFilterKeyColumn(-1);
    m_trialTable->setObjectName("autotuneTable");
    m_trialTable->setAccessibleName(tr("Autotune trials"));
    m_trialTable->setTextElideMode(Qt::ElideMiddle);
    m_trialTable->header()->setSectionResizeMode(AutotuneTableModel::Configuration, QHeaderView::Stretch);
    m_trialTable->setColumnWidth(AutotuneTableModel::Round, 130);
    m_trialTable->setColumnWidth(AutotuneTableModel::Trials, 52);
    m_trialTable->setColumnWidth(AutotuneTableModel::Ratio, 56);
    addCopyAndExport(*m_trialTable, "autotuning.csv");
    onRowChosen(*m_trialTable, *m_shownTrials, [this](int row) {
        if (!m_isFollowing) {
            m_selection.selectLaunch(m_trials->rows()[static_cast<std::size_t>(row)].configuration.typical);
        }
    });
}

void LaunchTables::load(std::optional<timeline::TimeRange> range) {
    if (std::exchange(m_session, m_selection.session()) != m_selection.session()) {
        m_kernels->setRows({});
        m_trials->setRows({});
    }
    m_search->setPlaceholderText(range ? tr("Search (the table counts the marked range only)")
                                       : tr("Search kernels and ranges"));
    m_summarising.start(
        [session = m_session, range](const Progress&) {
            const analysis::Autotuning tuning = analysis::compareTrials(*session, {*session, {}}, range);
            return Rows{kernelRows(*session, range, tuning), trialRows(*session, tuning)};
        },
        [this](Rows rows) {
            m_tabs->setVisible(!rows.trials.empty());
            m_tabs->setCurrentIndex(rows.trials.empty() ? 0 : m_tabs->currentIndex());
            m_kernels->setRows(std::move(rows.kernels));
            m_trials->setRows(std::move(rows.trials));
            showSelection();
        });
}

void LaunchTables::showSelection() {
    const session::Session& session = *m_selection.session();
    const Selection& current = m_selection.current();
    const std::string launchName =
        current.launch ? analysis::nameOf(session, session.launches.setupOf(*current.launch)) : "";
    const QScopedValueRollback following(m_isFollowing, true);
    const std::vector<KernelRow>& rows = m_kernels->rows();
    const auto row = std::ranges::find_if(rows, [&](const KernelRow& each) {
        return each.group.kernel == current.kernel && (current.kernel || each.group.name == launchName);
    });
    const QModelIndex index = m_shownKernels->mapFromSource(m_kernels->index(static_cast<int>(row - rows.begin()), 0));
    if (!index.isValid()) {
        m_kernelTable->clearSelection();
    } else if (!m_kernelTable->selectionModel()->isSelected(index)) {
        selectOnly(*m_kernelTable, index);
    }
    const QModelIndex trial = m_shownTrials->mapToSource(m_trialTable->currentIndex());
    if (trial.isValid() &&
        m_trials->rows()[static_cast<std::size_t>(trial.row())].configuration.kernel != current.kernel) {
        m_trialTable->clearSelection();
    }
}

void LaunchTables::chooseKernel(int row) {
    if (m_isFollowing) {
        return;
    }
    const analysis::LaunchGroup& group = m_kernels->rows()[static_cast<std::size_t>(row)].group;
    if (group.count > 0) {
        m_selection.selectLaunch(group.typical);
    } else {
        m_selection.selectKernel(*group.kernel);
    }
}

} // namespace kdbg::views
