#pragma once

#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QWidget>

class QPlainTextEdit;

namespace kdbg::views {

/// What the captured program wrote. Of a long output it shows the end.
class OutputView : public QWidget {
    Q_OBJECT

public:
    explicit OutputView(SelectionModel& selection, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void exportAll();
    void load();

    SelectionModel& m_selection;
    QPlainTextEdit* m_text;
    BackgroundJob m_loading;
    BackgroundJob m_exporting;
    bool m_isStale = true;
};

} // namespace kdbg::views
