#include "core/analysis/values/tensor_choice.h"
#include "core/base/command_line.h"
#include "core/base/files.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"
#include "tests/views/support/widgets.h"
#include "views/values/heatmap_canvas.h"
#include "views/values/overview_panel.h"
#include "views/values/text_strip.h"
#include "views/values/values_view.h"

#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>
#include <QTableView>
#include <QTest>
#include <QToolButton>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::views {
namespace {

using Catch::Matchers::ContainsSubstring;
using tensor::Shape;

struct Fixture {
    SelectionModel selection;
    ValuesView view{selection};
    ValuesModel& model = view.model();
    HeatmapCanvas& canvas = test::child<HeatmapCanvas>(view);

    explicit Fixture(session::SessionPtr session) {
        selection.setSession(std::move(session));
        test::show(view, 1100, 520);
    }
    explicit Fixture(std::string_view data) : Fixture(test::openSession({test::dataPath(data)})) {}

    std::string strip(const QString& name) { return test::child<TextStrip>(view, name).fullText().toStdString(); }
    void clickCell(const Shape& index) { test::click(canvas, canvas.pointOf(index).value()); }
    void choose(std::string_view pattern) {
        const session::Session& session = model.session();
        selection.selectTensor(analysis::findTensors(session, analysis::tensorsIn(session, {}), pattern).at(0));
        test::settle();
    }
    void press(Qt::Key key) {
        QTest::keyClick(&canvas, key);
        test::settle();
    }
    void push(const QString& button) {
        QTest::mouseClick(&test::child<QToolButton>(view, button), Qt::LeftButton);
        test::settle();
    }
    void enter(const QString& name, const QString& text) {
        auto& entry = test::child<QLineEdit>(view, name);
        entry.selectAll();
        QTest::keyClicks(&entry, text);
        QTest::keyClick(&entry, Qt::Key_Return);
        test::settle();
    }
};

session::SessionPtr sessionOf(std::vector<tensor::Tensor> tensors) {
    auto session = std::make_shared<session::Session>();
    session->tensors = std::move(tensors);
    return session;
}

} // namespace

TEST_CASE("Clicks and keys step through a print's cells, iterations and programs") {
    Fixture window("hopper/prints/f32.log");
    window.clickCell({3, 1});
    CHECK(window.selection.current().element == Shape{3, 1});
    CHECK_THAT(window.strip("readout"), ContainsSubstring("[3, 1]") && ContainsSubstring("0x"));
    window.press(Qt::Key_Right);
    window.press(Qt::Key_Period);
    window.press(Qt::Key_BracketRight);
    CHECK(window.selection.current().element == Shape{3, 2});
    CHECK(window.selection.current().iteration == 1);
    CHECK(window.selection.current().program == Dim3{1, 0, 0});

    auto& tiles = test::child<TilePicker>(window.view);
    test::click(tiles, tiles.pointOf(TensorId{0}).value());
    CHECK(window.selection.current().tensor == TensorId{0});
    window.press(Qt::Key_N);
    CHECK_THAT(window.strip("readout"), ContainsSubstring("nan") || ContainsSubstring("inf"));
    test::screenshot(window.view, "values-prints");

    window.enter("rangeHigh", "0.5");
    CHECK(window.canvas.heatmap().panes[0].scale.high == 0.5);
    window.enter("tileGrid", "4x8");
    CHECK(window.canvas.heatmap().tile == draw::Place{4, 8});
}

TEST_CASE("The arrows keep the pick in sight, and the likeliest reference is offered first") {
    const std::filesystem::path folder = test::sourcePath("resources/examples/block-pointer");
    Fixture window(test::openSession({folder / "out.npy", folder / "inputs.npz", folder / "reference.npy"}));
    window.choose("out");
    CHECK(test::child<QComboBox>(window.view, "reference").itemText(1).startsWith("reference"));
    window.press(Qt::Key_1);
    for (const Qt::Key key : {Qt::Key_Up, Qt::Key_Up, Qt::Key_Left, Qt::Key_Left}) {
        window.press(key);
        CHECK(window.canvas.pointOf(window.model.picked().value()));
    }
}

TEST_CASE("The raw lines can be filtered, and a click on one picks its cell") {
    Fixture window("hopper/prints/f32.log");
    window.push("showLines");
    window.enter("lineFilter", "nan");
    auto& table = test::child<QTableView>(window.view, "lines");
    REQUIRE(table.model()->rowCount() > 0);
    REQUIRE(table.model()->rowCount() < 10);
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualRect(table.model()->index(0, 1)).center());
    test::settle();
    CHECK_THAT(window.strip("readout"), ContainsSubstring("nan"));
}

TEST_CASE("Lost prints are drawn as missing, and the view says so") {
    Fixture window("hopper/prints/overflow.log.gz");
    CHECK(window.canvas.heatmap().panes.at(0).statistics.missing == 736);
    CHECK_THAT(window.strip("notes"), ContainsSubstring("missing"));
    test::screenshot(window.view, "values-missing");
}

TEST_CASE("Bytes can be read another way and sliced, and a misfit gives both numbers") {
    Fixture window(sessionOf({test::makeTensor(tensor::ElementType::U8, {96}, [](auto cell) { return cell; })}));
    window.enter("readAs", "2x3x8xf16");
    CHECK(typeText(window.model.scene()->main().tensor) == "2x3x8xf16");
    test::child<QSpinBox>(window.view, "slice0").setValue(1);
    test::settle();
    CHECK((window.canvas.pointOf({1, 2, 7}) && !window.canvas.pointOf({0, 2, 7})));
    window.enter("readAs", "5x5xf32");
    CHECK_THAT(window.strip("problems"), ContainsSubstring("100") && ContainsSubstring("96"));
}

TEST_CASE("Compare with another session leads to the wrong tile, and from it to the program and the store") {
    Fixture window("sessions/chain_bug.kdbgsession");
    window.choose("squash:out");
    window.model.compareWithFile(test::dataPath("sessions/chain_good.kdbgsession"));
    test::settle();
    REQUIRE(window.canvas.heatmap().panes.size() == 3);
    CHECK_THAT(window.strip("verdict"), ContainsSubstring("1,024 of 12,288") && ContainsSubstring("tile [2, 1]"));

    window.clickCell({70, 40});
    CHECK(window.selection.current().program == Dim3{2, 1, 0});
    CHECK(window.selection.current().op.has_value());
    CHECK(window.selection.current().element == Shape{70, 40});
    CHECK(window.canvas.heatmap().outlined == std::vector<draw::Window>{{64, 32, 96, 64}});
    CHECK_THAT(window.strip("store"), ContainsSubstring("Stored by program (2, 1, 0): tt.store at chain.py:"));
    test::screenshot(window.view, "values-compare");

    window.push("firstMismatch");
    CHECK(window.selection.current().element == Shape{64, 32});
    window.push("worstMismatch");
    CHECK(window.selection.current().element == window.model.scene()->comparison->worst->index);
    window.enter("atol", "2");
    CHECK_THAT(window.strip("verdict"), ContainsSubstring("No mismatch"));

    window.choose("squash:x");
    window.press(Qt::Key_F);
    window.clickCell({0, 0});
    CHECK_THAT(window.strip("store"), ContainsSubstring("No store of this launch"));
    CHECK(window.canvas.heatmap().outlined.empty());
}

TEST_CASE("Comparing with another session covers every launch, whichever tensor is shown") {
    Fixture window("sessions/chain_bug.kdbgsession");
    window.model.compareWithFile(test::dataPath("sessions/chain_good.kdbgsession"));
    test::settle();
    CHECK_THAT(window.strip("verdict"), ContainsSubstring("This tensor: No mismatch"));
    CHECK_THAT(window.strip("runVerdict"), ContainsSubstring("differ, first squash#0:out@after in launch"));
    test::screenshot(window.view, "values-runs");

    window.push("firstDifference");
    CHECK_THAT(window.strip("verdict"), ContainsSubstring("1,024 of 12,288"));
    window.choose("squash:out@before");
    CHECK(window.model.scene()->reference()->tensor.origin.source == tensor::Source::Before);
    window.enter("atol", "1e9");
    CHECK_THAT(window.strip("runVerdict"), ContainsSubstring("No mismatch in"));

    window.model.compareWithFile(test::dataPath("sessions/chain_bug.kdbgsession"));
    test::settle();
    CHECK_THAT(window.strip("runVerdict"), ContainsSubstring("chain_bug") && !ContainsSubstring("counterpart"));
    window.model.setSettings(changed(window.model.settings(), &ValueSettings::reference, std::nullopt));
    window.choose("squash:x");
    CHECK(window.strip("runVerdict").empty());
    CHECK(window.model.scene()->reference() == nullptr);
}

TEST_CASE("A failed check opens as actual against expected") {
    const TemporaryDirectory folder;
    writeFile(folder / "log", "[FAILED] result[0]: differs\n  expected:\n3xi32=1 2 3\n  actual:\n3xi32=1 2 4\n");
    Fixture window(test::openSession({folder / "log"}));
    CHECK(window.model.scene()->main().tensor.name == "result0");
    CHECK_THAT(window.strip("verdict"), ContainsSubstring("1 of 3 cells differs"));
}

TEST_CASE("With no tensors, the view says how to get some") {
    Fixture window(sessionOf({}));
    CHECK_THAT(test::child<QLabel>(window.view, "valuesNotice").text().toStdString(), ContainsSubstring("--snapshot"));
}

TEST_CASE("The suggested command keeps a kernel's name as one word") {
    auto session = std::make_shared<session::Session>();
    const KernelId kernel = session->add(session::Kernel{.name = "it's a; kernel"});
    Fixture window(session);
    window.selection.selectKernel(kernel);
    test::settle();
    const QString notice = test::child<QLabel>(window.view, "valuesNotice").text();
    const auto words = splitCommandLine(notice.mid(notice.indexOf("kdbg capture")).section('\n', 0, 0).toStdString());
    CHECK(words.at(3) == "it's a; kernel");
}

} // namespace kdbg::views
