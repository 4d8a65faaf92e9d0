#include "views/ir/find_bar.h"

#include "views/common/style.h"
#include "views/ir/code_view.h"

#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>

#include <algorithm>

namespace kdbg::views {

FindBar::FindBar(CodeView& code, QWidget* parent)
    : QToolBar(parent), m_code(code), m_input(new QLineEdit), m_count(makeLabel()) {
    m_input->setObjectName("findInput");
    m_input->setPlaceholderText(tr("Find"));
    m_count->setObjectName("findCount");
    m_count->setContentsMargins(4, 0, 4, 0);
    addWidget(m_input);
    addWidget(m_count);
    addAction("↑", this, [this] { step(-1); })->setToolTip(tr("Previous (Shift+F3)"));
    addAction("↓", this, [this] { step(1); })->setToolTip(tr("Next (F3)"));
    addAction("×", this, &FindBar::dismiss)->setToolTip(tr("Close (Esc)"));
    connect(m_input, &QLineEdit::textChanged, this, &FindBar::search);
    hide();
}

void FindBar::open() {
    show();
    m_input->setFocus();
    m_input->selectAll();
}

void FindBar::dismiss() {
    m_input->clear();
    hide();
    m_code.setFocus();
}

void FindBar::search() {
    m_job.cancel();
    m_lines.clear();
    m_count->clear();
    m_code.setSearch({}, {});
    if (m_input->text().isEmpty() || !m_code.text()) {
        return;
    }
    m_job.start([text = m_code.text(), needle = m_input->text(), hide = m_code.hidesLocations()](
                    const Progress& progress) { return linesWith(*text, needle, hide, progress); },
                [this](std::vector<std::uint32_t> lines) {
                    m_lines = lines;
                    m_match = static_cast<std::size_t>(std::ranges::lower_bound(m_lines, m_code.currentLine()) -
                                                       m_lines.begin());
                    m_code.setSearch(m_input->text(), std::move(lines));
                    showMatch();
                });
}

void FindBar::step(int direction) {
    if (!m_lines.empty()) {
        m_match += direction > 0 ? 1 : m_lines.size() - 1;
        showMatch();
    } else if (!m_job.isRunning()) {
        // The pane may have got another text since.
        search();
    }
}

void FindBar::showMatch() {
    if (m_lines.empty()) {
        m_count->setText(tr("no match"));
        return;
    }
    m_match %= m_lines.size();
    m_count->setText(tr("%1 of %2").arg(m_match + 1).arg(m_lines.size()));
    m_code.setCurrentLine(m_lines[m_match]);
    m_code.revealText(m_lines[m_match], m_input->text());
    emit m_code.lineChosen(m_lines[m_match]);
}

void FindBar::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape) {
        dismiss();
    } else if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        step(event->modifiers() & Qt::ShiftModifier ? -1 : 1);
    } else {
        QToolBar::keyPressEvent(event);
    }
}

} // namespace kdbg::views
