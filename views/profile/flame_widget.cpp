#include "views/profile/flame_widget.h"

#include "core/draw/flame_picture.h"
#include "views/common/painting.h"
#include "views/common/style.h"

#include <QMouseEvent>

#include <algorithm>

namespace kdbg::views {

FlameWidget::FlameWidget(QWidget* parent) : Canvas(parent) {
    setObjectName("flameGraph");
    setAccessibleName(tr("Flame graph"));
    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction(tr("Export flame graph…"), this, [this] { exportPicture(picture(), "flame.svg"); });
    setProperty("keys", QStringList{tr("Click, or Up, Down, Left, Right\tZoom to a box"), tr("Esc\tShow all")});
}

void FlameWidget::setNodes(std::vector<profile::FlameNode> nodes) {
    m_nodes = std::move(nodes);
    zoomTo(0);
}

void FlameWidget::zoomTo(std::uint32_t node) {
    constexpr double kWidestScreen = 4000;
    m_zoomed = node;
    setMinimumHeight(qRound(draw::drawFlame(m_nodes, m_zoomed, kWidestScreen, currentTheme()).size.height));
    invalidate();
}

draw::DrawList FlameWidget::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    return draw::drawFlame(m_nodes, m_zoomed, viewport.width, theme);
}

QString FlameWidget::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    return hit ? toQString(draw::describeFlameNode(m_nodes, static_cast<std::uint32_t>(hit->id))) : QString();
}

void FlameWidget::mousePressEvent(QMouseEvent* event) {
    if (const auto hit = picture().hitAt(toPoint(event->position())); hit && event->button() == Qt::LeftButton) {
        zoomTo(static_cast<std::uint32_t>(hit->id));
        if (m_zoomed != 0) {
            emit launchChosen(m_nodes[m_zoomed].example);
        }
    }
}

void FlameWidget::keyPressEvent(QKeyEvent* event) {
    if (m_nodes.empty()) {
        Canvas::keyPressEvent(event);
        return;
    }
    const profile::FlameNode& node = m_nodes[m_zoomed];
    const std::vector<std::uint32_t>& siblings = m_nodes[node.parent].children;
    const auto own = std::ranges::find(siblings, m_zoomed);
    switch (event->key()) {
    case Qt::Key_Escape: zoomTo(0); break;
    case Qt::Key_Up: zoomTo(node.parent); break;
    case Qt::Key_Down: zoomTo(node.children.empty() ? m_zoomed : node.children.front()); break;
    case Qt::Key_Left: zoomTo(own == siblings.end() || own == siblings.begin() ? m_zoomed : own[-1]); break;
    case Qt::Key_Right: zoomTo(siblings.end() - own < 2 ? m_zoomed : own[1]); break;
    default: Canvas::keyPressEvent(event);
    }
}

} // namespace kdbg::views
