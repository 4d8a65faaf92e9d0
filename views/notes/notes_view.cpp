#include "views/notes/notes_view.h"

#include "core/analysis/bookmarks.h"
#include "views/common/style.h"
#include "views/common/table_actions.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QTreeWidget>

namespace kdbg::views {
namespace {

enum Column { Place, Note };

} // namespace

NotesView::NotesView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_list(new QTreeWidget), m_notice(makeEmptyNotice()) {
    m_list->setObjectName("notes");
    m_list->setAccessibleName(tr("Notes"));
    m_list->setHeaderLabels({tr("Place"), tr("Note")});
    m_list->setFrameShape(QFrame::NoFrame);
    m_list->setRootIsDecorated(false);
    m_list->setAllColumnsShowFocus(true);
    m_list->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_list->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_list->setColumnWidth(Place, 520);
    m_notice->setText(tr("Ctrl+D bookmarks what is selected and takes a note.\n"
                         "They are saved in the session, which then opens at the last bookmark."));
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_list);
    layout->addWidget(m_notice);
    setFocusProxy(m_list);

    const auto editNote = [this] { m_list->editItem(m_list->currentItem(), Note); };
    m_list->addAction(tr("Edit note"), QKeySequence("F2"), this, editNote)->setShortcutContext(Qt::WidgetShortcut);
    m_list->addAction(tr("Remove bookmark"), QKeySequence::Delete, this, &NotesView::removeSelected)
        ->setShortcutContext(Qt::WidgetShortcut);
    addCopyAndExport(*m_list, "notes.csv");

    const auto bookmarkOf = [this](QTreeWidgetItem* item) -> session::Bookmark& {
        return m_bookmarks[static_cast<std::size_t>(m_list->indexOfTopLevelItem(item))];
    };
    const auto jump = [this, bookmarkOf](QTreeWidgetItem* item) { goTo(bookmarkOf(item)); };
    connect(m_list, &QTreeWidget::itemClicked, this, jump);
    connect(m_list, &QTreeWidget::itemActivated, this, jump);
    connect(m_list, &QTreeWidget::itemDoubleClicked, this, editNote);
    connect(m_list, &QTreeWidget::itemChanged, this, [this, bookmarkOf](QTreeWidgetItem* item, int column) {
        if (column == Note) {
            bookmarkOf(item).note = item->text(Note).toStdString();
            emit edited();
        }
    });
    setBookmarks({});
}

void NotesView::setBookmarks(std::vector<session::Bookmark> bookmarks) {
    m_list->clear();
    m_bookmarks = std::move(bookmarks);
    for (const session::Bookmark& bookmark : m_bookmarks) {
        addRow(bookmark);
    }
    describePlaces();
}

void NotesView::addRow(const session::Bookmark& bookmark) {
    auto* item = new QTreeWidgetItem({QString(), toQString(bookmark.note)});
    item->setFlags(item->flags() | Qt::ItemIsEditable);
    m_list->addTopLevelItem(item);
}

void NotesView::bookmarkSelection() {
    const auto& [kernel, launch, op, iteration, program, tensor, element] = m_selection.current();
    addRow(m_bookmarks.emplace_back("", kernel, launch, op, iteration, program, tensor, element));
    describePlaces();
    m_list->setFocus();
    selectOnly(*m_list, m_list->model()->index(m_list->topLevelItemCount() - 1, Place));
    m_list->editItem(m_list->currentItem(), Note);
    emit edited();
}

void NotesView::goTo(const session::Bookmark& bookmark) {
    const auto& [note, kernel, launch, op, iteration, program, tensor, element] = bookmark;
    m_selection.select({kernel, launch, op, iteration, program, tensor, element});
}

void NotesView::removeSelected() {
    for (QTreeWidgetItem* item : m_list->selectedItems()) {
        m_bookmarks.erase(m_bookmarks.begin() + m_list->indexOfTopLevelItem(item));
        delete item;
        emit edited();
    }
    describePlaces();
}

void NotesView::describePlaces() {
    m_list->setVisible(!m_bookmarks.empty());
    m_notice->setVisible(m_bookmarks.empty());
    m_describing.start([session = m_selection.session(), bookmarks = m_bookmarks](
                           const Progress&) { return analysis::describePlaces(*session, bookmarks); },
                       [this](const std::vector<std::string>& places) {
                           for (int row = 0; const std::string& place : places) {
                               m_list->topLevelItem(row++)->setText(Place, toQString(place));
                           }
                       });
}

} // namespace kdbg::views
