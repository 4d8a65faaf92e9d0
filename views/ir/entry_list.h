#pragma once

#include "views/ir/place.h"

#include <QTreeWidget>

namespace kdbg::views {

/// Entries in two columns. Those that lead somewhere look like links.
class EntryList : public QTreeWidget {
    Q_OBJECT

public:
    /// The hint stands in for an empty list.
    EntryList(const QString& name, QString hint, QWidget* parent = nullptr);

    void setEntries(const std::vector<Entry>& entries);
    void append(const std::vector<Entry>& entries);

signals:
    void chosen(const kdbg::views::Entry& entry);

protected:
    void paintEvent(QPaintEvent* event) override;
    /// One long name must leave room for the details.
    int sizeHintForColumn(int column) const override;

private:
    QTreeWidgetItem* makeItem(const Entry& entry);

    QString m_hint;
    /// Without their children. Each item holds its position here.
    std::vector<Entry> m_entries;
};

} // namespace kdbg::views
