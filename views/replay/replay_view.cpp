#include "views/replay/replay_view.h"

#include "core/base/error.h"
#include "core/base/output_file.h"
#include "views/common/style.h"
#include "views/replay/options_pane.h"
#include "views/replay/result_pane.h"
#include "views/replay/version_pane.h"

#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QMenu>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolBar>
#include <QToolButton>
#include <QVBoxLayout>
#include <fmt/ranges.h>

namespace kdbg::views {
namespace {

QWidget* column(QWidget* top, QWidget* rest) {
    auto* pane = new QWidget;
    auto* layout = new QVBoxLayout(pane);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(top);
    layout->addWidget(rest, 1);
    return pane;
}

/// Says so where the run had other inputs than the selection suggests.
QString describeInputs(const ReplayRequest& request) {
    const session::Session& session = *request.session;
    const std::optional<LaunchId> used = snapshotFor(session, session[request.shown].kernel.value(), request.launch);
    return used && request.launch && used != request.launch && !request.options.compileOnly
               ? ReplayView::tr("The selected launch has no snapshot, so the kernel's first one that has was run.")
               : QString();
}

/// Where there were no inputs to run on, the error also says how to get some.
ReplayOutcome runOrAdvise(decltype(runReplay)* run, const ReplayRequest& request, const Progress& progress) {
    try {
        return run(request, progress);
    } catch (const Error& error) {
        const session::Session& session = *request.session;
        if (request.options.compileOnly || !request.flags.empty() ||
            snapshotFor(session, session[request.shown].kernel.value(), request.launch)) {
            throw;
        }
        fail("{}. This kernel has no snapshot: type its arguments under Launch, or record it with kdbg capture "
             "--snapshot.",
             error.what());
    }
}

} // namespace

ReplayView::ReplayView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_versions(new VersionPane(selection)), m_options(new OptionsPane),
      m_results(new ResultPane), m_notice(makeEmptyNotice()), m_pages(new QStackedWidget) {
    setObjectName("replayView");
    m_notice->setObjectName("replayNotice");
    m_notice->setText(
        tr("Select a kernel that has TTGIR or PTX, to edit it and run it again.\nTo replay a launch with its "
           "own arguments, record it with kdbg capture --snapshot KERNEL."));
    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->addWidget(m_versions);
    splitter->addWidget(column(m_options, m_results));
    splitter->setSizes({5800, 4200});
    m_pages->addWidget(m_notice);
    m_pages->addWidget(splitter);
    m_pages->setMinimumSize(120, 60);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(column(makeToolBar(), m_pages));
    setFocusProxy(m_versions);

    connect(m_versions, &VersionPane::changed, this, &ReplayView::updateControls);
    connect(m_versions, &VersionPane::editAdded, this, &ReplayView::editAdded);
    connect(m_versions, &VersionPane::failed, m_results, &ResultPane::showMessage);
    connect(m_versions, &VersionPane::kernelChanged, this, [this] {
        m_running.cancel();
        m_outcome.reset();
        m_options->clear();
        m_results->clear();
    });
    connect(m_results, &ResultPane::codeWanted, this, &ReplayView::showCode);
    connect(m_results, &ResultPane::outputsWanted, this, &ReplayView::showOutputs);
    connect(&m_running, &BackgroundJob::progressed, this, [this](const QString& task, double fraction) {
        m_results->showMessage(tr("%1… %2%").arg(task).arg(qRound(100 * fraction)));
    });
    for (const BackgroundJob* job : {&m_running, &m_saving}) {
        connect(job, &BackgroundJob::failed, this, [this](const QString& message) {
            m_results->showMessage(message);
            updateControls();
        });
    }
    updateControls();
}

QToolBar* ReplayView::makeToolBar() {
    auto* bar = new QToolBar;
    bar->addWidget(m_versions->chooser());
    const auto add = [&](const QString& name, const QString& title, const QString& key, const QString& help,
                         const std::function<void()>& act) {
        QAction* action = addAction(title, QKeySequence(key), this, act);
        action->setObjectName(name);
        action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
        action->setToolTip(QString("%1 (%2)").arg(help, key));
        bar->addAction(action);
        return action;
    };
    m_keepAction = add("replayKeep", tr("Keep edit"), "Ctrl+K",
                       tr("Add this text to the session, and draw its schedule"), [this] { m_versions->keepDraft(); });
    m_startActions << add("replayCompile", tr("Compile"), "Ctrl+B",
                          tr("Show registers, spills and shared memory; needs no GPU"),
                          [this] { start(Task::Compile); })
                   << add("replayRun", tr("Replay"), "Ctrl+Return",
                          tr("Time the edits beside the original, and compare their outputs"),
                          [this] { start(Task::Replay); })
                   << add("replayTune", tr("Tune"), "Ctrl+T", tr("Measure the safe orders of this version's loop"),
                          [this] { start(Task::Tune); });
    m_stopAction = add("replayStop", tr("Stop"), "Ctrl+.", tr("End the run"), [this] { stop(); });
    addSaveMenu(*bar);
    return bar;
}

void ReplayView::addSaveMenu(QToolBar& bar) {
    auto* menu = new QMenu(tr("Save"), this);
    menu->addAction(tr("This IR…"), this, [this] {
        const session::Session& session = *m_selection.session();
        const session::Document& shown = session[m_versions->shown().value()];
        const QFileInfo name(
            toQString(replay::fileNameFor(session[shown.kernel.value()].name, m_versions->text().toStdString())));
        saveIr(QFileDialog::getSaveFileName(this, tr("Save IR"),
                                            name.completeBaseName() + '.' + toQString(ir::nameOf(shown.stage))));
    });
    menu->addAction(tr("A Python reproducer…"), this, [this] {
        saveReproducer(QFileDialog::getExistingDirectory(this, tr("An empty folder for the reproducer")));
    });
    bar.addAction(menu->menuAction());
    qobject_cast<QToolButton*>(bar.widgetForAction(menu->menuAction()))->setPopupMode(QToolButton::InstantPopup);
    m_startActions << menu->menuAction();
}

void ReplayView::showEvent(QShowEvent* /*event*/) {
    m_versions->setSeen(true);
}

void ReplayView::hideEvent(QHideEvent* /*event*/) {
    m_versions->setSeen(false);
}

void ReplayView::updateControls() {
    const bool hasText = m_versions->shown().has_value();
    m_pages->setCurrentIndex(hasText ? 1 : 0);
    m_versions->chooser()->setEnabled(hasText);
    m_keepAction->setEnabled(m_versions->hasDraft());
    m_stopAction->setEnabled(m_running.isRunning());
    for (QAction* action : m_startActions) {
        action->setEnabled(hasText && !m_running.isRunning());
    }
}

ReplayRequest ReplayView::takeRequest() {
    ReplayRequest request{m_selection.session(), m_versions->shown().value(), m_selection.current().launch};
    m_options->takeInto(request);
    return request;
}

void ReplayView::start(Task task) {
    m_versions->keepDraft([this, task] {
        ReplayRequest request = takeRequest();
        request.options.compileOnly = task == Task::Compile;
        m_outcome.reset();
        m_results->clear();
        m_results->showMessage(tr("Starting…"));
        m_running.start(
            [request, task](const Progress& progress) {
                ReplayOutcome outcome = runOrAdvise(task == Task::Tune ? runTuning : runReplay, request, progress);
                if (const QString inputs = describeInputs(request); !inputs.isEmpty()) {
                    outcome.result.warnings.push_back(inputs.toStdString());
                }
                return outcome;
            },
            [this, request](ReplayOutcome outcome) { showOutcome(request, std::move(outcome)); });
        updateControls();
    });
}

void ReplayView::stop() {
    m_running.cancel();
    m_results->showMessage(tr("Stopped."));
    updateControls();
}

void ReplayView::showOutcome(const ReplayRequest& request, ReplayOutcome outcome) {
    m_outcome = std::make_shared<const ReplayOutcome>(std::move(outcome));
    m_replayed = request.shown;
    m_results->showResult(m_outcome->result, toQString(m_outcome->conclusion));
    updateControls();
    if (m_outcome->best) {
        showCode(*m_outcome->best + 1);
    }
}

void ReplayView::showCode(std::size_t variant) {
    if (variant > 0 && !m_outcome->proposals.empty()) {
        const instrument::Proposal& proposal = m_outcome->proposals[variant - 1];
        m_versions->keep(m_replayed, proposal.text, fmt::format("{}", fmt::join(proposal.steps, "; ")));
    } else {
        m_versions->showVersion(toQString(m_outcome->result.variants[variant].name));
    }
}

void ReplayView::showOutputs(std::size_t variant) {
    if (m_outcome->result.variants[variant].outputs.empty()) {
        m_results->showMessage(tr("That variant did not run, or changed none of its arguments."));
        return;
    }
    const session::SessionPtr base = m_selection.session();
    m_saving.start([base, outcome = m_outcome,
                    variant](const Progress&) { return keepOutputs(*base, outcome->result.variants[variant]); },
                   [this, base](const KeptOutputs& kept) {
                       if (m_selection.session() == base) {
                           m_selection.extendSession(kept.session);
                           Selection selection = m_selection.current();
                           selection.tensor = kept.tensor;
                           selection.element = kept.element;
                           m_selection.select(selection);
                       }
                   });
}

void ReplayView::saveIr(const QString& path) {
    if (path.isEmpty() || !m_versions->shown()) {
        return;
    }
    const session::Session& session = *m_selection.session();
    const std::string kernel = session[session[*m_versions->shown()].kernel.value()].name;
    m_saving.start(
        [path, kernel, text = m_versions->text()](const Progress&) {
            writeOutput(path.toStdString(), FileKind::Editable, text.toStdString(), {.isForced = true});
            return replay::pythonLine(kernel, path.toStdString());
        },
        [this](const std::string& line) { m_results->showMessage(tr("Saved. To use it: %1").arg(toQString(line))); });
}

void ReplayView::saveReproducer(const QString& folder) {
    if (folder.isEmpty() || !m_versions->shown()) {
        return;
    }
    m_versions->keepDraft([this, folder] {
        m_saving.start(
            [folder, request = takeRequest()](const Progress&) {
                writeReproducer(request, folder.toStdString());
                return folder + "/reproduce.py";
            },
            [this](const QString& script) { m_results->showMessage(tr("Wrote %1").arg(script)); });
    });
}

} // namespace kdbg::views
