#pragma once

#include "views/common/selection.h"
#include "views/values/values_model.h"

#include <QWidget>

class QLabel;
class QMenu;
class QStackedWidget;
class QTabWidget;
class QToolButton;

namespace kdbg::views {

class ComparePanel;
class HeatmapCanvas;
class PrintLines;
class TextStrip;

/// The selected tensor as a heatmap, alone or beside a reference.
class ValuesView : public QWidget {
    Q_OBJECT

public:
    explicit ValuesView(SelectionModel& selection, QWidget* parent = nullptr);
    ~ValuesView() override;

    ValuesModel& model() { return m_model; }

signals:
    /// The user wants to step through the program that wrote the picked cell.
    void debugRequested();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QLayout* makeToolRow();
    QWidget* makeSidePanel();
    void addCanvasActions();
    void fillCompareMenu(QMenu& menu);
    void showScene();
    void showVerdicts();
    void showPage();
    void readPickedCell();
    void showReadout();
    void askForIndex();
    void askToExport();

    ValuesModel m_model;
    HeatmapCanvas* m_canvas;
    QLabel* m_notice;
    PrintLines* m_lines;
    QStackedWidget* m_pages;
    ComparePanel* m_compare;
    QTabWidget* m_side = nullptr;
    QToolButton* m_linesButton = nullptr;
    QToolButton* m_sideButton = nullptr;
    /// Until then, the side panel makes way when the view is narrow.
    bool m_isSideChosen = false;
    QList<QToolButton*> m_needScene;
    TextStrip* m_problems;
    TextStrip* m_notes;
    TextStrip* m_runVerdict;
    QToolButton* m_firstDifference = nullptr;
    QToolButton* m_debug = nullptr;
    TextStrip* m_verdict;
    TextStrip* m_readout;
    QString m_hoverText;
    draw::CellCaption m_pickedCaption;
    BackgroundJob m_captionJob;
    BackgroundJob m_exportJob;
};

} // namespace kdbg::views
