#include "views/findings/findings_view.h"

#include "core/analysis/finding_list.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/check/check.h"
#include "core/explain/stepping/variable_tensors.h"
#include "core/ir/origins.h"
#include "views/common/footprint_canvas.h"
#include "views/common/style.h"
#include "views/common/table_actions.h"

#include <QBoxLayout>
#include <QEvent>
#include <QHeaderView>
#include <QLabel>
#include <QScrollArea>
#include <QSplitter>
#include <QToolButton>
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

bool isAboutAProgram(const session::Session& session, const Finding& finding) {
    return finding.evidence.contains("call") || (finding.op && finding.launch) ||
           (finding.tensor && explain::stepping::mayHaveProgram(session, session[*finding.tensor]));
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
      m_notice(makeEmptyNotice()), m_footprint(new FootprintCanvas) {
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
    m_notice->setObjectName("findingsNotice");
    m_notice->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    auto* panes = new QSplitter;
    panes->setHandleWidth(1);
    panes->addWidget(m_list);
    panes->addWidget(makeDetails());
    panes->addWidget(m_footprint);
    panes->setSizes({10'000, 7'000, 6'000});
    panes->setChildrenCollapsible(false);
    m_panes = panes;
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_panes);
    layout->addWidget(m_notice);
    setFocusProxy(m_list);

    connect(m_list, &QTreeWidget::itemSelectionChanged, this, &FindingsView::choose);
    // The row that is selected already leads back to its place.
    connect(m_list, &QTreeWidget::itemClicked, this, &FindingsView::choose);
    connect(m_list, &QTreeWidget::itemActivated, this,
            [this] { m_debug->isEnabled() ? m_debug->trigger() : choose(); });
    connect(&selection, &SelectionModel::sessionChanged, this, [this] {
        if (isOutdated()) {
            load();
        }
    });
    connect(&m_gathering, &BackgroundJob::failed, this, [this](const QString& why) {
        showFindings({m_rows.findings, m_rows.places, m_rows.details, '\n' + tr("The checks ended early: %1").arg(why)},
                     why);
    });
    connect(&m_gathering, &BackgroundJob::progressed, this, [this](const QString& task, double fraction) {
        m_notice->setText(fraction < 0 ? task + "…" : tr("%1: %2%").arg(task).arg(qRound(100 * fraction)));
    });
    connect(&m_footprintJob, &BackgroundJob::failed, this, [this](const QString& why) {
        m_footprint->setMaps({}, tr("Its access cannot be drawn: %1").arg(why));
        m_footprint->show();
    });
    load();
}

QWidget* FindingsView::makeDetails() {
    m_detail->setObjectName("findingDetails");
    m_detail->setWordWrap(true);
    m_detail->setMargin(6);
    m_detail->setAlignment(Qt::AlignTop);
    auto* scroll = new QScrollArea;
    scroll->setFrameShape(QFrame::NoFrame);
    scroll->setWidgetResizable(true);
    scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroll->setMinimumSize(120, 40);
    scroll->setWidget(m_detail);
    // A long name must not widen the text beyond the pane.
    m_detail->setMinimumWidth(1);

    m_debug = addAction(tr("Debug the finding's program"), this, [this] {
        choose();
        emit debugRequested();
    });
    m_debug->setIconText(tr("Debug"));
    m_debug->setToolTip(tr("Open this program in the Debugger, at this line (Enter, or a double click)"));
    auto* button = new QToolButton;
    button->setObjectName("debugFinding");
    button->setDefaultAction(m_debug);
    m_debugButton = button;

    auto* details = new QWidget;
    auto* row = new QHBoxLayout(details);
    row->setContentsMargins(2, 2, 4, 0);
    row->setSpacing(2);
    row->addWidget(scroll, 1);
    row->addWidget(button, 0, Qt::AlignTop);
    return details;
}

bool FindingsView::isOutdated() const {
    const session::Session& now = *m_selection.session();
    const session::Session* before = m_selection.extendedFrom();
    return !m_selection.keptDocuments() || before->findings != now.findings ||
           !std::ranges::all_of(std::span(now.tensors).subspan(before->tensors.size()),
                                explain::stepping::isDebuggersTensor);
}

void FindingsView::changeEvent(QEvent* event) {
    for (int row = 0; event->type() == QEvent::PaletteChange && row < m_list->topLevelItemCount(); ++row) {
        m_list->topLevelItem(row)->setForeground(SeverityColumn,
                                                 colorOf(m_rows.findings[static_cast<std::size_t>(row)].severity));
    }
}

void FindingsView::startAtFirstError() {
    m_start = m_selection.current();
}

void FindingsView::load() {
    m_start.reset();
    showFindings({}, tr("Checking…"));
    m_gathering.start(
        [session = m_selection.session()](const Progress& progress) {
            analysis::FindingsReport report = analysis::gatherFindings(*session, {}, progress);
            return std::tuple(rowsOf(*session, report), report, !analysis::recordedCalls(*session).empty());
        },
        [this](std::tuple<Rows, analysis::FindingsReport, bool> gathered) {
            auto& [rows, report, hasCalls] = gathered;
            if (!hasCalls) {
                showFindings(rows, tr("Nothing was found by these checks:") + rows.coverage);
                return;
            }
            rows.coverage.prepend('\n' + tr("The launches are still being checked…"));
            showFindings(std::move(rows), tr("Checking the launches…"));
            checkLaunches(report);
        });
}

void FindingsView::checkLaunches(const analysis::FindingsReport& gathered) {
    m_gathering.start(
        [session = m_selection.session(), gathered](const Progress& progress) {
            return rowsOf(*session, check::withFaultsOfLaunches(*session, gathered, {}, progress));
        },
        [this](const Rows& rows) {
            showFindings(rows, tr("Nothing was found by these checks:") + rows.coverage);
            if (std::exchange(m_start, {}) == m_selection.current() && !chosenRow() && !rows.findings.empty() &&
                rows.findings.front().severity == Severity::Error) {
                selectOnly(*m_list, m_list->model()->index(0, 0));
            }
        });
}

FindingsView::Rows FindingsView::rowsOf(const session::Session& session, analysis::FindingsReport report) {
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

void FindingsView::showFindings(Rows rows, const QString& whyEmpty) {
    const std::optional<std::size_t> before = chosenRow();
    const std::optional<Finding> kept = before ? std::optional(m_rows.findings[*before]) : std::nullopt;
    const QSignalBlocker quiet(m_list);
    m_list->clear();
    m_rows = std::move(rows);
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
        if (finding == kept) {
            m_list->setCurrentItem(item);
        }
    }
    constexpr int kWidestPlace = 260;
    m_list->resizeColumnToContents(WhereColumn);
    m_list->resizeColumnToContents(CountColumn);
    m_list->setColumnWidth(WhereColumn, std::min(m_list->columnWidth(WhereColumn) + 12, kWidestPlace));
    m_panes->setVisible(!m_rows.findings.empty());
    m_detailed.reset();
    showDetails();
    m_notice->setVisible(m_rows.findings.empty());
    m_notice->setText(whyEmpty);
    emit summaryChanged(summaryOf(m_rows.findings));
}

std::optional<std::size_t> FindingsView::chosenRow() const {
    const QList<QTreeWidgetItem*> items = m_list->selectedItems();
    return items.size() == 1 ? std::optional<std::size_t>(m_list->indexOfTopLevelItem(items.front())) : std::nullopt;
}

void FindingsView::choose() {
    if (const std::optional<std::size_t> row = chosenRow()) {
        const Finding finding = m_rows.findings[*row];
        showDetails();
        jumpTo(finding);
        emit chosen(finding);
    }
}

void FindingsView::showDetails() {
    const std::optional<std::size_t> row = chosenRow();
    if (row && row == m_detailed) {
        return;
    }
    m_detailed = row;
    m_footprintJob.cancel();
    m_footprint->setMaps({});
    const Finding* finding = row ? &m_rows.findings[*row] : nullptr;
    m_debug->setEnabled(finding && isAboutAProgram(*m_selection.session(), *finding));
    m_debugButton->setVisible(m_debug->isEnabled());
    m_detail->setText(row ? m_rows.details[static_cast<qsizetype>(*row)]
                          : tr("Choose a finding to go to its place.") + '\n' + m_rows.coverage);
    if (!finding) {
        m_footprint->hide();
        return;
    }
    m_footprintJob.start(
        [session = m_selection.session(), finding = *finding](const Progress& progress) {
            std::vector<draw::FootprintMap> maps;
            if (auto footprint = explain::stepping::footprintOfFinding(*session, finding, progress)) {
                maps.push_back(
                    draw::mapOf(std::make_shared<const explain::stepping::Footprint>(std::move(*footprint))));
            }
            return maps;
        },
        [this](std::vector<draw::FootprintMap> maps) {
            m_footprint->setVisible(!maps.empty());
            m_footprint->setMaps(std::move(maps));
        });
}

void FindingsView::jumpTo(const Finding& finding) {
    const session::Session& session = *m_selection.session();
    if (finding.op && finding.program) {
        // The launch's own choice of a tensor, so that Values shows what it wrote.
        if (finding.launch && !finding.tensor) {
            m_selection.selectLaunch(*finding.launch);
        }
        const std::optional<TensorId> shown = finding.launch ? m_selection.current().tensor : std::nullopt;
        m_selection.select({finding.kernel, finding.launch, finding.op, finding.iteration, finding.program,
                            finding.tensor ? finding.tensor : shown});
    } else if (finding.tensor) {
        m_selection.selectTensor(*finding.tensor);
    } else if (finding.op) {
        const Selection& current = m_selection.current();
        Selection place = current.kernel == finding.kernel ? current : Selection{finding.kernel};
        if (finding.launch && finding.launch != place.launch) {
            place = {session.launches.setupOf(*finding.launch).kernel, finding.launch};
        }
        place.op = finding.op;
        place.iteration = finding.iteration;
        m_selection.select(place);
    } else if (finding.launch) {
        m_selection.selectLaunch(*finding.launch);
    } else if (finding.kernel) {
        m_selection.selectKernel(*finding.kernel);
    }
}

} // namespace kdbg::views
