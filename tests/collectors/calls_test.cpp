// What `kdbg check` and `kdbg profile` record of Triton launches.

#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/session/call_properties.h"
#include "core/session/calls.h"
#include "core/tensor/cells.h"
#include "core/tensor/properties.h"
#include "tests/collectors/captured.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <set>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::EndsWith;
using session::Call;
using tensor::Source;

/// The stand-in's kernels do not do what their IR says, so the recording is made without the analysis.
Words forPurpose(const std::string& purpose, Words command) {
    command.insert(command.begin(), {"env", "KDBG_PURPOSE=" + purpose});
    return command;
}

struct Checked : Captured {
    explicit Checked(const Words& scene, const Words& options = {}, const std::string& purpose = "check")
        : Captured(options, forPurpose(purpose, program(scene))) {}

    const std::vector<Call>& calls() const { return session.calls->all; }

    /// The programs tell launches apart by this argument.
    const Call& withCount(std::uint64_t count) const {
        const auto found =
            std::ranges::find(calls(), count, [](const Call& call) { return call.arguments.back().bits; });
        REQUIRE(found != calls().end());
        return *found;
    }

    std::optional<tensor::Cells> cellsOf(const Call& call, std::string_view name, Source source) const {
        const auto found = std::ranges::find_if(session.tensors, [&](const tensor::Tensor& tensor) {
            return tensor.origin.launch == call.launch && tensor.name == name && tensor.origin.source == source;
        });
        return found == session.tensors.end() ? std::nullopt : std::optional(tensor::Cells(*found));
    }

    bool has(const Call& call, timeline::LaunchMark mark) const { return session.launches[*call.launch].has(mark); }

    std::string lineAt(const std::optional<SourcePlace>& place) const {
        const std::string text = textOf(session.sources.at(place.value().file));
        std::string_view rest = text;
        std::string_view line;
        for (std::uint32_t number = 0; number < place->line; ++number) {
            line = takeLine(rest);
        }
        return std::string(line);
    }

    std::vector<Finding> comparisons() const {
        std::vector<Finding> found = session.findings;
        std::erase_if(found, [](const Finding& finding) { return finding.kind != FindingKind::FailedComparison; });
        return found;
    }
};

constexpr std::size_t kOut = 2;

std::vector<std::uint64_t> countsOf(const std::vector<Call>& calls) {
    std::vector<std::uint64_t> counts;
    std::ranges::transform(calls, std::back_inserter(counts), &Call::count);
    return counts;
}

} // namespace

TEST_CASE("The hook knows which parameters steer, and which are read and written") {
    const Captured captured({}, program({"flows.py"}));
    CHECK(captured.run.out == "looped: starts width | x starts quantised | out\n"
                              "branching: starts quantised | x starts quantised out | x out\n"
                              "through_memory: starts quantised width | x starts quantised | starts out\n"
                              "chasing: starts width | starts | out\n"
                              "by_table: starts | x starts |  elsewhere\n"
                              "described: starts width | x starts | out\n");
}

TEST_CASE("Launches that are alike are one call, and nothing waits for them") {
    const std::string purpose = GENERATE("check", "profile");
    const Checked checked({"calls.py", "alike"}, {}, purpose);
    CHECK(checked.run.out == "0\n");
    CHECK(checked.warnings().empty());
    // A factor that only changes values makes no new call. A mask's bound, a grid, an overlap and strides do.
    REQUIRE(countsOf(checked.calls()) == std::vector<std::uint64_t>{5, 1, 1, 1, 1, 1, 2});
    CHECK(checked.session.launches.size() == 12);
    for (const timeline::Launch& launch : checked.session.launches.all()) {
        const timeline::Setup& setup = checked.session.launches.setupOf(launch);
        CHECK(checked.calls().at(indexOf(setup.call.value())).grid == setup.grid);
    }

    const Call& first = checked.calls().front();
    CHECK(checked.session[first.kernel].name == "combine");
    CHECK_THAT(checked.lineAt(first.source), ContainsSubstring("combine[(blocks,)]"));
    REQUIRE(first.arguments.size() == 5);
    CHECK(first.arguments[0].shape == tensor::Shape{4, 8});
    CHECK(first.arguments[0].strides == tensor::Shape{16, 1});
    CHECK(first.arguments[0].address == first.arguments[1].address);
    CHECK(first.arguments[kOut].name == "out");
    CHECK(first.arguments[kOut].position == 2);
    CHECK(first.arguments[4].bits == 24);
    CHECK(checked.withCount(22).properties.contains(session::kGraphProperty));

    const bool isCheck = purpose == "check";
    CHECK(checked.cellsOf(first, "out", Source::After).has_value() == isCheck);
    CHECK(checked.has(first, timeline::NanChecked) == isCheck);
    CHECK(propertyOf(checked.withCount(21).properties, session::kTestProperty) ==
          (isCheck ? "test_a.py::test_b[1 (x)]" : ""));
}

TEST_CASE("A plain capture records no calls") {
    CHECK_FALSE(Captured({}, program({"triton_kernels.py", "snapshots"})).session.calls);
}

TEST_CASE("An index that goes out of range late is kept, and indices that were not kept are counted") {
    const Checked checked({"calls.py", "indices", "100"}, {"--budget=512K"});
    std::set<double> kept;
    std::uint64_t launches = 0;
    std::uint64_t withoutIndices = 0;
    for (const Call& call : checked.calls()) {
        const auto rows = checked.cellsOf(call, "rows", Source::Before);
        CHECK(checked.has(call, timeline::OverBudget) == !rows);
        CHECK(checked.cellsOf(call, "codes", Source::Before).has_value() == checked.has(call, timeline::Snapshotted));
        launches += call.count;
        withoutIndices += rows ? 0 : call.count;
        kept.insert(rows ? rows->value(1) : 0);
    }
    // A quarter of the budget pays for eight sets of indices after those of the two snapshots.
    CHECK(kept == std::set<double>{0, 1, 99, 60, 61, 62, 63, 64, 65, 66});
    CHECK(launches == 100);
    CHECK(withoutIndices == 32);
}

TEST_CASE("A profile keeps the indices of a call's first launch only") {
    const Checked checked({"calls.py", "indices", "100"}, {}, "profile");
    CHECK(countsOf(checked.calls()) == std::vector<std::uint64_t>{100});
    REQUIRE(checked.session.tensors.size() == 1);
    CHECK(checked.session.tensors[0].name == "rows");
}

TEST_CASE("Neither a huge launch nor many shapes take the budget from a later kernel") {
    const Checked checked({"calls.py", "budget"}, {"--budget=1M"});
    CHECK(checked.has(checked.calls().front(), timeline::OverBudget));
    CHECK(checked.calls().front().arguments[0].shape == tensor::Shape{1 << 20});
    CHECK(checked.has(checked.calls()[1], timeline::Snapshotted));
    CHECK(checked.has(checked.calls()[299], timeline::OverBudget));
    CHECK(checked.has(checked.calls().back(), timeline::Snapshotted));
}

TEST_CASE("A late launch that writes a new NaN is kept, but not for stale or inherited ones") {
    const Checked checked({"calls.py", "nans"});
    for (const std::uint64_t count : {18, 19}) {
        CHECK_FALSE(checked.has(checked.withCount(count), timeline::WroteNan));
        CHECK_FALSE(checked.cellsOf(checked.withCount(count), "out", Source::After));
    }
    const Call& maker = checked.withCount(20);
    CHECK(checked.has(maker, timeline::WroteNan));
    CHECK(maker.properties.contains(session::kBeforeLostProperty));
    CHECK(checked.cellsOf(maker, "x", Source::Before).value().text(5) == "1");
    CHECK(checked.cellsOf(maker, "out", Source::After).value().text(5) == "nan");
    CHECK_FALSE(checked.cellsOf(maker, "out", Source::Before));
}

TEST_CASE("A launch that faults keeps what went into it, although the program then aborts") {
    const Checked checked({"calls.py", "faulting"});
    const Call& last = checked.calls().back();
    CHECK(checked.cellsOf(last, "x", Source::Before).value().value(0) == 4);
    CHECK_FALSE(checked.cellsOf(last, "out", Source::After));
}

TEST_CASE("A storage is fresh until anything but a known Triton launch may have written to it") {
    const Checked checked({"calls.py", "freshness"});
    const auto usesAt = [&](std::uint64_t count) {
        return checked.withCount(count).arguments[kOut].usesSinceAllocation;
    };
    for (const std::uint64_t count : {2, 3, 6}) {
        CHECK(usesAt(count) == std::vector<session::StorageUse>());
    }
    for (const std::uint64_t count : {4, 5}) {
        REQUIRE(usesAt(count).value().size() == 1);
        CHECK((*checked.session.calls)[usesAt(count)->front().call].arguments.back().bits == 99);
        CHECK(usesAt(count)->front().position == kOut);
    }
    for (std::uint64_t count = 20; count <= 27; ++count) {
        CAPTURE(count);
        CHECK_FALSE(usesAt(count));
    }

    const auto readerAt = [&](std::uint64_t count) { return checked.withCount(count).arguments[kOut].nextReader; };
    CHECK(readerAt(40) == "a copy to the host");
    CHECK(readerAt(41) == "a PyTorch op (vectorized_elementwise_kernel)");
    CHECK((readerAt(50) + readerAt(51) + readerAt(52)).empty());
}

TEST_CASE("A steady loop makes no new calls") {
    const Checked checked({"calls.py", "steady", "200"});
    CHECK(countsOf(checked.calls()) == std::vector<std::uint64_t>{1, 199});
}

TEST_CASE("Neighbours have the names of the program's variables") {
    const Checked checked({"calls.py", "neighbours"});
    CHECK(checked.run.out == "freed\n");
    const Call& call = checked.calls().front();
    const std::uint64_t out = call.arguments[kOut].address.value();
    CHECK(call.neighbours ==
          std::vector<session::Neighbour>{{"bias", {out + 512, 64}}, {"an unnamed tensor", {out + 1024, 512}}});
}

TEST_CASE("An argument that trials changed is marked, unless a hook put it back") {
    const bool isReset = GENERATE(false, true);
    const Checked checked({"calls.py", "tuned", isReset ? "reset" : "kept"});
    REQUIRE(checked.calls().size() == 1);
    const Call& call = checked.calls().front();
    CHECK_THAT(checked.lineAt(call.autotuner), ContainsSubstring("kernel(combine)"));
    CHECK(call.arguments[kOut].isChangedByTrials == !isReset);
    CHECK(call.arguments[kOut].properties.contains(session::kWasZeroProperty) == !isReset);
    CHECK_FALSE(call.arguments[0].isChangedByTrials);
    CHECK(checked.cellsOf(call, "out", Source::Before).value().value(0) == (isReset ? 0 : 4));
}

TEST_CASE("A failed comparison is stored with the launches before it") {
    const bool isCaught = GENERATE(false, true);
    const Checked checked({"calls.py", "compared", isCaught ? "caught" : "fatal"});
    CHECK(checked.run.status == (isCaught ? 0 : 1));
    REQUIRE(checked.comparisons().size() == 1);
    const Finding finding = checked.comparisons().front();
    CHECK(finding.severity == (isCaught ? Severity::Advice : Severity::Error));
    CHECK_THAT(checked.lineAt(finding.source), ContainsSubstring("rtol=0.01"));
    CHECK_THAT(finding.message, ContainsSubstring("1 of 32 cells differs by more than rtol=0.01 and atol=0 allow. The "
                                                  "first is [2, 5], which is 7 where 8 was expected."));
    CHECK(finding.evidence.at("cell") == "2,5");
    CHECK(propertyOf(checked.session[finding.tensor.value()], tensor::kExpected) == "expected");
    CHECK(checked.session[*finding.tensor].origin.launch == checked.calls().back().launch);
    for (std::size_t back = 0; back < 6; ++back) {
        const Call& call = checked.calls().at(checked.calls().size() - 1 - back);
        CHECK(checked.cellsOf(call, "x", Source::Before).value().value(0) == 6.0 - back);
        CHECK(checked.cellsOf(call, "out", Source::After).value().value(0) == 7.0 - back);
    }
}

TEST_CASE("After a long loop, a failed comparison keeps what the last launches have left unchanged") {
    const Checked checked({"calls.py", "compared_late"});
    const Call& last = checked.calls().at(checked.calls().size() - 2);
    CHECK(last.count == 1);
    CHECK(last.properties.contains(session::kBeforeLostProperty));
    CHECK(checked.cellsOf(last, "out", Source::After).value().value(0) == 1199);
    CHECK(checked.cellsOf(last, "x", Source::Before));
    CHECK_FALSE(checked.cellsOf(last, "out", Source::Before));
    CHECK(checked.cellsOf(checked.withCount(25), "out", Source::After));
    CHECK_FALSE(checked.cellsOf(checked.withCount(25), "x", Source::Before));
}

TEST_CASE("Under pytest, a comparison is an error in a test that fails, and left out in one that passes") {
    const std::string file = sourcePath("tests/collectors/programs/calls.py");
    const Captured captured({}, forPurpose("check", {python(), "-m", "pytest", "-p", "no:cacheprovider", "-q", file}));
    CHECK(captured.run.status == 1);
    CHECK_THAT(captured.run.out, !ContainsSubstring("_comparisons.py"));
    REQUIRE(captured.session.findings.size() == 2);
    CHECK(captured.session.findings[0].severity == Severity::Advice);
    CHECK_THAT(captured.session.findings[0].evidence.at("test"), EndsWith("::test_is_known_to_fail"));
    CHECK(captured.session.findings[1].severity == Severity::Error);
    CHECK_THAT(captured.session.findings[1].evidence.at("test"), EndsWith("calls.py::test_fails"));
}

TEST_CASE("torch.compile's own launchers are described, also the one in C++") {
    const std::string folder = installedEnvironment(GENERATE("oldest", "newest"));
    RunOptions environment = withStandIn();
    environment.environment["PYTHONPATH"] = folder;
    environment.environment["PYTORCH_RUNTIME"] = folder + "/pytorch";
    const Captured captured({}, forPurpose("check", program({"inductor.py"})), environment);
    REQUIRE(captured.session.calls);
    const std::vector<Call>& calls = captured.session.calls->all;
    REQUIRE(calls.size() >= 3);
    CHECK(calls[2].grid == Dim3{3, 1, 1});
    CHECK(calls[2].arguments.at(0).shape == tensor::Shape{4});
    CHECK(calls[2].arguments.at(1).name == "trips");
    CHECK(calls[2].arguments.at(1).bits == 3);
}

TEST_CASE("Merged sessions keep their calls, launches and histories together") {
    const Checked checked({"calls.py", "steady", "4"});
    session::Session merged = checked.session;
    session::merge(merged, checked.session);
    const std::size_t count = checked.calls().size();
    REQUIRE(merged.calls->all.size() == 2 * count);
    const Call& last = merged.calls->all.back();
    CHECK(merged.launches.setupOf(last.launch.value()).call == static_cast<CallId>(2 * count - 1));
    CHECK(indexOf(last.arguments[0].usesSinceAllocation.value().at(0).call) >= count);
}

} // namespace kdbg::test
