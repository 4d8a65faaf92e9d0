#include "app/desktop/main_window.h"

#include "app/desktop/changed_inputs_bar.h"
#include "app/desktop/examples.h"
#include "app/desktop/notice_bar.h"
#include "app/desktop/settings.h"
#include "app/desktop/status_bar.h"
#include "app/desktop/workspace.h"
#include "core/analysis/launches/launch_summary.h"
#include "core/base/input_files.h"
#include "core/explain/stepping/variable_tensors.h"
#include "core/import/inputs.h"
#include "core/session/session_file.h"
#include "core/tensor/properties.h"
#include "views/common/style.h"
#include "views/findings/findings_view.h"
#include "views/ir/ir_view.h"
#include "views/notes/notes_view.h"
#include "views/record/record_dialog.h"
#include "views/welcome/welcome_page.h"

#include <QDropEvent>
#include <QFileDialog>
#include <QMessageBox>
#include <QMimeData>
#include <QStackedWidget>
#include <QVBoxLayout>

#include <algorithm>

namespace kdbg::desktop {
using views::toQString;

struct MainWindow::Opened {
    std::uint64_t inputMark = markInputs();
    /// Of the first input, from before it was read.
    std::optional<FileVersion> version;
    session::SessionPtr session;
    std::optional<LaunchId> launch;
    std::optional<KernelId> kernel;
    bool isOwnSessionFile = false;

    Opened(const OpenRequest& request, const Progress& progress)
        : version(versionOf(request.inputs.front())),
          session(std::make_shared<session::Session>(importer::open(request.inputs, request.options, progress))) {
        const session::Scope scope(*session, request.selector);
        launch = analysis::mostTellingLaunch(*session, scope);
        kernel = scope.firstKernel();
        const std::filesystem::path& path = request.inputs.front();
        isOwnSessionFile = request.inputs.size() == 1 && !isBundled(path) && isOfKind(path, FileKind::Session);
    }
};

MainWindow::MainWindow()
    : m_pages(new QStackedWidget), m_workspace(new Workspace(m_selection)), m_notices(new NoticeBar),
      m_changedInputs(new ChangedInputsBar), m_status(new StatusBar) {
    setWindowTitle("kdbg[*]");
    setAcceptDrops(true);
    setStatusBar(m_status);
    m_welcome = new views::WelcomePage(addFileMenu());
    m_welcome->setRecentFiles({});
    connect(m_welcome, &views::WelcomePage::fileChosen, this, [this](const QString& path) { openFiles({path}); });
    addGoMenu();
    addViewMenu();
    addHelpMenu();
    for (QAction* action : m_sessionActions) {
        action->setEnabled(false);
    }

    m_pages->addWidget(m_welcome);
    m_pages->addWidget(m_workspace);
    setCentralWidget(new QWidget);
    auto* layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_changedInputs);
    layout->addWidget(m_notices);
    layout->addWidget(m_pages, 1);

    for (views::BackgroundJob* job : {&m_loading, &m_saving}) {
        connect(job, &views::BackgroundJob::failed, this, [this](const QString& message) {
            m_status->setBusy(false);
            emit failed(message);
        });
        connect(job, &views::BackgroundJob::progressed, m_status, &StatusBar::setProgress);
        connect(m_status, &StatusBar::cancelClicked, this, [this, job] {
            job->cancel();
            m_status->setBusy(false);
        });
    }
    connect(&m_workspace->findings(), &views::FindingsView::summaryChanged, m_status, &StatusBar::setFindings);
    connect(m_changedInputs, &ChangedInputsBar::reloadClicked, this, [this] { open(m_current); });
    connect(m_status, &StatusBar::findingsClicked, this, [this] { m_workspace->focusView(m_workspace->findings()); });
    connect(&m_workspace->notes(), &views::NotesView::edited, this, [this] { setWindowModified(true); });
    connect(&m_selection, &views::SelectionModel::sessionChanged, this, &MainWindow::noteExtension);
}

MainWindow::~MainWindow() {
    // The views refer to the selection, which would otherwise go first.
    delete m_workspace;
    forgetInputsBefore(markInputs());
}

void MainWindow::openFiles(const QStringList& paths) {
    OpenRequest request;
    request.options.sourceRoots = m_current.options.sourceRoots;
    for (const QString& path : paths) {
        request.inputs.emplace_back(path.toStdString());
    }
    if (!paths.isEmpty()) {
        open(request);
    }
}

void MainWindow::open(const OpenRequest& request) {
    afterKeepingWork([this, request] {
        m_status->setBusy(true);
        m_loading.start([request](const Progress& progress) { return Opened(request, progress); },
                        [this, request](const Opened& opened) { present(request, opened); });
    });
}

void MainWindow::present(const OpenRequest& request, const Opened& opened) {
    const session::Session& session = *opened.session;
    m_status->setBusy(false);
    m_current = request;
    forgetInputsBefore(opened.inputMark);
    m_changedInputs->watch();
    m_pages->setCurrentWidget(m_workspace);
    m_workspace->showViewsFor(session);
    m_workspace->ir().setGivenRoots(request.options.sourceRoots);
    m_selection.setSession(opened.session);
    m_workspace->notes().setBookmarks(session.bookmarks);
    selectStart(request, opened);

    const QFileInfo first(QDir::cleanPath(QString::fromStdString(request.inputs.front())));
    const std::size_t others = request.inputs.size() - 1;
    m_sessionPath = opened.isOwnSessionFile ? first.absoluteFilePath() : QString();
    m_sessionVersion = opened.version;
    setWindowTitle(first.fileName() + (others > 0 ? tr(" and %1 more").arg(others) : QString()) + "[*] – kdbg");
    setWindowModified(false);
    m_status->setSummary(toQString(analysis::describeRun(session)));
    std::error_code missing;
    m_notices->describe(session, std::filesystem::equivalent(request.inputs.front(), samplePath(), missing));
    for (QAction* action : m_sessionActions) {
        action->setEnabled(true);
    }
    if (m_remembers && others == 0 && !isBundled(request.inputs.front())) {
        addRecentFile(first.absoluteFilePath());
    }
}

void MainWindow::closeSession() {
    rememberLayout();
    m_loading.cancel();
    m_status->setBusy(false);
    m_selection.setSession(std::make_shared<session::Session>());
    m_workspace->notes().setBookmarks({});
    m_sessionPath.clear();
    forgetInputsBefore(markInputs());
    m_changedInputs->stop();
    m_notices->hide();
    m_status->setSummary({});
    setWindowTitle("kdbg[*]");
    setWindowModified(false);
    for (QAction* action : m_sessionActions) {
        action->setEnabled(false);
    }
    m_welcome->setRecentFiles(m_remembers ? recentFiles() : QStringList());
    m_pages->setCurrentWidget(m_welcome);
}

void MainWindow::selectStart(const OpenRequest& request, const Opened& opened) {
    const session::Session& session = *opened.session;
    const bool isChosen = request.selector.kernel || request.selector.launch;
    if (!isChosen && !session.bookmarks.empty()) {
        m_workspace->notes().goTo(session.bookmarks.back());
        return;
    }
    if (opened.launch) {
        m_selection.selectLaunch(*opened.launch);
    } else if (opened.kernel) {
        m_selection.selectKernel(*opened.kernel);
    } else if (!session.tensors.empty()) {
        m_selection.selectTensor(TensorId{0});
    }
    const auto failedCheck = std::ranges::find_if(session.tensors, [](auto& one) {
        return hasFlag(one, tensor::kExpected) && !explain::stepping::isDebuggersTensor(one);
    });
    if (!isChosen && failedCheck != session.tensors.end()) {
        m_selection.selectTensor(static_cast<TensorId>(failedCheck - session.tensors.begin()));
    }
    if (!isChosen && isFromCheck(session)) {
        m_workspace->findings().startAtFirstError();
    }
}

void MainWindow::noteExtension() {
    const session::Session* before = m_selection.extendedFrom();
    if (!before) {
        return;
    }
    const session::Session& session = *m_selection.session();
    // A tensor from a file, to compare with, has no launch here, and is not lost with the window.
    const auto isReading = [](const tensor::Tensor& added) {
        return added.origin.launch && !explain::stepping::isDebuggersTensor(added) &&
               (added.origin.source == tensor::Source::Watch || added.origin.source == tensor::Source::Probe);
    };
    if (!m_selection.keptDocuments() ||
        std::ranges::any_of(std::span(session.tensors).subspan(before->tensors.size()), isReading)) {
        setWindowModified(true);
    }
    if (session.findings.size() > before->findings.size()) {
        m_notices->describe(session, false);
    }
}

void MainWindow::record() {
    if (!m_recordDialog) {
        m_recordDialog = new views::RecordDialog(this);
        connect(m_recordDialog, &views::RecordDialog::recorded, this,
                [this](const QString& path) { openFiles({path}); });
    }
    m_recordDialog->show();
    m_recordDialog->raise();
}

void MainWindow::afterKeepingWork(const Continuation& next) {
    if (!isWindowModified()) {
        next();
        return;
    }
    auto* question =
        new QMessageBox(QMessageBox::Question, "kdbg", tr("Save your notes, edits and watched values in the session?"),
                        QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, this);
    question->setAttribute(Qt::WA_DeleteOnClose);
    connect(question, &QMessageBox::finished, this, [this, next](int answer) {
        if (answer == QMessageBox::Save) {
            save(next);
        } else if (answer == QMessageBox::Discard) {
            setWindowModified(false);
            next();
        }
    });
    question->open();
}

void MainWindow::save(const Continuation& next) {
    if (m_sessionPath.isEmpty()) {
        saveAs(next);
    } else {
        saveTo(m_sessionPath, {.original = m_sessionVersion}, next);
    }
}

void MainWindow::saveAs(const Continuation& next) {
    const QString path =
        QFileDialog::getSaveFileName(this, tr("Save session"), "run.kdbgsession", tr("Sessions (*.kdbgsession)"));
    if (!path.isEmpty()) {
        saveTo(QFileInfo(path).absoluteFilePath(), {.isForced = true}, next);
    }
}

void MainWindow::saveTo(const QString& path, const Overwrite& overwrite, const Continuation& next) {
    m_status->setBusy(true);
    m_saving.start(
        [shown = m_selection.session(), bookmarks = m_workspace->notes().bookmarks(), path,
         overwrite](const Progress& progress) {
            session::Session annotated = *shown;
            annotated.bookmarks = bookmarks;
            const std::optional<FileVersion> version =
                session::save(annotated, path.toStdString(), progress, overwrite);
            noteInput(path.toStdString(), version);
            return std::pair(bookmarks, version);
        },
        [this, path, next, shown = m_selection.session()](const auto& result) {
            const auto& [saved, version] = result;
            m_status->setBusy(false);
            m_status->showMessage(tr("Saved %1").arg(path), 5000);
            if (m_remembers) {
                addRecentFile(path);
            }
            if (m_selection.session() == shown) {
                m_sessionPath = path;
                m_sessionVersion = version;
                m_current = {{path.toStdString()}, {.sourceRoots = m_current.options.sourceRoots}};
                setWindowTitle(QFileInfo(path).fileName() + "[*] – kdbg");
                setWindowModified(saved != m_workspace->notes().bookmarks());
            }
            next();
        });
}

void MainWindow::rememberSettings() {
    m_remembers = true;
    const WindowState state = rememberedWindow();
    restoreGeometry(state.geometry);
    m_workspace->restoreLayout(state.layout);
    m_welcome->setRecentFiles(recentFiles());
}

void MainWindow::rememberLayout() {
    if (m_remembers) {
        // Behind the welcome page, the views were never given their sizes.
        rememberWindow(
            {saveGeometry(), m_workspace->isVisible() ? m_workspace->saveLayout() : rememberedWindow().layout});
    }
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (isWindowModified()) {
        event->ignore();
        afterKeepingWork([this] { close(); });
        return;
    }
    rememberLayout();
    QMainWindow::closeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(std::ranges::any_of(event->mimeData()->urls(), &QUrl::isLocalFile));
}

void MainWindow::dropEvent(QDropEvent* event) {
    QStringList paths;
    for (const QUrl& url : event->mimeData()->urls()) {
        if (url.isLocalFile()) {
            paths << url.toLocalFile();
        }
    }
    openFiles(paths);
}

} // namespace kdbg::desktop
