#include "core/base/files.h"
#include "core/instrument/instrument.h"
#include "core/instrument/python_functions.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace kdbg::instrument {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kAwkwardPython = R"py(
x = 1
class Outer:
    @triton.jit
    def kernel(a, b: tl.constexpr = (1, 2), *rest):
        """c = 1, and a bracket: ( """
        d: tl.constexpr = 'e = )'  # f = [
        g, (h, _), i = call(a, j=2)
        k, l = a + b + 1, \
            g
        if a == b: m = a; m >>= 2
        n = (a,
             b)
        o[0] = p.q = a <= b
    def empty(): pass
)py";

/// A kernel of tests/data/windows_by_version.
struct Recorded {
    explicit Recorded(const std::string& version)
        : ttgir(read(version + ".ttgir")), frontend(read(version + ".source")),
          sources{{"windows.py", makeBlob(read("windows.py"))}} {}

    static Bytes read(const std::string& name) { return readFile(test::dataPath("windows_by_version/" + name)); }

    Names listed() const {
        Names names;
        for (const Watchable& it : watchables({ttgir, &frontend, &sources})) {
            names.push_back(fmt::format("{}@{} {} {}", it.variable, it.sourceLine, nameOf(it.kind), it.type));
        }
        std::ranges::sort(names);
        return names;
    }

    ir::Module ttgir;
    ir::Module frontend;
    SourceFiles sources;
};

} // namespace

TEST_CASE("Assignments are read from Python through strings, comments, brackets and continued lines") {
    const std::vector<PythonFunction> functions = readPythonFunctions(kAwkwardPython);
    REQUIRE(functions.size() == 2);
    const PythonFunction& kernel = functions[0];
    CHECK(kernel.parameters == Names{"a", "b"});
    CHECK(kernel.span.begin == PythonPoint{5, 4});
    CHECK(kernel.span.end.line == 14);
    Names found;
    for (const PythonAssignment& it : kernel.assignments) {
        found.push_back(fmt::format("{} {}:{} {}/{} {}{}{}{}", it.name, it.value.begin.line, it.value.begin.column,
                                    it.element, it.elements, it.alias, it.call.callee, it.isSequence ? "tuple" : "",
                                    it.repeatsOperator ? "chain" : ""));
    }
    CHECK(found == Names{"d 7:8 0/1 ", "g 8:8 0/4 call", "h 8:8 1/4 call", "i 8:8 3/4 call", "k 9:15 0/1 chain",
                         "l 10:12 0/1 g", "m 11:19 0/1 a", "m 11:26 0/1 ", "n 12:8 0/1 tuple"});
}

TEST_CASE("Damaged Python gives only assignments that lie in their functions") {
    std::mt19937 random(7);
    std::size_t seen = 0;
    for (int round = 0; round < 2000; ++round) {
        std::string text(kAwkwardPython);
        for (int edit = 0; edit < 4; ++edit) {
            text[random() % text.size()] = std::string_view("()[],=:;'\"\\\n #")[random() % 14];
        }
        for (const PythonFunction& function : readPythonFunctions(text.substr(0, random() % (2 * text.size())))) {
            seen += function.assignments.size();
            REQUIRE(std::ranges::all_of(function.assignments, [&](const PythonAssignment& it) {
                return function.span.contains(it.value.begin) && it.element < it.elements;
            }));
        }
    }
    CHECK(seen > 2000);
}

TEST_CASE("Windows are found by name where the IR names nothing, and where it has no block pointers") {
    const std::string version = GENERATE("3.4", "3.8");
    CAPTURE(version);
    const Recorded kernel(version);
    CHECK(kernel.listed() == Names{"bias@20 window 32x32xf32", "block@21 window 32x32xf32",
                                   "results@22 window 32x32xf32", "scale@20 window 32x32xf16",
                                   "summed@25 value 32x32xf32", "total@14 value 32x32xf32"});
    const Instrumented edit =
        instrument({kernel.ttgir, &kernel.frontend, &kernel.sources}, {.watches = {"block", "results", "bias"}});
    CHECK(edit.problems.empty());
    CHECK(edit.layout.sites.size() == 3);
}

TEST_CASE("Python that has been edited since does not lend its names to the IR") {
    Recorded kernel("3.8");
    std::string text(kernel.sources.begin()->second->readAll().view());
    SECTION("lines have moved") {
        text.insert(0, "\n");
    }
    SECTION("a variable has another name") {
        text.replace(text.find("summed ="), 6, "wrong_");
    }
    kernel.sources.begin()->second = makeBlob(text);
    const Names edited = kernel.listed();
    kernel.sources.clear();
    CHECK(edited == kernel.listed());
}

} // namespace kdbg::instrument
