#include "views/findings/findings_view.h"

#include "core/analysis/finding_list.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "views/common/style.h"
#include "views/common/table_actions.h"

#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QTreeWidget>

namespace kdbg::views {
namespace {

QString summaryOf(const std::vector<Finding>& findings) {
    QStringList parts;
    const auto add = [&](Severity severity, std::string_view singular) {
        if (const auto count = std::ranges::count(findings, severity, &Finding::severity); count > 0) {
            parts << toQString(formatCount(static_cast<std::uint64_t>(count), singular));
        }
    };
    add(Severity::Error, "error");
    add(Severity::Warning, "warning");
    add(Severity::Advice, "hint");
    return parts.join(", ");
}

QColor colorOf(Severity severity) {
    const draw::Theme& theme = currentTheme();
    if (severity == Severity::Advice) {
        return toQColor(theme.mutedText);
    }
    return toQColor(severity == Severity::Error ? theme.danger : theme.warning);
}

} // namespace

FindingsView::FindingsView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_list(new QTreeWidget), m_detail(makeLabel()),
      m_notice(makeEmptyNotice()) {
    m_list->setObjectName("findings");
    m_list->setAccessibleName(tr("Findings"));
    m_list->setHeaderLabels({tr("Severity"), tr("Where"), tr("What")});
    m_list->setFrameShape(QFrame::NoFrame);
    m_list->setRootIsDecorated(false);
    m_list->setUniformRowHeights(true);
    m_list->setAllColumnsShowFocus(true);
    m_list->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_list->setColumnWidth(0, 76);

    addCopyAndExport(*m_list, "findings.csv");
    m_detail->setWordWrap(true);
    m_detail->setMargin(8);
    m_detail->setAlignment(Qt::AlignTop);
    m_detail->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_list, 13);
    layout->addWidget(m_detail, 7);
    layout->addWidget(m_notice, 1);
    setFocusProxy(m_list);

    const auto choose = [this] {
        if (const QList<QTreeWidgetItem*> items = m_list->selectedItems(); items.size() == 1) {
            jumpTo(m_findings[static_cast<std::size_t>(m_list->indexOfTopLevelItem(items.front()))]);
        }
    };
    connect(m_list, &QTreeWidget::itemSelectionChanged, this, choose);
    // The row that is selected already leads back to its place.
    connect(m_list, &QTreeWidget::itemClicked, this, choose);
    connect(m_list, &QTreeWidget::itemActivated, this, choose);
    connect(&selection, &SelectionModel::sessionChanged, this, [this] {
        if (!m_selection.keptDocuments() || m_selection.extendedFrom()->findings != m_selection.session()->findings) {
            load();
        }
    });
    connect(&m_gathering, &BackgroundJob::failed, m_notice, &QLabel::setText);
    connect(&m_gathering, &BackgroundJob::progressed, this, [this](const QString& task, double fraction) {
        m_notice->setText(tr("%1: %2%").arg(task).arg(qRound(100 * fraction)));
    });
    load();
}

void FindingsView::changeEvent(QEvent* event) {
    for (int row = 0; event->type() == QEvent::PaletteChange && row < m_list->topLevelItemCount(); ++row) {
        m_list->topLevelItem(row)->setForeground(0, colorOf(m_findings[static_cast<std::size_t>(row)].severity));
    }
}

void FindingsView::load() {
    m_list->clear();
    m_findings.clear();
    showFindings(tr("Checking…"));
    m_gathering.start([session = m_selection.session()](
                          const Progress& progress) { return analysis::gatherFindings(*session, {}, progress); },
                      [this](std::vector<Finding> findings) {
                          m_findings = std::move(findings);
                          showFindings(tr("No hazards, spills or lost records were found in what is open.\n"
                                          "NaNs are looked for only by kdbg capture --check-nan."));
                      });
}

void FindingsView::showFindings(const QString& whyEmpty) {
    const analysis::FindingPlaces places(*m_selection.session());
    for (const Finding& finding : m_findings) {
        const QString text = toQString(finding.message + (finding.remedy.empty() ? "" : " — " + finding.remedy));
        const QString place = toQString(shortened(places.lead(finding), 200));
        auto* item = new QTreeWidgetItem(m_list, {toQString(nameOf(finding.severity)), place, text});
        item->setForeground(0, colorOf(finding.severity));
        item->setToolTip(1, plainToolTip(place));
        item->setToolTip(2, plainToolTip(text));
    }
    constexpr int kWidestPlace = 260;
    m_list->resizeColumnToContents(1);
    m_list->setColumnWidth(1, std::min(m_list->columnWidth(1) + 12, kWidestPlace));
    m_list->setVisible(!m_findings.empty());
    m_detail->setVisible(!m_findings.empty());
    m_detail->setText(tr("Choose a finding to go to its place."));
    m_notice->setVisible(m_findings.empty());
    m_notice->setText(whyEmpty);
    emit summaryChanged(summaryOf(m_findings));
}

void FindingsView::jumpTo(const Finding& finding) {
    m_detail->setText(toQString(finding.message) + "\n\n" + toQString(finding.remedy));
    if (finding.tensor) {
        m_selection.selectTensor(*finding.tensor);
    } else if (finding.launch) {
        m_selection.selectLaunch(*finding.launch);
    } else if (finding.op) {
        const Selection& current = m_selection.current();
        Selection place = current.kernel == finding.kernel ? current : Selection{finding.kernel};
        place.op = finding.op;
        place.iteration = finding.iteration;
        m_selection.select(place);
    } else if (finding.kernel) {
        m_selection.selectKernel(*finding.kernel);
    }
}

} // namespace kdbg::views
