#include "tests/desktop/sample_window.h"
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
    const auto& source = test::child<views::SourcePane>(window);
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

} // namespace kdbg::desktop
