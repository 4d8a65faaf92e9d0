#pragma once

#include "core/profile/flame.h"
#include "views/common/canvas.h"

namespace kdbg::views {

/// A flame graph that is as high as its picture, for a scroll area. A click zooms to a box.
class FlameWidget : public Canvas {
    Q_OBJECT

public:
    explicit FlameWidget(QWidget* parent = nullptr);

    void setNodes(std::vector<profile::FlameNode> nodes);

signals:
    /// One that ran below the box that was clicked.
    void launchChosen(kdbg::LaunchId launch);

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override;
    QString toolTipAt(draw::Point point) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void zoomTo(std::uint32_t node);

    std::vector<profile::FlameNode> m_nodes;
    std::uint32_t m_zoomed = 0;
};

} // namespace kdbg::views
