#include "core/base/text.h"
#include "core/session/host_work.h"
#include "core/session/operand_text.h"
#include "core/session/session_file.h"
#include "tests/collectors/captured.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <ranges>

namespace kdbg::test {
namespace {

using session::HostCallKind;

/// A run of the real `kdbg profile` on the stand-in driver.
struct Profiled {
    explicit Profiled(Words command, std::size_t warnings = 0, const RunOptions& options = withStandIn()) {
        script = command[1];
        command.insert(command.begin(), {"profile", "-o", (folder / "s").string(), "--"});
        run = runKdbg(command, options);
        INFO(run.err);
        REQUIRE(run.status == 0);
        session = session::open(folder / "s");
        REQUIRE(session.host);
        CHECK(session.warnings().size() == warnings);
    }

    const session::HostWork& host() const { return *session.host; }

    const session::Site& siteOfGrid(std::uint32_t blocks) const {
        const auto launches = session.launches.all();
        const auto found = std::ranges::find(launches, Dim3{blocks, 1, 1},
                                             [&](const auto& launch) { return session.launches.setupOf(launch).grid; });
        REQUIRE(found != launches.end());
        return host()[session.launches.setupOf(*found).site.value()];
    }

    /// What follows the last "# " on the site's line of the program.
    std::string commentAt(const session::Site& site) const {
        const std::optional<SourcePlace> place = host().placeOf(site.source);
        if (!place || place->file != script) {
            return {};
        }
        const std::string text = textOf(session.sources.at(script));
        std::string_view rest = text;
        std::string_view line;
        for (std::uint32_t number = 0; number < place->line; ++number) {
            line = takeLine(rest);
        }
        return line.find("# ") == std::string_view::npos ? "" : std::string(line.substr(line.rfind("# ") + 2));
    }

    Words commentsOfCalls(HostCallKind kind) const {
        Words comments;
        for (const session::HostCall& call : host().calls) {
            if (host()[call.function].kind == kind) {
                comments.push_back(commentAt(host()[call.site]));
            }
        }
        return comments;
    }

    /// Compares each launch's stack with the one that the program printed, and returns how many there were.
    std::size_t checkStacks() const {
        std::size_t count = 0;
        for (std::string_view rest = run.out; rest.starts_with('['); ++count) {
            const auto printed = nlohmann::json::parse(takeLine(rest));
            Words frames;
            for (const session::FrameId frame : host().framesOf(siteOfGrid(printed[0]).stack)) {
                frames.push_back(fmt::format("{}:{}", host()[frame].file, host()[frame].line));
            }
            CHECK(frames == printed[1].get<Words>());
        }
        return count;
    }

    TemporaryDirectory folder;
    std::string script;
    Run run;
    session::Session session;
};

/// Those that $KDBG_TORCH_PYTHONS lists, separated by colons.
Words pythonsWithTorch() {
    const char* list = std::getenv("KDBG_TORCH_PYTHONS");
    Words pythons;
    for (const auto path : std::views::split(std::string_view(list ? list : ""), ':')) {
        pythons.emplace_back(path.begin(), path.end());
    }
    return pythons;
}

Words hostProgram(const std::string& interpreter, const std::string& scene) {
    Words command = program({"host.py", scene});
    command[0] = interpreter;
    return command;
}

} // namespace

TEST_CASE("a launch has the stack that Python itself reports") {
    Words pythons = pythonsWithTorch();
    pythons.push_back(python().string());
    const std::string interpreter = GENERATE_COPY(from_range(pythons));
    INFO(interpreter);
    const Profiled profiled(hostProgram(interpreter, "stacks"));
    CHECK(profiled.checkStacks() == 129);
    // The first launch, and one that asyncio ran.
    for (const std::uint32_t grid : {1U, 3U}) {
        const session::Site& site = profiled.siteOfGrid(grid);
        CHECK(profiled.host()[site.source.value()].function == "launch");
        CHECK(profiled.host()[site.op.value()].name == "work");
    }
    CHECK(profiled.host().threads.size() == 4);
}

TEST_CASE("a node of a graph has the stack of its capture, and the replay has its own") {
    const Profiled profiled(program({"host.py", "graph"}));
    CHECK(profiled.checkStacks() == 2);
    CHECK(profiled.siteOfGrid(2).isCaptured);
    CHECK(profiled.commentsOfCalls(HostCallKind::GraphLaunch) == Words{"replay"});
}

TEST_CASE("each call that keeps the GPU waiting has its line, and so has a pause in Python") {
    const Profiled profiled(program({"host.py", "pauses"}));
    CHECK(profiled.commentsOfCalls(HostCallKind::Allocate) == Words{"allocate"});
    CHECK(profiled.commentsOfCalls(HostCallKind::PageableCopy) == Words{"pageable"});
    CHECK(profiled.commentsOfCalls(HostCallKind::Copy) == Words{"on the device"});
    CHECK(profiled.commentsOfCalls(HostCallKind::Sync) == Words{"wait"});
    CHECK(profiled.commentsOfCalls(HostCallKind::Load).size() == 1);
    CHECK(std::ranges::count(profiled.commentsOfCalls(HostCallKind::GarbageCollection), "collect") == 1);

    const session::HostWork& host = profiled.host();
    const std::vector<std::uint32_t> calls = issuingCalls(host, profiled.session.launches);
    REQUIRE(calls.size() == 5);
    // Each pause lies between two of the three kernels.
    for (const auto& [comment, before] : {std::pair("sleep", 2U), std::pair("keeps the GIL", 3U)}) {
        const auto sample =
            std::ranges::find(host.samples, comment, [&](const auto& it) { return profiled.commentAt(host[it.site]); });
        REQUIRE(sample != host.samples.end());
        CHECK(sample->start >= host.calls.at(calls[before]).end());
        CHECK(sample->end() <= host.calls.at(calls[before + 1]).start);
    }
}

TEST_CASE("plain capture records nothing of the host") {
    CHECK_FALSE(Captured({}, program({"host.py", "graph"})).session.host);
}

TEST_CASE("Triton's compilations say what they were specialised on, and its autotuner what it tried") {
    const Profiled profiled(program({"triton_kernels.py", "snapshots"}), 1); // It also saves a list of words.
    const session::HostWork& host = profiled.host();
    REQUIRE(host.tunings.size() == 1);
    REQUIRE(host.compilations.size() == host.tunings[0].trials.size());
    CHECK(std::ranges::count(host.tunings[0].trials, true, &session::TuningTrial::isChosen) == 1);
    for (std::size_t index = 0; index < host.compilations.size(); ++index) {
        const session::Compilation& compilation = host.compilations[index];
        const auto valueOf = [&](std::string_view name) {
            const auto found = std::ranges::find(compilation.specialisations, name, &session::Specialisation::name);
            REQUIRE(found != compilation.specialisations.end());
            return *found;
        };
        CHECK(compilation.name == "combine");
        CHECK(compilation.definition.value().file == profiled.script);
        CHECK(valueOf("x") == session::Specialisation{"x", "*fp16, divisible by 16", false});
        CHECK(valueOf("count") == session::Specialisation{"count", "i32", false});
        CHECK(valueOf("BLOCK").isConstant);
        CHECK(host.tunings[0].trials[index].config.starts_with("BLOCK=" + valueOf("BLOCK").value + ','));
        CHECK(host.tunings[0].trials[index].timeNs == 1'000'000);
    }
    const timeline::Launch& last = profiled.session.launches.all().back();
    CHECK(host[host[profiled.session.launches.setupOf(last).site.value()].op.value()].kind ==
          session::HostOpKind::Triton);
}

TEST_CASE("a launch has its PyTorch op, shapes and module, and in the backward pass its forward line") {
    if (pythonsWithTorch().empty()) {
        SKIP("KDBG_TORCH_PYTHONS lists no Python that has PyTorch");
    }
    const std::string interpreter = GENERATE(from_range(pythonsWithTorch()));
    INFO(interpreter);
    const Profiled profiled(hostProgram(interpreter, "torch_ops"));
    const session::HostWork& host = profiled.host();
    const auto describe = [&](std::uint32_t grid) {
        const session::Site& site = profiled.siteOfGrid(grid);
        const session::HostOp& op = host[site.op.value()];
        return fmt::format("{} {} in {} of {}{}", op.name, session::textOfOperands(op.inputs),
                           host[op.caller.value()].name, host[site.module.value()].path,
                           site.isFollowUp ? ", again" : "");
    };
    CHECK(describe(1) == "aten::mm bfloat16[6,8]8,1;bfloat16[8,16]1,8 in aten::matmul of Sequential.0.up");
    CHECK(describe(2) == describe(1) + ", again");
    CHECK(describe(3) == "aten::mm bfloat16[16,6]0,0;bfloat16[6,8]8,1 in MmBackward0 of Sequential.0.up");
    CHECK(profiled.siteOfGrid(3).isBackward);
    CHECK(profiled.commentAt(profiled.siteOfGrid(3)) == "forward");
    CHECK(describe(5) == "aten::mm bfloat16[5,8]8,1;bfloat16[8,16]1,8 in aten::matmul of Block.up");
}

TEST_CASE("compiled code has the model's lines, also from Inductor's cache, and after the lines have moved") {
    if (pythonsWithTorch().empty()) {
        SKIP("KDBG_TORCH_PYTHONS lists no Python that has PyTorch");
    }
    const std::string interpreter = GENERATE(from_range(pythonsWithTorch()));
    const TemporaryDirectory folder;
    RunOptions options = withStandIn();
    options.environment["TORCHINDUCTOR_CACHE_DIR"] = (folder / "cache").string();
    options.environment["TORCHINDUCTOR_COMPILE_THREADS"] = "1";
    const Bytes text = readFile(program({"host.py"})[1]);
    for (const std::string_view above : {"", "", "\n\n\n"}) {
        INFO(interpreter << " with " << above.size() << " lines above");
        writeFile(folder / "host.py", std::string(above).append(text.view()));
        const Profiled profiled({interpreter, (folder / "host.py").string(), "torch_compiled"}, 0, options);
        const session::HostWork& host = profiled.host();
        Words seen;
        for (const timeline::Launch& launch : profiled.session.launches.all()) {
            const session::Site& site = host[profiled.session.launches.setupOf(launch).site.value()];
            const session::Fusion& fusion = host[site.fusion.value()];
            const auto matmul = std::ranges::find(fusion, "aten.mm", &session::FusedOp::name);
            REQUIRE(matmul != fusion.end());
            seen.push_back(profiled.commentAt({.source = host.sourceOf(matmul->stack)}) + " in " +
                           host[site.module.value()].path + (site.isBackward ? ", backward" : ""));
        }
        CHECK(seen == Words{"first in Net.layers.0", "second in Net.layers.1", "second in Net.layers.1, backward",
                            "second in Net.layers.1, backward", "first in Net.layers.0, backward"});
    }
}

} // namespace kdbg::test
