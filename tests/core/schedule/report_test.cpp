#include "core/schedule/compare.h"
#include "core/schedule/text.h"
#include "tests/core/schedule/support.h"
#include "tests/support/optional_inputs.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace schedule;

Loop recorded(const std::string& name, const Options& options = {}) {
    return onlyLoop(hopperText(name + ".ttgir"), options);
}

Loop corpusLoop(const std::string& name) {
    const std::vector<Loop> loops = loopsOf(readText(corpusPath(name)));
    REQUIRE_FALSE(loops.empty());
    std::ranges::for_each(loops, checkConsistent);
    return *mainLoop(loops);
}

std::string adviceOf(const Loop& loop, AdviceKind kind) {
    const auto found = std::ranges::find(loop.advice, kind, &Advice::kind);
    return found == loop.advice.end() ? "" : found->message;
}

std::string sentencesOf(const Comparison& comparison, std::size_t variant) {
    std::string text;
    for (const Difference& difference : comparison.differences) {
        text += difference.variant == variant ? difference.sentence + '\n' : "";
    }
    return text;
}

} // namespace

TEST_CASE("each recorded kernel has the stages that it was compiled with, and is safe") {
    const auto [name, stages] = GENERATE(table<std::string, int>({{"attention_s3/attention", 3},
                                                                  {"fp8_blockwise_s1/fp8_blockwise", 1},
                                                                  {"fp8_blockwise_s3/fp8_blockwise", 3},
                                                                  {"matmul_s1/matmul", 1},
                                                                  {"matmul_s3/matmul", 3},
                                                                  {"matmul_small_s3/matmul", 3},
                                                                  {"matmul_tma_s3/matmul_tma", 3},
                                                                  {"matmul_tma_ws/matmul_tma", 3},
                                                                  {"row_argmax/row_argmax", 3}}));
    const std::vector<Loop> loops = loopsOf(hopperText("compiled/" + name + ".ttgir"));
    INFO(name << '\n' << describe(loops));
    REQUIRE_FALSE(loops.empty());
    for (const Loop& loop : loops) {
        CHECK(loop.stages == stages);
        CHECK(loop.verdict == Verdict::Safe);
        checkConsistent(loop);
    }
}

TEST_CASE("a three-stage matmul has two rings, copies two trips ahead and retires a dot a trip later") {
    const Loop loop = recorded("edits/matmul_s3.original");
    REQUIRE(loop.buffers.size() == 2);
    CHECK(loop.buffers[0].slots == 3);
    CHECK(loop.buffers[0].bytes == 3 * 128 * 64 * 2);
    // The `shared` of Triton's own metadata.
    CHECK(loop.sharedBytes == 98304);
    CHECK(std::ranges::count(loop.loads, 2, &Load::lead) == 2);
    CHECK(std::ranges::find(loop.body, EventKind::Dot, &BodyOp::kind)->retiredAfter == 1);
    for (const Event& event : loop.charts.front().events) {
        if (event.kind == EventKind::Copy) {
            CHECK(event.slot == event.iteration.value() % 3);
            CHECK((event.phase == Phase::Prologue) == (event.iteration < 2));
            CHECK(event.masked == (event.iteration >= loop.charts.front().trips));
        }
    }
    CHECK(loop.advice.empty());
}

TEST_CASE("old spellings give the same schedule") {
    std::string text = hopperText("edits/matmul_s3.copy_wait_plus1.ttgir");
    for (const auto& [from, to] : {std::pair{"ttg.", "triton_gpu."}, std::pair{"ttng.", "triton_nvidia_gpu."},
                                   std::pair{"commit_group tokens", "commit_group"}}) {
        while (text.find(from) != std::string::npos) {
            text = replaced(text, from, to);
        }
    }
    const Loop old = onlyLoop(text);
    CHECK(old.stages == 3);
    CHECK(old.reason == recorded("edits/matmul_s3.copy_wait_plus1").reason);
}

TEST_CASE("advice names strict waits, idle dots, unused slots and too much memory") {
    CHECK_THAT(adviceOf(recorded("edits/matmul_s3.copy_wait_0"), AdviceKind::StrictWait), ContainsSubstring("num = 2"));
    CHECK_THAT(adviceOf(recorded("edits/tma_s3.dot_wait_0"), AdviceKind::StrictWait),
               ContainsSubstring("pendings = 1"));
    CHECK_THAT(adviceOf(recorded("probes/original"), AdviceKind::MissedOverlap),
               ContainsSubstring("the copies at lines 119, 123 and the loads at lines 105, 107"));
    CHECK(adviceOf(recorded("probes/scale_loads_and_copies_under_dot"), AdviceKind::MissedOverlap).empty());

    std::string text = hopperText("edits/matmul_s3.original.ttgir");
    for (std::size_t at = 0; (at = text.find("memdesc<3x", at)) != std::string::npos;) {
        text[at + 8] = '8';
    }
    const Loop roomy = onlyLoop(text, {.stagesAsked = 8});
    CHECK_THAT(adviceOf(roomy, AdviceKind::UnusedSlots), ContainsSubstring("5 of the 8 slots"));
    CHECK_THAT(adviceOf(roomy, AdviceKind::TooMuchMemory),
               ContainsSubstring("256 KiB") && ContainsSubstring("227 KiB"));
    CHECK(adviceOf(roomy, AdviceKind::FewerStages) == "8 stages were asked for, and it has 3");
}

TEST_CASE("a reason for a missing lead is marked as inferred unless the kernel's metadata gives it") {
    const Load stated = recorded("compiled/matmul_s1/matmul", {.stagesAsked = 1}).loads.at(0);
    CHECK(stated.obstacle == Obstacle::OneStage);
    CHECK_FALSE(stated.inferred);
    const Load guessed = recorded("compiled/matmul_s1/matmul").loads.at(0);
    CHECK(guessed.obstacle == Obstacle::OneStage);
    CHECK_THAT(guessed.reason, ContainsSubstring("(inferred)"));
    CHECK(recorded("probes/original").loads.at(0).obstacle == Obstacle::FeedsNoDot);
}

TEST_CASE("before the pipeliner, stages come from the ops' attributes") {
    const std::string planned = R"(
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @sum(%p: !tt.ptr<f32>, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    scf.for %i = %c0 to %n step %c1 : i32 {
      %q = tt.addptr %p, %i {loop.cluster = 1 : i32, loop.stage = 0 : i32} : !tt.ptr<f32>, i32
      %x = tt.load %q {loop.cluster = 1 : i32, loop.stage = 0 : i32} : !tt.ptr<f32>
      %y = arith.addf %x, %x {loop.cluster = 0 : i32, loop.stage = 3 : i32} : f32
      tt.store %p, %y {loop.cluster = 0 : i32, loop.stage = 3 : i32} : !tt.ptr<f32>
    }
    tt.return
  }
})";
    const Loop loop = onlyLoop(planned);
    CHECK(loop.form == Form::Planned);
    CHECK(loop.stages == 4);
    CHECK(loop.verdict == Verdict::Safe);
    const Loop early = onlyLoop(replaced(planned, "3 : i32} : !tt.ptr", "2 : i32} : !tt.ptr"));
    REQUIRE(early.hazards.size() == 1);
    CHECK(early.hazards[0].fix == "set loop.stage at line 10 to 3");
}

TEST_CASE("each variant is compared with the earlier one that it is most like, or with the first") {
    const std::array loops{recorded("compiled/fp8_blockwise_s1/fp8_blockwise"), recorded("probes/original"),
                           recorded("probes/scale_loads_and_copies_under_dot"),
                           recorded("edits/fp8_s3.copy_wait_plus1"), recorded("probes/original")};
    std::vector<const Loop*> variants;
    std::ranges::transform(loops, std::back_inserter(variants), [](const Loop& loop) { return &loop; });
    const Comparison nearest = compare(variants);
    CHECK(nearest.against == std::vector<std::size_t>{0, 0, 1, 1, 1});
    CHECK_THAT(sentencesOf(nearest, 1), ContainsSubstring("it has 3 stages instead of 1"));
    CHECK_THAT(sentencesOf(nearest, 2), ContainsSubstring("2 copies now run while a dot is in flight"));
    CHECK_THAT(sentencesOf(nearest, 3), ContainsSubstring("the copy wait leaves 3 in flight instead of 2"));
    CHECK(sentencesOf(nearest, 4).empty());
    CHECK_THAT(sentencesOf(compare(variants, Baseline::First), 4), ContainsSubstring("3 stages instead of 1"));
}

TEST_CASE("ops that only change places are said to") {
    const Loop before = recorded("probes/original");
    const Loop after = recorded("probes/scale_loads_first");
    CHECK_THAT(sentencesOf(compare(std::array{&before, &after}), 1),
               ContainsSubstring("2 loads are now issued before"));
}

TEST_CASE("other projects' kernels have the schedules that their IR shows") {
    const auto [name, form, stages, verdict] = GENERATE(table<std::string, Form, int, Verdict>({
        {"triton/hopper-ws-matmul-with-print", Form::WarpSpecialised, 3, Verdict::Safe},
        {"triton/blackwell-warp-specialize-2026", Form::WarpSpecialised, 2, Verdict::Safe},
        {"triton/_attn_fwd_tma_dp", Form::WarpSpecialised, 2, Verdict::Safe},
        {"triton/matmul_kernel_tma_persistent", Form::Executed, 4, Verdict::Safe},
        {"triton/amd-attn-fwd-2023", Form::Executed, 1, Verdict::Safe},
        {"triton/amd-gfx950-attn-async-2026", Form::Executed, 2, Verdict::Safe},
        {"intel/matmul_kernel_with_tensor_descriptors", Form::Executed, 2, Verdict::Safe},
        {"intel/flex-attention-2025", Form::Executed, 1, Verdict::Safe},
        {"triton/prior-to-swp", Form::Executed, 1, Verdict::Safe},
        {"triton/computation-pipeline", Form::Executed, 4, Verdict::Safe},
        {"triton/manual-fix-on-top-of-comp-swp", Form::Executed, 4, Verdict::Safe},
        // It has no dot wait after its loop.
        {"triton/manual-decomp-and-swp", Form::Executed, 4, Verdict::Hazard},
    }));
    const Loop loop = corpusLoop(name + ".ttgir");
    INFO(name << '\n' << describe(std::span(&loop, 1)));
    CHECK(loop.form == form);
    CHECK(loop.stages == stages);
    CHECK(loop.verdict == verdict);
}

TEST_CASE("Triton's own tests of the pipeliner are followed, although their loops' results have no names") {
    const std::vector<Loop> loops = loopsOf(readText(corpusPath("triton/v3.8-pipeline-lower-loop.mlir")));
    for (const std::uint32_t line : {1350U, 1380U, 1417U}) {
        const auto loop = std::ranges::find(loops, line, &Loop::line);
        REQUIRE(loop != loops.end());
        CHECK(loop->verdict == Verdict::Safe);
    }
}

TEST_CASE("a copy in a function with no loop is retired by its wait, or by nothing") {
    const std::string text = R"(tt.func @once(%p: tensor<64x!tt.ptr<f32>>) {
  %b = ttg.local_alloc : () -> !ttg.memdesc<64xf32, #shared, #smem, mutable>
  %t = ttg.async_copy_global_to_local %p, %b : tensor<64x!tt.ptr<f32>> -> <64xf32, #shared, #smem, mutable>
  %c = ttg.async_commit_group
  %w = ttg.async_wait {num = 0 : i32}
  tt.return
})";
    CHECK_THAT(describe(loopsOf(text)), ContainsSubstring("retired at line 5") && !ContainsSubstring("by trip"));
    CHECK(schedule::summaryOf(onlyLoop(text)) == "not pipelined, safe");
    const Loop loose = onlyLoop(replaced(text, "num = 0", "num = 1"));
    CHECK(std::ranges::none_of(loose.body, [](const BodyOp& op) { return op.retiredAfter.has_value(); }));
    CHECK_THAT(describe(std::span(&loose, 1)), ContainsSubstring("no wait retires it"));
}

TEST_CASE("two dots that come to overlap are put in words") {
    const Loop before = corpusLoop("triton/computation-pipeline.ttgir");
    const Loop after = corpusLoop("triton/manual-fix-on-top-of-comp-swp.ttgir");
    CHECK_THAT(sentencesOf(compare(std::array{&before, &after}), 1),
               ContainsSubstring("the second dot is now issued before the first is waited for"));
}

} // namespace kdbg::test
