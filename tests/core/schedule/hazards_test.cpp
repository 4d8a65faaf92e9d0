#include "tests/core/schedule/mutations.h"
#include "tests/core/schedule/support.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <random>
#include <sstream>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace schedule;

std::string matmul() {
    return hopperText("edits/matmul_s3.original.ttgir");
}

std::string tmaMatmul() {
    return hopperText("edits/tma_s3.original.ttgir");
}

Hazard hazardOf(const std::string& text, HazardKind kind) {
    const Loop loop = onlyLoop(text);
    INFO(describe(std::span(&loop, 1)));
    checkConsistent(loop);
    const auto found = std::ranges::find(loop.hazards, kind, &Hazard::kind);
    REQUIRE(found != loop.hazards.end());
    return *found;
}

} // namespace

TEST_CASE("each edit that ran on a GPU is a hazard, unless it only waits for more") {
    std::istringstream results(hopperText("edits/results.tsv"));
    std::string name;
    std::getline(results, name);
    int wrong = 0;
    int lucky = 0;
    for (int wrongRuns = 0; results >> name >> wrongRuns;) {
        const Loop loop = onlyLoop(hopperText("edits/" + name));
        INFO(name << '\n' << describe(std::span(&loop, 1)));
        const bool harmless = name.ends_with(".original.ttgir") || name.ends_with("_wait_0.ttgir");
        CHECK(loop.verdict == (harmless ? Verdict::Safe : Verdict::Hazard));
        checkConsistent(loop);
        wrong += wrongRuns > 0 && loop.verdict == Verdict::Hazard ? 1 : 0;
        lucky += wrongRuns == 0 && loop.verdict == Verdict::Hazard ? 1 : 0;
    }
    CHECK(wrong == 15);
    CHECK(lucky == 8);
}

TEST_CASE("a hazard names its ops, its iteration and the fix that undoes the edit") {
    const auto [name, kind, line, otherLine, fix] =
        GENERATE(table<std::string, HazardKind, std::uint32_t, std::uint32_t, std::string>({
            {"matmul_s3.copy_wait_plus1", HazardKind::ReadBeforeComplete, 90, 68, "line 87 from num = 3 to 2"},
            {"matmul_s3.dot_wait_plus1", HazardKind::OverwriteWhileInUse, 99, 90, "line 91 from pendings = 2 to 1"},
            {"matmul_s3.no_final_dot_wait", HazardKind::DotResultNotReady, 118, 90, "line 107 from pendings = 1 to 0"},
            {"fp8_s3.dot_wait_plus1", HazardKind::DotResultNotReady, 110, 102, "line 103 from pendings = 1 to 0"},
            {"matmul_s3.read_slot_ahead", HazardKind::WrongIteration, 90, 64, "read from slots 1, 2, 0"},
        }));
    CAPTURE(name);
    const Hazard hazard = hazardOf(hopperText("edits/" + name + ".ttgir"), kind);
    CHECK(hazard.line == line);
    CHECK(hazard.otherLine == otherLine);
    CHECK(hazard.iteration);
    CHECK_FALSE(hazard.marks.empty());
    CHECK_THAT(hazard.fix, ContainsSubstring(fix));
}

TEST_CASE("a hazard that needs a short loop is found, with a chart of its own") {
    // The second copy is issued even where the loop has one iteration, and so is never waited for.
    const std::string needless = replaced(tmaMatmul(), "arith.cmpi sgt, %K, %c64_i32", "arith.cmpi sgt, %K, %c0_i32");
    CHECK(hazardOf(needless, HazardKind::OverwriteWhileInUse).onlyWithTrips == 1);

    // The second copy is left out where the loop has two.
    const Hazard endless =
        hazardOf(replaced(tmaMatmul(), "arith.cmpi sgt, %K, %c64_i32", "arith.cmpi sgt, %K, %c128_i32"),
                 HazardKind::EndlessWait);
    CHECK(endless.onlyWithTrips == 2);
    CHECK(endless.chart > 0);

    // The first copy is masked off where the loop has one, so that the buffer gets no data at all.
    const std::string starved = replaced(matmul(), "arith.cmpi sgt, %K, %c0_i32", "arith.cmpi sgt, %K, %c64_i32");
    CHECK(hazardOf(starved, HazardKind::EmptySlot).onlyWithTrips == 1);
}

TEST_CASE("a barrier wait that can never end says why") {
    CHECK_THAT(hazardOf(replaced(tmaMatmul(), "%acc_40, 32768", "%acc_40, 49152"), HazardKind::EndlessWait).fix,
               ContainsSubstring("expect 32768 bytes"));
    CHECK_THAT(
        hazardOf(replaced(tmaMatmul(), "init_barrier %acc_12, 1", "init_barrier %acc_12, 2"), HazardKind::EndlessWait)
            .message,
        ContainsSubstring("needs 2 arrivals and gets 1"));
}

TEST_CASE("a wrong first phase is mended at the wait") {
    const Loop loop = onlyLoop(replaced(tmaMatmul(), "%arg10 = %c0_i32", "%arg10 = %c1_i32"));
    REQUIRE(loop.verdict == Verdict::Hazard);
    CHECK(loop.hazards.front().fix == "flip the parity of the barrier wait at line 73");
}

TEST_CASE("a ring that is longer than its buffer is out of range") {
    const std::string text = replaced(matmul(), "arith.cmpi sge, %acc_78", "arith.cmpi sgt, %acc_78");
    CHECK(hazardOf(text, HazardKind::SlotOutOfRange).line == 99);
}

TEST_CASE("copies that stop an iteration early leave a slot empty, even if they pad with a value") {
    std::string text = replaced(matmul(), "%acc_66 = arith.subi %K, %c128_i32 : i32",
                                "%far = arith.constant 192 : i32\n%acc_66 = arith.subi %K, %far : i32");
    CHECK_THAT(hazardOf(text, HazardKind::EmptySlot).message, ContainsSubstring("was masked off"));
    text =
        replaced(replaced(text, "mask %acc_82", "mask %acc_82 other %cst"), "mask %acc_86", "mask %acc_86 other %cst");
    CHECK_THAT(hazardOf(text, HazardKind::EmptySlot).message, ContainsSubstring("was masked off"));
}

TEST_CASE("a pending result may pass through a scalar select, and is still pending after it") {
    const std::string selected =
        replaced(matmul(), "scf.yield %acc_75#0,",
                 "%kept = arith.select %acc_67, %acc_75#0, %acc_74 : tensor<128x128xf32, #mma>\nscf.yield %kept,");
    CHECK(onlyLoop(selected).verdict == Verdict::Safe);
    const std::string read =
        replaced(selected, "scf.yield %kept,",
                 "%twice = arith.addf %kept, %kept : tensor<128x128xf32, #mma>\nscf.yield %twice,");
    CHECK(hazardOf(read, HazardKind::DotResultNotReady).line == 106);
}

TEST_CASE("what cannot be followed is unknown, with the reason") {
    const auto [from, to, reason] = GENERATE(table<std::string, std::string, std::string>({
        {"memdesc_index %acc[%acc_70]", "memdesc_index %acc[%N]", "its slot depends on an argument"},
        {"ttg.async_wait %acc_62", "fork.async_join %acc_62", "fork.async_join"},
        {"{num = 2 : i32}", "", "cannot be read"},
        {"memdesc_index %acc[%acc_70]", "memdesc_index %acc[%nowhere]", "cannot be read"},
    }));
    const Loop loop = onlyLoop(replaced(matmul(), from, to));
    CAPTURE(to);
    CHECK(loop.verdict == Verdict::Unknown);
    CHECK_THAT(loop.reason, ContainsSubstring(reason));
}

TEST_CASE("every edit that takes an ordering away from a recorded kernel is a hazard") {
    const char* name = GENERATE("attention_s3/attention", "fp8_blockwise_s3/fp8_blockwise", "matmul_s3/matmul",
                                "matmul_small_s3/matmul", "matmul_tma_s3/matmul_tma", "row_argmax/row_argmax");
    const ir::Module module(hopperText("compiled/" + std::string(name) + ".ttgir"));
    const std::vector<Mutant> mutants = breakingMutants(module);
    CHECK(mutants.size() >= 4);
    for (const Mutant& mutant : mutants) {
        const std::vector<Loop> loops = loopsOf(mutant.text);
        INFO(name << ", " << mutant.what << '\n' << describe(loops));
        CHECK(verdictOf(loops) == "hazard");
        std::ranges::for_each(loops, checkConsistent);
    }
    CHECK(verdictOf(loopsOf(withStrictWaits(module))) == "safe");
}

TEST_CASE("partitions are ordered by their barriers alone") {
    const ir::Module module(hopperText("compiled/matmul_tma_ws/matmul_tma.ttgir"));
    int tried = 0;
    for (const Mutant& mutant : breakingMutants(module)) {
        // The producer waits twice for each consumer, and either wait is enough.
        if (!mutant.what.ends_with("remove ttng.wait_barrier")) {
            INFO(mutant.what);
            CHECK(verdictOf(loopsOf(mutant.text, {.advice = false})) == "hazard");
            ++tried;
        }
    }
    CHECK(tried > 20);
}

TEST_CASE("lines that are dropped or swapped at random leave a description that holds together") {
    std::vector<std::string> lines;
    std::istringstream text(GENERATE(matmul(), tmaMatmul()));
    for (std::string line; std::getline(text, line);) {
        lines.push_back(line + '\n');
    }
    std::mt19937 random(7);
    for (int round = 0; round < 60; ++round) {
        std::vector<std::string> edited = lines;
        const std::size_t at = 45 + random() % 60;
        if (round % 2 == 0) {
            edited[at].clear();
        } else {
            std::swap(edited[at], edited[at + 1 + random() % 4]);
        }
        std::string joined;
        for (const std::string& line : edited) {
            joined += line;
        }
        CAPTURE(round, at);
        checkConsistent(onlyLoop(joined));
    }
}

} // namespace kdbg::test
