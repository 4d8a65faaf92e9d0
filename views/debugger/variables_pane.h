#pragma once

#include "views/common/canvas.h"
#include "views/debugger/debugger_model.h"

class QScrollArea;

namespace kdbg::views {

class VariablePopup;

/// Every live variable: tiles as small heatmaps, and scalars as text. It is as high as they need.
class VariablesCanvas : public Canvas {
    Q_OBJECT

public:
    VariablesCanvas(DebuggerModel& model, QScrollArea& area);

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override;
    QString toolTipAt(draw::Point point) const override;
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    const std::vector<draw::VariableSheet::Card>& cards() const { return m_shown->sheet.cards; }
    void showVariables();
    void fitHeight();
    QRect rectOf(std::size_t card) const;
    void reveal(std::size_t card);
    void showPopup(std::size_t card);
    /// The card in the row above or below that lies nearest.
    std::size_t cardBeside(std::size_t card, bool isBelow) const;
    std::optional<std::uint64_t> cellUnder(const draw::Hit& hit, draw::Point point) const;

    DebuggerModel& m_model;
    QScrollArea& m_area;
    VariablePopup* m_popup;
    /// Never null.
    std::shared_ptr<const DebuggerModel::Shown> m_shown;
    std::size_t m_focused = 0;
};

/// The variables, scrolling, above the key to their patterns.
QWidget* makeVariablesPane(DebuggerModel& model);

} // namespace kdbg::views
