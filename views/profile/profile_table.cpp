#include "views/profile/profile_table.h"

#include "views/common/style.h"
#include "views/common/table_actions.h"

namespace kdbg::views {

ProfileTable::ProfileTable(const QString& name, const QString& accessibleName) {
    setObjectName(name);
    setAccessibleName(accessibleName);
    setFrameShape(QFrame::NoFrame);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    setSelectionMode(QAbstractItemView::ExtendedSelection);
    addCopyAndExport(*this, name + ".csv");
    connect(this, &QTreeWidget::itemSelectionChanged, this, [this] {
        if (const QList<QTreeWidgetItem*> items = selectedItems(); items.size() == 1) {
            const auto row = static_cast<std::size_t>(indexOfTopLevelItem(items.front()));
            emit rowChosen(row);
            if (const std::optional<LaunchId> launch = m_rows.rows[row].launch) {
                emit launchChosen(*launch);
            }
        }
    });
}

void ProfileTable::setRows(ProfileRows rows) {
    constexpr int kWidestColumn = 290;
    clear();
    m_rows = std::move(rows);
    setColumnCount(static_cast<int>(m_rows.titles.size()));
    setHeaderLabels(m_rows.titles);
    for (const ProfileRows::Row& row : m_rows.rows) {
        auto* item = new QTreeWidgetItem(this, row.cells);
        for (int column = 0; column < row.cells.size(); ++column) {
            if (column < m_rows.numberColumns) {
                item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
            } else {
                item->setToolTip(column, plainToolTip(row.cells[column]));
            }
        }
    }
    for (int column = 0; column < columnCount(); ++column) {
        headerItem()->setTextAlignment(column, (column < m_rows.numberColumns ? Qt::AlignRight : Qt::AlignLeft) |
                                                   Qt::AlignVCenter);
        resizeColumnToContents(column);
        setColumnWidth(column, std::min(columnWidth(column) + 8, kWidestColumn));
    }
}

void ProfileTable::chooseRow(std::size_t row) {
    selectOnly(*this, model()->index(static_cast<int>(row), 0));
}

} // namespace kdbg::views
