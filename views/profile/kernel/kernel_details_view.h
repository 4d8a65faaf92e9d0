#pragma once

#include "views/common/selection.h"
#include "views/profile/kernel/kernel_canvases.h"

class QLabel;
class QScrollArea;
class QStackedWidget;

namespace kdbg::views {

/// How far one kernel is from the limit, and why: its figures, its source with each access's counts, which thread uses
/// which address, and its place on the roofline.
class KernelDetailsView : public QWidget {
    Q_OBJECT

public:
    explicit KernelDetailsView(SelectionModel& selection, QWidget* parent = nullptr);

    /// All that the roofline shows. They must be of the selection's session.
    void setKernels(KernelProfiles kernels);
    /// By its position among those.
    void showKernel(std::optional<std::size_t> kernel);

signals:
    /// On the roofline. The view shows it already.
    void kernelClicked(std::size_t kernel);

private:
    QWidget* makeAccessesPage();
    void selectRow(std::size_t row);
    void followSelection();
    void refresh();
    void revealAccess();

    SelectionModel& m_selection;
    KernelScene m_scene;
    QLabel* m_summary;
    QLabel* m_noAccesses;
    QStackedWidget* m_accesses;
    RooflineCanvas* m_roofline;
    SourceCanvas* m_source;
    ThreadMapCanvas* m_threads;
    QScrollArea* m_sourceArea = nullptr;
};

} // namespace kdbg::views
