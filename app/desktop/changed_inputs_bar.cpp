#include "app/desktop/changed_inputs_bar.h"

#include "core/base/input_files.h"
#include "core/base/text.h"
#include "views/common/style.h"

#include <QBoxLayout>
#include <QElapsedTimer>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

namespace kdbg::desktop {
namespace {

constexpr int kShortestPauseMilliseconds = 500;
/// A folder of many files on a slow disk is looked at less often.
constexpr int kPausePerLook = 10;

} // namespace

ChangedInputsBar::ChangedInputsBar() : m_text(views::makeLabel()) {
    m_text->setObjectName("changedInputs");
    m_text->setWordWrap(true);
    auto* reload = new QPushButton(tr("Reload"));
    reload->setObjectName("reloadInputs");
    connect(reload, &QPushButton::clicked, this, &ChangedInputsBar::reloadClicked);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(8, 2, 2, 2);
    layout->addWidget(m_text, 1);
    layout->addWidget(reload);
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this, &ChangedInputsBar::look);
    hide();
}

void ChangedInputsBar::paintEvent(QPaintEvent* /*event*/) {
    QPainter(this).fillRect(rect(), QColor(230, 90, 70, 64));
}

void ChangedInputsBar::watch() {
    stop();
    m_timer.start(kShortestPauseMilliseconds);
}

void ChangedInputsBar::stop() {
    m_timer.stop();
    m_looking.cancel();
    hide();
}

void ChangedInputsBar::look() {
    m_looking.start(
        [](const Progress&) {
            QElapsedTimer clock;
            clock.start();
            std::vector<std::filesystem::path> changed = changedInputs();
            return std::pair(std::move(changed), static_cast<int>(clock.elapsed()));
        },
        [this](const auto& result) {
            const auto& [changed, milliseconds] = result;
            if (!changed.empty()) {
                const QString first = views::toQString(printable(changed.front().filename().string()));
                const QString others = changed.size() > 1 ? tr(" and %1 more").arg(changed.size() - 1) : QString();
                m_text->setText(tr("%1%2 changed on disk, so what is shown is out of date.").arg(first, others));
            }
            setVisible(!changed.empty());
            m_timer.start(std::max(kShortestPauseMilliseconds, kPausePerLook * milliseconds));
        });
}

} // namespace kdbg::desktop
