// The hook under the oldest and the newest Triton and PyTorch that kdbg supports, and under the tests' own Triton.

#include "core/instrument/targets.h"
#include "core/replay/plan.h"
#include "core/tensor/cells.h"
#include "core/tensor/properties.h"
#include "tests/collectors/captured.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// `list` names a file of scripts/env.
RunOptions withFrameworks(const std::string& list) {
    RunOptions options = withStandIn();
    if (list == "python") {
        return options;
    }
    const std::string folder = installedEnvironment(list);
    options.environment["PYTHONPATH"] = folder;
    options.environment["PYTORCH_RUNTIME"] = folder + "/pytorch";
    return options;
}

ir::Module moduleOf(const session::Session& session, ir::Stage stage) {
    return ir::Module(session[session.documentOf(KernelId{}, stage).value()].content->readAll());
}

/// The op and the result that hold the variable, such as "tt.reduce#1", for each copy of it.
std::string holdersOf(const instrument::KernelIr& kernel, const std::string& variable) {
    Words holders;
    for (const instrument::Target& target : choose(kernel, choicesOf(kernel), variable).targets) {
        const ir::Value& value = kernel.ttgir[target.value];
        holders.emplace_back(kernel.ttgir.name(value.op));
        holders.back() += kernel.ttgir.results(value.op).size() > 1 ? fmt::format("#{}", value.index) : "";
    }
    return fmt::to_string(fmt::join(holders, " "));
}

std::vector<double> totalsOf(const Captured& captured) {
    std::vector<double> totals;
    for (const tensor::Tensor& total : captured.tensorsNamed("total")) {
        totals.push_back(tensor::Cells(total).value(0));
    }
    return totals;
}

} // namespace

TEST_CASE("Under the oldest and the newest Triton, a variable is watched by its name, and passes are recorded") {
    RunOptions environment = withFrameworks(GENERATE("oldest", "newest"));
    const TemporaryDirectory cache;
    environment.environment["TRITON_CACHE_DIR"] = cache.path();
    const Captured captured({"--watch=count_up:total", "--launches=1", "--passes=count_up"}, program({"watched.py"}),
                            environment);
    CHECK(captured.run.out == "804\n");
    CHECK(totalsOf(captured) == std::vector<double>{24, 49, 100});
    CHECK(captured.session.documentOf(KernelId{}, ir::Stage::PassLog));
    CHECK(captured.warnings().empty());
}

// tests/gpu compares what watches of these variables record with PyTorch's values.
TEST_CASE("Each variable is found in every IR of every Triton, whether or not the IR names it") {
    const std::string list = GENERATE("oldest", "python", "newest");
    CAPTURE(list);
    RunOptions environment = withFrameworks(list);
    const TemporaryDirectory cache;
    environment.environment["TRITON_CACHE_DIR"] = cache.path();
    const Captured captured({"--snapshot=named", "--passes=named"}, program({"compiled_by_any_triton.py", "named"}),
                            environment);
    CHECK(captured.warnings().empty());
    const session::Session& session = captured.session;
    const ir::Module frontend = moduleOf(session, ir::Stage::Frontend);
    const ir::Module ttir = moduleOf(session, ir::Stage::Ttir);
    const ir::Module ttgir = moduleOf(session, ir::Stage::Ttgir);

    for (const ir::Module* module : {&ttir, &ttgir}) {
        const instrument::KernelIr kernel{*module, &frontend, &session.sources};
        const std::map<std::string, std::string> expected{{"first", "arith.addi"},
                                                          {"second", "arith.muli"},
                                                          {"whole", "arith.addf"},
                                                          {"half", "arith.mulf"},
                                                          {"top", "tt.reduce#0"},
                                                          {"where", "tt.reduce#1"},
                                                          {"raised", "arith.addf"},
                                                          {"scaled", "arith.mulf"},
                                                          {"both", "arith.select"},
                                                          {"chain", "arith.addf"},
                                                          {"same", "arith.addf"},
                                                          {"largest", "scf.for#1"},
                                                          {"summed", "scf.for#0"},
                                                          {"even", "tt.split#0"},
                                                          {"odd", "tt.split#1"},
                                                          {"picked", "scf.if"},
                                                          {"stepped", "arith.addf arith.addf"}};
        for (const auto& [variable, holders] : expected) {
            CAPTURE(variable);
            CHECK(holdersOf(kernel, variable) == holders);
        }
        const bool isPipelined = module->text().find("tt.unsplat") != std::string_view::npos;
        CHECK(isPipelined == (module == &ttgir && list != "oldest"));
        CHECK(holdersOf(kernel, "scale") == (isPipelined ? "tt.unsplat" : "tt.load"));
        CHECK_THROWS_WITH(holdersOf(kernel, "unused"), ContainsSubstring("removed"));
    }
    const instrument::KernelIr first{frontend, &frontend, &session.sources};
    CHECK(holdersOf(first, "half") == "tt.call#1");
    CHECK(holdersOf(first, "unused") == "arith.addf");
    CHECK(holdersOf(first, "stepped") == "arith.addf arith.addf");

    const instrument::KernelIr alone{ttgir, nullptr, &session.sources};
    CHECK(holdersOf(alone, "where") == "tt.reduce#1");
    CHECK(holdersOf(alone, "both") == "arith.select");
    CHECK_THROWS_WITH(holdersOf(alone, "half"), ContainsSubstring(".source"));
}

TEST_CASE("The examples' kernels compile with the oldest and the newest Triton, and their windows can be watched") {
    const Captured captured({"--snapshot=attention"}, program({"compiled_by_any_triton.py", "examples"}),
                            withFrameworks(GENERATE("oldest", "newest")));
    CHECK(captured.session.launches.size() == 5);
    const nlohmann::json listed = runKdbg({"ir", captured.path, "--launch=4", "--watchable", "--json"}).json();
    const nlohmann::json& choices = listed.at("watchable");
    const auto keys = std::ranges::find(choices, "keys", [](const nlohmann::json& it) { return it.at("value"); });
    REQUIRE(keys != choices.end());
    CHECK(keys->at("kind") == "window");
}

TEST_CASE("The arguments after a descriptor keep their positions, and replay gets all of the descriptor's fields") {
    const auto [list, arch] =
        GENERATE(table<std::string, std::string>({{"python", "80"}, {"newest", "80"}, {"newest", "90"}}));
    CAPTURE(list, arch);
    const Captured captured({"--snapshot=copy_tile"}, program({"compiled_by_any_triton.py", "descriptor=" + arch}),
                            withFrameworks(list));
    const replay::Job job = replay::planLaunch(captured.session, LaunchId{});
    std::vector<std::uint64_t> scalars;
    for (const replay::Argument& argument : std::span(job.arguments).subspan(1)) {
        scalars.push_back(argument.bits.value_or(argument.before ? 777 : 999));
    }
    // As Triton's launcher passes them. 777 stands for the tensor `out`.
    std::vector<std::uint64_t> expected{24, 32, 32, 1, 777, std::bit_cast<std::uint32_t>(0.5F)};
    if (arch == "80") {
        expected.insert(expected.begin(), list == "newest" ? 2 : 1, 1);
        expected.insert(expected.begin(), {24, 32, 32, 1});
    }
    CHECK(scalars == expected);
    CHECK(tensor::propertyOf(job.arguments[0].before.value(), "descriptor") ==
          (list == "newest" ? R"({"round_f32_to_tf32": true})" : ""));
}

TEST_CASE("Replay compiles with every recorded option and variable, and names those that it cannot give") {
    const std::string list = GENERATE("oldest", "newest");
    const std::string more = R"({"sched4reg": true, "LLVM_PASS_PLUGIN_PATH": "x", "extern_libs": [["mine", "/x.bc"]]})";
    const Run replayed = run(program({"replayed_options.py", more}), withFrameworks(list));
    CAPTURE(list, replayed.err);
    CHECK(replayed.json().at("lacking").empty());
    Words expected{"LLVM_PASS_PLUGIN_PATH=x", "the library mine", "sched4reg=True"};
    expected.resize(list == "oldest" ? 3 : 2);
    CHECK(replayed.json().at("left_out") == expected);
}

TEST_CASE("Every launch of a kernel of torch.compile's is watched, and the next owner of its handle is not") {
    const auto [list, scene] = GENERATE(table<std::string, std::string>(
        {{"oldest", "one device"}, {"newest", "one device"}, {"newest", "any device"}}));
    CAPTURE(list, scene);
    const Captured captured({"--watch=count_up:total"}, program({"inductor.py", scene}), withFrameworks(list));
    // Only the kernel that is not watched gets the launcher in C++.
    CHECK(captured.run.out == (list == "newest" ? "fast O\n804 7\n" : "804 7\n"));
    CHECK(totalsOf(captured) == std::vector<double>{2, 5, 12, 24, 49, 100, 200, 401, 804});
    CHECK(captured.warnings().empty());
}

} // namespace kdbg::test
