#include "views/welcome/welcome_page.h"

#include "views/common/style.h"

#include <QAction>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>
#include <QToolButton>

namespace kdbg::views {
namespace {

QLabel* mutedLabel(const QString& text) {
    QLabel* label = makeLabel(text);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

} // namespace

WelcomePage::WelcomePage(const QList<QAction*>& actions, QWidget* parent)
    : QScrollArea(parent), m_column(new QVBoxLayout) {
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setWidgetResizable(true);
    auto* page = new QWidget;
    page->setBackgroundRole(QPalette::Base);

    QLabel* title = makeLabel("kdbg");
    QFont font = title->font();
    font.setPixelSize(40);
    font.setBold(true);
    title->setFont(font);
    auto* icon = new QLabel;
    icon->setPixmap(windowIcon().pixmap(52));
    auto* heading = new QHBoxLayout;
    heading->setSpacing(12);
    heading->addWidget(icon);
    heading->addWidget(title, 1);
    m_column->addLayout(heading);
    m_column->addWidget(
        makeLabel(tr("Where an op came from, how its loop overlaps work, and where its values go wrong.")));
    m_column->addSpacing(20);

    auto* choices = new QGridLayout;
    choices->setHorizontalSpacing(16);
    choices->setVerticalSpacing(4);
    choices->setColumnStretch(1, 1);
    for (int row = 0; QAction* action : actions) {
        if (!action) {
            choices->setRowMinimumHeight(row++, 12);
            continue;
        }
        auto* button = new QPushButton(action->text().remove('&'));
        button->setMinimumSize(260, 28);
        button->setEnabled(action->isEnabled());
        connect(button, &QPushButton::clicked, action, &QAction::trigger);
        choices->addWidget(button, row, 0);
        choices->addWidget(mutedLabel(action->statusTip()), row++, 1);
    }
    m_column->addLayout(choices);
    m_column->addSpacing(12);

    auto* centred = new QGridLayout(page);
    centred->addLayout(m_column, 1, 1);
    centred->setRowStretch(0, 2);
    centred->setRowStretch(2, 3);
    centred->setColumnStretch(0, 1);
    centred->setColumnStretch(2, 1);
    setWidget(page);
}

void WelcomePage::setRecentFiles(const QStringList& paths) {
    if (m_recent) {
        m_recent->hide();
        m_recent->deleteLater();
    }
    m_recent = new QWidget;
    auto* list = new QVBoxLayout(m_recent);
    list->setContentsMargins({});
    list->setSpacing(0);
    list->addWidget(mutedLabel(paths.isEmpty() ? tr("Files can also be dropped on this window.") : tr("Recent")));
    for (const QString& path : paths) {
        auto* button = new QToolButton;
        button->setAutoRaise(true);
        button->setText(fontMetrics().elidedText(path, Qt::ElideMiddle, 560).replace('&', "&&"));
        connect(button, &QToolButton::clicked, this, [this, path] { emit fileChosen(path); });
        list->addWidget(button);
    }
    m_column->addWidget(m_recent);
}

} // namespace kdbg::views
