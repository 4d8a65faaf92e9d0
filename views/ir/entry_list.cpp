#include "views/ir/entry_list.h"

#include "views/common/style.h"
#include "views/common/table_actions.h"

#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>

#include <algorithm>

namespace kdbg::views {
namespace {

constexpr int kEntryRole = Qt::UserRole;
constexpr int kLinkRole = Qt::UserRole + 1;

/// Takes its colours from the palette as it paints, so that they follow the theme.
class EntryDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        const QPalette::ColorRole role = index.data(kLinkRole).toBool() ? QPalette::Link : QPalette::PlaceholderText;
        option->palette.setColor(QPalette::Text, option->palette.color(role));
    }
};

} // namespace

EntryList::EntryList(const QString& name, QString hint, QWidget* parent)
    : QTreeWidget(parent), m_hint(std::move(hint)) {
    setObjectName(name);
    addCopyAndExport(*this, "ir.csv");
    setColumnCount(2);
    setHeaderHidden(true);
    setUniformRowHeights(true);
    setFrameShape(QFrame::NoFrame);
    setIndentation(14);
    setItemDelegate(new EntryDelegate(this));
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumSize(60, 20);
    header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
    const auto choose = [this](QTreeWidgetItem* item) {
        // Going there may refill this list.
        const Entry entry = m_entries[item->data(0, kEntryRole).toULongLong()];
        if (!entry.place.isEmpty()) {
            emit chosen(entry);
        }
    };
    connect(this, &QTreeWidget::itemClicked, this, choose);
    connect(this, &QTreeWidget::itemActivated, this, choose);
}

QTreeWidgetItem* EntryList::makeItem(const Entry& entry) {
    auto* item =
        new QTreeWidgetItem({toQString(entry.text), toQString(entry.detail) + (entry.guessed ? tr(" (guessed)") : "")});
    item->setData(0, kEntryRole, static_cast<qulonglong>(m_entries.size()));
    item->setData(0, kLinkRole, !entry.place.isEmpty());
    item->setToolTip(0, plainToolTip(toQString(entry.place.file.empty() ? entry.text : entry.place.file)));
    item->setToolTip(1, plainToolTip(item->text(1)));
    m_entries.push_back({entry.text, {}, entry.place, entry.pass});
    for (const Entry& child : entry.children) {
        item->addChild(makeItem(child));
    }
    return item;
}

void EntryList::setEntries(const std::vector<Entry>& entries) {
    clear();
    m_entries.clear();
    setRootIsDecorated(std::ranges::any_of(entries, [](const Entry& entry) { return !entry.children.empty(); }));
    append(entries);
    if (entries.size() == 1) {
        expandAll();
    }
}

void EntryList::append(const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
        addTopLevelItem(makeItem(entry));
    }
}

int EntryList::sizeHintForColumn(int column) const {
    return std::min(QTreeWidget::sizeHintForColumn(column), viewport()->width() * 11 / 20);
}

void EntryList::paintEvent(QPaintEvent* event) {
    QTreeWidget::paintEvent(event);
    if (topLevelItemCount() == 0) {
        QPainter painter(viewport());
        painter.setPen(palette().color(QPalette::PlaceholderText));
        painter.drawText(viewport()->rect().adjusted(8, 0, -8, 0), Qt::AlignCenter | Qt::TextWordWrap, m_hint);
    }
}

} // namespace kdbg::views
