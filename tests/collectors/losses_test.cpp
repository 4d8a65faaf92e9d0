// However a run ends, what it recorded is kept, and what is missing is said.

#include "core/session/session_file.h"
#include "tests/collectors/captured.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <csignal>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

std::size_t countTimed(const std::vector<timeline::Launch>& launches) {
    return static_cast<std::size_t>(
        std::ranges::count_if(launches, [](const auto& launch) { return !launch.has(timeline::Untimed); }));
}

Words joined(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

fs::path spoolFolderIn(const TemporaryDirectory& folder) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
        if (entry.is_directory()) {
            return entry.path();
        }
    }
    FAIL("no spools were left");
    return {};
}

session::Session recovered(const TemporaryDirectory& folder) {
    REQUIRE(runKdbg({"import", "-o", folder / "recovered", spoolFolderIn(folder)}).status == 0);
    return session::open(folder / "recovered");
}

} // namespace

TEST_CASE("a program that crashes or is killed keeps its launches, and the one in flight is named") {
    const auto [how, signal] = GENERATE(table<std::string, int>({{"crash", SIGABRT}, {"kill", SIGKILL}}));
    const Captured captured({}, program({"launches.py", "ends", how}));
    CHECK(captured.run.status == 128 + signal);
    CHECK(countTimed(captured.launchesOf("early")) == 2);
    CHECK(captured.launchesOf("wild").at(0).has(timeline::Untimed));
    CHECK_THAT(captured.run.err, ContainsSubstring("stop abruptly") && ContainsSubstring("A launch of wild"));
}

TEST_CASE("a fault on the GPU names its launch, although the program aborts at once") {
    const Captured captured({}, program({"launches.py", "ends", "fault"}));
    CHECK(countTimed(captured.launchesOf("early")) == 3);
    CHECK(captured.launchesOf("late").empty());
    CHECK_THAT(captured.warnings(), ContainsSubstring("The GPU faulted") && ContainsSubstring("In flight: wild."));
    const Run findings = runKdbg({"findings", "--check", "--json", captured.path});
    CHECK(findings.status == 1);
    CHECK(findings.json()["findings"][0]["kind"] == "gpu_fault");
    CHECK(findings.json()["findings"][0]["kernel"] == "wild");
}

TEST_CASE("where a fault takes the times of earlier launches, it is put down to none of them alone") {
    CHECK_THAT(Captured({}, program({"launches.py", "fault_takes_times"})).warnings(),
               ContainsSubstring("In flight: innocent, wild. Those 2 launches"));
}

TEST_CASE("newer kinds of fault are recorded, also where a per-thread copy is the first to report them") {
    const auto [code, name] = GENERATE(
        table<std::string, std::string>({{"226", "CUDA_ERROR_CONTAINED"}, {"721", "CUDA_ERROR_TENSOR_MEMORY_LEAK"}}));
    CHECK_THAT(Captured({}, program({"launches.py", "hears_of_fault", code})).warnings(),
               ContainsSubstring(name) && ContainsSubstring("In flight: wild."));
}

TEST_CASE("a launch that hangs is told from those that finished just before, which are recorded once") {
    const Captured captured({}, program({"launches.py", "hangs", GENERATE("killed", "exits")}));
    CHECK(captured.blocksOf("early") == Blocks{2, 3});
    CHECK(countTimed(captured.launchesOf("early")) == 2);
    CHECK_THAT(captured.warnings(), ContainsSubstring("A launch of stuck"));
}

TEST_CASE("children that fork, spawn or leave through _exit are each recorded once") {
    const Captured captured({}, program({"launches.py", "children"}));
    CHECK(countTimed(captured.launchesOf("parent")) == 2);
    CHECK(countTimed(captured.launchesOf("early")) == 2);
    CHECK(captured.session.launches.size() == 4);
    CHECK(captured.session.processes.size() == 2);
    CHECK(captured.warnings().empty());
}

TEST_CASE("a program that execs is recorded before and after") {
    const Captured captured({}, program({"launches.py", "ends", "exec"}));
    CHECK(countTimed(captured.launchesOf("early")) == 2);
    CHECK(countTimed(captured.launchesOf("busy")) == 3);
}

TEST_CASE("a signal to kdbg reaches the program, and the session is saved") {
    const auto [name, status] = GENERATE(table<std::string, int>({{"SIGINT", 42}, {"SIGTERM", 128 + SIGTERM}}));
    const Captured captured({}, program({"launches.py", "stops_kdbg", name}));
    CHECK(captured.run.status == status);
    CHECK(captured.launchesOf("busy").size() == 1);
}

TEST_CASE("the signals with which batch systems warn a job reach the program, and recording goes on") {
    Words command = program({"launches.py", "checkpoints"});
    std::string expected;
    for (const int number : {SIGUSR1, SIGUSR2, SIGXCPU, SIGURG, SIGALRM, SIGRTMIN + 2}) {
        command.push_back(std::to_string(number));
        expected += command.back() + '\n';
    }
    const Captured captured({}, command);
    CHECK(captured.run.out == expected);
    CHECK(captured.launchesOf("busy").size() == 6);
}

TEST_CASE("Ctrl+C on a terminal interrupts the program once") {
    const TemporaryDirectory folder;
    const Words capture = program({"on_terminal.py", buildPath("bin/kdbg"), "capture", "-o", folder / "run", "--"});
    const Run result = run(joined(capture, program({"launches.py", "interrupted"})), withStandIn());
    CHECK(result.status == 42);
    const session::Session session = session::open(folder / "run");
    CHECK(session.launches.size() == 1);
    CHECK(textOf(session.outputs.at(0).text) == "ready\ninterrupted once\n");
}

TEST_CASE("when kdbg is killed the program runs on, and import recovers its private spools") {
    const TemporaryDirectory folder;
    // cat ends only when the program and the relay have.
    const Words capture = {"sh", "-c", R"("$@" | cat)", "sh", buildPath("bin/kdbg"), "capture", "-o", folder / "run"};
    const Run result = run(joined(capture, program({"launches.py", "stops_kdbg", "SIGKILL"})), withStandIn());
    CHECK(result.out == "outlived kdbg\n");
    CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);

    CHECK(fs::status(spoolFolderIn(folder)).permissions() == fs::perms::owner_all);
    for (const fs::directory_entry& file : fs::directory_iterator(spoolFolderIn(folder))) {
        CHECK((file.path().extension() == ".partial" ||
               file.status().permissions() == (fs::perms::owner_read | fs::perms::owner_write)));
    }
    const session::Session session = recovered(folder);
    CHECK(session.launches.size() == 2);
    CHECK(textOf(session.outputs.at(0).text) == result.out);

    const std::string recovery = "kdbg import -o SESSION " + spoolFolderIn(folder).string();
    CHECK_THAT(runKdbg({"report", folder / "run"}).err, ContainsSubstring(recovery));
    CHECK_THAT(runKdbg({"capture", "-o", folder / "run", "--", "true"}).err, ContainsSubstring(recovery));
}

TEST_CASE("a capture that still runs is not taken for one that was killed") {
    const TemporaryDirectory folder;
    const Run result =
        runKdbg({"capture", "-o", folder / "run", "--", buildPath("bin/kdbg"), "report", folder / "run"});
    CHECK(result.status == 2);
    CHECK_THAT(result.err, !ContainsSubstring("earlier capture"));
}

TEST_CASE("a session that is replaced keeps its permissions, and a link to it stays one") {
    const TemporaryDirectory folder;
    writeFile(folder / "old", "");
    fs::permissions(folder / "old", fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink("old", folder / "link");
    REQUIRE(runKdbg({"capture", "--force", "-o", folder / "link", "--", "echo", "new"}).status == 0);
    CHECK(textOf(session::open(folder / "old").outputs.at(0).text) == "new\n");
    CHECK(fs::status(folder / "old").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 2);
}

TEST_CASE("a spool that can grow no more costs the program nothing, and is reported") {
    const Captured captured({}, program({"launches.py", "full_disk", "limit"}));
    CHECK(captured.run.status == 0);
    CHECK(captured.run.out == "ran to the end\n");
    CHECK(captured.launchesOf("busy").size() > 5000);
    CHECK(captured.launchesOf("busy").size() + captured.session.lost == 50'000);
    CHECK_THAT(captured.warnings(), ContainsSubstring("could not be written (File too large)"));
}

TEST_CASE("a session is saved although the program has filled the disk") {
    const TemporaryDirectory disk;
    const Words onSmallDisk = {"unshare",  "--map-root-user",
                               "--mount",  "sh",
                               "-c",       R"(mount -t tmpfs -o size=4m none "$0" && cd "$0" && exec "$@")",
                               disk.path()};
    if (run(joined(onSmallDisk, {"true"})).status != 0) {
        SKIP("this user cannot mount a small disk in a namespace of their own");
    }
    const Words capture = {buildPath("bin/kdbg"), "capture", "--json", "-o", "run", "--"};
    const Run result =
        run(joined(joined(onSmallDisk, capture), program({"launches.py", "full_disk", "checkpoint"})), withStandIn());
    CHECK(result.status == 0);
    CHECK_THAT(result.err, ContainsSubstring("ran to the end") && ContainsSubstring("No space left on device"));
    const nlohmann::json summary = result.json();
    CHECK(summary["launches"] > 5000);
    CHECK(summary["launches"].get<int>() + summary["lost"].get<int>() == 50'000);
}

TEST_CASE("a save that fails leaves the old file whole, and the spools for import") {
    const TemporaryDirectory folder;
    writeFile(folder / "run", "precious");
    // The program takes away kdbg's room to write.
    const Run result = runKdbg({"capture", "--force", "-o", folder / "run", "--", "sh", "-c",
                                "prlimit --pid $PPID --fsize=2000; echo finished; exit 3"});
    CHECK(result.status == 2);
    CHECK_THAT(result.err, ContainsSubstring("status was 3") && ContainsSubstring("kdbg import"));
    CHECK(readFile(folder / "run").view() == "precious");
    CHECK(textOf(recovered(folder).outputs.at(0).text) == "finished\n");
}

TEST_CASE("a file that was there, or that appears meanwhile, is replaced only with --force") {
    const TemporaryDirectory folder;
    const std::string path = folder / "run";
    const bool appears = GENERATE(true, false);
    if (!appears) {
        writeFile(path, "precious");
    }
    const Run result = runKdbg({"capture", "-o", path, "--", "sh", "-c", "echo ran; printf precious >" + path});
    CHECK(result.status == 2);
    CHECK(result.out == (appears ? "ran\n" : ""));
    CHECK_THAT(result.err, ContainsSubstring("--force"));
    CHECK(readFile(path).view() == "precious");
    CHECK(runKdbg({"capture", "--force", "-o", path, "--", "true"}).status == 0);
    CHECK(session::open(path).properties.at("command") == "true");
}

TEST_CASE("a full standard output does not kill the program, but a reader that has gone does") {
    const auto [redirection, status] =
        GENERATE(table<std::string, int>({{">/dev/full", 7}, {"| head -c 1", 128 + SIGPIPE}}));
    const TemporaryDirectory folder;
    run({"sh", "-c", R"("$@" )" + redirection, "sh", buildPath("bin/kdbg"), "capture", "-o", folder / "run", "--", "sh",
         "-c", "seq 200000 || exit; exit 7"});
    const session::Session session = session::open(folder / "run");
    CHECK(session.properties.at("exit_status") == std::to_string(status));
    if (status == 7) {
        CHECK(textOf(session.outputs.at(0).text).ends_with("\n200000\n"));
        CHECK_THAT(session.warnings().at(0), ContainsSubstring("could not be passed on: No space left on device"));
    }
}

TEST_CASE("the program keeps its input, outputs and status, and the session only the relevant variables") {
    RunOptions options;
    options.input = "typed\n";
    options.environment = {{"HF_TOKEN", "hf_secret"}, {"CUDA_VISIBLE_DEVICES", "3"}, {"PYTORCH_ALLOC_CONF", "a:1"}};
    const Captured captured({}, {"sh", "-c", R"(cat; test -n "$HF_TOKEN" && echo trouble >&2; exit 5)"}, options);
    CHECK(captured.run.status == 5);
    CHECK(captured.run.out == "typed\n");
    CHECK(captured.run.err.starts_with("trouble\n"));
    CHECK(textOf(captured.session.outputs.at(1).text) == "trouble\n");
    CHECK(captured.session.properties.at("env.CUDA_VISIBLE_DEVICES") == "3");
    CHECK(captured.session.properties.at("env.PYTORCH_ALLOC_CONF") == "a:1");
    CHECK(readFile(captured.path).view().find("hf_secret") == std::string_view::npos);
    CHECK(std::distance(fs::directory_iterator(captured.folder.path()), {}) == 1);
}

} // namespace kdbg::test
