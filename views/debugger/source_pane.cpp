#include "views/debugger/source_pane.h"

#include "core/base/text.h"
#include "views/common/style.h"
#include "views/debugger/variable_popup.h"

#include <QMouseEvent>
#include <QPainter>
#include <QTextBlock>

namespace kdbg::views {

namespace stepping = explain::stepping;

namespace {

constexpr std::uint32_t kLinesBefore = 1;
constexpr std::uint32_t kLinesAfter = 3;

/// The first and the last line of the file that the program runs.
std::pair<std::uint32_t, std::uint32_t> linesRunIn(const stepping::Outline& outline, const std::string& file) {
    std::pair<std::uint32_t, std::uint32_t> lines(UINT32_MAX, 0);
    for (const stepping::Site& site : outline.sites) {
        for (const ir::Frame& frame : site.frames) {
            if (frame.file == file && frame.line > 0) {
                lines = {std::min(lines.first, frame.line), std::max(lines.second, frame.line)};
            }
        }
    }
    return lines;
}

/// Qt's own wrapping would start each further row at the left edge, where it reads as the end of a Python block.
QString wrappedWithIndent(QString line, qsizetype columns) {
    const qsizetype indent = std::ranges::find_if(line, [](QChar it) { return it != ' '; }) - line.begin() + 6;
    QString rows;
    while (line.size() > columns && indent < columns / 2) {
        const qsizetype space = line.lastIndexOf(' ', columns);
        const qsizetype end = space > indent ? space : columns;
        rows += line.first(end) + QChar::LineSeparator;
        line = QString(indent, ' ') + line.sliced(end).trimmed();
    }
    return rows + line;
}

QString linesOfText(std::string_view text, std::uint32_t first, std::uint32_t last, qsizetype columns) {
    QStringList lines;
    for (std::uint32_t number = 1; !text.empty() && number <= last; ++number) {
        if (const std::string_view line = takeLine(text); number >= first) {
            // Qt would break a line at these, and the numbers would be off.
            lines << wrappedWithIndent(
                QString::fromUtf8(line).replace(QChar::ParagraphSeparator, ' ').replace('\r', ' '), columns);
        }
    }
    return lines.join('\n');
}

bool isPartOfName(QChar letter) {
    return letter.isLetterOrNumber() || letter == '_' || letter == '%';
}

} // namespace

SourcePane::SourcePane(DebuggerModel& model, QWidget* parent)
    : CodeEdit(parent), m_model(model), m_popup(new VariablePopup(this)) {
    setObjectName("debuggerSource");
    setAccessibleName(tr("Source"));
    setReadOnly(true);
    setUndoRedoEnabled(false);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    // A bar that came and went would change where lines wrap.
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setMouseTracking(true);
    setProperty("keys",
                QStringList{tr("Click a line's number\tRun to that line"), tr("Point at a name\tShow the variable"),
                            tr("Click a name, Enter\tOpen the variable in Values")});
    findChild<QWidget*>("lineNumbers")->setToolTip(tr("Click a number to run to its line"));
    connect(this, &CodeEdit::numberClicked, this, &SourcePane::runTo);
    connect(&model, &DebuggerModel::programChanged, this, [this] { m_file.reset(); });
    connect(&model, &DebuggerModel::stopChanged, this, &SourcePane::showStop);
    connect(&model, &DebuggerModel::shownChanged, this, [this] {
        m_popup->hide();
        viewport()->update();
    });
}

void SourcePane::showFile(const std::string& file) {
    const DebuggerModel::Program& program = *m_model.program();
    const auto source = program.session().sources.find(file);
    m_file = file;
    m_showsIr = source == program.session().sources.end();
    m_wrappedAt = columns();
    if (m_showsIr) {
        showText(linesOfText(program.code().module.text(), 1, UINT32_MAX, INT_MAX), Language::Mlir);
        return;
    }
    auto [first, last] = linesRunIn(program.outline(), file);
    first = std::max(std::min(first, last), kLinesBefore + 1) - kLinesBefore;
    showText(linesOfText(source->second->readAll().view(), first, last + kLinesAfter, m_wrappedAt),
             languageOfFile(file), first);
}

qsizetype SourcePane::columns() const {
    const double room = viewport()->width() - 2 * document()->documentMargin() - 2;
    return static_cast<qsizetype>(room / QFontMetricsF(font()).horizontalAdvance(' '));
}

void SourcePane::resizeEvent(QResizeEvent* event) {
    CodeEdit::resizeEvent(event);
    if (m_file && m_model.program() && !m_showsIr && m_wrappedAt != columns()) {
        m_file.reset();
        showStop();
    }
}

void SourcePane::showStop() {
    const DebuggerModel::Program& program = *m_model.program();
    const SourcePlace place = program.outline().placeOf(m_model.stop());
    if (m_file != place.file) {
        showFile(place.file);
    }
    const std::uint32_t site = program.outline().stops[m_model.stop()].site;
    m_currentLine = m_showsIr && site != stepping::Stop::kNoSite
                        ? program.code().module[program.outline().sites[site].op].line
                        : place.line;
    const QTextBlock block = blockOf(m_currentLine);
    if (block.isValid()) {
        const int top = cursorRect(QTextCursor(block)).top();
        const bool isInSight = block.blockNumber() >= firstVisibleBlock().blockNumber() && top >= 0 &&
                               top + blockBoundingRect(block).height() + fontMetrics().height() < viewport()->height();
        isInSight ? setTextCursor(QTextCursor(block)) : goToLine(m_currentLine);
    }
    setMarks({{m_currentLine}});
}

void SourcePane::runTo(std::uint32_t line) {
    const DebuggerModel::Program* program = m_model.program();
    if (!program || !m_file) {
        return;
    }
    SourcePlace place{*m_file, line};
    if (m_showsIr && !m_file->empty()) {
        const ir::OpId op = program->code().module.opOnLine(line);
        place = op == ir::OpId::None ? SourcePlace{{}, line} : program->code().sourceOf(op).value_or(place);
    }
    m_model.runToLine(place);
}

void SourcePane::runToCursor() {
    runTo(lineOf(textCursor().block()));
}

const draw::VariableSheet::Card* SourcePane::cardAt(QTextCursor& cursor) const {
    const QString line = cursor.block().text();
    qsizetype begin = cursor.positionInBlock();
    qsizetype end = begin;
    for (; begin > 0 && isPartOfName(line[begin - 1]); --begin) {
    }
    for (; end < line.size() && isPartOfName(line[end]); ++end) {
    }
    if (!m_model.shown() || (begin > 0 && line[begin - 1] == '.')) {
        return nullptr;
    }
    cursor.setPosition(cursor.block().position() + static_cast<int>(begin));
    cursor.setPosition(cursor.block().position() + static_cast<int>(end), QTextCursor::KeepAnchor);
    // The name is that of the function that it stands in, which is the nearest that starts above it.
    const stepping::Outline& outline = m_model.program()->outline();
    std::optional<std::uint32_t> owner;
    for (std::optional call = outline.stops[m_model.stop()].call; call; call = outline.calls[*call].caller) {
        const stepping::FunctionCall& open = outline.calls[*call];
        const std::uint32_t number = lineOf(cursor.block());
        const bool holdsIt = m_showsIr || (open.file == m_file && open.firstLine <= number && number <= open.lastLine);
        owner = !owner && holdsIt ? call : owner;
    }
    const std::vector<draw::VariableSheet::Card>& cards = m_model.shown()->sheet.cards;
    const auto card = std::ranges::find_if(cards, [&, name = cursor.selectedText().toStdString()](const auto& it) {
        return it.variable.call == owner && it.variable.name == name;
    });
    return card == cards.end() ? nullptr : &*card;
}

const draw::VariableSheet::Card* SourcePane::cardUnder(QPoint point, QRect* name) const {
    QTextCursor cursor = cursorForPosition(point);
    const draw::VariableSheet::Card* card = cardAt(cursor);
    QTextCursor start = cursor;
    start.setPosition(cursor.anchor());
    const QRect rect(cursorRect(start).topLeft(),
                     QSize(fontMetrics().horizontalAdvance(cursor.selectedText()), cursorRect(start).height()));
    if (name) {
        *name = rect;
    }
    return rect.contains(point) ? card : nullptr;
}

void SourcePane::mouseMoveEvent(QMouseEvent* event) {
    CodeEdit::mouseMoveEvent(event);
    QRect name;
    const auto* card = event->buttons() == Qt::NoButton ? cardUnder(event->position().toPoint(), &name) : nullptr;
    viewport()->setCursor(card ? Qt::PointingHandCursor : Qt::IBeamCursor);
    if (card) {
        m_popup->showBeside(*card, {viewport()->mapToGlobal(name.topLeft()), name.size()});
    } else {
        m_popup->hide();
    }
}

void SourcePane::mouseReleaseEvent(QMouseEvent* event) {
    CodeEdit::mouseReleaseEvent(event);
    const auto* card = cardUnder(event->position().toPoint());
    if (card && event->button() == Qt::LeftButton && !textCursor().hasSelection()) {
        m_popup->hide();
        m_model.selectVariable(card->variable, std::nullopt);
    }
}

void SourcePane::keyPressEvent(QKeyEvent* event) {
    QTextCursor cursor = textCursor();
    const auto* card = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter ? cardAt(cursor) : nullptr;
    if (card) {
        m_model.selectVariable(card->variable, std::nullopt);
    } else {
        CodeEdit::keyPressEvent(event);
    }
}

bool SourcePane::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::Leave || event->type() == QEvent::Wheel) {
        m_popup->hide();
    }
    return CodeEdit::viewportEvent(event);
}

void SourcePane::hideEvent(QHideEvent* event) {
    m_popup->hide();
    CodeEdit::hideEvent(event);
}

/// Adds each scalar's value to the line that assigned it, where there is room.
void SourcePane::paintEvent(QPaintEvent* event) {
    CodeEdit::paintEvent(event);
    if (!m_model.shown() || m_showsIr) {
        return;
    }
    std::map<std::uint32_t, QStringList> remarks;
    for (const draw::VariableSheet::Card& card : m_model.shown()->sheet.cards) {
        const SourcePlace place = m_model.program()->outline().placeOf(card.variable.assigned);
        if (card.thumbnails.empty() && card.variable.kind == stepping::Variable::Kind::Local && place.file == m_file) {
            remarks[place.line] << toQString(draw::scalarText(card.variable));
        }
    }
    QPainter painter(viewport());
    painter.setPen(toQColor(currentTheme().mutedText));
    QFont slanted = font();
    slanted.setItalic(true);
    painter.setFont(slanted);
    for (const auto& [line, texts] : remarks) {
        QTextCursor end(blockOf(line));
        if (end.isNull() || end.blockNumber() < firstVisibleBlock().blockNumber()) {
            continue;
        }
        end.movePosition(QTextCursor::EndOfBlock);
        const QRect room = cursorRect(end).adjusted(16, 0, viewport()->width() - cursorRect(end).right(), 0);
        if (const QString text = texts.join(", "); painter.fontMetrics().horizontalAdvance(text) < room.width()) {
            painter.drawText(room, Qt::AlignVCenter, text);
        }
    }
}

} // namespace kdbg::views
