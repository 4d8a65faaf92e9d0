#pragma once

#include <QStyledItemDelegate>

class QTreeView;

namespace kdbg::views {

/// Wraps the rows that span all columns at the list's edge, since they are sentences.
class SentenceDelegate : public QStyledItemDelegate {
public:
    explicit SentenceDelegate(QTreeView& list);

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;

protected:
    bool eventFilter(QObject* viewport, QEvent* event) override;

private:
    bool isSentence(const QModelIndex& index) const;
    int widthOf(const QModelIndex& index) const;

    QTreeView& m_list;
};

} // namespace kdbg::views
