#include "views/schedule/schedule_canvas.h"

#include "views/common/painting.h"

#include <QApplication>
#include <QKeyEvent>

#include <algorithm>

namespace kdbg::views {

using draw::ScheduleHit;

ScheduleCanvas::ScheduleCanvas(SelectionModel& selection) : ScrollingCanvas(selection), m_mover(selection) {
    setObjectName("scheduleCanvas");
    setAccessibleName(tr("Schedule of the loop"));
    addKeys({tr("Left, Right\tThe op issued before, or next"),
             tr(", and .\tThe same op, an iteration earlier or later"), tr("[ and ]\tAlong a dependency"),
             tr("H\tThe next hazard"),
             tr("Drag an op, Shift+Left, Shift+Right\tIssue it earlier or later, as an edit of the kernel")});
    connect(&m_mover, &OpMover::changed, this, &Canvas::invalidate);
    connect(&selection, &SelectionModel::selectionChanged, &m_mover, &OpMover::cancel);
}

void ScheduleCanvas::showLoop(SchedulesPtr schedules, std::size_t loop, const instrument::MeasuredLoop* measured,
                              std::string edit) {
    if (m_loop != &schedules->loops[loop]) {
        m_mover.cancel();
        m_held.reset();
        m_loop = &schedules->loops[loop];
        m_schedules = std::move(schedules);
        m_focus = {.showIndex = m_focus.showIndex, .edit = std::move(edit), .measured = measured};
        restart();
    } else if (std::exchange(m_focus.measured, measured) != measured) {
        refresh();
    }
}

void ScheduleCanvas::setShowIndex(bool show) {
    m_focus.showIndex = show;
    refresh();
}

draw::DrawList ScheduleCanvas::drawFor(const draw::ScheduleViewport& viewport, const draw::Theme& theme) const {
    draw::DrawList drawn = m_loop ? draw::drawSchedule(module(), *m_loop, theme, viewport, m_focus) : draw::DrawList();
    if (viewport.size.height > 0) {
        m_mover.drawOver(drawn, theme, viewport.size);
    }
    return drawn;
}

std::string ScheduleCanvas::describe(const draw::Hit& hit) const {
    if (isKind(hit, ScheduleHit::Measured)) {
        return draw::describeHit(*m_focus.measured, hit);
    }
    const bool movable = isKind(hit, ScheduleHit::Event) && draw::isMovable(module(), chart().events[hit.id]);
    return draw::describeHit(module(), *m_loop, m_focus.chart, hit) + (movable ? "\nDrag it to reorder the loop." : "");
}

std::string ScheduleCanvas::words() const {
    return m_loop ? schedule::drawText(*m_loop) : "";
}

std::optional<draw::Rect> ScheduleCanvas::cellOf(const OpRef& op, std::optional<int> iteration) const {
    const ir::OpId wanted = m_loop ? module().find(op) : ir::OpId::None;
    for (const draw::Hit& hit : picture().hits) {
        if (isKind(hit, ScheduleHit::Event) && chart().events[hit.id].op == wanted &&
            (!iteration || chart().events[hit.id].iteration == iteration)) {
            return hit.rect;
        }
    }
    return std::nullopt;
}

std::optional<draw::Rect> ScheduleCanvas::followSelection() {
    const Selection& current = selection().current();
    m_focus.op = m_loop ? selectedOp(module()) : ir::OpId::None;
    m_focus.iteration.reset();
    if (current.iteration) {
        m_focus.iteration = static_cast<int>(std::clamp<std::int64_t>(*current.iteration, INT32_MIN, INT32_MAX));
    }
    if (m_focus.op == ir::OpId::None) {
        return std::nullopt;
    }
    // A hazard that was chosen in another view is explained. Under the pointer, the chart must keep still.
    const auto isAtOp = [&](const schedule::Hazard& hazard) { return hazard.op == m_focus.op; };
    const auto hazard = std::ranges::find_if(m_loop->hazards, isAtOp);
    if (!hasFocus() && hazard != m_loop->hazards.end() && !isAtOp(m_loop->hazards[m_focus.hazard])) {
        m_focus.hazard = static_cast<std::size_t>(hazard - m_loop->hazards.begin());
        m_focus.chart = hazard->chart;
        invalidate();
    }
    const std::optional<draw::Rect> exact = cellOf(*current.op, m_focus.iteration);
    return exact ? exact : cellOf(*current.op);
}

void ScheduleCanvas::chooseEvent(std::uint32_t event) {
    select(module(), chart().events[event].op, chart().events[event].iteration);
}

void ScheduleCanvas::chooseHazard(std::size_t hazard) {
    const schedule::Hazard& chosen = m_loop->hazards[hazard];
    m_focus.hazard = hazard;
    m_focus.chart = chosen.chart;
    if (chosen.marks.empty()) {
        select(module(), chosen.op, chosen.iteration);
    } else {
        chooseEvent(chosen.marks.front().event);
    }
    refresh();
    if (const std::optional<draw::Rect> cell = followSelection()) {
        reveal(*cell);
    }
}

void ScheduleCanvas::choose(const draw::Hit& hit) {
    switch (static_cast<ScheduleHit>(hit.kind)) {
    case ScheduleHit::Event:
    case ScheduleHit::Bar: chooseEvent(static_cast<std::uint32_t>(hit.id)); break;
    case ScheduleHit::Slot: chooseEvent(chart().slots[hit.id].event); break;
    case ScheduleHit::Buffer: select(module(), m_loop->buffers[hit.id].op); break;
    case ScheduleHit::Hazard: chooseHazard(hit.id); break;
    case ScheduleHit::Advice: select(module(), m_loop->advice[hit.id].op); break;
    case ScheduleHit::Load: select(module(), m_loop->loads[hit.id].op); break;
    case ScheduleHit::Measured: emit measuredWanted(); break;
    default: m_focus.chart = 0; select(module(), m_loop->op);
    }
}

void ScheduleCanvas::open(const draw::Hit& hit) {
    if (isKind(hit, ScheduleHit::Hazard)) {
        select(module(), m_loop->hazards[hit.id].fixAt);
    }
}

std::optional<std::uint32_t> ScheduleCanvas::selectedEvent() const {
    const bool hasChart = m_loop && m_focus.chart < m_loop->charts.size();
    for (std::uint32_t index = 0; hasChart && index < chart().events.size(); ++index) {
        const schedule::Event& event = chart().events[index];
        if (event.op == m_focus.op && (!m_focus.iteration || event.iteration == m_focus.iteration)) {
            return index;
        }
    }
    return std::nullopt;
}

void ScheduleCanvas::stepAlongRow(int direction) {
    const std::optional<std::uint32_t> from = selectedEvent();
    for (std::uint32_t index = from.value_or(0) + direction; from && index < chart().events.size();
         index += direction) {
        if (chart().events[index].op == m_focus.op) {
            chooseEvent(index);
            return;
        }
    }
}

void ScheduleCanvas::stepAlongEdge(bool forwards) {
    const std::optional<std::uint32_t> from = selectedEvent();
    if (!from) {
        return;
    }
    for (const schedule::Edge& edge : chart().edges) {
        const std::uint32_t other = forwards ? edge.to : edge.from;
        if ((forwards ? edge.from : edge.to) == from &&
            (m_focus.showIndex || chart().events[other].kind != schedule::EventKind::Index)) {
            chooseEvent(other);
            return;
        }
    }
}

void ScheduleCanvas::step(int direction) {
    std::vector<std::uint64_t> drawn;
    for (const draw::Hit& hit : picture().hits) {
        if (isKind(hit, ScheduleHit::Event)) {
            drawn.push_back(hit.id);
        }
    }
    std::ranges::sort(drawn);
    const std::optional<std::uint32_t> from = selectedEvent();
    const std::ptrdiff_t next = from ? std::ranges::lower_bound(drawn, *from) - drawn.begin() + direction : 0;
    if (next >= 0 && next < std::ssize(drawn)) {
        chooseEvent(static_cast<std::uint32_t>(drawn[static_cast<std::size_t>(next)]));
    }
}

void ScheduleCanvas::moveSelected(int direction) {
    if (const std::optional<std::uint32_t> event = selectedEvent();
        event && draw::isMovable(module(), chart().events[*event])) {
        m_mover.aim(m_schedules, draw::dropBeside(module(), chart(), picture(), *event, direction));
        m_mover.commit();
    }
}

void ScheduleCanvas::mousePressEvent(QMouseEvent* event) {
    ScrollingCanvas::mousePressEvent(event);
    m_mover.cancel();
    m_held.reset();
    m_heldAt = event->pos();
    m_moving = false;
    const std::optional<draw::Hit> hit = picture().hitAt(toPoint(event->position()));
    if (hit && isKind(*hit, ScheduleHit::Event) && event->button() == Qt::LeftButton &&
        event->modifiers() == Qt::NoModifier && draw::isMovable(module(), chart().events[hit->id])) {
        m_held = static_cast<std::uint32_t>(hit->id);
    }
}

void ScheduleCanvas::mouseMoveEvent(QMouseEvent* event) {
    if (!m_held && !m_moving) {
        ScrollingCanvas::mouseMoveEvent(event);
        return;
    }
    // Cells are narrow, so the usual distance would pass over a neighbour.
    if (!m_moving && (event->pos() - m_heldAt).manhattanLength() >= QApplication::startDragDistance() / 2) {
        m_moving = true;
        setCursor(Qt::ClosedHandCursor);
        // So that going back returns to the op before its move.
        chooseEvent(*m_held);
    }
    if (m_held && m_moving) {
        m_mover.aim(m_schedules, draw::dropAt(module(), chart(), picture(), *m_held, event->position().x()));
    }
}

void ScheduleCanvas::mouseReleaseEvent(QMouseEvent* event) {
    m_held.reset();
    if (std::exchange(m_moving, false)) {
        unsetCursor();
        m_mover.commit();
    } else {
        ScrollingCanvas::mouseReleaseEvent(event);
    }
}

void ScheduleCanvas::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape && m_moving) {
        m_held.reset();
        m_mover.cancel();
        return;
    }
    if (event->modifiers().testFlag(Qt::ShiftModifier) &&
        (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right)) {
        moveSelected(event->key() == Qt::Key_Left ? -1 : 1);
        return;
    }
    switch (event->key()) {
    case Qt::Key_H:
        if (m_loop && !m_loop->hazards.empty()) {
            const bool isThere = m_focus.op == m_loop->hazards[m_focus.hazard].op;
            chooseHazard((m_focus.hazard + (isThere ? 1 : 0)) % m_loop->hazards.size());
        }
        break;
    case Qt::Key_Comma: stepAlongRow(-1); break;
    case Qt::Key_Period: stepAlongRow(1); break;
    case Qt::Key_BracketLeft: stepAlongEdge(false); break;
    case Qt::Key_BracketRight: stepAlongEdge(true); break;
    default: ScrollingCanvas::keyPressEvent(event);
    }
}

} // namespace kdbg::views
