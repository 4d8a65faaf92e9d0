#include "views/values/print_lines.h"

#include "core/analysis/values/printed_cells.h"
#include "core/base/units.h"
#include "core/tensor/shape.h"
#include "views/common/style.h"
#include "views/values/controls.h"

#include <QAction>
#include <QBoxLayout>
#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QTableView>

namespace kdbg::views {
namespace {

/// A table's height in pixels must fit an int.
constexpr std::size_t kMostRows = 100'000'000;
constexpr std::size_t kLongestShownLine = 2000;

} // namespace

void PrintLinesModel::setRows(std::shared_ptr<const importer::PrintTable> table, std::vector<std::size_t> rows) {
    beginResetModel();
    m_table = std::move(table);
    m_rows = std::move(rows);
    endResetModel();
}

int PrintLinesModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(std::min(m_rows.size(), kMostRows));
}

int PrintLinesModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant PrintLinesModel::data(const QModelIndex& index, int role) const {
    if (role == Qt::TextAlignmentRole && (index.column() == Line || index.column() == Value)) {
        return (Qt::AlignRight | Qt::AlignVCenter).toInt();
    }
    if (role == Qt::ForegroundRole && (index.column() == Line || index.column() == Text)) {
        return toQColor(currentTheme().mutedText);
    }
    if (role != Qt::DisplayRole) {
        return {};
    }
    const importer::PrintRow line = row(index.row());
    switch (index.column()) {
    case Line: return QString::number(line.line);
    case Program: return toQString(line.program ? analysis::programText(*line.program) : "");
    case Index: return toQString(line.index ? tensor::indexText(*line.index) : "");
    case Label: return toQString(line.label);
    case Value: return toQString(line.value);
    default: return toQString(std::string_view(line.text).substr(0, kLongestShownLine));
    }
}

QVariant PrintLinesModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (role != Qt::DisplayRole || orientation != Qt::Horizontal) {
        return {};
    }
    return QStringList{tr("Line"), tr("Program"), tr("Index"), tr("Label"), tr("Value"), tr("Text")}.value(section);
}

PrintLines::PrintLines(ValuesModel& model, QWidget* parent)
    : QWidget(parent), m_model(model), m_words(new QLineEdit),
      m_scope(makeChoice("lineScope",
                         {tr("All output"), tr("All prints"), tr("This label"), tr("This program"), tr("This cell")},
                         [this](int) { refresh(); })),
      m_count(makeLabel()), m_view(new QTableView) {
    m_words->setObjectName("lineFilter");
    m_words->setPlaceholderText(tr("Filter: words that a line must hold"));
    m_words->setClearButtonEnabled(true);
    m_scope->setCurrentIndex(static_cast<int>(Scope::Prints));
    m_scope->setMinimumContentsLength(9);
    m_count->setObjectName("lineCount");
    m_view->setObjectName("lines");
    m_view->setModel(&m_rows);
    m_view->setFont(monospaceFont());
    m_view->setFrameShape(QFrame::NoFrame);
    m_view->setShowGrid(false);
    m_view->setWordWrap(false);
    m_view->setAlternatingRowColors(true);
    m_view->setSelectionBehavior(QAbstractItemView::SelectRows);
    m_view->verticalHeader()->hide();
    m_view->verticalHeader()->setMinimumSectionSize(18);
    m_view->verticalHeader()->setDefaultSectionSize(18);
    m_view->horizontalHeader()->setStretchLastSection(true);
    m_view->horizontalHeader()->setHighlightSections(false);
    for (const auto& [column, width] : {std::pair(0, 62), {1, 88}, {2, 78}, {3, 80}, {4, 96}}) {
        m_view->setColumnWidth(column, width);
    }
    m_view->setContextMenuPolicy(Qt::ActionsContextMenu);
    m_view->addAction(tr("Copy lines"), QKeySequence::Copy, this, &PrintLines::copyRows)
        ->setShortcutContext(Qt::WidgetShortcut);

    auto* bar = new QHBoxLayout;
    bar->setContentsMargins(4, 3, 8, 3);
    bar->setSpacing(6);
    bar->addWidget(m_words, 1);
    bar->addWidget(m_scope);
    bar->addWidget(m_count);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(bar);
    column->addWidget(m_view);
    setFocusProxy(m_words);

    const auto follow = [this](Scope narrowest) {
        if (!m_isPicking && m_scope->currentIndex() >= static_cast<int>(narrowest)) {
            refresh();
        }
    };
    connect(m_words, &QLineEdit::textChanged, this, &PrintLines::refresh);
    connect(&model, &ValuesModel::choiceChanged, this, [follow] { follow(Scope::Label); });
    connect(&model, &ValuesModel::pickChanged, this, [follow] { follow(Scope::Cell); });
    connect(&model.selection(), &SelectionModel::sessionChanged, this, [this] {
        m_filterJob.cancel();
        m_pickJob.cancel();
        m_table.reset();
        m_rows.setRows(nullptr, {});
        refresh();
    });
    connect(m_view->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        if (index.isValid()) {
            pickRow(index.row());
        }
    });
    for (BackgroundJob* job : {&m_filterJob, &m_pickJob}) {
        connect(job, &BackgroundJob::failed, &model, &ValuesModel::failed);
    }
}

void PrintLines::showEvent(QShowEvent* /*event*/) {
    refresh();
}

importer::PrintFilter PrintLines::filter() const {
    const auto scope = static_cast<Scope>(m_scope->currentIndex());
    importer::PrintFilter wanted{.text = m_words->text().toStdString(), .onlyPrints = scope != Scope::AllOutput};
    if (scope >= Scope::Label && m_model.shown()) {
        const tensor::Tensor& tile = m_model.session()[*m_model.shown()];
        wanted.label = tile.name;
        wanted.launch = tile.origin.launch;
        wanted.program = scope >= Scope::Program ? tile.origin.program : std::nullopt;
        wanted.index = scope == Scope::Cell ? m_model.picked() : std::nullopt;
    }
    return wanted;
}

void PrintLines::refresh() {
    if (!isVisible()) {
        return;
    }
    using Found = std::pair<std::shared_ptr<const importer::PrintTable>, std::vector<std::size_t>>;
    m_count->setText(tr("Reading…"));
    m_filterJob.start(
        [session = m_model.selection().session(), known = m_table, wanted = filter()](const Progress& progress) {
            const auto table = known ? known : std::make_shared<const importer::PrintTable>(*session, progress);
            return Found(table, table->find(wanted, progress));
        },
        [this](Found found) {
            m_table = found.first;
            m_count->setText(
                tr("%1 of %2")
                    .arg(toQString(formatCount(found.second.size())), toQString(formatCount(m_table->size(), "line"))));
            m_rows.setRows(m_table, std::move(found.second));
        });
}

void PrintLines::pickRow(int number) {
    m_pickJob.start(
        [session = m_model.selection().session(), row = m_rows.row(number)](const Progress&) {
            return std::pair(analysis::tilesHolding(*session, row), row.index);
        },
        [this](const std::pair<std::vector<TensorId>, std::optional<tensor::Shape>>& found) {
            const auto& [tiles, index] = found;
            if (tiles.empty()) {
                return;
            }
            const TensorId tile = std::ranges::count(tiles, m_model.shown()) > 0 ? *m_model.shown() : tiles.front();
            m_isPicking = true;
            m_model.selection().selectTensor(tile, index.value_or(tensor::Shape()));
            m_isPicking = false;
            if (tiles.size() > 1) {
                emit m_model.failed(
                    tr("%1 tiles hold this value there, so the line could be of any of them.").arg(tiles.size()));
            }
        });
}

void PrintLines::copyRows() const {
    std::string text;
    for (const QItemSelectionRange& range : m_view->selectionModel()->selection()) {
        for (int number = range.top(); number <= range.bottom(); ++number) {
            text += m_rows.row(number).text + '\n';
        }
    }
    QGuiApplication::clipboard()->setText(QString::fromStdString(text));
}

} // namespace kdbg::views
