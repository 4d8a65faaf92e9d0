#include "tests/support/paths.h"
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

TEST_CASE("each page of the profile view shows a recorded Llama") {
    SelectionModel selection;
    selection.setSession(test::openSession({test::dataPath("profiles/llama_decode.kdbgsession.gz")}));
    ProfileView view(selection);
    test::show(view, 1366, 560);
    test::settle();
    CHECK(test::child<ProfileTable>(view, "ops").topLevelItem(0)->text(5) == "aten::mm bf16[1,2048] bf16[2048,5632]");
    CHECK(
        test::child<ProfileTable>(view, "profiledKernels").topLevelItem(0)->text(6).contains("modeling_llama.py:175"));
    auto& pages = test::child<QTabWidget>(view, "profilePages");
    for (const int page : {1, 2}) {
        pages.setCurrentIndex(page);
        test::settle();
        test::screenshot(view, QString("profile-page-%1").arg(page));
    }
    CHECK(test::child<FlameWidget>(view).picture().hits.size() > 50);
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
