#include "views/debugger/history_pane.h"

#include "core/explain/stepping/finding_cell.h"
#include "core/explain/stepping/variable_tensors.h"
#include "core/ir/origins.h"
#include "core/tensor/shape.h"
#include "views/common/style.h"
#include "views/common/table_actions.h"

#include <QBoxLayout>
#include <QEvent>
#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTreeWidget>
#include <fmt/format.h>

namespace kdbg::views {
namespace {

enum HistoryColumn { StepColumn, ValueColumn, GoodColumn, DifferenceColumn, PlaceColumn, CodeColumn };
constexpr int kStepRole = Qt::UserRole;
/// Set on the row that asks for more steps.
constexpr int kExpandsRole = Qt::UserRole + 1;

/// Wraps the rows that span all columns at the list's edge, since they are sentences.
class SentenceDelegate : public QStyledItemDelegate {
public:
    explicit SentenceDelegate(QTreeWidget& list) : QStyledItemDelegate(&list), m_list(list) {
        list.viewport()->installEventFilter(this);
    }

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const QSize plain = QStyledItemDelegate::sizeHint(option, index);
        if (!isSentence(index)) {
            return plain;
        }
        const QRect text =
            option.fontMetrics.boundingRect({0, 0, widthOf(index), 0}, Qt::TextWordWrap, index.data().toString());
        return {0, index.column() == 0 ? std::max(plain.height(), text.height() + 2) : 0};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        if (!isSentence(index)) {
            QStyledItemDelegate::paint(painter, option, index);
            return;
        }
        m_list.style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, &m_list);
        painter->setPen(index.data(Qt::ForegroundRole).value<QBrush>().color());
        painter->drawText(QRect(option.rect.x() + 3, option.rect.y(), widthOf(index), option.rect.height()),
                          Qt::TextWordWrap | Qt::AlignVCenter, index.data().toString());
    }

protected:
    bool eventFilter(QObject* /*viewport*/, QEvent* event) override {
        if (event->type() == QEvent::Resize) {
            emit sizeHintChanged({});
        }
        return false;
    }

private:
    bool isSentence(const QModelIndex& index) const { return m_list.isFirstColumnSpanned(index.row(), index.parent()); }
    int widthOf(const QModelIndex& index) const {
        return std::max(m_list.viewport()->width() - m_list.indentation() * (index.parent().isValid() ? 2 : 1) - 8, 80);
    }

    QTreeWidget& m_list;
};

QString differenceText(const explain::Value& own, const explain::Value& good) {
    if (!own.isKnown() || !good.isKnown()) {
        return {};
    }
    if (!differ(own, good)) {
        return HistoryPane::tr("none");
    }
    const bool areIntegers = !tensor::isFloat(own.type) && !tensor::isFloat(good.type);
    return toQString(areIntegers ? fmt::format("{:+}", __int128_t{own.integer} - good.integer)
                                 : fmt::format("{:+.3g}", own.real - good.real));
}

std::string operandText(const explain::Operand& operand) {
    return fmt::format("{}{} = {}{}", operand.name, operand.cell.empty() ? "" : tensor::indexText(operand.cell),
                       textOf(operand.value), operand.good ? fmt::format(" (good: {})", textOf(*operand.good)) : "");
}

std::string operandsText(std::span<const explain::Operand> operands) {
    std::string text;
    for (const explain::Operand& operand : operands) {
        text += (text.empty() ? "" : ", ") + operandText(operand);
    }
    return text;
}

/// A line each.
QStringList detailsOf(const explain::Step& step) {
    QStringList lines;
    const auto addElement = [&](const QString& verb, const explain::Element& element) {
        lines << HistoryPane::tr("%1 %2 = %3").arg(verb, toQString(textOf(element)), toQString(textOf(element.value)));
        if (!element.chosenBy.empty()) {
            lines << HistoryPane::tr("Its place follows from %1").arg(toQString(operandsText(element.chosenBy)));
        }
    };
    for (const std::string& note : step.notes) {
        lines << toQString(note);
    }
    for (const explain::Element& read : step.reads) {
        addElement(HistoryPane::tr("Reads"), read);
    }
    if (step.written) {
        addElement(HistoryPane::tr("Writes"), *step.written);
    }
    if (step.good && step.good->element && step.good->differs) {
        addElement(HistoryPane::tr("The good session uses"), *step.good->element);
    }
    if (step.good && !step.good->code.empty() && step.good->code != step.code) {
        lines << HistoryPane::tr("The good session has: %1").arg(toQString(step.good->code));
    }
    if (!step.operands.empty()) {
        lines << HistoryPane::tr("From %1").arg(toQString(operandsText(step.operands)));
    }
    for (const explain::Summary& summary : step.summaries) {
        lines << toQString(textOf(summary));
    }
    return lines;
}

/// Leaves out the name of the usual file.
QString placeText(const explain::Step& step, std::string_view usualFile = {}) {
    QString line = toQString(step.opName);
    if (const std::optional<SourcePlace>& source = step.source) {
        line = source->file == usualFile ? QString::number(source->line)
                                         : toQString(fmt::format("{}:{}", ir::baseName(source->file), source->line));
    }
    return step.iteration ? HistoryPane::tr("%1, iteration %2").arg(line, QString::number(*step.iteration)) : line;
}

QString headingOf(const session::Session& session, const explain::Explanation& explanation) {
    QString heading = HistoryPane::tr("History of %1%2 = %3")
                          .arg(toQString(session[explanation.tensor].name),
                               toQString(tensor::indexText(explanation.cell)), toQString(textOf(explanation.recorded)));
    if (explanation.expected) {
        heading += HistoryPane::tr(", expected %1").arg(toQString(textOf(*explanation.expected)));
    }
    return explanation.whyChosen.empty() ? heading : heading + " (" + toQString(explanation.whyChosen) + ")";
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

    connect(m_list, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* item) {
        if (m_list->hasFocus() && !m_list->selectedItems().isEmpty()) {
            choose(item);
        }
    });
    for (const auto signal : {&QTreeWidget::itemClicked, &QTreeWidget::itemActivated}) {
        connect(m_list, signal, this, [this](const QTreeWidgetItem* item) {
            choose(item);
            expand(item);
        });
    }
    connect(&m_job, &BackgroundJob::failed, this, [this](const QString& why) {
        m_explanation.reset();
        showNotice(m_question->cell ? tr("This cell has no history: %1.").arg(why) : QString());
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
    m_job.start([session = m_model.selection().session(), good = m_good,
                 question](const Progress& progress) { return explain::explainCell(*session, question, progress); },
                [this, landing, moves = m_model.movesByUser()](explain::Explanation explanation) {
                    m_explanation = std::move(explanation);
                    showExplanation();
                    // The user may have stepped on meanwhile.
                    if (m_model.movesByUser() == moves) {
                        land(landing);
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

void HistoryPane::addRow(std::size_t number) {
    const explain::Step& step = m_explanation->steps[number];
    const bool isOpaque = step.kind == explain::Step::Kind::Opaque;
    auto* row = new QTreeWidgetItem(m_list);
    row->setData(StepColumn, kStepRole, static_cast<qulonglong>(number));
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
    if (step.hasMore) {
        details << tr("Show what lies behind this step");
    }
    for (const QString& detail : details) {
        auto* line = new QTreeWidgetItem(row, {detail});
        const bool expands = step.hasMore && row->childCount() == details.size();
        line->setFirstColumnSpanned(true);
        line->setToolTip(StepColumn, plainToolTip(detail));
        line->setForeground(StepColumn, toQColor(expands ? theme.accent : theme.mutedText));
        line->setData(StepColumn, kExpandsRole, expands);
    }
    row->setExpanded(isFirstDifference || isCause || isOpaque);
}

void HistoryPane::showExplanation() {
    const explain::Explanation& explanation = *m_explanation;
    const QSignalBlocker quiet(m_list);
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
        addRow(number);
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
    const QVariant step = item ? (item->parent() ? item->parent() : item)->data(StepColumn, kStepRole) : QVariant();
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
