#include "core/base/files.h"
#include "tests/desktop/sample_window.h"
#include "tests/support/attention_launch.h"
#include "tests/support/paths.h"
#include "views/common/footprint_canvas.h"
#include "views/debugger/debugger_view.h"
#include "views/debugger/source_pane.h"
#include "views/findings/findings_view.h"
#include "views/values/heatmap_canvas.h"
#include "views/values/values_view.h"

#include <QTextBlock>
#include <QToolButton>
#include <QTreeWidget>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::desktop {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string debuggedLineIn(MainWindow& window) {
    auto& source = test::child<views::SourcePane>(window);
    return source.blockOf(source.currentLine()).text().simplified().toStdString();
}

} // namespace

TEST_CASE("one click opens the program that wrote a cell, and a variable opens in Values") {
    SampleWindow f(test::dataPath("sessions/chain_bug.kdbgsession"));
    auto& values = test::child<views::ValuesView>(f.window);
    auto& heatmap = test::child<views::HeatmapCanvas>(values);
    test::click(heatmap, heatmap.pointOf({70, 40}).value());
    test::click(test::child<QToolButton>(values, "debugCell"), {5, 5});
    auto& debugger = test::child<views::DebuggerView>(f.window);
    REQUIRE(debugger.isVisible());
    CHECK(debugger.model().program()->program() == Dim3{2, 1, 0});
    CHECK_THAT(debuggedLineIn(f.window), ContainsSubstring("tl.store"));

    debugger.model().selectVariable(debugger.model().shown()->sheet.cards.at(1).variable, std::nullopt);
    test::settle();
    CHECK(values.model().scene()->main().tensor.name == "at@22");
    CHECK(values.model().scene()->main().layer.cells.value(0) == 64 * 96 + 32);
    CHECK_FALSE(f.window.isWindowModified());
}

TEST_CASE("a finding selects its program, draws its access, and opens in the Debugger") {
    // The launch is given an output with 56 rows too few.
    session::Session session = test::attentionLaunch(256);
    session.tensors.at(3).shape[0] = 200;
    const TemporaryDirectory folder;
    session::save(session, folder / "short.kdbgsession");
    SampleWindow f(folder / "short.kdbgsession");
    f.press("Ctrl+6");
    auto& findings = test::child<views::FindingsView>(f.window);
    auto& list = test::child<QTreeWidget>(findings);
    REQUIRE_THAT(list.topLevelItem(0)->text(2).toStdString(), ContainsSubstring("outside 'out'"));
    test::click(*list.viewport(), {20, 8});
    CHECK(f.selected().program == Dim3{1, 0, 0});
    CHECK(f.selected().op.has_value());
    const draw::FootprintMap map = test::child<views::FootprintCanvas>(findings).maps().at(0);
    CHECK(map.counts[indexOf(draw::FootprintMap::Use::Offending)] == 56UL * 64);
    CHECK(map.counts[indexOf(draw::FootprintMap::Use::Fine)] == 72UL * 64);
    CHECK(map.first == 200 * test::kAttentionStride);

    test::click(test::child<QToolButton>(findings, "debugFinding"), {5, 5});
    auto& debugger = test::child<views::DebuggerView>(f.window);
    CHECK_THAT(debuggedLineIn(f.window), ContainsSubstring("tl.store"));
    CHECK(test::child<views::FootprintCanvas>(debugger).maps().at(0).counts == map.counts);
    CHECK(test::child<views::SourcePane>(debugger).hasFocus());
}

} // namespace kdbg::desktop
