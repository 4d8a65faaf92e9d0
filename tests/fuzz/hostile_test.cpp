#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/session/database.h"
#include "core/session/session_file.h"
#include "tests/fuzz/session_cells.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kdbg::fuzz {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

std::set<fs::path> contentsOf(const fs::path& folder) {
    return {fs::recursive_directory_iterator(folder), fs::recursive_directory_iterator()};
}

} // namespace

TEST_CASE("a session's names and schema make no command run anything, read a file or write one") {
    const TemporaryDirectory root;
    fs::create_directories(root / "work");
    writeFile(root / "private.py", "the secret\n");
    const std::string secret = root / "private.py";
    const std::string name = fmt::format("../out$(touch {0}/a)`touch {0}/b`\x1b]0;title\x07", root.path().string());

    session::Session hostile = session::open(soundSession(), "sound");
    hostile.properties["command"] = name;
    hostile.warn(FindingKind::Session, name);
    hostile.sources = {{secret, makeBlob(std::string("what the session holds\n"))}, {name, makeBlob(name)}};
    hostile.kernels.at(0).name = name;
    std::ranges::for_each(hostile.documents, [&](session::Document& document) { document.name = name; });
    std::ranges::for_each(hostile.tensors, [&](tensor::Tensor& tensor) { tensor.name = name; });
    const std::string ir = fmt::format("tt.func @f() {{\n  tt.return loc(\"{}\":1:1)\n}}\n", secret + "/../private.py");
    hostile.add(session::Document{secret, ir::Stage::Ttgir, KernelId{0}, makeBlob(ir), {}});
    const fs::path file = root / "hostile.kdbgsession";
    session::save(hostile, file);
    const fs::path scripted = root / "scripted.kdbgsession";
    session::save(hostile, scripted);
    session::Database::forWriting(scripted, scripted)
        .execute("DROP TABLE note; CREATE VIEW note AS SELECT 'session' owner, 0 row, load_extension('./x') text");
    const Hash before = hashOf(readFile(file).view());
    const std::set<fs::path> files = contentsOf(root.path());

    for (const std::string command : {"report", "ir", "schedule", "tensors", "findings"}) {
        CAPTURE(command);
        const test::Run run = test::runKdbg({command, file}, {.folder = root / "work"});
        CHECK(run.status <= 1);
        CHECK_THAT(run.out + run.err, !ContainsSubstring("\x1b") && !ContainsSubstring("the secret"));
    }
    CHECK_THAT(test::runKdbg({"report", scripted}, {.folder = root / "work"}).err, ContainsSubstring("is damaged"));
    CHECK(contentsOf(root.path()) == files);
    CHECK(hashOf(readFile(file).view()) == before);

    // A copy, which its owner might send back, takes in nothing of this machine.
    REQUIRE(test::runKdbg({"import", file, "-o", "copy.kdbgsession"}, {.folder = root / "work"}).status == 0);
    const session::Session copy = session::open(root / "work/copy.kdbgsession");
    REQUIRE(copy.sources.size() == 2);
    CHECK(copy.sources.at(secret)->readAll().view() == "what the session holds\n");
    CHECK(contentsOf(root.path()).size() == files.size() + 1);
}

} // namespace kdbg::fuzz
