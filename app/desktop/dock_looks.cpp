#include "app/desktop/dock_looks.h"

#include "views/common/style.h"

#include <QIconEngine>
#include <QPainter>

namespace kdbg::desktop {
namespace {

class DockIcon : public QIconEngine {
public:
    explicit DockIcon(DockButton button) : m_button(button) {}

    QIconEngine* clone() const override { return new DockIcon(m_button); }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap pixels(size);
        pixels.fill(Qt::transparent);
        QPainter painter(&pixels);
        paint(&painter, pixels.rect(), mode, state);
        return pixels;
    }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State /*state*/) override {
        constexpr double kSide = 16;
        const draw::Theme& theme = views::currentTheme();
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->translate(rect.topLeft());
        painter->scale(rect.width() / kSide, rect.height() / kSide);
        painter->setPen(QPen(views::toQColor(mode == QIcon::Disabled ? theme.grid : theme.mutedText), 1.2));
        painter->setBrush(Qt::NoBrush);
        switch (m_button) {
        case DockButton::Close: painter->drawLines(QList<QLineF>{{4, 4, 12, 12}, {12, 4, 4, 12}}); break;
        case DockButton::Maximise: painter->drawRect(QRectF(3.5, 3.5, 9, 9)); break;
        case DockButton::Detach:
            painter->drawRect(QRectF(3.5, 6.5, 6, 6));
            painter->drawPolyline(QPolygonF({{6, 3.5}, {12.5, 3.5}, {12.5, 10}}));
            break;
        }
        painter->restore();
    }

private:
    DockButton m_button;
};

} // namespace

QIcon iconOf(DockButton button) {
    return QIcon(new DockIcon(button));
}

QString dockStyleSheet() {
    const draw::Theme& theme = views::currentTheme();
    const auto name = [](draw::Color color) { return views::toQColor(color).name(); };
    return QString(R"(
        ads--CDockAreaTitleBar { background: %1; border-bottom: 1px solid %2; }
        ads--CDockSplitter::handle { background: %2; }
        ads--CDockWidgetTab { background: %1; padding: 2px 2px 0; border-bottom: 2px solid transparent; }
        ads--CDockWidgetTab[activeTab="true"] { border-bottom-color: %6; }
        ads--CDockWidgetTab[activeTab="true"][hasKeyboard="true"] { border-bottom-color: %5; }
        ads--CDockWidgetTab QLabel { color: %4; font-weight: 500; }
        ads--CDockWidgetTab[activeTab="true"] QLabel { color: %3; }
        ads--CTitleBarButton { padding: 0; border: none; background: %1; border-radius: 3px; margin: 1px; }
        ads--CTitleBarButton:hover { background: %2; }
    )")
        .arg(name(theme.panel), name(theme.grid), name(theme.text), name(theme.mutedText), name(theme.accent),
             name(draw::mix(theme.grid, theme.mutedText, 0.5)));
}

} // namespace kdbg::desktop
