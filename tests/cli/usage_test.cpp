#include "core/base/files.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <set>

namespace kdbg::test {
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

TEST_CASE("a misspelt command is answered with the nearest") {
    const Run run = runKdbg({"reprot", "x"});
    CHECK(run.status == 2);
    CHECK_THAT(run.err, ContainsSubstring("'reprot'") && ContainsSubstring("nearest are report"));
    CHECK(run.out.empty());
}

TEST_CASE("a command line that lacks its command is told so") {
    const std::string sample = sourcePath("resources/samples/example.kdbgsession");
    CHECK_THAT(runKdbg({sample}).err, ContainsSubstring("a command must come first"));
    CHECK_THAT(runKdbg({"--json", "report", sample}).err, ContainsSubstring("options follow the command"));
    CHECK(runKdbg({}).status == 2);
    CHECK(runKdbg({"help"}).out == runKdbg({"--help"}).out);
    CHECK(runKdbg({"help", "report"}).out == runKdbg({"report", "--help"}).out);
}

TEST_CASE("every command has --help, --version and --json") {
    CHECK_THAT(runKdbg({"--version"}).out, StartsWith("kdbg 0."));
    const std::string command = GENERATE("capture", "import", "report", "findings", "explain", "ir", "schedule",
                                         "stalls", "tensors", "export", "diff", "profile", "query", "replay", "tune",
                                         "notes", "windows", "instrument", "dispatches", "mask", "doctor");
    const Run help = runKdbg({command, "--help"});
    CHECK(help.status == 0);
    CHECK_THAT(help.out, ContainsSubstring("kdbg " + command) && ContainsSubstring("--json"));
    CHECK_THAT(runKdbg({command, "--version"}).out, StartsWith("kdbg 0."));
    CHECK(runKdbg({command, "--no-such-option"}).status == 2);
}

TEST_CASE("a decimal comma is refused, and not read as a larger number") {
    const std::string a = sourcePath("resources/examples/block-pointer/out.npy");
    const std::string b = sourcePath("resources/examples/block-pointer/reference.npy");
    const RunOptions german{.environment = {{"LC_ALL", "de_DE.UTF-8"}}};
    CHECK_THAT(runKdbg({"diff", a, b, "--rtol", "0.25"}, german).out, ContainsSubstring("rtol 0.25,"));
    const Run run = runKdbg({"diff", a, b, "--rtol", "0,25"}, german);
    CHECK(run.status == 2);
    CHECK_THAT(run.err, ContainsSubstring("--rtol = 0,25"));
    CHECK(runKdbg({"report", sourcePath("resources/samples/example.kdbgsession"), "--launch", "1,2"}).status == 2);
}

TEST_CASE("no command passes over a --function that matches nothing") {
    const TemporaryDirectory folder;
    auto words = GENERATE(values<std::vector<std::string>>({{"report"},
                                                            {"findings"},
                                                            {"ir"},
                                                            {"schedule"},
                                                            {"stalls"},
                                                            {"tensors"},
                                                            {"tensors", "--lines"},
                                                            {"export", "-o", "trace.json"},
                                                            {"query", "SELECT 1"},
                                                            {"windows"},
                                                            {"dispatches"},
                                                            {"replay"}}));
    words.insert(words.begin() + 1, {"--function", "atention", sourcePath("resources/samples/example.kdbgsession")});
    INFO(words[0]);
    const Run run = runKdbg(words, {.folder = folder.path()});
    CHECK(run.status == 2);
    CHECK_THAT(run.err, ContainsSubstring("matches 'atention'"));
}

TEST_CASE("a signal ends long work as it would any program, and leaves no file behind") {
    // Of two signals, the second ends the program without waiting for the work to stop.
    const auto [names, statuses] = GENERATE(
        table<std::string, std::set<int>>({{"INT", {130}}, {"TERM", {143}}, {"HUP", {129}}, {"INT TERM", {130, 143}}}));
    const std::string work = GENERATE("export -o out/zeros.csv", "export -o out/zeros.npy", "import -o out/s");
    const TemporaryDirectory folder;
    // The file is sparse, and would take far longer to write out than it takes to see that writing has begun.
    const std::string script = R"sh(set -m; mkdir out; truncate -s 16G zeros
        env --default-signal "$0" $1 --as 131072x131072xi8 zeros &
        until [ -n "$(find out -size +0 -type f)" ] || ! kill -0 $!; do sleep 0.01; done
        for name in $2; do kill -$name $!; done; wait $!)sh";
    const Run run = test::run({"bash", "-c", script, buildPath("bin/kdbg"), work, names}, {.folder = folder.path()});
    CAPTURE(work, names, run.status);
    CHECK(statuses.contains(run.status));
    CHECK(std::filesystem::is_empty(folder / "out"));
}

TEST_CASE("what a killed kdbg left half-written is mentioned by the next that writes there") {
    const TemporaryDirectory folder;
    writeFile(folder / ".kdbg-old.partial", "x");
    writeFile(folder / ".kdbg-new.partial", "x");
    std::filesystem::last_write_time(folder / ".kdbg-old.partial",
                                     std::filesystem::file_time_type::clock::now() - std::chrono::hours(2));
    const std::string command = GENERATE("import", "export");
    const Run run = runKdbg({command, sourcePath("resources/examples/block-pointer/out.npy"), "-o", "out.npy"},
                            {.folder = folder.path()});
    CHECK(run.status == 0);
    CHECK_THAT(run.err,
               ContainsSubstring(" .kdbg-old.partial: a kdbg that was killed") && !ContainsSubstring("new.partial"));
}

TEST_CASE("a count with leading zeros is decimal") {
    const std::string sample = sourcePath("resources/samples/example.kdbgsession");
    CHECK_THAT(runKdbg({"report", sample, "--launch", "0100000"}).err,
               ContainsSubstring("100000") || ContainsSubstring("100,000"));
}

TEST_CASE("an output is never written over an input") {
    const TemporaryDirectory folder;
    const auto tensor = folder / "out.npy";
    const auto ir = sourcePath("resources/examples/block-pointer/attention.source");
    std::filesystem::copy(sourcePath("resources/examples/block-pointer/out.npy"), tensor);
    CHECK_THAT(runKdbg({"windows", ir, tensor, "--name", "queries", "-o", tensor}).err,
               ContainsSubstring("also an input"));
    CHECK_THAT(runKdbg({"schedule", ir, tensor, "--svg", tensor}).err, ContainsSubstring("also an input"));
}

} // namespace kdbg::test
