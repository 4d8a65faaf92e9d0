#include "views/ir/code_view.h"

#include "core/base/units.h"
#include "core/ir/origins.h"
#include "views/common/style.h"
#include "views/ir/stall_gutter.h"

#include <QApplication>
#include <QClipboard>
#include <QHelpEvent>
#include <QScrollBar>
#include <QToolTip>

#include <algorithm>

namespace kdbg::views {

CodeView::CodeView(QWidget* parent)
    : QAbstractScrollArea(parent), m_glyphs(monospaceFont()), m_rowHeight(QFontMetrics(monospaceFont()).height() + 1),
      m_baseline(QFontMetrics(monospaceFont()).ascent()) {
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::StrongFocus);
    viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
}

void CodeView::setText(CodeTextPtr text) {
    setDiff(nullptr, std::move(text), {});
}

void CodeView::setDiff(CodeTextPtr earlier, CodeTextPtr later, std::vector<CodeRow> rows) {
    m_earlier = std::move(earlier);
    m_text = std::move(later);
    m_rows = std::move(rows);
    m_folds.clear();
    m_marks.clear();
    m_names.clear();
    m_foundLines.clear();
    m_changedRows.clear();
    for (std::size_t row = 0; row < m_rows.size(); ++row) {
        if (m_rows[row].kind != CodeRow::Kind::Plain && m_rows[row].kind != CodeRow::Kind::Gap) {
            m_changedRows.push_back(row);
        }
    }
    m_currentLine = 0;
    m_currentOffset.reset();
    verticalScrollBar()->setValue(0);
    horizontalScrollBar()->setValue(0);
    rebuildRows();
}

void CodeView::rebuildRows() {
    m_chosenRows.reset();
    if (!m_earlier) {
        const auto top = static_cast<std::size_t>(verticalScrollBar()->value());
        const std::uint32_t topLine = top < m_rows.size() ? m_rows[top].line : 0;
        m_rows.clear();
        const std::uint32_t lines = m_text ? m_text->listing->lineCount() : 0;
        auto fold = m_folds.begin();
        std::size_t hidden = 0;
        for (std::uint32_t line = 1; line <= lines; ++line) {
            const std::vector<std::uint32_t>& locationLines = m_text->locationLines;
            while (hidden < locationLines.size() && locationLines[hidden] < line) {
                ++hidden;
            }
            if (!m_hideLocations || hidden == locationLines.size() || locationLines[hidden] != line) {
                m_rows.push_back({line});
            }
            while (fold != m_folds.end() && fold->first < line) {
                ++fold;
            }
            line = fold != m_folds.end() && fold->first == line ? fold->second : line;
        }
        updateScrollBars();
        verticalScrollBar()->setValue(
            static_cast<int>(std::ranges::lower_bound(m_rows, topLine, {}, &CodeRow::line) - m_rows.begin()));
    }
    updateScrollBars();
    viewport()->update();
}

void CodeView::updateScrollBars() {
    verticalScrollBar()->setPageStep(rowsInSight());
    verticalScrollBar()->setRange(0, std::max(0, static_cast<int>(m_rows.size()) - rowsInSight()));
    const std::uint32_t longest = std::max(m_text ? m_text->longestLine : 0, m_earlier ? m_earlier->longestLine : 0);
    const auto columns = static_cast<int>((viewport()->width() - gutter().code) / m_glyphs.advance());
    horizontalScrollBar()->setPageStep(std::max(1, columns));
    horizontalScrollBar()->setSingleStep(3);
    horizontalScrollBar()->setRange(0,
                                    std::max(0, static_cast<int>(std::min(longest, kLongestShownLine)) + 2 - columns));
}

CodeView::Gutter CodeView::gutter() const {
    if (!m_text) {
        return {};
    }
    const auto widthOf = [&](qsizetype characters) { return static_cast<int>(characters * m_glyphs.advance()); };
    const std::uint32_t lines = std::max(m_text->listing->lineCount(), m_earlier ? m_earlier->listing->lineCount() : 0);
    // In a narrow pane, the code needs the room more than the names of files do.
    const int spare = std::max(6, static_cast<int>(viewport()->width() / m_glyphs.advance() / 4) - 8);
    const int originWidth = m_text->produced.empty() ? std::min(m_text->originWidth, spare) : 3;
    Gutter parts{.numbers = 3 + (m_text->stalls.empty() ? 0 : widthOf(kStallLabelWidth) + 6)};
    parts.origins = parts.numbers + widthOf(QString::number(lines).size()) + 4;
    parts.folds = parts.origins + (m_showOrigins && originWidth > 0 ? widthOf(originWidth) + 6 : 0);
    parts.code = parts.folds + 12;
    return parts;
}

void CodeView::setHideLocations(bool hide) {
    m_hideLocations = hide;
    rebuildRows();
}

void CodeView::setShowOrigins(bool show) {
    m_showOrigins = show;
    updateScrollBars();
    viewport()->update();
}

void CodeView::toggleFold(std::uint32_t line) {
    if (m_text && !m_earlier &&
        (m_folds.erase(line) > 0 || (canFold(*m_text, line) && m_folds.emplace(line, foldEnd(*m_text, line)).second))) {
        rebuildRows();
    }
}

void CodeView::unfoldAll() {
    m_folds.clear();
    rebuildRows();
}

void CodeView::setCurrentLine(std::uint32_t line) {
    if (std::exchange(m_currentLine, line) != line) {
        m_currentOffset.reset();
        m_chosenRows.reset();
        m_names.clear();
        viewport()->update();
    }
}

void CodeView::setMarks(std::vector<CodeMark> marks) {
    m_marks = std::move(marks);
    viewport()->update();
}

void CodeView::setNames(std::vector<ir::Range> names) {
    m_names = std::move(names);
    viewport()->update();
}

void CodeView::setSearch(const QString& needle, std::vector<std::uint32_t> lines) {
    m_needle = needle;
    m_foundLines = std::move(lines);
    viewport()->update();
}

int CodeView::rowsInSight() const {
    return std::max(1, viewport()->height() / m_rowHeight);
}

int CodeView::topOf(std::size_t row) const {
    return (static_cast<int>(row) - verticalScrollBar()->value()) * m_rowHeight;
}

std::optional<std::size_t> CodeView::rowOf(std::uint32_t line) const {
    const auto isLine = [&](const CodeRow& row) {
        return row.line == line && !row.isEarlier() && row.kind != CodeRow::Kind::Gap;
    };
    const auto row =
        m_earlier ? std::ranges::find_if(m_rows, isLine) : std::ranges::lower_bound(m_rows, line, {}, &CodeRow::line);
    return row != m_rows.end() && row->line == line ? std::optional<std::size_t>(row - m_rows.begin()) : std::nullopt;
}

std::optional<std::size_t> CodeView::rowAt(QPoint point) const {
    const int row = verticalScrollBar()->value() + (point.y() < 0 ? -1 : point.y() / m_rowHeight);
    return row >= 0 && std::cmp_less(row, m_rows.size()) ? std::optional<std::size_t>(row) : std::nullopt;
}

std::optional<std::uint32_t> CodeView::offsetAt(QPoint point) const {
    const std::optional<std::size_t> row = rowAt(point);
    if (!row || m_earlier || point.x() < gutter().code) {
        return std::nullopt;
    }
    const auto column =
        static_cast<std::size_t>(horizontalScrollBar()->value() + (point.x() - gutter().code) / m_glyphs.advance());
    const ShownLine shown = showLine(*m_text, m_rows[*row].line, m_hideLocations);
    return column < shown.columns.size() ? std::optional(shown.columns[column].offset) : std::nullopt;
}

bool CodeView::isInSight(std::uint32_t line) const {
    const std::optional<std::size_t> row = rowOf(line);
    return row && topOf(*row) >= 0 && topOf(*row) + m_rowHeight <= viewport()->height();
}

void CodeView::revealRow(std::size_t row) {
    if (topOf(row) < 0 || topOf(row) + m_rowHeight > viewport()->height()) {
        verticalScrollBar()->setValue(static_cast<int>(row) - rowsInSight() / 3);
    }
}

void CodeView::reveal(std::uint32_t line) {
    if (std::erase_if(m_folds, [&](const auto& fold) { return fold.first < line && line <= fold.second; }) > 0) {
        rebuildRows();
    }
    if (const std::optional<std::size_t> row = rowOf(line)) {
        revealRow(*row);
    }
}

std::optional<qsizetype> CodeView::columnOf(std::uint32_t line, const QString& needle) const {
    const qsizetype column =
        showLine(*m_text, line, m_hideLocations).toString().indexOf(needle, 0, Qt::CaseInsensitive);
    return column < 0 ? std::nullopt : std::optional(column);
}

void CodeView::revealText(std::uint32_t line, const QString& needle) {
    reveal(line);
    QScrollBar& bar = *horizontalScrollBar();
    const auto column = static_cast<int>(columnOf(line, needle).value_or(0));
    if (column + needle.size() < bar.pageStep()) {
        bar.setValue(0);
    } else if (column < bar.value() || column + needle.size() > bar.value() + bar.pageStep()) {
        bar.setValue(column - bar.pageStep() / 4);
    }
}

std::optional<QRect> CodeView::lineRect(std::uint32_t line) const {
    const std::optional<std::size_t> row = rowOf(line);
    return row ? std::optional(QRect(gutter().code, topOf(*row), viewport()->width() - gutter().code, m_rowHeight))
               : std::nullopt;
}

std::optional<QPoint> CodeView::positionOf(std::uint32_t line, const QString& needle) const {
    const std::optional<QRect> rect = lineRect(line);
    const std::optional<qsizetype> column = rect ? columnOf(line, needle) : std::nullopt;
    if (!column) {
        return std::nullopt;
    }
    return QPoint(rect->x() + static_cast<int>((*column - horizontalScrollBar()->value() + 0.5) * m_glyphs.advance()),
                  rect->center().y());
}

void CodeView::copy() const {
    const std::optional<std::size_t> current = rowOf(m_currentLine);
    if (!m_chosenRows && !current) {
        return;
    }
    const auto [from, to] = m_chosenRows ? *m_chosenRows : std::pair(*current, *current);
    QString copied;
    for (std::size_t row = std::min(from, to); row <= std::max(from, to); ++row) {
        if (m_rows[row].kind != CodeRow::Kind::Gap) {
            copied += QString::fromUtf8(textOf(m_rows[row]).listing->line(m_rows[row].line)) + '\n';
        }
    }
    QApplication::clipboard()->setText(copied);
}

void CodeView::chooseRow(std::size_t row, bool extend) {
    const std::size_t anchor = extend && m_chosenRows ? m_chosenRows->first : row;
    m_chosenRows.emplace(anchor, row);
    if (topOf(row) < 0 || topOf(row) + m_rowHeight > viewport()->height()) {
        verticalScrollBar()->setValue(static_cast<int>(row) - (topOf(row) < 0 ? 0 : rowsInSight() - 1));
    }
    viewport()->update();
    if (!extend) {
        m_currentLine = m_rows[row].isEarlier() || m_rows[row].kind == CodeRow::Kind::Gap ? 0 : m_rows[row].line;
        if (m_currentLine != 0) {
            emit lineChosen(m_currentLine);
        }
    }
}

void CodeView::showToolTip(QPoint point, QPoint globalPosition) {
    if (const std::optional<std::uint32_t> offset = offsetAt(point)) {
        emit hovered(*offset, globalPosition);
        return;
    }
    QStringList lines;
    const std::optional<std::size_t> row = rowAt(point);
    if (row && point.x() < gutter().folds && m_rows[*row].kind != CodeRow::Kind::Gap) {
        const CodeText& text = textOf(m_rows[*row]);
        if (const auto stall = text.stalls.find(m_rows[*row].line); stall != text.stalls.end()) {
            lines << toQString(stall->second.description);
        }
        if (const auto count = text.produced.find(m_rows[*row].line); count != text.produced.end()) {
            lines << tr("This line produced %1").arg(toQString(formatCount(count->second, "op")));
        } else {
            for (const ir::Frame& frame : text.framesOnLine(m_rows[*row].line)) {
                lines << toQString(ir::describe(frame, true));
            }
        }
    }
    QToolTip::showText(globalPosition, plainToolTip(lines.join('\n')), viewport());
}

bool CodeView::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        showToolTip(help->pos(), help->globalPos());
        return true;
    }
    return QAbstractScrollArea::viewportEvent(event);
}

void CodeView::resizeEvent(QResizeEvent* /*event*/) {
    updateScrollBars();
}

void CodeView::mousePressEvent(QMouseEvent* event) {
    const std::optional<std::size_t> row = rowAt(event->pos());
    const bool keepsRange =
        event->button() == Qt::RightButton && m_chosenRows && m_chosenRows->first != m_chosenRows->second;
    if (!row || keepsRange) {
        return;
    }
    const Gutter parts = gutter();
    const int x = event->pos().x();
    const std::uint32_t line = m_rows[*row].line;
    if (x >= parts.folds && x < parts.code && !m_earlier && canFold(*m_text, line)) {
        toggleFold(line);
        return;
    }
    m_currentOffset = offsetAt(event->pos());
    chooseRow(*row, event->modifiers() & Qt::ShiftModifier);
    if (event->modifiers() & Qt::ControlModifier) {
        emit definitionRequested();
    } else if (x >= parts.origins && x < parts.folds && event->button() == Qt::LeftButton) {
        emit originClicked(line);
    }
}

void CodeView::mouseMoveEvent(QMouseEvent* event) {
    const std::optional<std::size_t> row = rowAt(event->pos());
    if (row && m_chosenRows && (event->buttons() & Qt::LeftButton)) {
        chooseRow(*row, true);
    }
}

void CodeView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton && offsetAt(event->pos()) == m_currentOffset && m_currentOffset) {
        emit definitionRequested();
    } else {
        mousePressEvent(event);
    }
}

void CodeView::keyPressEvent(QKeyEvent* event) {
    if (event->matches(QKeySequence::Copy)) {
        copy();
        return;
    }
    if (m_rows.empty()) {
        QAbstractScrollArea::keyPressEvent(event);
        return;
    }
    const auto last = static_cast<int>(m_rows.size()) - 1;
    if (event->matches(QKeySequence::SelectAll)) {
        m_chosenRows.emplace(0, last);
        viewport()->update();
        return;
    }
    int row = static_cast<int>(m_chosenRows ? m_chosenRows->second
                                            : rowOf(m_currentLine).value_or(verticalScrollBar()->value()));
    switch (event->key()) {
    case Qt::Key_Up: --row; break;
    case Qt::Key_Down: ++row; break;
    case Qt::Key_PageUp: row -= rowsInSight(); break;
    case Qt::Key_PageDown: row += rowsInSight(); break;
    case Qt::Key_Home: row = 0; break;
    case Qt::Key_End: row = last; break;
    case Qt::Key_Space: toggleFold(m_currentLine); return;
    default: QAbstractScrollArea::keyPressEvent(event); return;
    }
    m_currentOffset.reset();
    chooseRow(static_cast<std::size_t>(std::clamp(row, 0, last)), event->modifiers() & Qt::ShiftModifier);
}

} // namespace kdbg::views
