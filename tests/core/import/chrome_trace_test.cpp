#include "core/base/compression.h"
#include "core/base/files.h"
#include "core/import/chrome_trace.h"
#include "core/import/inputs.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace kdbg::importer {
namespace {

using Catch::Matchers::ContainsSubstring;
using session::Session;

Session sessionOf(std::string text) {
    return readTrace(Bytes(std::move(text)), "t.json").value();
}

std::string kernelEvent(std::string_view name, std::size_t start, std::string_view arguments = "{}") {
    return fmt::format(
        R"({{"ph": "X", "cat": "kernel", "name": "{}", "pid": 0, "tid": 7, "ts": {}, "dur": 1, "args": {}}})", name,
        start, arguments);
}

const std::string& nameAt(const Session& session, std::uint32_t launch) {
    return session[*session.launches.setupOf(LaunchId{launch}).kernel].name;
}

/// Names and arguments that look like the places where events meet. Also gives where each event ends.
std::string treacherousTrace(std::size_t events, std::vector<std::size_t>& ends) {
    std::mt19937 random(3);
    std::string text = R"({"note": "\"traceEvents\": [", "traceEvents": [)";
    for (std::size_t index = 0; index < events; ++index) {
        text += index == 0 ? "" : ",\n ";
        text +=
            kernelEvent(random() % 3 == 0 ? R"(k\"}, {\"ph\\)" : "k]}, {", index,
                        random() % 3 == 0 ? R"({"list": [{"ph": "X"}, {"ph": "X", "cat": "kernel", "ts": 1}]})" : "{}");
        ends.push_back(text.size());
    }
    return text + R"(], "after": [{"ph": "X"}, {"ph": "X", "cat": "kernel", "ts": 1}], "host_name": "last"})";
}

} // namespace

TEST_CASE("an event of a phase that the format lacks is counted as lost, and a flow is not") {
    const Session session =
        sessionOf("[" + kernelEvent("a", 1) + R"(, {"ts": 2, "ph": "x", "cat": "kernel"}, {"ph": "s", "ts": 2}, {}])");
    CHECK(session.launches.size() == 1);
    CHECK(session.lost == 1);
}

TEST_CASE("a trace cut anywhere gives exactly its whole events") {
    std::vector<std::size_t> ends;
    const std::string text = treacherousTrace(9000, ends);
    const Session whole = sessionOf(text);
    CHECK(whole.launches.size() == 9000);
    CHECK(whole.kernels.size() == 2);
    CHECK(whole.warnings().empty());
    CHECK(whole.processes.at(0).host == "last");

    std::mt19937 random(4);
    for (std::size_t round = 0; round < 330; ++round) {
        const std::size_t size = ends.front() + (round < 300 ? round : random() % (ends.back() - ends.front()));
        const Session cut = sessionOf(text.substr(0, size));
        INFO("cut at " << size);
        REQUIRE(std::ssize(cut.launches.all()) == std::ranges::upper_bound(ends, size) - ends.begin());
        CHECK(std::ranges::equal(cut.launches.all(), whole.launches.all().first(cut.launches.size())));
        CHECK_THAT(cut.warnings().back(), ContainsSubstring("t.json is cut short"));
    }
}

TEST_CASE("a compressed trace that is cut short gives what came before") {
    const Bytes packed = readFile(test::dataPath("traces/three_steps.json.gz"));
    const Session whole = readTrace(packed, "t").value();
    const Session cut = readTrace(packed.slice(0, packed.size() * 3 / 4), "t").value();
    CHECK(cut.launches.size() > 0);
    CHECK(cut.launches.size() < whole.launches.size());
    const auto timeOf = [](const timeline::Launch& it) { return std::tuple(it.start, it.duration, it.correlation); };
    CHECK(std::ranges::equal(cut.launches.all(), whole.launches.all().first(cut.launches.size()), {}, timeOf, timeOf));
    CHECK(sessionOf(compress(unpack(packed.view()).bytes.view())).launches.size() == whole.launches.size());
}

TEST_CASE("a damaged event is mended or counted, and costs no other") {
    const auto [event, isMended] = GENERATE(table<std::string, bool>({
        {kernelEvent("bad \xff\xfe bytes", 5), true},
        {kernelEvent("a raw\ttab", 5), true},
        {kernelEvent(R"(C:\work)", 5), true},
        {kernelEvent("k", 5, R"json({"memory bandwidth (GB/s)": inf})json"), true},
        {kernelEvent(R"(one " quote)", 5), false},
        {R"({"ph": "X", "cat": "kernel", "name": "no time"})", false},
        {R"({"ph": "X", "cat": "kernel", "ts": 1e300})", false},
        {R"({"ph" "X"})", false},
    }));
    INFO(event);
    const Session session = sessionOf(fmt::format("[{}, {}, {}]", kernelEvent("a", 1), event, kernelEvent("b", 9)));
    REQUIRE(session.launches.size() == (isMended ? 3 : 2));
    CHECK(nameAt(session, isMended ? 2 : 1) == "b");
    CHECK(session.lost == (isMended ? 0U : 1U));
    CHECK(session.warnings().size() == session.lost);
}

TEST_CASE("times keep their nanoseconds, however they are written") {
    const auto [spelling, nanoseconds] = GENERATE(table<std::string, std::int64_t>({
        {"1790857026123456.789", 1'790'857'026'123'456'789},
        {"\"12.5\"", 12'500},
        {"1.25e3", 1'250'000},
        {"0.0016", 2},
        {"-7", 0},
    }));
    const Session session =
        sessionOf(fmt::format(R"([{{"ph": "X", "cat": "Kernel", "ts": {}, "dur": 0.001}}])", spelling));
    CHECK(session.launches[LaunchId{0}].start == nanoseconds);
    CHECK(session.launches[LaunchId{0}].duration == 1);
}

TEST_CASE("beginnings pair with ends, and what never ended says so") {
    const Session session = sessionOf("\xef\xbb\xbf"
                                      R"([
        {"ph": "E", "pid": 1, "tid": 1, "ts": 0},
        {"ph": "B", "name": "outer \u00e9", "pid": 1, "tid": 1, "ts": 1},
        {"ph": "B", "name": "inner", "pid": 1, "tid": 1, "ts": 2},
        {"ph": "b", "name": "async", "id": 4, "pid": 1, "tid": 1, "ts": 2},
        {"ph": "B", "name": "done", "cat": "kernel", "pid": 1, "tid": "stream 3", "ts": 3},
        {"ph": "E", "pid": 1, "tid": 1, "ts": 4},
        {"ph": "E", "pid": 1, "tid": "stream 3", "ts": 6},
        {"ph": "e", "name": "async", "id": 4, "pid": 1, "tid": 2, "ts": 7},
        {"ph": "C", "name": "counter", "pid": 1, "ts": 8, "args": {"n": 1}}, {},
        {"ph": "B", "name": "running", "cat": "kernel", "pid": 1, "tid": "stream 3", "ts": 9},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "main"}}])");
    REQUIRE(session.ranges.size() == 3);
    const auto ranges = session.ranges.all();
    CHECK(session.ranges.labelOf(ranges[0]).name == "outer é");
    CHECK(session.ranges.trackOf(ranges[0]).name == "main");
    CHECK(std::tuple(ranges[0].duration, ranges[1].duration, ranges[2].duration) == std::tuple(8000, 2000, 5000));
    REQUIRE(session.launches.size() == 2);
    CHECK(session.launches[LaunchId{0}].duration == 3000);
    CHECK(session.launches[LaunchId{0}].marks == 0);
    CHECK(session.launches[LaunchId{1}].has(timeline::Untimed));
    CHECK(session.launches.tracks().at(0).stream == 3);
    CHECK_THAT(session.warnings().at(0), ContainsSubstring("2 events never ended"));
}

TEST_CASE("JAX's and Proton's traces give their launches") {
    const Session jax = open(test::dataPath("traces/jax.json.gz"));
    CHECK(jax.processes.size() == 1);
    const auto dot = std::ranges::find_if(jax.launches.all(), [&](const timeline::Launch& launch) {
        return jax.launches.setupOf(launch).kernel.has_value();
    });
    REQUIRE(dot != jax.launches.all().end());
    const timeline::Setup& setup = jax.launches.setupOf(*dot);
    CHECK(jax[*setup.kernel].name == "gemm_fusion_dot_1");
    CHECK(std::tuple(dot->duration, *setup.registers, *setup.sharedBytes, (*setup.grid)[0]) ==
          std::tuple(5728, 74U, 16384U, 512U));
    CHECK(jax.launches.trackOf(*dot).stream == 14);
    // The host's side of a copy has the same details, and is no second copy.
    CHECK(std::ranges::count(jax.launches.all(), "host to device", [&](const timeline::Launch& launch) {
              return jax.launches.setupOf(launch).direction;
          }) == 3);

    const Session proton = open(test::dataPath("traces/proton.chrome_trace"));
    CHECK(proton.launches.size() == 9);
    CHECK(proton.launches[LaunchId{0}].duration == 10'304);
}

TEST_CASE("a trace may stand in a Markdown block") {
    const Session session = sessionOf("```json\r\n{\"traceEvents\": [" + kernelEvent("k", 1) + "]}\r\n```\r\n");
    CHECK(session.launches.size() == 1);
    CHECK(session.warnings().empty());
}

TEST_CASE("whole numbers may be written as floats or as text") {
    const Session session =
        sessionOf(R"({"deviceProperties": [{"id": 1.0, "name": "one"}, {"id": "2", "name": "two"}],)"
                  R"("traceEvents": [)" +
                  kernelEvent("k", 1, R"({"device": 1.0})") + "]}");
    REQUIRE(session.devices.size() == 1);
    CHECK(session.devices.front().name == "one");
}

TEST_CASE("a launch's sizes are read as numbers, and are unknown where they are no counts") {
    const auto [spelling, grid] = GENERATE(table<std::string, std::optional<Dim3>>({
        {"[4.0,1.0,1.0]", Dim3{4, 1, 1}},
        {"[ 1.28e2, 2.00, 1E+0 ]", Dim3{128, 2, 1}},
        {R"(["4", "2"])", Dim3{4, 2, 1}},
        {R"("4x2x3")", Dim3{4, 2, 3}},
        {R"({"x": 4.0, "y": 2, "z": 3})", Dim3{4, 2, 3}},
        {"[4, null, 3]", std::nullopt},
        {"[4.5, 1, 1]", std::nullopt},
        {"[-1, -1, -1]", std::nullopt},
        {"[4294967296, 1, 1]", std::nullopt},
        {"[]", std::nullopt},
    }));
    INFO(spelling);
    const std::string others = R"(, "registers per thread": 3.2e1, "shared memory": 1.5, "correlation": 1e+06})";
    const Session session = sessionOf("[" + kernelEvent("k", 1, R"({"grid": )" + spelling + others) + "]");
    const timeline::Setup& setup = session.launches.setupOf(LaunchId{0});
    CHECK(setup.grid == grid);
    CHECK(setup.registers == 32);
    CHECK_FALSE(setup.sharedBytes);
    CHECK(session.launches[LaunchId{0}].correlation == 1'000'000);
}

TEST_CASE("a duration that is not given is never zero") {
    const std::string duration = GENERATE(R"(, "dur": null)", R"(, "dur": "")", R"(, "dur": -1)", "");
    const Session session = sessionOf(fmt::format(
        R"([{{"ph": "X", "cat": "kernel", "ts": 1{0}}}, {{"ph": "X", "cat": "cpu_op", "ts": 1{0}}}])", duration));
    CHECK(session.launches[LaunchId{0}].has(timeline::Untimed));
    CHECK(session.ranges.size() == 0);
    CHECK(session.lost == 1);
    CHECK(session.warnings().size() == 2);
}

TEST_CASE("files that hold the same events count once, unless they are of other ranks") {
    const Session jax = open(test::dataPath("traces/jax_folder"));
    CHECK(jax.launches.size() == 3);
    CHECK(jax.devices.size() == 1);
    CHECK(jax.warnings().empty());

    const TemporaryDirectory folder;
    const auto write = [&](const char* name, int rank, const std::string& events) {
        writeFile(folder / name,
                  fmt::format(R"({{"distributedInfo": {{"rank": {}}}, "traceEvents": [{}]}})", rank, events));
        return open(folder.path()).launches.size();
    };
    CHECK(write("a.json", 0, kernelEvent("k", 1) + ',' + kernelEvent("l", 5)) == 2);
    CHECK(write("sorted.json", 0, kernelEvent("l", 5) + ',' + kernelEvent("k", 1)) == 2);
    CHECK(write("other_rank.json", 1, kernelEvent("k", 1) + ',' + kernelEvent("l", 5)) == 4);
    CHECK(write("later.json", 0, kernelEvent("k", 1) + ',' + kernelEvent("l", 6)) == 6);
}

TEST_CASE("a folder whose only file is refused says why") {
    const TemporaryDirectory folder;
    writeFile(folder / "run.kdbgsession", "SQLite");
    CHECK_THROWS_WITH(open(folder.path()), ContainsSubstring("run.kdbgsession: the session is truncated"));
}

TEST_CASE("other JSON is no trace, and an endless event is refused") {
    for (const char* text : {"", "[]", "[1, 2]", R"([{"a": 1}])", R"({"name": "traceEvents"})", "module {}"}) {
        CHECK_FALSE(readTrace(Bytes(text), "t"));
    }
    CHECK_THROWS_WITH(sessionOf(compress(R"([{"ph": ")" + std::string(30 << 20, 'x'))),
                      "t.json: an event is larger than the limit of 16 MiB");
}

} // namespace kdbg::importer
