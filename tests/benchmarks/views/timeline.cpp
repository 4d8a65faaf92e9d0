// Saves made-up launches, then opens and draws them in the real view.   Usage: benchmark_timeline [LAUNCHES]

#include "core/analysis/launches/launch_summary.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/session/session_file.h"
#include "tests/support/made_up_session.h"
#include "views/launches/launches_view.h"
#include "views/launches/timeline_widget.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QLineEdit>
#include <fmt/format.h>

#include <sys/resource.h>

namespace {

using namespace kdbg;

/// From the whole run down to a microsecond, at three places.
void timeFrames(views::TimelineWidget& timeline, timeline::TimeRange extent, std::string_view what) {
    std::vector<double> frames;
    QElapsedTimer timer;
    for (const std::int64_t quarter : {1, 2, 3}) {
        const std::int64_t anchor = extent.begin + extent.length() / 4 * quarter;
        for (auto window = extent; window.length() > 1000; window = draw::zoomed(window, anchor, 0.8, extent)) {
            timer.start();
            timeline.fit(window);
            timeline.repaint();
            frames.push_back(static_cast<double>(timer.nsecsElapsed()));
        }
    }
    std::ranges::sort(frames);
    fmt::print("{}, {} frames: median {}, slowest {}\n", what, frames.size(), formatDuration(frames[frames.size() / 2]),
               formatDuration(frames.back()));
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): a benchmark may end that way
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    const std::size_t count = parseNumber<std::size_t>(argc > 1 ? argv[1] : "").value_or(1'000'000);
    const TemporaryDirectory folder;
    session::save(test::madeUpSession(1, count), folder / "s");
    fmt::print("{} launches, {:.1f} bytes each on disk\n", formatCount(count),
               static_cast<double>(std::filesystem::file_size(folder / "s")) / static_cast<double>(count));

    views::SelectionModel selection;
    views::LaunchesView view(selection);
    view.resize(2400, 300);
    view.show();
    QApplication::processEvents();

    QElapsedTimer timer;
    qint64 total = 0;
    const auto lap = [&](std::string_view what) {
        views::BackgroundJob::waitForAll();
        QApplication::processEvents();
        total += timer.elapsed();
        fmt::print("{}: {} ms\n", what, timer.restart());
    };
    timer.start();
    const auto session = std::make_shared<const session::Session>(session::open(folder / "s"));
    lap("read");
    const std::optional<LaunchId> first = analysis::mostTellingLaunch(*session, {*session, {}});
    lap("choose the first launch");
    selection.setSession(session);
    auto& timeline = *view.findChild<views::TimelineWidget*>();
    lap("index, table and first frame");
    const timeline::TimeRange extent = timeline.viewport().window;
    selection.selectLaunch(*first);
    lap("select it");
    fmt::print("open in all: {} ms\n", total);

    timeFrames(timeline, extent, fmt::format("{} pixels wide", timeline.width()));
    timer.restart();
    timeline.mark(extent);
    lap("statistics of all as a range");
    view.findChild<QLineEdit*>()->setText("matmul");
    lap("search");
    timeFrames(timeline, extent, "with both");

    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("peak memory: {:.0f} MB\n", static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
}
