#include "app/desktop/workspace.h"

#include "app/desktop/dock_looks.h"
#include "core/analysis/stores/cell_stores.h"
#include "core/draw/timeline_data.h"
#include "core/import/iree/iree.h"
#include "views/debugger/debugger_view.h"
#include "views/findings/findings_view.h"
#include "views/ir/ir_view.h"
#include "views/launches/launches_view.h"
#include "views/notes/notes_view.h"
#include "views/output/output_view.h"
#include "views/profile/profile_view.h"
#include "views/replay/replay_view.h"
#include "views/schedule/schedule_view.h"
#include "views/values/values_view.h"
#include "views/windows/windows_view.h"

#include <DockAreaWidget.h>
#include <DockManager.h>
#include <DockSplitter.h>
#include <DockWidgetTab.h>
#include <QAction>
#include <QApplication>
#include <QEvent>
#include <QScopedValueRollback>
#include <QStyle>
#include <QVBoxLayout>

#include <IconProvider.h>

namespace kdbg::desktop {
namespace {

ads::CDockManager* makeManager() {
    using Manager = ads::CDockManager;
    Manager::setConfigFlags(Manager::DefaultOpaqueConfig);
    for (const auto flag : {Manager::DockAreaHasTabsMenuButton, Manager::ActiveTabHasCloseButton}) {
        Manager::setConfigFlag(flag, false);
    }
    Manager::setConfigFlag(Manager::DockAreaCloseButtonClosesTab, true);
    Manager::iconProvider().registerCustomIcon(ads::DockAreaCloseIcon, iconOf(DockButton::Close));
    Manager::iconProvider().registerCustomIcon(ads::DockAreaUndockIcon, iconOf(DockButton::Detach));
    auto* manager = new Manager;
    // Its own style sheet would give the buttons other icons.
    manager->setStyleSheet({});
    return manager;
}

/// The largest widget that takes keys is the view's content, and not one of its controls.
void focusContent(QWidget& view) {
    QWidget* content = &view;
    for (int largest = 0; QWidget* child : view.findChildren<QWidget*>()) {
        const int area = child->width() * child->height();
        if (child->isVisible() && (child->focusPolicy() & Qt::TabFocus) && area > largest) {
            content = child;
            largest = area;
        }
    }
    content->setFocus(Qt::ShortcutFocusReason);
}

bool hasStage(const session::Session& session, std::initializer_list<ir::Stage> stages) {
    return std::ranges::find_first_of(session.documents, stages, {}, &session::Document::stage) !=
           session.documents.end();
}

} // namespace

Workspace::Workspace(views::SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_manager(makeManager()),
      m_findingsView(new views::FindingsView(selection)), m_notesView(new views::NotesView(selection)),
      m_irView(new views::IrView(selection)),
      m_launches(addView("launches", tr("Launches"), new views::LaunchesView(selection))),
      m_ir(addView("ir", tr("IR"), m_irView)),
      m_schedule(addView("schedule", tr("Schedule"), new views::ScheduleView(selection))),
      m_values(addView("values", tr("Values"), new views::ValuesView(selection))),
      m_replay(addView("replay", tr("Replay"), new views::ReplayView(selection))),
      m_findings(addView("findings", tr("Findings"), m_findingsView)),
      m_notes(addView("notes", tr("Notes"), m_notesView)),
      m_output(addView("output", tr("Output"), new views::OutputView(selection))),
      m_windows(addView("windows", tr("Block pointers"), new views::WindowsView(selection))),
      m_debugger(addView("debugger", tr("Debugger"), new views::DebuggerView(selection))),
      m_profile(addView("profile", tr("Profile"), new views::ProfileView(selection))) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_manager);

    ads::CDockAreaWidget* left = m_manager->addDockWidget(ads::CenterDockWidgetArea, m_ir);
    m_manager->addDockWidgetTabToArea(m_debugger, left);
    m_manager->addDockWidgetTabToArea(m_replay, left);
    m_manager->addDockWidgetTabToArea(m_profile, left);
    m_ir->setAsCurrentTab();

    ads::CDockAreaWidget* right = m_manager->addDockWidget(ads::RightDockWidgetArea, m_schedule, left);
    m_manager->addDockWidget(ads::BottomDockWidgetArea, m_values, right);
    m_manager->addDockWidgetTabToArea(m_windows, right);
    m_schedule->setAsCurrentTab();

    ads::CDockAreaWidget* top = m_manager->addDockWidget(ads::TopDockWidgetArea, m_launches);
    for (ads::CDockWidget* tab : {m_findings, m_notes, m_output}) {
        m_manager->addDockWidgetTabToArea(tab, top);
    }
    m_launches->setAsCurrentTab();
    divideAsDefault();
    m_defaultLayout = m_manager->saveState();
    applyDockStyle();

    connect(static_cast<views::ReplayView*>(m_replay->widget()), &views::ReplayView::editAdded, this, [this] {
        if (!isMaximised()) {
            m_replay->toggleView(true);
            m_replay->setAsCurrentTab();
        }
    });
    connect(static_cast<views::WindowsView*>(m_windows->widget()), &views::WindowsView::windowsFound, this,
            &Workspace::offerWindows);
    connect(&selection, &views::SelectionModel::sessionChanged, this, [this] {
        if (const session::Session* before = m_selection.extendedFrom();
            before && before->tensors.size() < m_selection.session()->tensors.size()) {
            offer(m_values);
        }
    });
    // A profile has the whole width until the user turns to the IR.
    connect(m_ir->tabWidget(), &ads::CDockWidgetTab::clicked, this, [this] {
        const session::Session& session = *m_selection.session();
        if (session.host && hasStage(session, {ir::Stage::Ttgir})) {
            offer(m_schedule);
        }
        if (session.host && !session.tensors.empty()) {
            offer(m_values);
        }
    });
    connectDebugger();
    connect(qApp, &QApplication::focusChanged, m_manager, [this](QWidget*, QWidget* now) { markKeyboard(now); });
}

Workspace::~Workspace() {
    // The manager looks at every dock as it goes, so it must go first.
    qApp->disconnect(m_manager);
    delete m_manager;
}

ads::CDockWidget* Workspace::addView(const QString& name, const QString& title, QWidget* view) {
    auto* dock = new ads::CDockWidget(title, this);
    dock->setObjectName(name + "Dock");
    dock->setWidget(view, ads::CDockWidget::ForceNoScrollArea);
    m_docks << dock;
    connect(dock, &ads::CDockWidget::viewToggled, this, [this, dock] { m_setAside.removeAll(dock); });
    auto* maximiseAction = new QAction(iconOf(DockButton::Maximise), tr("Maximise, or restore (Ctrl+M)"), dock);
    connect(
        maximiseAction, &QAction::triggered, this, [this, dock] { isMaximised() ? endMaximised() : maximise(dock); },
        Qt::QueuedConnection);
    dock->setTitleBarActions({maximiseAction});

    m_focusActions << new QAction(title, this);
    if (m_docks.size() <= 10) {
        m_focusActions.back()->setShortcut(QKeySequence(QString("Ctrl+%1").arg(m_docks.size() % 10)));
    }
    connect(m_focusActions.back(), &QAction::triggered, this, [this, view] { focusView(*view); });
    return dock;
}

void Workspace::divideAsDefault() {
    const auto divide = [](const ads::CDockWidget* dock, const QList<int>& shares) {
        ads::internal::findParent<ads::CDockSplitter*>(dock)->setSizes(shares);
    };
    divide(m_launches, {2100, 7900});
    divide(m_ir, {5000, 5000});
    divide(m_schedule, {5600, 4400});
}

QList<QAction*> Workspace::viewActions() const {
    QList<QAction*> actions;
    for (const ads::CDockWidget* dock : m_docks) {
        actions << dock->toggleViewAction();
    }
    return actions;
}

void Workspace::toggleMaximised() {
    const auto focused = std::ranges::find_if(
        m_docks, [](const ads::CDockWidget* dock) { return dock->isAncestorOf(QApplication::focusWidget()); });
    if (isMaximised()) {
        endMaximised();
    } else if (focused != m_docks.end()) {
        maximise(*focused);
    }
}

void Workspace::maximise(ads::CDockWidget* dock) {
    const QScopedValueRollback unchanged(m_setAside);
    for (ads::CDockWidget* each : m_docks) {
        if (!each->isClosed()) {
            m_openBeforeMaximising << each;
            if (each->isCurrentTab()) {
                m_frontBeforeMaximising << each;
            }
        }
    }
    for (ads::CDockWidget* each : m_openBeforeMaximising) {
        if (each != dock) {
            each->toggleView(false);
        }
    }
    if (!dock->isAncestorOf(QApplication::focusWidget())) {
        focusContent(*dock->widget());
    }
}

// Not by restoring a saved state, which would forget the sizes of the views that are set aside.
void Workspace::endMaximised() {
    for (ads::CDockWidget* dock : std::exchange(m_openBeforeMaximising, {})) {
        dock->toggleView(true);
    }
    for (ads::CDockWidget* dock : std::exchange(m_frontBeforeMaximising, {})) {
        dock->setAsCurrentTab();
    }
}

void Workspace::focusView(QWidget& view) {
    endMaximised();
    ads::CDockWidget* dock = *std::ranges::find(m_docks, &view, &ads::CDockWidget::widget);
    dock->toggleView(true);
    dock->raise();
    focusContent(view);
}

void Workspace::revealViewOf(const QAction& action) {
    for (const QObject* owner = action.parent(); owner; owner = owner->parent()) {
        const auto dock = std::ranges::find(m_docks, owner, &ads::CDockWidget::widget);
        if (dock != m_docks.end() && !(*dock)->isVisible()) {
            focusView(*(*dock)->widget());
        }
    }
}

void Workspace::markKeyboard(const QWidget* focused) {
    for (const ads::CDockWidget* dock : m_docks) {
        QWidget* tab = dock->tabWidget();
        if (const bool hasKeyboard = dock->isAncestorOf(focused);
            focused && tab->property("hasKeyboard").toBool() != hasKeyboard) {
            tab->setProperty("hasKeyboard", hasKeyboard);
            tab->style()->polish(tab);
            tab->update();
        }
    }
}

QList<Command> Workspace::commands() const {
    QList<Command> commands;
    for (const ads::CDockWidget* dock : m_docks) {
        commands << commandsOf(dock->windowTitle(), *dock->widget());
    }
    return commands;
}

void Workspace::showViewsFor(const session::Session& session) {
    endMaximised();
    using ir::Stage;
    const bool hasTimeline = session.launches.size() + session.ranges.size() > 0;
    const bool isCapture = hasTimeline || session.properties.contains("command");
    const bool hasIr = !session.documents.empty();
    const auto setShown = [&](ads::CDockWidget* dock, bool shown) {
        if (!shown && !dock->isClosed()) {
            dock->toggleView(false);
            m_setAside << dock;
        } else if (shown && dock->isClosed() && (!isCapture || m_setAside.contains(dock))) {
            dock->toggleView(true);
        }
    };
    setShown(m_output, isCapture);
    setShown(m_findings, isCapture);
    setShown(m_notes, isCapture || !session.bookmarks.empty());
    setShown(m_launches, isCapture);
    setShown(m_replay, hasStage(session, {Stage::Ttgir, Stage::Ttir, Stage::Ptx}));
    setShown(m_ir, hasIr);
    setShown(m_debugger, hasStage(session, {Stage::Ttgir, Stage::Ttir}) &&
                             (session.calls || std::ranges::any_of(session.tensors, analysis::isSnapshotAfterLaunch)));
    setShown(m_windows, false);
    // IREE's phases hold no pipelined loop, and its values need the room.
    const bool isIree = std::ranges::any_of(session.kernels, [](const session::Kernel& kernel) {
        return kernel.properties.contains(importer::kIreePhases);
    });
    setShown(m_schedule, hasStage(session, {Stage::Ttgir, Stage::Mlir}) && !isIree && !session.host);
    setShown(m_profile, session.launches.size() > 0 && draw::hasTiming(session));
    setShown(m_values, (!session.tensors.empty() && !session.host) || (!hasIr && !isCapture));
    if (ads::CDockWidget* main = session.host ? m_profile : m_ir; !main->isClosed()) {
        main->setAsCurrentTab();
    }
    // The host's calls need rows of their own below the streams.
    constexpr int kHeightWithHostCalls = 260;
    if (auto* splitter = ads::internal::findParent<ads::CDockSplitter*>(m_launches);
        session.host && splitter && splitter->orientation() == Qt::Vertical && splitter->count() == 2 &&
        splitter->indexOf(m_launches->dockAreaWidget()) == 0 && m_launches->height() < kHeightWithHostCalls) {
        splitter->setSizes({3300, 6700});
    }
    if (isFromCheck(session) && !m_debugger->isClosed()) {
        m_debugger->setAsCurrentTab();
    }
    ads::CDockWidget* front = m_launches;
    if (!session.bookmarks.empty()) {
        front = m_notes;
    } else if (isFromCheck(session) || (hasTimeline && !draw::hasTiming(session))) {
        front = m_findings;
    } else if (!hasTimeline) {
        front = m_output;
    }
    if (!front->isClosed()) {
        front->setAsCurrentTab();
    }
}

void Workspace::offer(ads::CDockWidget* dock) {
    if (!m_setAside.contains(dock)) {
        return;
    }
    if (isMaximised()) {
        m_openBeforeMaximising << dock;
    } else {
        dock->toggleView(true);
    }
}

void Workspace::offerWindows(bool isPressing) {
    const bool scheduleWasInFront = m_schedule->isVisible();
    offer(m_windows);
    if (isPressing && !m_windows->isClosed()) {
        m_windows->setAsCurrentTab();
    } else if (scheduleWasInFront) {
        m_schedule->setAsCurrentTab();
    }
}

QByteArray Workspace::saveLayout() {
    endMaximised();
    for (ads::CDockWidget* dock : std::exchange(m_setAside, {})) {
        dock->toggleView(true);
    }
    m_schedule->setAsCurrentTab();
    // Until they are laid out, those views have no size to save.
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    return m_manager->saveState();
}

void Workspace::restoreLayout(const QByteArray& layout) {
    if (!layout.isEmpty()) {
        m_manager->restoreState(layout);
    }
    // A layout from before a view existed has no place for it.
    if (!std::ranges::all_of(m_docks, &ads::CDockWidget::dockAreaWidget)) {
        m_manager->restoreState(m_defaultLayout);
        divideAsDefault();
    }
}

void Workspace::resetLayout() {
    endMaximised();
    const bool hadWindows = !m_setAside.contains(m_windows);
    restoreLayout(m_defaultLayout);
    divideAsDefault();
    showViewsFor(*m_selection.session());
    if (hadWindows) {
        offerWindows(false);
    }
}

void Workspace::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) {
        applyDockStyle();
    }
}

void Workspace::applyDockStyle() {
    if (const QString style = dockStyleSheet(); std::exchange(m_dockStyle, style) != style) {
        m_manager->setStyleSheet(style);
    }
}

} // namespace kdbg::desktop
