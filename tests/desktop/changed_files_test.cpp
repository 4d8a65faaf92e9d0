#include "core/base/files.h"
#include "core/session/session_file.h"
#include "tests/desktop/sample_window.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <QLabel>
#include <QPushButton>
#include <QSignalSpy>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include <fstream>

namespace kdbg::desktop {
namespace {

/// In place, as numpy.save() does it.
void saveSquareNpy(const std::filesystem::path& path, std::size_t side, char value) {
    const std::string header = fmt::format("{{'descr': '|i1', 'fortran_order': False, 'shape': ({0}, {0}), }}", side);
    std::ofstream(path, std::ios::binary) << std::string_view("\x93NUMPY\x01\x00\x76\x00", 10)
                                          << fmt::format("{:117}\n", header) << std::string(side * side, value);
}

} // namespace

TEST_CASE("a tensor that a script rewrites is marked as out of date, and Reload shows the new one") {
    const TemporaryDirectory folder;
    // The larger is mapped.
    saveSquareNpy(folder / "x.npy", GENERATE(16, 2100), 1);
    SampleWindow f(folder / "x.npy");
    auto& notice = test::child<QLabel>(f.window, "changedInputs");
    CHECK_FALSE(notice.isVisible());

    saveSquareNpy(folder / "x.npy", 8, 2);
    f.window.selection().selectTensor(TensorId{0}, tensor::Shape{15, 15});
    f.window.resize(1400, 900);
    test::settle();
    REQUIRE(QTest::qWaitFor([&] { return notice.isVisible(); }, 60'000));
    CHECK(notice.text().startsWith("x.npy changed on disk"));
    test::screenshot(f.window, "input-changed");

    test::click(test::child<QPushButton>(f.window, "reloadInputs"), {5, 5});
    CHECK_FALSE(notice.isVisible());
    CHECK(f.session().tensors.at(0).data->readAll().view() == std::string(64, 2));
}

TEST_CASE("Save keeps a session that has changed on disk, and can be repeated on one that has not") {
    const TemporaryDirectory folder;
    const auto path = folder / "run.kdbgsession";
    std::filesystem::copy(samplePath(), path);
    SampleWindow f(path);
    const QSignalSpy failures(&f.window, &MainWindow::failed);
    f.press("Ctrl+S");
    f.press("Ctrl+S");
    CHECK(failures.isEmpty());

    REQUIRE(test::runKdbg({"notes", path, "--add", "a colleague's"}).status == 0);
    f.window.setWindowModified(true);
    f.press("Ctrl+S");
    REQUIRE(failures.size() == 1);
    CHECK(failures[0][0].toString().contains("changed on disk"));
    CHECK(f.window.isWindowModified());
    CHECK(session::open(path).bookmarks.at(0).note == "a colleague's");
}

TEST_CASE("a screenshot replaces no session, and one that fails leaves the old picture") {
    const TemporaryDirectory folder;
    const test::RunOptions options{.environment = {{"QT_QPA_PLATFORM", "offscreen"}}, .folder = folder.path()};
    std::filesystem::copy(samplePath(), folder / "s.kdbgsession");
    CHECK(test::runKdbg({"gui", "--screenshot", "s.kdbgsession"}, options).status == 2);
    CHECK(hashOf(readFile(folder / "s.kdbgsession").view()) == hashOf(readFile(samplePath()).view()));

    writeFile(folder / "old.png", "\x89PNG of before");
    const test::Run limited = test::run(
        {"bash", "-c", "ulimit -f 2; exec \"$0\" --screenshot old.png", test::buildPath("bin/kdbg-gui")}, options);
    CHECK(limited.status == 2);
    CHECK(QString::fromStdString(limited.err).contains("old.png: cannot write: it would pass the file size limit"));
    CHECK(readFile(folder / "old.png").view() == "\x89PNG of before");
}

} // namespace kdbg::desktop
