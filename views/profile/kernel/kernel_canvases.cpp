#include "views/profile/kernel/kernel_canvases.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/draw/kernel/roofline.h"
#include "core/draw/kernel/thread_map.h"
#include "core/profile/kernel/summary.h"
#include "views/common/painting.h"
#include "views/common/style.h"

#include <QAction>
#include <QMouseEvent>

namespace kdbg::views {
namespace {

QString exactCount(std::optional<std::uint64_t> count) {
    return count ? toQString(formatCount(*count)) : QObject::tr("unknown");
}

} // namespace

KernelCanvas::KernelCanvas(const KernelScene& scene, const QString& name, QWidget* parent)
    : Canvas(parent), m_scene(scene) {
    setObjectName(name);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction(tr("Export picture…"), this, [this] { exportPicture(picture(), objectName() + ".svg"); });
}

void KernelCanvas::mousePressEvent(QMouseEvent* event) {
    if (const auto hit = picture().hitAt(toPoint(event->position())); hit && event->button() == Qt::LeftButton) {
        emit clicked(hit->id);
    }
}

draw::DrawList RooflineCanvas::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    return draw::drawRoofline(*scene().kernels, scene().kernel, viewport, theme);
}

QString RooflineCanvas::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    if (!hit) {
        return {};
    }
    const profile::KernelProfile& kernel = (*scene().kernels)[hit->id];
    QStringList lines{toQString(shortened(kernel.name, 100))};
    for (const profile::SummaryLine& line : summaryOf(kernel)) {
        lines << toQString(line.label + ": " + line.text);
    }
    return lines.join('\n');
}

void TallKernelCanvas::refresh() {
    invalidate();
    setMinimumHeight(qRound(picture().size.height));
}

draw::DrawList SourceCanvas::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    const profile::KernelProfile* const kernel = scene().shown();
    return kernel && !scene().source.rows.empty()
               ? draw::drawAnnotatedSource(scene().source, *kernel, scene().access, viewport.width, theme)
               : draw::DrawList();
}

QString SourceCanvas::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    const draw::AnnotatedSource::Row row = hit ? scene().source.rows[hit->id] : draw::AnnotatedSource::Row();
    if (row.finding) {
        const Finding& finding = scene().shown()->findings[*row.finding];
        return toQString(finding.message) + '\n' + toQString(finding.remedy);
    }
    if (row.sharedAccess) {
        const profile::SharedAccess& access = scene().shown()->sharedAccesses[*row.sharedAccess];
        return tr("Wavefronts: %1\nWithout bank conflicts: %2")
            .arg(exactCount(access.wavefronts), exactCount(access.idealWavefronts));
    }
    if (row.access) {
        const profile::GlobalAccess& access = scene().shown()->accesses[*row.access];
        return tr("Requests: %1\nSectors: %2\nIdeal sectors: %3")
            .arg(exactCount(access.requests), exactCount(access.sectors), exactCount(access.idealSectors));
    }
    return {};
}

draw::DrawList ThreadMapCanvas::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    return scene().access ? draw::drawThreadMap(scene().shown()->accesses[*scene().access], viewport.width, theme)
                          : draw::DrawList();
}

QString ThreadMapCanvas::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    return hit ? toQString(draw::describeThreadHit(scene().shown()->accesses[*scene().access], *hit)) : QString();
}

} // namespace kdbg::views
