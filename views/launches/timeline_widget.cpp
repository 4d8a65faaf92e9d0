#include "views/launches/timeline_widget.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "views/common/painting.h"
#include "views/common/style.h"

#include <QApplication>
#include <QMenu>
#include <QMouseEvent>

#include <cmath>
#include <limits>

namespace kdbg::views {
namespace {

using draw::TimelineHit;
using timeline::RangeId;
using timeline::TimeRange;
using Kind = draw::TimelineRow::Kind;

constexpr double kZoomStep = 1.35;

/// Threads whose ranges nest deeper than this begin collapsed.
constexpr std::ptrdiff_t kMostOpenLanes = 6;

template <typename Id>
Id idOf(const draw::Hit& hit) {
    return static_cast<Id>(hit.id & 0xffffffffU);
}

/// The row of `lane` that ends first at `time` or later, or else its last.
template <typename Lane>
auto nearest(const Lane& lane, std::int64_t time) {
    return lane.ids()[std::min(lane.firstEndingFrom(time), lane.ids().size() - 1)];
}

bool is(const std::optional<draw::Hit>& hit, TimelineHit kind) {
    return hit && hit->kind == static_cast<int>(kind);
}

/// Whether a place in one picture is the same place in the other.
bool looksAlike(const draw::TimelineData& a, const draw::TimelineData& b) {
    return a.extent == b.extent && a.groupNames == b.groupNames &&
           a.session->launches.size() == b.session->launches.size() &&
           a.session->ranges.size() == b.session->ranges.size();
}

} // namespace

TimelineWidget::TimelineWidget(QWidget* parent) : Canvas(parent) {
    setObjectName("timeline");
    setAccessibleName(tr("Timeline of launches"));
    setMinimumSize(200, 72);
    // The right button pans, so the menu waits for a release without a drag.
    setContextMenuPolicy(Qt::PreventContextMenu);
    setEnabled(false);
    addActions();
}

void TimelineWidget::addActions() {
    const auto add = [this](const QString& text, const QKeySequence& keys, auto act) {
        addAction(text, keys, this, [this, act] { m_data ? act() : void(); })->setShortcutContext(Qt::WidgetShortcut);
    };
    add(tr("Zoom to selection"), Qt::Key_F, [this] { fitSelection(); });
    add(tr("Show the whole run"), Qt::Key_Home, [this] { fit(m_data->extent); });
    add(tr("Mark the time in view"), Qt::Key_M, [this] {
        m_viewport.selectedRange.reset();
        mark(m_viewport.window);
    });
    add(tr("Collapse or expand all tracks"), Qt::Key_C, [this] {
        std::set<std::size_t> groups;
        for (std::size_t group = 0; m_collapsed.empty() && group < m_data->groupNames.size(); ++group) {
            groups.insert(group);
        }
        setCollapsed(std::move(groups));
    });
    add(tr("Export timeline picture…"), {}, [this] {
        draw::TimelineViewport whole = m_viewport;
        whole.size = picture().size;
        whole.scrollY = 0;
        whole.pointerX.reset();
        exportPicture(draw::drawTimeline(*m_data, m_layout, whole, currentTheme()), "timeline.png");
    });
    setProperty("keys", QStringList{tr("W, S or Ctrl+wheel\tZoom at the pointer"),
                                    tr("A, D, Shift+drag or right drag\tPan"), tr("Drag\tMark a range of time"),
                                    tr("Left, Right or comma, full stop\tThe neighbour on the same lane"),
                                    tr("Up, Down\tThe nearest on the lane above or below"),
                                    tr("Page Up, Page Down\tScroll"), tr("Esc\tClear the selection")});
}

void TimelineWidget::setData(std::shared_ptr<const draw::TimelineData> launches) {
    const bool keepsPlace = m_data && launches && looksAlike(*m_data, *launches);
    m_data = std::move(launches);
    if (keepsPlace) {
        m_viewport.matches.reset();
        setCollapsed(m_collapsed);
        return;
    }
    m_viewport = {};
    setEnabled(m_data != nullptr);
    m_layout = {};
    if (m_data) {
        std::set<std::size_t> deep;
        const auto& lanes = m_data->ranges.lanes();
        for (auto lane = lanes.begin(); lanes.end() - lane > kMostOpenLanes; ++lane) {
            if (lane->track() == lane[kMostOpenLanes].track()) {
                deep.insert(m_data->devices.size() + indexOf(lane->track()));
            }
        }
        setCollapsed(std::move(deep));
        fit(m_data->extent);
    }
    invalidate();
}

void TimelineWidget::setCollapsed(std::set<std::size_t> groups) {
    m_collapsed = std::move(groups);
    m_layout = draw::TimelineLayout(*m_data, m_collapsed);
    scrollTo(m_viewport.scrollY);
}

void TimelineWidget::reveal(Kind kind, std::size_t lane, std::size_t group) {
    if (!m_layout.rowOf(kind, lane)) {
        m_collapsed.erase(group);
        setCollapsed(m_collapsed);
    }
    const draw::TimelineRow& row = *m_layout.rowOf(kind, lane);
    scrollTo(std::min(std::max(m_viewport.scrollY, row.y + row.height - height()),
                      row.y - draw::TimelineLayout::kHeaderHeight));
}

void TimelineWidget::setSelected(std::optional<LaunchId> launch) {
    const bool isNew = std::exchange(m_viewport.selected, launch) != launch;
    invalidate();
    if (!m_data || !launch || !isNew) {
        return;
    }
    m_viewport.selectedRange.reset();
    const timeline::Launch& selected = m_data->session->launches[*launch];
    const bool isOutside = selected.end() < m_viewport.window.begin || selected.start > m_viewport.window.end;
    const bool isTiny = static_cast<double>(selected.duration) < 2 * scale().nanosecondsPerPixel();
    if (isOutside || (isTiny && !hasFocus())) {
        fit(m_data->index.burstAround(*launch));
    }
    const std::size_t lane = m_data->index.laneOf(*launch);
    const auto device = std::ranges::find_if(
        m_data->devices, [&](const auto& each) { return std::ranges::find(each.lanes, lane) != each.lanes.end(); });
    reveal(Kind::Launches, lane, static_cast<std::size_t>(device - m_data->devices.begin()));
}

void TimelineWidget::setSelectedRange(std::optional<RangeId> range) {
    m_viewport.selectedRange = range;
    invalidate();
    if (range) {
        const timeline::Range& selected = m_data->session->ranges[*range];
        const bool isOutside = selected.end() < m_viewport.window.begin || selected.start > m_viewport.window.end;
        const bool isTiny = static_cast<double>(selected.duration) < 2 * scale().nanosecondsPerPixel();
        if (isOutside || (isTiny && !hasFocus())) {
            fit({selected.start - 2 * selected.duration, selected.end() + 2 * selected.duration});
        }
        reveal(Kind::Ranges, m_data->ranges.laneOf(*range), m_data->devices.size() + indexOf(selected.track));
    }
}

void TimelineWidget::setMatches(std::shared_ptr<const draw::TimelineMatches> matches) {
    m_viewport.matches = std::move(matches);
    invalidate();
}

void TimelineWidget::chooseMatch(bool backwards) {
    const draw::TimelineMatches* matches = m_viewport.matches.get();
    if (!matches) {
        return;
    }
    // Of a launch and a range that start together, the launch comes first.
    const session::Session& session = *m_data->session;
    constexpr std::int64_t kLast = std::numeric_limits<std::int64_t>::max();
    struct Place {
        std::int64_t start, launch, range;
    };
    const Place outside{backwards ? kLast : -1, 0, 0};
    Place place = outside;
    if (const auto range = m_viewport.selectedRange) {
        place = {session.ranges[*range].start, kLast, static_cast<std::int64_t>(*range)};
    } else if (const auto launch = m_viewport.selected) {
        place = {session.launches[*launch].start, static_cast<std::int64_t>(*launch), -1};
    }
    for (const Place& from : {place, outside}) {
        const std::optional<LaunchId> launch = matches->launches.following(from.start, from.launch, backwards);
        const std::optional<RangeId> range = matches->ranges.following(from.start, from.range, backwards);
        if (launch && (!range || (session.launches[*launch].start <= session.ranges[*range].start) != backwards)) {
            m_viewport.selectedRange.reset();
            emit launchChosen(*launch);
            return;
        }
        if (range) {
            emit rangeChosen(*range);
            return;
        }
    }
}

void TimelineWidget::mark(std::optional<TimeRange> time) {
    if (std::exchange(m_viewport.range, time) || time) {
        invalidate();
        emit rangeChanged();
    }
}

draw::Size TimelineWidget::canvasSize() const {
    return {static_cast<double>(width()), static_cast<double>(height())};
}

draw::TimeScale TimelineWidget::scale() const {
    return draw::scaleOf(m_layout, canvasSize(), m_viewport.window);
}

draw::DrawList TimelineWidget::drawPicture(draw::Size size, const draw::Theme& theme) const {
    draw::TimelineViewport viewport = m_viewport;
    viewport.size = size;
    return m_data ? draw::drawTimeline(*m_data, m_layout, viewport, theme) : draw::DrawList();
}

std::optional<TimeRange> TimelineWidget::gapAt(const draw::Hit& hit) const {
    const std::int64_t time = scale().timeAt(hit.rect.centre().x);
    const std::vector<TimeRange> gaps = timeline::visibleGaps(m_data->index, m_data->devices[hit.id], {time, time}, 0);
    return gaps.empty() ? std::nullopt : std::optional(gaps.front());
}

QString TimelineWidget::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    if (!hit) {
        return {};
    }
    const session::Session& session = *m_data->session;
    const std::uint64_t count = hit->id >> 32;
    const auto folded = [&](const QString& what, const std::string& name, const std::string& facts) {
        const QString longest = tr("%1 %2; double-click to zoom in. The longest:\n");
        return (count > 0 ? longest.arg(toQString(formatCount(count)), what) : QString()) +
               toQString(shortened(name, 200)) + "\n" + toQString(facts);
    };
    switch (static_cast<TimelineHit>(hit->kind)) {
    case TimelineHit::Launch:
    case TimelineHit::Fold:
        return folded(tr("launches"), analysis::nameOf(session, session.launches.setupOf(idOf<LaunchId>(*hit))),
                      m_data->host.describeOrigin(idOf<LaunchId>(*hit)) +
                          analysis::describeLaunch(session, idOf<LaunchId>(*hit)));
    case TimelineHit::Range:
    case TimelineHit::RangeFold:
        return folded(tr("ranges"), session.ranges.labelOf(session.ranges[idOf<RangeId>(*hit)]).name,
                      analysis::describeRange(session, idOf<RangeId>(*hit)));
    case TimelineHit::Host:
    case TimelineHit::HostFold:
        return folded(tr("calls"), m_data->host.table().labelOf(m_data->host.table()[idOf<RangeId>(*hit)]).name,
                      m_data->host.describeRow(idOf<RangeId>(*hit)));
    case TimelineHit::Gap: {
        const TimeRange gap = gapAt(*hit).value_or(TimeRange());
        return tr("Nothing that was recorded ran on this GPU for %1")
            .arg(toQString(formatDuration(static_cast<double>(gap.length())) + m_data->host.describeGap(hit->id, gap)));
    }
    case TimelineHit::Loss: {
        const std::uint64_t lost = session.losses[hit->id].count;
        return tr("Lost at some time in here: %1")
            .arg(lost == 0 ? tr("an unknown number of records") : toQString(formatCount(lost, "record")));
    }
    case TimelineHit::Group: return toQString(m_data->groupNames[hit->id]);
    default: return {};
    }
}

void TimelineWidget::setWindow(TimeRange window) {
    m_viewport.window = window;
    invalidate();
}

void TimelineWidget::fit(TimeRange time) {
    setWindow(draw::zoomed(time, time.begin + time.length() / 2, 1.04, m_data->extent));
}

void TimelineWidget::fitSelection() {
    if (const auto id = m_viewport.selectedRange) {
        const timeline::Range& range = m_data->session->ranges[*id];
        fit(timeline::joined(m_viewport.range, {range.start, range.end()}));
    } else if (m_viewport.range) {
        fit(*m_viewport.range);
    } else if (m_viewport.selected) {
        const timeline::Launch& launch = m_data->session->launches[*m_viewport.selected];
        fit({launch.start - launch.duration, launch.end() + launch.duration});
    } else {
        fit(m_data->extent);
    }
}

void TimelineWidget::zoom(double factor, std::optional<double> x) {
    const TimeRange window = m_viewport.window;
    const std::int64_t anchor = x && *x >= scale().left() ? scale().timeAt(*x) : window.begin + window.length() / 2;
    setWindow(draw::zoomed(window, anchor, factor, m_data->extent));
}

void TimelineWidget::pan(double pixels) {
    setWindow(draw::panned(m_viewport.window, std::llround(pixels * scale().nanosecondsPerPixel()), m_data->extent));
}

void TimelineWidget::scrollTo(double y) {
    const double content = m_layout.height();
    m_viewport.scrollY = std::clamp(y, 0.0, std::max(0.0, content - height()));
    invalidate();
}

void TimelineWidget::step(int steps) {
    if (m_viewport.selectedRange) {
        if (const std::optional<RangeId> next = m_data->ranges.neighbour(*m_viewport.selectedRange, steps)) {
            emit rangeChosen(*next);
        }
    } else if (!m_viewport.selected) {
        changeLane(1);
    } else if (const std::optional<LaunchId> next = m_data->index.neighbour(*m_viewport.selected, steps)) {
        emit launchChosen(*next);
    }
}

void TimelineWidget::changeLane(int steps) {
    const draw::TimelineRow* current = nullptr;
    std::int64_t time = m_viewport.window.begin;
    if (const auto range = m_viewport.selectedRange) {
        current = m_layout.rowOf(Kind::Ranges, m_data->ranges.laneOf(*range));
        time = m_data->session->ranges[*range].start;
    } else if (const auto launch = m_viewport.selected) {
        current = m_layout.rowOf(Kind::Launches, m_data->index.laneOf(*launch));
        time = m_data->session->launches[*launch].start;
    }
    const auto& rows = m_layout.rows;
    for (std::ptrdiff_t row = current ? current - rows.data() + steps : 0; row >= 0 && row < std::ssize(rows);
         row += current ? steps : 1) {
        const draw::TimelineRow& next = rows[static_cast<std::size_t>(row)];
        if (next.kind == Kind::Launches) {
            m_viewport.selectedRange.reset();
            mark({});
            emit launchChosen(nearest(m_data->index.lanes()[next.index], time));
            return;
        }
        if (next.kind == Kind::Ranges) {
            emit rangeChosen(nearest(m_data->ranges.lanes()[next.index], time));
            return;
        }
    }
}

void TimelineWidget::clear() {
    setSelectedRange({});
    mark({});
    emit selectionCleared();
}

void TimelineWidget::click(draw::Point point) {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    if (is(hit, TimelineHit::Group)) {
        if (m_collapsed.erase(hit->id) == 0) {
            m_collapsed.insert(hit->id);
        }
        setCollapsed(m_collapsed);
        return;
    }
    setSelectedRange({});
    if (is(hit, TimelineHit::Launch) || is(hit, TimelineHit::Fold)) {
        mark({});
        emit launchChosen(idOf<LaunchId>(*hit));
    } else if (is(hit, TimelineHit::Range) || is(hit, TimelineHit::RangeFold)) {
        emit rangeChosen(idOf<RangeId>(*hit));
    } else if (is(hit, TimelineHit::Host) || is(hit, TimelineHit::HostFold)) {
        chooseHostRow(idOf<RangeId>(*hit));
    } else if (is(hit, TimelineHit::Gap)) {
        mark(gapAt(*hit));
    } else {
        clear();
    }
}

void TimelineWidget::chooseHostRow(RangeId row) {
    if (const std::optional<LaunchId> launch = m_data->host.launchOf(row)) {
        mark({});
        emit launchChosen(*launch);
    } else {
        mark(TimeRange{m_data->host.table()[row].start, m_data->host.table()[row].end()});
    }
}

void TimelineWidget::centreOverviewAt(double x) {
    const TimeRange extent = m_data->extent;
    const TimeRange window = m_viewport.window;
    const std::int64_t time = draw::scaleOf(m_layout, canvasSize(), extent).timeAt(x);
    setWindow(draw::panned(window, time - window.begin - window.length() / 2, extent));
}

void TimelineWidget::showMenu(QPoint position) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(actions());
    menu->popup(position);
}

void TimelineWidget::mousePressEvent(QMouseEvent* event) {
    m_pressed = m_last = event->position();
    m_dragged = false;
    if (event->button() != Qt::LeftButton || event->modifiers().testFlag(Qt::ShiftModifier)) {
        m_gesture = Gesture::Pan;
    } else if (is(picture().hitAt(toPoint(m_pressed)), TimelineHit::Overview)) {
        m_gesture = Gesture::Overview;
        centreOverviewAt(m_pressed.x());
    } else {
        m_gesture = Gesture::Range;
    }
}

void TimelineWidget::mouseMoveEvent(QMouseEvent* event) {
    const QPointF position = event->position();
    const QPointF moved = position - std::exchange(m_last, position);
    m_dragged = m_dragged || (position - m_pressed).manhattanLength() >= QApplication::startDragDistance();
    m_viewport.pointerX = position.x();
    if (m_gesture == Gesture::Pan) {
        pan(-moved.x());
        scrollTo(m_viewport.scrollY - moved.y());
    } else if (m_gesture == Gesture::Overview) {
        centreOverviewAt(position.x());
    } else if (m_gesture == Gesture::Range && m_dragged) {
        m_viewport.selectedRange.reset();
        m_viewport.range = {scale().timeAt(std::min(m_pressed.x(), position.x())),
                            scale().timeAt(std::max(m_pressed.x(), position.x()))};
    }
    invalidate();
}

void TimelineWidget::mouseReleaseEvent(QMouseEvent* event) {
    const Gesture gesture = std::exchange(m_gesture, Gesture::None);
    if (gesture == Gesture::Range && m_dragged) {
        emit rangeChanged();
    } else if (gesture == Gesture::Range) {
        click(toPoint(event->position()));
    } else if (event->button() == Qt::RightButton && !m_dragged) {
        showMenu(event->globalPosition().toPoint());
    }
}

void TimelineWidget::mouseDoubleClickEvent(QMouseEvent* event) {
    const std::optional<draw::Hit> hit = picture().hitAt(toPoint(event->position()));
    if (is(hit, TimelineHit::Fold) || is(hit, TimelineHit::RangeFold) || is(hit, TimelineHit::HostFold)) {
        fit({scale().timeAt(hit->rect.x), scale().timeAt(hit->rect.right())});
    } else if (is(hit, TimelineHit::Group)) {
        click(toPoint(event->position()));
    } else if (hit && !is(hit, TimelineHit::Overview)) {
        fitSelection();
    }
}

void TimelineWidget::leaveEvent(QEvent* /*event*/) {
    m_viewport.pointerX.reset();
    invalidate();
}

void TimelineWidget::wheelEvent(QWheelEvent* event) {
    const QPointF notches = QPointF(event->angleDelta()) / 120;
    if (event->modifiers().testFlag(Qt::ControlModifier)) {
        zoom(std::pow(kZoomStep, -notches.y()), event->position().x());
    } else if (event->modifiers().testFlag(Qt::ShiftModifier)) {
        pan(-80 * (notches.x() + notches.y()));
    } else {
        pan(-80 * notches.x());
        scrollTo(m_viewport.scrollY - 40 * notches.y());
    }
}

void TimelineWidget::keyPressEvent(QKeyEvent* event) {
    switch (keyByPosition(*event)) {
    case Qt::Key_W: zoom(1 / kZoomStep, m_viewport.pointerX); break;
    case Qt::Key_S: zoom(kZoomStep, m_viewport.pointerX); break;
    case Qt::Key_A: pan(-width() / 8.0); break;
    case Qt::Key_D: pan(width() / 8.0); break;
    case Qt::Key_Up: changeLane(-1); break;
    case Qt::Key_Down: changeLane(1); break;
    case Qt::Key_PageUp: scrollTo(m_viewport.scrollY - height() / 2.0); break;
    case Qt::Key_PageDown: scrollTo(m_viewport.scrollY + height() / 2.0); break;
    case Qt::Key_Menu: showMenu(mapToGlobal(rect().center())); break;
    case Qt::Key_Left:
    case Qt::Key_Comma: step(-1); break;
    case Qt::Key_Right:
    case Qt::Key_Period: step(1); break;
    case Qt::Key_Escape: clear(); break;
    default: Canvas::keyPressEvent(event);
    }
}

} // namespace kdbg::views
