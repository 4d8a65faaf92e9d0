#pragma once

#include "core/draw/debugger/footprint_map.h"
#include "views/common/canvas.h"

namespace kdbg::views {

/// Loads and stores, each drawn over its tensor.
class FootprintCanvas : public Canvas {
    Q_OBJECT

public:
    explicit FootprintCanvas(QWidget* parent = nullptr);

    /// With no maps, it shows the notice.
    void setMaps(std::vector<draw::FootprintMap> maps, const QString& notice = {});
    const std::vector<draw::FootprintMap>& maps() const { return m_maps; }

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override;
    QString toolTipAt(draw::Point point) const override;

private:
    std::vector<draw::FootprintMap> m_maps;
    QString m_notice;
};

} // namespace kdbg::views
