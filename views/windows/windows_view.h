#pragma once

#include "core/analysis/values/windows.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QWidget>

class QComboBox;
class QHBoxLayout;
class QLabel;
class QScrollArea;
class QSlider;
class QStackedWidget;

namespace kdbg::views {

class WindowCanvas;

/// The selected kernel's block pointers and descriptors, iteration by iteration.
class WindowsView : public QWidget {
    Q_OBJECT

public:
    explicit WindowsView(SelectionModel& selection, QWidget* parent = nullptr);

signals:
    /// It has something to show. It is pressing if that is the selected tile's window, or one that leaves its tensor.
    void windowsFound(bool isPressing);

private:
    using WindowsPtr = std::shared_ptr<const analysis::KernelWindows>;

    void addActions();
    void loadSession();
    void followSelection();
    void load();
    void showWindows(WindowsPtr windows);
    void showInputs();
    void addInput(const QString& name, const QString& text, const std::function<void(const std::string&)>& apply);
    void showNotice(const QString& text);
    /// Returns whether the selected tensor is a recorded tile.
    bool showSelected();
    void showStep(int track, int step);
    void select(int track, int step);
    void openTile();
    void copySteps() const;

    SelectionModel& m_selection;
    std::shared_ptr<const analysis::IrIndex> m_index;
    std::optional<analysis::WindowQuery> m_query;
    WindowsPtr m_windows;
    QStringList m_inputNames;
    /// Tiles that were not recorded, but read from their tensor for the Values view.
    std::vector<TensorId> m_openedTiles;
    /// The Values view shows one of them, and so gets the next step's once that is read.
    bool m_followsTile = false;
    BackgroundJob m_windowsJob;
    BackgroundJob m_sceneJob;

    QWidget* m_controls;
    QComboBox* m_trackBox;
    QSlider* m_slider;
    QLabel* m_iteration;
    QScrollArea* m_inputArea = nullptr;
    QHBoxLayout* m_inputs;
    QLabel* m_notes;
    QStackedWidget* m_pages;
    QLabel* m_notice;
    WindowCanvas* m_canvas;
};

} // namespace kdbg::views
