#include "core/analysis/diff/tensor_diff.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/base/error.h"
#include "core/tensor/properties.h"
#include "tests/support/snapshots.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::analysis {
namespace {

using session::Session;
using test::addSnapshottedLaunch;
using test::chainedRun;
using test::matrix;

TensorDiff diffOf(const Session& a, const Session& b) {
    return diffTensors({a, tensorsIn(a, {})}, {b, tensorsIn(b, {})});
}

std::string found(const Session& session, std::string_view pattern) {
    std::string names;
    for (const TensorId id : findTensors(session, tensorsIn(session, {}), pattern)) {
        names += (names.empty() ? "" : " ") + describeTensor(session, LaunchNumbers(session), session[id]);
    }
    return names;
}

std::string kernelThat(std::string_view body) {
    return fmt::format("tt.func @k(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>) {{\n"
                       "  %c = arith.constant 1 : i32\n"
                       "  %p = tt.addptr %out, %c : !tt.ptr<f32>, i32\n"
                       "  %v = tt.load {} : !tt.ptr<f32>\n"
                       "  tt.store %p, %v : !tt.ptr<f32>\n"
                       "  tt.return\n}}\n",
                       body);
}

} // namespace

TEST_CASE("Tensors are found by id, name, kernel and launch") {
    Session session = chainedRun(0, 7);
    CHECK(found(session, "5") == "shift#0:out@before");
    CHECK(found(session, "scale#1:out") == "scale#1:out@after");
    CHECK(found(session, "s*e:x@before") == "scale#0:x@before scale#1:x@before");
    CHECK(found(session, "shift") == "shift#0:x@before shift#0:out@before shift#0:x@after shift#0:out@after");
    CHECK_THROWS_WITH(found(session, "shift:ouf"), Catch::Matchers::ContainsSubstring("shift#0:out@"));
    CHECK_THROWS_AS(found(session, "scale#2:out"), Error);
    session.launches.mark(LaunchId{0}, timeline::AutotuneTrial);
    CHECK(findTensors(session, tensorsIn(session, {}), "scale#0:out") == std::vector{TensorId{11}});
}

TEST_CASE("The first divergence is the launch that makes the difference, and its tile") {
    const TensorDiff diff = diffOf(chainedRun(1, 7), chainedRun(0, 8));
    CHECK(diff.divergence.value().a == LaunchId{1});
    CHECK(diff.divergence->differingInputs.empty());
    const TensorPair& pair = diff.pairs[diff.first.value()];
    CHECK(pair.a.name == "out");
    CHECK(pair.patterns.at(0).tile == tensor::Shape{1, 0});
}

TEST_CASE("What outputs held before their launch makes no difference") {
    CHECK(diffOf(chainedRun(0, 7), chainedRun(0, 8)).equal() == true);
}

TEST_CASE("Launches align past extra, missing and renamed ones") {
    Session a;
    addSnapshottedLaunch(a, "warm_up", matrix(5), matrix(7), matrix(6));
    addSnapshottedLaunch(a, "scale", matrix(0), matrix(7), matrix(1));
    addSnapshottedLaunch(a, "shift_v2", matrix(1), matrix(7), matrix(2, 1));
    addSnapshottedLaunch(a, "scale", matrix(2, 1), matrix(7), matrix(3, 1));
    const TensorDiff diff = diffOf(a, chainedRun(0, 7));
    CHECK(diff.divergence.value().a == LaunchId{2});
    CHECK(diff.divergence->b == LaunchId{1});
    CHECK(diff.onlyInA.size() == 4);
}

TEST_CASE("A launch is not blamed for what it was given") {
    const auto oneLaunch = [](double inX, double inOut, std::string_view loaded) {
        Session session;
        addSnapshottedLaunch(session, "k", matrix(0, inX), matrix(1, inOut), matrix(2, inX + inOut),
                             kernelThat(loaded));
        return session;
    };
    using Names = std::vector<std::string>;
    CHECK(diffOf(oneLaunch(1, 0, "%x"), oneLaunch(0, 0, "%x")).divergence.value().differingInputs == Names{"x"});
    CHECK(diffOf(oneLaunch(0, 1, "%p"), oneLaunch(0, 0, "%p")).divergence.value().differingInputs == Names{"out"});
    const Divergence written = diffOf(oneLaunch(0, 1, "%x"), oneLaunch(0, 0, "%x")).divergence.value();
    CHECK(written.differingInputs.empty());
    CHECK(written.notes.empty());
}

TEST_CASE("A launch is not blamed for stale cells that neither run writes") {
    const auto partlyWritten = [](double stale) {
        Session session;
        const tensor::Tensor before = matrix(1, stale);
        const std::vector<double> old = test::valuesOf(before);
        const auto after =
            test::makeTensor(before.type, before.shape, [&](auto cell) { return cell < 64 ? 0 : old[cell]; });
        addSnapshottedLaunch(session, "k", matrix(0), before, after);
        return session;
    };
    const TensorDiff diff = diffOf(partlyWritten(1), partlyWritten(2));
    CHECK_FALSE(diff.divergence);
    CHECK(diff.equal() == false);
}

TEST_CASE("Indices are judged along the last axis unless they name another") {
    const auto runGiving = [](double index, std::string_view axis) {
        Session session;
        session.tensors = {test::tensorOf(tensor::ElementType::F32, {2, 3}, {1, 5, 5, 9, 2, 3}),
                           test::tensorOf(tensor::ElementType::I32, {2}, {index, 0})};
        session.tensors[0].name = "values";
        session.tensors[1].properties = {{std::string(tensor::kArgmaxOf), "values"},
                                         {std::string(tensor::kArgmaxAxis), std::string(axis)}};
        return session;
    };
    for (const std::string_view axis : {"", "-1", "1"}) {
        const TensorDiff diff = diffOf(runGiving(1, axis), runGiving(2, axis));
        CHECK(diff.pairs[diff.first.value()].argmax.value().count(tensor::RowClass::Tie) == 1);
    }
    CHECK_THROWS_WITH(diffOf(runGiving(1, "2"), runGiving(2, "2")), Catch::Matchers::ContainsSubstring("no such axis"));
}

} // namespace kdbg::analysis
