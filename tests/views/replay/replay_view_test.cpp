#include "core/replay/edits.h"
#include "tests/support/paths.h"
#include "tests/support/replay_rig.h"
#include "tests/views/support/widgets.h"
#include "views/common/style.h"
#include "views/replay/replay_view.h"

#include <QAction>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QSignalSpy>
#include <QTest>
#include <QTextBlock>
#include <QTreeWidget>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::views {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::child;

struct Rig {
    SelectionModel selection;
    ReplayView view{selection};
    QPlainTextEdit& editor = child<QPlainTextEdit>(view, "replayEditor");
    QTreeWidget& table = child<QTreeWidget>(view, "replayTable");

    explicit Rig(const std::string& compiled) {
        selection.setSession(std::make_shared<session::Session>(test::standInLaunch(compiled)));
        selection.selectLaunch(LaunchId{0});
        test::show(view, 800, 700);
        test::settle();
    }

    std::string label(const QString& name) { return child<QLabel>(view, name).text().toStdString(); }

    void type(const QString& over, const QString& text) {
        editor.moveCursor(QTextCursor::Start);
        REQUIRE(editor.find(over));
        QTest::keyClicks(&editor, text);
        test::settle();
    }

    /// `behaviours` are the stand-in driver's, for each variant in turn.
    void trigger(const QString& action, const char* behaviours = "") {
        for (const auto& [name, value] : test::standInEnvironment()) {
            qputenv(name.c_str(), value.c_str());
        }
        qputenv("KDBG_STAND_IN", behaviours);
        REQUIRE(child<QAction>(view, action).isEnabled());
        child<QAction>(view, action).trigger();
        test::settle();
    }

    std::string cell(int row, int column) const { return table.topLevelItem(row)->text(column).toStdString(); }
};

} // namespace

TEST_CASE("a hazard is shown as it is typed, and keeps the edit from running") {
    Rig rig("fp8_blockwise_s3/fp8_blockwise");
    CHECK(rig.label("replayVerdict") == "Safe pipeline of 3 stages; global memory is not checked");
    CHECK_THAT(rig.editor.textCursor().block().text().toStdString(), ContainsSubstring("scf.for"));

    rig.type("num = 2", "num = 3");
    CHECK_THAT(rig.label("replayVerdict"), ContainsSubstring("Not safe"));
    child<QListWidget>(rig.view, "replayRemarks").setCurrentRow(0);
    CHECK_THAT(rig.editor.textCursor().block().text().toStdString(), ContainsSubstring("warp_group_dot"));
    test::screenshot(rig.view, "replay-hazard");

    rig.trigger("replayRun");
    CHECK_THAT(rig.label("replayMessage"), ContainsSubstring("edit-1: it has a hazard"));
    CHECK(rig.table.topLevelItemCount() == 0);

    rig.type("num = 3", "num = 2");
    CHECK_THAT(rig.label("replayVerdict"), ContainsSubstring("Safe"));
    rig.trigger("replayKeep");
    CHECK(child<QComboBox>(rig.view, "replayVersion").currentText() == "original: fp8_blockwise");
    CHECK(replay::editsOf(*rig.selection.session(), KernelId{0}).size() == 1);
}

TEST_CASE("an edit is replayed beside the original, and its wrong output opens at the wrong cell") {
    Rig rig("matmul_small_s3/matmul");
    rig.type("num = 2", "num = 0");
    rig.trigger("replayRun", "us100 wrong,us50");
    REQUIRE(rig.table.topLevelItemCount() == 2);
    CHECK(rig.cell(0, 8) == "as recorded");
    CHECK(rig.cell(1, 0) == "edit-1");
    CHECK(rig.cell(1, 3) == "2.000");
    CHECK_THAT(rig.label("replayDetails"), ContainsSubstring("edit-1: c: 1 of 2 cells differ"));
    applyTheme(draw::Theme::dark());
    test::settle();
    test::screenshot(rig.view, "replay-dark");
    CHECK_FALSE(child<QAction>(rig.view, "replayKeep").isEnabled());
    applyTheme(draw::Theme::light());

    rig.table.actions()[1]->trigger();
    test::settle();
    CHECK((*rig.selection.session())[rig.selection.current().tensor.value()].name == "c (edit-1)");
    CHECK(rig.selection.current().element == tensor::Shape{0});

    const TemporaryDirectory folder;
    rig.view.saveIr(QString::fromStdString(folder / "k.ttgir"));
    test::settle();
    CHECK_THAT(std::string(readFile(folder / "k.ttgir").view()), ContainsSubstring("num = 0 : i32} "));
    CHECK_THAT(rig.label("replayMessage"), ContainsSubstring("matmul[grid](..., ir_override="));
}

TEST_CASE("an edit from another view is shown, and a draft outlives it") {
    Rig rig("fp8_blockwise_s3/fp8_blockwise");
    const QSignalSpy added(&rig.view, &ReplayView::editAdded);
    rig.type("num = 2", "num = 1");
    const std::string text(readFile(test::dataPath("hopper/probes/scale_loads_first.ttgir")).view());
    const replay::KeptEdit kept = replay::keepEdit(rig.selection.session(), DocumentId{1}, text, "<b>moved</b>");
    rig.selection.extendSession(kept.session);
    rig.selection.selectOp({hashOf(text), text.find("%scale_80 =")});
    test::settle();
    CHECK(added.size() == 1);
    CHECK(rig.editor.toPlainText().toStdString() == text);
    CHECK_THAT(rig.editor.textCursor().block().text().toStdString(), ContainsSubstring("%scale_80 ="));

    auto& versions = child<QComboBox>(rig.view, "replayVersion");
    CHECK(versions.currentText() == "edit-1: <b>moved</b>");
    QTest::keyClick(&versions, Qt::Key_Up);
    test::settle();
    CHECK(rig.editor.toPlainText().contains("num = 1"));
    CHECK(rig.selection.current().op.value().document == (*kept.session)[DocumentId{1}].content->hash());

    rig.selection.setSession(std::make_shared<session::Session>());
    test::settle();
    CHECK(child<QLabel>(rig.view, "replayNotice").isVisible());
    CHECK_FALSE(child<QAction>(rig.view, "replayRun").isEnabled());
}

TEST_CASE("a loose file says what it needs, and takes it as the command line does") {
    Rig rig("matmul_small_s3/matmul");
    rig.selection.setSession(test::openSession({test::dataPath("hopper/compiled/matmul_small_s3/matmul.ttgir")}));
    rig.selection.selectKernel(KernelId{0});
    test::settle();
    rig.trigger("replayRun");
    CHECK_THAT(rig.label("replayMessage"), ContainsSubstring("still needs --grid X,Y,Z --arg a="));

    auto& flags = child<QLineEdit>(rig.view, "replayFlags");
    flags.setText("--grid 2,2 --arg a=zeros:4 --arg=b=zeros:4 c=zeros:4 N=16 K=16 --grit 2");
    rig.trigger("replayRun");
    CHECK_THAT(rig.label("replayMessage"), ContainsSubstring("--grit is none of"));
    flags.setText(flags.text().chopped(9));
    const TemporaryDirectory folder;
    rig.view.saveReproducer(QString::fromStdString(folder.path()));
    test::settle();
    CHECK_THAT(std::string(readFile(folder / "job.json").view()), ContainsSubstring("\"bits\": 16"));
}

TEST_CASE("tuning opens the fastest order as an edit") {
    Rig rig("row_argmax/row_argmax");
    rig.trigger("replayTune", "us100 us80");
    CHECK_THAT(rig.label("replayMessage"), ContainsSubstring("1.25 times as fast"));
    CHECK(child<QComboBox>(rig.view, "replayVersion").currentText().startsWith("edit-1: issue"));
    test::screenshot(rig.view, "replay-tuned");
}

} // namespace kdbg::views
