#include "views/debugger/debugger_view.h"

#include "core/import/inputs.h"
#include "views/common/footprint_canvas.h"
#include "views/common/style.h"
#include "views/debugger/history_pane.h"
#include "views/debugger/source_pane.h"
#include "views/debugger/variables_pane.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QSlider>
#include <QSpinBox>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>

namespace kdbg::views {
namespace {

using explain::stepping::Stride;

/// A longer list is of no use to choose from; the other launches can be selected in the other views.
constexpr std::size_t kMostListedCalls = 2000;

QToolButton* buttonFor(QAction* action, const QString& text) {
    action->setIconText(text);
    auto* button = new QToolButton;
    button->setObjectName(action->objectName());
    button->setDefaultAction(action);
    button->setAutoRaise(true);
    button->setFocusPolicy(Qt::NoFocus);
    return button;
}

QSplitter* splitterOf(Qt::Orientation orientation, QWidget* first, QWidget* second, int firstPercent) {
    auto* splitter = new QSplitter(orientation);
    splitter->setHandleWidth(1);
    splitter->setStyleSheet("QSplitter::handle { background: palette(mid); }");
    splitter->addWidget(first);
    splitter->addWidget(second);
    splitter->setSizes({100 * firstPercent, 100 * (100 - firstPercent)});
    return splitter;
}

QHBoxLayout* makeControlRow() {
    auto* row = new QHBoxLayout;
    row->setContentsMargins(4, 2, 4, 0);
    row->setSpacing(2);
    return row;
}

} // namespace

DebuggerView::DebuggerView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_model(selection), m_source(new SourcePane(m_model)), m_history(new HistoryPane(m_model)),
      m_calls(makeComboBox("debuggedLaunch", 8)), m_slider(new QSlider(Qt::Horizontal)), m_status(makeElidedLabel()),
      m_notes(makeElidedLabel()), m_notice(makeEmptyNotice()), m_pages(new QStackedWidget) {
    m_status->setObjectName("debuggerStatus");
    m_notes->setObjectName("debuggerNotes");
    m_notice->setObjectName("debuggerNotice");
    m_notice->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    // It holds the keyboard until the source can take it.
    m_notice->setFocusPolicy(Qt::StrongFocus);
    m_status->setContentsMargins(8, 1, 6, 3);
    m_notes->setContentsMargins(8, 0, 6, 3);
    m_notes->setForegroundRole(QPalette::PlaceholderText);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(makeProgramRow());
    column->addLayout(makeStepRow());
    column->addWidget(m_status);
    column->addWidget(m_notes);
    column->addWidget(makePanes(), 1);
    setFocusProxy(m_source);

    connect(&m_model, &DebuggerModel::callsChanged, this, &DebuggerView::listCalls);
    connect(&m_model, &DebuggerModel::programChanged, this, &DebuggerView::showProgram);
    connect(&m_model, &DebuggerModel::stopChanged, this, &DebuggerView::showStop);
    connect(&m_model, &DebuggerModel::answered, this, &DebuggerView::showAnswer);
    connect(&m_goodJob, &BackgroundJob::failed, this, &DebuggerView::showAnswer);
    showProgram();
}

DebuggerView::~DebuggerView() {
    // The panes hold the model, which as a member would go before them.
    m_model.disconnect(this);
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

QAction* DebuggerView::addCommand(const QString& name, const QString& text, const QString& keys,
                                  const std::function<void()>& act) {
    QAction* action = addAction(text, QKeySequence(keys), this, act);
    action->setObjectName(name);
    action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
    action->setToolTip(tr("%1 (%2)").arg(text, keys));
    m_commands << action;
    return action;
}

QLayout* DebuggerView::makeProgramRow() {
    QHBoxLayout* row = makeControlRow();
    m_calls->setAccessibleName(tr("Launch"));
    m_calls->setMaxVisibleItems(24);
    connect(m_calls, &QComboBox::activated, this,
            [this](int item) { m_model.chooseCall(static_cast<std::size_t>(item)); });
    row->addWidget(m_calls, 1);
    m_programLabel = new QLabel(tr("Program"));
    m_programLabel->setContentsMargins(8, 0, 2, 0);
    row->addWidget(m_programLabel);
    for (std::size_t axis = 0; axis < m_programIds.size(); ++axis) {
        QSpinBox* id = m_programIds.at(axis) = new QSpinBox;
        id->setObjectName(QString("programId%1").arg(axis));
        id->setAccessibleName(tr("tl.program_id(%1)").arg(axis));
        id->setToolTip(tr("tl.program_id(%1); [ and ] step through the programs").arg(axis));
        id->setKeyboardTracking(false);
        connect(id, &QSpinBox::valueChanged, this, [this] {
            Dim3 program{};
            std::ranges::transform(m_programIds, program.begin(),
                                   [](const QSpinBox* box) { return static_cast<std::uint32_t>(box->value()); });
            m_model.chooseProgram(program);
        });
        row->addWidget(id);
    }
    addCommand("previousProgram", tr("Previous program"), "[", [this] { m_model.stepProgram(false); });
    addCommand("nextProgram", tr("Next program"), "]", [this] { m_model.stepProgram(true); });
    m_goodButton = buttonFor(
        addCommand("goodSession", tr("Compare with a good session, or stop"), "G", [this] { askForGoodSession(); }),
        {});
    row->addSpacing(6);
    row->addWidget(m_goodButton);
    return row;
}

QLayout* DebuggerView::makeStepRow() {
    QHBoxLayout* row = makeControlRow();
    row->setSpacing(0);
    const auto addStride = [&](Stride stride, const QString& name, const QString& word, const QString& back,
                               const QString& forward) {
        const auto addArrow = [&](bool isForward) {
            QToolButton* button = buttonFor(
                addCommand((isForward ? "next" : "previous") + name,
                           (isForward ? tr("Next %1") : tr("Previous %1")).arg(word.toLower()),
                           isForward ? forward : back, [this, stride, isForward] { m_model.step(stride, isForward); }),
                {});
            button->setArrowType(isForward ? Qt::RightArrow : Qt::LeftArrow);
            button->setAutoRepeat(true);
            row->addWidget(button);
        };
        addArrow(false);
        row->addWidget(new QLabel(word));
        addArrow(true);
        row->addSpacing(6);
    };
    addStride(Stride::Line, "Line", tr("Line"), "Shift+F10", "F10");
    addStride(Stride::Op, "Op", tr("Op"), "Shift+F11", "F11");
    addStride(Stride::Iteration, "Iteration", tr("Iteration"), ",", ".");
    row->addWidget(buttonFor(
        addCommand("runToLine", tr("Run to the cursor's line"), "Ctrl+F10", [this] { m_source->runToCursor(); }),
        tr("To cursor")));
    row->addWidget(buttonFor(addCommand("runToNan", tr("Run to the first NaN"), "N", [this] { m_model.runToNan(); }),
                             tr("To NaN")));
    m_toDifference = addCommand("runToDifference", tr("Run to the first difference from the good session"), "D",
                                [this] { m_model.runToDifference(); });
    row->addWidget(m_differenceButton = buttonFor(m_toDifference, tr("To difference")));
    m_slider->setObjectName("steps");
    m_slider->setAccessibleName(tr("Position in the program"));
    m_slider->setToolTip(tr("From the program's first op to its last"));
    connect(m_slider, &QSlider::valueChanged, this, [this](int stop) {
        m_model.goTo(static_cast<DebuggerModel::StopId>(stop), !m_slider->isSliderDown() || m_model.isByOp());
    });
    row->addSpacing(6);
    row->addWidget(m_slider, 1);
    return row;
}

QWidget* DebuggerView::makePanes() {
    auto* footprint = new FootprintCanvas;
    connect(&m_model, &DebuggerModel::shownChanged, footprint, [this, footprint] {
        const auto& shown = m_model.shown();
        footprint->setMaps(shown ? shown->footprints : std::vector<draw::FootprintMap>(),
                           shown ? tr("No load or store has run yet.") : QString());
    });
    m_pages->addWidget(m_notice);
    m_pages->addWidget(splitterOf(Qt::Horizontal, splitterOf(Qt::Vertical, m_source, m_history, 58),
                                  splitterOf(Qt::Vertical, makeVariablesPane(m_model), footprint, 62), 60));
    return m_pages;
}

void DebuggerView::listCalls() {
    m_goodJob.cancel();
    m_calls->clear();
    if (const DebuggerModel::Calls* calls = m_model.calls()) {
        for (const analysis::RecordedCall& call :
             std::span(calls->all).first(std::min(calls->all.size(), kMostListedCalls))) {
            m_calls->addItem(calls->titleOf(call));
        }
    }
    showProgram();
}

void DebuggerView::showProgram() {
    const DebuggerModel::Program* program = m_model.program();
    const bool hadKeyboard = m_notice->hasFocus();
    m_notice->setText(m_model.notice());
    m_pages->setCurrentIndex(program ? 1 : 0);
    for (QAction* command : m_commands) {
        command->setEnabled(program != nullptr);
    }
    m_toDifference->setEnabled(m_model.isCompared());
    m_differenceButton->setVisible(m_model.goodSession() != nullptr);
    m_goodButton->defaultAction()->setIconText(
        m_model.goodSession()
            ? tr("Against %1  ×").arg(fontMetrics().elidedText(m_goodName, Qt::ElideMiddle, 130)).replace('&', "&&")
            : tr("Good session…"));
    m_slider->setEnabled(program != nullptr);
    m_programLabel->setVisible(program != nullptr);
    for (std::size_t axis = 0; axis < m_programIds.size(); ++axis) {
        QSpinBox& id = *m_programIds.at(axis);
        const QSignalBlocker quiet(id);
        const std::uint32_t count = program ? std::clamp<std::uint32_t>(program->call().grid.at(axis), 1, INT_MAX) : 1;
        id.setMaximum(static_cast<int>(count) - 1);
        id.setValue(program ? static_cast<int>(program->program().at(axis)) : 0);
        id.setVisible(program && (axis == 0 || count > 1));
    }
    // A launch that only repeats a recorded one is not in the list.
    const QString title = program ? m_model.calls()->titleOf(program->call()) : tr("Choose a launch");
    m_calls->setPlaceholderText(title);
    m_calls->setCurrentIndex(m_calls->findText(title));
    m_calls->setEnabled(m_calls->count() > 0);

    QStringList notes(m_model.goodProblem());
    for (const std::string& note : program ? program->notes() : std::vector<std::string>()) {
        notes << toQString(note);
    }
    notes.removeAll(QString());
    m_notes->setText(notes.join(' '));
    m_notes->setVisible(!notes.isEmpty());
    m_status->setVisible(program != nullptr);
    if (program && hadKeyboard) {
        m_source->setFocus();
    }
}

void DebuggerView::showStop() {
    const QSignalBlocker quiet(m_slider);
    const auto count = static_cast<int>(m_model.program()->outline().stops.size());
    m_slider->setMaximum(count - 1);
    m_slider->setPageStep(std::max(count / 20, 1));
    m_slider->setValue(static_cast<int>(m_model.stop()));
    showAnswer({});
}

void DebuggerView::showAnswer(const QString& answer) {
    if (const DebuggerModel::Program* program = m_model.program()) {
        const QString place = tr("After %1.").arg(toQString(program->describe(m_model.stop(), m_model.isByOp())));
        m_status->setText(answer.isEmpty() ? place : place + "  " + answer);
    } else if (m_model.notice().isEmpty()) {
        m_notice->setText(answer);
    }
}

void DebuggerView::follow(const Finding& finding) {
    m_model.expect(finding);
    m_history->follow(finding);
}

void DebuggerView::goToSelection() {
    m_history->goToWrongCell();
}

void DebuggerView::askForGoodSession() {
    if (m_model.goodSession()) {
        compareWith(nullptr, {});
    } else if (const QString path = QFileDialog::getOpenFileName(this, tr("Open a session of a working version"), {},
                                                                 tr("Sessions (*.kdbgsession);;All files (*)"));
               !path.isEmpty()) {
        openGoodSession(path.toStdString());
    }
}

void DebuggerView::openGoodSession(const std::filesystem::path& path) {
    m_goodJob.start(
        [path](const Progress& progress) {
            return std::make_shared<const session::Session>(importer::open(std::span(&path, 1), {}, progress));
        },
        [this, path](session::SessionPtr good) { compareWith(std::move(good), toQString(path.stem().string())); });
}

void DebuggerView::compareWith(session::SessionPtr good, const QString& name) {
    m_goodName = name;
    m_model.setGoodSession(std::move(good));
}

void DebuggerView::showEvent(QShowEvent* /*event*/) {
    m_model.setActive(true);
    m_history->followSelection();
}

void DebuggerView::hideEvent(QHideEvent* /*event*/) {
    m_model.setActive(false);
}

} // namespace kdbg::views
