#include "core/base/finding_kinds.h"
#include "core/session/format_1.h"
#include "core/session/session_file.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

std::filesystem::path fixture(int version) {
    return dataPath("sessions/format-v" + std::to_string(version) + ".kdbgsession");
}

json ask(std::vector<std::string> command) {
    command.insert(command.begin() + 1, {"--json", fixture(1)});
    return runKdbg(command).json();
}

} // namespace

TEST_CASE("every format version has a fixture, which opens") {
    for (int version = 1; version <= session::kFormatVersion; ++version) {
        CHECK(session::open(fixture(version)).launches.size() > 0);
    }
}

TEST_CASE("a version 1 session keeps its launches, ranges, IR, samples, output and note") {
    const json report = ask({"report", "--list", "--output"});
    CHECK(report["launches"] == 8);
    CHECK(report["copies"] == 6);
    CHECK(report["devices"][0]["name"] == "NVIDIA H100 80GB HBM3");
    CHECK(report["list"][3]["name"] == "matmul");
    CHECK(report["list"][3]["duration_ns"] == 45'537);
    CHECK(report["list"][3]["grid"] == json{4096, 1, 1});
    CHECK(report["list"][3]["marks"] == json{"synchronised", "snapshotted", "watched", "probed"});
    CHECK_THAT(report["outputs"].dump(), ContainsSubstring("sum 786066.0"));

    CHECK(ask({"query", "SELECT name, count(*) FROM ranges"})["rows"][0] == json{"step", 2});
    CHECK(ask({"schedule", "--kernel", "matmul"})["loops"][0]["stages"] == 3);
    CHECK(ask({"stalls"})["profiles"][0]["samples"] == 8740);
    const json note = runKdbg({"notes", "--json", fixture(1)}).json()["notes"][0];
    CHECK(note == json{{"place", "matmul, launch 3"}, {"note", "Watched, probed and snapshotted"}});
}

TEST_CASE("a version 2 session keeps its findings and its kernels' resources") {
    const session::Session session = session::open(fixture(2));
    REQUIRE(session.findings.size() == 1);
    CHECK(session.findings[0].kind == FindingKind::Disturbed);
    const auto launches = [](int version) {
        return runKdbg({"report", "--json", "--list", fixture(version)}).json()["list"];
    };
    CHECK(launches(2) == launches(1));
}

TEST_CASE("the warnings of a version 1 session become findings, and keep their words") {
    const session::Session argmax = session::open(sourcePath("resources/examples/argmax/argmax.kdbgsession"));
    REQUIRE(argmax.findings.size() == 4);
    CHECK(argmax.findings[0].kind == FindingKind::Reduction);
    CHECK_THAT(argmax.warnings()[0], ContainsSubstring("_dispatch_tensor_store: The argmax starts from 0"));
    CHECK(argmax.findings[2].kind == FindingKind::FailedCheck);
    CHECK(argmax.findings[2].evidence.at("tensor") == "result0");
    CHECK(argmax.findings[3].kind == FindingKind::Session);

    const session::Session nan = session::open(sourcePath("tests/fuzz/seeds/session/recorded.kdbgsession"));
    REQUIRE(nan.findings.size() == 1);
    CHECK(nan.findings[0].kind == FindingKind::FirstNan);
    CHECK(nan.launches[nan.findings[0].launch.value()].has(timeline::MadeNan));

    const auto migrated = [&](const char* sentence) { return session::findingFromFormat1(nan, sentence); };
    CHECK(migrated("The GPU faulted in process 7 (CUDA_ERROR_ILLEGAL_ADDRESS). In flight: k.").severity ==
          Severity::Error);
    const Finding print = migrated("Device print 'x': Warps printed out of step.");
    CHECK(print.kind == FindingKind::DoubtfulPrints);
    CHECK(print.message == "Warps printed out of step.");
    CHECK(sentenceOf(print) == "Device print 'x': Warps printed out of step.");
}

TEST_CASE("a version 1 session keeps its content and the values that its program computed") {
    const session::Session session = session::open(fixture(1));
    CHECK(session.documents.size() == 16);
    for (const session::Document& document : session.documents) {
        CHECK(hashOf(document.content->readAll().view()) == document.content->hash());
    }
    CHECK(session.sources.at("/tmp/example/every_table.py")->readAll().view().find("def matmul") != std::string::npos);

    const auto product = [](std::int64_t cell) {
        std::int64_t sum = 0;
        for (std::int64_t k = 0; k < 128; ++k) {
            sum += (cell / 32 * 128 + k) % 7 * ((k * 32 + cell % 32) % 5);
        }
        return sum;
    };
    int checked = 0;
    for (const tensor::Tensor& tensor : session.tensors) {
        const bool isWatch = tensor.origin.source == tensor::Source::Watch;
        const bool isResult = tensor.name == "c" && tensor.origin.source == tensor::Source::After;
        if (isWatch || isResult || tensor.name == "expected" || tensor.name == "row") {
            const std::vector<double> values = valuesOf(tensor);
            std::vector<double> expected;
            for (std::int64_t cell = 0; std::cmp_less(cell, values.size()); ++cell) {
                const std::int64_t inA = cell / 32 * 128 + tensor.origin.iteration.value_or(0) * 32 + cell % 32;
                expected.push_back(static_cast<double>(isWatch ? inA % 7 : product(cell)));
            }
            CHECK(values == expected);
            ++checked;
        }
    }
    // Four watched iterations, the result, and of each run the reference and the printed row.
    CHECK(checked == 9);
}

} // namespace kdbg::test
