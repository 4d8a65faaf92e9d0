#include "core/base/command_line.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>

#include <random>

namespace kdbg {
namespace {

using namespace std::string_literals;

std::string cleaned(std::string raw) {
    return std::string(cleanText(Bytes(std::move(raw))).view());
}

} // namespace

TEST_CASE("text reads the same however it was saved") {
    const std::string plain = "x = 1 é 😀\ny\n";
    CHECK(cleaned("\xef\xbb\xbf" + plain) == plain);
    CHECK(cleaned("x = 1 é 😀\r\ny\r\n") == plain);
    CHECK(cleaned("x = 1 é 😀\ry\r") == plain);
    CHECK(cleaned("x = 1 é 😀\r\r\ny\r\r\n") == plain);
    CHECK(cleaned("\x1b[1;32mx\x1b[0m = 1 é 😀\x1b(B\n\x1b]0;title\ay\x1b]8;;link\x1b\\\n") == plain);
    for (const char* encoding : {"UTF-16", "UTF-16LE", "UTF-16BE"}) {
        const std::string longer = "a line of ASCII long enough to tell the order\n" + plain;
        const std::string wide = test::run({"iconv", "-f", "UTF-8", "-t", encoding}, {.input = longer}).out;
        CHECK(looksLikeText(wide));
        CHECK(cleaned(wide) == longer);
    }
}

TEST_CASE("UTF-16 that is damaged or cut short keeps the rest of its text") {
    const std::string start = "\xff\xfe"s + "a\0"s;
    CHECK(printable(cleaned(start + "\x3d\xd8" + "b\0"s)) == R"(a\xed\xa0\xbdb)");
    CHECK(printable(cleaned(start + "\x00\xde"s + "\xac\x20")) == R"(a\xed\xb8\x80€)");
    CHECK(cleaned(start + "\x3d\xd8") == "a");
    CHECK(cleaned(start + "b") == "a");
    CHECK(cleaned("\xff\xfe").empty());
}

TEST_CASE("clean text is not copied, and binary is not text") {
    const Bytes text("module {}\n"s);
    CHECK(cleanText(text).data() == text.data());
    CHECK_FALSE(looksLikeText("\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\2\0"s));
}

TEST_CASE("a broken escape takes no other line with it") {
    CHECK(cleaned("a\x1b]never ended\nb\x1b[\nc\x1b") == "a\nb\nc");
}

TEST_CASE("printable text has no controls and is UTF-8") {
    CHECK(printable("a\x1b[2J\n") == R"(a\x1b[2J\x0a)");
    CHECK(printable("µs \xc2\x9b \xff \xed\xa0\x80 \xe2\x82") == R"(µs \xc2\x9b \xff \xed\xa0\x80 \xe2\x82)");
}

TEST_CASE("shortening counts characters, not bytes") {
    CHECK(shortened("µµµµ", 4) == "µµµµ");
    CHECK(shortened("µµµµ", 3) == "µµ…");
    CHECK(shortened("abc", 1) == "…");
    CHECK(shortened("abc", 0).empty());
}

TEST_CASE("units keep three digits") {
    CHECK(formatDuration(812) == "812 ns");
    CHECK(formatDuration(999.6) == "1.00 µs");
    CHECK(formatDuration(99'960) == "100 µs");
    CHECK(formatDuration(3.1e9) == "3.10 s");
    CHECK(formatBytes(98'304) == "96 KiB");
    CHECK(formatBytes(1'572'864) == "1.5 MiB");
    CHECK(formatCount(1'048'576, "value") == "1,048,576 values");
    CHECK(formatCount(1, "copy", "copies") == "1 copy");
}

TEST_CASE("globs match, and misses name the nearest") {
    CHECK(matchesGlob("mat*_s[13]", "matmul_s3"));
    CHECK(matchesGlob("f<int[3]>", "f<int[3]>"));
    CHECK_FALSE(matchesGlob("mat", "matmul"));
    CHECK(nearestNames("atention*", {"add", "void flash::attention_fwd<half>()", "matmul", "add"}, 2).front() ==
          "void flash::attention_fwd<half>()");
}

TEST_CASE("a joined command line reads back as its words, here and in a shell") {
    std::mt19937 random(7);
    constexpr std::string_view kAlphabet = "ab '\"\\$`;|*\n~#=";
    std::vector<std::string> words(200);
    std::string expected;
    for (std::string& word : words) {
        for (std::size_t length = random() % 6; length > 0; --length) {
            word += kAlphabet[random() % kAlphabet.size()];
        }
        expected += "<" + word + ">";
    }
    const std::string line = joinCommandLine(words);
    CHECK(splitCommandLine(line) == words);
    CHECK(test::run({"sh", "-c", "printf '<%s>' " + line}).out == expected);
}

TEST_CASE("a command line that needs a shell is refused") {
    CHECK(splitCommandLine(R"(a "b \"c\" \d" e\ f)") == std::vector{"a"s, R"(b "c" \d)"s, "e f"s});
    CHECK_THROWS_AS(splitCommandLine("python a.py > log"), Error);
    CHECK_THROWS_AS(splitCommandLine("echo 'open"), Error);
}

} // namespace kdbg
