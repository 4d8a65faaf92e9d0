#include "views/profile/profile_view.h"

#include "core/profile/groups.h"
#include "views/common/style.h"
#include "views/profile/flame_widget.h"
#include "views/profile/kernel/kernel_details_view.h"
#include "views/profile/profile_table.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QScrollArea>
#include <QSplitter>
#include <QTabWidget>
#include <QTextBrowser>

#include <algorithm>

namespace kdbg::views {
namespace {

enum ProfilePage { OpsPage, FlamePage, KernelsPage, IdlePage, TrialsPage, RanksPage };

QWidget* pageWithChoice(QComboBox* choice, QWidget* content) {
    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(choice, 0, Qt::AlignLeft);
    layout->addWidget(content, 1);
    return page;
}

} // namespace

struct ProfileView::Profiled {
    Profiled(session::SessionPtr source, const Progress& progress)
        : session(std::move(source)), profile(*session, {}, progress), summary(summaryHtmlOf(profile)),
          models(std::make_shared<std::vector<profile::KernelProfile>>(profile.models())),
          kernels(kernelRowsOf(profile)), idle(idleRowsOf(profile)), trials(trialRowsOf(profile)),
          ranks(rankRowsOf(profile)) {}

    session::SessionPtr session;
    profile::Profile profile;
    QString summary;
    KernelProfiles models;
    ProfileRows kernels;
    ProfileRows idle;
    ProfileRows trials;
    ProfileRows ranks;
};

ProfileView::ProfileView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_summary(new QTextBrowser), m_pages(new QTabWidget),
      m_groupBy(makeComboBox("groupBy", 18)), m_flameOf(makeComboBox("flameOf", 18)),
      m_ops(new ProfileTable("ops", tr("Ops"))), m_kernels(new ProfileTable("profiledKernels", tr("Kernels"))),
      m_idle(new ProfileTable("idle", tr("Idle time"))), m_trials(new ProfileTable("trials", tr("Autotune trials"))),
      m_ranks(new ProfileTable("ranks", tr("Ranks"))), m_flame(new FlameWidget),
      m_details(new KernelDetailsView(selection)) {
    m_summary->setObjectName("profileSummary");
    m_summary->setAccessibleName(tr("Where the time went"));
    m_summary->setFrameShape(QFrame::NoFrame);
    m_summary->setOpenLinks(false);
    m_summary->document()->setDocumentMargin(8);
    m_pages->setObjectName("profilePages");
    m_pages->setDocumentMode(true);
    m_pages->addTab(makeOpsPage(), tr("Ops"));
    m_pages->addTab(makeFlamePage(), tr("Flame graph"));
    m_pages->addTab(makeKernelsPage(), tr("Kernels"));
    m_pages->addTab(m_idle, tr("Idle time"));
    m_pages->addTab(m_trials, tr("Autotuning"));
    m_pages->addTab(m_ranks, tr("Ranks"));
    // The widest page must not set the least size of the dock.
    m_pages->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    auto* splitter = new QSplitter;
    splitter->addWidget(m_summary);
    splitter->addWidget(m_pages);
    splitter->setSizes({3200, 6800});
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(splitter);

    for (const ProfileTable* table : {m_ops, m_kernels, m_idle}) {
        connect(table, &ProfileTable::launchChosen, &selection, &SelectionModel::selectLaunch);
    }
    connect(m_flame, &FlameWidget::launchChosen, &selection, &SelectionModel::selectLaunch);
    connect(m_summary, &QTextBrowser::anchorClicked, this,
            [this](const QUrl& link) { showFinding(link.toString().toUInt()); });
    for (const BackgroundJob* job : {&m_profiling, &m_grouping, &m_stacking}) {
        connect(job, &BackgroundJob::failed, m_summary, &QTextBrowser::setPlainText);
    }
    connect(&selection, &SelectionModel::sessionChanged, this, [this] {
        if (!m_selection.extendedFrom()) {
            clear();
        }
        if (m_isStale && isVisible()) {
            load();
        }
    });
}

QWidget* ProfileView::makeOpsPage() {
    m_groupBy->setAccessibleName(tr("Group by"));
    m_groupBy->addItem(tr("By op and shapes"), unsigned{profile::ByOp});
    m_groupBy->addItem(tr("By module"), unsigned{profile::ByModule});
    m_groupBy->addItem(tr("By line"), unsigned{profile::ByLine});
    m_groupBy->addItem(tr("By kernel"), unsigned{profile::ByKernel});
    m_groupBy->addItem(tr("By op and module"), unsigned{profile::ByOp | profile::ByModule});
    m_groupBy->addItem(tr("By op and line"), unsigned{profile::ByOp | profile::ByLine});
    connect(m_groupBy, &QComboBox::currentIndexChanged, this, &ProfileView::regroup);
    return pageWithChoice(m_groupBy, m_ops);
}

QWidget* ProfileView::makeFlamePage() {
    m_flameOf->setAccessibleName(tr("Flame graph of"));
    m_flameOf->addItems({tr("Python stacks"), tr("Modules")});
    connect(m_flameOf, &QComboBox::currentIndexChanged, this, &ProfileView::drawFlame);
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setWidgetResizable(true);
    area->setWidget(m_flame);
    return pageWithChoice(m_flameOf, area);
}

QWidget* ProfileView::makeKernelsPage() {
    connect(m_kernels, &ProfileTable::rowChosen, m_details, [this](std::size_t row) { m_details->showKernel(row); });
    connect(m_details, &KernelDetailsView::kernelClicked, m_kernels, &ProfileTable::chooseRow);
    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->addWidget(m_kernels);
    splitter->addWidget(m_details);
    splitter->setSizes({2500, 7500});
    return splitter;
}

void ProfileView::showEvent(QShowEvent* /*event*/) {
    if (m_isStale) {
        load();
    }
}

void ProfileView::clear() {
    m_isStale = true;
    for (BackgroundJob* job : {&m_profiling, &m_grouping, &m_stacking}) {
        job->cancel();
    }
    m_profiled.reset();
    for (ProfileTable* table : {m_ops, m_kernels, m_idle, m_trials, m_ranks}) {
        table->setRows({});
    }
    m_flame->setNodes({});
    m_details->setKernels(std::make_shared<std::vector<profile::KernelProfile>>());
    m_summary->clear();
}

void ProfileView::load() {
    m_isStale = false;
    m_summary->setPlainText(tr("Working out where the time went…"));
    m_profiling.start(
        [session = m_selection.session()](const Progress& progress) {
            return std::make_shared<const Profiled>(session, progress);
        },
        [this](std::shared_ptr<const Profiled> profiled) {
            m_profiled = std::move(profiled);
            m_summary->setHtml(m_profiled->summary);
            m_kernels->setRows(m_profiled->kernels);
            m_idle->setRows(m_profiled->idle);
            m_trials->setRows(m_profiled->trials);
            m_ranks->setRows(m_profiled->ranks);
            m_pages->setTabVisible(TrialsPage, !m_profiled->trials.rows.empty());
            m_pages->setTabVisible(RanksPage, !m_profiled->ranks.rows.empty());
            m_details->setKernels(m_profiled->models);
            m_details->showKernel(m_profiled->models->empty() ? std::nullopt : std::optional<std::size_t>(0));
            regroup();
            drawFlame();
        });
}

void ProfileView::regroup() {
    if (m_profiled) {
        m_grouping.start([profiled = m_profiled, keys = m_groupBy->currentData().toUInt()](
                             const Progress&) { return groupRowsOf(profiled->profile, keys); },
                         [this](ProfileRows rows) { m_ops->setRows(std::move(rows)); });
    }
}

void ProfileView::drawFlame() {
    if (m_profiled) {
        const auto kind = m_flameOf->currentIndex() == 0 ? profile::FlameKind::Stacks : profile::FlameKind::Modules;
        m_stacking.start([profiled = m_profiled, kind](const Progress&) { return flameOf(profiled->profile, kind); },
                         [this](std::vector<profile::FlameNode> nodes) { m_flame->setNodes(std::move(nodes)); });
    }
}

void ProfileView::showFinding(std::size_t position) {
    const Finding& finding = m_profiled->profile.findings.at(position);
    const std::vector<profile::KernelProfile>& models = *m_profiled->models;
    const auto isItsKernel = [&](const profile::KernelProfile& model) {
        return finding.launch
                   ? model.launch == finding.launch
                   : finding.kernel && m_profiled->session->launches.setupOf(model.launch).kernel == finding.kernel;
    };
    if (const auto model = std::ranges::find_if(models, isItsKernel); model != models.end()) {
        m_pages->setCurrentIndex(KernelsPage);
        m_kernels->chooseRow(static_cast<std::size_t>(model - models.begin()));
        if (finding.op) {
            m_selection.selectOp(*finding.op);
        }
        return;
    }
    const std::vector<profile::IdleGroup> idle = groupIdleTime(m_profiled->profile);
    const auto group = std::ranges::find_if(
        idle, [&](const profile::IdleGroup& each) { return nameOf(each.cause) == nameOf(finding.kind); });
    const auto onLine = std::find_if(group, idle.end(), [&](const profile::IdleGroup& each) {
        return each.cause == group->cause && each.origin.source && *each.origin.source == finding.source;
    });
    m_pages->setCurrentIndex(IdlePage);
    m_idle->chooseRow(static_cast<std::size_t>((onLine == idle.end() ? group : onLine) - idle.begin()));
}

} // namespace kdbg::views
