#include "views/ir/stall_gutter.h"

#include "core/analysis/code/stalls.h"
#include "core/base/units.h"
#include "views/common/style.h"

#include <QPainter>
#include <fmt/format.h>

#include <algorithm>

namespace kdbg::views {

void addStalls(CodeText& text, const analysis::IrIndex& index, KernelId kernel, const Place& place) {
    for (const session::StallProfile& profile : index.session().stalls) {
        if (profile.kernel != kernel || !text.stalls.empty()) {
            continue;
        }
        const analysis::StallsByLine stalls = place.document
                                                  ? analysis::stallsInDocument(index, profile, *place.document)
                                                  : analysis::stallsInSource(index, profile, place.file);
        const auto most = std::ranges::max_element(stalls.lines, {}, &analysis::LineStalls::samples);
        for (const analysis::LineStalls& line : stalls.lines) {
            const auto samples = static_cast<double>(line.samples);
            const double share = samples / static_cast<double>(stalls.total);
            text.stalls[line.line] = {share, samples / static_cast<double>(most->samples), line.shared > 0,
                                      fmt::format("{}{} ({:.1f}%) from {}: {}", line.shared > 0 ? "Up to " : "",
                                                  formatCount(line.samples, "sample"), 100 * share, profile.tool,
                                                  analysis::describeReasons(line.reasons))};
        }
    }
}

QString labelOf(const StallMark& mark) {
    const int percent = qRound(100 * mark.share);
    if (percent == 0) {
        return QStringLiteral("·");
    }
    return (mark.isShared && percent < 100 ? QStringLiteral("≤%1%") : QStringLiteral("%1%")).arg(percent);
}

void paintStallBar(QPainter& painter, const QRect& cell, const StallMark& mark) {
    QColor color = toQColor(currentTheme().danger);
    color.setAlpha(mark.isShared ? 45 : 90);
    painter.fillRect(QRectF(cell.x(), cell.y(), cell.width() * mark.weight, cell.height()), color);
}

} // namespace kdbg::views
