#include "tests/core/schedule/support.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::test {
namespace {

schedule::Hazard firstHazardOf(const std::string& text, const schedule::Options& options = {}) {
    const std::vector<schedule::Loop> loops = loopsOf(text, options);
    INFO(describe(loops));
    REQUIRE(!loops.empty());
    REQUIRE(!loops.front().hazards.empty());
    return loops.front().hazards.front();
}

/// The producer of whole_tiles_only, with another count of tiles and a second argument, which it knows as %k.
std::string producing(const std::string& count) {
    std::string text = replaced(scheduleCase("whole_tiles_only"), "%count = arith.divsi %m, %t : i32",
                                "%tiles = arith.ceildivsi %m, %t : i32\n" + count);
    text = replaced(replaced(text, "16 : i32})", "16 : i32}, %other: i32)"), "%free, %len)", "%free, %len, %other)");
    return replaced(replaced(text, "%m: i32)", "%m: i32, %k: i32)"), "i32) -> ()", "i32, i32) -> ()");
}

} // namespace

TEST_CASE("a hang that needs a size of 0 is advice") {
    const std::string text = scheduleCase("needs_one_tile");
    const std::vector<schedule::Loop> loops = loopsOf(text);
    INFO(describe(loops));
    CHECK(verdictOf(loops) == "safe");
    REQUIRE(loops.at(0).advice.size() == 1);
    CHECK(loops[0].advice[0].kind == schedule::AdviceKind::NeedsATrip);
    CHECK(loops[0].advice[0].message.starts_with("if %len is 0, the barrier wait at line 20 never ends"));

    CHECK(firstHazardOf(text, {.arguments = {{"len", 0}}}).kind == schedule::HazardKind::EndlessWait);
    // This producer makes no tile for a short length either, which is an ordinary launch.
    const std::string shortToo = replaced(text, "%p = scf.for %j = %z to %m",
                                          "%short = arith.cmpi slt, %m, %t : i32\n"
                                          "%end = arith.select %short, %z, %m : i32\n%p = scf.for %j = %z to %end");
    CHECK(firstHazardOf(shortToo).condition == "only if %len is at most 112");
}

TEST_CASE("a hazard states the inputs that it needs") {
    const schedule::Hazard partial = firstHazardOf(scheduleCase("whole_tiles_only"));
    CHECK(partial.condition == "only if %len is not a multiple of 128");
    CHECK_THAT(partial.message, Catch::Matchers::ContainsSubstring(partial.condition));

    const auto [count, condition] = GENERATE(table<std::string, std::string>({
        {"%on = arith.cmpi ne, %k, %z : i32\n%count = arith.select %on, %z, %tiles : i32", "only if %other is not 0"},
        // A flag that is 0 is no empty launch.
        {"%on = arith.cmpi eq, %k, %z : i32\n%count = arith.select %on, %z, %tiles : i32", "only if %other is 0"},
        {"%even = arith.constant -2 : i32\n%count = arith.andi %tiles, %even : i32",
         "only if the trip count at line 19 is odd"},
        {"%count = arith.minsi %tiles, %k : i32",
         "only if the trip count at line 19 is greater than the trip count at line 33"},
    }));
    CHECK(firstHazardOf(producing(count)).condition == condition);
}

TEST_CASE("a hazard that only needs a long enough loop has no condition") {
    CHECK(firstHazardOf(hopperText("edits/matmul_s3.copy_wait_plus1.ttgir")).condition.empty());
}

TEST_CASE("with a given length, the verdict is the one that the condition predicts") {
    const std::string text = scheduleCase("whole_tiles_only");
    for (std::int64_t length = 0; length <= 528; length += 16) {
        CAPTURE(length);
        CHECK(verdictOf(loopsOf(text, {.arguments = {{"len", length}}})) == (length % 128 == 0 ? "safe" : "hazard"));
    }
    CHECK(loopsOf(text, {.arguments = {{"0", 256}}}).at(0).reason.ends_with("checked only for %len = 256"));
    // A private function's parameter is its caller's to give.
    CHECK(verdictOf(loopsOf(replaced(text, "public", "private"), {.arguments = {{"len", 256}}})) == "hazard");
}

TEST_CASE("a launch's grid bounds the program's id") {
    const std::string text = producing("%pid = tt.get_program_id x : i32\n%far = arith.cmpi sge, %pid, %t : i32\n"
                                       "%count = arith.select %far, %z, %tiles : i32");
    CHECK(firstHazardOf(text).condition == "only if program_id(0) is at least 128");
    CHECK(verdictOf(loopsOf(text, {.grid = Dim3{128, 1, 1}})) == "safe");
    CHECK(verdictOf(loopsOf(text, {.grid = Dim3{129, 1, 1}})) == "hazard");
}

} // namespace kdbg::test
