#include "core/base/blob.h"
#include "core/base/error.h"
#include "core/base/input_files.h"
#include "core/base/output_file.h"
#include "core/base/output_lock.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <fstream>
#include <map>
#include <thread>

namespace kdbg {
namespace fs = std::filesystem;
namespace {

using Catch::Matchers::ContainsSubstring;

const std::string kSessionStart("SQLite format 3\0", 16);
constexpr std::size_t kMappedSize = 5 << 20;

std::ptrdiff_t entriesIn(const fs::path& folder) {
    return std::distance(fs::directory_iterator(folder), {});
}

/// In place, as most programs write. The time moves on by hand, since a file system's clock may be coarse.
void rewriteInPlace(const fs::path& path, const std::string& content, std::ios::openmode mode = std::ios::trunc) {
    const auto before = fs::last_write_time(path);
    std::ofstream(path, std::ios::binary | mode) << content;
    fs::last_write_time(path, before + std::chrono::seconds(1));
}

struct InputsFolder : TemporaryDirectory {
    ~InputsFolder() { forgetInputsBefore(markInputs()); }
};

} // namespace

TEST_CASE("an output replaces its own kind, and no other") {
    const std::map<FileKind, std::string> samples{
        {FileKind::Session, kSessionStart}, {FileKind::Trace, R"({"traceEvents":[]})"},
        {FileKind::Npy, "\x93NUMPY\x01"},   {FileKind::Svg, "<svg></svg>"},
        {FileKind::Png, "\x89PNG\r\n"},     {FileKind::Editable, "module {}"}};
    const TemporaryDirectory folder;
    for (const auto& [oldKind, old] : samples) {
        for (const auto& [kind, content] : samples) {
            INFO(describe(kind) << " over " << describe(oldKind));
            writeFile(folder / "f", old);
            if (kind == oldKind && kind != FileKind::Session && kind != FileKind::Editable) {
                writeOutput(folder / "f", kind, content + " ");
                CHECK(readFile(folder / "f").view() == content + " ");
            } else {
                CHECK_THROWS_AS(writeOutput(folder / "f", kind, content + " "), Error);
                CHECK(readFile(folder / "f").view() == old);
            }
            CHECK(entriesIn(folder.path()) == 1);
        }
    }
}

TEST_CASE("a table does not replace other text that a link leads to") {
    const TemporaryDirectory folder;
    writeFile(folder / "kernel.py", "x, y = 1, 2\n");
    fs::create_symlink("kernel.py", folder / "t.csv");
    CHECK_THROWS_WITH(writeOutput(folder / "t.csv", FileKind::Csv, "1,2\n"), ContainsSubstring("not a CSV table"));
}

TEST_CASE("an output is replaced until someone edits it") {
    const TemporaryDirectory folder;
    const FileKind kind = GENERATE(FileKind::Editable, FileKind::Csv);
    const fs::path path = folder / "f.csv";
    writeOutput(path, kind, "one");
    writeOutput(path, kind, "two");
    rewriteInPlace(path, "owt");
    CHECK_THROWS_WITH(writeOutput(path, kind, "two"), ContainsSubstring("edited"));
    CHECK(readFile(path).view() == "owt");
    writeOutput(path, kind, "three", {.isForced = true});
    CHECK(readFile(path).view() == "three");
}

TEST_CASE("an empty file, or one that holds the same, is replaced whoever made it") {
    const TemporaryDirectory folder;
    writeFile(folder / "f", GENERATE("", "same"));
    writeOutput(folder / "f", FileKind::Editable, "same");
    CHECK(readFile(folder / "f").view() == "same");
}

TEST_CASE("no name of an input can be written to, even by force") {
    const InputsFolder folder;
    writeOutput(folder / "in", FileKind::Editable, "input");
    readInput(folder / "in");
    fs::create_symlink("in", folder / "soft");
    fs::create_hard_link(folder / "in", folder / "hard");
    fs::create_directory_symlink(".", folder / "here");
    for (const char* name : {"in", "soft", "hard", "here/in"}) {
        CHECK_THROWS_WITH(writeOutput(folder / name, FileKind::Editable, "output", {.isForced = true}),
                          ContainsSubstring("also an input"));
    }
    forgetInputsBefore(markInputs());
    writeOutput(folder / "in", FileKind::Editable, "output");
    CHECK(readFile(folder / "in").view() == "output");
}

TEST_CASE("a link to a file that is not there yet is followed, and a loop of links is an error") {
    const TemporaryDirectory folder;
    fs::create_symlink("later", folder / "link");
    writeOutput(folder / "link", FileKind::Editable, "text");
    CHECK(readFile(folder / "later").view() == "text");
    fs::create_symlink("loop", folder / "loop");
    CHECK_THROWS_WITH(writeOutput(folder / "loop", FileKind::Editable, "text"), ContainsSubstring("symbolic links"));
}

TEST_CASE("of two sessions that were begun for one name, the later is refused") {
    const TemporaryDirectory folder;
    OutputFile first(folder / "s", FileKind::Session);
    OutputFile second(folder / "s", FileKind::Session);
    first.write(kSessionStart + "first");
    const std::optional<FileVersion> version = first.commit();
    CHECK_THROWS_WITH(second.commit(), ContainsSubstring("the file exists"));

    writeOutput(folder / "s", FileKind::Session, kSessionStart + "update", {.original = version});
    CHECK_THROWS_WITH(writeOutput(folder / "s", FileKind::Session, kSessionStart, {.original = version}),
                      ContainsSubstring("changed on disk"));
    CHECK_THROWS_WITH(writeOutput(folder / "s", FileKind::Png, "", {.isForced = true}), ContainsSubstring("session"));
    CHECK(readFile(folder / "s").view() == kSessionStart + "update");
}

TEST_CASE("the lock lets one writer at a time update a file, under any of its names") {
    const TemporaryDirectory folder;
    writeOutput(folder / "count", FileKind::Editable, "");
    fs::create_symlink("count", folder / "link");
    {
        std::vector<std::jthread> writers;
        for (const char* name : {"count", "link", "./count", "link"}) {
            writers.emplace_back([path = folder / name] {
                for (int round = 0; round < 5; ++round) {
                    const OutputLock lock(path);
                    writeOutput(path, FileKind::Editable, std::string(readFile(path).view()) + 'x');
                }
            });
        }
    }
    CHECK(readFile(folder / "count").size() == 20);
    CHECK(entriesIn(folder.path()) == 2);
}

TEST_CASE("a folder's files are replaced together or not at all") {
    const TemporaryDirectory folder;
    const auto write = [&](std::string_view text) {
        OutputFolder output(folder / "out");
        fs::create_directory(output.draft() / "sub");
        writeFile(output.draft() / "a", text);
        writeFile(output.draft() / "sub/z", text);
        output.commit();
    };
    OutputFolder(folder / "out").draft();
    CHECK_FALSE(fs::exists(folder / "out"));
    write("one");
    write("two");
    rewriteInPlace(folder / "out/sub/z", "mine");
    CHECK_THROWS_WITH(write("three"), ContainsSubstring("out/sub/z: the file was edited"));
    CHECK(readFile(folder / "out/a").view() == "two");
    CHECK(entriesIn(folder / "out") == 2);
}

TEST_CASE("a mapped input that is rewritten gives an error, and neither a crash nor an output") {
    const InputsFolder folder;
    writeFile(folder / "big", std::string(kMappedSize, 'a'));
    const Bytes bytes = readInput(folder / "big");
    const BlobPtr blob = makeBlob(bytes.slice(128));
    const std::size_t newSize = GENERATE(std::size_t{0}, std::size_t{5000}, kMappedSize, 2 * kMappedSize);
    rewriteInPlace(folder / "big", std::string(newSize, 'b'));

    CHECK(bytes.view().find('a') == std::string_view::npos);
    CHECK_THROWS_WITH(blob->read(0, 1), ContainsSubstring("big: the file changed on disk"));
    CHECK_THROWS_AS(requireIntactInputs(), Error);
    CHECK_THROWS_AS(writeOutput(folder / "out", FileKind::Csv, "1"), Error);
    CHECK_FALSE(fs::exists(folder / "out"));
    CHECK(changedInputs() == std::vector{folder / "big"});
}

TEST_CASE("a mapped input that grows, or that another file is renamed over, keeps its values") {
    const InputsFolder folder;
    writeFile(folder / "big", std::string(kMappedSize, 'a'));
    const BlobPtr blob = makeBlob(readInput(folder / "big"));
    CHECK(changedInputs().empty());
    if (GENERATE(true, false)) {
        rewriteInPlace(folder / "big", "more", std::ios::app);
    } else {
        writeFile(folder / "big", "other");
    }
    CHECK_NOTHROW(requireIntactInputs());
    CHECK(blob->hash() == hashOf(std::string(kMappedSize, 'a')));
    CHECK(changedInputs().size() == 1);
}

} // namespace kdbg
