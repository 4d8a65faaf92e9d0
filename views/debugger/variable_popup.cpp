#include "views/debugger/variable_popup.h"

#include "views/common/style.h"

#include <QScreen>

namespace kdbg::views {

VariablePopup::VariablePopup(QWidget* parent) : Canvas(parent) {
    setObjectName("variablePopup");
    setWindowFlags(Qt::ToolTip | Qt::WindowTransparentForInput);
    setAttribute(Qt::WA_ShowWithoutActivating);
    setFocusPolicy(Qt::NoFocus);
}

void VariablePopup::showBeside(const draw::VariableSheet::Card& card, const QRect& globalRect) {
    m_card = card;
    invalidate();
    const QSize size = QSizeF(picture().size.width, picture().size.height).toSize();
    const QRect room = parentWidget()->screen()->availableGeometry();
    const int below = globalRect.bottom() + 4;
    setGeometry({{std::max(room.left(), std::min(globalRect.left(), room.right() - size.width())),
                  below + size.height() <= room.bottom() ? below : globalRect.top() - 4 - size.height()},
                 size});
    show();
}

draw::DrawList VariablePopup::drawPicture(draw::Size /*viewport*/, const draw::Theme& theme) const {
    return m_card ? draw::drawVariableCard(*m_card, theme) : draw::DrawList();
}

} // namespace kdbg::views
