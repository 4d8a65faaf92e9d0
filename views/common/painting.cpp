#include "views/common/painting.h"

#include "core/base/error.h"
#include "core/base/output_file.h"
#include "core/draw/svg.h"
#include "views/common/style.h"

#include <QApplication>
#include <QBuffer>
#include <QPainter>

#include <cmath>

namespace kdbg::views {
namespace {

QPen penOf(const draw::Stroke& stroke) {
    if (stroke.color.alpha == 0) {
        return Qt::NoPen;
    }
    return {toQColor(stroke.color), stroke.width, stroke.dashed ? Qt::DashLine : Qt::SolidLine, Qt::FlatCap};
}

QBrush brushOf(draw::Color color) {
    return color.alpha == 0 ? QBrush(Qt::NoBrush) : QBrush(toQColor(color));
}

struct ItemPainter {
    QPainter& painter;

    void operator()(const draw::Box& box) const {
        const QRectF rect = toQRect(box.rect);
        painter.setRenderHint(QPainter::Antialiasing, box.radius > 0);
        if (box.radius == 0 && box.outline.color.alpha == 0) {
            painter.fillRect(rect, toQColor(box.fill));
        } else {
            painter.setPen(penOf(box.outline));
            painter.setBrush(brushOf(box.fill));
            painter.drawRoundedRect(rect, box.radius, box.radius);
        }
        if (box.hatch.alpha != 0) {
            painter.fillRect(rect, QBrush(toQColor(box.hatch), Qt::BDiagPattern));
        }
    }

    void operator()(const draw::Path& path) const {
        QPolygonF points;
        for (const draw::Point& point : path.points) {
            points.append({point.x, point.y});
        }
        // Smoothing would blur a rule over two pixels.
        const bool isRule = points.size() == 2 && (points[0].x() == points[1].x() || points[0].y() == points[1].y());
        painter.setRenderHint(QPainter::Antialiasing, !isRule);
        painter.setPen(penOf(path.stroke));
        painter.setBrush(brushOf(path.fill));
        if (path.fill.alpha != 0) {
            painter.drawPolygon(points);
        } else {
            painter.drawPolyline(points);
        }
    }

    void operator()(const draw::Text& text) const {
        QFont font = text.monospace ? monospace : QApplication::font();
        font.setPixelSize(qRound(text.size));
        font.setBold(text.bold);
        painter.setFont(font);
        painter.setPen(toQColor(text.color));
        constexpr std::array kAlignments{Qt::AlignLeft, Qt::AlignHCenter, Qt::AlignRight};
        const Qt::Alignment alignment = kAlignments[static_cast<std::size_t>(text.align)] | Qt::AlignVCenter;
        painter.drawText(toQRect(text.rect),
                         static_cast<int>(alignment.toInt()) | Qt::TextSingleLine | Qt::TextDontClip,
                         painter.fontMetrics().elidedText(toQString(text.text), Qt::ElideRight,
                                                          static_cast<int>(std::ceil(text.rect.width))));
    }

    void operator()(const draw::Image& image) const {
        const QImage pixels(reinterpret_cast<const uchar*>(image.pixels->data()), image.width, image.height,
                            QImage::Format_RGBA8888);
        painter.setRenderHint(QPainter::Antialiasing, false);
        painter.drawImage(toQRect(image.rect), pixels);
    }

    void operator()(const draw::Clip& clip) const {
        painter.restore();
        painter.save();
        if (clip.rect) {
            painter.setClipRect(toQRect(*clip.rect), Qt::IntersectClip);
        }
    }

    QFont monospace = monospaceFont();
};

} // namespace

void paint(QPainter& painter, const draw::DrawList& picture) {
    painter.save();
    const ItemPainter itemPainter{painter};
    for (const draw::Item& item : picture.items) {
        std::visit(itemPainter, item);
    }
    painter.restore();
}

void savePicture(const draw::DrawList& picture, const std::filesystem::path& path) {
    if (path.extension() == ".svg") {
        writeOutput(path, FileKind::Svg, draw::toSvg(picture));
        return;
    }
    constexpr double kScale = 2;
    QImage image(qRound(picture.size.width * kScale), qRound(picture.size.height * kScale), QImage::Format_ARGB32);
    if (image.isNull()) {
        fail("{}: the picture is empty, or too large for a PNG", path.string());
    }
    image.setDevicePixelRatio(kScale);
    image.fill(toQColor(picture.background));
    {
        QPainter painter(&image);
        paint(painter, picture);
    }
    savePng(image, path);
}

void savePng(const QImage& image, const std::filesystem::path& path) {
    QBuffer png;
    if (!image.save(&png, "PNG")) {
        fail("{}: the picture could not be encoded as a PNG", path.string());
    }
    writeOutput(path, FileKind::Png, {png.data().data(), static_cast<std::size_t>(png.data().size())});
}

} // namespace kdbg::views
