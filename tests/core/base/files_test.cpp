#include "core/base/blob.h"
#include "core/base/compression.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/isolation.h"
#include "core/base/memory.h"
#include "core/base/parallel.h"
#include "core/base/unfinished_files.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <atomic>
#include <cstdlib>
#include <random>

namespace kdbg {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string noisyText(std::size_t size) {
    std::mt19937 random(3);
    std::string text(size, 'a');
    for (std::size_t at = 0; at < size; at += 7) {
        text[at] = static_cast<char>('a' + random() % 26);
    }
    return text;
}

} // namespace

TEST_CASE("hashes are XXH3-128's, which sessions store") {
    // The value that xxHash publishes for empty input.
    CHECK(hashOf("").hex() == "99aa06d3014798d86001c324468d497f");
    const std::string large = noisyText(5 << 20);
    CHECK(makeBlob(large)->hash() == hashOf(large));
    CHECK(Hash::fromHex(hashOf(large).hex()) == hashOf(large));
    CHECK_FALSE(Hash::fromHex("99aa06d3014798d86001c324468d497g"));
}

TEST_CASE("gzip unpacks whole, in several members, and as far as it goes") {
    const std::string text = noisyText(2'200'000);
    const std::string packed = test::run({"gzip", "-1"}, {.input = text}).out;
    REQUIRE(isCompressed(packed));
    const Unpacked twice = unpack(packed + packed);
    CHECK_FALSE(twice.cutShort);
    CHECK(hashOf(twice.bytes.view()) == hashOf(text + text));

    const Unpacked half = unpack(packed.substr(0, packed.size() / 2));
    CHECK(half.cutShort);
    CHECK(half.bytes.size() > text.size() / 3);
    CHECK(text.starts_with(half.bytes.view()));
    CHECK_THROWS_WITH(unpack(packed, 1 << 20), ContainsSubstring("limit of 1 MiB"));
}

TEST_CASE("zstd notices damage") {
    const std::string text = noisyText(2'097'152);
    std::string frame = compress(text);
    CHECK(hashOf(unpack(frame).bytes.view()) == hashOf(text));
    CHECK_FALSE(unpack(frame).cutShort);
    CHECK(unpack(frame.substr(0, frame.size() - 9)).cutShort);
    CHECK_THROWS_AS(decompress(frame, text.size() + 1), Error);
    frame[frame.size() / 2] ^= 1;
    CHECK_THROWS_AS(decompress(frame, text.size()), Error);
}

TEST_CASE("a replacement that is not committed leaves the old file and no other") {
    const TemporaryDirectory folder;
    writeFile(folder / "f", "old");
    FileReplacement(folder / "f").write("new");
    CHECK(readFile(folder / "f").view() == "old");
    CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a program that must end at once can remove what it has not finished") {
    const TemporaryDirectory folder;
    for (int count = 0; count < 20; ++count) {
        writeFile(folder / "whole", "text");
    }
    const FileReplacement unfinished(folder / "half");
    removeUnfinishedFiles();
    CHECK_FALSE(exists(unfinished.temporaryPath()));
    CHECK(exists(folder / "whole"));
}

TEST_CASE("a replacement has the old file's permissions, whatever the umask") {
    const TemporaryDirectory folder;
    writeFile(folder / "shared", "old");
    std::filesystem::permissions(folder / "shared", std::filesystem::perms::all);
    writeFile(folder / "shared", "new");
    CHECK(std::filesystem::status(folder / "shared").permissions() == std::filesystem::perms::all);
}

TEST_CASE("the tightest control group round a process limits its memory") {
    const TemporaryDirectory root;
    const auto write = [&](const std::string& name, std::string_view text) {
        std::filesystem::create_directories((root / name).parent_path());
        writeFile(root / name, text);
    };
    CHECK_FALSE(controlGroupLimit(root.path()));
    write("proc/self/cgroup", "0::/slurm/job/step\n");
    write("sys/fs/cgroup/slurm/job/step/memory.max", "max\n");
    write("sys/fs/cgroup/slurm/job/memory.max", "4096\n");
    write("sys/fs/cgroup/slurm/memory.max", "8192\n");
    CHECK(controlGroupLimit(root.path()) == 4096);
    // A container sees its own group at the root, under whatever name.
    write("proc/self/cgroup", "5:cpu:/slurm\n4:memory:/docker/abc\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2048\n");
    CHECK(controlGroupLimit(root.path()) == 2048);
}

TEST_CASE("isolated work gives its result or its error, and cannot take this process with it") {
    const IsolationLimits limits{64 << 20, 60};
    const std::string text = noisyText(1 << 20);
    CHECK((runIsolated([] { return noisyText(1 << 20); }, limits) == text));
    CHECK(runIsolated([] { return std::string(); }, limits) == "");
    CHECK_THROWS_WITH(runIsolated([]() -> std::string { fail("no good"); }, limits), "no good");
    CHECK_FALSE(runIsolated([]() -> std::string { std::abort(); }, limits));
    CHECK_FALSE(runIsolated([] { return std::string(256 << 20, 'x'); }, limits).has_value());
}

TEST_CASE("writing through a link keeps the link") {
    const TemporaryDirectory folder;
    writeFile(folder / "real", "old");
    std::filesystem::create_symlink("real", folder / "link");
    writeFile(folder / "link", "new");
    CHECK(readFile(folder / "real").view() == "new");
}

TEST_CASE("file errors name the file and the cause") {
    CHECK_THROWS_WITH(readFile("/no/such/file"), "/no/such/file: cannot open: No such file or directory");
    CHECK_THROWS_WITH(writeFile("/dev/full", "x"), "/dev/full: cannot write: No space left on device");
}

TEST_CASE("parallel work visits each item once, and hands on a failure") {
    std::atomic<std::size_t> sum = 0;
    parallelFor(1000, [&](std::size_t item) { sum += item; });
    CHECK(sum == 499'500);
    CHECK_THROWS_WITH(parallelFor(1000, [](std::size_t item) { item == 500 ? fail("at {}", item) : void(); }),
                      "at 500");
}

} // namespace kdbg
