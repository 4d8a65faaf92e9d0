#include "core/base/files.h"
#include "core/instrument/readings.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/views/support/widgets.h"
#include "views/common/painting.h"
#include "views/schedule/measured_canvas.h"
#include "views/schedule/schedule_canvas.h"
#include "views/schedule/schedule_view.h"
#include "views/schedule/variants_canvas.h"

#include <QAction>
#include <QApplication>
#include <QClipboard>
#include <QImage>
#include <QLabel>
#include <QTest>

#include <algorithm>

using namespace kdbg;
using draw::ScheduleHit;

namespace {

struct Window {
    explicit Window(const std::vector<std::filesystem::path>& inputs, int height = 380) {
        selection.setSession(test::openSession(inputs));
        test::show(view, 800, height);
    }

    /// The last op of that name in a file.
    static OpRef lastOp(const std::filesystem::path& path, std::string_view name) {
        const ir::Module module(readFile(path));
        std::vector<ir::OpId> ops = module.allOps();
        std::erase_if(ops, [&](ir::OpId op) { return module.name(op) != name; });
        REQUIRE_FALSE(ops.empty());
        return module.refOf(ops.back());
    }

    const draw::DrawList& picture() const {
        const auto canvases = view.findChildren<views::ScrollingCanvas*>();
        const auto shown = std::ranges::find_if(canvases, &QWidget::isVisible);
        REQUIRE(shown != canvases.end());
        return (*shown)->picture();
    }

    bool says(std::string_view words) const {
        return std::ranges::any_of(picture().items, [&](const draw::Item& item) {
            const auto* text = std::get_if<draw::Text>(&item);
            return text && text->text.find(words) != std::string::npos;
        });
    }

    QPoint pointOf(const OpRef& op, int iteration) const {
        return views::toQRect(canvas.cellOf(op, iteration).value()).center().toPoint();
    }

    void drag(QPoint from, QPoint to) {
        QTest::mousePress(&canvas, Qt::LeftButton, {}, from);
        QTest::mouseMove(&canvas, to);
        test::settle();
    }

    void drop(QPoint at) {
        QTest::mouseRelease(&canvas, Qt::LeftButton, {}, at);
        test::settle();
    }

    std::vector<draw::Hit> hits(ScheduleHit kind) const {
        std::vector<draw::Hit> found = picture().hits;
        std::erase_if(found, [&](const draw::Hit& hit) { return hit.kind != static_cast<int>(kind); });
        return found;
    }

    bool isMarked(const draw::Rect& cell) const {
        return std::ranges::any_of(canvas.picture().items, [&](const draw::Item& item) {
            const auto* box = std::get_if<draw::Box>(&item);
            return box && box->outline.color == draw::Theme::light().accent && box->rect.contains(cell.centre());
        });
    }

    views::SelectionModel selection;
    views::ScheduleView view{selection};
    views::ScheduleCanvas& canvas = test::child<views::ScheduleCanvas>(view);
    views::VariantsCanvas& variants = test::child<views::VariantsCanvas>(view);
};

std::filesystem::path fp8() {
    return test::dataPath("hopper/compiled/fp8_blockwise_s3/fp8_blockwise.ttgir");
}

std::filesystem::path probe(const std::string& name) {
    return test::dataPath("hopper/probes/" + name + ".ttgir");
}

/// Made-up readings of two warps: each trip has a copy wait of 100 cycles, a dot of 200, a dot wait of 600, and a gap.
tensor::Tensor madeUpClocks(std::uint32_t trips) {
    std::vector<std::uint32_t> clocks;
    for (std::uint32_t row = 0; row < 2 * trips; ++row) {
        for (const std::uint32_t cycle : {0U, 100U, 300U, 900U}) {
            clocks.push_back(row / 2 * 1000 + row % 2 * 10 + cycle);
        }
    }
    const std::vector<instrument::Segment> segments{
        {"copy_wait", {Window::lastOp(fp8(), "ttg.async_wait").offset}, 99},
        {"dot", {Window::lastOp(fp8(), "ttng.warp_group_dot").offset}, 102},
        {"dot_wait", {Window::lastOp(fp8(), "ttng.warp_group_dot_wait").offset}, 103}};
    return {.name = "clocks",
            .type = tensor::ElementType::U32,
            .shape = {trips, 2, 4},
            .data = makeBlob(std::string(reinterpret_cast<const char*>(clocks.data()), clocks.size() * 4)),
            .origin = {.source = tensor::Source::Probe, .op = Window::lastOp(fp8(), "scf.for")},
            .properties = {{std::string(instrument::kProbeSegments), instrument::toJson(segments)},
                           {std::string(instrument::kProbeWarps), "0,1"}}};
}

} // namespace

TEST_CASE("a click on a cell selects its op and iteration, and keys step from there") {
    Window window({fp8().parent_path()});
    const OpRef dot = Window::lastOp(fp8(), "ttng.warp_group_dot");
    test::click(window.canvas, window.canvas.cellOf(dot, 2).value().centre());
    CHECK(window.selection.current().op == dot);
    CHECK(window.selection.current().iteration == 2);
    test::screenshot(window.view, "schedule-selected");

    QTest::keyClick(&window.canvas, Qt::Key_Comma);
    CHECK(window.selection.current().iteration == 1);
    QTest::keyClick(&window.canvas, Qt::Key_BracketRight);
    CHECK(window.selection.current().op != dot);
    QTest::keyClick(&window.canvas, Qt::Key_Escape);
    CHECK_FALSE(window.selection.current().op);
}

TEST_CASE("an op that is selected elsewhere is marked, in its iteration or in all") {
    Window window({fp8()});
    const OpRef copy = Window::lastOp(fp8(), "ttg.async_copy_global_to_local");
    CHECK_FALSE(window.isMarked(window.canvas.cellOf(copy, 2).value()));
    window.selection.selectOp(copy, 3);
    CHECK(window.isMarked(window.canvas.cellOf(copy, 3).value()));
    CHECK_FALSE(window.isMarked(window.canvas.cellOf(copy, 2).value()));
    window.selection.selectOp(copy);
    CHECK(window.isMarked(window.canvas.cellOf(copy, 2).value()));
}

TEST_CASE("zooming keeps the selected cell reachable, and index ops appear on request") {
    Window window({fp8()});
    const OpRef dot = Window::lastOp(fp8(), "ttng.warp_group_dot");
    const double before = window.canvas.cellOf(dot, 0).value().width;
    QTest::keyClicks(&window.canvas, "wwwwww");
    CHECK(window.canvas.cellOf(dot, 0).value().width > 3 * before);
    window.selection.selectOp(dot, 0);
    CHECK(window.canvas.rect().contains(views::toQRect(window.canvas.cellOf(dot, 0).value()).toRect()));

    const OpRef select = Window::lastOp(fp8(), "arith.select");
    CHECK_FALSE(window.canvas.cellOf(select));
    test::child<QAction>(window.view, "scheduleIndexOps").trigger();
    CHECK(window.canvas.cellOf(select));
}

TEST_CASE("a click on a hazard selects the op that it strikes, and its words can be copied") {
    const std::filesystem::path path = test::dataPath("hopper/edits/fp8_s3.copy_wait_plus1.ttgir");
    Window window({path}, 560);
    test::screenshot(window.view, "schedule-hazard");
    test::click(window.canvas, window.hits(ScheduleHit::Hazard).at(0).rect.centre());
    CHECK(window.selection.current().op == Window::lastOp(path, "ttng.warp_group_dot"));
    QTest::keySequence(&window.canvas, QKeySequence::Copy);
    CHECK(QApplication::clipboard()->text().contains("num = 3 to 2"));
}

TEST_CASE("the keyboard alone reaches each op and each hazard") {
    const std::filesystem::path path = test::dataPath("hopper/edits/matmul_s3.dot_wait_plus1.ttgir");
    Window window({path});
    QTest::keyClick(&window.canvas, Qt::Key_Right);
    const std::optional<OpRef> first = window.selection.current().op;
    CHECK(window.selection.current().iteration == 0);
    QTest::keyClick(&window.canvas, Qt::Key_Right);
    CHECK(window.selection.current().op != first);
    QTest::keyClick(&window.canvas, Qt::Key_Left);
    CHECK(window.selection.current().op == first);
    QTest::keyClicks(&window.canvas, "hh");
    CHECK(window.selection.current().op == Window::lastOp(path, "ttg.async_copy_global_to_local"));
}

TEST_CASE("dragging the loads under the dot is checked on the way, and makes an edit that Back leaves again") {
    Window window({fp8().parent_path()});
    const OpRef load = Window::lastOp(fp8(), "tt.load");
    const QPoint wait = window.pointOf(Window::lastOp(fp8(), "ttng.warp_group_dot_wait"), 2) - QPoint(2, 0);
    window.drag(window.pointOf(load, 2), wait);
    CHECK(window.says("Safe pipeline: "));
    test::screenshot(window.view, "schedule-drag");
    window.drop(wait);

    const session::Document& edit = window.selection.session()->documents.back();
    REQUIRE(window.selection.current().op.value().document == edit.content->hash());
    const std::string text(edit.content->readAll().view());
    CHECK(text.rfind("tt.load") < text.find("ttng.warp_group_dot_wait"));
    CHECK(text.find("tt.load") > text.find("ttng.warp_group_dot "));
    CHECK(window.says("Your edit: "));

    window.selection.goBack();
    test::settle();
    CHECK(window.selection.current().op == load);
    CHECK_FALSE(window.says("Your edit: "));
}

TEST_CASE("a move that makes a race is drawn with its hazard, and Esc gives a drag up") {
    const std::filesystem::path path = test::dataPath("hopper/edits/matmul_s3.original.ttgir");
    Window window({path});
    const QPoint copy = window.pointOf(Window::lastOp(path, "ttg.async_copy_global_to_local"), 3);
    const QPoint dot = window.pointOf(Window::lastOp(path, "ttng.warp_group_dot"), 1) - QPoint(2, 0);
    window.drag(copy, dot);
    CHECK(window.says("A hazard: "));
    QTest::keyClick(&window.canvas, Qt::Key_Escape);
    window.drop(dot);
    CHECK(window.selection.session()->documents.size() == 1);

    // Past the other copy, and then past the wait that frees its slot.
    for (int step = 0; step < 2; ++step) {
        CHECK(window.hits(ScheduleHit::Hazard).empty());
        QTest::keyClick(&window.canvas, Qt::Key_Left, Qt::ShiftModifier);
        test::settle();
    }
    CHECK(window.selection.session()->documents.size() == 3);
    CHECK_FALSE(window.hits(ScheduleHit::Hazard).empty());
    test::screenshot(window.view, "schedule-edited");
}

TEST_CASE("readings of clock probes appear above the chart, and open into each warp and trip") {
    Window window({fp8()});
    CHECK_FALSE(test::child<QAction>(window.view, "scheduleMeasured").isEnabled());
    auto session = std::make_shared<session::Session>(*window.selection.session());
    session->add(madeUpClocks(50'000));
    window.selection.extendSession(session);
    test::settle();
    CHECK(window.says("dot wait 600"));
    test::click(window.canvas, window.hits(ScheduleHit::Measured).at(0).rect.centre());
    CHECK(window.says("the dot wait on line 103"));
    CHECK(window.picture().items.size() < 1000);

    // The chart's iterations and these are one selection.
    auto& measured = test::child<views::MeasuredCanvas>(window.view);
    const OpRef wait = Window::lastOp(fp8(), "ttng.warp_group_dot_wait");
    window.selection.selectOp(wait, 40'000);
    REQUIRE(window.says("dot wait 40000"));
    const std::vector<draw::Hit> readings = window.hits(ScheduleHit::Reading);
    const auto next = std::ranges::find(readings, (40'001U * 2 + 1) * 3 + 1, &draw::Hit::id);
    REQUIRE(next != readings.end());
    test::click(measured, next->rect.centre());
    CHECK(window.selection.current().op == Window::lastOp(fp8(), "ttng.warp_group_dot"));
    CHECK(window.selection.current().iteration == 40'001);
    QTest::keyClick(&measured, Qt::Key_Right);
    CHECK(window.selection.current().op == wait);
    test::screenshot(window.view, "schedule-measured");
}

TEST_CASE("kernels that were recorded from TTGIR open side by side, with their times") {
    Window window({test::sourcePath("resources/examples/fp8-schedules/recorded.kdbgsession")}, 790);
    REQUIRE(window.hits(ScheduleHit::Variant).size() == 5);
    CHECK(window.says("132 µs"));
    test::screenshot(window.view, "schedule-five");
    QTest::keyClick(&window.variants, Qt::Key_Right);
    QTest::keyClick(&window.variants, Qt::Key_Return);
    test::settle();
    CHECK(window.says("steady state"));
}

TEST_CASE("several loose files open side by side, and a variant opens into its own chart") {
    Window window({probe("original"), probe("scale_loads_first"), probe("scale_loads_and_copies_under_dot")}, 480);
    REQUIRE(window.hits(ScheduleHit::Variant).size() == 3);
    test::screenshot(window.view, "schedule-variants");

    const OpRef dot = Window::lastOp(probe("scale_loads_first"), "ttng.warp_group_dot");
    test::click(window.variants, window.variants.cellOf(dot).value().centre());
    CHECK(window.selection.current().op == dot);
    REQUIRE(window.hits(ScheduleHit::Variant).size() == 3);

    test::child<QAction>(window.view, "scheduleCompare").trigger();
    test::settle();
    CHECK(window.hits(ScheduleHit::Variant).empty());
    CHECK(window.canvas.cellOf(dot, 1));
}

TEST_CASE("five hand-pipelined variants fit side by side, each with a difference to read") {
    std::vector<std::filesystem::path> files;
    for (const std::string name : {"prior-to-swp", "computation-pipeline", "manual-fix-on-top-of-comp-swp",
                                   "manual-decomp-prior-to-swp", "manual-decomp-and-swp"}) {
        files.push_back(test::corpusPath("triton/" + name + ".ttgir"));
    }
    const Window window(files);
    REQUIRE(window.hits(ScheduleHit::Variant).size() == 5);
    CHECK(window.variants.picture().size.width <= window.variants.width());
    CHECK(window.hits(ScheduleHit::Difference).size() >= 4);
}

TEST_CASE("the view follows the selected kernel, and says when there is nothing to draw") {
    Window window({fp8().parent_path(), test::dataPath("hopper/compiled/matmul_s3/matmul.ptx")});
    const auto& kernels = window.selection.session()->kernels;
    auto& notice = test::child<QLabel>(window.view, "scheduleNotice");
    CHECK_FALSE(notice.isVisible());
    window.selection.selectKernel(
        static_cast<KernelId>(std::ranges::find(kernels, "matmul", &session::Kernel::name) - kernels.begin()));
    test::settle();
    CHECK(notice.isVisible());
    CHECK(notice.text().startsWith("There is no TTGIR for matmul"));
}

TEST_CASE("exports hold the whole picture, whatever is scrolled out of sight") {
    const Window window({fp8()}, 150);
    const TemporaryDirectory folder;
    views::savePicture(window.canvas.wholePicture(), folder / "a.svg");
    views::savePicture(window.canvas.wholePicture(), folder / "a.png");
    CHECK(readFile(folder / "a.svg").view().find("%partial_39") != std::string_view::npos);
    CHECK(QImage(QString::fromStdString(folder / "a.png")).height() > 600);
}
