#pragma once

#include "core/draw/draw_list.h"

#include <QPointF>
#include <QRectF>

#include <filesystem>

class QPainter;

namespace kdbg::views {

inline QRectF toQRect(const draw::Rect& rect) {
    return {rect.x, rect.y, rect.width, rect.height};
}

inline draw::Point toPoint(QPointF point) {
    return {point.x(), point.y()};
}

/// Paints the items, but not the background, under the painter's own transform.
void paint(QPainter& painter, const draw::DrawList& picture);

/// As SVG or as PNG, by the path's ending. Throws Error.
void savePicture(const draw::DrawList& picture, const std::filesystem::path& path);
void savePng(const QImage& image, const std::filesystem::path& path);

} // namespace kdbg::views
