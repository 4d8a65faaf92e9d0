#pragma once

#include <QString>

class QModelIndex;
class QTreeView;

namespace kdbg::views {

/// Gives a table a context menu with Copy (the selected rows, tab-separated) and Export as CSV (all rows).
void addCopyAndExport(QTreeView& table, const QString& suggestedFileName);

/// Makes this row the current one and the only selected one. Qt's setCurrentIndex() would add it to the selection
/// while Ctrl is held, as it is during a shortcut.
void selectOnly(QTreeView& table, const QModelIndex& row);

} // namespace kdbg::views
