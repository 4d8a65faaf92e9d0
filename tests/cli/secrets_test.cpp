#include "core/base/files.h"
#include "core/session/database.h"
#include "core/session/redaction.h"
#include "core/session/session_file.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

// Every secret here is made up, and has "madeup" in it.
namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;

bool leaks(const std::filesystem::path& file) {
    return readFile(file).view().find("madeup") != std::string_view::npos;
}

} // namespace

TEST_CASE("a captured program gets its secrets, and the session gets none") {
    const TemporaryDirectory folder;
    const Run captured = runKdbg(
        {"capture", "-o", "s", "--", "sh", "-c", "echo --token madeup-flag --max-tokens 100; echo $DB_PASSWORD"},
        {.environment = {{"DB_PASSWORD", "madeup-variable"}, {"XLA_FLAGS", "--cache=https://me:madeup@host/"}},
         .folder = folder.path()});
    CHECK(captured.out == "--token madeup-flag --max-tokens 100\nmadeup-variable\n");
    CHECK_FALSE(leaks(folder / "s"));
    const session::Session session = session::open(folder / "s");
    CHECK(session.properties.at("command") == "sh -c 'echo --token REDACTED --max-tokens 100; echo $DB_PASSWORD'");
    CHECK(session.properties.at("env.XLA_FLAGS") == "--cache=https://me:REDACTED@host/");
    CHECK(session.outputs.at(0).text->readAll().view() == "--token *********** --max-tokens 100\n***************\n");
}

TEST_CASE("the secrets of a format 1 session are in no report, export or copy") {
    const TemporaryDirectory folder;
    std::filesystem::copy(dataPath("sessions/format-v1.kdbgsession"), folder / "old");
    session::Database::forWriting(folder / "old", "old").execute(R"(
        REPLACE INTO property VALUES ('session', 0, 'command', 'python a.py --api-key madeup-1'),
                                     ('process', 0, 'program', 'worker --password=madeup-2');
        UPDATE range_label SET name = 'GET https://host/?token=madeup-' || id)");
    const RunOptions there{.folder = folder.path()};
    const Run report = runKdbg({"report", "old", "--json"}, there);
    CHECK(report.json()["properties"]["command"] == "python a.py --api-key REDACTED");
    CHECK_THAT(report.out, !ContainsSubstring("madeup"));
    for (const std::vector<std::string>& command : {std::vector<std::string>{"export", "old", "-o", "t.json"},
                                                    {"export", "old", "--table", "ranges", "-o", "t.csv"},
                                                    {"import", "old", "-o", "new"}}) {
        REQUIRE(runKdbg(command, there).status == 0);
        CHECK_THAT(std::string(readFile(folder / command.back()).view()), ContainsSubstring("token=REDACTED"));
        CHECK_FALSE(leaks(folder / command.back()));
    }
    CHECK(session::open(folder / "new").ranges.size() ==
          session::open(dataPath("sessions/format-v1.kdbgsession")).ranges.size());
}

TEST_CASE("an imported trace's names lose their secrets") {
    const TemporaryDirectory folder;
    writeFile(folder / "t.json", R"({"traceEvents":[
        {"ph":"M","name":"process_name","pid":5,"args":{"name":"python child.py --hf-token madeup-1"}},
        {"ph":"M","name":"thread_name","pid":5,"tid":6,"args":{"name":"redis://me:madeup-2@host"}},
        {"ph":"X","name":"login password=madeup-3","pid":5,"tid":6,"ts":1,"dur":2}]})");
    REQUIRE(runKdbg({"import", folder / "t.json", "-o", folder / "s"}).status == 0);
    CHECK_FALSE(leaks(folder / "s"));
    CHECK(session::open(folder / "s").processes.at(0).properties.at("name") == "python child.py --hf-token REDACTED");
}

TEST_CASE("a secret in the output is hidden however the output is read in parts") {
    session::Session session;
    session.outputs = {{"stdout", makeBlob("madeup-1 1.250000 madeup-1madeup-1"), {}}};
    session::redactSecrets(session, {"madeup-1", "1.250000"});
    const std::string masked = "******** 1.250000 ****************";
    for (std::size_t begin = 0; begin <= masked.size(); ++begin) {
        for (std::size_t length = 0; begin + length <= masked.size(); ++length) {
            CHECK(session.outputs[0].text->read(begin, length).view() == masked.substr(begin, length));
        }
    }
}

} // namespace kdbg::test
