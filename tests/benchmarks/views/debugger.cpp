// Steps the Debugger view through one program of attention.   Usage: benchmark_debugger [KEYS]

#include "core/base/text.h"
#include "tests/support/attention_launch.h"
#include "views/common/style.h"
#include "views/debugger/debugger_view.h"

#include <QApplication>
#include <QElapsedTimer>
#include <fmt/format.h>

#include <ctime>

namespace {

using namespace kdbg;
using explain::stepping::Stride;

struct Times {
    std::vector<double> elapsed;
    /// Of all threads.
    std::vector<double> processor;
};

/// From the command until the view has painted the new variables and footprints.
void timeUntilDrawn(views::DebuggerView& view, Times& times, const std::function<void()>& command) {
    const auto before = view.model().shown();
    const std::clock_t start = std::clock();
    QElapsedTimer timer;
    timer.start();
    command();
    while (!view.model().shown() || view.model().shown() == before) {
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }
    view.repaint();
    times.elapsed.push_back(static_cast<double>(timer.nsecsElapsed()) / 1e6);
    times.processor.push_back(1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

void timeCommand(views::DebuggerView& view, std::string_view title, int count,
                 const std::function<void(int)>& command) {
    Times times;
    for (int turn = 0; turn < count; ++turn) {
        timeUntilDrawn(view, times, [&] { command(turn); });
    }
    std::ranges::sort(times.elapsed);
    std::ranges::sort(times.processor);
    fmt::print("{:28} median {:6.1f} ms, slowest {:6.1f} ms; processor time {:6.1f} and {:6.1f} ms\n", title,
               times.elapsed[times.elapsed.size() / 2], times.elapsed.back(),
               times.processor[times.processor.size() / 2], times.processor.back());
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): a benchmark may end that way
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    views::applyTheme(draw::Theme::light());
    const std::int64_t keys =
        std::max<std::int64_t>(parseNumber<std::int64_t>(argc > 1 ? argv[1] : "").value_or(4096), 2048);
    const auto session = std::make_shared<const session::Session>(test::attentionLaunch(keys));
    views::SelectionModel selection;
    views::DebuggerView view(selection);
    views::DebuggerModel& model = view.model();
    view.resize(1600, 1000);
    view.show();
    views::BackgroundJob::waitForAll();

    timeCommand(view, "Opening the program", 1, [&](int) { selection.setSession(session); });
    const std::size_t stops = model.program()->outline().stops.size();
    fmt::print("{} keys, {} ops\n", keys, stops);
    const auto timeSteps = [&](std::string_view title, Stride stride, bool isForward, int count) {
        timeCommand(view, title, count, [&](int) { model.step(stride, isForward); });
    };
    timeSteps("Next line", Stride::Line, true, 100);
    timeSteps("Next op", Stride::Op, true, 100);
    timeSteps("Next iteration", Stride::Iteration, true, 16);
    timeSteps("Previous line", Stride::Line, false, 100);
    timeSteps("Previous iteration", Stride::Iteration, false, 10);
    timeCommand(view, "A jump to any op", 50,
                [&](int turn) { model.goTo(static_cast<std::size_t>(turn + 1) * 7919 % stops, true); });
    timeCommand(view, "Next program", 10, [&](int) { model.stepProgram(true); });
    views::BackgroundJob::waitForAll();
}
