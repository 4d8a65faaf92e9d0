// The sessions were recorded on an H100. tests/data/profiles/README.md says how.

#include "core/base/files.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinRel;
using nlohmann::json;

std::string recordedProfile(const std::string& name) {
    return dataPath("profiles/" + name + ".kdbgsession.gz");
}

json profileAnswer(const std::string& name) {
    return runKdbg({"profile", "--json", recordedProfile(name)}).json();
}

json countsIn(const std::string& name) {
    return json::parse(readFile(dataPath("profiles/" + name + ".json")).view());
}

} // namespace

TEST_CASE("each cause of idle time is the first finding, at the line to blame") {
    const auto [name, kind, words] = GENERATE(table<std::string, std::string, std::string>({
        {"launch_bound", "launch_bound", "121 launches a step"},
        {"host_sync", "host_sync", "once a step to read one value"},
        {"mask_index", "host_sync", "indexing with a mask"},
        {"read_back", "pageable_copy", "32 MiB to pageable memory"},
        {"host_work", "host_work", "works on this line"},
        {"data_loader", "host_work", "num_workers"},
        {"garbage", "host_work", "collects garbage"},
        {"new_shapes", "host_work", "enable_cudnn_sdp(False)"},
        {"pageable_copy", "pageable_copy", "32 MiB from pageable memory"},
        {"small_copy", "pageable_copy", "4 B from pageable memory"},
        {"allocation", "allocation", "empty_cache"},
        {"dynamo", "compilation", "scale was compiled 7 times"},
        {"retuning", "compilation", "`count` varies"},
        {"recompile", "compilation", "rotary was compiled 13 times"},
        {"gloo", "host_work", "on rank 1"},
    }));
    INFO(name);
    const json first = profileAnswer(name)["findings"].at(0);
    CHECK(first["kind"] == kind);
    CHECK(first["severity"] == "warning");
    const Run run = runKdbg({"profile", "--check", recordedProfile(name)});
    CHECK(run.status == 1);
    CHECK_THAT(run.out, ContainsSubstring(words));
    const std::size_t quoted = run.out.find(" " + first["source"]["line"].dump() + " | ");
    REQUIRE(quoted != std::string::npos);
    CHECK_THAT(run.out.substr(quoted, run.out.find('\n', quoted) - quoted), ContainsSubstring("# FAULT"));
}

TEST_CASE("a program that keeps its GPU busy, or is too short to judge, has no finding") {
    const std::string name = GENERATE("healthy", "launch_bound_fixed", "host_sync_fixed", "data_loader_fixed",
                                      "pageable_copy_fixed", "allocation_fixed", "recompile_fixed");
    INFO(name);
    CHECK(profileAnswer(name)["findings"] == json::array());
}

TEST_CASE("JAX's recompilation names the argument") {
    const json first = profileAnswer("jax_shapes")["findings"].at(0);
    CHECK(first["evidence"]["builds"] == "8");
    CHECK(first["evidence"]["varies"] == "x");
}

TEST_CASE("plain capture shows a recompilation too") {
    const json answer = profileAnswer("recompile_captured");
    CHECK(answer["findings"].at(0)["evidence"]["builds"] == "13");
    CHECK(answer["findings"].at(0)["evidence"]["varies"] == "length");
    CHECK(answer["gpus"][0]["loops"].at(0)["steps"] == 13);
}

TEST_CASE("the rank that sleeps is the one that the other waits for") {
    const json answer = profileAnswer(GENERATE("gloo", "ddp"));
    CHECK(answer["straggler"] == 1);
    // It sleeps for 20 ms in each of 10 steady steps, on a machine that was busy.
    CHECK_THAT(answer["gpus"][0]["collective_ns"].get<double>() - answer["gpus"][1]["collective_ns"].get<double>(),
               WithinRel(200e6, 0.25));
}

TEST_CASE("library ops have the FLOPs that torch.utils.flop_counter gives") {
    const json ops = profileAnswer("library_ops")["ops"];
    const json counts = countsIn("library_ops");
    const auto flopsOf = [&](const std::string& name, bool isBackward) {
        // All attention is called from one line, and each of its kinds has an op of its own.
        const bool isAttention = counts[name]["forward"] == counts["flash"]["forward"] && !name.ends_with("mm");
        double flops = 0;
        for (const json& op : ops) {
            const std::string own = op["name"];
            const bool isProduct = own.ends_with("mm") || own.find("conv") != std::string::npos;
            const bool isIts = isAttention ? own.starts_with("aten::_" + name + "_attention")
                                           : isProduct && op["source"]["line"] == counts[name]["line"];
            flops +=
                isIts && op["backward"] == isBackward ? op["flops"].get<double>() * op["count"].get<double>() / 3 : 0;
        }
        return flops;
    };
    for (const bool isBackward : {false, true}) {
        const auto counted = [&](const char* name) {
            return counts[name][isBackward ? "backward" : "forward"].get<double>();
        };
        for (const char* name : {"mm", "addmm", "bmm", "mm_f32", "conv", "conv_transposed", "efficient", "cudnn"}) {
            CAPTURE(name, isBackward);
            CHECK_THAT(flopsOf(name, isBackward), WithinRel(counted(name), 1e-9));
        }
        // PyTorch also counts the half that a causal mask skips.
        CHECK_THAT(flopsOf("flash", isBackward), WithinRel(counted("flash") + counted("causal") / 2, 1e-3));
        // For the weight's gradient, PyTorch overlooks the groups.
        CHECK_THAT(flopsOf("conv_grouped", isBackward),
                   WithinRel(counts["conv_grouped"]["forward"].get<double>() * (isBackward ? 2 : 1), 1e-9));
    }
}

TEST_CASE("XLA's kernels have the FLOPs and bytes that XLA's cost analysis gives") {
    const json kernels = profileAnswer("jax")["kernels"];
    const auto kernelOf = [&](std::string_view op) {
        const auto found = std::ranges::find_if(kernels, [&](const json& each) {
            return each["op"].is_string() && each["op"].get<std::string>().starts_with(op);
        });
        REQUIRE(found != kernels.end());
        return *found;
    };
    const json costs = countsIn("jax");
    CHECK(kernelOf("triton_softmax")["flops"] == costs["normalise"]["flops"]);
    CHECK(kernelOf("triton_softmax")["bytes"] == costs["normalise"]["bytes accessed"]);
    // XLA gives no cost for a library's call. The one product of `train` that it does itself is nearly all that it
    // counts.
    CHECK_THAT(kernelOf("gemm_fusion")["flops"].get<double>(), WithinRel(costs["train"]["flops"].get<double>(), 0.002));
    CHECK(kernelOf("custom-call.3")["flops"] == 2.0 * 4096 * 2048 * 8192);
    CHECK(kernelOf("cudnn-conv")["flops"] == 2.0 * (8 * 62 * 62 * 128) * (3 * 3 * 64));
}

TEST_CASE("a profile is grouped by any key, in text, SQL and a flame graph") {
    const TemporaryDirectory folder;
    const std::string session = recordedProfile("host_sync");
    CHECK_THAT(runKdbg({"profile", session, "--by", "op,line", "--flame", folder / "flame.svg"}).out,
               ContainsSubstring("aten::mm bf16[4096,4096] bf16[4096,4096]"));
    CHECK_THAT(std::string(readFile(folder / "flame.svg").view()), ContainsSubstring("idle: synchronisation"));
    CHECK_THAT(runKdbg({"profile", session, "--by", "shape"}).err,
               ContainsSubstring("give op, module, line or kernel"));

    const auto ask = [&](const std::string& sql) {
        return runKdbg({"query", "--json", session, sql}).json()["rows"].at(0).at(0);
    };
    const json answer = profileAnswer("host_sync");
    // Three products in each of 53 steps, and in one before them.
    CHECK(ask("SELECT sum(count) FROM ops WHERE op = 'aten::mm'") == 3 * 54);
    CHECK(ask("SELECT count(*) FROM launches WHERE op = 'aten::mm'") == 3 * 54);
    CHECK(ask("SELECT count(*) FROM steps") == 53);
    CHECK(ask("SELECT count(*) FROM host_calls WHERE kind = 'sync' AND op = 'aten::_local_scalar_dense'") == 54);
    CHECK(ask("SELECT sum(duration_ns) FROM idle WHERE steady") ==
          answer["gpus"][0]["steady_ns"].get<std::int64_t>() - answer["gpus"][0]["busy_ns"].get<std::int64_t>());
}

TEST_CASE("a model's weights are read from memory, though each layer's would fit in L2") {
    const json ops = profileAnswer("llama_decode")["ops"];
    const auto layer = std::ranges::find_if(
        ops, [](const json& op) { return op["shapes"] == "bfloat16[1, 2048], bfloat16[2048, 5632]"; });
    REQUIRE(layer != ops.end());
    CHECK((*layer)["bound"] == "memory");
    CHECK_THAT((*layer)["limit_ns"].get<double>(), WithinRel(2048 * 5632 * 2 / 3350.0, 0.01));
}

TEST_CASE("Inductor's trials have their block sizes and its choice") {
    CHECK_THAT(runKdbg({"profile", "--trials", recordedProfile("inductor")}).out,
               ContainsSubstring("17.6 µs  1.00×  XBLOCK=64, R0_BLOCK=4, num_warps=8, num_stages=1  [chosen]"));
}

} // namespace kdbg::test
