#include "views/debugger/variables_pane.h"

#include "core/tensor/shape.h"
#include "views/common/painting.h"
#include "views/common/style.h"
#include "views/debugger/variable_popup.h"

#include <QBoxLayout>
#include <QMouseEvent>
#include <QScrollArea>

namespace kdbg::views {
namespace {

class CellKey : public Canvas {
public:
    CellKey() {
        setFixedHeight(16);
        setFocusPolicy(Qt::NoFocus);
    }

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override {
        return draw::drawCellKey(viewport, theme);
    }
    QString toolTipAt(draw::Point /*point*/) const override {
        return tr("Masked: a load's mask was false, so the cell holds its 'other' value.\n"
                  "Undefined: it comes from a masked load with no 'other', or from another undefined result.\n"
                  "Unknown: it depends on data that was not recorded, or on an op that kdbg cannot run.");
    }
};

} // namespace

VariablesCanvas::VariablesCanvas(DebuggerModel& model, QScrollArea& area)
    : m_model(model), m_area(area), m_popup(new VariablePopup(this)),
      m_shown(std::make_shared<const DebuggerModel::Shown>()) {
    setObjectName("variables");
    setAccessibleName(tr("Variables"));
    setProperty("keys", QStringList{tr("Arrows\tChoose a variable"), tr("Space\tShow the chosen variable larger"),
                                    tr("Click a variable, Enter\tOpen the variable in Values")});
    connect(&model, &DebuggerModel::shownChanged, this, &VariablesCanvas::showVariables);
}

void VariablesCanvas::showVariables() {
    m_shown = m_model.shown() ? m_model.shown() : std::make_shared<const DebuggerModel::Shown>();
    m_popup->hide();
    invalidate();
    fitHeight();
    const auto interestOf = [&](const draw::VariableSheet::Card& card) {
        return std::tuple(card.variable.event == m_model.picked().event, card.variable.isNew, !card.thumbnails.empty());
    };
    m_focused = std::min(m_focused, std::max<std::size_t>(cards().size(), 1) - 1);
    if (const auto best = std::ranges::max_element(cards(), {}, interestOf);
        best != cards().end() && (best->variable.isNew || best->variable.event == m_model.picked().event)) {
        reveal(static_cast<std::size_t>(best - cards().begin()));
    }
}

void VariablesCanvas::fitHeight() {
    const int needed = static_cast<int>(picture().size.height);
    setMinimumHeight(needed);
    resize(width(), std::max(needed, m_area.viewport()->height()));
}

draw::DrawList VariablesCanvas::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    return draw::drawVariableSheet(m_shown->sheet, hasFocus() ? std::optional(m_focused) : std::nullopt,
                                   m_model.picked(), viewport.width, theme);
}

QRect VariablesCanvas::rectOf(std::size_t card) const {
    const auto hit = std::ranges::find(picture().hits, card, &draw::Hit::id);
    return hit == picture().hits.end() ? QRect() : toQRect(hit->rect).toRect();
}

void VariablesCanvas::reveal(std::size_t card) {
    if (std::exchange(m_focused, card) != card && hasFocus()) {
        invalidate();
    }
    const QRect rect = rectOf(card);
    m_area.ensureVisible(0, rect.center().y(), 0, rect.height() / 2 + 5);
}

void VariablesCanvas::showPopup(std::size_t card) {
    m_popup->showBeside(cards()[card], {mapToGlobal(rectOf(card).topLeft()), rectOf(card).size()});
}

std::optional<std::uint64_t> VariablesCanvas::cellUnder(const draw::Hit& hit, draw::Point point) const {
    return hit.kind == 0
               ? std::nullopt
               : draw::cellAt(cards()[hit.id].thumbnails[static_cast<std::size_t>(hit.kind - 1)], hit.rect, point);
}

QString VariablesCanvas::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    const std::optional<std::uint64_t> cell = hit ? cellUnder(*hit, point) : std::nullopt;
    if (!cell) {
        return {};
    }
    const draw::VariableSheet::Card& card = cards()[hit->id];
    return toQString(card.variable.name +
                     card.thumbnails[static_cast<std::size_t>(hit->kind - 1)].contents->textAt(*cell));
}

bool VariablesCanvas::event(QEvent* event) {
    const QEvent::Type type = event->type();
    if (type == QEvent::Leave || type == QEvent::Hide || type == QEvent::Wheel || type == QEvent::FocusOut) {
        m_popup->hide();
    }
    if (type == QEvent::FocusIn || type == QEvent::FocusOut) {
        invalidate();
    }
    const bool handled = Canvas::event(event);
    if (type == QEvent::Resize && static_cast<QResizeEvent*>(event)->oldSize().width() != width()) {
        fitHeight();
    }
    return handled;
}

void VariablesCanvas::mouseMoveEvent(QMouseEvent* event) {
    const std::optional<draw::Hit> hit = picture().hitAt(toPoint(event->position()));
    setCursor(hit ? Qt::PointingHandCursor : Qt::ArrowCursor);
    // Over a heatmap, the tooltip gives the cell's value.
    if (hit && hit->kind == 0) {
        showPopup(hit->id);
    } else {
        m_popup->hide();
    }
}

void VariablesCanvas::mouseReleaseEvent(QMouseEvent* event) {
    const std::optional<draw::Hit> hit = picture().hitAt(toPoint(event->position()));
    if (!hit || event->button() != Qt::LeftButton) {
        return;
    }
    m_popup->hide();
    const explain::stepping::Variable variable = cards()[hit->id].variable;
    const std::optional<std::uint64_t> cell = cellUnder(*hit, toPoint(event->position()));
    const bool isOwnCell = cell && *cell < variable.contents->cells.size();
    reveal(hit->id);
    m_model.selectVariable(
        variable, isOwnCell ? std::optional(tensor::cellIndex(variable.contents->tensor.shape, *cell)) : std::nullopt);
}

std::size_t VariablesCanvas::cardBeside(std::size_t card, bool isBelow) const {
    const QRect own = rectOf(card);
    std::size_t best = card;
    std::pair nearest(INT_MAX, INT_MAX);
    for (std::size_t other = 0; other < cards().size(); ++other) {
        const QPoint away = rectOf(other).topLeft() - own.topLeft();
        if (const std::pair distance(std::abs(away.y()), std::abs(away.x()));
            (isBelow ? away.y() > 0 : away.y() < 0) && distance < nearest) {
            best = other;
            nearest = distance;
        }
    }
    return best;
}

void VariablesCanvas::keyPressEvent(QKeyEvent* event) {
    if (cards().empty()) {
        Canvas::keyPressEvent(event);
        return;
    }
    bool showsPopup = m_popup->isVisible();
    switch (event->key()) {
    case Qt::Key_Left: reveal(std::max<std::size_t>(m_focused, 1) - 1); break;
    case Qt::Key_Right: reveal(std::min(m_focused + 1, cards().size() - 1)); break;
    case Qt::Key_Up: reveal(cardBeside(m_focused, false)); break;
    case Qt::Key_Down: reveal(cardBeside(m_focused, true)); break;
    case Qt::Key_Space: showsPopup = !showsPopup; break;
    case Qt::Key_Escape: showsPopup = false; break;
    case Qt::Key_Return:
    case Qt::Key_Enter:
        showsPopup = false;
        m_model.selectVariable(explain::stepping::Variable(cards()[m_focused].variable), std::nullopt);
        break;
    default: Canvas::keyPressEvent(event);
    }
    showsPopup ? showPopup(m_focused) : m_popup->hide();
}

QWidget* makeVariablesPane(DebuggerModel& model) {
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidgetResizable(true);
    area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    // A bar that came and went would change the width, and with it the height that it depends on.
    area->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    area->setWidget(new VariablesCanvas(model, *area));
    auto* pane = new QWidget;
    auto* column = new QVBoxLayout(pane);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(area, 1);
    column->addWidget(new CellKey);
    return pane;
}

} // namespace kdbg::views
