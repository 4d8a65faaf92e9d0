#include "views/windows/windows_view.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/export/csv.h"
#include "core/instrument/instrument.h"
#include "views/common/style.h"
#include "views/windows/window_canvas.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QScrollArea>
#include <QSlider>
#include <QStackedWidget>
#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::views {
namespace {

using analysis::WindowTrack;
using instrument::WalkInput;

QString labelOf(const WindowTrack& track, bool withFunction) {
    std::string label = (withFunction ? "@" + track.function + "  " : "") + track.title();
    if (track.isRecorded()) {
        label += fmt::format(", recorded in program {}", fmt::join(track.program, ","));
    }
    return toQString(label + (track.firstOutside() ? " (out of bounds)" : ""));
}

std::optional<KernelId> kernelToShow(const session::Session& session, const Selection& selection) {
    const auto withIr = std::ranges::find_if(session.documents, [](const auto& it) { return it.kernel.has_value(); });
    return selection.kernel || selection.launch || withIr == session.documents.end() ? selection.kernel
                                                                                     : withIr->kernel;
}

/// The step that shows the selected tensor or iteration. Absent if the selection is about something else.
std::optional<std::size_t> selectedStep(const WindowTrack& track, const Selection& selection) {
    if (const auto tile = std::ranges::find(track.tiles, selection.tensor); tile != track.tiles.end()) {
        return tile - track.tiles.begin();
    }
    const auto step = std::ranges::find(track.path.steps, selection.iteration, &instrument::WindowStep::iteration);
    return step == track.path.steps.end() ? std::nullopt : std::optional<std::size_t>(step - track.path.steps.begin());
}

std::int64_t integerIn(const std::string& text) {
    const std::optional<std::int64_t> number = parseNumber<std::int64_t>(trim(text));
    if (!number) {
        fail("'{}' is not a whole number", printable(text));
    }
    return *number;
}

} // namespace

WindowsView::WindowsView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_controls(new QWidget), m_trackBox(makeComboBox("windowsAccess", 12)),
      m_slider(new QSlider(Qt::Horizontal)), m_iteration(makeLabel()), m_inputs(new QHBoxLayout), m_notes(makeLabel()),
      m_pages(new QStackedWidget), m_notice(makeEmptyNotice()), m_canvas(new WindowCanvas) {

    m_slider->setObjectName("windowsIteration");
    m_slider->setAccessibleName(tr("Iteration"));
    m_notes->setObjectName("windowsNotes");
    m_notes->setWordWrap(true);
    m_notice->setObjectName("windowsNotice");
    m_pages->addWidget(m_notice);
    m_pages->addWidget(m_canvas);
    m_pages->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    m_inputArea = new QScrollArea;
    m_inputArea->setFrameShape(QFrame::NoFrame);
    m_inputArea->setWidgetResizable(true);
    m_inputArea->setWidget(new QWidget);
    m_inputArea->widget()->setLayout(m_inputs);
    m_inputArea->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_inputArea->setFixedHeight(m_trackBox->sizeHint().height() + style()->pixelMetric(QStyle::PM_ScrollBarExtent));
    m_inputs->setContentsMargins({});
    auto* row = new QHBoxLayout;
    row->addWidget(m_trackBox, 3);
    row->addWidget(m_slider, 1);
    row->addWidget(m_iteration);
    auto* controls = new QVBoxLayout(m_controls);
    controls->setContentsMargins(4, 3, 4, 0);
    controls->setSpacing(0);
    controls->addLayout(row);
    controls->addWidget(m_inputArea);
    controls->addWidget(m_notes);
    row->setSpacing(6);
    m_inputs->setSpacing(4);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_controls);
    layout->addWidget(m_pages, 1);
    setFocusProxy(m_canvas);
    addActions();

    connect(&selection, &SelectionModel::sessionChanged, this, &WindowsView::loadSession);
    connect(&selection, &SelectionModel::selectionChanged, this, &WindowsView::followSelection);
    connect(&m_windowsJob, &BackgroundJob::failed, this, &WindowsView::showNotice);
    connect(&m_sceneJob, &BackgroundJob::failed, this, &WindowsView::showNotice);
    connect(m_trackBox, &QComboBox::activated, this, [this](int track) { select(track, m_slider->value()); });
    connect(m_slider, &QSlider::valueChanged, this, [this](int step) { select(m_trackBox->currentIndex(), step); });
    connect(m_canvas, &WindowCanvas::stepClicked, m_slider, &QSlider::setValue);
    connect(m_canvas, &WindowCanvas::tileClicked, this, &WindowsView::openTile);
    loadSession();
}

void WindowsView::addActions() {
    const auto add = [this](const QString& text, const QKeySequence& keys, const std::function<void()>& act) {
        QAction* action = addAction(text, keys, this, [this, act] {
            if (m_windows) {
                act();
            }
        });
        action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
    };
    const auto moveTrack = [this](int by) {
        select(std::clamp(m_trackBox->currentIndex() + by, 0, m_trackBox->count() - 1), m_slider->value());
    };
    add(tr("Next iteration"), Qt::Key_Period, [this] { m_slider->setValue(m_slider->value() + 1); });
    add(tr("Previous iteration"), Qt::Key_Comma, [this] { m_slider->setValue(m_slider->value() - 1); });
    add(tr("Next access"), Qt::Key_BracketRight, [moveTrack] { moveTrack(1); });
    add(tr("Previous access"), Qt::Key_BracketLeft, [moveTrack] { moveTrack(-1); });
    add(tr("Show the tile's values"), Qt::Key_V, [this] { openTile(); });
    add(tr("Copy all iterations"), QKeySequence::Copy, [this] { copySteps(); });
    add(tr("Export picture…"), {}, [this] { m_canvas->exportPicture(m_canvas->picture(), "window.png"); });
    setContextMenuPolicy(Qt::ActionsContextMenu);
}

void WindowsView::loadSession() {

    m_index = std::make_shared<const analysis::IrIndex>(m_selection.session());
    if (m_selection.keptDocuments() && m_query) {
        load();
    } else {
        m_query.reset();
        m_openedTiles.clear();
        m_followsTile = false;
        followSelection();
    }
}

void WindowsView::followSelection() {
    const Selection& selection = m_selection.current();
    const std::optional<KernelId> kernel = kernelToShow(m_index->session(), selection);
    if (!m_query || m_query->kernel != kernel) {
        m_query =
            kernel ? std::optional(analysis::WindowQuery{.kernel = *kernel, .launch = selection.launch}) : std::nullopt;
        showNotice(kernel ? tr("Reading…") : tr("Select a kernel to see its block pointers and descriptors."));
    } else if (m_query->launch == selection.launch &&
               selection.program.value_or(m_query->walk.program) == m_query->walk.program) {
        if (m_windows && showSelected()) {
            emit windowsFound(true);
        }
        return;
    }
    if (m_query) {
        m_query->launch = selection.launch;
        m_query->walk.program = selection.program.value_or(m_query->walk.program);
        load();
    }
}

void WindowsView::load() {
    m_windowsJob.start(
        [index = m_index, query = *m_query](const Progress& progress) {
            return std::make_shared<const analysis::KernelWindows>(analysis::windowsOf(*index, query, progress));
        },
        [this](WindowsPtr windows) { showWindows(std::move(windows)); });
}

void WindowsView::showNotice(const QString& text) {
    m_windowsJob.cancel();
    m_sceneJob.cancel();
    m_windows.reset();
    m_canvas->setScene({});
    m_controls->hide();
    m_notice->setText(text);
    m_pages->setCurrentWidget(m_notice);
}

void WindowsView::showWindows(WindowsPtr windows) {
    const std::vector<WindowTrack>& tracks = windows->tracks;
    if (tracks.empty() && !m_windows) {
        showNotice(tr("Nothing in this kernel goes through a block pointer or a descriptor.\nTriton lowers block "
                      "pointers early: for loose files, open the kernel's .source too."));
        return;
    }
    if (tracks.empty()) {
        m_notes->setText(tr("With these values no access runs; the earlier ones are shown."));
        m_notes->show();
        return;
    }
    const auto isFaulty = [](const WindowTrack& track) { return track.firstOutside().has_value(); };
    auto shown = std::ranges::find_if(tracks, isFaulty);
    std::size_t step = shown == tracks.end() ? 0 : *shown->firstOutside();
    const bool isPressing = shown != tracks.end() && !m_windows;
    if (m_windows) {
        const WindowTrack& before = m_windows->tracks[static_cast<std::size_t>(m_trackBox->currentIndex())];
        shown = std::ranges::find(tracks, before.op, &WindowTrack::op);
        step = static_cast<std::size_t>(m_slider->value());
    }
    m_windows = std::move(windows);
    m_trackBox->clear();
    for (const WindowTrack& track : tracks) {
        m_trackBox->addItem(labelOf(track, tracks.front().function != tracks.back().function));
    }
    showInputs();
    m_controls->show();
    m_pages->setCurrentWidget(m_canvas);
    showStep(shown == tracks.end() ? 0 : static_cast<int>(shown - tracks.begin()), static_cast<int>(step));
    emit windowsFound(showSelected() || isPressing);
}

void WindowsView::addInput(const QString& name, const QString& text,
                           const std::function<void(const std::string&)>& apply) {
    auto* entry = findChild<QLineEdit*>("input:" + name);
    if (entry == nullptr) {
        entry = new QLineEdit;
        entry->setObjectName("input:" + name);
        entry->setAccessibleName(name);
        entry->setPlaceholderText("?");
        entry->setFixedWidth(64);
        m_inputs->addWidget(makeLabel(name));
        m_inputs->addWidget(entry);
        connect(entry, &QLineEdit::editingFinished, this, [this, entry, apply] {
            try {
                if (m_windows && entry->isModified()) {
                    entry->setModified(false);
                    apply(entry->text().toStdString());
                    load();
                }
            } catch (const Error& error) {
                m_notes->setText(toQString(error.what()));
                m_notes->show();
            }
        });
    }
    entry->setText(text);
}

void WindowsView::showInputs() {
    QStringList names;
    for (const WalkInput& input : m_windows->inputs) {
        names << toQString(input.name);
    }
    const bool isNew = std::exchange(m_inputNames, names) != names || m_inputs->isEmpty();
    while (isNew && m_inputs->count() > 0) {
        const std::unique_ptr<QLayoutItem> item(m_inputs->takeAt(0));
        delete item->widget();
    }
    addInput(tr("program"), toQString(fmt::to_string(fmt::join(m_query->walk.program, ","))),
             [this](const std::string& text) {
                 Selection selection = m_selection.current();
                 selection.program = m_query->walk.program = instrument::parseProgram(text);
                 m_selection.select(std::move(selection));
             });
    for (const WalkInput& input : m_windows->inputs) {
        if (input.kind != WalkInput::Kind::Program) {
            addInput(toQString(input.name), input.value ? QString::number(*input.value) : QString(),
                     [this, name = input.name](const std::string& text) {
                         if (trim(text).empty()) {
                             m_query->walk.values.erase(name);
                         } else {
                             m_query->walk.values.insert_or_assign(name, integerIn(text));
                         }
                     });
        }
    }
    if (isNew) {
        m_inputs->addStretch();
    }
}

bool WindowsView::showSelected() {
    const Selection& selection = m_selection.current();
    const std::vector<WindowTrack>& tracks = m_windows->tracks;
    const auto current = tracks.begin() + m_trackBox->currentIndex();
    const auto holdsTile = [&](const WindowTrack& it) {
        return it.op == selection.op && std::ranges::count(it.tiles, selection.tensor) > 0;
    };
    auto track = std::ranges::find_if(tracks, holdsTile);
    const bool isTile = track != tracks.end();
    if (!isTile) {
        track = current->op == selection.op ? current : std::ranges::find(tracks, selection.op, &WindowTrack::op);
        track = track == tracks.end() ? current : track;
    }
    const std::optional<std::size_t> step =
        selectedStep(*track, isTile ? selection : Selection{.iteration = selection.iteration});
    showStep(static_cast<int>(track - tracks.begin()), step ? static_cast<int>(*step) : m_slider->value());
    return isTile;
}

void WindowsView::showStep(int track, int step) {
    const std::shared_ptr<const WindowTrack> shown(m_windows, &m_windows->tracks[static_cast<std::size_t>(track)]);
    const QSignalBlocker blocker(m_slider);
    m_trackBox->setCurrentIndex(track);
    m_slider->setRange(0, static_cast<int>(shown->path.steps.size()) - 1);
    m_slider->setValue(step);
    m_inputArea->setVisible(!shown->isRecorded());
    m_notes->setText(toQString(fmt::to_string(fmt::join(m_windows->notes, " "))));
    m_notes->setVisible(!shown->isRecorded() && !m_windows->notes.empty());
    m_slider->setEnabled(m_slider->maximum() > 0);
    const auto at = static_cast<std::size_t>(m_slider->value());
    const std::optional<std::int64_t> iteration = shown->path.steps[at].iteration;
    m_iteration->setText(iteration ? tr("iteration %1").arg(*iteration) : tr("once"));
    m_sceneJob.start(
        [index = m_index, shown, at](const Progress&) { return draw::loadWindowScene(index->session(), shown, at); },
        [this](draw::WindowScene scene) {
            m_canvas->setScene(std::move(scene));
            if (std::exchange(m_followsTile, false)) {
                openTile();
            }
        });
}

void WindowsView::select(int track, int step) {
    showStep(track, step);
    const WindowTrack& shown = m_windows->tracks[static_cast<std::size_t>(track)];
    const auto at = static_cast<std::size_t>(m_slider->value());
    if (shown.isRecorded()) {
        m_selection.selectTensor(shown.tiles[at]);
        return;
    }
    Selection selection = m_selection.current();
    m_followsTile = std::ranges::count(m_openedTiles, selection.tensor) > 0;
    selection.kernel = m_query->kernel;
    selection.op = shown.op;
    selection.iteration = shown.path.steps[at].iteration;
    m_selection.select(std::move(selection));
}

void WindowsView::openTile() {
    const draw::WindowScene& scene = m_canvas->scene();
    if (scene.tile && scene.track->isRecorded()) {
        m_selection.selectTensor(scene.track->tiles[scene.step]);
    } else if (scene.tile) {
        tensor::Tensor tile = *scene.tile;
        tile.origin.kernel = m_query->kernel;
        tile.name += " tile";
        // The note says through which window it was read, which the user's inputs can change.
        const auto opened = std::ranges::find_if(m_openedTiles, [&](TensorId id) {
            const tensor::Tensor& other = (*m_selection.session())[id];
            return std::tie(other.origin.op, other.origin.launch, other.origin.program, other.origin.iteration,
                            other.notes) ==
                   std::tie(tile.origin.op, tile.origin.launch, tile.origin.program, tile.origin.iteration, tile.notes);
        });
        if (opened != m_openedTiles.end()) {
            m_selection.selectTensor(*opened);
            return;
        }
        auto session = std::make_shared<session::Session>(*m_selection.session());
        m_openedTiles.push_back(session->add(std::move(tile)));
        m_selection.extendSession(std::move(session));
        m_selection.selectTensor(m_openedTiles.back());
    }
}

void WindowsView::copySteps() const {
    const WindowTrack& track = m_windows->tracks[static_cast<std::size_t>(m_trackBox->currentIndex())];
    std::string text = "iteration\tbase\tshape\tstrides\toffsets\tout of bounds\n";
    for (std::size_t step = 0; step < track.path.steps.size(); ++step) {
        const auto& [window, iteration, isCertain] = track.path.steps[step];
        const std::optional<std::int64_t> outside = track.cellsOutside(step);
        const std::array<exporter::Cell, 6> cells{(iteration ? std::to_string(*iteration) : "") +
                                                      (isCertain ? "" : "?"),
                                                  baseText(window),
                                                  instrument::listText(window.shape),
                                                  instrument::listText(window.strides),
                                                  instrument::listText(window.offsets),
                                                  outside ? std::to_string(*outside) : "?"};
        text += exporter::csvRecord(cells, '\t');
    }
    QGuiApplication::clipboard()->setText(QString::fromStdString(text));
}

} // namespace kdbg::views
