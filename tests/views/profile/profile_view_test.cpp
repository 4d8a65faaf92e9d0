#include "tests/support/simulated_program.h"
#include "tests/views/support/widgets.h"
#include "views/profile/flame_widget.h"
#include "views/profile/profile_table.h"
#include "views/profile/profile_view.h"

#include <QComboBox>
#include <QTabWidget>
#include <QTextBrowser>

namespace kdbg::views {
namespace {

session::SessionPtr waitingLoop() {
    test::SimulatedProgram program;
    for (int step = 0; step < 50; ++step) {
        program.work(5, 2000, "<b>data</b>.py");
        program.launch({"aten::mm", 10, 300, "model.0.up"});
        program.launch({"<i>mine</i>", 11, 100, "model.0.act"});
    }
    return std::make_shared<session::Session>(program.finish());
}

} // namespace

TEST_CASE("the profile view ranks ops, regroups them, and leads to their launches") {
    SelectionModel selection;
    ProfileView view(selection);
    test::show(view, 1366, 500);
    selection.setSession(waitingLoop());
    test::settle();
    auto& ops = test::child<ProfileTable>(view, "ops");
    REQUIRE(ops.topLevelItemCount() == 2);
    CHECK(ops.topLevelItem(0)->text(0) == "75%");
    CHECK(ops.topLevelItem(1)->text(5) == "<i>mine</i>");
    ops.chooseRow(1);
    CHECK((*selection.session())[*selection.current().kernel].name == "<i>mine</i>");

    test::child<QComboBox>(view, "groupBy").setCurrentIndex(1);
    test::settle();
    CHECK(ops.topLevelItem(0)->text(5) == "model.0.up");

    test::child<QTabWidget>(view, "profilePages").setCurrentIndex(1);
    test::settle();
    auto& flame = test::child<FlameWidget>(view);
    const std::size_t boxes = flame.picture().hits.size();
    test::click(flame, {flame.width() * 0.9, 28});
    CHECK(flame.picture().hits.size() < boxes);
    CHECK((*selection.session())[*selection.current().kernel].name == "aten::mm");
}

TEST_CASE("a finding in the profile view leads to its idle time") {
    SelectionModel selection;
    selection.setSession(waitingLoop());
    ProfileView view(selection);
    test::show(view, 1366, 500);
    test::settle();
    auto& summary = test::child<QTextBrowser>(view, "profileSummary");
    CHECK(summary.toPlainText().contains("train.py:5 warning"));
    emit summary.anchorClicked(QUrl("0"));
    auto& idle = test::child<ProfileTable>(view, "idle");
    CHECK(idle.isVisible());
    CHECK(idle.currentItem()->text(3) == "work on the host");
    CHECK(selection.current().launch);

    selection.setSession(std::make_shared<session::Session>());
    test::settle();
    CHECK(idle.topLevelItemCount() == 0);
    CHECK(summary.toPlainText().contains("nothing to profile"));
}

} // namespace kdbg::views
