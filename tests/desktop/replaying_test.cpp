// From a click in one view to a run on the stand-in driver, and back into the window.

#include "core/ir/module.h"
#include "core/replay/edits.h"
#include "core/session/session_file.h"
#include "core/tensor/cells.h"
#include "tests/desktop/sample_window.h"
#include "tests/support/paths.h"
#include "tests/support/replay_rig.h"
#include "views/common/painting.h"
#include "views/common/watch_dialog.h"
#include "views/ir/code_view.h"
#include "views/schedule/schedule_canvas.h"
#include "views/values/heatmap_canvas.h"
#include "views/values/values_view.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeWidget>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::desktop {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::child;

/// `behaviours` are the stand-in driver's, for each variant in turn.
void useStandIn(const char* behaviours) {
    for (const auto& [name, value] : test::standInEnvironment()) {
        qputenv(name.c_str(), value.c_str());
    }
    qputenv("KDBG_STAND_IN", behaviours);
}

std::filesystem::path saved(const session::Session& session, const TemporaryDirectory& folder) {
    session::save(session, folder / "run.kdbgsession");
    return folder / "run.kdbgsession";
}

void pressReplay(QWidget& dialog, bool onCpu = false) {
    child<QCheckBox>(dialog, "watchOnCpu").setChecked(onCpu);
    auto& button = child<QPushButton>(dialog, "watchReplay");
    REQUIRE(button.isEnabled());
    test::click(button, {5, 5});
}

std::string statusOf(QWidget& window) {
    const auto* status = window.findChild<QLabel*>("watchStatus");
    return status ? status->text().toStdString() : "";
}

} // namespace

TEST_CASE("Watch this value replays the launch, and shows each iteration's reading") {
    const TemporaryDirectory folder;
    SampleWindow f(saved(test::standInLaunch("fp8_blockwise_s3/fp8_blockwise"), folder));
    auto& code = child<views::CodeView>(f.window, "code:ttgir");
    const std::string_view text = code.text()->listing->text();
    const std::size_t offset = text.find("%acc_86 =");
    const auto line = static_cast<std::uint32_t>(std::ranges::count(text.substr(0, offset), '\n') + 1);
    code.revealText(line, "%acc_86");
    test::click(*code.viewport(), views::toPoint(code.positionOf(line, "%acc_86").value()));
    f.press("Ctrl+Shift+W");
    auto& dialog = child<views::WatchDialog>(f.window);
    test::screenshot(dialog, "watch-dialog");

    // Neither a run that fails nor one that records nothing closes the dialog.
    useStandIn("us100 fault");
    pressReplay(dialog);
    CHECK_THAT(statusOf(dialog), ContainsSubstring("illegal memory access"));
    useStandIn("us100 us125");
    pressReplay(dialog);
    CHECK_THAT(statusOf(dialog), ContainsSubstring("never reached acc"));
    CHECK_FALSE(f.window.isWindowModified());

    useStandIn("us100 records");
    pressReplay(dialog);
    INFO(statusOf(f.window));
    const tensor::Tensor reading = f.session()[f.selected().tensor.value()];
    CHECK(reading.name == "acc");
    CHECK(reading.shape == tensor::Shape{128, 128});
    CHECK(tensor::Cells(reading).code(0) == 2);
    CHECK(f.selected().launch == LaunchId{0});
    CHECK(f.selected().op.value().offset == offset);
    auto& heatmap = child<views::HeatmapCanvas>(f.window);
    CHECK(heatmap.isVisible());
    QTest::keyClick(&heatmap, Qt::Key_Period);
    CHECK(f.selected().iteration == 1);

    CHECK(f.window.isWindowModified());
    f.window.activateWindow();
    test::settle();
    f.press("Ctrl+S");
    CHECK(std::ranges::count(session::open(folder / "run.kdbgsession").tensors, "acc", &tensor::Tensor::name) == 2);
}

TEST_CASE("With no GPU, Watch computes the values, and says that they are computed") {
    SampleWindow f(test::dataPath("sessions/format-v1.kdbgsession"));
    const auto outputs = std::ranges::find_if(f.session().tensors, [](const tensor::Tensor& it) {
        return it.name == "c" && it.origin.source == tensor::Source::After;
    });
    const KernelId kernel = *outputs->origin.kernel;
    const auto recordedHash = outputs->data->hash();
    f.window.selection().selectTensor(static_cast<TensorId>(outputs - f.session().tensors.begin()));
    test::settle();
    views::WatchDialog::openFor(f.window.selection(), {kernel}, &f.window);
    test::settle();
    auto& dialog = child<views::WatchDialog>(f.window);
    CHECK(child<QCheckBox>(dialog, "watchOnCpu").isChecked() !=
          (std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/dxg")));
    child<QComboBox>(dialog, "watchValue").setEditText("total");
    test::screenshot(dialog, "watch-on-cpu-dialog");
    pressReplay(dialog, true);
    INFO(statusOf(f.window));

    const tensor::Tensor& first = f.session()[f.selected().tensor.value()];
    CHECK(first.name == "total");
    CHECK_THAT(first.notes.at(0), ContainsSubstring("Computed on the CPU"));
    CHECK(analysis::TensorCatalog(f.session()).seriesOf(*f.selected().tensor).name == "total (computed)");
    CHECK(f.session().tensors.back().data->hash() == recordedHash);
    test::screenshot(f.window, "watch-on-cpu");
}

TEST_CASE("Watch this program watches the program that stored a wrong cell, and keeps the comparison") {
    SampleWindow f(test::dataPath("sessions/stores.kdbgsession"));
    // The kernel `persistent` stores each program's number over the -1 that was there before.
    const TensorId before{5};
    const TensorId after{8};
    f.window.selection().selectTensor(after);
    test::settle();
    views::ValuesModel& model = child<views::ValuesView>(f.window).model();
    model.setSettings(changed(model.settings(), &views::ValueSettings::reference, before));
    f.press("Ctrl+4");
    auto& heatmap = child<views::HeatmapCanvas>(f.window);
    test::click(heatmap, heatmap.pointOf({10, 80}).value());
    const auto program = static_cast<std::uint32_t>(tensor::Cells(f.session()[after]).code(10 * 88 + 80));
    REQUIRE(program != 0);

    f.press("Ctrl+Shift+W");
    auto& dialog = child<views::WatchDialog>(f.window);
    CHECK(child<QLineEdit>(dialog, "watchProgram").text() == QString("%1,0,0").arg(program));
    useStandIn("records records");
    pressReplay(dialog);
    INFO(statusOf(f.window));
    const tensor::Origin origin = f.session()[f.selected().tensor.value()].origin;
    CHECK(origin.source == tensor::Source::Watch);
    CHECK(origin.program == Dim3{program, 0, 0});
    CHECK(origin.launch == f.session()[after].origin.launch);
    CHECK(child<QTreeView>(f.window, "kernelTable").selectionModel()->selectedRows().size() == 1);
    test::screenshot(f.window, "window-watched");

    f.window.selection().goBack();
    test::settle();
    CHECK(f.selected().element == tensor::Shape{10, 80});
    CHECK(model.scene()->comparison);
}

TEST_CASE("an op that is dragged in the schedule is replayed beside the original") {
    const TemporaryDirectory folder;
    SampleWindow f(saved(test::standInLaunch("fp8_blockwise_s3/fp8_blockwise"), folder));
    auto& schedule = child<views::ScheduleCanvas>(f.window);
    const ir::Module module(f.session()[DocumentId{1}].content->readAll());
    const auto pointOf = [&](std::string_view name) {
        std::vector<ir::OpId> ops = module.allOps();
        std::erase_if(ops, [&](ir::OpId op) { return module.name(op) != name; });
        return views::toQRect(schedule.cellOf(module.refOf(ops.back()), 2).value()).center().toPoint();
    };
    const QPoint wait = pointOf("ttng.warp_group_dot_wait") - QPoint(2, 0);
    QTest::mousePress(&schedule, Qt::LeftButton, {}, pointOf("tt.load"));
    QTest::mouseMove(&schedule, wait);
    QTest::mouseRelease(&schedule, Qt::LeftButton, {}, wait);
    test::settle();
    CHECK(f.window.isWindowModified());
    auto& versions = child<QComboBox>(f.window, "replayVersion");
    REQUIRE(versions.isVisible());
    CHECK(versions.currentText().startsWith("edit-1: "));
    CHECK(child<QLabel>(f.window, "replayVerdict").text().startsWith("Safe"));

    useStandIn("us100 us80");
    f.press("Ctrl+5");
    f.press("Ctrl+Return");
    INFO(child<QLabel>(f.window, "replayMessage").text().toStdString());
    auto& table = child<QTreeWidget>(f.window, "replayTable");
    REQUIRE(table.topLevelItemCount() == 2);
    CHECK(table.topLevelItem(1)->text(0) == "edit-1");
    CHECK(table.topLevelItem(1)->text(3) == "1.250");
    test::screenshot(f.window, "window-replayed");

    f.press("Ctrl+S");
    CHECK(replay::editsOf(session::open(folder / "run.kdbgsession"), KernelId{0}).size() == 1);
}

} // namespace kdbg::desktop
