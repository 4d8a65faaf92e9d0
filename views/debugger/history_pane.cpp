#include "views/debugger/history_pane.h"

#include "core/explain/stepping/finding_cell.h"
#include "core/explain/stepping/variable_tensors.h"
#include "views/common/style.h"
#include "views/common/table_actions.h"
#include "views/debugger/history_words.h"
#include "views/debugger/sentence_delegate.h"

#include <QBoxLayout>
#include <QEvent>
#include <QHeaderView>
#include <QLabel>
#include <QTreeWidget>

namespace kdbg::views {
namespace {

enum HistoryColumn { StepColumn, ValueColumn, GoodColumn, DifferenceColumn, PlaceColumn, CodeColumn };
constexpr int kStepRole = Qt::UserRole;
/// Set on the row that asks for more steps.
constexpr int kExpandsRole = Qt::UserRole + 1;
/// What a step keeps when the list is made again.
constexpr int kIdRole = Qt::UserRole + 2;

const QTreeWidgetItem* rowOfStep(const QTreeWidgetItem* item) {
    return item->parent() ? item->parent() : item;
}

} // namespace

HistoryPane::HistoryPane(DebuggerModel& model, QWidget* parent)
    : QWidget(parent), m_model(model), m_heading(makeElidedLabel()), m_list(new QTreeWidget),
      m_notice(makeEmptyNotice()) {
    m_heading->setObjectName("historyHeading");
    m_heading->setContentsMargins(6, 2, 6, 2);
    m_notice->setObjectName("historyNotice");
    m_notice->setMargin(8);
    m_notice->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    m_list->setObjectName("history");
    m_list->setAccessibleName(tr("The cell's history"));
    m_list->setHeaderLabels({tr("Step"), tr("Value"), tr("Good"), tr("Difference"), tr("Line"), tr("Code")});
    m_list->setFrameShape(QFrame::NoFrame);
    m_list->setItemDelegate(new SentenceDelegate(*m_list));
    m_list->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_list->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    m_list->setAllColumnsShowFocus(true);
    m_list->setIndentation(14);
    m_list->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_list->setMinimumHeight(48);
    m_list->header()->setMinimumSectionSize(24);
    QFont small = font();
    small.setPixelSize(12);
    setFont(small);
    addCopyAndExport(*m_list, "history.csv");

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(m_heading);
    column->addWidget(m_list, 1);
    column->addWidget(m_notice, 1);

    connect(m_list, &QTreeWidget::itemSelectionChanged, this, [this] { choose(m_list->selectedItems().value(0)); });
    for (const auto signal : {&QTreeWidget::itemClicked, &QTreeWidget::itemActivated}) {
        connect(m_list, signal, this, [this](const QTreeWidgetItem* item) {
            choose(item);
            expand(item);
        });
    }
    connect(&m_job, &BackgroundJob::failed, this, [this](const QString& why) {
        m_explanation.reset();
        showNotice(tr("There is no history to show: %1.").arg(why));
    });
    connect(&model.selection(), &SelectionModel::selectionChanged, this, &HistoryPane::followSelection);
    connect(&model, &DebuggerModel::programChanged, this, &HistoryPane::followSelection);
    connect(&model, &DebuggerModel::callsChanged, this, [this] {
        m_job.cancel();
        m_question.reset();
        m_finding.reset();
        m_explanation.reset();
        showNotice({});
        followSelection();
    });
    showNotice({});
}

void HistoryPane::showNotice(const QString& notice) {
    const QSignalBlocker quiet(m_list);
    m_list->clear();
    m_notice->setText(notice.isEmpty() ? tr("Click a cell of an output in Values to list how it came to be.") : notice);
    m_notice->show();
    m_list->hide();
    m_heading->hide();
}

void HistoryPane::followSelection() {
    if (!m_model.isActive() || !m_model.calls() || m_model.calls()->all.empty()) {
        return;
    }
    const Selection& current = m_model.selection().current();
    const std::optional<Finding> finding = std::exchange(m_finding, std::nullopt);
    const bool isCell = current.tensor && current.element &&
                        !explain::stepping::isDebuggersTensor((*m_model.selection().session())[*current.tensor]);
    if (isCell && (!m_question || m_question->tensor != current.tensor || m_question->cell != current.element)) {
        ask({.tensor = current.tensor, .cell = current.element}, Landing::Store);
    } else if (finding && !isCell) {
        const auto question = explain::stepping::questionAbout(*m_model.selection().session(), *finding);
        if (question) {
            ask(*question, finding->op ? Landing::None : Landing::Store);
        } else if (finding->kernel) {
            m_job.cancel();
            m_question.emplace();
            m_explanation.reset();
            showNotice({});
        }
    }
    if (!m_question || m_good != m_model.goodSession()) {
        explain::Question question = m_question.value_or(explain::Question());
        question.expand.clear();
        ask(std::move(question), m_model.goodSession() ? Landing::Difference : Landing::None);
    }
}

void HistoryPane::follow(const Finding& finding) {
    m_finding = finding;
    followSelection();
}

void HistoryPane::goToWrongCell() {
    const Selection& current = m_model.selection().current();
    if (current.tensor && !current.element && !current.op) {
        ask({.tensor = current.tensor}, Landing::Store);
    }
}

void HistoryPane::ask(explain::Question question, Landing landing) {
    m_good = m_model.goodSession();
    question.good = m_good.get();
    m_question = question;
    if (question.expand.empty()) {
        m_explanation.reset();
        showNotice(tr("Following the cell back…"));
    }
    // Checking the launches for a cause can take far longer than the history, so that comes second.
    question.seeksCause = !question.expand.empty();
    m_job.start(workFor(question), [this, landing, moves = m_model.movesByUser()](Answer answer) {
        m_explanation = std::move(answer);
        if (!m_explanation) {
            showNotice({});
            return;
        }
        showExplanation();
        if (m_question->expand.empty()) {
            seekCause();
        }
        // The user may have stepped on meanwhile.
        if (m_model.movesByUser() == moves) {
            land(landing);
        }
    });
}

std::function<HistoryPane::Answer(const Progress&)> HistoryPane::workFor(const explain::Question& question) const {
    return [session = m_model.selection().session(), good = m_good, question](const Progress& progress) -> Answer {
        try {
            explain::Explanation explanation = explainCell(*session, question, progress);
            std::ranges::move(explanation.otherLoads, std::back_inserter(explanation.steps));
            return explanation;
        } catch (const explain::NothingToExplain&) {
            return std::nullopt;
        }
    };
}

void HistoryPane::seekCause() {
    m_job.start(workFor(*m_question), [this](Answer answer) {
        if (answer && answer->cause) {
            m_explanation = std::move(answer);
            showExplanation();
        }
    });
}

void HistoryPane::land(Landing landing) {
    const std::vector<explain::Step>& steps = m_explanation->steps;
    if (landing == Landing::Store && !steps.empty() && steps.front().event) {
        m_model.goTo(steps.front());
    } else if (landing == Landing::Difference && m_explanation->difference &&
               m_explanation->difference->step < steps.size()) {
        m_model.goTo(steps[m_explanation->difference->step]);
    }
}

QTreeWidgetItem* HistoryPane::addRow(std::size_t number) {
    const explain::Step& step = m_explanation->steps[number];
    const bool isOpaque = step.kind == explain::Step::Kind::Opaque;
    auto* row = new QTreeWidgetItem(m_list);
    row->setData(StepColumn, kStepRole, static_cast<qulonglong>(number));
    row->setData(StepColumn, kIdRole, toQString(step.id.empty() ? titleOf(step) : step.id));
    row->setText(StepColumn, isOpaque ? tr("no IR") : toQString(titleOf(step)));
    row->setText(ValueColumn, isOpaque ? QString() : toQString(textOf(step.value)));
    const std::optional<SourcePlace>& store = m_explanation->steps.front().source;
    row->setText(PlaceColumn, placeText(step, store ? store->file : ""));
    row->setText(CodeColumn, toQString(step.code));
    if (step.good) {
        row->setText(GoodColumn, toQString(textOf(step.good->value)));
        row->setText(DifferenceColumn, differenceText(step.value, step.good->value));
    }
    const draw::Theme& theme = currentTheme();
    const bool isFirstDifference = m_explanation->difference && m_explanation->difference->step == number;
    const bool isCause = m_explanation->cause && step.source && m_explanation->cause->source == step.source;
    QStringList details = detailsOf(step);
    for (int column = StepColumn; column <= CodeColumn; ++column) {
        row->setToolTip(column,
                        plainToolTip((QStringList{placeText(step), toQString(step.code)} + details).join('\n')));
        if (isFirstDifference || isCause) {
            row->setBackground(column, toQColor(draw::mix(theme.background, theme.danger, 0.16)));
        }
    }
    if (step.good && step.good->differs) {
        row->setForeground(DifferenceColumn, toQColor(theme.danger));
    }
    const bool canExpand = step.hasMore && !step.id.empty();
    if (canExpand) {
        details << tr("Show what lies behind this step");
    }
    for (const QString& detail : details) {
        auto* line = new QTreeWidgetItem(row, {detail});
        const bool expands = canExpand && row->childCount() == details.size();
        line->setFirstColumnSpanned(true);
        line->setToolTip(StepColumn, plainToolTip(detail));
        line->setForeground(StepColumn, toQColor(expands ? theme.accent : theme.mutedText));
        line->setData(StepColumn, kExpandsRole, expands);
    }
    row->setExpanded(isFirstDifference || isCause || isOpaque);
    return row;
}

void HistoryPane::showExplanation() {
    const explain::Explanation& explanation = *m_explanation;
    const QSignalBlocker quiet(m_list);
    const QTreeWidgetItem* current = m_list->currentItem();
    const QVariant chosen = current ? rowOfStep(current)->data(StepColumn, kIdRole) : QVariant();
    m_list->clear();
    const auto addRemark = [&](const std::string& text, draw::Color color, std::optional<std::size_t> step = {}) {
        auto* row = new QTreeWidgetItem(m_list, {toQString(text)});
        row->setFirstColumnSpanned(true);
        row->setToolTip(StepColumn, plainToolTip(toQString(text)));
        row->setForeground(StepColumn, toQColor(color));
        row->setData(StepColumn, kStepRole, step ? QVariant(static_cast<qulonglong>(*step)) : QVariant());
    };
    if (explanation.difference) {
        addRemark(explanation.difference->message, currentTheme().danger, explanation.difference->step);
    }
    if (const std::optional<Finding>& cause = explanation.cause) {
        const auto step = std::ranges::find(explanation.steps, cause->source, &explain::Step::source);
        addRemark(tr("Cause: ").toStdString() + sentenceOf(*cause), currentTheme().danger,
                  step == explanation.steps.end() ? std::nullopt
                                                  : std::optional<std::size_t>(step - explanation.steps.begin()));
    }
    for (std::size_t number = 0; number < explanation.steps.size(); ++number) {
        QTreeWidgetItem* row = addRow(number);
        if (row->data(StepColumn, kIdRole) == chosen) {
            m_list->setCurrentItem(row);
        }
    }
    for (const std::string& note : explanation.notes) {
        addRemark(note, currentTheme().warning);
    }
    for (const int column : {GoodColumn, DifferenceColumn}) {
        m_list->setColumnHidden(column, !m_good);
    }
    for (int column = StepColumn; column <= CodeColumn; ++column) {
        constexpr int kWidestColumn = 220;
        m_list->resizeColumnToContents(column);
        m_list->setColumnWidth(column,
                               std::min(m_list->columnWidth(column) + 6, column == CodeColumn ? 900 : kWidestColumn));
    }
    m_heading->setText(headingOf(*m_model.selection().session(), explanation));
    m_notice->hide();
    m_heading->show();
    m_list->show();
}

void HistoryPane::choose(const QTreeWidgetItem* item) {
    const QVariant step = item ? rowOfStep(item)->data(StepColumn, kStepRole) : QVariant();
    if (m_explanation && step.isValid()) {
        m_model.goTo(m_explanation->steps[step.toULongLong()]);
    }
}

void HistoryPane::expand(const QTreeWidgetItem* item) {
    if (m_explanation && item->data(StepColumn, kExpandsRole).toBool()) {
        explain::Question question = *m_question;
        question.expand.push_back(m_explanation->steps[item->parent()->data(StepColumn, kStepRole).toULongLong()].id);
        ask(std::move(question), Landing::None);
    }
}

void HistoryPane::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange && m_explanation) {
        showExplanation();
    }
}

} // namespace kdbg::views
