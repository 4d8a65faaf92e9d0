#include "core/base/files.h"
#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/tensor/prints/fold.h"
#include "core/tensor/properties.h"
#include "core/triton/print_sites.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace kdbg::tensor {
namespace {

using test::textOf;

FoldedPrints folded(std::string_view text, const FoldOptions& options = {}) {
    PrintLog log;
    log.read(text);
    return fold(log, options);
}

/// A line for each tensor.
std::string dump(std::string_view text, const FoldOptions& options = {}) {
    std::string lines;
    for (const Tensor& tensor : folded(text, options).tensors) {
        lines += fmt::format("{}{} p{} i{} {}: {}\n", propertyOf(tensor, kRank), tensor.name,
                             tensor.origin.program.value_or(Dim3{})[0], *tensor.origin.iteration, typeText(tensor),
                             textOf(tensor));
    }
    return lines;
}

std::string recording(std::string_view name) {
    return std::string(readFile(test::dataPath(fmt::format("hopper/prints/{}.log", name))).view());
}

std::string withEachLine(std::string_view text, std::string_view before, std::string_view after) {
    std::string changed;
    while (!text.empty()) {
        changed += fmt::format("{}{}{}\n", before, takeLine(text), after);
    }
    return changed;
}

std::vector<PrintSite> sitesIn(std::string text) {
    return triton::findPrintSites(ir::Module(std::move(text)));
}

} // namespace

TEST_CASE("Each spelling of a printed line folds") {
    CHECK(dump("pid (0, 0, 0) idx (): 42\n") == "print p0 i0 i32: 42\n");
    CHECK(dump("pid (3, 0, 0) idx (0) x 3.000000\npid (3, 0, 0) idx (1) x -nan\n") == "x p3 i0 2xf32: 3 nan\n");
    CHECK(dump("pid (0, 0, 0) idx (): (operand 1) -7\n") == "print (operand 1) p0 i0 i32: -7\n");
    CHECK(dump("pid (0, 0, 0) idx () x: 0x1.8p+0\n") == "x p0 i0 f32: 1.5\n");
    CHECK(dump("pid (0, 0, 0) idx () x: 0x0000000a\n") == "x p0 i0 ui32: 10\n");
    CHECK(dump("pid (0, 0, 0) idx () x: (nil)\n") == "x p0 i0 ui64: 0\n");
    CHECK(dump("pid (0, 0, 0) idx () x: 18446744073709551615\n") == "x p0 i0 ui64: 18446744073709551615\n");
    CHECK(dump("pid (0, 0, 0) idx () x: 16777217.000000\n") == "x p0 i0 f64: 16777217\n");
    CHECK(dump("pid (0, 0, 0) idx () two\nlines: 5\n") == "two lines p0 i0 i32: 5\n");
    CHECK(dump("pid (0, 0, 0) reached\n").empty());
    CHECK(dump("x: [0, 1]: 0.500000\nx: [0, 0]: 1.000000\n") == "x p0 i0 1x2xf32: 1 0.5\n");
    CHECK(dump("(0, 0, 0)  x:  [[1.e+09 2.]\n [   nan -inf]]\n") == "x p0 i0 2x2xf32: 1e+09 2 nan -inf\n");
}

TEST_CASE("Other output, and what launchers put before each line, change nothing") {
    for (const std::string_view name : {"small", "mixed", "interpreter"}) {
        const std::string text = recording(name);
        const std::string expected = dump(text);
        for (const std::string_view prefix : {"[rank0]:", "[rank3]: ", "[default0]:", "[1,0]<stdout>:", "0: ", "[0] ",
                                              "(Worker pid=4711) ", "2026-01-02T03:04:05.678Z ", "rank 2: "}) {
            CAPTURE(name, prefix);
            CHECK(dump(withEachLine(text, prefix, "")) == expected);
        }
        CHECK(dump(withEachLine(text, "", "\nstep [3]: 0.250000\n grid (1, 2, 3) took: 5 ms")) == expected);
    }
}

TEST_CASE("A log that is read in pieces, on several threads, folds as its parts do") {
    const std::string once = recording("f32");
    const std::string first = withEachLine(once, "[rank0]:", "");
    const std::string second = withEachLine(recording("bf16"), "[rank1]:", "");
    PrintLog serial;
    std::string text;
    for (int launch = 0; launch < 100; ++launch) {
        const std::string& part = launch % 3 == 1 ? second : first;
        serial.read(part);
        text += part;
    }
    REQUIRE(text.size() > 8 << 20);
    CHECK(std::ranges::equal(folded(text).tensors, fold(serial, {}).tensors, [](const Tensor& a, const Tensor& b) {
        return a.data->hash() == b.data->hash() && a.properties == b.properties && a.shape == b.shape;
    }));
}

TEST_CASE("Ranks in one log stay apart") {
    CHECK(dump("[rank0]:pid (0, 0, 0) idx () x: 1\n[rank1]:pid (0, 0, 0) idx () x: 2\n") ==
          "[rank0]x p0 i0 i32: 1\n[rank1]x p0 i0 i32: 2\n");
    CHECK(dump("0: (0, 0, 0)  x:  [1\n1: (0, 0, 0)  x:  [3\n0:  2]\n1:  4]\n") ==
          "0x p0 i0 2xi32: 1 2\n1x p0 i0 2xi32: 3 4\n");
}

TEST_CASE("A lost or cut-off line leaves a missing cell, and says that the count is a lower bound") {
    for (const std::string_view end :
         {"", "pid (0, 0, 0) idx (3) x: 4.25", "pid (0, 0, 0) idx (3) x: 4", "pid (0, 0, 0) idx (3"}) {
        const auto result =
            folded(fmt::format("pid (0, 0, 0) idx (0) x: 1.000000\npid (0, 0, 0) idx (2) x: 3.000000\n{}", end));
        REQUIRE(result.tensors.size() == 1);
        CHECK(textOf(result.tensors[0]) == "1 missing 3 missing");
        CHECK(hasFlag(result.tensors[0], kMissingIsLowerBound));
        CHECK(hasFlag(result.tensors[0], kIterationUncertain));
        CHECK(result.warnings.size() == (end.empty() ? 1 : 2));
    }
    CHECK(folded("pid (0, 0, 0) idx ( 1,   0) x: 1\n").tensors.at(0).shape == Shape{16, 128});
    CHECK(folded("pid (0, 0, 0) idx (999999, 999999) x: 1\n").tensors.empty());
}

TEST_CASE("What NumPy leaves out is missing, and a given shape puts the rest in place") {
    constexpr std::string_view kLine = "(0, 0, 0)  x:  [1 2 ... 8 9]\n";
    CHECK(hasFlag(folded(kLine).tensors.at(0), kShapeUncertain));
    CHECK(dump(kLine, {.as = parseReinterpretation("6xi8")}) == "x p0 i0 6xi8: 1 2 missing missing 8 9\n");
}

TEST_CASE("Warps that drift apart still give their iterations in order") {
    std::mt19937_64 random(3); // NOLINT(*-random-generator-seed): failures must repeat
    for (int round = 0; round < 200; ++round) {
        const std::uint32_t copies = 1U << random() % 4;
        const std::size_t iterations = 1 + random() % 5;
        const std::uint64_t range = round % 2 == 0 ? 2 : std::uint64_t{1} << 30;
        std::vector<std::uint64_t> truth(iterations);
        std::ranges::generate(truth, [&] { return random() % range; });
        std::vector<std::size_t> turns(copies * iterations);
        std::ranges::generate(turns, [&, next = std::size_t{0}]() mutable { return next++ % copies; });
        std::ranges::shuffle(turns, random);
        std::vector<std::size_t> done(copies);
        std::string text;
        for (const std::size_t warp : turns) {
            text += fmt::format("pid (0, 0, 0) idx (0) x: {}\n", truth[done[warp]++]);
        }
        const auto tensors = folded(text, {.repeat = copies}).tensors;
        CAPTURE(text, copies);
        REQUIRE(tensors.size() == iterations);
        const bool right = std::ranges::equal(tensors, truth, {}, [](const Tensor& one) { return Cells(one).code(0); });
        REQUIRE((right || hasFlag(tensors[0], kIterationUncertain)));
        REQUIRE((range == 2 || !hasFlag(tensors[0], kIterationUncertain)));
    }
}

TEST_CASE("Repeats are ambiguous only where the text cannot tell") {
    CHECK(hasFlag(folded(recording("small")).tensors.at(0), kAmbiguous));
    CHECK(folded(recording("small"), {.repeat = 4}).warnings.empty());
    CHECK(folded(recording("f32")).warnings.empty());
    CHECK(hasFlag(folded(recording("bf16") + recording("bf16")).tensors.at(0), kAmbiguous));
    CHECK(hasFlag(folded(recording("small"), {.repeat = 8}).tensors.at(0), kIterationUncertain));
}

TEST_CASE("Repeat counts are those of Triton's own code for each layout") {
    const auto sites = triton::findPrintSites(ir::Module(readFile(test::dataPath("prints/layouts.ttgir"))));
    std::string repeats;
    for (const PrintSite& site : sites) {
        repeats += fmt::format("{}\t{}\n", site.name, site.repeat.value_or(0));
    }
    CHECK(repeats == readFile(test::dataPath("prints/repeats.tsv")).view());
}

// The counts are those of the calls to vprintf that each version compiles this to.
TEST_CASE("From Triton 3.9 on, a thread prints a cell of a blocked layout only once") {
    const ir::Module module(std::string(R"(
#b = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [32, 1], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @k(%a: tensor<32x1xi32, #b>) {
  tt.print " a: " {hex = false, isSigned = array<i32: 1>} : %a : tensor<32x1xi32, #b>
})"));
    for (const auto& [version, repeat] : {std::pair("3.8.0", 4U), {"3.9.0", 1U}, {"3.10.0+git1", 1U}, {"", 4U}}) {
        CHECK(triton::findPrintSites(module, {}, version).at(0).repeat == repeat);
    }
}

TEST_CASE("The IR gives the type, the op and a partition's threads") {
    const auto sites = sitesIn(R"(
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @k(%a: i8, %b: f8E4M3FNUZ, %c: f16, %p: !tt.ptr<f32>) {
    tt.print " ab: " {hex = false, isSigned = array<i32: 1, 0>} : %a, %b : i8, f8E4M3FNUZ
    "tt.print"(%p) <{hex = false, isSigned = array<i32: 0>, prefix = " p: "}> : (!tt.ptr<f32>) -> ()
    ttg.warp_specialize(%c) default {
      ttg.warp_yield
    } partition0(%x: f16) num_warps(2) {
      tt.print " c: " {hex = true, isSigned = array<i32: 0>} : %x : f16
      ttg.warp_return
    } : (f16) -> ()
    tt.return
  }
})");
    std::string described;
    for (const PrintSite& site : sites) {
        described += fmt::format("{} {} {}; ", site.name, nameOf(site.type.value()), site.repeat.value());
    }
    CHECK(described == "ab (operand 0) i8 128; ab (operand 1) f8E4M3FN 128; p ui64 128; c f16 64; ");
    CHECK(dump("pid (0, 0, 0) idx () ab: (operand 1) 56\n", {sites}) == "ab (operand 1) p0 i0 f8E4M3FN: 1\n");
    CHECK(dump("pid (0, 0, 0) idx () c: 0x0000\n", {sites}) == "c p0 i0 f16: missing\n");
    CHECK(folded("pid (0, 0, 0) idx () p: 0x7f00\n", {sites}).tensors.at(0).origin.op == sites[2].op);
    CHECK_FALSE(folded("pid (0, 0, 0) idx (0) p: 1.000000\n", {sites}).tensors.at(0).origin.op);
}

TEST_CASE("The user's type goes only to the labels that it fits") {
    constexpr std::string_view kText = "pid (0, 0, 0) idx () a: 56\npid (0, 0, 0) idx () b: 0.333252\n";
    CHECK(dump(kText, {.as = parseReinterpretation("f8E4M3FN")}) == "a p0 i0 f8E4M3FN: 1\nb p0 i0 f32: 0.333252\n");
    CHECK(dump(kText, {.as = parseReinterpretation("f16")}) == "a p0 i0 i32: 56\nb p0 i0 f16: 0.333251953125\n");
    CHECK(dump("pid (0, 0, 0) idx () a: 0xffffff80\n", {.as = parseReinterpretation("a=i8")}) == "a p0 i0 i8: -128\n");
    CHECK(textOf(reinterpret(folded(kText).tensors.at(0), {ElementType::F8E4M3FN})) == "1");
}

TEST_CASE("Garbled logs never crash the folding") {
    std::mt19937_64 random(4); // NOLINT(*-random-generator-seed): failures must repeat
    const std::string original = recording("interpreter") + recording("mixed").substr(3000, 3000);
    for (int round = 0; round < 300; ++round) {
        std::string text = original;
        for (int edit = 0; edit < 12; ++edit) {
            text.replace(random() % text.size(), random() % 6, 1, "[](),: .\n-09x"[random() % 13]);
        }
        for (const Tensor& tensor : folded(text).tensors) {
            validate(tensor);
            REQUIRE(tensor.missing < cellCount(tensor.shape));
        }
    }
}

} // namespace kdbg::tensor
