#include "tests/support/paths.h"
#include "tests/views/support/widgets.h"
#include "views/common/watch_dialog.h"
#include "views/windows/window_canvas.h"
#include "views/windows/windows_view.h"

#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTest>

#include <algorithm>

namespace kdbg::test {
namespace {

std::filesystem::path example(const char* name) {
    return sourcePath("resources/examples/block-pointer") / name;
}

struct Window {
    explicit Window(const std::vector<std::filesystem::path>& inputs) {
        selection.setSession(openSession(inputs));
        show(view, 800, 380);
    }

    void type(const QString& input, const QString& text) {
        auto& entry = child<QLineEdit>(view, "input:" + input);
        entry.selectAll();
        QTest::keyClicks(&entry, text + '\r');
        settle();
    }

    std::string offsets() const {
        return instrument::listText(canvas.scene().track->path.steps[canvas.scene().step].window.offsets);
    }

    std::ptrdiff_t hatchedBoxes() const {
        return std::ranges::count_if(canvas.picture().items, [](const draw::Item& item) {
            return std::holds_alternative<draw::Box>(item) && std::get<draw::Box>(item).hatch.alpha > 0;
        });
    }

    void clickHit(draw::WindowHit kind, std::uint64_t id) {
        const std::vector<draw::Hit> hits = canvas.picture().hits;
        const auto hit =
            std::ranges::find_if(hits, [&](const draw::Hit& it) { return it.kind == kind && it.id == id; });
        REQUIRE(hit != hits.end());
        click(canvas, hit->rect.centre());
    }

    TensorId tile(std::string_view name, std::int64_t iteration) const {
        const std::vector<tensor::Tensor>& tensors = selection.session()->tensors;
        const auto found = std::ranges::find_if(
            tensors, [&](const tensor::Tensor& it) { return it.name == name && it.origin.iteration == iteration; });
        REQUIRE(found != tensors.end());
        return static_cast<TensorId>(found - tensors.begin());
    }

    views::SelectionModel selection;
    views::WindowsView view{selection};
    views::WindowCanvas& canvas = child<views::WindowCanvas>(view);
};

} // namespace

TEST_CASE("A loose kernel's window is followed for the program and the arguments that the user types") {
    Window window({example("attention.source")});
    auto& accesses = child<QComboBox>(window.view, "windowsAccess");
    CHECK(accesses.findText("out of bounds", Qt::MatchContains) == -1);
    window.type("tokens", "128");
    window.type("program", "3");
    CHECK(window.selection.current().program == Dim3{3, 0, 0});
    CHECK(window.offsets() == "[96, 0]");

    window.canvas.setFocus();
    QTest::keyClicks(&window.canvas, "].");
    settle();
    CHECK(accesses.currentText().startsWith("keys"));
    CHECK(window.offsets() == "[32, 0]");
    CHECK(window.selection.current().iteration == 1);
    CHECK(window.hatchedBoxes() == 1);

    QTest::keySequence(&window.canvas, QKeySequence::Copy);
    CHECK(QApplication::clipboard()->text().contains("2\tk\t\"[64, 128]\"\t\"[1, 64]\"\t\"[64, 0]\"\t2048\n"));
    window.type("tokens", "many");
    CHECK(child<QLabel>(window.view, "windowsNotes").text().contains("not a whole number"));
}

TEST_CASE("With the tensor open, a click on the tile gives its values to the other views") {
    Window window({example("attention.source"), example("inputs.npz")});
    CHECK(window.offsets() == "[32, 0]");
    screenshot(window.view, "window-from-ir");
    window.clickHit(draw::WindowTile, 1);
    const tensor::Tensor& tile = (*window.selection.session())[window.selection.current().tensor.value()];
    CHECK(tile.shape == tensor::Shape{64, 32});
    CHECK(tile.origin.iteration == 1);
    CHECK(window.offsets() == "[32, 0]");

    // The values step along, and each tile is added once.
    const std::size_t tensors = window.selection.session()->tensors.size();
    for (const auto& [key, iteration] : {std::pair('.', 2), std::pair(',', 1), std::pair('.', 2)}) {
        QTest::keyClick(&window.canvas, key);
        settle();
        CHECK((*window.selection.session())[window.selection.current().tensor.value()].origin.iteration == iteration);
    }
    CHECK(window.selection.session()->tensors.size() == tensors + 1);
}

TEST_CASE("A recorded tile and its window select each other") {
    Window window({dataPath("sessions/watched_awkward.kdbgsession")});
    window.selection.selectTensor(window.tile("block", 2));
    settle();
    CHECK(window.offsets() == "[0, 32]");
    screenshot(window.view, "window-recorded");
    window.clickHit(draw::WindowOfStep, 0);
    CHECK(window.selection.current().tensor == window.tile("block", 0));

    window.selection.selectTensor(window.tile("got", 0));
    settle();
    CHECK(child<QLabel>(window.view, "windowsNotice").isVisible());
}

TEST_CASE("Without a snapshot, the watch dialog gives the command that records the selected value") {
    Window window({dataPath("sessions/watched_awkward.kdbgsession")});
    window.selection.selectTensor(window.tile("got", 0));
    views::Selection selection = window.selection.current();
    selection.program = {4, 1, 0};
    window.selection.select(selection);
    views::WatchDialog dialog(window.selection, {*selection.kernel, selection.op}, nullptr);
    show(dialog, 600, 200);
    screenshot(dialog, "watch-dialog");
    CHECK(child<QLineEdit>(dialog, "watchCommand").text().contains("--watch ragged:got --programs 4,1,0 -- "));
    CHECK(child<QComboBox>(dialog, "watchValue").findText("total") >= 0);
    CHECK_FALSE(child<QPushButton>(dialog, "watchReplay").isEnabled());
}

} // namespace kdbg::test
