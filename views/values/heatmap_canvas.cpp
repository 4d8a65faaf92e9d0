#include "views/values/heatmap_canvas.h"

#include "core/draw/heatmap/pointing.h"
#include "core/tensor/shape.h"
#include "views/common/painting.h"
#include "views/common/style.h"

#include <QKeyEvent>
#include <QMouseEvent>
#include <QWheelEvent>

#include <cmath>

namespace kdbg::views {
namespace {

constexpr double kKeyZoom = 1.5;
constexpr double kKeyPan = 60;
constexpr int kDragDistance = 4;
constexpr std::uint8_t kNonFinite = draw::HasNan | draw::HasPositiveInfinity | draw::HasNegativeInfinity;

} // namespace

HeatmapCanvas::HeatmapCanvas(ValuesModel& model, QWidget* parent) : Canvas(parent), m_model(model) {
    setObjectName("heatmap");
    setMinimumSize(160, 90);
    setProperty("keys", QStringList{tr("W, S, wheel\tZoom in and out"), tr("A, D, Page Up, Page Down, drag\tPan"),
                                    tr("F\tShow the whole tensor"), tr("1, double click\tZoom in to the numbers"),
                                    tr("Click, arrows\tPick a cell"), tr("Esc\tDrop the pick"),
                                    tr(", and .\tStep through iterations"), tr("[ and ]\tStep through programs"),
                                    tr("N\tNext mismatch, NaN or infinity"),
                                    tr("Enter\tDebug the program that wrote the picked cell")});
    connect(&model, &ValuesModel::sceneChanged, this, &HeatmapCanvas::showScene);
    connect(&model, &ValuesModel::looksChanged, this, &HeatmapCanvas::showLooks);
    connect(&model, &ValuesModel::pickChanged, this, &HeatmapCanvas::showPick);
    connect(&model, &ValuesModel::lookAtRequested, this, &HeatmapCanvas::lookAt);
    connect(&m_clickJob, &BackgroundJob::failed, &model, &ValuesModel::failed);
}

void HeatmapCanvas::showScene() {
    m_detailJob.cancel();
    m_clickJob.cancel();
    hover(std::nullopt);
    m_scene = m_model.scene();
    if (!m_scene) {
        m_heatmap.panes.clear();
        invalidate();
        return;
    }
    draw::Heatmap next = draw::heatmapOf(*m_scene, m_model.scale());
    // Stepping from tile to tile keeps the view.
    if (next.plane.all() == m_heatmap.plane.all()) {
        next.camera = m_heatmap.camera;
    }
    next.outlined = std::move(m_heatmap.outlined);
    m_heatmap = std::move(next);
    showLooks();
    loadDetail();
}

void HeatmapCanvas::showLooks() {
    if (m_scene) {
        const draw::Heatmap restyled = draw::heatmapOf(*m_scene, m_model.scale());
        for (std::size_t pane = 0; pane < restyled.panes.size(); ++pane) {
            m_heatmap.panes[pane].scale = restyled.panes[pane].scale;
        }
        m_heatmap.tile = m_model.settings().tile;
        invalidate();
    }
}

void HeatmapCanvas::showPick() {
    m_heatmap.picked = m_model.picked() ? m_heatmap.plane.placeOf(*m_model.picked()) : std::nullopt;
    invalidate();
}

void HeatmapCanvas::setOutlined(std::vector<draw::Window> windows) {
    m_heatmap.outlined = std::move(windows);
    invalidate();
}

draw::DrawList HeatmapCanvas::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    return draw::drawHeatmap(m_heatmap, viewport, theme);
}

QString HeatmapCanvas::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    return hit && hit->kind != 0 ? tr("Click to go to the next of these cells") : QString();
}

std::vector<draw::Projection> HeatmapCanvas::views() const {
    return draw::layOut(m_heatmap, {static_cast<double>(width()), static_cast<double>(height())});
}

std::optional<std::size_t> HeatmapCanvas::paneAt(draw::Point point) const {
    const std::vector<draw::Projection> all = views();
    const auto under = std::ranges::find_if(all, [&](const auto& view) { return view.area().contains(point); });
    return under == all.end() ? std::nullopt : std::optional<std::size_t>(under - all.begin());
}

std::optional<draw::Point> HeatmapCanvas::pointOf(const tensor::Shape& index, std::size_t pane) const {
    const std::optional<draw::Place> place = m_heatmap.plane.placeOf(index);
    if (!place || pane >= m_heatmap.panes.size()) {
        return std::nullopt;
    }
    const draw::Projection view = views()[pane];
    const draw::Point point = view.rectOf(*place).centre();
    return view.area().contains(point) ? std::optional(point) : std::nullopt;
}

void HeatmapCanvas::setCamera(draw::Camera camera) {
    m_heatmap.camera = camera;
    hover(std::nullopt);
    invalidate();
    loadDetail();
}

void HeatmapCanvas::fit() {
    setCamera({});
}

void HeatmapCanvas::zoomToNumbers() {
    if (m_scene) {
        const draw::Projection view = views().front();
        lookAt(m_heatmap.picked.value_or(view.placeAt(view.area().centre())), true);
    }
}

void HeatmapCanvas::lookAt(draw::Place place, bool zoomIn) {
    if (!m_scene) {
        return;
    }
    const draw::Projection view = views().front();
    const draw::Size cell = view.cellSize();
    if (zoomIn &&
        (cell.width < draw::kCellForNumbers.width * 0.6 || cell.height < draw::kCellForNumbers.height * 0.8)) {
        setCamera(view.lookingAt(place, draw::kCellForNumbers));
    } else if (!view.area().inset(-cell.width / 2, -cell.height / 2).contains(view.rectOf(place).centre())) {
        draw::Camera camera = view.lookingAt(place, cell);
        camera.zoom = view.camera().zoom;
        setCamera(camera);
    }
}

void HeatmapCanvas::loadDetail() {
    // A job that every frame of a drag started afresh would never end.
    if (!m_scene || m_detailJob.isRunning()) {
        return;
    }
    const std::optional<draw::DetailRequest> wanted =
        draw::detailWanted(m_heatmap.panes.front(), m_heatmap.plane, views().front());
    if (!wanted) {
        return;
    }
    using Patches = std::vector<std::shared_ptr<const draw::Patch>>;
    m_detailJob.start(
        [scene = m_scene, request = *wanted](const Progress& progress) {
            Patches patches;
            for (const auto& surface : scene->surfaces) {
                patches.push_back(std::make_shared<draw::Patch>(
                    draw::summarise(surface->layer, request.level, request.cells, progress)));
            }
            return patches;
        },
        [this](Patches patches) {
            for (std::size_t pane = 0; pane < patches.size(); ++pane) {
                m_heatmap.panes[pane].detail = std::move(patches[pane]);
            }
            invalidate();
            loadDetail();
        });
}

bool HeatmapCanvas::probe(BackgroundJob& job, draw::Point point, std::function<void(Probe)> done) {
    const std::optional<std::size_t> pane = paneAt(point);
    if (!pane) {
        return false;
    }
    const draw::Projection view = views()[*pane];
    const draw::Place place = view.placeAt(point);
    if (!m_heatmap.plane.cellAt(place)) {
        return false;
    }
    job.start(
        [scene = m_scene, number = *pane, scale = m_heatmap.panes[*pane].scale, place,
         near = draw::cellsNear(view, point)](const Progress&) {
            const draw::Layer& layer = scene->surfaces[number]->layer;
            const draw::Place meant = draw::placeMeant(layer, scale, near, place);
            return Probe{meant, draw::captionOf(*scene, layer.plane.cellAt(meant).value_or(0))};
        },
        std::move(done));
    return true;
}

void HeatmapCanvas::hover(std::optional<draw::Point> point) {
    const std::size_t pane = point ? paneAt(*point).value_or(0) : 0;
    const auto show = [this, pane](Probe found) {
        m_heatmap.hovered = found.place;
        m_heatmap.hoveredPane = pane;
        m_heatmap.callout = std::move(found.caption.lines);
        invalidate();
        emit hoverChanged(toQString(found.caption.text));
    };
    if (point && probe(m_hoverJob, *point, show)) {
        return;
    }
    m_hoverJob.cancel();
    if (m_heatmap.hovered) {
        m_heatmap.hovered.reset();
        invalidate();
        emit hoverChanged({});
    }
}

void HeatmapCanvas::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton || event->button() == Qt::MiddleButton) {
        m_lastDrag = event->position();
        m_hasDragged = false;
    } else if (event->button() == Qt::RightButton) {
        probe(m_clickJob, toPoint(event->position()),
              [this](const Probe& found) { m_model.pick(found.caption.index); });
    }
}

void HeatmapCanvas::mouseMoveEvent(QMouseEvent* event) {
    if (!m_lastDrag || !m_scene) {
        hover(toPoint(event->position()));
        return;
    }
    const QPointF moved = event->position() - *m_lastDrag;
    if (m_hasDragged || moved.manhattanLength() >= kDragDistance) {
        m_hasDragged = true;
        m_lastDrag = event->position();
        setCursor(Qt::ClosedHandCursor);
        setCamera(views().front().panned(moved.x(), moved.y()));
    }
}

void HeatmapCanvas::mouseReleaseEvent(QMouseEvent* event) {
    unsetCursor();
    if (!std::exchange(m_lastDrag, std::nullopt) || m_hasDragged || event->button() != Qt::LeftButton) {
        return;
    }
    const draw::Point point = toPoint(event->position());
    if (const std::optional<draw::Hit> hit = picture().hitAt(point); hit && hit->kind != 0) {
        m_model.goToNext(hit->id, static_cast<std::uint8_t>(hit->kind));
    } else if (!probe(m_clickJob, point, [this](const Probe& found) { m_model.pick(found.caption.index); }) &&
               m_model.picked()) {
        m_model.pick(std::nullopt);
    }
}

void HeatmapCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
    if (!probe(m_clickJob, toPoint(event->position()),
               [this](const Probe& found) { m_model.goTo(found.caption.index); })) {
        mousePressEvent(event);
    }
}

void HeatmapCanvas::wheelEvent(QWheelEvent* event) {
    if (!m_scene) {
        return;
    }
    const draw::Point point = toPoint(event->position());
    const draw::Projection view = views()[paneAt(point).value_or(0)];
    setCamera(view.zoomed(std::pow(1.3, event->angleDelta().y() / 120.0), point));
    hover(point);
}

void HeatmapCanvas::movePick(std::int64_t rows, std::int64_t columns) {
    const draw::Projection view = views().front();
    const draw::Size cell = view.cellSize();
    // The first cell whose middle is in sight.
    const draw::Place first = view.placeAt({view.area().x + cell.width / 2, view.area().y + cell.height / 2});
    const draw::Place to =
        m_heatmap.picked ? draw::Place{m_heatmap.picked->row + rows, m_heatmap.picked->column + columns} : first;
    if (const std::optional<std::uint64_t> number = m_heatmap.plane.cellAt(to)) {
        if (!view.area().contains(view.rectOf(to).centre())) {
            setCamera(
                view.panned(static_cast<double>(-columns) * cell.width, static_cast<double>(-rows) * cell.height));
        }
        hover(std::nullopt);
        m_model.pick(tensor::cellIndex(m_heatmap.plane.shape(), *number));
    }
}

void HeatmapCanvas::keyPressEvent(QKeyEvent* event) {
    if (!m_scene || (event->modifiers() & (Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier))) {
        Canvas::keyPressEvent(event);
        return;
    }
    const draw::Projection view = views().front();
    const draw::Point anchor = m_heatmap.picked && view.area().contains(view.rectOf(*m_heatmap.picked).centre())
                                   ? view.rectOf(*m_heatmap.picked).centre()
                                   : view.area().centre();
    // clang-format off
    switch (keyByPosition(*event)) {
    case Qt::Key_Up: movePick(-1, 0); break;
    case Qt::Key_Down: movePick(1, 0); break;
    case Qt::Key_Left: movePick(0, -1); break;
    case Qt::Key_Right: movePick(0, 1); break;
    case Qt::Key_W: case Qt::Key_Plus: setCamera(view.zoomed(kKeyZoom, anchor)); break;
    case Qt::Key_S: case Qt::Key_Minus: setCamera(view.zoomed(1 / kKeyZoom, anchor)); break;
    case Qt::Key_A: setCamera(view.panned(kKeyPan, 0)); break;
    case Qt::Key_D: setCamera(view.panned(-kKeyPan, 0)); break;
    case Qt::Key_PageUp: setCamera(view.panned(0, 0.9 * view.area().height)); break;
    case Qt::Key_PageDown: setCamera(view.panned(0, -0.9 * view.area().height)); break;
    case Qt::Key_F: fit(); break;
    case Qt::Key_Return: case Qt::Key_Enter: emit activated(); break;
    case Qt::Key_1: zoomToNumbers(); break;
    case Qt::Key_Comma: m_model.step(0, -1); break;
    case Qt::Key_Period: m_model.step(0, 1); break;
    case Qt::Key_BracketLeft: m_model.step(-1, 0); break;
    case Qt::Key_BracketRight: m_model.step(1, 0); break;
    case Qt::Key_N:
        m_model.goToNext(m_scene->surfaces.size() - 1, m_scene->wrongCells() != nullptr ? std::uint8_t{draw::HasMark} : kNonFinite);
        break;
    case Qt::Key_Escape: m_model.pick(std::nullopt); break;
    default: Canvas::keyPressEvent(event);
    }
    // clang-format on
}

void HeatmapCanvas::leaveEvent(QEvent* /*event*/) {
    hover(std::nullopt);
}

void HeatmapCanvas::resizeEvent(QResizeEvent* /*event*/) {
    loadDetail();
}

} // namespace kdbg::views
