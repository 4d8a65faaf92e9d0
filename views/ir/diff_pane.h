#pragma once

#include "core/ir/diff.h"
#include "views/common/background_job.h"
#include "views/ir/code_view.h"

#include <QWidget>

class QLabel;

namespace kdbg::views {

/// A diff in one column: what went above what came, with long unchanged runs left out.
std::vector<CodeRow> unifiedRows(const ir::Diff& diff);

/// Shows a diff and steps through its changes.
class DiffPane : public QWidget {
    Q_OBJECT

public:
    struct Content {
        CodeTextPtr earlier;
        CodeTextPtr later;
        std::vector<CodeRow> rows;
        std::string summary;
    };

    /// `controls` go at the left of its toolbar.
    DiffPane(const QString& name, const QList<QWidget*>& controls, QWidget* parent = nullptr);

    /// `compute` runs in the background. The later text's `line` is then shown, or else the first change.
    void load(std::function<Content(const Progress&)> compute, std::uint32_t line = 0);
    void showMessage(const QString& message);
    CodeView& code() const { return *m_code; }

private:
    void step(int direction);

    CodeView* m_code;
    QLabel* m_summary;
    BackgroundJob m_job;
    /// The first row of each run of changes.
    std::vector<std::size_t> m_changes;
    std::size_t m_change = 0;
};

} // namespace kdbg::views
