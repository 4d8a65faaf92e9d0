#include "core/base/files.h"
#include "core/session/calls.h"
#include "core/session/database.h"
#include "core/session/redaction.h"
#include "core/session/session_file.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::session {
namespace {

/// Every field is set in one of its calls, and absent in the other.
Session sessionWithCalls() {
    Session session;
    const KernelId kernel = session.add(Kernel{"scale"});
    const timeline::TrackId track = session.launches.intern(timeline::Track{session.add(Process{"host", 1})});
    for (const CallId call : {CallId{1}, CallId{0}}) {
        session.launches.add({.setup = session.launches.intern({.kernel = kernel, .call = call}), .track = track});
    }
    const Argument out{.name = "o'ut",
                       .position = 2,
                       .type = tensor::ElementType::BF16,
                       .address = 0xffff'0000'0000'1000,
                       .hasShape = true,
                       .shape = {3, 0},
                       .strides = {8, 1},
                       .storage = MemorySpan{0xffff'0000'0000'0000, 1 << 20},
                       .usesSinceAllocation = std::vector<StorageUse>{{CallId{0}, 1}, {CallId{1}, 2}},
                       .nextReader = "a copy",
                       .isChangedByTrials = true,
                       .properties = {{"padding", "nan"}}};
    const Argument scalarTensor{
        .name = "total", .address = 64, .hasShape = true, .usesSinceAllocation = std::vector<StorageUse>()};
    const Argument scalar{.name = "seed", .position = 3, .type = tensor::ElementType::U64, .bits = UINT64_MAX};
    session.calls = std::make_shared<Calls>(
        std::vector<Call>{{.arguments = {scalarTensor, {.name = "bare", .position = 1, .address = 0}}},
                          {.grid = {4, 2, 1},
                           .arguments = {out, scalar},
                           .launch = LaunchId{0},
                           .count = 7,
                           .source = SourcePlace{"model.py", 12},
                           .autotuner = SourcePlace{"kernels.py", 3},
                           .neighbours = {{"bias", {8, 16}}},
                           .properties = {{"test", "test_a.py::test_b[hf_3xAmpleT0ken91]"}}}});
    return session;
}

} // namespace

TEST_CASE("calls are read as they were saved") {
    const TemporaryDirectory folder;
    const Session saved = sessionWithCalls();
    save(saved, folder / "s");
    const Session opened = open(folder / "s");
    REQUIRE(opened.calls);
    CHECK(opened.calls->all == saved.calls->all);
    CHECK(opened.launches.setups() == saved.launches.setups());
}

TEST_CASE("calls that contradict themselves are refused") {
    const TemporaryDirectory folder;
    save(sessionWithCalls(), folder / "s");
    const char* edit =
        GENERATE("UPDATE call SET variant = 1", "UPDATE call SET launch = 2", "UPDATE call SET grid = '1'",
                 "UPDATE argument SET call = 2", "UPDATE argument SET type = 'f7'", "UPDATE argument SET uses = '2,0'",
                 "UPDATE argument SET uses = '0'", "UPDATE argument SET strides = '1' WHERE id = 2",
                 "UPDATE argument SET shape = '3,-1' WHERE id = 2",
                 "UPDATE argument SET shape = '4611686018427387904,4' WHERE id = 2", "UPDATE setup_call SET call = 2",
                 "DELETE FROM call WHERE id = 0", "DROP TABLE argument");
    Database::forWriting(folder / "s", "s").execute(edit);
    INFO(edit);
    CHECK_THROWS_WITH(open(folder / "s"), Catch::Matchers::ContainsSubstring("the session is damaged: "));
}

TEST_CASE("a secret in a test's id is masked") {
    Session session = sessionWithCalls();
    redactSecrets(session, {"hf_3xAmpleT0ken91"});
    const std::string& test = session.calls->all[1].properties.at("test");
    CHECK(test.starts_with("test_a.py::test_b["));
    CHECK_THAT(test, !Catch::Matchers::ContainsSubstring("T0ken"));
}

} // namespace kdbg::session
