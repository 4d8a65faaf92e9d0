// --watch and --sample, through the real hook and collector. tests/gpu checks what the edited code itself records.

#include "core/tensor/cells.h"
#include "tests/collectors/captured.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;

// Each launch turns x into 8 x + 4, from 1.
TEST_CASE("A watch takes the place of the chosen launch, and its trial runs leave no trace") {
    const TemporaryDirectory cache;
    RunOptions environment = withStandIn();
    environment.environment["TRITON_CACHE_DIR"] = cache.path();
    const Captured captured({"--watch=count*:total", "--watch=count_up:totl", "--launches=1"}, program({"watched.py"}),
                            environment);
    CHECK(captured.run.out == "804\n");
    REQUIRE(captured.blocksOf("count_up") == Blocks{1, 2, 3});
    CHECK(captured.session.kernels.size() == 1);

    std::vector<double> totals;
    for (const tensor::Tensor& total : captured.tensorsNamed("total")) {
        CHECK(total.origin.iteration == std::ssize(totals));
        CHECK(captured.session.launches[total.origin.launch.value()] == captured.launchesOf("count_up")[1]);
        CHECK(captured.session.documentWith(total.origin.op.value().document));
        totals.push_back(tensor::Cells(total).value(0));
    }
    CHECK(totals == std::vector<double>{24, 49, 100});
    CHECK(captured.launchesOf("count_up")[1].has(timeline::Watched));
    CHECK_FALSE(captured.launchesOf("count_up")[2].has(timeline::Watched));
    CHECK_THAT(captured.run.err, ContainsSubstring("changed its time by +10.0%") &&
                                     ContainsSubstring("result is the same.") && ContainsSubstring("spills added: 2"));
    CHECK_THAT(captured.warnings(), ContainsSubstring("cannot watch totl"));

    int binaries = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(cache.path())) {
        binaries += file.path().extension() == ".cubin" ? 1 : 0;
    }
    CHECK(binaries == 1);
}

TEST_CASE("A watch that changes the result says so, and stops when the budget is spent") {
    const Captured captured({"--watch=count_up:total", "--budget=1500"}, program({"watched.py", "racy"}));
    CHECK(captured.tensorsNamed("total").size() == 3);
    CHECK_THAT(captured.warnings(), ContainsSubstring("changed its result in 1 cell by up to 1.") &&
                                        ContainsSubstring("look for a race") && ContainsSubstring("--budget"));
}

TEST_CASE("A watch that only changes the rounding gives the size, and suspects no race") {
    const Captured captured({"--watch=count_up:total"}, program({"watched.py", "rounding"}));
    CHECK_THAT(captured.run.err, ContainsSubstring("differs in 1 cell by up to 1.19e-07, the size of rounding") &&
                                     !ContainsSubstring("race"));
}

TEST_CASE("A watch says so where the launch changed nothing that could differ") {
    const Captured captured({"--watch=count_up:total"}, program({"watched.py", "idle"}));
    CHECK_THAT(captured.run.err, ContainsSubstring("but the launch changed no memory"));
}

TEST_CASE("A kernel with nothing to watch runs as it is") {
    const Captured captured({"--watch=count_up:nothing"}, program({"watched.py"}));
    CHECK(captured.run.out == "804\n");
    CHECK(captured.session.tensors.empty());
    CHECK_THAT(captured.warnings(), ContainsSubstring("it runs unedited"));
    CHECK(runKdbg({"capture", "-o", captured.folder / "other", "--watch=count_up", "--", "true"}).status == 2);
}

TEST_CASE("Samples are added up over the chosen launches, and without permission the rest is still recorded") {
    const Captured sampled({"--sample=count_up", "--launches=1:"}, program({"watched.py"}));
    REQUIRE(sampled.session.stalls.size() == 1);
    const std::vector<session::StallCount>& counts = sampled.session.stalls[0].counts;
    CHECK(std::ranges::count(counts, session::StallCount{.address = 32, .reason = "barrier", .samples = 10}) == 1);

    RunOptions environment = withStandIn();
    environment.environment["STAND_IN_NO_COUNTERS"] = "1";
    const Captured refused({"--sample=count_up"}, program({"watched.py"}), environment);
    CHECK(refused.blocksOf("count_up") == Blocks{1, 2, 3});
    CHECK_THAT(refused.warnings(), ContainsSubstring("NVreg_RestrictProfilingToAdminUsers"));
}

TEST_CASE("A small grid is sampled more often, and a launch that still has no sample says why") {
    const Captured small({"--sample=short"}, program({"launches.py", "short", "2"}));
    CHECK_FALSE(small.session.stalls.at(0).counts.empty());
    CHECK_THAT(small.warnings(), !ContainsSubstring("no samples"));
    CHECK_THAT(Captured({"--sample=short"}, program({"launches.py", "short", "500"})).warnings(),
               ContainsSubstring("short has no samples, because its launches ended before"));
}

} // namespace kdbg::test
