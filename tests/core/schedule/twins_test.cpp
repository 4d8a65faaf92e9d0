// Kernels that are safe, each with the small edits that make it a hazard.
#include "tests/core/schedule/support.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>

namespace kdbg::test {
namespace {

using schedule::Loop;

void checkVerdict(const std::string& text, const std::string& verdict, const std::string& words = "") {
    const std::vector<Loop> loops = loopsOf(text);
    REQUIRE(!loops.empty());
    const std::string drawing = describe(loops);
    INFO(drawing);
    CHECK(verdictOf(loops) == verdict);
    CHECK_THAT(drawing, Catch::Matchers::ContainsSubstring(words));
    std::ranges::for_each(loops, checkConsistent);
}

} // namespace

TEST_CASE("kernels with named barriers, clusters, launch control, regions and tasks are safe") {
    const char* name = GENERATE("multicast_commit", "stages_of_two_tasks", "tmem_reinterpret", "named_barrier",
                                "execute_region", "named_handover", "cluster_exchange", "remote_barriers", "paired_mma",
                                "clc_loop", "clc_cluster", "clc_partitions");
    CAPTURE(name);
    checkVerdict(scheduleCase(name), "safe");
}

TEST_CASE("each of those kernels has twins that are hazards") {
    const auto [name, from, to, words] = GENERATE(table<std::string, std::string, std::string, std::string>({
        {"multicast_commit", " descs %tile", "", "needs 2 arrivals and gets 1"},
        {"multicast_commit", "[[0, 0]]", "[[1, 0]]", "needs 2 arrivals and gets 1"},
        {"multicast_commit", "init_barrier %done, 2", "init_barrier %done, 1", "needs 1 arrival and gets 2"},
        {"multicast_commit", "attributes {", R"(attributes {"ttng.two-ctas" = true, )", "needs 2 arrivals and gets 1"},
        {"stages_of_two_tasks", "array<i32: 1>", "array<i32: 0, 1>", "earlier stage"},
        // The value comes back to its own task by way of another.
        {"stages_of_two_tasks", "%v {async_task_id = array<i32: 2>, loop.cluster = 0 : i32, loop.stage = 0",
         "%v {async_task_id = array<i32: 0>, loop.cluster = 0 : i32, loop.stage = 1", "earlier stage"},
        {"tmem_reinterpret", "N = 64 :", "N = 31 :", "%all"},
        {"tmem_reinterpret", "%all {N = 0", "%all {N = 64", "%all"},
        {"named_barrier", "constant 128", "constant 256", "needs 256 threads and gets 128"},
        {"execute_region", "ttg.local_store %x, %buf", "ttg.async_copy_global_to_local %p, %buf", "before the copy"},
        {"named_handover", "num_warps(2)", "num_warps(1)", "needs 192 threads and gets 160"},
        {"named_handover", "%filled = arith.constant 9", "%filled = arith.constant 11", "named barrier 11"},
        {"named_handover", "wait_barrier_named %filled", "arrive_barrier_named %filled", "read_before_complete"},
        {"cluster_exchange", "ttng.cluster_barrier", "", "overwrite_while_in_use"},
        {"cluster_exchange", "ttng.cluster_wait", "", "read_before_complete"},
        {"cluster_exchange", "ttng.cluster_arrive {relaxed = false}", "", "the cluster barrier"},
        {"cluster_exchange", "rank %peer", "rank %c0", "overwrite_while_in_use"},
        {"remote_barriers", "%full, 512", "%full, 256", "expects 256 bytes, and copies bring 512"},
        {"remote_barriers", "%free, %peer", "%free, %c0", "endless_wait"},
        {"remote_barriers", "ttng.wait_barrier %full", "// ", "read_before_complete"},
        {"remote_barriers", "%free, %peer", "%free, %rank", "hazard"},
        {"paired_mma", "ttng.wait_barrier %both", "// ", "hazard"},
        {"paired_mma", "%done, %ph", "%done, %ph, %leads", "in block 1 of the cluster"},
        {"paired_mma", "%both, %ph, %leads", "%both, %ph", "endless_wait"},
        {"clc_loop", "ttng.wait_barrier", "// ", "read_before_complete"},
        {"clc_loop", "%bar, 16", "%bar, 8", "expects 8 bytes, and copies bring 16"},
        {"clc_loop", "%next, %nx", "%next, %ph", "read_before_complete"},
        {"clc_partitions", "ttng.wait_barrier %arg2", "// ", "overwrite_while_in_use"},
        {"clc_partitions", "ttng.arrive_barrier", "// ", "endless_wait"},
        {"clc_cluster", "ttng.wait_barrier %free", "// ", "overwrite_while_in_use"},
        {"clc_cluster", "%nx, %leads", "%nx", "in block 1 of the cluster"},
    }));
    CAPTURE(name, from, to);
    checkVerdict(replaced(scheduleCase(name), from, to), "hazard", words);
}

TEST_CASE("other spellings of those kernels are safe too") {
    const auto [name, from, to] = GENERATE(table<std::string, std::string, std::string>({
        {"tmem_reinterpret", "N = 64 :", "N = 32 :"},
        {"multicast_commit", "tc_gen5_commit %done descs %tile", "arrive_barrier %done, 1 {multicastCTA = 1 : i32}"},
        {"multicast_commit", "%p = scf.for", "scf.for"},
        {"named_barrier", "ttng.wait_barrier_named", "triton_nvidia_gpu.bar_wait"},
        {"stages_of_two_tasks", "async_task_id = array<i32: 1>", "ttg.partition = array<i32: 1>"},
        {"cluster_exchange", "%rank = nvg.cluster_id",
         "%pid = tt.get_program_id x : i32\n%rank = arith.andi %pid, %c1 : i32"},
        {"clc_loop", "      %nx = arith.xori %ph, %c1 : i32\n",
         "%nx = scf.execute_region -> i32 {\ncf.cond_br %true, ^flip, ^keep\n^flip:\n"
         "%other = arith.xori %ph, %c1 : i32\nscf.yield %other : i32\n^keep:\nscf.yield %ph : i32\n}\n"},
    }));
    CAPTURE(name, from, to);
    checkVerdict(replaced(scheduleCase(name), from, to), "safe");
}

TEST_CASE("an MMA that multicasts gets as many arrivals as Triton counts for it") {
    // The kernel leaves its operands unwritten, which is a hazard of its own.
    const std::string text = replaced(scheduleCase("multicast_mma"), "ttng.cluster_barrier",
                                      "ttg.local_store %c0_i32, %0\nttg.local_store %c0_i32, %1");
    checkVerdict(text, "safe");
    checkVerdict(replaced(text, "init_barrier %2, 3", "init_barrier %2, 4"), "hazard", "needs 4 arrivals and gets 3");
    checkVerdict(replaced(text, "multicast, ", ""), "hazard", "needs 3 arrivals and gets 1");
}

TEST_CASE("what a cluster or a named barrier leaves open is unknown, with the reason") {
    const auto [name, from, to, words] = GENERATE(table<std::string, std::string, std::string, std::string>({
        {"cluster_exchange", "relaxed = false", "relaxed = true", "it is relaxed"},
        {"cluster_exchange", "rank %peer", "rank %n", "the block that it reaches"},
        {"cluster_exchange", R"("ttg.cluster-dim-x" = 2 : i32, )", "", "does not state the cluster's size"},
        {"named_handover", "      ttg.warp_yield", "ttng.cluster_arrive\nttng.cluster_wait\nttg.warp_yield",
         "not every partition"},
        {"named_barrier", "constant 128", "constant 64", "do not add up"},
        {"named_barrier", "%id, %threads", "%id, %n", "depends on an argument"},
    }));
    CAPTURE(name, from, to);
    checkVerdict(replaced(scheduleCase(name), from, to), "unknown", words);
}

} // namespace kdbg::test
