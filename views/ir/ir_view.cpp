#include "views/ir/ir_view.h"

#include "core/analysis/launches/launch_names.h"
#include "views/common/style.h"
#include "views/common/watch_dialog.h"
#include "views/ir/entry_list.h"
#include "views/ir/kernel_diff_page.h"
#include "views/ir/passes_page.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QKeyEvent>
#include <QLabel>
#include <QSettings>
#include <QStackedWidget>
#include <QTabWidget>
#include <QToolBar>

#include <algorithm>

namespace kdbg::views {
namespace {

constexpr const char* kRootsSetting = "ir/sourceRoots";

} // namespace

IrView::IrView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_pages(new QStackedWidget), m_notice(makeEmptyNotice()),
      m_panes(new PaneRow), m_passesPage(new PassesPage), m_diffPage(new KernelDiffPage),
      m_resources(makeElidedLabel()) {
    setObjectName("irView");
    setProperty("keys", QStringList{tr("Up, Down, Page Up, Page Down\tChoose a line; with Shift, several to copy"),
                                    tr("Space\tFold or unfold"), tr("Double click, Ctrl+click\tGo to definition"),
                                    tr("Click in the gutter\tShow the op's source"), tr("Esc\tClear the selection")});
    m_notice->setObjectName("irNotice");
    for (QWidget* page : std::initializer_list<QWidget*>{m_notice, m_panes, m_passesPage, m_diffPage}) {
        m_pages->addWidget(page);
    }
    m_pages->setMinimumSize(120, 60);
    m_resources->setObjectName("irResources");
    m_resources->setContentsMargins(6, 2, 6, 2);
    m_resources->setForegroundRole(QPalette::PlaceholderText);

    QFont small = font();
    small.setPixelSize(12);
    m_resources->setFont(small);

    auto* body = new QSplitter(Qt::Vertical);
    body->addWidget(m_pages);
    body->addWidget(makeDetails());
    body->setHandleWidth(3);
    body->setSizes({7700, 2300});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(makeToolBar());
    layout->addWidget(body, 1);
    layout->addWidget(m_resources);

    connect(&selection, &SelectionModel::sessionChanged, this, &IrView::loadSession);
    connect(&selection, &SelectionModel::selectionChanged, this, &IrView::followSelection);
    connect(&m_overviewJob, &BackgroundJob::failed, this, &IrView::showNotice);
    for (const BackgroundJob* job : {&m_traceJob, &m_historyJob}) {
        connect(job, &BackgroundJob::failed, this,
                [this](const QString& message) { m_stack->append({{message.toStdString()}}); });
    }
    connect(m_passesPage, &PassesPage::lineChosen, this, &IrView::choose);
    connect(m_diffPage, &KernelDiffPage::lineChosen, this, &IrView::choose);
    connect(m_panes, &PaneRow::lineChosen, this, &IrView::choose);
    connect(m_panes, &PaneRow::placeRequested, this, [this](const Place& place) { m_panes->open(place); });
    connect(m_panes, &PaneRow::watchRequested, this, [this](const Place& place) {
        const WatchSubject subject{*m_kernel, m_selection.current().op, place.file, place.document ? 0 : place.line};
        WatchDialog::openFor(m_selection, subject, this);
    });
    connect(m_panes, &PaneRow::sourceRootRequested, this, &IrView::askForSourceRoot);
    connect(m_panes, &PaneRow::panesChanged, this, [this] {
        updateActions();
        trace(m_focus.isEmpty() ? m_followed : std::nullopt);
    });
    connect(m_panes, &PaneRow::usesFound, this, [this](const std::vector<Entry>& uses) {
        m_uses->setEntries(uses);
        m_details->setCurrentWidget(m_uses);
    });
    loadSession();
}

void IrView::makeIndex() {
    std::vector<std::filesystem::path> roots = m_givenRoots;
    for (const QString& root : QSettings().value(kRootsSetting).toStringList()) {
        roots.emplace_back(root.toStdString());
    }
    m_index = std::make_shared<const analysis::IrIndex>(m_selection.session(), std::move(roots));
}

void IrView::addSourceRoot(const QString& folder) {
    QStringList roots = QSettings().value(kRootsSetting).toStringList();
    roots.removeAll(folder);
    setSourceRoots(roots << folder);
}

void IrView::setGivenRoots(std::vector<std::filesystem::path> roots) {
    if (roots != m_givenRoots) {
        m_givenRoots = std::move(roots);
        makeIndex();
        m_panes->setIndex(m_index);
    }
}

void IrView::setSourceRoots(const QStringList& roots) {
    QSettings().setValue(kRootsSetting, roots);
    makeIndex();
    m_panes->setIndex(m_index);
}

void IrView::loadSession() {
    const session::Session& session = *m_selection.session();
    // Adding a tensor to the session should not disturb what is being read here.
    if (!m_index || !m_selection.keptDocuments()) {
        m_panes->clear();
        makeIndex();
        // Else they would keep the last session in memory.
        m_panes->setIndex(m_index);
        m_passesPage->showLog(m_index, std::nullopt);
        m_diffPage->clear();
        const std::vector<std::string> labels = analysis::variantLabels(session);
        m_kernelNames.clear();
        for (std::size_t kernel = 0; kernel < labels.size(); ++kernel) {
            m_kernelNames << toQString(session.kernels[kernel].name +
                                       (labels[kernel].empty() ? "" : " (" + labels[kernel] + ")"));
        }
        std::set<KernelId> withIr;
        for (const session::Document& document : session.documents) {
            if (document.kernel) {
                withIr.insert(*document.kernel);
            }
        }
        m_kernelBox->clear();
        for (const KernelId kernel : withIr) {
            m_kernelBox->addItem(m_kernelNames[static_cast<uint>(kernel)], static_cast<uint>(kernel));
        }
        showKernel(std::nullopt);
    }
    followSelection();
}

void IrView::followSelection() {
    const Selection& selection = m_selection.current();
    std::optional<KernelId> kernel = selection.kernel;
    if (!kernel && !selection.launch && m_kernelBox->count() > 0) {
        kernel = m_kernel.value_or(KernelId{m_kernelBox->itemData(0).toUInt()});
    }
    if (kernel != m_kernel) {
        showKernel(kernel);
    } else if (m_kernelIsShown && selection.op != m_followed) {
        m_followed = selection.op;
        m_focus = {};
        m_keptList = nullptr;
        m_mustSelect = false;
        trace(selection.op);
    }
}

void IrView::showKernel(std::optional<KernelId> kernel) {
    m_kernel = kernel;
    m_kernelIsShown = false;
    m_focus = {};
    m_followed.reset();
    m_keptList = nullptr;
    m_mustSelect = false;
    for (BackgroundJob* job : {&m_overviewJob, &m_traceJob, &m_historyJob}) {
        job->cancel();
    }
    for (EntryList* list : {m_stack, m_produced, m_origins, m_uses, m_problems}) {
        list->setEntries({});
    }
    m_resources->clear();
    m_panes->clear();
    m_kernelBox->setCurrentIndex(kernel ? m_kernelBox->findData(static_cast<uint>(*kernel)) : -1);
    if (!kernel) {
        showNotice(tr("No kernel with IR is selected.\nRecord a program that runs Triton kernels, or open IR files, a "
                      "Triton cache folder or an XLA dump."));
        return;
    }
    showNotice(tr("Reading…"));
    m_overviewJob.start(
        [index = m_index, kernel](const Progress& progress) { return overviewOf(*index, *kernel, progress); },
        [this](const KernelOverview& overview) { showOverview(overview); });
}

void IrView::showOverview(const KernelOverview& overview) {
    m_resources->setText(QString::fromStdString(overview.resources));

    const session::Session& session = m_index->session();
    const std::optional<DocumentId> main = mainDocument(session, *m_kernel);
    if (!main) {
        showNotice(
            tr("There is no IR for %1.\nRecording keeps the source and IR of Triton kernels. For others, open the "
               "compiler's dump or the cubin together with the session.")
                .arg(toQString(session[*m_kernel].name).left(120)));
        return;
    }
    m_kernelIsShown = true;
    m_origins->setEntries(overview.origins);
    m_problems->setEntries(overview.problems);
    const int problemsTab = m_details->indexOf(m_problems);
    m_details->setTabVisible(problemsTab, !overview.problems.empty());
    m_details->setTabText(problemsTab, tr("Problems (%1)").arg(overview.problems.size()));
    m_details->setCurrentIndex(overview.problems.empty() ? 0 : problemsTab);
    m_details->show();
    m_panes->showKernel(m_index, *m_kernel, overview);
    showPage(main == passLog() ? Page::Passes : Page::Code);
    followSelection();
}

void IrView::showNotice(const QString& text) {
    m_notice->setText(text);
    m_details->hide();
    showPage(Page::Notice);
}

std::optional<DocumentId> IrView::passLog() const {
    const session::Session& session = m_index->session();
    if (const std::optional<DocumentId> own = session.documentOf(*m_kernel, ir::Stage::PassLog)) {
        return own;
    }
    // A log that was opened beside the kernel's files is a kernel of its own, with the same name and nothing else.
    for (std::uint32_t id = 0; id < session.documents.size(); ++id) {
        const session::Document& document = session.documents[id];
        if (document.stage == ir::Stage::PassLog && document.kernel &&
            session[*document.kernel].name == session[*m_kernel].name &&
            session.documentsOf(*document.kernel).size() == 1) {
            return DocumentId{id};
        }
    }
    return std::nullopt;
}

void IrView::showPage(Page page) {
    m_page = page;
    if (page == Page::Passes) {
        m_passesPage->showLog(m_index, passLog());
    } else if (page == Page::Diff) {
        m_diffPage->showKernel(m_index, *m_kernel, m_kernelNames);
    }
    m_pages->setCurrentIndex(static_cast<int>(page));
    updateActions();
}

void IrView::choose(const Place& place) {
    m_focus = place;
    m_keptList = nullptr;
    m_mustSelect = true;
    trace();
}

void IrView::goTo(const Entry& entry, const EntryList* from) {
    if (entry.pass) {
        showPage(Page::Passes);
        m_passesPage->showPass(*entry.pass, entry.place.line);
        return;
    }
    showPage(Page::Code);
    m_focus = entry.place;
    m_keptList = from;
    // Walking up the stack is looking at the same op; anything else chooses another.
    m_mustSelect = from != m_stack;
    m_panes->open(entry.place);
    trace();
}

void IrView::trace(std::optional<OpRef> op) {
    m_traceJob.start(
        [index = m_index, kernel = *m_kernel, focus = m_focus, op, panes = m_panes->texts()](const Progress&) {
            const Place place = op ? placeOf(*index, kernel, *op) : focus;
            return place.line == 0 ? Trace() : traceOf(*index, kernel, place, panes);
        },
        [this](Trace traced) { showTrace(std::move(traced)); });
}

void IrView::showTrace(Trace traced) {
    m_focus = traced.focus;
    m_panes->setLinks(std::move(traced.panes));
    if (m_keptList != m_produced) {
        m_produced->setEntries(traced.produced);
    }
    if (m_keptList != m_stack) {
        m_stack->setEntries(traced.stack);
        m_historyJob.cancel();
        if (const std::optional<DocumentId> log = passLog(); log && !traced.stack.empty()) {
            m_historyJob.start([index = m_index, log, op = traced.stack.front().place](
                                   const Progress& progress) { return historyOf(*index, *log, op, progress); },
                               [this](const std::vector<Entry>& history) { m_stack->append(history); });
        }
    }
    if (std::exchange(m_mustSelect, false) && traced.op != m_selection.current().op) {
        m_followed = traced.op;
        Selection selection = m_selection.current();
        selection.op.reset();
        selection.iteration.reset();
        // An op of another kernel's document, such as the HLO behind this one, would switch the view away.
        const std::vector<DocumentId> own = m_index->session().documentsOf(*m_kernel);
        if (traced.op && std::ranges::any_of(own, [&](DocumentId id) {
                return m_index->session()[id].content->hash() == traced.op->document;
            })) {
            m_selection.selectOp(*traced.op);
        } else {
            m_followed.reset();
            m_selection.select(std::move(selection));
        }
    }
}

void IrView::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape && m_kernelIsShown) {
        choose({});
    } else {
        QWidget::keyPressEvent(event);
    }
}

} // namespace kdbg::views
