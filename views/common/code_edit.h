#pragma once

#include "views/common/highlighter.h"

#include <QPlainTextEdit>

namespace kdbg::views {

/// Coloured code with line numbers, some of whose lines may be marked.
class CodeEdit : public QPlainTextEdit {
    Q_OBJECT

public:
    struct LineMark {
        std::uint32_t line = 0;
        draw::Color draw::Theme::* tone = &draw::Theme::accent;
    };

    explicit CodeEdit(QWidget* parent = nullptr);

    /// Keeps the cursor, the marks and the undo history if the text is there already.
    void showText(const QString& text, Language language, std::uint32_t firstLine = 1);
    void setMarks(std::vector<LineMark> marks);
    void goToLine(std::uint32_t line);
    std::uint32_t lineOf(const QTextBlock& block) const;
    QTextBlock blockOf(std::uint32_t line) const;

signals:
    void numberClicked(std::uint32_t line);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    class Colouring;

    void markLines();
    void paintGutter();

    QWidget* m_gutter;
    Colouring* m_colouring;
    std::uint32_t m_firstLine = 1;
    std::vector<LineMark> m_marks;
};

} // namespace kdbg::views
