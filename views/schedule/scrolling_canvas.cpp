#include "views/schedule/scrolling_canvas.h"

#include "core/base/text.h"
#include "views/common/painting.h"
#include "views/common/style.h"

#include <QApplication>
#include <QClipboard>
#include <QGridLayout>
#include <QMenu>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QWheelEvent>

#include <algorithm>
#include <cmath>

namespace kdbg::views {
namespace {

constexpr double kZoomStep = 1.3;
constexpr double kLeastZoom = 0.1;
constexpr double kMostZoom = 60;
/// About the width of the labels, which do not scroll.
constexpr double kGutter = 150;

QString linesOf(std::string_view text) {
    QStringList lines;
    while (!text.empty()) {
        lines << toQString(takeLine(text));
    }
    return lines.join('\n').trimmed();
}

} // namespace

ScrollingCanvas::ScrollingCanvas(SelectionModel& selection)
    : m_selection(selection), m_across(new QScrollBar(Qt::Horizontal, this)),
      m_down(new QScrollBar(Qt::Vertical, this)) {
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    for (QScrollBar* bar : {m_across, m_down}) {
        bar->setSingleStep(20);
        connect(bar, &QScrollBar::valueChanged, this, &Canvas::invalidate);
    }
    connect(&selection, &SelectionModel::selectionChanged, this, &ScrollingCanvas::showSelection);
    addKeys({tr("W, S, Ctrl+wheel\tZoom"), tr("A, D, drag\tPan"), tr("Up, Down, Page Up, Page Down\tScroll"),
             tr("F\tFit"), tr("Ctrl+C\tCopy as text")});
}

void ScrollingCanvas::addKeys(const QStringList& keys) {
    setProperty("keys", property("keys").toStringList() + keys);
}

QWidget* ScrollingCanvas::makePage() {
    auto* page = new QWidget;
    auto* grid = new QGridLayout(page);
    grid->setContentsMargins({});
    grid->setSpacing(0);
    grid->addWidget(this, 0, 0);
    grid->addWidget(m_down, 0, 1);
    grid->addWidget(m_across, 1, 0);
    return page;
}

void ScrollingCanvas::open(const draw::Hit& /*hit*/) {}

void ScrollingCanvas::addActionsFor(const draw::Hit& /*hit*/, QMenu& /*menu*/) {}

draw::ScheduleViewport ScrollingCanvas::viewport() const {
    return {{static_cast<double>(width()), std::max<double>(1, height())},
            {static_cast<double>(m_across->value()), static_cast<double>(m_down->value())},
            m_zoom};
}

draw::DrawList ScrollingCanvas::drawPicture(draw::Size /*viewport*/, const draw::Theme& theme) const {
    return drawFor(viewport(), theme);
}

draw::DrawList ScrollingCanvas::wholePicture() const {
    return drawFor({}, currentTheme());
}

void ScrollingCanvas::exportWhole() {
    exportPicture(wholePicture(), "schedule.svg");
}

void ScrollingCanvas::restart() {
    m_zoom = 1;
    m_across->setValue(0);
    m_down->setValue(0);
    showSelection();
}

void ScrollingCanvas::refresh() {
    invalidate();
    const draw::Size size = picture().size;
    m_across->setPageStep(width());
    m_across->setRange(0, std::max(0, static_cast<int>(size.width) - width()));
    m_across->setVisible(m_across->maximum() > 0);
    m_down->setPageStep(height());
    m_down->setRange(0, std::max(0, static_cast<int>(size.height) - height()));
}

void ScrollingCanvas::showSelection() {
    invalidate();
    const std::optional<draw::Rect> selected = followSelection();
    refresh();
    if (selected && !m_choosing) {
        reveal(*selected);
    }
}

void ScrollingCanvas::reveal(const draw::Rect& rect) {
    if (rect.x < 0 || rect.right() > width()) {
        m_across->setValue(
            m_across->value() +
            static_cast<int>(rect.x - (rect.x < 0 ? 40 : std::min(width() * 0.7, width() - rect.width))));
    }
    if (rect.y < 20 || rect.bottom() > height()) {
        m_down->setValue(m_down->value() + static_cast<int>(rect.y) - height() / 2);
    }
}

void ScrollingCanvas::zoom(double factor, double anchorX) {
    const double before = m_zoom;
    const double anchor = std::max(0.0, anchorX - kGutter);
    m_zoom = std::clamp(m_zoom * factor, kLeastZoom, kMostZoom);
    const double scroll = (m_across->value() + anchor) * m_zoom / before - anchor;
    refresh();
    m_across->setValue(static_cast<int>(scroll));
}

void ScrollingCanvas::select(const ir::Module& module, ir::OpId op, std::optional<int> iteration) {
    if (op != ir::OpId::None) {
        m_selection.selectOp(module.refOf(op), iteration);
    }
}

ir::OpId ScrollingCanvas::selectedOp(const ir::Module& module) const {
    return m_selection.current().op ? module.find(*m_selection.current().op) : ir::OpId::None;
}

void ScrollingCanvas::clearSelection() {
    Selection cleared = m_selection.current();
    cleared.op.reset();
    cleared.iteration.reset();
    m_selection.select(std::move(cleared));
}

void ScrollingCanvas::copyWords() const {
    QApplication::clipboard()->setText(linesOf(words()));
}

QString ScrollingCanvas::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    return hit ? linesOf(describe(*hit)) : QString();
}

void ScrollingCanvas::resizeEvent(QResizeEvent* /*event*/) {
    refresh();
}

void ScrollingCanvas::mousePressEvent(QMouseEvent* event) {
    m_pressed = event->pos();
    m_scrollAtPress = {m_across->value(), m_down->value()};
    m_dragged = false;
}

void ScrollingCanvas::mouseMoveEvent(QMouseEvent* event) {
    const QPoint moved = event->pos() - m_pressed;
    if (event->buttons() == Qt::NoButton) {
        setCursor(picture().hitAt(toPoint(event->position())) ? Qt::PointingHandCursor : Qt::ArrowCursor);
    } else if (m_dragged || moved.manhattanLength() >= QApplication::startDragDistance()) {
        m_dragged = true;
        m_across->setValue(m_scrollAtPress.x() - moved.x());
        m_down->setValue(m_scrollAtPress.y() - moved.y());
    }
}

void ScrollingCanvas::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || m_dragged) {
        return;
    }
    if (const std::optional<draw::Hit> hit = picture().hitAt(toPoint(event->position()))) {
        const QScopedValueRollback choosing(m_choosing, true);
        choose(*hit);
        refresh();
    } else {
        clearSelection();
    }
}

void ScrollingCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
    // The release that follows would undo this.
    m_dragged = true;
    if (const std::optional<draw::Hit> hit = picture().hitAt(toPoint(event->position()))) {
        open(*hit);
    }
}

void ScrollingCanvas::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (const std::optional<draw::Hit> hit = picture().hitAt(toPoint(event->pos()))) {
        addActionsFor(*hit, *menu);
    }
    menu->addAction(tr("Copy as text"), this, [this] { copyWords(); });
    menu->addAction(tr("Export picture…"), this, &ScrollingCanvas::exportWhole);
    menu->popup(event->globalPos());
}

void ScrollingCanvas::wheelEvent(QWheelEvent* event) {
    const QPoint delta = event->angleDelta();
    if (event->modifiers() & Qt::ControlModifier) {
        zoom(std::pow(kZoomStep, delta.y() / 120.0), event->position().x());
    } else {
        const QPoint scroll = (event->modifiers() & Qt::ShiftModifier ? delta.transposed() : delta) / 2;
        m_across->setValue(m_across->value() - scroll.x());
        m_down->setValue(m_down->value() - scroll.y());
    }
}

void ScrollingCanvas::keyPressEvent(QKeyEvent* event) {
    if (event->matches(QKeySequence::Copy)) {
        copyWords();
        return;
    }
    switch (keyByPosition(*event)) {
    case Qt::Key_W: zoom(kZoomStep, width() / 2.0); break;
    case Qt::Key_S: zoom(1 / kZoomStep, width() / 2.0); break;
    case Qt::Key_A: m_across->setValue(m_across->value() - width() / 8); break;
    case Qt::Key_D: m_across->setValue(m_across->value() + width() / 8); break;
    case Qt::Key_Left: step(-1); break;
    case Qt::Key_Right: step(1); break;
    case Qt::Key_Up: m_down->triggerAction(QScrollBar::SliderSingleStepSub); break;
    case Qt::Key_Down: m_down->triggerAction(QScrollBar::SliderSingleStepAdd); break;
    case Qt::Key_PageUp: m_down->triggerAction(QScrollBar::SliderPageStepSub); break;
    case Qt::Key_PageDown: m_down->triggerAction(QScrollBar::SliderPageStepAdd); break;
    case Qt::Key_Escape: clearSelection(); break;
    case Qt::Key_F: restart(); break;
    default: Canvas::keyPressEvent(event);
    }
}

} // namespace kdbg::views
