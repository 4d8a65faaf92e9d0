// What the interpreter does with IR that waits, never ends, strays, or has ops that it does not know.

#include "tests/core/interpreter/interpreted.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// %x and %y are four zeros each. %c0 to %c9 are constants, %id is the program's, and %x0 to %x3 point to x's cells.
Interpreted interpretOps(const std::string& ops, std::uint32_t programs = 1,
                         const interpreter::RunOptions& options = {}) {
    std::string text = "tt.func public @k(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>) {\n%id = tt.get_program_id x : i32\n";
    for (int number = 0; number < 10; ++number) {
        text +=
            fmt::format("%c{0} = arith.constant {0} : i32\n%x{0} = tt.addptr %x, %c{0} : !tt.ptr<i32>, i32\n", number);
    }
    const interpreter::Input zeros{.tensor = tensorOf(tensor::ElementType::I32, {4}, {0, 0, 0, 0})};
    return {text + ops + "\ntt.return\n}\n", {zeros, zeros}, {programs, 1, 1}, options};
}

/// Spins until x[0] is `value`.
std::string waitFor(const std::string& value) {
    return R"(scf.while : () -> () {
  %seen = tt.atomic_rmw add, acquire, gpu, %x, %c0 : (!tt.ptr<i32>, i32) -> i32
  %waits = arith.cmpi ne, %seen, )" +
           value + R"( : i32
  scf.condition(%waits)
} do {
  scf.yield
}
)";
}

} // namespace

TEST_CASE("Programs that wait for later ones all finish, in the order that the lock gives") {
    const Interpreted done = interpretOps("%turn = arith.subi %c9, %id : i32\n" + waitFor("%turn") + R"(
%digits = tt.load %y : !tt.ptr<i32>
%four = arith.muli %digits, %c4 : i32
%more = arith.addi %four, %id : i32
tt.store %y, %more : !tt.ptr<i32>
%old = tt.atomic_rmw add, release, gpu, %x, %c1 : (!tt.ptr<i32>, i32) -> i32)",
                                          10);
    int digits = 0;
    for (int program = 9; program >= 0; --program) {
        digits = digits * 4 + program;
    }
    CHECK(done.outcome.programs == 10);
    CHECK(textOf(done.argument(1)) == fmt::format("{} 0 0 0", digits));
}

TEST_CASE("A run that cannot end is stopped, with the reason") {
    CHECK_THAT(interpretOps(waitFor("%c1"), 3).outcome.stopped, ContainsSubstring("3 programs wait for memory"));
    const std::string endless = R"(%true = arith.constant true
%last = scf.while (%count = %c0) : (i32) -> i32 {
  scf.condition(%true) %count : i32
} do {
^bb0(%count: i32):
  %next = arith.addi %count, STEP : i32
  scf.yield %next : i32
}
tt.store %x, %last : !tt.ptr<i32>)";
    const auto withStep = [&](const char* step) { return std::string(endless).replace(endless.find("STEP"), 4, step); };
    CHECK_THAT(interpretOps(withStep("%c0")).outcome.stopped,
               ContainsSubstring("program (0, 0, 0), scf.while on line 24 never ends"));
    const interpreter::Outcome counting = interpretOps(withStep("%c1"), 1, {.mostOps = 10'000}).outcome;
    CHECK(counting.isOutOfBudget);
    CHECK(counting.programs == 0);
    CHECK_THAT(
        interpretOps("scf.for %i = %c0 to %c1 step %c0 : i32 {\ntt.store %x, %i : !tt.ptr<i32>\n}").outcome.stopped,
        ContainsSubstring("its step is 0"));
}

TEST_CASE("No address leaves the recorded memory") {
    const Interpreted done = interpretOps(R"(%beyond = tt.load %x4 : !tt.ptr<i32>
tt.store %x1, %beyond : !tt.ptr<i32>
tt.store %x4, %c7 : !tt.ptr<i32>
%eight = arith.constant 8 : i64
%wild = tt.int_to_ptr %eight : i64 -> !tt.ptr<i32>
tt.store %wild, %c7 : !tt.ptr<i32>
tt.store %x3, %c7 : !tt.ptr<i32>)");
    CHECK(textOf(done.argument(0)) == "0 missing 0 7");
    CHECK(textOf(done.argument(1)) == "0 0 0 0");
    CHECK(std::ranges::count(done.outcome.remarks, interpreter::Remark::Kind::StrayStore, &interpreter::Remark::kind) ==
          2);
    CHECK_THAT(done.kernel.describe(done.compare(0, done.argument(1)).whyUnknown),
               ContainsSubstring("tt.load on line 23, which reads outside the recorded tensors"));
}

TEST_CASE("What an unknown op gives is unknown, as far as it reaches and no further") {
    const std::string unknown = "%u = \"new.op\"() : () -> i32\n%c = arith.cmpi sgt, %u, %c0 : i32\n";
    const auto xAfter = [&](const std::string& ops) { return textOf(interpretOps(unknown + ops).argument(0)); };
    CHECK(xAfter(R"(%zero = arith.muli %u, %c0 : i32
%same = arith.select %c, %c5, %c5 : i32
%either = arith.select %c, %c5, %c6 : i32
%sum = arith.addi %zero, %same : i32
tt.store %x0, %sum : !tt.ptr<i32>
tt.store %x1, %either : !tt.ptr<i32>
tt.store %x2, %c1, %c : !tt.ptr<i32>)") == "5 missing missing 0");
    CHECK(xAfter(R"(%r:2 = scf.if %c -> (i32, i32) {
  tt.store %x0, %c1 : !tt.ptr<i32>
  scf.yield %c2, %c3 : i32, i32
} else {
  scf.yield %c2, %c4 : i32, i32
}
tt.store %x1, %r#0 : !tt.ptr<i32>
tt.store %x2, %r#1 : !tt.ptr<i32>)") == "missing 2 missing 0");
    CHECK(xAfter(R"(%r:2 = scf.for %i = %c0 to %u step %c1 iter_args(%kept = %c2, %count = %c0) -> (i32, i32) : i32 {
  %next = arith.addi %count, %c1 : i32
  scf.yield %kept, %next : i32, i32
}
tt.store %x0, %r#0 : !tt.ptr<i32>
tt.store %x1, %r#1 : !tt.ptr<i32>)") == "2 missing 0 0");

    for (const char* write : {"%p = tt.addptr %x, %u : !tt.ptr<i32>, i32\ntt.store %p, %c1 : !tt.ptr<i32>",
                              "\"new.store\"(%x2) : (!tt.ptr<i32>) -> ()"}) {
        const Interpreted done = interpretOps(unknown + write);
        CHECK(done.argument(0).missing == 4);
        CHECK(done.argument(1).missing == 0);
    }
    const Interpreted clock = interpretOps(
        R"(%t = tt.elementwise_inline_asm "mov.u32 $0, %clock;" {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
tt.store %x, %t : !tt.ptr<i32>)");
    CHECK_THAT(clock.kernel.describe(clock.compare(0, clock.argument(1)).whyUnknown),
               ContainsSubstring("which kdbg cannot run (its PTX reads %clock)"));
}

TEST_CASE("A masked load with no other value is undefined, so a GPU that differs there is not wrong") {
    const Interpreted done = interpretOps(R"(%false = arith.constant false
%loaded = tt.load %y, %false : !tt.ptr<i32>
tt.store %x, %loaded : !tt.ptr<i32>)");
    const interpreter::Agreement agreement = done.compare(0, tensorOf(tensor::ElementType::I32, {4}, {9, 0, 0, 1}));
    CHECK(agreement.undefined == 1);
    CHECK(agreement.comparison.mismatches == 1);
    CHECK(agreement.comparison.first->index == tensor::Shape{3});
}

} // namespace kdbg::test
