#include "core/base/error.h"
#include "core/base/files.h"
#include "core/session/clocks.h"
#include "core/session/database.h"
#include "core/session/host_builder.h"
#include "core/session/operand_text.h"
#include "core/session/session_file.h"
#include "tests/support/made_up_session.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <random>

namespace kdbg::session {
namespace {

Operand randomOperand(std::mt19937& random, int depth) {
    Operand operand{.kind = static_cast<OperandKind>(random() % (depth < 2 ? 5 : 4))};
    for (auto count = random() % 3; count > 0; --count) {
        if (operand.kind == OperandKind::Tensor) {
            operand.type = "float8_e4m3fn";
            operand.shape.push_back(static_cast<std::int64_t>(random()) << 20);
            operand.strides.push_back(-static_cast<std::int64_t>(random() % 9));
        } else if (operand.kind == OperandKind::Scalar) {
            operand.value += "-)("[random() % 3];
        } else if (operand.kind == OperandKind::List) {
            operand.items.push_back(randomOperand(random, depth + 1));
        }
    }
    return operand;
}

/// Every field is set, and every other launch has a site whose line is in `file`.
Session sessionWithHostWork(const std::string& file) {
    Session session = test::madeUpSession(1, 20);
    HostWorkBuilder builder;
    const StackId outer = builder.push({}, {file, 3, "main", CodeOwner::User});
    const StackId inner = builder.push(outer, {"lib'.py", 9, "f", CodeOwner::Library});
    const HostOpId node = builder.intern(HostOp{.kind = HostOpKind::Autograd, .name = "MmBackward0"});
    const HostOpId op =
        builder.intern(HostOp{HostOpKind::Hlo, "dot", {{OperandKind::Tensor, "int8", {2}, {1}}}, node, {{"a", "b"}}});
    const ModuleId module = builder.intern(TorchModule{"Net.up", "Linear"});
    const FusionId fusion = builder.intern(Fusion{{"aten.sin", inner, module}, {"aten.cos"}});
    const SiteId site = builder.intern(builder.located({op, inner, module, {}, {}, fusion, true, true, true}));
    const HostThreadId thread = builder.intern(HostThread{ProcessId{0}, 77});
    const HostFunctionId wait = builder.intern(HostFunction{"cuCtxSynchronize", HostCallKind::Sync});
    builder.add(HostCall{500, 5, wait, thread, site, 2});
    builder.add(HostCall{100, 7, wait, thread, builder.intern(Site()), 1});
    builder.add(HostSample{200, 50, thread, site});
    builder.add(
        Compilation{Compiler::Xla, "f", 300, 9, thread, site, SourcePlace{file, 1}, {{"n", "7", true}}, "why", true});
    builder.add(Tuning{Compiler::Inductor, "k", 400, 8, thread, site, {{"m", "1"}}, {{"X=1", 5, true}, {"X=2"}}});
    assignSites(
        session.launches, [count = 0U](const timeline::Launch&) mutable { return count++ % 2; },
        [&](std::uint32_t isOdd, const timeline::Setup&) { return isOdd ? std::optional(site) : std::nullopt; });
    session.host = builder.finish();
    return session;
}

} // namespace

TEST_CASE("an op's arguments come back from their text") {
    std::mt19937 random(8);
    for (int round = 0; round < 300; ++round) {
        std::vector<Operand> operands(random() % 5);
        std::ranges::generate(operands, [&] { return randomOperand(random, 0); });
        INFO(textOfOperands(operands));
        REQUIRE(operandsIn(textOfOperands(operands)) == operands);
    }
    for (const char* malformed : {"(", ")", "f[1", "f[x]", "f", "(;(;(;(;(;(;(;(;(;);););););););););)"}) {
        CHECK_FALSE(operandsIn(malformed));
    }
}

TEST_CASE("the host's work is saved and opened whole") {
    const TemporaryDirectory folder;
    const Session saved = sessionWithHostWork("a.py");
    save(saved, folder / "s");
    const Session opened = open(folder / "s");
    CHECK(*opened.host == *saved.host);
    CHECK(opened.launches.setups() == saved.launches.setups());
    CHECK(opened.host->calls.front().start == 100);
}

TEST_CASE("host work that contradicts itself is refused") {
    const TemporaryDirectory folder;
    save(sessionWithHostWork("a.py"), folder / "s");
    const char* edit = GENERATE("UPDATE host_stack SET caller = id", "UPDATE host_op SET caller = 1",
                                "UPDATE host_op SET inputs = '('", "DELETE FROM host_function",
                                "UPDATE setup_site SET site = 2", "UPDATE host_thread SET process = 9",
                                "UPDATE host_sample SET duration = -1", "UPDATE compilation SET compiler = 'gcc'",
                                "UPDATE tuning_trial SET tuning = 1", "DROP TABLE host_frame");
    Database::forWriting(folder / "s", "s").execute(edit);
    INFO(edit);
    CHECK_THROWS_WITH(open(folder / "s"), Catch::Matchers::ContainsSubstring("the session is damaged: "));
}

TEST_CASE("merged launches keep their lines, and calls move with their host's clock") {
    Session into = sessionWithHostWork("a.py");
    Session from = sessionWithHostWork("b.py");
    into.processes[0].host = "first";
    into.processes[0].properties[std::string(kClockOffset)] = "1000";
    from.processes[0].host = "second";
    from.processes[0].properties[std::string(kClockOffset)] = "1150";
    const std::size_t processes = into.processes.size();
    merge(into, from);

    const HostWork& host = *into.host;
    const auto fileOf = [&](std::uint32_t launch) {
        return host.placeOf(host[into.launches.setupOf(LaunchId{launch}).site.value()].source).value().file;
    };
    CHECK(fileOf(1) == "a.py");
    CHECK(fileOf(21) == "b.py");
    CHECK(host.frames.size() == 3);
    REQUIRE(host.calls.size() == 4);
    CHECK(host.calls[1].start == 250);
    CHECK(indexOf(host[host.calls[1].thread].process) == processes);
    CHECK(host.compilations.at(1).start == 450);
}

} // namespace kdbg::session
