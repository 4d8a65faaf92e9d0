#include "collectors/spool/fields.h"
#include "collectors/spool/host_format.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/import/chrome_trace.h"
#include "core/import/host/site_maker.h"
#include "core/import/host/spool_host.h"
#include "core/import/inputs.h"
#include "core/session/operand_text.h"
#include "core/session/session_file.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <set>

namespace kdbg::importer {
namespace {

using session::CodeOwner;
using session::HostWork;

const session::Site& siteOfLaunch(const session::Session& session, const timeline::Launch& launch) {
    return (*session.host)[session.launches.setupOf(launch).site.value()];
}

std::string lineOf(const HostWork& host, std::optional<session::FrameId> frame) {
    const SourcePlace place = host.placeOf(frame).value();
    return fmt::format("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
}

} // namespace

TEST_CASE("a trace's launches get the ops and forward ops to which torch.profiler itself links them") {
    const std::filesystem::path path = test::dataPath("traces/llama_training.json.gz");
    const session::Session session = readTrace(path).value();
    const HostWork& host = *session.host;

    // kdbg goes by the nesting of times. The profiler's own ids are the other witness.
    const auto trace = test::run({"gzip", "-dc", path.string()}).json();
    std::map<std::int64_t, const nlohmann::json*> ops;
    std::map<std::uint32_t, std::int64_t> opOfCorrelation;
    for (const nlohmann::json& event : trace["traceEvents"]) {
        const std::string category = event.value("cat", "");
        if (category == "cpu_op") {
            ops[event["args"]["External id"]] = &event;
        } else if (category == "kernel" || category == "gpu_memcpy" || category == "gpu_memset") {
            opOfCorrelation[event["args"]["correlation"]] = event["args"]["External id"];
        }
    }
    REQUIRE(session.launches.size() == 648);
    std::map<std::string, std::set<std::string>> matmulsOfModule;
    for (const timeline::Launch& launch : session.launches.all()) {
        const session::Site& site = siteOfLaunch(session, launch);
        const session::HostOp& op = host[site.op.value()];
        const nlohmann::json& expected = *ops.at(opOfCorrelation.at(launch.correlation));
        REQUIRE(op.name == expected["name"].get<std::string>());
        REQUIRE(op.inputs.size() == expected["args"]["Input Dims"].size());
        if (op.inputs[0].kind == session::OperandKind::Tensor) {
            REQUIRE(op.inputs[0].shape == expected["args"]["Input Dims"][0].get<std::vector<std::int64_t>>());
        }
        REQUIRE(host[site.source.value()].file == "llama.py");
        if (op.name == "aten::mm") {
            matmulsOfModule[host[site.module.value()].path].insert(
                fmt::format("{} {}", site.isBackward ? "backward" : "forward", shapesOf(op)));
        }
    }
    // Two layers of seven, and the head, which takes 2,048 tokens from 1,024 features to 8,192 words.
    CHECK(matmulsOfModule.size() == 15);
    CHECK(matmulsOfModule["LlamaForCausalLM_0.Linear_14"] ==
          std::set<std::string>{"forward bfloat16[2048, 1024], bfloat16[1024, 8192]",
                                "backward bfloat16[8192, 2048], bfloat16[2048, 1024]",
                                "backward bfloat16[2048, 8192], bfloat16[8192, 1024]"});
    CHECK(std::ranges::count_if(host.calls, [&](const session::HostCall& call) {
              return host[call.function].kind == session::HostCallKind::PageableCopy;
          }) == 2);
}

TEST_CASE("a trace says where Python was during a pause, and takes odd arguments as unknown") {
    const session::Session session = readTrace(Bytes(std::string(R"json({"schemaVersion": 1, "traceEvents": [
{"ph": "X", "cat": "python_function", "name": "a (1)/train.py(3): main", "pid": 9, "tid": 9, "ts": 0, "dur": 9000},
{"ph": "X", "cat": "python_function", "name": "a (1)/data.py(7): load", "pid": 9, "tid": 9, "ts": 10, "dur": 8000},
{"ph": "X", "cat": "python_function", "name": "<built-in function sleep>", "pid": 9, "tid": 9, "ts": 20, "dur": 7900},
{"ph": "X", "cat": "cpu_op", "name": "odd", "pid": 9, "tid": 9, "ts": 8020, "dur": 50, "args": {
 "Input type": ["float", "ScalarList", "Scalar", "Scalar", "TensorList", "", "c10::BFloat16"],
 "Input Dims": [["s0"], [], [], [], [[2], [3, 4]], [], [5]], "Input Strides": [[1]],
 "Concrete Inputs": ["", "[1, -1]", "0.001", "True", "", "", ""]}},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 9, "ts": 8030, "dur": 5,
 "args": {"correlation": 4}},
{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 8040, "dur": 1,
 "args": {"correlation": 4, "device": 0, "stream": 7}}]})json")),
                                               "t.json")
                                         .value();
    const HostWork& host = *session.host;
    const session::Site& site = siteOfLaunch(session, session.launches.all().front());
    CHECK(session::textOfOperands(host[site.op.value()].inputs) == "?;(;=1;=-1;);=;=True;(;[2];[3,4];);-;bfloat16[5]");
    CHECK(host.placeOf(site.source) == SourcePlace{"a (1)/train.py", 3});
    std::int64_t loading = 0;
    for (const session::HostSample& sample : host.samples) {
        loading += lineOf(host, host[sample.site].source) == "data.py:7" ? sample.duration : 0;
    }
    CHECK(std::abs(loading - 8'000'000) < 250'000);
}

TEST_CASE("in a trace, the kernels of a graph are ops of their own, and not the one that replayed it") {
    const session::Session session = readTrace(Bytes(std::string(R"json({"schemaVersion": 1, "traceEvents": [
{"ph": "X", "cat": "cpu_op", "name": "Torch-Compiled Region", "pid": 9, "tid": 9, "ts": 1, "dur": 50},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaGraphLaunch", "pid": 9, "tid": 9, "ts": 3, "dur": 5,
 "args": {"correlation": 4}},
{"ph": "X", "cat": "kernel", "name": "a", "pid": 0, "tid": 7, "ts": 8, "dur": 1, "args": {"correlation": 4, "device": 0}},
{"ph": "X", "cat": "kernel", "name": "b", "pid": 0, "tid": 7, "ts": 9, "dur": 1, "args": {"correlation": 4, "device": 0}}
]})json")),
                                               "t.json")
                                         .value();
    const HostWork& host = *session.host;
    const session::HostOp& op = host[siteOfLaunch(session, session.launches.all().back()).op.value()];
    CHECK(op.name == "b");
    CHECK(host[op.caller.value()].name == "Torch-Compiled Region");
}

TEST_CASE("XLA's launches get their instruction and line, even where instructions share a kernel") {
    const session::Session session =
        open(std::vector{test::dataPath("xla/libraries/run.kdbgsession"), test::dataPath("xla/libraries/dump")}, {});
    const HostWork& host = *session.host;
    std::vector<LaunchId> order = timeline::LaunchOrder(session.launches).all();
    std::erase_if(order, [&](LaunchId id) { return session.launches[id].has(timeline::AutotuneTrial); });
    std::vector<std::string> lines;
    for (std::size_t number = 1; number <= 8; ++number) {
        const session::Site& site = siteOfLaunch(session, session.launches[order.at(number)]);
        const session::HostOp& op = host[site.op.value()];
        lines.push_back(op.properties.at("opcode") + ' ' + lineOf(host, site.source));
        if (number == 1) {
            CHECK(shapesOf(op) == "bfloat16[512, 512], bfloat16[512, 512]");
        }
    }
    // Each line of net() is a matmul and a tanh, and the last has a sum too. Then comes one().
    CHECK(lines == std::vector<std::string>{"custom-call lib.py:6", "fusion lib.py:6", "custom-call lib.py:7",
                                            "fusion lib.py:7", "custom-call lib.py:8", "fusion lib.py:8",
                                            "fusion lib.py:8", "custom-call lib.py:11"});
}

TEST_CASE("a damaged record of the host's work is refused, or leaves a session that can be saved and opened") {
    using enum spool::RecordType;
    using spool::OperandTag;
    const auto bytes = [](const auto& value) { return std::string(spool::bytesOf(value)); };
    const std::array inputs{operandWord(OperandTag::List, 1), operandWord(OperandTag::Tensor, 1, 6), 4UL, 1UL};
    spool::FieldWriter event;
    event.add("start", 5)
        .add("end", 9)
        .add("thread", 1)
        .add("origin", 1)
        .add("kind", "compilation")
        .add("compiler", "xla");
    const std::vector<std::pair<spool::RecordType, std::string>> sound = {
        {HostFrame, spool::FieldWriter().add("file", "a.py").add("line", 3).add("function", "f").bytes()},
        {HostStack, bytes(spool::HostStack{1, 0})},
        {HostModule, spool::FieldWriter().add("path", "Net").add("type", "Net").bytes()},
        {HostOp, bytes(spool::HostOpHeader{0, 8, 0}) + "aten::mm" + bytes(inputs)},
        {HostOrigin, bytes(spool::HostOrigin{1, 0, {1, 1}, {1, 0}})},
        {HostFunction, "cuLaunchKernel"},
        {HostCall, std::string(spool::HostCallCoder().pack({10, 20, 1, 1, 7, 1}))},
        {HostNode, bytes(spool::HostNode{1, 0, 1})},
        {HostSample, bytes(spool::HostSample{30, 40, 7, 1})},
        {HostEvent, event.bytes()},
    };
    const TemporaryDirectory folder;
    std::mt19937 random(4);
    std::size_t refused = 0;
    for (int round = 0; round < 60; ++round) {
        auto records = sound;
        std::string& victim = records[random() % records.size()].second;
        victim[random() % victim.size()] = static_cast<char>(random());
        session::Session session;
        const ProcessId process = session.add(session::Process{"host", 1});
        host::SpoolHostWork work;
        try {
            for (const auto& [type, payload] : round == 0 ? sound : records) {
                work.take(process, type, payload);
            }
        } catch (const std::runtime_error&) {
            REQUIRE(round != 0);
            ++refused;
        }
        work.finish(session);
        session::save(session, folder / "s", {}, {.isForced = true});
        REQUIRE(*session::open(folder / "s").host == *session.host);
    }
    CHECK(refused > 10);
}

TEST_CASE("a path tells whose code it is") {
    const auto [file, owner] = GENERATE(table<std::string, CodeOwner>({
        {"/home/a/torch/train.py", CodeOwner::User},
        {"/home/a/my-packages/train.py", CodeOwner::User},
        {"/home/a/bin/train.py", CodeOwner::User},
        {"models/net.py", CodeOwner::User},
        {"<stdin>", CodeOwner::User},
        {"/v/lib/python3.12/site-packages/transformers/a.py", CodeOwner::Library},
        {"/usr/lib/python3/dist-packages/torchvision/a.py", CodeOwner::Library},
        {"transformers/a.py", CodeOwner::Library},
        {"/v/bin/pytest", CodeOwner::Library},
        {"/v/lib/python3.12/site-packages/torch/nn/a.py", CodeOwner::Framework},
        {"/src/pytorch/torch/nn/a.py", CodeOwner::Framework},
        {"/usr/lib/python3.10/runpy.py", CodeOwner::Framework},
        {"<frozen runpy>", CodeOwner::Framework},
        {"threading.py", CodeOwner::Framework},
        {"<string>", CodeOwner::Generated},
        {"/cache/ab/cab" + std::string(49, 'x') + ".py", CodeOwner::Generated},
    }));
    host::CodeOwners owners;
    owners.addFramework("/src/pytorch/torch");
    session::HostWorkBuilder builder;
    const auto stack = owners.push(builder, owners.push(builder, {}, {"main.py", 1}), {file, 2});
    INFO(file);
    CHECK(builder.work()[builder.work()[stack.value()].frame].owner == owner);
}

TEST_CASE("a call in Inductor's code gets the model's lines from the comments before it") {
    const std::string generated = "/cache/ab/cab" + std::string(49, 'x') + ".py";
    host::SiteMaker maker;
    maker.sources[generated] = "def call(args):\n"
                               "    # kdbg kernel\t0\n"
                               "    # kdbg stack\ta\t\t12\tforward\t/m/net.py\n"
                               "    # kdbg stack\tb\ta\t6\tforward\t/m/block.py\n"
                               "    # kdbg op\taten.sin\tb\tBlock\tself.blocks.0\n"
                               "    # kdbg op\taten.view\ta\t\t\n"
                               "    triton_poi_fused_sin_0.run(x)\n"
                               "    return (x, )\n"
                               "def other(args):\n"
                               "    x.copy_(y)\n";
    const auto siteAt = [&](std::uint32_t line) {
        const auto outer = maker.owners.push(maker.builder, {}, {"/m/train.py", 40});
        const auto stack = maker.owners.push(maker.builder, outer, {generated, line});
        const auto module = maker.builder.intern(session::TorchModule{"Net", "Net"});
        return maker.builder.work()[maker.siteOf({.place = {stack, module}}, true)];
    };
    const HostWork& host = maker.builder.work();
    const session::Site fused = siteAt(7);
    CHECK(lineOf(host, fused.source) == "block.py:6");
    CHECK(host[fused.module.value()] == session::TorchModule{"Net.blocks.0", "Block"});
    REQUIRE(host[fused.fusion.value()].size() == 2);
    CHECK(lineOf(host, host.sourceOf(host[*fused.fusion][1].stack)) == "net.py:12");

    const session::Site outside = siteAt(10);
    CHECK_FALSE(outside.fusion);
    CHECK(lineOf(host, outside.source) == "train.py:40");
}

} // namespace kdbg::importer
