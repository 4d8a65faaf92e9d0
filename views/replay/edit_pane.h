#pragma once

#include "views/common/background_job.h"
#include "views/replay/checked_text.h"

#include <QWidget>

class QLabel;
class QListWidget;

namespace kdbg::views {

class IrEditor;

/// The editor and, below it, what the checker says of its text after each keystroke.
class EditPane : public QWidget {
    Q_OBJECT

public:
    explicit EditPane(QWidget* parent = nullptr);

    void showText(const QString& text, ir::Stage stage);
    QString text() const;
    void goToLine(std::uint32_t line);

signals:
    /// By the user.
    void edited();

protected:
    void changeEvent(QEvent* event) override;

private:
    void check();
    void showChecked();

    IrEditor* m_editor;
    QLabel* m_verdict;
    QListWidget* m_remarks;
    BackgroundJob m_checking;
    ir::Stage m_stage = ir::Stage::Ttgir;
    CheckedText m_checked;
    /// The text that was checked last. Qt also reports a change of colours as one of the text.
    QString m_text;
};

} // namespace kdbg::views
