#include "views/values/values_view.h"

#include "core/base/text.h"
#include "core/explain/stepping/variable_tensors.h"
#include "core/export/tensor_export.h"
#include "core/tensor/shape.h"
#include "views/common/style.h"
#include "views/common/watch_dialog.h"
#include "views/values/compare_panel.h"
#include "views/values/controls.h"
#include "views/values/heatmap_canvas.h"
#include "views/values/layout_panel.h"
#include "views/values/overview_panel.h"
#include "views/values/print_lines.h"
#include "views/values/store_strip.h"
#include "views/values/tensor_chooser.h"
#include "views/values/text_strip.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QInputDialog>
#include <QMenu>
#include <QScrollArea>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabWidget>
#include <QToolButton>

namespace kdbg::views {
namespace {

constexpr int kSideWidth = 224;
constexpr int kNarrowestWithSide = 560;
constexpr int kCompareTab = 2;
constexpr std::size_t kLongestMenu = 20;

QStringList listOf(const std::vector<std::string>& sentences, const QString& prefix = {}) {
    QStringList list;
    for (const std::string& sentence : sentences) {
        list << prefix + toQString(sentence);
    }
    return list;
}

template <typename Layout>
Layout* tight(QWidget* parent = nullptr) {
    auto* layout = new Layout(parent);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    return layout;
}

/// Green is kept for when nothing else is left to differ.
TextStrip::Tone toneOf(const draw::Scene& scene, bool isAll) {
    if (scene.keptCells() != nullptr) {
        return &draw::Theme::accent;
    }
    if (scene.wrongCells() != nullptr && scene.wrongCells()->next(0)) {
        return &draw::Theme::danger;
    }
    if (scene.surfaces.back()->statistics.missing > 0) {
        return &draw::Theme::warning;
    }
    return isAll ? &draw::Theme::good : &draw::Theme::accent;
}

TextStrip::Tone toneOf(const analysis::RunComparison& comparison) {
    if (comparison.differs) {
        return &draw::Theme::danger;
    }
    return comparison.isComplete ? &draw::Theme::good : &draw::Theme::warning;
}

} // namespace

ValuesView::ValuesView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_model(selection), m_canvas(new HeatmapCanvas(m_model)), m_notice(makeEmptyNotice()),
      m_lines(new PrintLines(m_model)), m_pages(new QStackedWidget), m_compare(new ComparePanel(m_model)),
      m_problems(new TextStrip("problems", 2)), m_notes(new TextStrip("notes", 2)),
      m_runVerdict(new TextStrip("runVerdict", 1)), m_verdict(new TextStrip("verdict", 1)),
      m_readout(new TextStrip("readout", 1)) {
    m_notice->setObjectName("valuesNotice");
    m_notice->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    m_readout->setFont(monospaceFont());
    m_pages->addWidget(m_notice);
    m_pages->addWidget(m_canvas);
    m_pages->addWidget(m_lines);

    auto* picture = new QWidget;
    auto* pictureColumn = tight<QVBoxLayout>(picture);
    m_firstDifference =
        makeButton("firstDifference", tr("Show the first"), tr("Show the first tensor that differs"), [this] {
            if (m_model.otherRun() && m_model.otherRun()->comparison.first) {
                m_model.show(*m_model.otherRun()->comparison.first);
            }
        });
    auto* runRow = tight<QHBoxLayout>();
    runRow->addWidget(m_runVerdict, 1);
    runRow->addWidget(m_firstDifference);
    pictureColumn->addLayout(runRow);
    for (TextStrip* strip : {m_problems, m_notes, m_verdict}) {
        pictureColumn->addWidget(strip);
    }
    pictureColumn->addWidget(m_pages, 1);
    auto* splitter = new QSplitter;
    splitter->setHandleWidth(1);
    splitter->addWidget(picture);
    splitter->addWidget(makeSidePanel());
    splitter->setChildrenCollapsible(false);
    splitter->setStretchFactor(0, 1);
    splitter->setSizes({2 * kSideWidth, kSideWidth});

    auto* column = tight<QVBoxLayout>(this);
    column->addLayout(makeToolRow());
    column->addWidget(splitter, 1);
    auto* store = new StoreStrip(m_model);
    connect(store, &StoreStrip::cellsChanged, m_canvas, &HeatmapCanvas::setOutlined);
    m_debug = makeButton("debugCell", tr("Debug"), tr("Step through the program that wrote the picked cell (Enter)"),
                         [this] { emit debugRequested(); });
    auto* strips = tight<QVBoxLayout>();
    strips->addWidget(store);
    strips->addWidget(m_readout);
    auto* bottom = tight<QHBoxLayout>();
    bottom->addLayout(strips, 1);
    bottom->addWidget(m_debug);
    column->addLayout(bottom);
    setFocusProxy(m_canvas);
    addCanvasActions();

    connect(&m_model, &ValuesModel::sceneChanged, this, &ValuesView::showScene);
    connect(&m_model, &ValuesModel::otherRunChanged, this, &ValuesView::showVerdicts);
    connect(&m_model, &ValuesModel::pickChanged, this, &ValuesView::readPickedCell);
    connect(&m_model, &ValuesModel::failed, this,
            [this](const QString& message) { m_problems->setSentences({message}, &draw::Theme::danger); });
    connect(&m_exportJob, &BackgroundJob::failed, &m_model, &ValuesModel::failed);
    connect(m_canvas, &HeatmapCanvas::hoverChanged, this, [this](const QString& text) {
        m_hoverText = text;
        showReadout();
    });
    showScene();
}

ValuesView::~ValuesView() {
    // The parts hold the model, which as a member would go before them.
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void ValuesView::resizeEvent(QResizeEvent* /*event*/) {
    if (!m_isSideChosen) {
        m_sideButton->setChecked(width() >= kNarrowestWithSide);
        showPage();
    }
}

QLayout* ValuesView::makeToolRow() {
    auto* compare =
        makeButton("compareWith", tr("Compare with…"), tr("Show a reference and the error beside this"), [] {});
    auto* menu = new QMenu(compare);
    compare->setMenu(menu);
    compare->setPopupMode(QToolButton::InstantPopup);
    compare->setStyleSheet("QToolButton::menu-indicator { image: none; }");
    connect(menu, &QMenu::aboutToShow, this, [this, menu] { fillCompareMenu(*menu); });
    m_needScene = {
        makeButton("fit", tr("Fit"), tr("Show the whole tensor (F)"), [this] { m_canvas->fit(); }),
        makeButton("numbers", tr("123"), tr("Zoom in to the numbers (1)"), [this] { m_canvas->zoomToNumbers(); }),
        compare};
    m_linesButton = makeButton("showLines", tr("Lines"), tr("Show the raw printed lines"), [this] { showPage(); });
    m_sideButton = makeButton("showPanel", tr("Panel"), tr("Show the side panel"), [this] {
        m_isSideChosen = true;
        showPage();
    });
    m_linesButton->setCheckable(true);
    m_sideButton->setCheckable(true);
    m_sideButton->setChecked(true);

    auto* row = new QHBoxLayout;
    row->setContentsMargins(4, 3, 4, 3);
    row->setSpacing(2);
    row->addWidget(new TensorChooser(m_model), 1);
    row->addSpacing(4);
    for (QToolButton* button : m_needScene + QList{m_linesButton, m_sideButton}) {
        button->setAutoRaise(true);
        row->addWidget(button);
    }
    return row;
}

QWidget* ValuesView::makeSidePanel() {
    m_side = new QTabWidget;
    m_side->setObjectName("valuesPanel");
    m_side->setDocumentMode(true);
    m_side->setMinimumWidth(170);
    QFont small = font();
    small.setPixelSize(12);
    m_side->setFont(small);
    const auto addTab = [this](QWidget* panel, const QString& title) {
        auto* scroll = new QScrollArea;
        scroll->setFrameShape(QFrame::NoFrame);
        scroll->setWidgetResizable(true);
        scroll->setWidget(panel);
        scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        panel->setBackgroundRole(QPalette::Base);
        m_side->addTab(scroll, title);
    };
    addTab(new OverviewPanel(m_model), tr("Overview"));
    addTab(new LayoutPanel(m_model), tr("Layout"));
    addTab(m_compare, tr("Compare"));
    return m_side;
}

void ValuesView::addCanvasActions() {
    const auto add = [this](const QString& text, const QKeySequence& keys, const std::function<void()>& act) {
        m_canvas->addAction(text, keys, this, act)->setShortcutContext(Qt::WidgetShortcut);
    };
    add(tr("Copy value"), QKeySequence::Copy, [this] {
        if (!m_pickedCaption.value.empty()) {
            QGuiApplication::clipboard()->setText(toQString(m_pickedCaption.value));
        }
    });
    const auto debug = [this] {
        if (!m_debug->isHidden()) {
            emit debugRequested();
        }
    };
    add(tr("Debug the program that wrote this cell"), {}, debug);
    connect(m_canvas, &HeatmapCanvas::activated, this, debug);
    add(tr("Go to index…"), Qt::CTRL | Qt::Key_G, [this] { askForIndex(); });
    add(tr("Watch this program…"), Qt::CTRL | Qt::SHIFT | Qt::Key_W, [this] {
        if (const std::optional<KernelId> kernel = m_model.selection().current().kernel) {
            WatchDialog::openFor(m_model.selection(), {*kernel}, this);
        } else {
            emit m_model.failed(tr("This tensor belongs to no kernel that could be watched."));
        }
    });
    add(tr("Export tensor…"), {}, [this] { askToExport(); });
    add(tr("Export picture…"), {}, [this] { m_canvas->exportPicture(m_canvas->picture(), "heatmap.png"); });
    m_canvas->setContextMenuPolicy(Qt::ActionsContextMenu);
}

void ValuesView::fillCompareMenu(QMenu& menu) {
    menu.clear();
    const auto add = [&](QString text, const std::function<void()>& act) {
        menu.addAction(text.replace('&', "&&"), this, [this, act] {
            act();
            m_side->setCurrentIndex(kCompareTab);
        });
    };
    add(tr("A file…"), [this] { m_compare->askForFile(); });
    menu.addSeparator();
    const std::vector<ComparePanel::Candidate> candidates = m_compare->references();
    for (std::size_t at = 0; at < std::min(candidates.size(), kLongestMenu); ++at) {
        add(candidates[at].label, [this, tensor = candidates[at].tensor] { m_compare->compareWith(tensor); });
    }
    if (m_model.settings().reference) {
        menu.addSeparator();
        menu.addAction(tr("Stop comparing"), this, [this] {
            m_compare->compareWith(std::nullopt);
            m_side->setCurrentIndex(0);
        });
    }
}

void ValuesView::showScene() {
    const draw::Scene* scene = m_model.scene().get();
    QStringList notes;
    if (scene != nullptr) {
        notes = listOf(scene->main().tensor.notes);
        if (scene->reference() != nullptr && scene->reference()->tensor.notes != scene->main().tensor.notes) {
            notes << listOf(scene->reference()->tensor.notes, "B: ");
        }
        if (scene->main().layer.plane.hidesCells()) {
            notes << tr("One slice is shown. Counts and colours are those of the whole tensor.");
        }
    }
    showVerdicts();
    m_notes->setSentences(notes, &draw::Theme::warning);
    m_problems->setSentences(scene != nullptr ? listOf(scene->problems) : QStringList(), &draw::Theme::danger);
    const bool isEmpty = scene != nullptr && scene->main().layer.plane.all().empty();
    m_notice->setText(isEmpty ? tr("This tensor has no cells.") : m_model.notice());
    for (QToolButton* control : m_needScene) {
        control->setEnabled(scene != nullptr);
    }
    for (QAction* action : m_canvas->actions()) {
        action->setEnabled(scene != nullptr);
    }
    m_debug->setVisible(scene != nullptr && m_model.shown() &&
                        explain::stepping::mayHaveProgram(m_model.session(), m_model.session()[*m_model.shown()]));
    m_linesButton->setEnabled(!m_model.session().outputs.empty());
    m_linesButton->setChecked(m_linesButton->isChecked() && m_linesButton->isEnabled());
    showPage();
    readPickedCell();
}

void ValuesView::showVerdicts() {
    const std::optional<OtherRun>& run = m_model.otherRun();
    if (run) {
        m_runVerdict->setSentences({tr("Against %1: %2").arg(toQString(run->name), toQString(run->comparison.summary))},
                                   toneOf(run->comparison));
    } else {
        m_runVerdict->setSentences({});
    }
    m_firstDifference->setVisible(run && run->comparison.differs && run->comparison.first);

    const draw::Scene* scene = m_model.scene().get();
    const QString verdict = scene != nullptr ? listOf(draw::verdictOf(*scene)).join(' ') : QString();
    if (verdict.isEmpty()) {
        m_verdict->setSentences({});
        return;
    }
    const bool isOneTile = m_model.series() != nullptr && m_model.series()->tensors.size() > 1;
    const bool isAll = run ? !run->comparison.differs && run->comparison.isComplete : !isOneTile;
    const QString scope = isOneTile ? tr("This tile: ") : tr("This tensor: ");
    m_verdict->setSentences({scene->comparison && (run || isOneTile) ? scope + verdict : verdict},
                            toneOf(*scene, isAll));
}

void ValuesView::showPage() {
    const draw::Scene* scene = m_model.scene().get();
    const bool hasCells = scene != nullptr && !scene->main().layer.plane.all().empty();
    QWidget* picture = hasCells ? static_cast<QWidget*>(m_canvas) : m_notice;
    m_pages->setCurrentWidget(m_linesButton->isChecked() ? m_lines : picture);
    m_side->setVisible(m_sideButton->isChecked() && m_model.shown());
    m_side->setEnabled(scene != nullptr);
}

void ValuesView::readPickedCell() {
    m_captionJob.cancel();
    if (!m_model.isSceneCurrent() || !m_model.picked()) {
        m_pickedCaption = {};
        showReadout();
        return;
    }
    m_captionJob.start(
        [scene = m_model.scene(), index = *m_model.picked()](const Progress&) {
            return draw::captionOf(*scene, tensor::cellNumber(scene->main().tensor.shape, index));
        },
        [this](draw::CellCaption caption) {
            m_pickedCaption = std::move(caption);
            showReadout();
        });
}

void ValuesView::showReadout() {
    const QString text = m_hoverText.isEmpty() ? toQString(m_pickedCaption.text) : m_hoverText;
    m_readout->setForegroundRole(text.isEmpty() ? QPalette::PlaceholderText : QPalette::WindowText);
    const QString hint = tr("Point at a cell for its exact value. The wheel zooms; a drag pans.");
    m_readout->setSentences(m_model.scene() ? QStringList(text.isEmpty() ? hint : text) : QStringList());
}

void ValuesView::askForIndex() {
    const tensor::Shape shape = m_model.scene()->main().tensor.shape;
    const QString typed = QInputDialog::getText(this, tr("Go to index"),
                                                tr("An index into %1:").arg(toQString(tensor::shapeText(shape))));
    tensor::Shape index;
    for (const QString& part :
         QString(typed).remove('[').remove(']').replace(',', ' ').split(' ', Qt::SkipEmptyParts)) {
        index.push_back(parseNumber<std::int64_t>(part.toStdString()).value_or(-1));
    }
    if (draw::Plane(shape, {}).placeOf(index)) {
        m_model.goTo(index);
    } else if (!typed.isEmpty()) {
        emit m_model.failed(tr("'%1' is no index into %2").arg(typed, toQString(tensor::shapeText(shape))));
    }
}

void ValuesView::askToExport() {
    const tensor::Tensor shown = m_model.scene()->main().tensor;
    const QString name =
        QFileDialog::getSaveFileName(this, tr("Export tensor"), "tensor.npy", tr("Tensors (*.npy *.csv)"));
    if (name.isEmpty()) {
        return;
    }
    m_exportJob.start(
        [shown, path = std::filesystem::path(name.toStdString())](const Progress& progress) {
            if (path.extension() != ".csv") {
                return exporter::writeNpy(shown, path, progress);
            }
            exporter::writeCsv(shown, path, progress);
            return std::vector<std::string>();
        },
        [this](const std::vector<std::string>& changes) {
            m_problems->setSentences(listOf(changes), &draw::Theme::warning);
        });
}

} // namespace kdbg::views
