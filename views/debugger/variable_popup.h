#pragma once

#include "core/draw/debugger/variable_sheet.h"
#include "views/common/canvas.h"

namespace kdbg::views {

/// Shows a variable beside the pointer, as a tooltip would.
class VariablePopup : public Canvas {
    Q_OBJECT

public:
    explicit VariablePopup(QWidget* parent);

    /// Beside that part of the screen, and never over it.
    void showBeside(const draw::VariableSheet::Card& card, const QRect& globalRect);

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override;

private:
    std::optional<draw::VariableSheet::Card> m_card;
};

} // namespace kdbg::views
