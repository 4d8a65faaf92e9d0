#include "app/desktop/command_palette.h"
#include "app/desktop/examples.h"
#include "app/desktop/key_list.h"
#include "app/desktop/main_window.h"
#include "app/desktop/settings.h"
#include "app/desktop/workspace.h"
#include "core/analysis/launches/launch_names.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "views/common/style.h"
#include "views/notes/notes_view.h"

#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QPointer>

#include <set>

namespace kdbg::desktop {
using views::toQString;

QList<QAction*> MainWindow::addFileMenu() {
    QMenu* menu = menuBar()->addMenu(tr("&File"));
    QAction* recordAction = menu->addAction(tr("&Record…"), QKeySequence("Ctrl+R"), this, &MainWindow::record);
    recordAction->setObjectName("record");
    recordAction->setStatusTip(tr("Run a program, unedited, and capture its kernels"));
    QAction* openAction = menu->addAction(tr("&Open…"), QKeySequence::Open, this, [this] {
        openFiles(QFileDialog::getOpenFileNames(this, tr("Open a session, IR, prints or tensors")));
    });
    openAction->setStatusTip(tr("A session, IR files, print logs or tensors"));
    QAction* folderAction = menu->addAction(tr("Open &folder…"), QKeySequence("Ctrl+Shift+O"), this, [this] {
        if (const QString folder = QFileDialog::getExistingDirectory(this); !folder.isEmpty()) {
            openFiles({folder});
        }
    });
    folderAction->setStatusTip(tr("A Triton cache or a compiler's dump"));
    QMenu* examples = menu->addMenu(tr("Open an e&xample"));
    examples->setObjectName("examples");
    examples->addAction(tr("The sample session"), this, [this] { open({{samplePath()}}); })
        ->setStatusTip(tr("A real recording of a matmul, attention and a printed tile"));
    for (const Example& example : bundledExamples()) {
        examples->addAction(example.title, this, [this, example] { open(example.request); })
            ->setStatusTip(example.summary);
    }

    QMenu* recent = menu->addMenu(tr("Open r&ecent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString& path : recentFiles()) {
            recent->addAction(QString(path).replace('&', "&&"), this, [this, path] { openFiles({path}); });
        }
    });
    menu->addSeparator();
    m_sessionActions << menu->addAction(tr("Re&load"), QKeySequence::Refresh, this, [this] { open(m_current); })
                     << menu->addAction(tr("&Save"), QKeySequence::Save, this, [this] { save([] {}); })
                     << menu->addAction(tr("Save &as…"), QKeySequence("Ctrl+Shift+S"), this, [this] { saveAs([] {}); })
                     << menu->addAction(tr("&Close"), QKeySequence("Ctrl+W"), this,
                                        [this] { afterKeepingWork([this] { closeSession(); }); });
    menu->addSeparator();
    menu->addAction(tr("&Quit"), QKeySequence("Ctrl+Q"), this, &QWidget::close);
    return QList<QAction*>{recordAction, openAction, folderAction, nullptr} + examples->actions();
}

void MainWindow::addGoMenu() {
    QMenu* menu = menuBar()->addMenu(tr("&Go"));
    QAction* back =
        menu->addAction(tr("&Back"), QKeySequence("Alt+Left"), &m_selection, &views::SelectionModel::goBack);
    QAction* forward =
        menu->addAction(tr("&Forward"), QKeySequence("Alt+Right"), &m_selection, &views::SelectionModel::goForward);
    const auto enableHistory = [this, back, forward] {
        back->setEnabled(m_selection.canGoBack());
        forward->setEnabled(m_selection.canGoForward());
    };
    connect(&m_selection, &views::SelectionModel::selectionChanged, this, enableHistory);
    connect(&m_selection, &views::SelectionModel::sessionChanged, this, enableHistory);
    enableHistory();

    m_sessionActions << menu->addAction(tr("Book&mark the selection"), QKeySequence("Ctrl+D"), this, [this] {
        m_workspace->focusView(m_workspace->notes());
        m_workspace->notes().bookmarkSelection();
    });
    menu->addAction(tr("&Command palette…"), QKeySequence("Ctrl+Shift+P"), this, &MainWindow::showPalette);
    menu->addSeparator();
    menu->addActions(m_workspace->focusActions());
    m_sessionActions << m_workspace->focusActions();
}

void MainWindow::addViewMenu() {
    QMenu* menu = menuBar()->addMenu(tr("&View"));
    menu->addActions(m_workspace->viewActions());
    menu->addSeparator();
    m_sessionActions << menu->addAction(tr("&Maximise the focused view"), QKeySequence("Ctrl+M"), m_workspace,
                                        &Workspace::toggleMaximised);
    m_sessionActions << menu->addAction(tr("&Reset layout"), m_workspace, &Workspace::resetLayout);
    QAction* dark = menu->addAction(tr("&Dark theme"), this, [](bool isDark) {
        views::applyTheme(isDark ? draw::Theme::dark() : draw::Theme::light());
        rememberTheme(views::currentTheme());
    });
    dark->setObjectName("darkTheme");
    dark->setCheckable(true);
    dark->setChecked(views::currentTheme().isDark);
}

void MainWindow::addHelpMenu() {
    QMenu* menu = menuBar()->addMenu(tr("&Help"));
    menu->addAction(tr("&Keys"), this, [this] { showKeyList(commands(), this); })
        ->setShortcuts({QKeySequence("F1"), QKeySequence("?")});
    menu->addAction(tr("&About kdbg"), this, [this] {
        QMessageBox::about(
            this, tr("About kdbg"),
            tr("kdbg %1\nA debugger and profiler for GPU kernels that compilers generate.").arg(toQString(version())));
    });
}

QList<Command> MainWindow::commands() const {
    return commandsOf(tr("Window"), *menuBar()) + m_workspace->commands();
}

void MainWindow::showPalette() {
    std::vector<CommandPalette::Entry> entries;
    const auto addAll = [&](const QList<Command>& list) {
        for (const Command& command : list) {
            if (const QPointer action = command.action; action && action->isEnabled() && action->isVisible()) {
                entries.emplace_back((command.group.isEmpty() ? "" : command.group + " › ") + command.title,
                                     command.keys, [this, action] {
                                         if (action) {
                                             m_workspace->revealViewOf(*action);
                                             action->trigger();
                                         }
                                     });
            }
        }
    };
    addAll(commandsOf({}, *menuBar()));
    addAll(m_workspace->isVisible() ? m_workspace->commands() : QList<Command>());

    // A session that finishes loading meanwhile has other ids.
    const session::SessionPtr session = m_selection.session();
    const auto addPlace = [&](const QString& title, const std::function<void()>& select) {
        entries.emplace_back(title, QString(), [this, session, select] {
            if (m_selection.session() == session) {
                select();
            }
        });
    };
    const std::vector<std::string> variants = analysis::variantLabels(*session);
    for (std::uint32_t id = 0; id < session->kernels.size(); ++id) {
        const std::string name = shortened(session->kernels[id].name, 200) + "  " + variants[id];
        addPlace(tr("Kernel › %1").arg(toQString(name)), [this, id] { m_selection.selectKernel(KernelId{id}); });
    }
    std::set<std::pair<std::string_view, std::optional<KernelId>>> seen;
    for (std::uint32_t id = 0; id < session->tensors.size(); ++id) {
        const tensor::Tensor& tensor = session->tensors[id];
        if (const std::optional<KernelId> kernel = tensor.origin.kernel; seen.emplace(tensor.name, kernel).second) {
            const std::string name = tensor.name + (kernel ? " in " + shortened((*session)[*kernel].name, 80) : "");
            addPlace(tr("Tensor › %1").arg(toQString(name)), [this, id] { m_selection.selectTensor(TensorId{id}); });
        }
    }
    (new CommandPalette(std::move(entries), this))->show();
}

} // namespace kdbg::desktop
