// The ways into the Debugger from other views, and out of it.

#include "app/desktop/workspace.h"
#include "views/common/style.h"
#include "views/debugger/debugger_view.h"
#include "views/findings/findings_view.h"
#include "views/values/values_view.h"

#include <DockAreaWidget.h>
#include <DockSplitter.h>
#include <DockWidget.h>

namespace kdbg::desktop {
namespace {

/// Enough for a line of Python beside three variables.
constexpr int kComfortableDebuggerWidth = 880;

/// Takes room from the neighbour at the side, but leaves it a third.
void widenForDebugging(const ads::CDockWidget& dock) {
    auto* splitter = ads::internal::findParent<ads::CDockSplitter*>(&dock);
    if (!splitter || splitter->orientation() != Qt::Horizontal || splitter->count() != 2) {
        return;
    }
    QList<int> sizes = splitter->sizes();
    const int own = splitter->indexOf(dock.dockAreaWidget());
    const int total = sizes[0] + sizes[1];
    if (const int wanted = std::min(kComfortableDebuggerWidth, total * 2 / 3); own >= 0 && sizes[own] < wanted) {
        sizes[own] = wanted;
        sizes[1 - own] = total - wanted;
        splitter->setSizes(sizes);
    }
}

} // namespace

void Workspace::connectDebugger() {
    auto* debugger = static_cast<views::DebuggerView*>(m_debugger->widget());
    auto* values = static_cast<views::ValuesView*>(m_values->widget());
    connect(m_findingsView, &views::FindingsView::chosen, debugger, &views::DebuggerView::follow);
    connect(m_findingsView, &views::FindingsView::debugRequested, this, &Workspace::openDebugger);
    connect(values, &views::ValuesView::debugRequested, this, &Workspace::openDebugger);
    connect(&debugger->model(), &views::DebuggerModel::variableSelected, this, [this] {
        endMaximised();
        m_values->toggleView(true);
        m_values->raise();
    });
    // Once for each session, so that the user can make it narrow again.
    connect(&debugger->model(), &views::DebuggerModel::programChanged, this,
            [this, debugger, isWidened = false]() mutable {
                if (debugger->model().program() && !isWidened && !isMaximised()) {
                    widenForDebugging(*m_debugger);
                }
                isWidened = debugger->model().calls() && (isWidened || debugger->model().program());
            });
    // A session that Values compares with is the good one for the Debugger too.
    connect(&m_selection, &views::SelectionModel::sessionChanged, debugger,
            [debugger, values, taken = std::weak_ptr<const session::Session>()]() mutable {
                const std::optional<views::OtherRun>& run = values->model().otherRun();
                if (run && run->session != taken.lock() && !run->session->kernels.empty()) {
                    taken = run->session;
                    debugger->compareWith(run->session, views::toQString(run->name));
                }
            });
}

void Workspace::openDebugger() {
    focusView(*m_debugger->widget());
    static_cast<views::DebuggerView*>(m_debugger->widget())->goToSelection();
}

} // namespace kdbg::desktop
