// `kdbg capture --host`, through an `ssh` that runs the command on this machine.

#include "core/base/command_line.h"
#include "tests/collectors/captured.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <csignal>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

struct Host {
    TemporaryDirectory home;
    fs::path work = home / "it's $here";
    RunOptions options = withStandIn();
    Words arguments = {"--host", "box", "--remote-kdbg", buildPath("bin/kdbg"), "--folder", "~/it's $here"};

    Host() {
        fs::create_directory(work);
        options.environment["PATH"] = dataPath("ssh").string() + ":/usr/bin:/bin";
        options.environment["HOME"] = home.path();
    }
};

} // namespace

TEST_CASE("a remote capture brings its session back, with every word as it was typed") {
    Host host;
    host.arguments.insert(host.arguments.end(), {"--env", "WORDS=a 'b' $c", "--kernel", "bu*", "--check-nan"});
    const std::string script =
        R"(echo "$WORDS|$0|${PWD##*/}"; )" + joinCommandLine(program({"ranges.py"})) + "; exit 3";
    const Captured captured(host.arguments, {"sh", "-c", script, "`x`;\"y\""}, host.options);
    CHECK(captured.run.status == 3);
    CHECK(captured.session.launches.size() == 12);
    CHECK(captured.session.properties.contains("nan_check"));
    CHECK_THAT(captured.run.err, ContainsSubstring("a 'b' $c|`x`;\"y\"|it's $here\n"));
    CHECK(fs::is_empty(host.work));
}

TEST_CASE("signals reach a remote program, unless they pause a capture that began paused") {
    Host host;
    const auto [option, name, status] = GENERATE(table<std::string, std::string, int>(
        {{"--force", "USR1", 9}, {"--force", "XCPU", 9}, {"--paused", "USR1", 128 + SIGTERM}}));
    Words command = {
        "sh", "-c", R"(exec "$0" capture --env LOCAL=$$ "$@")", buildPath("bin/kdbg"), "-o", host.home / "run", option};
    command.insert(command.end(), host.arguments.begin(), host.arguments.end());
    // A capture that began paused is stopped once its pause switch shows that it has resumed.
    const std::string script =
        R"(trap "exit 9" $0; kill -$0 $LOCAL; while sleep 0.02; do )"
        R"([ "$1" = --paused ] && [ $(od -An -N1 -tu1 "$KDBG_SPOOL/control") = 0 ] && kill $LOCAL; done)";
    command.insert(command.end(), {"--", "sh", "-c", script, name, option});
    CHECK(run(command, host.options).status == status);
}

TEST_CASE("a remote capture that fails says why, and saves nothing") {
    const auto [position, value, reason] = GENERATE(table<std::size_t, std::string, std::string>({
        {1, "unreachable", "could not be started through ssh"},
        {3, "/nowhere/kdbg", "--remote-kdbg"},
        {5, "/nowhere", "could not be started"},
    }));
    Host host;
    host.arguments[position] = value;
    host.arguments.insert(host.arguments.begin(), {"capture", "-o", host.work / "run"});
    host.arguments.insert(host.arguments.end(), {"--", "true"});
    const Run result = runKdbg(host.arguments, host.options);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, ContainsSubstring(reason));
    CHECK(fs::is_empty(host.work));
}

} // namespace kdbg::test
