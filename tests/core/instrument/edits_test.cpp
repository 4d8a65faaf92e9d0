#include "core/base/error.h"
#include "core/base/files.h"
#include "core/instrument/effects.h"
#include "core/instrument/instrument.h"
#include "core/instrument/iterations.h"
#include "core/schedule/schedule.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <regex>

namespace kdbg::instrument {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A kernel of compile_kernels.py, as the pinned Triton compiles it.
class Compiled {
public:
    explicit Compiled(const std::string& name)
        : m_ttgir(write(name)), m_frontend(readFile(file(name + ".source"))),
          m_sources(findSources(m_frontend, ir::SourceFinder({}))) {}

    KernelIr ir() const { return {m_ttgir, &m_frontend, &m_sources}; }

    std::vector<std::string> specs() const {
        std::vector<std::string> specs;
        std::ranges::transform(watchables(ir()), std::back_inserter(specs), &Watchable::spec);
        return specs;
    }

    /// Fails the test unless Triton makes a binary of it. Returns what ptxas said.
    std::string compile(const Instrumented& edit) const {
        writeFile(file("edited.ttgir"), edit.text);
        const nlohmann::json result = script({"check", file("edited.ttgir")}).json().at(0);
        CHECK(result.at("binary_bytes") > 0);
        return result.at("ptxas");
    }

private:
    std::string file(const std::string& name) const { return m_folder.path() / name; }

    test::Run script(std::vector<std::string> command) const {
        command.insert(command.begin(), {test::python(), test::sourcePath("tests/core/instrument/compile_kernels.py")});
        test::Run run = test::run(
            command, {.environment = {{"TRITON_CACHE_DIR", file("cache")}, {"PYTHONDONTWRITEBYTECODE", "1"}}});
        INFO(run.err.substr(0, 3000));
        REQUIRE(run.status == 0);
        return run;
    }

    Bytes write(const std::string& name) const {
        script({"write", m_folder.path(), name});
        return readFile(file(name + ".ttgir"));
    }

    TemporaryDirectory m_folder;
    ir::Module m_ttgir;
    ir::Module m_frontend;
    SourceFiles m_sources;
};

ir::Module recorded(const std::string& path) {
    return ir::Module(readFile(test::dataPath("hopper/compiled/" + path + ".ttgir")));
}

std::string opOf(const ir::Module& ttgir, const std::string& spec) {
    const Site site = instrument({ttgir}, {.watches = {spec}}).layout.sites.at(0);
    return std::string(ttgir.name(ttgir.opOnLine(site.line)));
}

} // namespace

TEST_CASE("Triton compiles a watch of every variable, with probes, and the schedule stays safe") {
    const std::string name =
        GENERATE("matmul:90:3", "fp8:90:3", "attention:90:3", "tma:90:3", "specialised:90:3", "argmax:90:3",
                 "ragged:90:1", "collatz:90:1", "gathered:90:3", "edges:90:1", "triangle:90:3", "widened:90:1",
                 "guarded:90:3", "matmul:80:3", "named:90:3", "helper:90:3");
    CAPTURE(name);
    const Compiled kernel(name);
    const Instrumented edit =
        instrument(kernel.ir(), {.watches = kernel.specs(), .probe = true, .programs = {{0, 0, 0}, {1, 2, 0}}});
    CAPTURE(edit.problems);
    CHECK(edit.problems.empty());
    CHECK(edit.layout.sites.size() > kernel.specs().size());
    kernel.compile(edit);

    const ir::Module edited(edit.text);
    CHECK(edited.problems().empty());
    for (const schedule::Loop& loop : schedule::analyse(edited, {.advice = false})) {
        CHECK(loop.hazards.empty());
    }
}

TEST_CASE("A watch in a loop that leaves a dot in flight does not make ptxas serialise the kernel's dots") {
    const auto [name, value] = GENERATE(table<std::string, std::string>(
        {{"attention:90:3", "new_top"}, {"attention:90:3", "pk"}, {"tma:90:3", "da"}, {"guarded:90:3", "inner"}}));
    CAPTURE(name, value);
    const Compiled kernel(name);
    CHECK_THAT(kernel.compile(instrument(kernel.ir(), {.watches = {value}})),
               ContainsSubstring("registers") && !ContainsSubstring("serialized"));
}

TEST_CASE("A watch needs nothing of NVIDIA's, and a probe says that it does") {
    const Compiled kernel("attention:gfx942:2");
    const Instrumented edit = instrument(kernel.ir(), {.watches = {"score", "pk"}, .probe = true});
    REQUIRE(edit.problems.size() == 1);
    CHECK_THAT(edit.problems[0], ContainsSubstring("NVIDIA"));
    CHECK_THAT(edit.text, !ContainsSubstring("ttng.") && !ContainsSubstring("inline_asm"));
    kernel.compile(edit);
}

TEST_CASE("A value that the compiler has merged away is refused, and not replaced by another") {
    const Compiled kernel("merged:90:1");
    CHECK(std::ranges::count(kernel.specs(), "product") == 0);
    CHECK_THROWS_WITH(instrument(kernel.ir(), {.watches = {"product"}}), ContainsSubstring("straight into the sum"));
    CHECK(instrument(kernel.ir(), {.watches = {"acc"}}).layout.sites.size() == 1);
}

TEST_CASE("A variable, its line and its SSA name all mean the final value of the assignment") {
    const ir::Module ttgir = recorded("fp8_blockwise_s3/fp8_blockwise");
    CHECK(opOf(ttgir, "scale") == "arith.mulf");
    CHECK(opOf(ttgir, "acc") == "arith.addf");
    CHECK(opOf(ttgir, "partial") == "ttng.warp_group_dot");

    const Site site = instrument({ttgir}, {.watches = {"acc"}}).layout.sites.at(0);
    const ir::OpId op = ttgir.opOnLine(site.line);
    const std::string line = std::to_string(ttgir.frames(op).front().line);
    for (const std::string& spec : {line, "kernels.py:" + line, watchSpecOf(ttgir, op).value()}) {
        CHECK(instrument({ttgir}, {.watches = {spec}}).layout.sites.at(0).op == site.op);
    }
}

TEST_CASE("A pipelined load is read from its slot after the wait") {
    const ir::Module ttgir = recorded("matmul_s3/matmul");
    const std::vector<ir::OpId> ops = ttgir.allOps();
    const auto copy = std::ranges::find_if(
        ops.rbegin(), ops.rend(), [&](ir::OpId op) { return ttgir.name(op) == "ttg.async_copy_global_to_local"; });
    const std::string text = instrument({ttgir}, {.watches = {watchSpecOf(ttgir, *copy).value()}}).text;
    const std::size_t loop = text.rfind("scf.for");
    CHECK(text.find("ttg.async_wait", loop) < text.find("ttg.local_load"));
    CHECK(text.find("ttg.local_load") < text.find("ttng.warp_group_dot ", loop));
}

TEST_CASE("A pointer's step belongs to the iteration before its load's, also where the IR names no variable") {
    const ir::Module named = recorded("matmul_s3/matmul");
    const ir::Module nameless(
        std::regex_replace(std::string(named.text()), std::regex(R"(loc\("\w+"\((#loc\d*)\)\))"), "loc($1)"));
    REQUIRE(nameless.opCount() == named.opCount());
    const ir::OpId step = named.opOnLine(instrument({named}, {.watches = {"pa"}}).layout.sites.at(0).line);
    REQUIRE(nameless.locationNames(nameless[step].location).empty());
    CHECK(Iterations(nameless).ahead(step) == 2);
    CHECK(Iterations(nameless).assignmentAhead(step) == 1);
}

TEST_CASE("What cannot be recorded is refused with the reason") {
    const ir::Module ttgir = recorded("fp8_blockwise_s3/fp8_blockwise");
    CHECK_THROWS_WITH(instrument({ttgir}, {.watches = {"partal"}}), ContainsSubstring("nearest are partial"));
    CHECK_THROWS_WITH(instrument({ttgir}, {.watches = {"9999"}}), ContainsSubstring("nothing on it is left"));
    CHECK_THROWS_WITH(instrument({ttgir}, {.watches = {"acc"}, .bufferBytes = 1000}), ContainsSubstring("buffer"));
    CHECK(instrument({ttgir}, {.watches = {"acc", "%none"}}).problems.size() == 1);

    const ir::Module again(instrument({ttgir}, {.probe = true}).text);
    CHECK_THROWS_WITH(instrument({again}, {.probe = true}), ContainsSubstring("already"));
    const ir::Module cut(std::string(ttgir.text().substr(0, ttgir.text().size() / 3)));
    CHECK_THROWS_AS(instrument({cut}, {.probe = true}), Error);
    for (const char* program : {"", "1,,2", "-1", "1,2,3,4", "x"}) {
        CHECK_THROWS_AS(parseProgram(program), Error);
    }
}

TEST_CASE("Only the output counts as written, also through a descriptor") {
    for (const char* kernel :
         {"fp8_blockwise_s3/fp8_blockwise", "matmul_tma_s3/matmul_tma", "matmul_tma_ws/matmul_tma"}) {
        const Effects effects = effectsOf(recorded(kernel));
        CHECK(effects.written == std::vector<std::uint32_t>{2});
        CHECK(effects.obstacle.empty());
    }
    CHECK(effectsOf(ir::Module(readFile(test::dataPath("prints/small.ttgir")))).obstacle == "it prints");
}

} // namespace kdbg::instrument
