#include "views/common/table_actions.h"

#include "core/base/error.h"
#include "core/base/output_file.h"
#include "core/export/csv.h"
#include "views/common/dialogs.h"
#include "views/common/style.h"

#include <QAction>
#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QTreeView>

#include <cmath>

namespace kdbg::views {
namespace {

/// A number with a sign would be taken for a formula if it stayed text.
exporter::Cell cellOf(const QString& text) {
    bool isNumber = false;
    const double number = text.toDouble(&isNumber);
    if (isNumber && std::isfinite(number) && (text.startsWith('-') || text.startsWith('+'))) {
        return number;
    }
    return text.toStdString();
}

/// What the table lists below `parent`, also where that is collapsed.
void addRows(std::string& text, const QTreeView& table, const QModelIndex& parent, char separator, bool selectedOnly) {
    const QAbstractItemModel& model = *table.model();
    for (int row = 0; row < model.rowCount(parent); ++row) {
        if (table.isRowHidden(row, parent)) {
            continue;
        }
        if (!selectedOnly || table.selectionModel()->isRowSelected(row, parent)) {
            std::vector<exporter::Cell> cells(static_cast<std::size_t>(model.columnCount(parent)));
            for (int column = 0; exporter::Cell& cell : cells) {
                cell = cellOf(model.index(row, column++, parent).data().toString());
            }
            text += exporter::csvRecord(cells, separator);
        }
        addRows(text, table, model.index(row, 0, parent), separator, selectedOnly);
    }
}

std::string tableText(const QTreeView& table, char separator, bool selectedOnly) {
    std::string text;
    if (!table.isHeaderHidden()) {
        std::vector<exporter::Cell> titles(static_cast<std::size_t>(table.model()->columnCount()));
        for (int column = 0; exporter::Cell& title : titles) {
            title = table.model()->headerData(column++, Qt::Horizontal).toString().toStdString();
        }
        text = exporter::csvRecord(titles, separator);
    }
    addRows(text, table, {}, separator, selectedOnly);
    return text;
}

} // namespace

void addCopyAndExport(QTreeView& table, const QString& suggestedFileName) {
    table.setContextMenuPolicy(Qt::ActionsContextMenu);
    const auto copy = [&table] {
        QGuiApplication::clipboard()->setText(QString::fromStdString(tableText(table, '\t', true)));
    };
    table.addAction(QTreeView::tr("Copy rows"), QKeySequence::Copy, &table, copy)
        ->setShortcutContext(Qt::WidgetShortcut);
    table.addAction(QTreeView::tr("Export as CSV…"), &table, [&table, suggestedFileName] {
        const QString path = QFileDialog::getSaveFileName(&table, QTreeView::tr("Export table"), suggestedFileName,
                                                          QTreeView::tr("Tables (*.csv)"));
        try {
            if (!path.isEmpty()) {
                writeOutput(path.toStdString(), FileKind::Csv, tableText(table, ',', false), {.isForced = true});
            }
        } catch (const Error& error) {
            showError(&table, toQString(error.what()));
        }
    });
}

void selectOnly(QTreeView& table, const QModelIndex& row) {
    table.selectionModel()->setCurrentIndex(row, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

} // namespace kdbg::views
