#include "views/common/code_edit.h"

#include "views/common/style.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QSyntaxHighlighter>
#include <QTextBlock>

#include <algorithm>

namespace kdbg::views {
namespace {

constexpr int kGutterWidth = 44;

} // namespace

class CodeEdit::Colouring : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

    Language language = Language::Plain;

protected:
    void highlightBlock(const QString& text) override {
        // Latin-1 has a byte for each of Qt's characters, so the positions agree.
        const std::vector<Token> tokens = highlight(text.toLatin1().toStdString(), language);
        for (std::size_t begin = 0, end = 0; begin < tokens.size(); begin = end) {
            while (end < tokens.size() && tokens[end] == tokens[begin]) {
                ++end;
            }
            setFormat(static_cast<int>(begin), static_cast<int>(end - begin),
                      toQColor(colorOf(tokens[begin], currentTheme())));
        }
    }
};

CodeEdit::CodeEdit(QWidget* parent)
    : QPlainTextEdit(parent), m_gutter(new QWidget(this)), m_colouring(new Colouring(document())) {
    setFrameShape(QFrame::NoFrame);
    setFont(monospaceFont());
    setLineWrapMode(QPlainTextEdit::NoWrap);
    setTabChangesFocus(true);
    setViewportMargins(kGutterWidth, 0, 0, 0);
    m_gutter->setObjectName("lineNumbers");
    m_gutter->installEventFilter(this);
    connect(this, &QPlainTextEdit::updateRequest, m_gutter, [this] { m_gutter->update(); });
    connect(this, &QPlainTextEdit::cursorPositionChanged, this, &CodeEdit::markLines);
}

void CodeEdit::showText(const QString& text, Language language, std::uint32_t firstLine) {
    m_colouring->language = language;
    m_firstLine = firstLine;
    if (text != toPlainText()) {
        m_marks.clear();
        setPlainText(text);
    }
}

void CodeEdit::setMarks(std::vector<LineMark> marks) {
    m_marks = std::move(marks);
    markLines();
    m_gutter->update();
}

std::uint32_t CodeEdit::lineOf(const QTextBlock& block) const {
    return m_firstLine + static_cast<std::uint32_t>(block.blockNumber());
}

QTextBlock CodeEdit::blockOf(std::uint32_t line) const {
    return document()->findBlockByNumber(static_cast<int>(line - m_firstLine));
}

void CodeEdit::goToLine(std::uint32_t line) {
    if (const QTextBlock block = blockOf(line); block.isValid()) {
        setTextCursor(QTextCursor(block));
        centerCursor();
        horizontalScrollBar()->setValue(0);
    }
}

void CodeEdit::markLines() {
    QList<QTextEdit::ExtraSelection> selections;
    const auto mark = [&](const QTextBlock& block, draw::Color color, double strength) {
        // A wrapped line needs one for each of its rows.
        for (int row = 0; block.isValid() && row < std::max(block.layout()->lineCount(), 1); ++row) {
            QTextEdit::ExtraSelection& line = selections.emplace_back();
            line.cursor = QTextCursor(block);
            line.cursor.setPosition(block.position() + (row == 0 ? 0 : block.layout()->lineAt(row).textStart()));
            line.format.setBackground(toQColor(draw::mix(currentTheme().background, color, strength)));
            line.format.setProperty(QTextFormat::FullWidthSelection, true);
        }
    };
    mark(textCursor().block(), currentTheme().accent, 0.1);
    for (const LineMark& one : m_marks) {
        mark(blockOf(one.line), currentTheme().*one.tone, 0.2);
    }
    setExtraSelections(selections);
}

void CodeEdit::paintGutter() {
    QPainter painter(m_gutter);
    painter.fillRect(m_gutter->rect(), toQColor(currentTheme().panel));
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
        const QRectF place = blockBoundingGeometry(block).translated(contentOffset());
        if (place.top() > height()) {
            break;
        }
        const QRectF cell(0, place.top(), kGutterWidth, place.height());
        draw::Color ink = currentTheme().mutedText;
        if (const auto mark = std::ranges::find(m_marks, lineOf(block), &LineMark::line); mark != m_marks.end()) {
            painter.fillRect(cell, toQColor(currentTheme().*mark->tone));
            ink = draw::textOn(currentTheme().*mark->tone);
        }
        painter.setPen(toQColor(ink));
        painter.drawText(cell.adjusted(0, 0, -6, 0), Qt::AlignRight, QString::number(lineOf(block)));
    }
}

bool CodeEdit::eventFilter(QObject* watched, QEvent* event) {
    if (watched == m_gutter && event->type() == QEvent::Paint) {
        paintGutter();
        return true;
    }
    if (watched == m_gutter && event->type() == QEvent::MouseButtonPress) {
        const auto* press = static_cast<QMouseEvent*>(event);
        if (press->button() == Qt::LeftButton) {
            emit numberClicked(lineOf(cursorForPosition({0, press->position().toPoint().y()}).block()));
        }
        return true;
    }
    return QPlainTextEdit::eventFilter(watched, event);
}

void CodeEdit::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    m_gutter->setGeometry(0, 0, kGutterWidth, viewport()->height());
    markLines();
}

void CodeEdit::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        m_colouring->rehighlight();
        markLines();
    }
}

} // namespace kdbg::views
