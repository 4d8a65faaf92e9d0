#include "views/common/find_field.h"

#include <QAction>
#include <QKeyEvent>
#include <QPlainTextEdit>

namespace kdbg::views {

FindField::FindField(QPlainTextEdit& text, QWidget& owner) : QLineEdit(&owner), m_text(text) {
    setPlaceholderText(tr("Find: Enter goes to the next, Shift+Enter back, Esc closes"));
    hide();
    owner
        .addAction(tr("Find…"), QKeySequence::Find, this,
                   [this] {
                       show();
                       setFocus();
                       selectAll();
                   })
        ->setShortcutContext(Qt::WidgetWithChildrenShortcut);
}

void FindField::findNext(bool backwards) {
    const auto direction = backwards ? QTextDocument::FindBackward : QTextDocument::FindFlags();
    if (m_text.find(text(), direction)) {
        return;
    }
    const QTextDocument& document = *m_text.document();
    if (const QTextCursor match = document.find(text(), backwards ? document.characterCount() - 1 : 0, direction);
        !match.isNull()) {
        m_text.setTextCursor(match);
    }
}

void FindField::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape) {
        hide();
        m_text.setFocus();
    } else if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        findNext(event->modifiers().testFlag(Qt::ShiftModifier));
    } else {
        QLineEdit::keyPressEvent(event);
    }
}

} // namespace kdbg::views
