#pragma once

#include "views/ir/ir_queries.h"

#include <QWidget>

class QComboBox;

namespace kdbg::views {

class DiffPane;

/// How a kernel differs from another, at a stage that both have.
class KernelDiffPage : public QWidget {
    Q_OBJECT

public:
    explicit KernelDiffPage(QWidget* parent = nullptr);

    /// `names` has one for each of the session's kernels.
    void showKernel(IrIndexPtr index, KernelId kernel, const QStringList& names);
    void clear();
    CodeView& code() const;

signals:
    void lineChosen(const kdbg::views::Place& place);

private:
    void fillStages();
    void compare();

    IrIndexPtr m_index;
    KernelId m_kernel{};
    std::optional<DocumentId> m_document;
    QComboBox* m_otherBox;
    QComboBox* m_stageBox;
    DiffPane* m_diff;
};

} // namespace kdbg::views
