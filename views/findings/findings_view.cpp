#include "views/findings/findings_view.h"

#include "core/analysis/finding_list.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/origins.h"
#include "views/common/style.h"
#include "views/common/table_actions.h"

#include <QBoxLayout>
#include <QEvent>
#include <QHeaderView>
#include <QLabel>
#include <QTreeWidget>
#include <fmt/format.h>

#include <algorithm>

namespace kdbg::views {
namespace {

enum FindingColumn { SeverityColumn, WhereColumn, WhatColumn, CountColumn };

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

QString detailsOf(const session::Session& session, const analysis::FindingPlaces& places, const Finding& finding) {
    const auto quote = [&](const SourcePlace& place) {
        return fmt::format("{}:{}  {}", ir::baseName(place.file), place.line, analysis::sourceTextAt(session, place));
    };
    QStringList lines;
    if (finding.source) {
        lines << toQString(quote(*finding.source));
    }
    lines << toQString(finding.message) << toQString(finding.remedy);
    if (const std::string details = places.details(finding); !details.empty()) {
        lines << FindingsView::tr("In %1").arg(toQString(details));
    }
    for (const SourcePlace& other : finding.related) {
        lines << FindingsView::tr("See also %1").arg(toQString(quote(other)));
    }
    if (finding.gainNs) {
        lines << FindingsView::tr("A fix would save about %1.")
                     .arg(toQString(formatDuration(static_cast<double>(*finding.gainNs))));
    }
    lines.removeAll(QString());
    return lines.join('\n');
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
    m_list->setHeaderLabels({tr("Severity"), tr("Where"), tr("What"), tr("Count")});
    m_list->setFrameShape(QFrame::NoFrame);
    m_list->setRootIsDecorated(false);
    m_list->setUniformRowHeights(true);
    m_list->setAllColumnsShowFocus(true);
    m_list->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_list->setColumnWidth(SeverityColumn, 76);
    m_list->header()->moveSection(CountColumn, WhatColumn);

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
            const int row = m_list->indexOfTopLevelItem(items.front());
            m_detail->setText(m_rows.details[row]);
            jumpTo(m_rows.findings[static_cast<std::size_t>(row)]);
        }
    };
    connect(m_list, &QTreeWidget::itemSelectionChanged, this, choose);
    // The row that is selected already leads back to its place.
    connect(m_list, &QTreeWidget::itemClicked, this, choose);
    connect(m_list, &QTreeWidget::itemActivated, this, choose);
    connect(&selection, &SelectionModel::sessionChanged, this, [this] {
        const session::Session& now = *m_selection.session();
        if (!m_selection.keptDocuments() || m_selection.extendedFrom()->findings != now.findings ||
            m_selection.extendedFrom()->tensors.size() != now.tensors.size()) {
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
        m_list->topLevelItem(row)->setForeground(SeverityColumn,
                                                 colorOf(m_rows.findings[static_cast<std::size_t>(row)].severity));
    }
}

void FindingsView::load() {
    m_list->clear();
    m_rows = {};
    showFindings(tr("Checking…"));
    m_gathering.start(
        [session = m_selection.session()](const Progress& progress) { return rowsOf(*session, progress); },
        [this](Rows rows) {
            m_rows = std::move(rows);
            showFindings(tr("Nothing was found by these checks:") + m_rows.coverage);
        });
}

FindingsView::Rows FindingsView::rowsOf(const session::Session& session, const Progress& progress) {
    analysis::FindingsReport report = analysis::gatherFindings(session, {}, progress);
    const analysis::FindingPlaces places(session);
    Rows rows{.findings = std::move(report.findings)};
    for (const Finding& finding : rows.findings) {
        rows.places << toQString(shortened(places.lead(finding), 200));
        rows.details << detailsOf(session, places, finding);
    }
    for (const analysis::Coverage& coverage : report.coverage) {
        rows.coverage += '\n' + toQString(coverage.summary);
    }
    return rows;
}

void FindingsView::showFindings(const QString& whyEmpty) {
    for (qsizetype row = 0; const Finding& finding : m_rows.findings) {
        const QString text = toQString(finding.message + (finding.remedy.empty() ? "" : " — " + finding.remedy));
        const QString& place = m_rows.places[row++];
        auto* item = new QTreeWidgetItem(
            m_list, {toQString(nameOf(finding.severity)), place, text, toQString(formatCount(finding.count))});
        item->setForeground(SeverityColumn, colorOf(finding.severity));
        item->setTextAlignment(CountColumn, Qt::AlignCenter);
        item->setToolTip(WhereColumn, plainToolTip(finding.source ? toQString(fmt::format("{}:{}", finding.source->file,
                                                                                          finding.source->line))
                                                                  : place));
        item->setToolTip(WhatColumn, plainToolTip(text));
    }
    constexpr int kWidestPlace = 260;
    m_list->resizeColumnToContents(WhereColumn);
    m_list->resizeColumnToContents(CountColumn);
    m_list->setColumnWidth(WhereColumn, std::min(m_list->columnWidth(WhereColumn) + 12, kWidestPlace));
    m_list->setVisible(!m_rows.findings.empty());
    m_detail->setVisible(!m_rows.findings.empty());
    m_detail->setText(tr("Choose a finding to go to its place.") + '\n' + m_rows.coverage);
    m_notice->setVisible(m_rows.findings.empty());
    m_notice->setText(whyEmpty);
    emit summaryChanged(summaryOf(m_rows.findings));
}

void FindingsView::jumpTo(const Finding& finding) {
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
