#include "views/profile/kernel/kernel_details_view.h"

#include "core/draw/kernel/thread_map.h"
#include "core/profile/kernel/summary.h"
#include "views/common/style.h"

#include <QLabel>
#include <QScrollArea>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabWidget>
#include <QTimer>
#include <QVBoxLayout>

#include <algorithm>

namespace kdbg::views {
namespace {

QScrollArea* inScrollArea(QWidget* widget) {
    auto* area = new QScrollArea;
    area->setWidget(widget);
    area->setWidgetResizable(true);
    area->setFrameShape(QFrame::NoFrame);
    return area;
}

QString summaryText(const profile::KernelProfile& kernel) {
    QStringList lines;
    for (const profile::SummaryLine& line : summaryOf(kernel)) {
        lines << toQString(line.label + ": " + line.text);
    }
    std::ranges::transform(kernel.notes, std::back_inserter(lines), toQString);
    return lines.join('\n');
}

} // namespace

KernelDetailsView::KernelDetailsView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_summary(makeElidedLabel()), m_noAccesses(makeEmptyNotice()),
      m_accesses(new QStackedWidget), m_roofline(new RooflineCanvas(m_scene)), m_source(new SourceCanvas(m_scene)),
      m_threads(new ThreadMapCanvas(m_scene)) {
    m_summary->setObjectName("kernelSummary");
    m_summary->setContentsMargins(6, 4, 6, 0);
    m_accesses->addWidget(m_noAccesses);
    m_accesses->addWidget(makeAccessesPage());
    auto* tabs = new QTabWidget;
    tabs->setObjectName("kernelTabs");
    tabs->setDocumentMode(true);
    tabs->addTab(m_accesses, tr("Memory accesses"));
    tabs->addTab(m_roofline, tr("Roofline"));
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(m_summary);
    layout->addWidget(tabs, 1);

    connect(m_source, &KernelCanvas::clicked, this, &KernelDetailsView::selectRow);
    connect(m_roofline, &KernelCanvas::clicked, this, [this](std::size_t kernel) {
        showKernel(kernel);
        emit kernelClicked(kernel);
    });
    connect(&selection, &SelectionModel::selectionChanged, this, &KernelDetailsView::followSelection);
    refresh();
}

QWidget* KernelDetailsView::makeAccessesPage() {
    auto* splitter = new QSplitter(Qt::Vertical);
    m_sourceArea = inScrollArea(m_source);
    splitter->addWidget(m_sourceArea);
    splitter->addWidget(inScrollArea(m_threads));
    splitter->setSizes({600, 400});
    return splitter;
}

void KernelDetailsView::setKernels(KernelProfiles kernels) {
    m_scene = {std::move(kernels)};
    refresh();
}

void KernelDetailsView::showKernel(std::optional<std::size_t> kernel) {
    m_scene = {m_scene.kernels, kernel < m_scene.kernels->size() ? kernel : std::nullopt};
    if (const profile::KernelProfile* const shown = m_scene.shown()) {
        m_scene.access = draw::mostTellingAccess(*shown);
        m_scene.source = draw::annotateSource(*m_selection.session(), *shown);
    }
    refresh();
    followSelection();
}

void KernelDetailsView::selectRow(std::size_t row) {
    const draw::AnnotatedSource::Row clicked = m_scene.source.rows[row];
    const profile::KernelProfile& kernel = *m_scene.shown();
    std::optional<OpRef> op = clicked.finding ? kernel.findings[*clicked.finding].op : std::nullopt;
    if (clicked.access) {
        op = kernel.accesses[*clicked.access].op;
    } else if (clicked.sharedAccess) {
        op = kernel.sharedAccesses[*clicked.sharedAccess].op;
    }
    if (op) {
        m_selection.selectOp(*op);
        followSelection();
    }
}

void KernelDetailsView::followSelection() {
    const profile::KernelProfile* const kernel = m_scene.shown();
    for (std::size_t at = 0; kernel && at < kernel->accesses.size(); ++at) {
        if (kernel->accesses[at].op == m_selection.current().op) {
            m_scene.access = at;
            refresh();
        }
    }
}

void KernelDetailsView::refresh() {
    const profile::KernelProfile* const kernel = m_scene.shown();
    m_summary->setText(kernel ? summaryText(*kernel) : QString());
    m_summary->setVisible(kernel != nullptr);
    m_noAccesses->setText(
        kernel ? tr("Accesses are counted for Triton kernels whose arguments were recorded,\nas kdbg profile does.")
               : tr("Select a kernel to see what holds it back."));
    m_accesses->setCurrentIndex(m_scene.source.rows.empty() ? 0 : 1);
    for (KernelCanvas* const canvas : std::initializer_list<KernelCanvas*>{m_roofline, m_source, m_threads}) {
        canvas->refresh();
    }
    // After the scroll area has taken the new height.
    QTimer::singleShot(0, this, &KernelDetailsView::revealAccess);
}

void KernelDetailsView::revealAccess() {
    const auto& rows = m_scene.source.rows;
    const auto row = std::ranges::find(rows, m_scene.access, &draw::AnnotatedSource::Row::access);
    if (m_scene.access && row != rows.end()) {
        const draw::Rect rect = m_source->picture().hits.at(row - rows.begin()).rect;
        m_sourceArea->ensureVisible(0, qRound(rect.centre().y), 0, qRound(3 * rect.height));
    }
}

} // namespace kdbg::views
