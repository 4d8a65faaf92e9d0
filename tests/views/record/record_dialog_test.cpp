#include "core/base/files.h"
#include "tests/support/paths.h"
#include "tests/views/support/widgets.h"
#include "views/record/record_dialog.h"

#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRadioButton>
#include <QScopeGuard>
#include <QSignalSpy>
#include <QTest>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::views {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Fixture {
    TemporaryDirectory folder;
    RecordDialog dialog;
    QString mode = "capture";
    QSignalSpy recorded{&dialog, &RecordDialog::recorded};

    void record(const QString& command, const QString& host = {}) {
        test::child<QRadioButton>(dialog, mode).click();
        test::child<QLineEdit>(dialog, "host").setText(host);
        test::show(dialog, 820, 720);
        test::child<QLineEdit>(dialog, "command").setText(command);
        test::child<QLineEdit>(dialog, "folder").setText(QString::fromStdString(folder.path()));
        press("start");
    }
    void press(const QString& button) { test::click(test::child<QPushButton>(dialog, button), {8, 8}); }
    std::string log() { return test::child<QPlainTextEdit>(dialog, "log").toPlainText().toStdString(); }
    std::string status() { return test::child<QLabel>(dialog, "status").text().toStdString(); }

    session::SessionPtr waitForSession() {
        REQUIRE(QTest::qWaitFor([&] { return !recorded.isEmpty(); }, 60'000));
        return test::openSession({recorded.front().front().toString().toStdString()});
    }
};

} // namespace

TEST_CASE("the dialog records a command in its folder and environment") {
    Fixture f;
    test::child<QPlainTextEdit>(f.dialog, "environment").setPlainText("GREETING=a b=c\n");
    f.record(R"(OTHER=1 sh -c 'echo "$GREETING $OTHER"; touch made-here')");
    const session::SessionPtr session = f.waitForSession();
    CHECK(session->outputs.at(0).text->readAll().view() == "a b=c 1\n");
    CHECK(std::filesystem::exists(f.folder / "made-here"));
    CHECK_FALSE(f.dialog.isVisible());
}

TEST_CASE("output is live, and Stop keeps what was recorded") {
    Fixture f;
    f.record("sh -c 'echo working; exec sleep 600'");
    REQUIRE(QTest::qWaitFor([&] { return f.log().find("working") != std::string::npos; }, 60'000));
    CHECK(f.recorded.isEmpty());
    f.press("pause");
    REQUIRE(QTest::qWaitFor([&] { return f.log().find("kdbg: paused") != std::string::npos; }, 60'000));
    CHECK_THAT(f.status(), ContainsSubstring("Paused"));
    f.press("stop");
    CHECK(f.waitForSession()->outputs.at(0).text->readAll().view() == "working\n");
    CHECK_THAT(f.status(), ContainsSubstring("status 130"));
}

TEST_CASE("every option of the dialog is one that capture takes") {
    Fixture f;
    for (const auto& [name, value] : {std::pair("snapshot", "mat*"),
                                      {"launches", "0:2"},
                                      {"budget", "1M"},
                                      {"passes", "*"},
                                      {"sample", "a"},
                                      {"watch", "b:x b:y"},
                                      {"probe", "c"},
                                      {"programs", "0,0,0 1,0,0"},
                                      {"kernel", "a b*"},
                                      {"range", "step 1"},
                                      {"count", "5"}}) {
        test::child<QLineEdit>(f.dialog, name).setText(value);
    }
    f.record("true");
    const Properties properties = f.waitForSession()->properties;
    CHECK(properties.at("only_kernels") == "a\nb*");
    CHECK(properties.at("only_ranges") == "step 1");
}

TEST_CASE("the Check and Profile modes run their commands, with only the options that those take") {
    Fixture f;
    f.mode = GENERATE("check", "profile");
    for (const auto& [name, value] : {std::pair("snapshot", "mat*"),
                                      {"budget", "1M"},
                                      {"passes", "*"},
                                      {"watch", "b:x"},
                                      {"range", "step 1"},
                                      {"count", "5"}}) {
        test::child<QLineEdit>(f.dialog, name).setText(value);
    }
    f.record("sh -c 'echo $KDBG_PURPOSE; exit 1'", "ignored");
    const session::SessionPtr session = f.waitForSession();
    CHECK(session->outputs.at(0).text->readAll().view() == f.mode.toStdString() + "\n");
    CHECK(session->properties.at("only_ranges") == "step 1");
    // Failing tests are what a check is for, so it goes on to its findings.
    CHECK(f.dialog.isVisible() == (f.mode == "profile"));
    CHECK_FALSE(test::child<QLineEdit>(f.dialog, "watch").isEnabled());
    test::screenshot(f.dialog, "record-" + f.mode);
}

TEST_CASE("a recording on another host is live, can be stopped, and comes back") {
    const QByteArray path = qgetenv("PATH");
    const auto restore = qScopeGuard([&] { qputenv("PATH", path); });
    qputenv("PATH", test::dataPath("ssh").string() + ':' + path.toStdString());
    Fixture f;
    const TemporaryDirectory here;
    test::child<QLineEdit>(f.dialog, "remote-kdbg").setText(QString::fromStdString(test::buildPath("bin/kdbg")));
    test::child<QLineEdit>(f.dialog, "output").setText(QString::fromStdString(here / "back"));
    f.record("STATE=working sh -c 'echo $STATE; exec sleep 600'", "box");
    REQUIRE(QTest::qWaitFor([&] { return f.log().find("working") != std::string::npos; }, 60'000));
    f.press("stop");
    const session::SessionPtr session = f.waitForSession();
    CHECK(session->outputs.at(0).text->readAll().view() == "working\n");
    CHECK(session->properties.at("folder") == f.folder.path());
    CHECK_THAT(f.status(), ContainsSubstring("status 130"));
    CHECK(std::filesystem::is_empty(f.folder.path()));
}

TEST_CASE("the fields that concern another host follow its name") {
    Fixture f;
    test::show(f.dialog, 820, 650);
    test::child<QRadioButton>(f.dialog, "capture").click();
    test::child<QLineEdit>(f.dialog, "host").clear();
    CHECK_FALSE(test::child<QLineEdit>(f.dialog, "remote-kdbg").isEnabled());
    for (const auto& [name, value] : {std::pair("command", "python train.py --steps 10"),
                                      {"host", "gpu1"},
                                      {"remote-kdbg", "~/stage/bin/kdbg"},
                                      {"folder", "~/model"},
                                      {"snapshot", "attention"},
                                      {"range", "step *"},
                                      {"launches", "0:2"}}) {
        test::child<QLineEdit>(f.dialog, name).setText(value);
    }
    CHECK(test::child<QLineEdit>(f.dialog, "remote-kdbg").isEnabled());
    CHECK_FALSE(test::child<QPushButton>(f.dialog, "browse").isEnabled());
    test::screenshot(f.dialog, "record");
}

TEST_CASE("what cannot be recorded is explained, and an existing file is kept") {
    Fixture f;
    f.record("python a.py | tee log");
    CHECK_THAT(f.status(), ContainsSubstring("no shell"));

    writeFile(f.folder / "old", "precious");
    test::child<QLineEdit>(f.dialog, "output").setText("old");
    f.record("true");
    REQUIRE(QTest::qWaitFor([&] { return f.status().starts_with("Nothing was saved"); }, 60'000));
    CHECK_THAT(f.log(), ContainsSubstring("--force"));
    CHECK(readFile(f.folder / "old").view() == "precious");
    CHECK(f.recorded.isEmpty());
}

} // namespace kdbg::views
