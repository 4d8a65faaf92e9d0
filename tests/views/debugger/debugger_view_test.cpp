#include "core/explain/stepping/variable_tensors.h"
#include "tests/support/attention_launch.h"
#include "tests/views/support/widgets.h"
#include "views/common/footprint_canvas.h"
#include "views/common/style.h"
#include "views/debugger/debugger_view.h"
#include "views/debugger/source_pane.h"
#include "views/debugger/variable_popup.h"
#include "views/debugger/variables_pane.h"

#include <QComboBox>
#include <QLabel>
#include <QSpinBox>
#include <QTest>
#include <QTextBlock>
#include <QTreeWidget>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::views {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Debugging {
    SelectionModel selection;
    DebuggerView view{selection};
    SourcePane& source = test::child<SourcePane>(view);

    explicit Debugging(session::SessionPtr session) {
        selection.setSession(std::move(session));
        test::show(view, 880, 560);
        source.setFocus();
    }
    explicit Debugging(const char* file) : Debugging(test::openSession({test::dataPath(file)})) {}

    const session::Session& session() const { return *selection.session(); }
    std::string label(const char* name) { return test::child<QLabel>(view, name).text().toStdString(); }
    std::string code() const { return source.blockOf(source.currentLine()).text().simplified().toStdString(); }

    void press(const char* keys, int times = 1) const {
        for (int time = 0; time < times; ++time) {
            QTest::keySequence(view.focusWidget(), QKeySequence(keys));
        }
        test::settle();
    }

    /// The middle of the text's first character.
    QPoint pointOf(const QString& text) {
        QTextCursor cursor = source.document()->find(text);
        REQUIRE(!cursor.isNull());
        cursor.setPosition(cursor.anchor());
        source.setTextCursor(cursor);
        source.ensureCursorVisible();
        return source.cursorRect(cursor).center() + QPoint(3, 0);
    }

    void runTo(const QString& text) {
        test::click(test::child<QWidget>(source, "lineNumbers"), {20, static_cast<double>(pointOf(text).y())});
    }

    const draw::VariableSheet::Card& card(std::string_view name) {
        const auto& cards = view.model().shown()->sheet.cards;
        const auto found = std::ranges::find(cards, name, [](const auto& it) { return it.variable.name; });
        REQUIRE(found != cards.end());
        return *found;
    }

    void pickOutput(std::size_t launch, tensor::Shape cell) {
        const LaunchId id = timeline::LaunchOrder(session().launches).all().at(launch);
        const auto out = std::ranges::find_if(session().tensors, [&](const tensor::Tensor& it) {
            return it.name == "out" && it.origin.launch == id && it.origin.source == tensor::Source::After;
        });
        selection.selectTensor(static_cast<TensorId>(out - session().tensors.begin()), std::move(cell));
        test::settle();
    }
};

session::SessionPtr attention() {
    static const auto kSession = std::make_shared<const session::Session>(test::attentionLaunch(256));
    return kSession;
}

} // namespace

TEST_CASE("keys step by line, op and iteration, and each step selects its op in the TTGIR") {
    Debugging f(attention());
    CHECK_THAT(f.code(), ContainsSubstring("def attention"));
    f.press("F10", 10);
    CHECK_THAT(f.code(), ContainsSubstring("scores = tl.dot"));
    f.press(".", 2);
    const auto ttgir = analysis::readKernelCode(f.session(), KernelId{0}, {ir::Stage::Ttgir});
    const auto selectedOp = [&] { return ttgir->module.name(ttgir->module.find(f.selection.current().op.value())); };
    CHECK(selectedOp() == "ttng.warp_group_dot");
    CHECK(f.selection.current().iteration == 2);
    CHECK(f.selection.current().program == Dim3{0, 0, 0});
    CHECK(test::child<FootprintCanvas>(f.view).maps().at(0).nameOf(128 * test::kAttentionStride) == "k[128, 0]");
    test::screenshot(f.view, "debugger");

    f.press("Shift+F11", 2);
    CHECK(selectedOp() == "ttg.async_copy_global_to_local");
    CHECK(f.card("tt.load").variable.contents->cells.at(0).real == test::attentionInput(1, 128, 0));
    f.press("]");
    CHECK(f.selection.current().program == Dim3{1, 0, 0});
    CHECK_THAT(f.label("debuggerStatus"), ContainsSubstring("After tt.load at example.py:65, iteration 2."));
    CHECK(f.card("rows").variable.contents->summary == "128 … 255");
    f.press("N");
    CHECK_THAT(f.label("debuggerStatus"), ContainsSubstring("This program has no NaN."));
}

TEST_CASE("the debugger follows an op that another view selects, but runs nothing while it is hidden") {
    Debugging f(attention());
    const auto ttir = analysis::readKernelCode(f.session(), KernelId{0}, {ir::Stage::Ttir});
    std::vector<ir::OpId> dots = ttir->module.allOps();
    std::erase_if(dots, [&](ir::OpId op) { return triton::kindOf(ttir->module, op) != triton::Op::Dot; });
    f.view.hide();
    f.selection.select({KernelId{0}, {}, ttir->refOf(dots.at(1)), 3, Dim3{1, 0, 0}});
    test::settle();
    CHECK(f.view.model().program()->program() == Dim3{0, 0, 0});
    test::show(f.view, 880, 560);
    CHECK_THAT(f.code(), ContainsSubstring("mixed = tl.dot"));
    CHECK_THAT(f.label("debuggerStatus"), ContainsSubstring("iteration 3"));
    CHECK(test::child<QSpinBox>(f.view, "programId0").value() == 1);
}

TEST_CASE("pointing at a name shows its variable, and a click adds it to the session once") {
    Debugging f(attention());
    f.runTo("shrink = ");
    CHECK_THAT(f.code(), ContainsSubstring("shrink = "));
    const QPoint name = f.pointOf("new_top = ");
    QMouseEvent move(QEvent::MouseMove, name, f.source.viewport()->mapToGlobal(name), Qt::NoButton, {}, {});
    QApplication::sendEvent(f.source.viewport(), &move);
    auto& popup = test::child<VariablePopup>(f.source);
    REQUIRE(popup.isVisible());
    CHECK(std::get<draw::Text>(popup.picture().items.front()).text == "new_top");
    test::screenshot(popup, "debugger-popup");

    const std::size_t before = f.session().tensors.size();
    for (int time = 0; time < 2; ++time) {
        test::click(*f.source.viewport(), {static_cast<double>(name.x()), static_cast<double>(name.y())});
    }
    REQUIRE(f.session().tensors.size() == before + 1);
    const tensor::Tensor& added = f.session()[f.selection.current().tensor.value()];
    CHECK(added.name == "new_top@66");
    CHECK(test::valuesOf(added).at(5) == f.card("new_top").variable.contents->cells.at(5).real);
    // Picking one of its cells in Values leaves the debugger where it is.
    f.selection.selectTensor(*f.selection.current().tensor, tensor::Shape{5});
    test::settle();
    CHECK_THAT(f.code(), ContainsSubstring("shrink = "));

    test::child<VariablesCanvas>(f.view).setFocus();
    f.press("Left");
    f.press("Return");
    CHECK(f.session()[f.selection.current().tensor.value()].name == "weights@67");
}

TEST_CASE("a cell's history leads through earlier launches, and a good session shows where they differ") {
    Debugging f("sessions/chain_bug.kdbgsession");
    f.pickOutput(3, {70, 40});
    CHECK_THAT(f.code(), ContainsSubstring("tl.store(out + at, tl.load(x + at) * factor)"));
    CHECK(f.selection.current().program == Dim3{2, 1, 0});
    CHECK_THAT(f.label("historyHeading"), ContainsSubstring("out[70, 40]"));

    auto& history = test::child<QTreeWidget>(f.view, "history");
    const QList<QTreeWidgetItem*> rows = history.findItems("result = tl.where", Qt::MatchStartsWith, 5);
    REQUIRE(rows.size() == 1);
    history.scrollToItem(rows.front());
    test::click(*history.viewport(), {40, static_cast<double>(history.visualItemRect(rows.front()).center().y())});
    CHECK(test::child<QComboBox>(f.view, "debuggedLaunch").currentText() == "squash, launch 2");
    CHECK_THAT(f.code(), ContainsSubstring("result = tl.where"));
    CHECK(f.view.model().picked().index == tensor::Shape{6, 8});
    CHECK(f.selection.current().element == tensor::Shape{70, 40});

    f.view.openGoodSession(test::dataPath("sessions/chain_good.kdbgsession"));
    test::settle();
    f.source.setFocus();
    f.runTo("tl.store(out + at, result)");
    // The bug adds 1 to all of this program's tile.
    const explain::stepping::Contrast contrast = f.card("result").variable.contrast.value();
    CHECK(contrast.differing == 32UL * 32);
    CHECK(contrast.difference->summary == "1 … 1");
    CHECK(f.card("result").thumbnails.size() == 3);
    CHECK_FALSE(f.card("value").variable.contrast.value().differs());
    CHECK(history.findItems("+3", Qt::MatchExactly, 3).size() == 1);
    test::screenshot(f.view, "debugger-against");
    f.press("[");
    f.press("D");
    CHECK_THAT(f.label("debuggerStatus"), ContainsSubstring("No variable of this program is known to differ"));
    f.press("]");
    f.press("D");
    CHECK_THAT(f.label("debuggerStatus"), ContainsSubstring("the first value that differs"));
}

TEST_CASE("with no cell picked, the history is that of the first NaN, and names its cause") {
    Debugging f("explain/masked_row_nan.kdbgsession");
    auto& history = test::child<QTreeWidget>(f.view, "history");
    REQUIRE(history.topLevelItemCount() > 2);
    CHECK(history.topLevelItem(0)->text(0).startsWith("Cause: "));
    test::click(*history.viewport(), {40, 8});
    const std::string cause = f.code();
    f.source.setFocus();
    f.press("N");
    CHECK_THAT(f.label("debuggerStatus"), ContainsSubstring("the program's first NaN"));
    CHECK(f.code() == cause);
    test::screenshot(f.view, "debugger-nan");
}

TEST_CASE("without the Python and the first IR, the debugger steps through the IR that there is") {
    session::Session session = *attention();
    session.sources.clear();
    const auto kept = GENERATE(ir::Stage::Ttir, ir::Stage::Ttgir);
    std::erase_if(session.documents, [&](const session::Document& it) { return it.stage != kept; });
    Debugging f(std::make_shared<const session::Session>(std::move(session)));
    CHECK_THAT(f.label("debuggerNotes"), ContainsSubstring("only optimised IR"));
    f.runTo("math.exp");
    f.press(".");
    CHECK_THAT(f.label("debuggerStatus"), ContainsSubstring("example.py:67, iteration 1"));
    CHECK_THAT(f.code(), ContainsSubstring("math.exp"));
    CHECK(f.card("weights").variable.contents->summary.ends_with("… 1"));
    test::screenshot(f.view, "debugger-ir");
}

TEST_CASE("without arguments, the debugger says how to record them") {
    Debugging f("sessions/tuned.kdbgsession");
    CHECK_THAT(f.label("debuggerNotice"), ContainsSubstring("kdbg check -o"));
    f.view.model().step(explain::stepping::Stride::Line, true);
    CHECK(f.selection.current() == Selection{});
}

} // namespace kdbg::views
