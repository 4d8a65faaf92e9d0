#include "views/common/footprint_canvas.h"

#include "core/draw/debugger/footprint_picture.h"
#include "views/common/style.h"

#include <QAction>

namespace kdbg::views {

FootprintCanvas::FootprintCanvas(QWidget* parent) : Canvas(parent) {
    setObjectName("footprint");
    setAccessibleName(tr("The access over its tensor"));
    setMinimumSize(150, 70);
    setFocusPolicy(Qt::ClickFocus);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction(tr("Export the picture of the access…"), this, [this] { exportPicture(picture(), "access.png"); });
}

void FootprintCanvas::setMaps(std::vector<draw::FootprintMap> maps, const QString& notice) {
    m_maps = std::move(maps);
    m_notice = notice;
    actions().front()->setEnabled(!m_maps.empty());
    invalidate();
}

draw::DrawList FootprintCanvas::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    draw::DrawList picture = draw::drawFootprints(m_maps, viewport, theme);
    if (m_maps.empty()) {
        picture.add(draw::Text{
            {4, 0, viewport.width - 8, viewport.height}, m_notice.toStdString(), theme.mutedText, draw::Align::Centre});
    }
    return picture;
}

QString FootprintCanvas::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    return hit ? toQString(draw::describeFootprintAt(m_maps[hit->id], *hit, point)) : m_notice;
}

} // namespace kdbg::views
