#include "tests/support/optional_inputs.h"

#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>

#include <cstdlib>

namespace kdbg::test {
namespace fs = std::filesystem;

fs::path corpusPath(std::string_view relative) {
    const char* given = std::getenv("KDBG_CORPUS");
    const fs::path root = given ? fs::path(given) : sourcePath("../shared/corpus");
    if (!fs::is_directory(root)) {
        SKIP("the corpus of other projects' IR is not at " << root);
    }
    return root / relative;
}

fs::path installedEnvironment(const std::string& list) {
    const fs::path folder = run({"bash", "-c", R"sh(. "$0" && printf %s "$(environment_path "$1")")sh",
                                 sourcePath("scripts/environment.sh"), list})
                                .out;
    if (!fs::exists(folder / ".complete")) {
        SKIP("there is nothing at " << folder << "; scripts/test installs it");
    }
    return folder;
}

fs::path python() {
    static const fs::path path = [] {
        const char* given = std::getenv("KDBG_TEST_PYTHON");
        return given ? fs::path(given) : installedEnvironment("python") / "bin/python";
    }();
    if (!fs::exists(path)) {
        SKIP("there is no Python at " << path);
    }
    return path;
}

} // namespace kdbg::test
