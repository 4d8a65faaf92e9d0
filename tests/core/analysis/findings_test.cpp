#include "core/analysis/code/kernel_resources.h"
#include "core/analysis/code/schedules.h"
#include "core/analysis/finding_list.h"
#include "core/analysis/findings.h"
#include "core/analysis/launches/launch_names.h"
#include "core/analysis/launches/launch_summary.h"
#include "core/base/finding_kinds.h"
#include "core/import/inputs.h"
#include "core/ir/listing.h"
#include "core/ir/user_source.h"
#include "core/session/session_file.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>

namespace kdbg::analysis {
namespace {

using Catch::Matchers::ContainsSubstring;
using session::Session;
using tensor::Source;

std::vector<Finding> foundIn(const Session& session, FindingKind kind) {
    std::vector<Finding> findings = gatherFindings(session).findings;
    std::erase_if(findings, [&](const Finding& finding) { return finding.kind != kind; });
    return findings;
}

Coverage coverageOf(const Session& session, std::string_view check) {
    const std::vector<Coverage> coverage = gatherFindings(session).coverage;
    return coverage.at(
        static_cast<std::size_t>(std::ranges::find(coverage, check, &Coverage::check) - coverage.begin()));
}

/// Real snapshots. Each output is full of NaNs before its launch, and `add_mask` is given a mask of -inf.
Session chainOfSnapshots() {
    return session::open(test::dataPath("sessions/chain_good.kdbgsession"));
}

// Positions among its tensors.
constexpr std::size_t kScaleOutBefore = 2;
constexpr std::size_t kScaleInputBefore = 1;
constexpr std::size_t kScaleInputAfter = 5;
constexpr std::size_t kScaleOutAfter = 6;

/// Gives cells the NaN that a GPU makes, whose bits differ from those of a NaN that the host stored.
void poison(tensor::Tensor& tensor, std::initializer_list<std::uint64_t> cells) {
    std::string data(tensor.data->readAll().view());
    for (const std::uint64_t cell : cells) {
        storeCode(tensor.type, data.data(), cell, 0x7fff'ffff);
    }
    tensor.data = makeBlob(std::move(data));
}

/// A watch of `%ratio`, with one NaN in each of two iterations. `uses` follow its definition.
Session watchFollowedBy(const std::string& uses) {
    const std::string text = R"(tt.func public @k(%p: !tt.ptr<f32>, %a: f32, %keep: i1) {
  %ratio = arith.divf %a, %a : f32 loc("/src/k.py":12:4)
)" + uses + "\n  tt.return\n}\n";
    Session session;
    const KernelId kernel = session.add(session::Kernel{"k"});
    session.add(session::Document{"k.ttgir", ir::Stage::Ttgir, kernel, makeBlob(text)});
    for (const std::int64_t iteration : {5, 3}) {
        tensor::Tensor ratio = test::tensorOf(tensor::ElementType::F32, {2}, {1, NAN});
        ratio.origin = {Source::Watch, kernel, {}, OpRef{hashOf(text), text.find("%ratio")}, Dim3{2, 0, 0}, iteration};
        session.add(std::move(ratio));
    }
    return session;
}

LaunchId addLaunchOf(Session& session, KernelId kernel, std::uint32_t marks = 0) {
    const timeline::Track track{.process = session.processes.empty() ? session.add(session::Process{}) : ProcessId{}};
    return session.launches.add({.setup = session.launches.intern(timeline::Setup{.kernel = kernel}),
                                 .track = session.launches.intern(track),
                                 .marks = marks});
}

} // namespace

TEST_CASE("NaNs in outputs before their launches, and a mask of -inf, are no finding") {
    const Session session = chainOfSnapshots();
    CHECK(gatherFindings(session).findings.empty());
    CHECK(coverageOf(session, "nan_values").checked > 20);
    CHECK(coverageOf(session, "nan_launches").checked == 0);
}

TEST_CASE("NaNs that a launch wrote are an error, although the output held other NaNs before") {
    Session session = chainOfSnapshots();
    poison(session.tensors[kScaleOutAfter], {96 * 3 + 5, 96 * 100});
    std::vector<Finding> nans = foundIn(session, FindingKind::Nan);
    REQUIRE(nans.size() == 1);
    CHECK(nans[0].severity == Severity::Error);
    CHECK(nans[0].message == "The launch wrote 2 NaNs to 'out' (128x96xf32), the first at [3, 5].");
    CHECK(nans[0].tensor == TensorId{kScaleOutAfter});
    CHECK(nans[0].source.value().file.ends_with("chain.py"));
    CHECK(gatherFindings(session).failsCheck());
    CHECK_FALSE(gatherFindings(session, {.kernel = "squash"}).failsCheck());

    poison(session.tensors[kScaleInputBefore], {7});
    poison(session.tensors[kScaleInputAfter], {7});
    nans = foundIn(session, FindingKind::Nan);
    REQUIRE(nans.size() == 1);
    CHECK_THAT(nans[0].message, ContainsSubstring("may have passed them on from 'x'."));
}

TEST_CASE("NaNs that a launch left alone are listed, but are no error") {
    Session session = chainOfSnapshots();
    Severity expected = Severity::Advice;
    SECTION("in an input") {
        poison(session.tensors[kScaleInputBefore], {7});
        poison(session.tensors[kScaleInputAfter], {7});
    }
    SECTION("in the part of an output that it does not update") {
        poison(session.tensors[kScaleOutBefore], {7});
        poison(session.tensors[kScaleOutAfter], {7});
    }
    SECTION("in an argument that it never reads, while it changes another") {
        for (const std::size_t id : {kScaleInputBefore, kScaleInputAfter}) {
            poison(session.tensors[id], {7});
            session.tensors[id].properties = session.tensors[kScaleOutBefore].properties;
        }
    }
    SECTION("in an output that did not change at all") {
        session.tensors[kScaleOutAfter].data = session.tensors[kScaleOutBefore].data;
        expected = Severity::Warning;
    }
    const std::vector<Finding> nans = foundIn(session, FindingKind::Nan);
    REQUIRE(nans.size() == 1);
    CHECK(nans[0].severity == expected);
}

TEST_CASE("a NaN in a watch is as grave as what the kernel does with it") {
    const auto [uses, severity] = GENERATE(table<std::string, Severity>({
        {"%b = arith.addf %ratio, %a : f32\ntt.store %p, %b : !tt.ptr<f32>", Severity::Error},
        {"tt.store %p, %ratio, %keep : !tt.ptr<f32>", Severity::Warning},
        {"%b = arith.select %keep, %ratio, %a : f32\ntt.store %p, %b : !tt.ptr<f32>", Severity::Advice},
        {"%b = arith.select %keep, %ratio, %a : f32\n%c = arith.addf %b, %ratio : f32\ntt.store %p, %c : !tt.ptr<f32>",
         Severity::Error},
    }));
    const std::vector<Finding> nans = foundIn(watchFollowedBy(uses), FindingKind::Nan);
    REQUIRE(nans.size() == 1);
    CHECK(nans[0].severity == severity);
    CHECK(nans[0].source == SourcePlace{"/src/k.py", 12});
    CHECK(nans[0].line == 2U);
    CHECK(nans[0].iteration == 3);
    CHECK(nans[0].program == Dim3{2, 0, 0});
    CHECK(nans[0].count == 2);
}

TEST_CASE("a cell that never arrived is no NaN, whatever its bits") {
    Session session;
    session.add(test::tensorOf(tensor::ElementType::BF16, {2}, {NAN, 1}));
    CHECK(foundIn(session, FindingKind::Nan).at(0).severity == Severity::Warning);
    test::loseCells(session.tensors[0], {0});
    CHECK(foundIn(session, FindingKind::Nan).empty());
}

TEST_CASE("a NaN check that checked nothing fails the check") {
    Session session;
    session.properties["nan_check"] = "";
    const KernelId kernel = session.add(session::Kernel{"k"});
    addLaunchOf(session, kernel, timeline::NanUnchecked);
    CHECK(gatherFindings(session).failsCheck());
    addLaunchOf(session, kernel, timeline::NanChecked);
    CHECK_FALSE(gatherFindings(session).failsCheck());
    CHECK_THAT(coverageOf(session, "nan_launches").summary, ContainsSubstring("checked 1 launch, but not 1"));
}

// The figures are those of ptxas -v, in tests/data/local_memory/README.md.
TEST_CASE("the scratch memory of sin and cos is not taken for spills") {
    const auto [name, frame] = GENERATE(table<std::string, std::uint64_t>({{"sin_f32", 32}, {"sin_f64", 48}}));
    const Session session = importer::open(test::dataPath("local_memory/" + name));
    CHECK(resourcesOf(session, KernelId{}).localBytesPerThread == frame);
    CHECK(resourcesOf(session, KernelId{}).spillBytesPerThread == 0U);
    CHECK(foundIn(session, FindingKind::Spills).empty());
}

TEST_CASE("spills beside scratch memory are reported, once for all variants that ran") {
    Session session = importer::open(test::dataPath("local_memory/sin_and_spills"));
    const std::vector<Finding> loose = foundIn(session, FindingKind::Spills);
    REQUIRE(loose.size() == 1);
    CHECK(loose[0].evidence == Properties{{"local_bytes", "224"}, {"spill_bytes", "192"}});

    const session::Document cubin = session[session.documentOf(KernelId{}, ir::Stage::Cubin).value()];
    for (const char* binary : {"ran", "ran too", "trial"}) {
        const KernelId variant = session.add(session::Kernel{session.kernels[0].name, hashOf(binary)});
        session.add(session::Document{cubin.name, cubin.stage, variant, cubin.content});
        addLaunchOf(session, variant, binary == std::string_view("trial") ? timeline::AutotuneTrial : 0U);
    }
    const std::vector<Finding> recorded = foundIn(session, FindingKind::Spills);
    REQUIRE(recorded.size() == 1);
    CHECK(recorded[0].count == 2);
}

// Triton gave n_regs and n_spills as 42 and 0 for `matmul`, and as 24 and 6 for `show`, which prints.
TEST_CASE("a kernel has one count of registers and one size of local memory, whatever ran with a watch") {
    const Session session = session::open(test::dataPath("sessions/format-v1.kdbgsession"));
    std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> figures;
    for (const LaunchGroup& group : summariseLaunches(session, session::Scope(session, {}))) {
        if (group.kernel && !session.documentsOf(*group.kernel).empty()) {
            const KernelResources resources = resourcesOf(session, *group.kernel);
            CHECK(group.common.registers == resources.registersPerThread);
            CHECK(group.common.localBytes == resources.localBytesPerThread);
            CHECK(resources.spillBytesPerThread == 0U);
            figures[group.name] = {resources.registersPerThread.value(), resources.localBytesPerThread.value()};
        }
    }
    CHECK(figures == decltype(figures){{"matmul", {42, 0}}, {"show", {24, 24}}});
    const LaunchId watched = timeline::LaunchOrder(session.launches).all().at(3);
    CHECK_THAT(describeLaunch(session, watched), ContainsSubstring("56 registers with the watch"));
}

TEST_CASE("nobody is told that they asked for Triton's default count of stages") {
    Session session = importer::open(test::dataPath("hopper/compiled/matmul_s1"));
    const auto complaints = [&](const char* stages) {
        session.kernels[0].properties["num_stages"] = stages;
        const DocumentSchedules schedules = analyseSchedules(session, scheduleDocuments(session).at(0));
        return std::ranges::count(schedules.loops.at(0).advice, schedule::AdviceKind::FewerStages,
                                  &schedule::Advice::kind);
    };
    CHECK(complaints("3") == 0);
    CHECK(complaints("4") == 1);
}

TEST_CASE("like findings become one, and the gravest and most rewarding come first") {
    const auto spill = [](std::uint32_t line, std::int64_t gain) {
        Finding finding = makeFinding(FindingKind::Spills, "slow");
        finding.source = {"k.py", line};
        finding.gainNs = gain;
        return finding;
    };
    const std::vector<Finding> arranged =
        arrangeFindings({}, {spill(1, 5), spill(2, 4), makeFinding(FindingKind::Hazard, "wrong"), spill(2, 3)});
    REQUIRE(arranged.size() == 3);
    CHECK(arranged[0].kind == FindingKind::Hazard);
    CHECK(std::tuple(arranged[1].source->line, arranged[1].count, *arranged[1].gainNs) == std::tuple(2U, 2U, 7));
}

TEST_CASE("an op from inside Triton's library is placed at the user's line that calls it") {
    const std::vector<ir::Frame> frames = {
        {"/venv/site-packages/triton/language/standard.py", 291}, {"/src/helpers.py", 8}, {"/src/kernel.py", 30}};
    CHECK(ir::userSourceOf(frames) == SourcePlace{"/src/helpers.py", 8});
    CHECK_FALSE(ir::userSourceOf({}));
}

} // namespace kdbg::analysis
