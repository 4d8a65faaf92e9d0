// The interpreter against what an H100 computed.

#include "core/import/inputs.h"
#include "core/replay/cpu/on_cpu.h"
#include "core/replay/plan.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/ranges.h>

#include <regex>
#include <set>

namespace kdbg::replay {
namespace {

using Catch::Matchers::ContainsSubstring;

/// tests/gpu/programs/operations.py.
const session::Session& operations() {
    static const session::Session session = importer::open(test::dataPath("sessions/operations.kdbgsession"));
    return session;
}

std::vector<Job> launchesOf(const std::string& kernel) {
    std::vector<Job> jobs;
    for (const LaunchId launch : snapshottedLaunches(operations())) {
        if (operations()[*operations().launches.setupOf(launch).kernel].name == kernel) {
            jobs.push_back(planLaunch(operations(), launch));
        }
    }
    REQUIRE_FALSE(jobs.empty());
    return jobs;
}

} // namespace

TEST_CASE("Every family of op gives what the GPU gave, at every stage") {
    const ir::Stage stage = GENERATE(ir::Stage::Frontend, ir::Stage::Ttir, ir::Stage::Ttgir);
    // The cells in which the GPU does not do what the IR says. Triton turns an infinite or NaN e5m2 into a finite
    // bf16, and lets a float that overflows a byte carry into the next one.
    std::map<std::string, std::uint64_t> mismatches;
    const std::map<std::string, std::uint64_t> triton{{"cast_float_to_float", 8}, {"cast_out_of_range", 32}};
    // Those that a GPU is free in: a subnormal argument of libdevice, a NaN in a clamp, and a NaN's bits.
    std::uint64_t unjudged = 0;
    std::size_t matching = 0;
    for (const LaunchId launch : snapshottedLaunches(operations())) {
        const Job job = planLaunch(operations(), launch);
        const bool isGluon = job.ttir.empty() && stage == ir::Stage::Ttir;
        const CpuReplay done = runOnCpu(job, {.stage = isGluon ? ir::Stage::Ttgir : stage}, {}, nullptr);
        INFO(job.kernel << ": " << fmt::to_string(fmt::join(done.runs[0].causes, " ")));
        CHECK(done.result.variants[0].error.empty());
        CHECK(done.runs[0].unknownCells() == 0);
        matching += done.result.variants[0].matches == true ? 1 : 0;
        for (const CpuRun::Output& output : done.runs[0].outputs) {
            unjudged += output.agreement.unjudged;
            if (output.agreement.comparison.mismatches > 0) {
                mismatches[job.kernel] += output.agreement.comparison.mismatches;
            }
        }
    }
    CHECK(mismatches == triton);
    CHECK(unjudged <= 23);
    CHECK(matching >= 131);
}

TEST_CASE("One wrong element of a GPU's output is found, with the store that wrote it") {
    for (const std::string kernel :
         {"pipelined_matmul", "specialised_matmul", "welford", "linear_recurrence", "spin_lock"}) {
        Job job = launchesOf(kernel).front();
        const auto output = std::ranges::find_if(job.arguments, [](const Argument& it) {
            return it.after && it.after->data->hash() != it.before->data->hash();
        });
        std::vector<double> values = test::valuesOf(*output->after);
        const auto cell = std::ranges::max_element(values) - values.begin();
        values[cell] += std::max(values[cell] / 100, tensor::isFloat(output->after->type) ? 0.0 : 1.0);
        output->after->data = test::tensorOf(output->after->type, output->after->shape, values).data;

        const CpuReplay done = runOnCpu(job, {}, {}, &operations());
        const VariantResult& variant = done.result.variants[0];
        CAPTURE(kernel);
        REQUIRE(variant.differences.size() == 1);
        CHECK(variant.differences[0].comparison.mismatches == 1);
        CHECK(std::cmp_equal(variant.differences[0].comparison.first->cell, cell));
        CHECK_THAT(done.runs[0].causes.at(1), ContainsSubstring("tored by program"));
        // Under a lock, another order of programs could be the cause.
        CHECK(variant.matches == (kernel == "spin_lock" ? std::nullopt : std::optional(false)));
    }
}

TEST_CASE("A dropped loop iteration is found") {
    for (const std::string kernel : {"pipelined_matmul", "tma_matmul"}) {
        Job job = launchesOf(kernel).front();
        const std::regex loop(R"((scf\.for \S+ = )\S+( to \S+ step (\S+)))");
        job.variants.push_back(
            editedVariant(job, "edit", Bytes(std::regex_replace(std::string(job.ttir.view()), loop, "$1$3$2"))));
        const Result result = runOnCpu(job, {}, {}, nullptr).result;
        CHECK(result.variants[0].matches == true);
        REQUIRE(result.variants[1].matches == false);
        const tensor::Comparison& comparison = result.variants[1].differences.at(0).comparison;
        CHECK(comparison.mismatches > comparison.cells * 9 / 10);
    }
}

TEST_CASE("A watch on the CPU gives what the same watch recorded on the GPU") {
    const session::Session session = importer::open(test::dataPath("sessions/format-v1.kdbgsession"));
    const Job job = planLaunch(session, snapshottedLaunches(session).at(0));
    const CpuReplay done = runOnCpu(job, {.watches = {"left"}}, {}, &session);
    CHECK(done.runs[0].programs == 1);
    CHECK(done.result.variants[0].matches == true);
    std::vector<tensor::Tensor> recorded;
    std::ranges::copy_if(session.tensors, std::back_inserter(recorded),
                         [](const auto& it) { return it.name == "left"; });
    REQUIRE(done.tensors.size() == 4);
    for (std::size_t at = 0; at < done.tensors.size(); ++at) {
        CHECK(done.tensors[at].origin.iteration == recorded.at(at).origin.iteration);
        CHECK(done.tensors[at].origin.launch == recorded.at(at).origin.launch);
        CHECK(test::textOf(done.tensors[at]) == test::textOf(recorded.at(at)));
    }
}

TEST_CASE("Every variable of every recorded kernel can be watched") {
    std::set<std::string> seen;
    int watched = 0;
    for (const LaunchId launch : snapshottedLaunches(operations())) {
        const Job job = planLaunch(operations(), launch);
        const ir::Module source(job.frontend);
        if (seen.insert(job.kernel).second && !instrument::watchables({source, &source, &job.sources}).empty()) {
            ++watched;
            CAPTURE(job.kernel);
            const CpuReplay done = runOnCpu(job, {.watches = {"*"}}, {}, nullptr);
            CHECK_FALSE(done.tensors.empty());
            CHECK(std::ranges::count(done.tensors, 0U, &tensor::Tensor::missing) == std::ssize(done.tensors));
        }
    }
    CHECK(watched > 40);
}

} // namespace kdbg::replay
