#include "views/common/canvas.h"

#include "core/base/error.h"
#include "views/common/dialogs.h"
#include "views/common/painting.h"
#include "views/common/style.h"

#include <QFileDialog>
#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace kdbg::views {

Canvas::Canvas(QWidget* parent) : QWidget(parent) {
    setAttribute(Qt::WA_OpaquePaintEvent);
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
}

const draw::DrawList& Canvas::picture() const {
    if (!m_picture) {
        m_picture = drawPicture({static_cast<double>(width()), static_cast<double>(height())}, currentTheme());
    }
    return *m_picture;
}

void Canvas::invalidate() {
    m_picture.reset();
    update();
}

void Canvas::exportPicture(const draw::DrawList& picture, const QString& suggestedName) {
    // The dialog runs an event loop, in which the picture that was passed may be redrawn.
    const draw::DrawList copy = picture; // NOLINT(performance-unnecessary-copy-initialization)
    const QString path =
        QFileDialog::getSaveFileName(this, tr("Export picture"), suggestedName, tr("Pictures (*.png *.svg)"));
    try {
        if (!path.isEmpty()) {
            savePicture(copy, path.toStdString());
        }
    } catch (const Error& error) {
        showError(this, toQString(error.what()));
    }
}

int Canvas::keyByPosition(const QKeyEvent& event) {
    // Dvorak has the comma where W would be, and that steps.
    switch (event.key() == Qt::Key_Comma ? 0 : event.nativeScanCode()) {
    case 25: return Qt::Key_W;
    case 38: return Qt::Key_A;
    case 39: return Qt::Key_S;
    case 40: return Qt::Key_D;
    default: return event.key();
    }
}

QString Canvas::toolTipAt(draw::Point /*point*/) const {
    return {};
}

bool Canvas::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        QToolTip::showText(help->globalPos(), plainToolTip(toolTipAt(toPoint(help->pos()))), this);
        return true;
    }
    if (event->type() == QEvent::Resize || event->type() == QEvent::PaletteChange) {
        invalidate();
    }
    return QWidget::event(event);
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), toQColor(currentTheme().background));
    paint(painter, picture());
}

} // namespace kdbg::views
