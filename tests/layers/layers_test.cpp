#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>

namespace kdbg::test {
namespace fs = std::filesystem;
namespace {

constexpr auto kCoreLayers = std::to_array<std::string_view>(
    {"base", "ir", "tensor", "triton", "interpreter", "timeline", "schedule", "instrument", "session", "import",
     "export", "capture", "analysis", "replay", "check", "explain", "profile", "draw"});

/// The first two parts of a path such as "core/ir/module.h".
std::pair<std::string, std::string> partsOf(const fs::path& path) {
    auto part = path.begin();
    const std::string top = *part++;
    return {top, part == path.end() ? "" : part->string()};
}

bool mayInclude(const fs::path& file, const std::string& header) {
    const auto [from, fromFolder] = partsOf(file);
    const auto [to, toFolder] = partsOf(header);
    const bool drawsWidgets = from == "views" || (from == "app" && fromFolder == "desktop");
    if (header.starts_with('Q') || header.starts_with("Dock") || to == "views") {
        return drawsWidgets && (to != "views" || from == "app" || toFolder == fromFolder || toFolder == "common");
    }
    if (header.starts_with("cuda") || header.starts_with("cupti") || header.starts_with("level_zero")) {
        return from == "collectors";
    }
    if (to == "core" && from == "core") {
        const auto* const own = std::ranges::find(kCoreLayers, fromFolder);
        return own != kCoreLayers.end() && std::ranges::find(kCoreLayers, toFolder) <= own;
    }
    if (to == "collectors") {
        return from == "collectors" || (from == "core" && toFolder == "spool");
    }
    if (to == "app") {
        return from == "app" && toFolder == fromFolder;
    }
    return to != "tests" && to != ".." && (to != "core" || from != "collectors");
}

} // namespace

TEST_CASE("the rule forbids what points the wrong way") {
    CHECK_FALSE(mayInclude("core/ir/a.cpp", "core/session/session.h"));
    CHECK_FALSE(mayInclude("core/draw/a.cpp", "QPainter"));
    CHECK_FALSE(mayInclude("core/capture/a.cpp", "cupti.h"));
    CHECK_FALSE(mayInclude("app/cli/a.cpp", "views/common/style.h"));
    CHECK_FALSE(mayInclude("views/ir/a.cpp", "views/values/values_view.h"));
    CHECK_FALSE(mayInclude("collectors/cupti/a.cpp", "core/base/hash.h"));
}

TEST_CASE("includes point one way") {
    int includes = 0;
    for (const char* top : {"app", "views", "core", "collectors"}) {
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(sourcePath(top))) {
            if (entry.path().extension() != ".h" && entry.path().extension() != ".cpp") {
                continue;
            }
            const fs::path file = fs::relative(entry.path(), sourcePath());
            const Bytes text = readFile(entry.path());
            for (std::string_view rest = text.view(); !rest.empty();) {
                if (const std::string_view line = takeLine(rest); line.starts_with("#include ")) {
                    const std::string header(line.substr(10, line.find_first_of("\">", 10) - 10));
                    INFO(file << " includes " << header);
                    CHECK(mayInclude(file, header));
                    ++includes;
                }
            }
        }
    }
    CHECK(includes > 500);
}

} // namespace kdbg::test
