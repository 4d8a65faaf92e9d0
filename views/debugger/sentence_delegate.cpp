#include "views/debugger/sentence_delegate.h"

#include <QEvent>
#include <QPainter>
#include <QTreeView>

namespace kdbg::views {

SentenceDelegate::SentenceDelegate(QTreeView& list) : QStyledItemDelegate(&list), m_list(list) {
    list.viewport()->installEventFilter(this);
}

QSize SentenceDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    const QSize plain = QStyledItemDelegate::sizeHint(option, index);
    if (!isSentence(index)) {
        return plain;
    }
    const QRect text =
        option.fontMetrics.boundingRect({0, 0, widthOf(index), 0}, Qt::TextWordWrap, index.data().toString());
    return {0, index.column() == 0 ? std::max(plain.height(), text.height() + 2) : 0};
}

void SentenceDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    if (!isSentence(index)) {
        QStyledItemDelegate::paint(painter, option, index);
        return;
    }
    m_list.style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, &m_list);
    painter->setPen(index.data(Qt::ForegroundRole).value<QBrush>().color());
    painter->drawText(QRect(option.rect.x() + 3, option.rect.y(), widthOf(index), option.rect.height()),
                      Qt::TextWordWrap | Qt::AlignVCenter, index.data().toString());
}

bool SentenceDelegate::eventFilter(QObject* /*viewport*/, QEvent* event) {
    if (event->type() == QEvent::Resize) {
        emit sizeHintChanged({});
    }
    return false;
}

bool SentenceDelegate::isSentence(const QModelIndex& index) const {
    return m_list.isFirstColumnSpanned(index.row(), index.parent());
}

int SentenceDelegate::widthOf(const QModelIndex& index) const {
    return std::max(m_list.viewport()->width() - m_list.indentation() * (index.parent().isValid() ? 2 : 1) - 8, 80);
}

} // namespace kdbg::views
