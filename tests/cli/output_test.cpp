// What every command promises of its output.

#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/session/session_file.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::string>;

session::Session sample() {
    return session::open(sourcePath("resources/samples/example.kdbgsession"));
}

/// Each takes the session as its first argument.
std::vector<Words> questions() {
    return {{"report", "--list", "--output"},
            {"findings"},
            {"ir"},
            {"ir", "--watchable"},
            {"ir", "--origins"},
            {"ir", "--launch", "2", "--op", "*"},
            {"schedule"},
            {"schedule", "--compare"},
            {"stalls"},
            {"tensors"},
            {"tensors", "--lines"},
            {"tensors", "--tensor", "1", "--cell", "0,0"},
            {"windows"},
            {"dispatches"},
            {"notes"},
            {"query", "SELECT name FROM kernels"}};
}

Words about(const std::filesystem::path& session, Words question) {
    question.insert(question.begin() + 1, session);
    return question;
}

/// What a terminal gets as kdbg's standard output.
std::string shownOnTerminal(const Words& arguments) {
    Words command = {"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", buildPath("bin/kdbg")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command).out;
}

} // namespace

TEST_CASE("with --json, stdout has a whole object or nothing, wherever a session is damaged") {
    const TemporaryDirectory folder;
    const Bytes sound = readFile(sourcePath("resources/samples/example.kdbgsession"));
    int lateFailures = 0;
    for (std::size_t at = sound.size() / 12; at < sound.size(); at += sound.size() / 12) {
        std::string bytes(sound.view());
        bytes[at] = static_cast<char>(~bytes[at]);
        writeFile(folder / "s", bytes);
        const bool opens = runKdbg({"report", folder / "s"}).status == 0;
        for (Words question : questions()) {
            question.emplace_back("--json");
            const Run run = runKdbg(about(folder / "s", question));
            INFO(question[0] << " with byte " << at << " damaged: " << run.err);
            CHECK((run.status == 2 ? run.out.empty() : nlohmann::json::accept(run.out)));
            lateFailures += opens && run.status == 2 && question[0] == "tensors" ? 1 : 0;
        }
    }
    CHECK(lateFailures > 0);
}

TEST_CASE("a query that goes on says so on a terminal, and Ctrl+C ends it") {
    constexpr const char* kInterruptOnProgress = R"(
import os, pty, signal, subprocess, sys
ours, theirs = pty.openpty()
child = subprocess.Popen(sys.argv[1:], stdout=theirs, stderr=theirs,
                         preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
os.close(theirs)
seen = b""
while b" s" not in seen:
    seen += os.read(ours, 1)
child.send_signal(signal.SIGINT)
print(seen.decode(), child.wait())
)";
    const std::string endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
    for (const Words& form : {Words{}, Words{"--csv"}, Words{"--json"}}) {
        Words command = {"python3",
                         "-c",
                         kInterruptOnProgress,
                         buildPath("bin/kdbg"),
                         "query",
                         dataPath("hopper/compiled/matmul_s3"),
                         endless};
        command.insert(command.end(), form.begin(), form.end());
        CHECK_THAT(run(command).out, ContainsSubstring("Running the query: ") && ContainsSubstring(" s -2\n"));
    }
}

TEST_CASE("no name in a session can drive the terminal") {
    const std::string hostile = "\x1b]0;owned\a\xc2\x9b"
                                "2J";
    session::Session session = sample();
    const auto spoil = [&](auto& items) {
        for (auto& item : items) {
            item.name += hostile;
        }
    };
    spoil(session.kernels);
    spoil(session.documents);
    spoil(session.devices);
    spoil(session.outputs);
    spoil(session.tensors);
    for (session::Document& document : session.documents) {
        if (document.stage == ir::Stage::Ttgir) {
            document.content = makeBlob(std::string(document.content->readAll().view()) + "// " + hostile + '\n');
        }
    }
    session.properties["command"] = hostile;
    session.warn(FindingKind::Session, hostile);
    session.bookmarks.push_back({.note = hostile, .kernel = KernelId{}});
    const TemporaryDirectory folder;
    session::save(session, folder / "s");

    const auto isHarmless = [](const std::string& text) {
        return text.find_first_of("\x1b\a") == std::string::npos && text.find("\xc2\x9b") == std::string::npos;
    };
    for (Words question : questions()) {
        for (const bool json : {false, true}) {
            question.insert(question.end(), json ? 1 : 0, "--json");
            const Run run = runKdbg(about(folder / "s", question));
            INFO(question[0] << ": " << run.err);
            CHECK(run.status == 0);
            CHECK(isHarmless(run.out + run.err));
        }
    }
    CHECK(runKdbg({"notes", "--json", folder / "s"}).json()["notes"][0]["note"] == hostile);

    const Words text = about(folder / "s", {"ir", "--launch", "2", "--text"});
    CHECK_THAT(runKdbg(text).out, ContainsSubstring(hostile));
    CHECK_THAT(shownOnTerminal(text), !ContainsSubstring("\x1b]") && ContainsSubstring("\\x1b]0;owned"));
}

} // namespace kdbg::test
