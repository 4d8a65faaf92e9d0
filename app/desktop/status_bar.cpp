#include "app/desktop/status_bar.h"

#include "views/common/style.h"

#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QShortcut>
#include <QToolButton>

namespace kdbg::desktop {

StatusBar::StatusBar()
    : m_summary(views::makeElidedLabel()), m_findings(new QToolButton), m_progress(new QProgressBar),
      m_cancel(new QPushButton(tr("Cancel"))) {
    m_summary->setForegroundRole(QPalette::PlaceholderText);
    m_summary->setContentsMargins(6, 0, 0, 0);
    m_findings->setObjectName("findingsButton");
    m_findings->setAutoRaise(true);
    m_progress->setFixedSize(220, 16);
    // Not the button's own shortcut, which clicks only after an animation.
    new QShortcut(QKeySequence::Cancel, m_cancel, this, &StatusBar::cancelClicked);
    connect(m_findings, &QToolButton::clicked, this, &StatusBar::findingsClicked);
    connect(m_cancel, &QPushButton::clicked, this, &StatusBar::cancelClicked);
    setSizeGripEnabled(false);
    addWidget(m_summary, 1);
    addPermanentWidget(m_findings);
    addPermanentWidget(m_progress);
    addPermanentWidget(m_cancel);
    setFindings({});
    setBusy(false);
}

void StatusBar::setSummary(const QString& text) {
    m_summary->setText(text);
}

void StatusBar::setFindings(const QString& text) {
    m_findings->setText(tr("Findings: %1").arg(text));
    m_findings->setVisible(!text.isEmpty());
}

void StatusBar::setBusy(bool busy) {
    m_progress->setRange(0, 0);
    m_progress->setVisible(busy);
    m_cancel->setVisible(busy);
}

void StatusBar::setProgress(const QString& task, double fraction) {
    m_progress->setRange(0, 100);
    m_progress->setFormat(task);
    m_progress->setValue(qRound(100 * fraction));
}

} // namespace kdbg::desktop
