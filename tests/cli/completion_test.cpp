#include "core/base/files.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>

#include <cstdlib>

namespace kdbg::test {
namespace fs = std::filesystem;

TEST_CASE("zsh completes commands, options, files and the captured program") {
    if (run({"sh", "-c", "command -v zsh"}).status != 0) {
        SKIP("zsh is not installed");
    }
    const TemporaryDirectory home;
    fs::copy(sourcePath("resources/completion/kdbg.zsh"), home / "_kdbg");
    fs::create_directory_symlink(buildPath("bin"), home / "built");
    writeFile(home / "my run.kdbgsession", "");
    const std::vector<std::pair<std::string, std::string>> lines = {
        {"kdbg sch", "kdbg schedule "},
        {"kdbg --ver", "kdbg --version "},
        {"~/built/kdbg report --sou", "~/built/kdbg report --source-root "},
        {"kdbg report my", "kdbg report my\\ run.kdbgsession "},
        {"kdbg import --output=my", "kdbg import --output=my\\ run.kdbgsession "},
        {"kdbg capture -o s -- kdbg doc", "kdbg capture -o s -- kdbg doctor "}};
    std::vector<std::string> command = {"zsh", "-f", sourcePath("tests/cli/complete.zsh"), home.path()};
    std::string expected;
    for (const auto& [typed, completed] : lines) {
        command.push_back(typed);
        expected += completed + '\n';
    }
    const std::string path = buildPath("bin").string() + ':' + std::getenv("PATH");
    const Run result = run(
        command, {.environment = {{"HOME", home.path()}, {"PATH", path}, {"TERM", "xterm"}}, .folder = home.path()});
    CHECK(result.out == expected);
}

TEST_CASE("bash completes a kdbg that is named from the home folder") {
    const std::string script = R"(. "$0"; COMP_WORDS=("$1" sch) COMP_CWORD=1; _kdbg "$1"; echo "${COMPREPLY[*]}")";
    const Run result = run({"bash", "-c", script, sourcePath("resources/completion/kdbg.bash"), "~/bin/kdbg"},
                           {.environment = {{"HOME", buildPath()}}});
    CHECK(result.out == "schedule\n");
}

} // namespace kdbg::test
