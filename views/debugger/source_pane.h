#pragma once

#include "views/common/code_edit.h"
#include "views/debugger/debugger_model.h"

namespace kdbg::views {

class VariablePopup;

/// The Python that the program runs, with the line that has just run. Where the session lacks that, the IR.
class SourcePane : public CodeEdit {
    Q_OBJECT

public:
    explicit SourcePane(DebuggerModel& model, QWidget* parent = nullptr);

    void runToCursor();
    /// The marked line.
    std::uint32_t currentLine() const { return m_currentLine; }

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void showFile(const std::string& file);
    /// How many characters fit in a row.
    qsizetype columns() const;
    void showStop();
    void runTo(std::uint32_t line);
    /// The live variable whose name is at the cursor. Leaves that name selected in it.
    const draw::VariableSheet::Card* cardAt(QTextCursor& cursor) const;
    const draw::VariableSheet::Card* cardUnder(QPoint point, QRect* name = nullptr) const;

    DebuggerModel& m_model;
    VariablePopup* m_popup;
    /// Absent while the text is not that of the model's program.
    std::optional<std::string> m_file;
    bool m_showsIr = false;
    qsizetype m_wrappedAt = 0;
    std::uint32_t m_currentLine = 0;
};

} // namespace kdbg::views
