#include "app/desktop/notice_bar.h"

#include "core/analysis/findings.h"
#include "core/base/text.h"
#include "views/common/style.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

namespace kdbg::desktop {
using views::toQString;

NoticeBar::NoticeBar() : m_text(views::makeLabel()) {
    m_text->setObjectName("notices");
    m_text->setWordWrap(true);
    auto* dismiss = new QToolButton;
    dismiss->setText("×");
    dismiss->setAccessibleName(tr("Hide these notices"));
    dismiss->setAutoRaise(true);
    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(8, 1, 2, 1);
    layout->addWidget(m_text, 1);
    layout->addWidget(dismiss, 0, Qt::AlignTop);
    hide();
}

// Not a style sheet, which would keep the text's colour when the theme changes.
void NoticeBar::paintEvent(QPaintEvent* /*event*/) {
    QPainter(this).fillRect(rect(), QColor(240, 180, 76, 46));
}

void NoticeBar::describe(const session::Session& session, bool isSample) {
    QStringList notices;
    if (isSample && !session.devices.empty()) {
        notices << tr("This is the bundled sample, recorded on an %1 and not on this machine. "
                      "File › Record captures a program of your own.")
                       .arg(toQString(session.devices.front().name));
    }
    if (session.lost > 0) {
        notices << toQString(analysis::describeLostRecords(session));
    }
    for (const std::string& warning : session.warnings()) {
        notices << toQString(shortened(warning, 300));
    }
    constexpr qsizetype kShown = 2;
    const QString more = notices.size() > kShown ? tr(" (Findings has %1 more.)").arg(notices.size() - kShown) : "";
    m_text->setText(notices.mid(0, kShown).join('\n') + more);
    setVisible(!notices.isEmpty());
}

} // namespace kdbg::desktop
