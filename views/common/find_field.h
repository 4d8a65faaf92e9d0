#pragma once

#include <QLineEdit>

class QPlainTextEdit;

namespace kdbg::views {

/// Searches a text. It stays hidden until Ctrl+F is pressed within `owner`, which gives it a place.
class FindField : public QLineEdit {
public:
    FindField(QPlainTextEdit& text, QWidget& owner);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void findNext(bool backwards);

    QPlainTextEdit& m_text;
};

} // namespace kdbg::views
