#pragma once

#include "views/common/canvas.h"
#include "views/values/values_model.h"

namespace kdbg::views {

/// The heatmap, under the pointer and the keys.
class HeatmapCanvas : public Canvas {
    Q_OBJECT

public:
    explicit HeatmapCanvas(ValuesModel& model, QWidget* parent = nullptr);

    /// The middle of a cell; absent if it is out of view.
    std::optional<draw::Point> pointOf(const tensor::Shape& index, std::size_t pane = 0) const;
    const draw::Heatmap& heatmap() const { return m_heatmap; }
    void setOutlined(std::vector<draw::Window> windows);

    void fit();
    /// On the picked cell, or else the middle of the view.
    void zoomToNumbers();

signals:
    /// Enter was pressed.
    void activated();
    /// Of the cell under the pointer; empty when there is none.
    void hoverChanged(const QString& text);

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override;
    QString toolTipAt(draw::Point point) const override;

    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Probe {
        draw::Place place;
        draw::CellCaption caption;
    };

    void showScene();
    void showLooks();
    void showPick();
    std::vector<draw::Projection> views() const;
    /// The pane whose cells lie under the point.
    std::optional<std::size_t> paneAt(draw::Point point) const;
    void setCamera(draw::Camera camera);
    void lookAt(draw::Place place, bool zoomIn);
    void loadDetail();
    /// Reads the cell under the point in the background; false if there is none.
    bool probe(BackgroundJob& job, draw::Point point, std::function<void(Probe)> done);
    void hover(std::optional<draw::Point> point);
    void movePick(std::int64_t rows, std::int64_t columns);

    ValuesModel& m_model;
    std::shared_ptr<const draw::Scene> m_scene;
    draw::Heatmap m_heatmap;
    std::optional<QPointF> m_lastDrag;
    bool m_hasDragged = false;
    BackgroundJob m_detailJob;
    BackgroundJob m_hoverJob;
    BackgroundJob m_clickJob;
};

} // namespace kdbg::views
