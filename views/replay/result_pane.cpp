#include "views/replay/result_pane.h"

#include "core/replay/result_table.h"
#include "core/replay/tune.h"
#include "views/common/style.h"
#include "views/common/table_actions.h"

#include <QAction>
#include <QHeaderView>
#include <QLabel>
#include <QTreeWidget>
#include <QVBoxLayout>

#include <algorithm>

namespace kdbg::views {
namespace {

constexpr int kColumns = static_cast<int>(replay::kResultColumns.size());
constexpr int kSpeedupColumn = 3;
constexpr int kOutputColumn = kColumns - 1;
constexpr int kWidestName = 260;

bool isNumeric(int column) {
    return column > 0 && column < kColumns - 2;
}

QLabel* makeParagraph(const QString& name) {
    QLabel* label = makeLabel();
    label->setObjectName(name);
    label->setWordWrap(true);
    label->setContentsMargins(8, 4, 8, 4);
    label->setMinimumWidth(1);
    return label;
}

} // namespace

ResultPane::ResultPane(QWidget* parent)
    : QWidget(parent), m_message(makeParagraph("replayMessage")), m_table(new QTreeWidget),
      m_details(makeParagraph("replayDetails")) {
    m_table->setObjectName("replayTable");
    m_table->setAccessibleName(tr("Results"));
    m_table->setFrameShape(QFrame::NoFrame);
    m_table->setRootIsDecorated(false);
    m_table->setUniformRowHeights(true);
    m_table->setAllColumnsShowFocus(true);
    m_table->setTextElideMode(Qt::ElideMiddle);
    m_table->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_table->setColumnCount(kColumns);
    for (int column = 0; const std::string_view title : replay::kResultColumns) {
        m_table->headerItem()->setTextAlignment(column, (isNumeric(column) ? Qt::AlignRight : Qt::AlignLeft) |
                                                            Qt::AlignVCenter);
        m_table->headerItem()->setText(column++, toQString(title));
    }

    const auto addRowAction = [this](const QString& title, const QKeySequence& key, auto signal) {
        m_table
            ->addAction(title, key, this,
                        [this, signal] {
                            if (const int row = m_table->currentIndex().row(); row >= 0) {
                                emit(this->*signal)(static_cast<std::size_t>(row));
                            }
                        })
            ->setShortcutContext(Qt::WidgetShortcut);
    };
    addRowAction(tr("Show its IR"), QKeySequence("I"), &ResultPane::codeWanted);
    addRowAction(tr("Show its outputs in Values"), QKeySequence("O"), &ResultPane::outputsWanted);
    addCopyAndExport(*m_table, "replay.csv");
    connect(m_table, &QTreeWidget::activated, this,
            [this](const QModelIndex& index) { emit codeWanted(static_cast<std::size_t>(index.row())); });
    connect(m_table, &QTreeWidget::currentItemChanged, this, &ResultPane::showDetails);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_message);
    layout->addWidget(m_table, 1);
    layout->addWidget(m_details);
    clear();
}

void ResultPane::clear() {
    m_table->clear();
    m_table->header()->resizeSections(QHeaderView::ResizeToContents);
    m_details->hide();
    showMessage(tr("Edit the IR above, or drag an op in the schedule. Replay then times each safe edit beside the "
                   "original and compares their outputs; Tune looks for a faster order by itself."));
}

void ResultPane::showMessage(const QString& text) {
    m_message->setText(text);
}

void ResultPane::showResult(const replay::Result& result, const QString& conclusion) {
    QStringList lines{toQString(result.kernel + ": " + replay::describeSetting(result))};
    if (!conclusion.isEmpty()) {
        lines << conclusion;
    }
    for (const std::string& warning : result.warnings) {
        lines << toQString(warning);
    }
    lines << toQString(replay::describeChecks(result));
    showMessage(lines.join('\n'));
    m_table->clear();
    m_details->hide();
    for (std::size_t number = 0; number < result.variants.size(); ++number) {
        addRow(result, number);
    }
    m_table->header()->resizeSections(QHeaderView::ResizeToContents);
    m_table->setColumnWidth(0, std::min(m_table->columnWidth(0), kWidestName));
    const auto failed = std::ranges::find_if(result.variants, [](const replay::VariantResult& variant) {
        return !variant.error.empty() || variant.matches == false;
    });
    m_table->setCurrentItem(m_table->topLevelItem(static_cast<int>(failed - result.variants.begin())));
}

void ResultPane::addRow(const replay::Result& result, std::size_t number) {
    const replay::VariantResult& variant = result.variants[number];
    auto* row = new QTreeWidgetItem(m_table);
    for (int column = 0; const std::string& cell : replay::resultRow(result, number)) {
        row->setText(column, toQString(cell));
        row->setToolTip(column, isNumeric(column) ? QString() : plainToolTip(row->text(column)));
        row->setTextAlignment(column, (isNumeric(column) ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
        ++column;
    }
    // A tint, so that it suits both themes.
    const auto tint = [&](int column, draw::Color color) {
        color.alpha = 56;
        row->setBackground(column, toQColor(color));
    };
    if (!variant.error.empty() || variant.matches == false) {
        tint(0, currentTheme().danger);
        tint(kOutputColumn, currentTheme().danger);
    } else if (variant.matches == true && result.speedup(variant) > replay::kLeastSpeedup) {
        tint(kSpeedupColumn, currentTheme().good);
    }
}

void ResultPane::showDetails() {
    const QTreeWidgetItem* row = m_table->currentItem();
    m_details->setVisible(row != nullptr);
    m_details->setText(row ? row->text(0) + ": " + row->text(kOutputColumn) : QString());
}

} // namespace kdbg::views
