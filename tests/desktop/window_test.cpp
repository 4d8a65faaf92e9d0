#include "core/base/text.h"
#include "core/ir/module.h"
#include "tests/desktop/sample_window.h"
#include "tests/support/paths.h"
#include "views/ir/code_view.h"
#include "views/launches/timeline_widget.h"
#include "views/schedule/schedule_canvas.h"
#include "views/values/heatmap_canvas.h"
#include "views/values/overview_panel.h"

#include <QDropEvent>
#include <QLabel>
#include <QMenu>
#include <QMimeData>
#include <QSignalSpy>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::desktop {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Fixture : SampleWindow {
    views::CodeView& code(const QString& stage) { return test::child<views::CodeView>(window, "code:" + stage); }
    views::ScheduleCanvas& schedule() { return test::child<views::ScheduleCanvas>(window); }
    views::HeatmapCanvas& heatmap() { return test::child<views::HeatmapCanvas>(window, "heatmap"); }

    void clickLaunchOf(std::string_view kernel) {
        auto& timeline = test::child<views::TimelineWidget>(window);
        const auto launches = session().launches.all();
        const auto launch = std::ranges::find_if(launches, [&](const timeline::Launch& each) {
            const std::optional<KernelId> launched = session().launches.setupOf(each).kernel;
            return launched && session()[*launched].name == kernel;
        });
        REQUIRE((launch != launches.end()));
        timeline.fit({launch->start - launch->duration, launch->end() + launch->duration});
        const auto& hits = timeline.picture().hits;
        const auto hit = std::ranges::find_if(hits, [&](const draw::Hit& each) {
            return each.kind == static_cast<int>(draw::TimelineHit::Launch) &&
                   std::cmp_equal(each.id, launch - launches.begin());
        });
        REQUIRE((hit != hits.end()));
        test::click(timeline, hit->rect.centre());
        REQUIRE(session()[selected().kernel.value()].name == kernel);
    }

    Bytes ttgir() {
        return session()[session().documentOf(*selected().kernel, ir::Stage::Ttgir).value()].content->readAll();
    }

    Bytes source() {
        const auto example =
            std::ranges::find_if(session().sources, [](auto& each) { return each.first.ends_with("example.py"); });
        return example->second->readAll();
    }

    OpRef lastOp(std::string_view name) {
        const ir::Module module(ttgir());
        std::vector<ir::OpId> ops = module.allOps();
        std::erase_if(ops, [&](ir::OpId op) { return module.name(op) != name; });
        REQUIRE_FALSE(ops.empty());
        return module.refOf(ops.back());
    }

    /// Whether the picture outlines the cell in the selection's colour.
    bool isMarked(const draw::Rect& cell) {
        return std::ranges::any_of(schedule().picture().items, [&](const draw::Item& item) {
            const auto* box = std::get_if<draw::Box>(&item);
            return box && box->outline.color == draw::Theme::light().accent && box->rect.contains(cell.centre());
        });
    }
};

std::string lineOf(const Bytes& text, std::uint32_t number) {
    std::string_view rest = text.view();
    for (; number > 1; --number) {
        takeLine(rest);
    }
    return std::string(takeLine(rest));
}

} // namespace

TEST_CASE("the sample opens with every view filled, and says that it is a recording") {
    Fixture f;
    CHECK_THAT(test::child<QLabel>(f.window, "notices").text().toStdString(),
               ContainsSubstring("recorded on an NVIDIA"));
    CHECK(f.selected().launch);
    CHECK(f.code("ttgir").isVisible());
    CHECK(f.schedule().isVisible());
    CHECK(f.heatmap().isVisible());

    // The README's picture.
    const OpRef dot = f.lastOp("ttng.warp_group_dot");
    test::click(f.schedule(), f.schedule().cellOf(dot, 2).value().centre());
    CHECK(f.session()[f.selected().tensor.value()].origin.iteration == 2);
    test::screenshot(f.window, "window");
}

TEST_CASE("a launch fills the IR and the schedule, and a cell there selects its op and source line") {
    Fixture f;
    f.clickLaunchOf("fp8_blockwise_matmul");
    const OpRef dot = f.lastOp("ttng.warp_group_dot");
    test::click(f.schedule(), f.schedule().cellOf(dot, 1).value().centre());
    CHECK(f.selected().op == dot);
    CHECK(f.selected().iteration == 1);
    CHECK_THAT(lineOf(f.ttgir(), f.code("ttgir").currentLine()), ContainsSubstring("= ttng.warp_group_dot "));
    REQUIRE(f.code("source").marks().size() == 1);
    CHECK_THAT(lineOf(f.source(), f.code("source").marks().front().line), ContainsSubstring("partial = tl.dot("));
    test::screenshot(f.window, "window-matmul");

    f.clickLaunchOf("attention");
    CHECK_FALSE(f.schedule().cellOf(dot));
    CHECK(f.schedule().cellOf(f.lastOp("ttng.warp_group_dot")));
}

TEST_CASE("a printed tile, its schedule cell and its op select each other") {
    Fixture f;
    f.clickLaunchOf("print_attention_weights");
    const OpRef print = f.lastOp("tt.print");
    const auto tileOf = [&](std::uint32_t program, std::int64_t iteration) {
        const auto found = std::ranges::find_if(f.session().tensors, [&](const tensor::Tensor& each) {
            return each.origin.op == print && each.origin.program == Dim3{program, 0, 0} &&
                   each.origin.iteration == iteration;
        });
        REQUIRE((found != f.session().tensors.end()));
        return static_cast<TensorId>(found - f.session().tensors.begin());
    };

    auto& tiles = test::child<views::TilePicker>(f.window, "tiles");
    test::click(tiles, tiles.pointOf(tileOf(1, 2)).value());
    CHECK(f.selected().op == print);
    CHECK(f.isMarked(f.schedule().cellOf(print, 2).value()));
    const std::uint32_t printLine = f.code("ttgir").currentLine();
    CHECK_THAT(lineOf(f.ttgir(), printLine), ContainsSubstring("tt.print"));

    test::click(f.schedule(), f.schedule().cellOf(print, 1).value().centre());
    CHECK(f.selected().tensor == tileOf(1, 1));
    test::click(f.heatmap(), f.heatmap().pointOf({3, 5}).value());
    CHECK(f.selected().element == tensor::Shape{3, 5});
    test::screenshot(f.window, "window-print");

    f.clickLaunchOf("quantise");
    CHECK_FALSE(f.selected().tensor);
    f.clickLaunchOf("print_attention_weights");
    f.code("ttgir").revealText(printLine, "tt.print");
    const QPoint word = f.code("ttgir").positionOf(printLine, "tt.print").value();
    test::click(*f.code("ttgir").viewport(), {static_cast<double>(word.x()), static_cast<double>(word.y())});
    CHECK(f.selected().op == print);
    CHECK(f.session()[f.selected().tensor.value()].origin.op == print);
    CHECK(f.isMarked(f.schedule().cellOf(print, static_cast<int>(f.selected().iteration.value())).value()));
}

TEST_CASE("a dropped file replaces the session, and a bad one leaves it") {
    Fixture f;
    const QSignalSpy failed(&f.window, &MainWindow::failed);
    const auto drop = [&](const std::filesystem::path& path) {
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(QString::fromStdString(path))});
        QDragEnterEvent enter({5, 5}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent release({5, 5}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QCoreApplication::sendEvent(&f.window, &enter);
        QCoreApplication::sendEvent(&f.window, &release);
        test::settle();
    };
    drop(test::sourcePath("missing.kdbgsession"));
    CHECK(failed.size() == 1);
    CHECK(f.session().launches.size() > 0);

    drop(test::dataPath("hopper/prints/f32.npy"));
    CHECK(f.session().tensors.size() == 1);
    CHECK(f.heatmap().isVisible());
    CHECK_FALSE(f.schedule().isVisible());
}

TEST_CASE("Esc cancels loading, and what was open stays") {
    Fixture f;
    f.press("Ctrl+1");
    const session::SessionPtr before = f.window.selection().session();
    f.window.open({{test::dataPath("hopper/prints/f32.npy")}});
    f.press("Esc");
    CHECK(f.window.selection().session() == before);
}

TEST_CASE("an argmax's rows are classed in words") {
    SampleWindow f(test::sourcePath("resources/examples/argmax/argmax.kdbgsession"));
    std::vector<std::string> verdicts;
    for (const draw::Item& item : test::child<views::HeatmapCanvas>(f.window).picture().items) {
        if (const auto* text = std::get_if<draw::Text>(&item);
            text && text->monospace && std::isalpha(text->text[0]) != 0) {
            verdicts.push_back(text->text);
        }
    }
    CHECK(verdicts == std::vector<std::string>{"right", "tie", "wrong", "right"});
}

TEST_CASE("every example opens") {
    MainWindow window;
    test::show(window, 1366, 768);
    const QSignalSpy failed(&window, &MainWindow::failed);
    for (QAction* example : test::child<QMenu>(window, "examples").actions()) {
        INFO(example->text().toStdString());
        const session::SessionPtr before = window.selection().session();
        example->trigger();
        test::settle();
        CHECK(window.selection().session() != before);
        CHECK(window.size() == QSize(1366, 768));
    }
    CHECK(failed.isEmpty());
}

} // namespace kdbg::desktop
