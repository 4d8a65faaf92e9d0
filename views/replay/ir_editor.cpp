#include "views/replay/ir_editor.h"

#include "views/common/style.h"

#include <QAction>
#include <QTextBlock>

namespace kdbg::views {

IrEditor::IrEditor(QWidget* parent) : CodeEdit(parent) {
    setObjectName("replayEditor");
    setAccessibleName(tr("IR to replay"));
    for (const bool up : {true, false}) {
        addAction(up ? tr("Move line up") : tr("Move line down"), QKeySequence(up ? "Alt+Up" : "Alt+Down"), this,
                  [this, up] { moveLine(up); })
            ->setShortcutContext(Qt::WidgetShortcut);
    }
}

void IrEditor::setRemarks(const std::vector<LineRemark>& remarks) {
    std::vector<LineMark> marks;
    marks.reserve(remarks.size());
    for (const LineRemark& remark : remarks) {
        marks.push_back({remark.line, remark.isHazard ? &draw::Theme::danger : &draw::Theme::warning});
    }
    setMarks(std::move(marks));
}

void IrEditor::moveLine(bool up) {
    const QTextBlock own = textCursor().block();
    const QTextBlock first = up ? own.previous() : own;
    const QTextBlock second = up ? own : own.next();
    if (!first.isValid() || !second.isValid()) {
        return;
    }
    const int position = textCursor().position() + (up ? -first.length() : second.length());
    QTextCursor cursor(first);
    cursor.setPosition(second.position() + second.length() - 1, QTextCursor::KeepAnchor);
    cursor.insertText(second.text() + '\n' + first.text());
    cursor.setPosition(position);
    setTextCursor(cursor);
}

} // namespace kdbg::views
