#include "app/desktop/workspace.h"
#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/session/session_file.h"
#include "tests/desktop/sample_window.h"
#include "tests/support/paths.h"
#include "views/common/style.h"
#include "views/output/output_view.h"
#include "views/welcome/welcome_page.h"

#include <QAbstractButton>
#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QSettings>
#include <QTimer>
#include <QTreeWidget>
#include <catch2/generators/catch_generators.hpp>

#include <algorithm>

namespace kdbg::desktop {
namespace {

void clickRow(QTreeWidget& list, int row) {
    const QPoint centre = list.visualItemRect(list.topLevelItem(row)).center();
    test::click(*list.viewport(), {static_cast<double>(centre.x()), static_cast<double>(centre.y())});
}

void typeAndEnter(const QString& text) {
    REQUIRE(qobject_cast<QLineEdit*>(QApplication::focusWidget()));
    QTest::keyClicks(QApplication::focusWidget(), text);
    QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
    test::settle();
}

} // namespace

TEST_CASE("a hazard is counted in the status bar, and its finding leads to its op") {
    SampleWindow f(test::dataPath("hopper/edits/matmul_s3.read_slot_ahead.ttgir"));
    auto& button = test::child<QAbstractButton>(f.window, "findingsButton");
    CHECK(button.text().contains("error"));
    test::click(button, {5, 5});
    auto& list = test::child<QTreeWidget>(f.window, "findings");
    REQUIRE(list.isVisible());
    clickRow(list, 0);
    const Bytes text = f.session().documents.front().content->readAll();
    const auto line = std::ranges::count(text.view().substr(0, f.selected().op.value().offset), '\n') + 1;
    CHECK(line == 90);
    CHECK(list.topLevelItem(0)->text(1) == "kernels.py:15");
    test::screenshot(f.window, "window-findings");

    f.press("Ctrl+C");
    CHECK(QApplication::clipboard()->text().startsWith("Severity\tWhere\tWhat\tCount\nerror\t"));
}

TEST_CASE("the palette goes to a kernel and runs a command, and the keys go back and forward") {
    SampleWindow f;
    const views::Selection first = f.selected();
    f.press("Ctrl+Shift+P");
    test::screenshot(test::child<QWidget>(f.window, "palette"), "palette");
    typeAndEnter("kernel QUANT");
    CHECK(f.session()[f.selected().kernel.value()].name == "quantise");
    f.press("Alt+Left");
    CHECK(f.selected() == first);
    f.press("Alt+Right");
    CHECK(f.session()[f.selected().kernel.value()].name == "quantise");

    f.press("Alt+Left");
    f.press("Ctrl+Shift+P");
    typeAndEnter("dark");
    CHECK(views::currentTheme().isDark);
    test::screenshot(f.window, "window-dark");
    views::applyTheme(draw::Theme::light());
}

TEST_CASE("each view takes the keyboard by its own key, and the list of keys covers the views") {
    SampleWindow f;
    for (int number = 1; const char* dock : {"launchesDock", "irDock", "scheduleDock", "valuesDock"}) {
        f.press(qPrintable(QString("Ctrl+%1").arg(number++)));
        CHECK(test::child<QWidget>(f.window, dock).isAncestorOf(QApplication::focusWidget()));
    }
    f.press("Ctrl+M");
    CHECK(test::child<QWidget>(f.window, "valuesDock").width() > 1500);
    f.press("Ctrl+M");
    CHECK(test::child<QWidget>(f.window, "irDock").isVisible());
    f.press("F1");
    auto& keys = test::child<QTreeWidget>(f.window, "keys");
    for (const char* group : {"Window", "Launches", "IR", "Values", "Findings"}) {
        INFO(group);
        CHECK(keys.findItems(group, Qt::MatchExactly).size() == 1);
    }
    test::screenshot(*keys.window(), "keys");
}

TEST_CASE("a note is not lost on closing, and a colleague opens the session at its spot") {
    const TemporaryDirectory folder;
    const auto path = folder / "run.kdbgsession";
    std::filesystem::copy(samplePath(), path);
    SampleWindow author(path);
    author.window.selection().selectTensor(TensorId{3}, tensor::Shape{4, 7});
    const views::Selection spot = author.selected();
    author.press("Ctrl+D");
    typeAndEnter("<b>too large</b> here");
    test::screenshot(author.window, "window-notes");
    CHECK_FALSE(author.window.close());
    test::child<QMessageBox>(author.window).button(QMessageBox::Save)->click();
    test::settle();
    CHECK_FALSE(author.window.isVisible());

    SampleWindow colleague(path);
    CHECK(colleague.selected() == spot);
    CHECK(colleague.session().tensors.size() == author.session().tensors.size());
    auto& notes = test::child<QTreeWidget>(colleague.window, "notes");
    CHECK(notes.isVisible());
    CHECK(notes.topLevelItem(0)->text(1) == "<b>too large</b> here");
    clickRow(notes, 0);
    colleague.press("Del");
    colleague.press("Ctrl+S");
    CHECK(session::open(path).bookmarks.empty());
}

TEST_CASE("a new bookmark is the only one selected, though Ctrl is still held") {
    SampleWindow f;
    for (const char* note : {"first", "second"}) {
        f.press("Ctrl+D");
        typeAndEnter(note);
    }
    f.press("Del");
    auto& notes = test::child<QTreeWidget>(f.window, "notes");
    REQUIRE(notes.topLevelItemCount() == 1);
    CHECK(notes.topLevelItem(0)->text(1) == "first");
}

TEST_CASE("no label takes a name from a session for rich text") {
    const TemporaryDirectory folder;
    session::Session session = session::open(samplePath());
    const std::string markup = "<b>MARKUP</b>";
    for (session::Kernel& kernel : session.kernels) {
        kernel.name = markup + kernel.name;
    }
    for (session::Document& document : session.documents) {
        document.name = markup + document.name;
    }
    for (tensor::Tensor& tensor : session.tensors) {
        tensor.name = markup;
        tensor.notes.push_back(markup);
    }
    session.properties["command"] = markup;
    session.warn(FindingKind::Session, markup);
    session::save(session, folder / "s");

    SampleWindow f(folder / "s");
    int labelsWithNames = 0;
    for (const QWidget* widget : f.window.findChildren<QWidget*>()) {
        INFO(widget->metaObject()->className() << " " << widget->objectName().toStdString());
        CHECK_FALSE(widget->toolTip().contains("<b>MARKUP"));
        if (const auto* label = qobject_cast<const QLabel*>(widget); label && label->text().contains("<b>MARKUP")) {
            CHECK(label->textFormat() == Qt::PlainText);
            ++labelsWithNames;
        }
    }
    CHECK(labelsWithNames > 0);
}

TEST_CASE("a closed view stays closed in the next window, until the layout is reset") {
    const auto actionNamed = [](const MainWindow& window, const QString& title) {
        const QList<Command> commands = commandsOf({}, *window.menuBar());
        const auto found = std::ranges::find(commands, "View › " + title, &Command::title);
        REQUIRE((found != commands.end()));
        return found->action;
    };
    {
        SampleWindow first;
        first.window.rememberSettings();
        actionNamed(first.window, "Output")->trigger();
        REQUIRE_FALSE(actionNamed(first.window, "Output")->isChecked());
        first.window.close();
    }
    MainWindow next;
    next.rememberSettings();
    test::show(next);
    next.open({{samplePath()}});
    test::settle();
    CHECK_FALSE(actionNamed(next, "Output")->isChecked());
    actionNamed(next, "Reset layout")->trigger();
    CHECK(actionNamed(next, "Output")->isChecked());
}

TEST_CASE("a view with nothing to show leaves its room to the others, and gets it back") {
    SampleWindow f;
    const int height = test::child<QWidget>(f.window, "valuesDock").height();
    f.window.open({{test::sourcePath("resources/examples/fp8-schedules/recorded.kdbgsession")}});
    test::settle();
    CHECK(test::child<QWidget>(f.window, "scheduleDock").height() == test::child<QWidget>(f.window, "irDock").height());
    f.press("Ctrl+3");
    f.press("Ctrl+M");
    f.press("Ctrl+M");
    f.press("Ctrl+4");
    CHECK(test::child<QLabel>(f.window, "valuesNotice").isVisible());
    CHECK(std::abs(test::child<QWidget>(f.window, "valuesDock").height() - height) < 20);
}

TEST_CASE("the window fits a small screen with a full list of recent files") {
    QSettings().setValue("files/recent", QStringList(8, "/data/run.kdbgsession"));
    MainWindow window;
    window.rememberSettings();
    test::show(window, 1366, 700);
    CHECK(window.size() == QSize(1366, 700));
    QSettings().clear();
}

TEST_CASE("every command that the palette offers can be run, whatever is open") {
    SampleWindow f(test::dataPath(
        GENERATE("hopper/prints/f32.npy", "hopper/compiled/matmul_s3", "sessions/iree_cuda.kdbgsession")));
    QTimer dismissing;
    dismissing.callOnTimeout([] {
        if (auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget())) {
            dialog->reject();
        }
    });
    dismissing.start(1);
    const session::SessionPtr session = f.window.selection().session();
    auto& workspace = test::child<Workspace>(f.window);
    int commandsRun = 0;
    for (qsizetype index = 0; index < workspace.commands().size(); ++index) {
        const Command command = workspace.commands()[index];
        // These start other programs.
        if (command.action && command.action->isEnabled() && !command.action->objectName().startsWith("replay") &&
            command.title != "Open in editor") {
            INFO(command.title.toStdString());
            CHECK_NOTHROW(command.action->trigger());
            test::settle();
            ++commandsRun;
        }
    }
    CHECK(commandsRun > 20);
    CHECK(f.window.selection().session() == session);
}

TEST_CASE("the palette brings a command's view to the front, and the output can be searched") {
    SampleWindow f(test::sourcePath("resources/examples/argmax/argmax.kdbgsession"));
    f.press("Ctrl+Shift+P");
    typeAndEnter("output find");
    typeAndEnter("90000");
    auto& text = test::child<QPlainTextEdit>(test::child<views::OutputView>(f.window));
    CHECK(text.isVisible());
    CHECK(text.textCursor().selectedText() == "90000");
}

TEST_CASE("output of several pieces is exported whole") {
    const TemporaryDirectory folder;
    const std::string text = std::string(5 << 19, 'x') + "end\n";
    auto session = std::make_shared<session::Session>();
    session->outputs.push_back({"stdout", makeBlob(text), {}});
    views::SelectionModel selection;
    views::OutputView view(selection);
    selection.setSession(session);
    QTimer::singleShot(0, &view, [&] {
        auto& dialog = test::child<QFileDialog>(view);
        test::child<QLineEdit>(dialog, "fileNameEdit").setText(QString::fromStdString(folder / "all.log"));
        static_cast<QDialog&>(dialog).accept();
    });
    view.actions().back()->trigger();
    test::settle();
    CHECK((readFile(folder / "all.log").view() == text));
}

TEST_CASE("closing a session asks about unsaved notes, frees it, and goes back to the welcome page") {
    SampleWindow sample;
    const std::weak_ptr<const session::Session> shown = sample.window.selection().session();
    const QWidget& welcome = test::child<views::WelcomePage>(sample.window);
    sample.window.setWindowModified(true);
    sample.press("Ctrl+W");
    CHECK_FALSE(welcome.isVisible());
    test::child<QMessageBox>(sample.window).button(QMessageBox::Discard)->click();
    test::settle();
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    test::screenshot(sample.window, "closed");
    CHECK(welcome.isVisible());
    CHECK(shown.expired());

    sample.window.open({{samplePath()}});
    test::settle();
    CHECK_FALSE(welcome.isVisible());
    CHECK(sample.selected().launch);
}

} // namespace kdbg::desktop
