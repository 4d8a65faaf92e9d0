#include "app/desktop/bundled_runtime.h"
#include "app/desktop/examples.h"
#include "app/desktop/main_window.h"
#include "app/desktop/settings.h"
#include "core/base/error.h"
#include "core/base/installation.h"
#include "core/base/output_file.h"
#include "core/base/text.h"
#include "views/common/dialogs.h"
#include "views/common/painting.h"
#include "views/common/style.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QIcon>
#include <QLoggingCategory>
#include <QScreen>
#include <QThreadPool>

#include <algorithm>
#include <clocale>
#include <cstdio>

namespace kdbg::desktop {
namespace {

constexpr int kExitError = 2;

void addOptions(QCommandLineParser& parser) {
    parser.setApplicationDescription("kdbg-gui: timing, schedule, IR and values of GPU kernels, side by side");
    parser.addPositionalArgument("INPUT", "A session, or loose files and folders, plain or compressed", "[INPUT...]");
    parser.addOptions({
        {{"h", "help"}, "Print this help and exit"},
        {"version", "Print the version and exit"},
        {"sample", "Open the bundled sample session"},
        {"screenshot", "Draw the window, save it and exit; needs no display", "F.png"},
        {"size", "The window's size, such as 1600x1000", "WxH"},
        {"theme", "light or dark", "NAME"},
        {"kernel", "Start at a kernel whose name matches", "GLOB"},
        {"launch", "Start at this kernel launch", "N"},
        {"source-root", "Look for source files here; may be repeated", "DIR"},
        {"as", "Shape and MLIR element type of raw or untyped values, such as 4x4xi1", "TYPE"},
        {"packed", "Elements narrower than a byte share bytes, lowest bits first"},
        {"repeat", "How many threads print each value", "N"},
    });
}

std::optional<std::string> textOption(const QCommandLineParser& parser, const char* name) {
    return parser.isSet(name) ? std::optional(parser.value(name).toStdString()) : std::nullopt;
}

std::optional<std::uint32_t> numberOption(const QCommandLineParser& parser, const char* name, std::uint32_t least) {
    const std::optional<std::string> text = textOption(parser, name);
    const std::optional<std::uint32_t> number = text ? parseNumber<std::uint32_t>(*text) : std::nullopt;
    if (text && (!number || *number < least)) {
        fail("--{}: '{}' is not a whole number from {} up", name, *text, least);
    }
    return number;
}

OpenRequest requestOf(const QCommandLineParser& parser) {
    OpenRequest request;
    if (parser.isSet("sample")) {
        request.inputs.push_back(samplePath());
    }
    for (const QString& input : parser.positionalArguments()) {
        request.inputs.emplace_back(input.toStdString());
    }
    for (const QString& root : parser.values("source-root")) {
        request.options.sourceRoots.emplace_back(root.toStdString());
    }
    request.options.as = textOption(parser, "as");
    request.options.packed = parser.isSet("packed");
    request.options.repeat = numberOption(parser, "repeat", 1);
    request.selector.kernel = textOption(parser, "kernel");
    request.selector.launch = numberOption(parser, "launch", 0);
    return request;
}

std::optional<QSize> sizeOption(const QCommandLineParser& parser) {
    if (!parser.isSet("size")) {
        return std::nullopt;
    }
    const QString text = parser.value("size");
    const QSize size(text.section('x', 0, 0).toInt(), text.section('x', 1).toInt());
    if (size.isEmpty() || std::max(size.width(), size.height()) > 8192) {
        fail("--size: '{}' is not a size such as 1600x1000, up to 8192 each way", text.toStdString());
    }
    return size;
}

const draw::Theme& themeOption(const QCommandLineParser& parser) {
    const std::optional<std::string> name = textOption(parser, "theme");
    if (!name && !parser.isSet("screenshot")) {
        return preferredTheme();
    }
    if (name && name != "light" && name != "dark") {
        fail("--theme: '{}' is neither light nor dark", *name);
    }
    return name == "dark" ? draw::Theme::dark() : draw::Theme::light();
}

/// Qt aborts where it finds no display, so this must come first.
void choosePlatform(bool needsDisplay) {
    const auto names = {"QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"};
    if (!std::ranges::all_of(names, qEnvironmentVariableIsEmpty)) {
        return;
    }
    if (needsDisplay) {
        fail("there is no display; --screenshot F.png draws the window into a file, and kdbg report prints a summary");
    }
    qputenv("QT_QPA_PLATFORM", "offscreen");
}

void saveScreenshot(MainWindow& window, const QString& path) {
    QString failure;
    QObject::connect(&window, &MainWindow::failed, [&failure](const QString& message) { failure = message; });
    while (!views::BackgroundJob::waitForAll()) {
    }
    if (!failure.isEmpty()) {
        throw Error(failure.toStdString());
    }
    views::savePng(window.grab().toImage(), path.toStdString());
}

int run(int argc, char** argv) {
    reportFileSizeLimit();
    QCommandLineParser parser;
    addOptions(parser);
    if (!parser.parse(QStringList(argv, argv + argc))) {
        fail("{} (see kdbg-gui --help)", parser.errorText().toStdString());
    }
    if (parser.isSet("help") || parser.isSet("version")) {
        const QCoreApplication headless(argc, argv);
        fmt::print("{}", parser.isSet("help") ? parser.helpText().toStdString() : fmt::format("kdbg {}\n", version()));
        return 0;
    }
    const OpenRequest request = requestOf(parser);
    const bool isInteractive = !parser.isSet("screenshot");
    choosePlatform(isInteractive);
    if (!isInteractive) {
        requireWritable(parser.value("screenshot").toStdString(), FileKind::Png);
        // The offscreen platform warns of each window feature that it lacks.
        QLoggingCategory::setFilterRules("default.warning=false");
    }

    BundledRuntime runtime;
    const QApplication application(argc, argv);
    runtime.finishStart();
    // Qt has just taken the user's locale, in which the C library may read and write decimal commas.
    std::setlocale(LC_NUMERIC, "C");
    QApplication::setDesktopFileName("kdbg");
    QApplication::setWindowIcon(QIcon(QString::fromStdString(installationRoot() / "share/kdbg/desktop/kdbg.svg")));
    // One long job must not hold up the other views on a small machine.
    QThreadPool::globalInstance()->setMaxThreadCount(std::max(QThread::idealThreadCount(), 6));
    QApplication::setOrganizationName("kdbg");
    QApplication::setApplicationName("kdbg");
    const auto finishJobs = qScopeGuard([] { QThreadPool::globalInstance()->waitForDone(); });
    views::applyTheme(themeOption(parser));

    MainWindow window;
    window.resize(1600, 1000);
    if (isInteractive) {
        window.resize(window.size().boundedTo(window.screen()->availableSize()));
        window.rememberSettings();
    }
    window.resize(sizeOption(parser).value_or(window.size()));
    window.show();
    if (!request.inputs.empty()) {
        window.open(request);
    }
    if (!isInteractive) {
        saveScreenshot(window, parser.value("screenshot"));
        return 0;
    }
    QObject::connect(&window, &MainWindow::failed, [&](const QString& message) { views::showError(&window, message); });
    return QApplication::exec();
}

} // namespace
} // namespace kdbg::desktop

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): only printing the message can throw
    try {
        return kdbg::desktop::run(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "kdbg-gui: {}\n", kdbg::printable(error.what()));
    }
    return kdbg::desktop::kExitError;
}
