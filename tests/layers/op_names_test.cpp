#include "core/base/files.h"
#include "core/base/text.h"
#include "core/triton/ops.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>

#include <regex>

namespace kdbg::test {
namespace {

/// Whether it is an op's whole name, or the prefix of a dialect. Text that is to become IR goes on after the name.
bool namesAnOp(std::string_view literal) {
    if (!literal.ends_with('.')) {
        return literal.find('.') != std::string_view::npos && triton::kindOf(literal) != triton::Op::Unknown;
    }
    // These two also begin the names of properties and of intrinsics.
    return literal != "xla." && literal != "llvm." &&
           std::ranges::any_of(triton::opTable(),
                               [&](const triton::OpRow& row) { return row.names.starts_with(literal); });
}

bool isEndOfAName(const std::string& literal) {
    return std::ranges::any_of(triton::opTable(), [&](const triton::OpRow& row) {
        return (std::string(row.names) + ' ').find(literal + ' ') != std::string::npos;
    });
}

bool looksAtAnOpsName(const std::string& line) {
    static const std::regex comparison(
        R"((\.|module->)name\([^()]+(\([^()]*\))?\)( [=!]= "|\.(starts_with|ends_with|contains|r?find)\(")[^%])");
    static const std::regex word(R"re((name\.ends_with\()?"([\w.]+)")re");
    if (line.find("name(") != std::string::npos && std::regex_search(line, comparison)) {
        return true;
    }
    for (std::sregex_iterator match(line.begin(), line.end(), word); match != std::sregex_iterator(); ++match) {
        if (namesAnOp(match->str(2)) || ((*match)[1].matched && match->length(2) > 2 && isEndOfAName(match->str(2)))) {
            return true;
        }
    }
    return false;
}

} // namespace

TEST_CASE("the rule forbids each way to test an op's name") {
    CHECK(looksAtAnOpsName(R"(if (module.name(op) == "linalg.generic") {)"));
    CHECK(looksAtAnOpsName(R"(return ttgir.name(ops.back()).ends_with("yield");)"));
    CHECK(looksAtAnOpsName(R"(return name != "triton_gpu.local_load";)"));
    CHECK(looksAtAnOpsName(R"(const std::map codes{{"arith.addi", Add}};)"));
    CHECK(looksAtAnOpsName(R"(return name.starts_with("scf.");)"));
    CHECK(looksAtAnOpsName(R"(return name.ends_with("_gather");)"));
    CHECK_FALSE(looksAtAnOpsName(R"(code.value("tt.splat {} : {} -> {}", module.name(value), from, to);)"));
    CHECK_FALSE(looksAtAnOpsName(R"(module.attribute(op, "tt.num_stages");)"));
}

TEST_CASE("only the table of ops and the readers look at an op's name") {
    int lines = 0;
    for (const char* top : {"app", "views", "core"}) {
        for (const auto& entry : std::filesystem::recursive_directory_iterator(sourcePath(top))) {
            const std::string file = std::filesystem::relative(entry.path(), sourcePath()).string();
            if ((!file.ends_with(".h") && !file.ends_with(".cpp")) || file.starts_with("core/triton/") ||
                file.starts_with("core/ir/") || file.starts_with("core/import/")) {
                continue;
            }
            const Bytes text = readFile(entry.path());
            for (std::string_view rest = text.view(); !rest.empty();) {
                const std::string line(trim(takeLine(rest)));
                if (line.find('"') != std::string::npos && !line.starts_with('#') && !line.starts_with("//")) {
                    INFO(file << ": " << line);
                    CHECK_FALSE(looksAtAnOpsName(line));
                    ++lines;
                }
            }
        }
    }
    CHECK(lines > 1000);
}

} // namespace kdbg::test
