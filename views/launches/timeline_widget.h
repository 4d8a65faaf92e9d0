#pragma once

#include "core/draw/timeline_picture.h"
#include "views/common/canvas.h"

#include <memory>

namespace kdbg::views {

/// Launches and ranges against time.
class TimelineWidget : public Canvas {
    Q_OBJECT

public:
    explicit TimelineWidget(QWidget* parent = nullptr);

    void setData(std::shared_ptr<const draw::TimelineData> launches);
    /// Marks the launch, and brings it into view if it is not.
    void setSelected(std::optional<LaunchId> launch);
    /// The same for a range of the session's.
    void setSelectedRange(std::optional<timeline::RangeId> range);
    void setMatches(std::shared_ptr<const draw::TimelineMatches> matches);
    /// Chooses the match after the selection, or the one before, and goes round at the end.
    void chooseMatch(bool backwards);
    /// As dragging over this time does.
    void mark(std::optional<timeline::TimeRange> time);
    void fit(timeline::TimeRange time);

    const draw::TimelineViewport& viewport() const { return m_viewport; }
    /// There must be data.
    draw::TimeScale scale() const;

signals:
    void launchChosen(kdbg::LaunchId launch);
    void rangeChosen(kdbg::timeline::RangeId range);
    void selectionCleared();
    /// The marked time has changed, or is gone.
    void rangeChanged();

protected:
    draw::DrawList drawPicture(draw::Size size, const draw::Theme& theme) const override;
    QString toolTipAt(draw::Point point) const override;

    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    enum class Gesture { None, Range, Pan, Overview };

    draw::Size canvasSize() const;
    void addActions();
    void setWindow(timeline::TimeRange window);
    void reveal(draw::TimelineRow::Kind kind, std::size_t lane, std::size_t group);
    void setCollapsed(std::set<std::size_t> groups);
    void fitSelection();
    void zoom(double factor, std::optional<double> x);
    void pan(double pixels);
    void scrollTo(double y);
    void step(int steps);
    void changeLane(int steps);
    void clear();
    void click(draw::Point point);
    void chooseHostRow(timeline::RangeId row);
    std::optional<timeline::TimeRange> gapAt(const draw::Hit& hit) const;
    void centreOverviewAt(double x);
    void showMenu(QPoint position);

    std::shared_ptr<const draw::TimelineData> m_data;
    draw::TimelineLayout m_layout;
    std::set<std::size_t> m_collapsed;
    draw::TimelineViewport m_viewport;
    Gesture m_gesture = Gesture::None;
    bool m_dragged = false;
    QPointF m_pressed;
    QPointF m_last;
};

} // namespace kdbg::views
