#pragma once

#include <QScrollArea>

class QVBoxLayout;

namespace kdbg::views {

/// What the window shows before anything is open.
class WelcomePage : public QScrollArea {
    Q_OBJECT

public:
    /// Each action becomes a button, with its status tip beside it. A null one leaves a gap.
    explicit WelcomePage(const QList<QAction*>& actions, QWidget* parent = nullptr);

    void setRecentFiles(const QStringList& paths);

signals:
    void fileChosen(const QString& path);

private:
    QVBoxLayout* m_column;
    QWidget* m_recent = nullptr;
};

} // namespace kdbg::views
