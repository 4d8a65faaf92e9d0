#include "collectors/spool/format.h"
#include "core/base/compression.h"
#include "core/base/files.h"
#include "core/session/database.h"
#include "tests/fuzz/session_cells.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include <functional>

namespace kdbg::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Catch::Matchers::ContainsSubstring;

std::string numbered(int count, const std::function<std::string(int)>& piece) {
    std::string result;
    for (int number = 0; number < count; ++number) {
        result += piece(number);
    }
    return result;
}

std::string repeated(std::string_view text, int times) {
    return numbered(times, [&](int) { return std::string(text); });
}

/// It takes some 100 bytes for each megabyte.
std::string bombOf(std::string_view text, int megabytes) {
    return repeated(compress(repeated(text, (16 << 20) / static_cast<int>(text.size()))), megabytes / 16);
}

std::string sessionAfter(const std::string& sql) {
    const TemporaryDirectory folder;
    writeFile(folder / "s", soundSession().view());
    session::Database::forWriting(folder / "s", "s").execute(sql);
    return std::string(readFile(folder / "s").view());
}

/// The seed's first member, which claims 4 GB.
std::string npzWithFalseSize() {
    std::string zip(readFile(test::sourcePath("tests/fuzz/seeds/tensors/deflated.npz")).view());
    return zip.replace(zip.find("PK\x01\x02") + 24, 4, "\0\0\0\xf0"s);
}

/// Each `S_I...E` doubles the name.
std::string doublingSymbol() {
    return "_Z1f1aIiiE" + numbered(34, [](int at) {
               return fmt::format("S_IS{0}_S{0}_E", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[at]);
           });
}

/// As the Python hook writes one.
std::string spoolOfKernel(const std::string& symbol) {
    const auto word = [](std::uint64_t number) { return std::string(reinterpret_cast<const char*>(&number), 8); };
    const std::string fields = word(4) + "name" + word(symbol.size()) + symbol + word(6) + "binary" + word(1) + "x";
    return std::string(spool::kMagic) + word(UINT64_MAX) + word(1) + word(0) +
           word(fields.size() << 8U | static_cast<std::uint64_t>(spool::RecordType::Compiled)) + fields;
}

struct Case {
    std::string name;
    std::string content;
    std::string command;
    /// Part of what kdbg says.
    std::string words;
};

test::Run runCapped(int megabytes, const std::string& command, const fs::path& file) {
#ifdef __SANITIZE_ADDRESS__
    SKIP("the address sanitizer reserves more memory than any cap allows");
#endif
    // Each thread's stack counts against the cap, whatever the machine has of them.
    const std::string limits = fmt::format("ulimit -s 1024; ulimit -d {}; exec \"$@\"", megabytes * 1024);
    return test::run({"sh", "-c", limits, "sh", test::buildPath("bin/kdbg"), command, file});
}

} // namespace

TEST_CASE("a small file that claims a great deal is refused by name and cause, within 500 MB") {
    const std::string npyHeader = "{'descr': '<f4', 'fortran_order': False, 'shape': (1000000, 1000000), }\n";
    const std::string manyLaunches =
        "DELETE FROM launch_chunk; DELETE FROM launch_column; WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n "
        "WHERE i < 3000) INSERT INTO launch_chunk SELECT i, 65536, 0, 0, 0 FROM n";
    const std::string deepStacks =
        fmt::format(".version 8.0\n.file 1 \"{}\"\n.entry k() {{\n", std::string(4000, 'a')) +
        numbered(5000, [](int line) { return fmt::format(".loc 1 {} 1, inlined_at 1 {} 1\n", line + 1, line); });
    const std::vector<Case> cases{
        {"zeros.zst", bombOf("\0"s, 4000), "tensors", "unpacks to more than"},
        {"trace.zst", compress(R"({"traceEvents":[)") + bombOf(R"({"ph":"X","ts":1,"dur":1,"name":"abcdefgh"},)", 640),
         "report", "unpacks to more than"},
        {"claims.npz", npzWithFalseSize(), "tensors", "unpacks to more than"},
        {"launches", sessionAfter(manyLaunches), "report", "launches for a file of its size"},
        {"padded.zst", compress(sessionAfter("CREATE TABLE padding AS SELECT zeroblob(2e7)")), "report",
         "unpacks to more than"},
        {"documents", sessionAfter("UPDATE content SET size = 1024 << 20, pieces = zeroblob(8 * 1024)"), "ir",
         "its documents and sources take more"},
        {"regions.mlir", repeated("scf.if %c {\n", 100'000), "ir", "nested more than"},
        {"types.mlir", "%a = arith.constant 0 : " + repeated("tuple<", 100'000), "ir", "nested more than"},
        {"locations.mlir", "tt.return loc(" + repeated("callsite(", 100'000), "ir", "nested more than"},
        {"stacks.ptx", deepStacks, "ir", "its stacks of locations"},
        {"huge.npy", "\x93NUMPY\x01\x00"s + static_cast<char>(npyHeader.size()) + '\0' + npyHeader, "tensors",
         "cut short"},
        {"header.safetensors", "\xff\xff\xff\xff\xff\0\0\0{\"a\":{\"dtype\""s, "tensors", "known format"},
        {"deep.safetensors", "\x05\0\0\x01\0\0\0\0{\"a\":"s + std::string(1 << 24, '['), "tensors", "not valid JSON"},
    };
    const TemporaryDirectory folder;
    for (const Case& each : cases) {
        CAPTURE(each.name);
        writeFile(folder / each.name, each.content);
        const test::Run run = runCapped(500, each.command, folder / each.name);
        CHECK(run.status == 2);
        CHECK_THAT(run.err, ContainsSubstring(each.name) && ContainsSubstring(each.words));
    }
}

TEST_CASE("a small file that stands for a great deal is read within 500 MB") {
    const std::string longName(500'000, 'n');
    const std::string eventsOfManyProcesses = numbered(
        2000, [](int pid) { return fmt::format(R"({{"ph":"X","cat":"kernel","pid":{},"ts":1,"dur":1}},)", pid); });
    const std::string sharedLocations =
        fmt::format("#loc0 = loc(\"{}\":1:1)\n", std::string(500'000, 'a')) +
        numbered(13, [](int at) { return fmt::format("#loc{0} = loc(fused[#loc{1}, #loc{1}])\n", at + 1, at); });
    const std::vector<Case> cases{
        {"splat.txt", "1000000x1000000xf32=1.5\n", "tensors", "1.5"},
        {"cut.txt", "100000000xf64=1.5...\n", "tensors", "99,999,999"},
        {"prints.log", numbered(15, [](int id) { return fmt::format("pid ({}, 0, 0) idx (4095, 4095) x: 1\n", id); }),
         "tensors", "Not folded"},
        {"shared.mlir", sharedLocations + "%0 = a.b loc(#loc13)\n", "ir", "a.b"},
        {"chain.mlir", "%0 = a.b loc(\"" + std::string(300'000, 'n') + repeated(" -> a:1", 30'000) + "\")\n", "ir",
         "a:1"},
        {"host.json", fmt::format(R"({{"host_name": "{}", "traceEvents": [{}{{}}]}})", longName, eventsOfManyProcesses),
         "report", "2,000 kernel launches"},
        {"reason.csv",
         "Address,stall_" + longName + "\n" +
             numbered(2000, [](int row) { return fmt::format("{:#x},1\n", 16 * row + 16); }),
         "stalls", "2,000 samples"},
        {"resource.mlir",
         repeated("%0 = arith.constant dense_resource<w> : tensor<500000xi8>\n", 2000) +
             "{-# dialect_resources: { builtin: {\n w: \"0x" + std::string(1'000'008, '1') + "\"\n} } #-}\n",
         "ir", "arith.constant"},
        {"symbol.ptx", ".version 8.0\n.entry " + doublingSymbol() + "() {\nret;\n}\n", "ir", doublingSymbol()},
        {"python-1-1.kdbgspool", spoolOfKernel(doublingSymbol()), "ir", doublingSymbol().substr(0, 20)},
    };
    const TemporaryDirectory folder;
    for (const Case& each : cases) {
        CAPTURE(each.name);
        writeFile(folder / each.name, each.content);
        const test::Run run = runCapped(500, each.command, folder / each.name);
        CAPTURE(run.err);
        CHECK(run.status == 0);
        CHECK((run.out + run.err).find(each.words) != std::string::npos);
    }
}

TEST_CASE("a sound file that does not fit the memory is refused by name, at any cap") {
    const std::string event = R"({"ph":"X","cat":"kernel","name":"k","ts":1,"dur":1},)";
    const std::vector<Case> cases{
        {"ops.mlir", repeated("%0 = a.b\n", 1'000'000), "tensors"},
        {"trace.json", "[" + repeated(event, 1'000'000) + "{}]", "tensors"},
        {"prints.log", numbered(100'000, [](int id) { return fmt::format("pid ({}, 0, 0) idx () x: 1\n", id); }),
         "report"},
    };
    const TemporaryDirectory folder;
    for (const Case& each : cases) {
        writeFile(folder / each.name, each.content);
        for (const int megabytes : {12, 16, 24, 32}) {
            CAPTURE(each.name, megabytes);
            const test::Run run = runCapped(megabytes, each.command, folder / each.name);
            CHECK(run.status == 2);
            CHECK_THAT(run.err, ContainsSubstring(each.name + ": there is not enough memory"));
        }
    }
}

} // namespace kdbg::fuzz
