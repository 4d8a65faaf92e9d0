#include "core/base/files.h"
#include "core/session/session_file.h"
#include "tests/support/made_up_session.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace kdbg::test {
namespace fs = std::filesystem;
namespace {

using Catch::Matchers::ContainsSubstring;

/// A folder with two kernels, a session, a tensor and a folder that holds a trace.
struct UsersFolder : TemporaryDirectory {
    UsersFolder() {
        fs::copy(dataPath("hopper/compiled/matmul_s1/matmul.ttgir"), path() / "a.ttgir");
        fs::copy(dataPath("hopper/compiled/fp8_blockwise_s3/fp8_blockwise.ttgir"), path() / "b.ttgir");
        fs::copy(sourcePath("resources/examples/block-pointer/out.npy"), path() / "x.npy");
        session::save(madeUpSession(1, 2000), path() / "s.kdbgsession");
        fs::create_directory(path() / "dir");
        writeFile(path() / "dir/t.json",
                  R"({"traceEvents":[{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":1,"dur":2}]})");
    }

    Run shell(const std::string& script) const {
        return run(
            {"bash", "-c", script},
            {.environment = {{"PATH", buildPath("bin").string() + ':' + std::getenv("PATH")}}, .folder = path()});
    }

    std::map<std::string, std::string> contents() const {
        std::map<std::string, std::string> hashes;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path())) {
            hashes[entry.path()] = entry.is_regular_file() ? hashOf(readFile(entry.path()).view()).hex() : "";
        }
        return hashes;
    }
};

} // namespace

TEST_CASE("a command that would destroy a file is refused, and changes nothing") {
    const auto [before, command, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"", "schedule --svg a.ttgir b.ttgir", "a.ttgir: the file exists and is not an SVG picture"},
        {"", "schedule --svg s.kdbgsession b.ttgir", "the file is a session"},
        {"", "instrument a.ttgir --probe -o a.ttgir", "also an input"},
        {"", "instrument a.ttgir --probe -o b.ttgir", "may be your own"},
        {"", "export dir -o dir/t.json", "also an input"},
        {"ln -s dir/t.json link.json", "export dir -o link.json", "also an input"},
        {"ln dir/t.json hard.json", "export dir -o hard.json", "also an input"},
        {"echo a,b >dir/mine.csv", "export dir -o dir/mine.csv", "part of an input folder"},
        {"echo '{}' >config.json", "export s.kdbgsession -o config.json", "is not a trace"},
        {"cp s.kdbgsession s.npy", "export x.npy -o s.npy", "the file is a session"},
        {"kdbg export x.npy -o x.csv; echo 1 >>x.csv", "export x.npy -o x.csv", "was edited"},
        {"", "import --force a.ttgir -o a.ttgir", "also an input"},
        {"", "import --force dir -o dir/t.json", "also an input"},
        {"echo true >job.sh", "capture --force -o job.sh -- sh job.sh", "also an input"},
        {"kdbg tune b.ttgir --limit 2 --propose p; echo // >>$(ls p/* | tail -1)", "tune b.ttgir --limit 3 --propose p",
         "was edited"},
        {"kdbg tune b.ttgir --limit 2 --propose p; sed -i '1i //' p/*", "tune b.ttgir --limit 2 --propose p",
         "an edited one"},
    }));
    INFO(command);
    const UsersFolder folder;
    REQUIRE(folder.shell("set -e\n" + before).status == 0);
    const auto contents = folder.contents();
    const Run refused = folder.shell("kdbg " + command);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, ContainsSubstring(cause));
    CHECK(refused.out.empty());
    CHECK(folder.contents() == contents);
}

TEST_CASE("writing twice to one name works") {
    const auto [first, second] = GENERATE(table<std::string, std::string>({
        {"export s.kdbgsession -o out.json", "export dir -o out.json"},
        {"export s.kdbgsession -o out.csv", "export x.npy -o out.csv"},
        {"export x.npy -o out.npy", "export x.npy -o out.npy"},
        {"schedule a.ttgir --svg out.svg", "schedule b.ttgir --svg out.svg"},
        {"export dir -o dir/out.csv", "export dir -o dir/out.csv --table kernels"},
        {"instrument a.ttgir --probe -o out.ttgir", "instrument b.ttgir --probe -o out.ttgir"},
        {"tune b.ttgir --limit 1 --propose p", "tune b.ttgir --limit 2 --propose p"},
        {"import a.ttgir -o out", "import --force out b.ttgir -o out"},
    }));
    const UsersFolder folder;
    const Run both = folder.shell("kdbg " + first + " && kdbg " + second);
    INFO(second << ": " << both.err);
    CHECK(both.status == 0);
}

TEST_CASE("notes that are added at the same time are all kept") {
    const UsersFolder folder;
    const std::size_t files = folder.contents().size();
    CHECK(folder.shell("seq 8 | xargs -P8 -n1 kdbg notes s.kdbgsession --add").status == 0);
    std::multiset<std::string> notes;
    for (const session::Bookmark& bookmark : session::open(folder / "s.kdbgsession").bookmarks) {
        notes.insert(bookmark.note);
    }
    CHECK(notes == std::multiset<std::string>{"1", "2", "3", "4", "5", "6", "7", "8"});
    CHECK(folder.contents().size() == files);
}

TEST_CASE("of imports or captures that end together, one succeeds and the others say that they did not") {
    // Opening the pipe holds each one back until all have found the name free.
    const std::string command = GENERATE("import -o out pipe$n", "capture -o out -- cat pipe$n");
    const UsersFolder folder;
    const Run race =
        folder.shell("for n in 3 4 5 6; do mkfifo pipe$n; (kdbg " + command + R"( >/dev/null; echo $?) & done
        exec 3>pipe3 4>pipe4 5>pipe5 6>pipe6
        for n in 3 4 5 6; do cat a.ttgir >&$n; done
        exec 3>&- 4>&- 5>&- 6>&-; wait)");
    INFO(race.err);
    CHECK(std::ranges::count(race.out, '0') == 1);
    CHECK(std::ranges::count(race.out, '2') == 3);
    CHECK_THAT(race.err, ContainsSubstring("out: the file exists"));
    CHECK_NOTHROW(session::open(folder / "out"));
}

TEST_CASE("a file size limit gives a message, and leaves the old file") {
    const std::string command = GENERATE("export s.kdbgsession -o old.json", "import --force a.ttgir -o s.kdbgsession",
                                         "notes s.kdbgsession --add text", "tune b.ttgir --limit 1 --propose p");
    INFO(command);
    const UsersFolder folder;
    fs::copy(folder / "dir/t.json", folder / "old.json");
    const auto contents = folder.contents();
    const Run limited = folder.shell("ulimit -f 4; kdbg " + command);
    CHECK(limited.status == 2);
    CHECK_THAT(limited.err, ContainsSubstring("cannot write: it would pass the file size limit of 4 KiB"));
    CHECK(folder.contents() == contents);
}

TEST_CASE("a captured program ignores and blocks the signals that it would without kdbg") {
    const std::string before = GENERATE("", "trap '' XFSZ; ");
    const UsersFolder folder;
    const std::string program = "grep -E '^Sig(Ign|Blk)' /proc/self/status";
    const Run plain = folder.shell(before + program);
    CHECK_THAT(plain.out, ContainsSubstring("SigIgn"));
    CHECK(folder.shell(before + "kdbg capture -o out -- " + program).out == plain.out);
}

TEST_CASE("a tensor that is rewritten while a command reads it gives an error and no answer") {
    // The second input is a pipe, so the first is mapped by the time that the script can open it.
    const std::string change = GENERATE(": >big.bin", "head -c 8M /dev/zero | tr '\\0' x >big.bin");
    const UsersFolder folder;
    const Run result = folder.shell("head -c 8M /dev/zero >big.bin; mkfifo pipe; { " + change +
                                    "; touch -d tomorrow big.bin; printf 1234; } >pipe & "
                                    "kdbg tensors big.bin pipe --as i8 --json");
    CHECK(result.status == 2);
    CHECK_THAT(result.err, ContainsSubstring("big.bin: the file changed on disk"));
    CHECK(result.out.empty());
}

} // namespace kdbg::test
