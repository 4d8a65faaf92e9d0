#include "core/base/files.h"
#include "core/session/database.h"
#include "core/session/session_file.h"
#include "tests/support/made_up_session.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <random>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kdbg::session {
namespace fs = std::filesystem;
namespace {

using Catch::Matchers::ContainsSubstring;

std::string noiseOf(unsigned seed) {
    std::mt19937 random(seed);
    std::string noise(100'000, '\0');
    std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
    return noise;
}

void saveWithNoise(const fs::path& path, unsigned seed) {
    Session session = test::madeUpSession(1, 10);
    session.outputs = {{"stdout", makeBlob(noiseOf(seed)), {}}};
    save(session, path, {}, {.isForced = true});
}

/// The child is killed by SIGXFSZ when it has written the first of the note's pages, and so the header that counts all.
void crashWhileAddingNote(const fs::path& path) {
    const std::uintmax_t size = fs::file_size(path);
    const pid_t child = fork();
    if (child == 0) {
        const rlimit noCore{0, 0};
        const rlimit limit{size + 4096, size + 4096};
        setrlimit(RLIMIT_CORE, &noCore);
        setrlimit(RLIMIT_FSIZE, &limit);
        std::signal(SIGXFSZ, SIG_DFL);
        addBookmark(path, {.note = std::string(50'000, 'x')});
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    REQUIRE(WTERMSIG(status) == SIGXFSZ);
    REQUIRE(fs::file_size(path) > size);
}

} // namespace

TEST_CASE("a note changes a few pages of a session, which stays readable where it is open") {
    const TemporaryDirectory folder;
    saveWithNoise(folder / "s", 1);
    const Session opened = open(folder / "s");
    const Bytes before = readFile(folder / "s");
    const FileVersion version = versionOf(folder / "s").value();
    const std::vector<Bookmark> notes{{.note = "short", .launch = LaunchId{3}}, {.note = std::string(20'000, 'x')}};
    addBookmark(folder / "s", notes[0]);
    addBookmark(folder / "s", notes[1]);

    const Bytes after = readFile(folder / "s");
    int changedPages = 0;
    for (std::size_t at = 0; at < before.size(); at += 4096) {
        changedPages += before.slice(at, 4096).view() != after.slice(at, 4096).view() ? 1 : 0;
    }
    CHECK(changedPages == 2);
    CHECK(versionOf(folder / "s").value().isOfSameFile(version));
    CHECK((open(folder / "s").bookmarks == notes));
    CHECK((opened.outputs[0].text->readAll().view() == noiseOf(1)));
    CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a note is added to a session of format 1, which keeps that format") {
    const TemporaryDirectory folder;
    fs::copy(test::dataPath("sessions/format-v1.kdbgsession"), folder / "s");
    if (GENERATE(false, true)) {
        Database::forWriting(folder / "s", "s").execute("DROP TABLE IF EXISTS bookmark");
    }
    const Session before = open(folder / "s");
    addBookmark(folder / "s", {.note = "new"});
    const Session after = open(folder / "s");
    REQUIRE(after.bookmarks.size() == before.bookmarks.size() + 1);
    CHECK(after.bookmarks.back().note == "new");
    CHECK(after.launches.size() == before.launches.size());
    Statement format = Database::forReading(folder / "s").prepare("PRAGMA user_version");
    REQUIRE(format.step());
    CHECK(format.integer(0) == 1);
}

TEST_CASE("a crash in the middle of a note leaves the session as it was") {
    const TemporaryDirectory folder;
    saveWithNoise(folder / "s", 1);
    const Hash before = hashOf(readFile(folder / "s").view());
    crashWhileAddingNote(folder / "s");
    SECTION("once it is opened") {
        CHECK(open(folder / "s").bookmarks.empty());
        CHECK(hashOf(readFile(folder / "s").view()) == before);
        CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
    }
    SECTION("and does not harm a later session of that name") {
        saveWithNoise(folder / "s", 2);
        CHECK_FALSE(fs::exists(folder / "s-journal"));
        CHECK((open(folder / "s").outputs[0].text->readAll().view() == noiseOf(2)));
    }
    SECTION("but a journal that could name other files is never played") {
        std::ofstream(folder / "s-journal", std::ios::app) << "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
        CHECK_THROWS_WITH(open(folder / "s"), ContainsSubstring("did not write this journal"));
    }
}

TEST_CASE("a session that another is copied over gives an error, and not the other's content") {
    const TemporaryDirectory folder;
    saveWithNoise(folder / "s", 1);
    saveWithNoise(folder / "other", 2);
    const Session opened = open(folder / "s");
    const auto time = fs::last_write_time(folder / "s");
    std::ofstream(folder / "s") << readFile(folder / "other").view().substr(0, GENERATE(0, 1 << 20));
    fs::last_write_time(folder / "s", time + std::chrono::seconds(1));
    CHECK_THROWS_WITH(opened.outputs[0].text->readAll(), ContainsSubstring("changed on disk"));
}

} // namespace kdbg::session
