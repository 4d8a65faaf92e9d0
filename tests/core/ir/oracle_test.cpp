// MLIR's own parser reads the same text and prints it in generic form, one op to a line, which is simple enough to
// take apart with no help from the reader under test.

#include "core/base/error.h"
#include "core/ir/bytecode.h"
#include "core/ir/diff.h"
#include "tests/core/ir/helpers.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <random>

namespace kdbg::ir {
namespace {

struct KnownOp {
    std::string name;
    std::size_t operands = 0;
    std::string location;
    std::size_t depth = 0;
};

std::string runTool(const Words& command, const std::string& input) {
    const test::Run run = test::run(command, {.input = input});
    INFO(run.err.substr(0, 2000));
    REQUIRE(run.status == 0);
    return run.out;
}

std::string mlirOpt(const std::string& input, Words flags) {
    flags.insert(flags.begin(), {test::llvmTool("mlir-opt"), "--allow-unregistered-dialect",
                                 "--mlir-very-unsafe-disable-verifier-on-parsing", "--verify-each=false"});
    return runTool(flags, input);
}

std::vector<KnownOp> takeApart(std::string_view generic) {
    std::vector<KnownOp> ops;
    std::vector<std::size_t> open;
    while (!generic.empty()) {
        const std::string_view line = trim(takeLine(generic));
        if (line.starts_with('"') || line.starts_with('%')) {
            const std::size_t name = line.find('"') + 1;
            const std::string_view head = line.substr(name, line.find(')') - name);
            open.push_back(ops.size());
            ops.push_back({std::string(head.substr(0, head.find('"'))),
                           static_cast<std::size_t>(std::ranges::count(head, '%')),
                           {},
                           open.size() - 1});
        }
        if (!line.starts_with('^') && !line.ends_with('{') && !open.empty() && !line.empty()) {
            const std::size_t location = line.rfind(" loc(");
            ops[open.back()].location =
                location == std::string_view::npos ? "" : line.substr(location + 5, line.size() - location - 6);
            open.pop_back();
        }
    }
    return ops;
}

std::string spell(const Module& module, LocationId id) {
    const Location& node = module[id];
    Words children;
    for (const LocationId child : module.children(id)) {
        children.push_back(spell(module, child));
    }
    const std::string_view text = module.text(node.text);
    switch (node.kind) {
    case Location::Kind::Unknown: return "unknown";
    case Location::Kind::Name:
        return children.empty() ? fmt::format("\"{}\"", text) : fmt::format("\"{}\"({})", text, children[0]);
    case Location::Kind::CallSite: return fmt::format("callsite({} at {})", children[0], children[1]);
    case Location::Kind::Fused:
        return fmt::format("fused{}[{}]", text.empty() ? "" : fmt::format("<{}>", text), fmt::join(children, ", "));
    case Location::Kind::File: break;
    }
    std::string spelled = fmt::format("\"{}\":{}:{}", text, node.line, node.column);
    if (node.endLine != node.line || node.endColumn != node.column) {
        spelled +=
            fmt::format(" to {}:{}", node.endLine == node.line ? "" : std::to_string(node.endLine), node.endColumn);
    }
    return spelled;
}

/// Custom syntax leaves out default dialects and some terminators. Returns how many ops were compared.
std::size_t compare(const std::string& text, const std::vector<KnownOp>& known, bool locations) {
    const Module module(text);
    REQUIRE(module.problems().empty());
    std::size_t next = 0;
    std::size_t wrong = 0;
    for (const OpId op : module.allOps()) {
        const std::string name(module.name(op));
        const auto matches = [&](const KnownOp& other) {
            return other.name == name || other.name.ends_with("." + name);
        };
        const auto implicit = [&](const KnownOp& other) {
            return other.operands == 0 && (other.name.ends_with("yield") || other.name.ends_with("_end") ||
                                           other.name.ends_with(".end") || other.name.ends_with("terminator") ||
                                           other.name == "scf.reduce" || other.name.ends_with("in_parallel"));
        };
        std::size_t depth = 0;
        for (OpId outer = module[op].parent; outer != OpId::None; outer = module[outer].parent) {
            ++depth;
        }
        while (next < known.size() && implicit(known[next]) &&
               (known[next].depth > depth || !matches(known[next]) || !module.operands(op).empty())) {
            ++next;
        }
        if (next == known.size() || !matches(known[next])) {
            FAIL("line " << module[op].line << ": " << name << " is not "
                         << (next == known.size() ? "there" : known[next].name));
        }
        const KnownOp& expected = known[next++];
        const std::string location = locations ? spell(module, module[op].location) : expected.location;
        if ((location != expected.location || module.operands(op).size() != expected.operands) && ++wrong < 5) {
            FAIL_CHECK("line " << module[op].line << ": " << name << " has " << module.operands(op).size()
                               << " operands and " << location << ", not " << expected.operands << " and "
                               << expected.location);
        }
    }
    CHECK(known.size() - next <= 1);
    return module.opCount();
}

/// Writes programs in upstream dialects, with a location of some kind on each op.
class Generator {
public:
    explicit Generator(unsigned seed) : m_random(seed) {}

    std::string module() {
        std::string text = "module {\n";
        for (int function = 0; function < 8; ++function) {
            text += fmt::format(
                "func.func @f{}(%n: index, %x: f32 {}, %t: tensor<4xf32>, %m: memref<4xf32>, %c: i1) -> f32 {{\n",
                function, location());
            text += ops(0) + "return %x : f32 " + location() + "\n} " + location() + "\n";
        }
        text += "} " + location() + "\n";
        return text + m_aliases;
    }

private:
    unsigned pick(unsigned count) { return m_random() % count; }

    // Each leaf is new, since MLIR drops repeats from a fused list.
    std::string tree(int depth, bool inFused) {
        const int number = ++m_count;
        switch (pick(depth > 2 ? 4 : 8)) {
        case 0: return fmt::format("\"dir/a.py\":{}:{}", number, pick(80));
        case 1: return fmt::format("\"b.py\":{}:3 to {}:9", number, pick(2) == 0 ? "" : std::to_string(number + 1));
        case 2: return fmt::format("\"op.{} -> emitter.cc:{}\"", number, number);
        case 3: return depth == 0 ? "unknown" : fmt::format("\"name{}\"", number);
        case 4: return fmt::format("\"v{}\"({})", number, tree(depth + 1, false));
        case 5: return fmt::format("callsite({} at {})", tree(depth + 1, false), tree(depth + 1, false));
        default:
            return inFused ? tree(3, true)
                           : fmt::format("fused{}[{}, {}]", pick(2) == 0 ? "" : "<\"why\">", tree(depth + 1, true),
                                         tree(depth + 1, true));
        }
    }

    std::string location() {
        const std::string inner = tree(0, false);
        if (pick(2) == 0) {
            return "loc(" + inner + ")";
        }
        m_aliases += fmt::format("#loc{} = loc({})\n", ++m_count, inner);
        return fmt::format("loc(#loc{})", m_count);
    }

    std::string ops(int depth) {
        // `$` is a fresh number, `~` a location, and `&` a run of ops.
        // NOLINTBEGIN(bugprone-suspicious-missing-comma): the longer forms take two lines
        static const Words forms{
            "%v$ = arith.addf %x,\n  %x fastmath<fast> : f32 ~",
            "%v$:2, %w$ = \"any.op\"(%x) {text = \"} // loc(\\22\", map = affine_map<(d0) -> (d0)>} : (f32) -> (f32, "
            "i1, !any.type<\"a>\">) ~",
            "%v$ = arith.constant dense<[[1.0e-3, 2.0],\n [3.0, -4.0]]> : tensor<2x2xf32> ~",
            "memref.store %x, %m[%n] {any.flag} : memref<4xf32> ~",
            "%v$ = tensor.extract_slice %t[%n] [2] [1]\n  : tensor<4xf32>\n  to tensor<2xf32> ~",
            "cf.assert %c, \"message\" ~",
            "%v$ = func.call @f0(%n, %x, %t, %m, %c) : (index, f32, tensor<4xf32>, memref<4xf32>, i1) -> f32 ~",
            "%v$ = scf.for %i$ = %n to %n step %n\n  iter_args(%a$ = %x) -> (f32) {\n&scf.yield %a$ : f32 ~\n} "
            "{any.flag} ~",
            "scf.if %c {\n&}\nelse {\n&} ~",
            "%v$ = scf.while (%a$ = %x) : (f32) -> f32 {\n&scf.condition(%c) %a$ : f32 ~\n} do {\n^bb0(%b$: "
            "f32):\nscf.yield %b$ : f32 ~\n} ~",
            "scf.forall (%i$, %j$) in (%n, 4) {\nmemref.store %x, %m[%j$] : memref<4xf32> ~\n} ~",
            "affine.for %i$ = 0 to 4 {\naffine.if affine_set<(d0) : (d0 - 1 >= 0, d0 <= 3)>(%i$) {\n&} ~\n} ~",
            "%v$ = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>],\n iterator_types = [\"parallel\"]}\n "
            "outs(%t : tensor<4xf32>) {\n^bb0(%o$: f32):\n&linalg.yield %o$ : f32 ~\n} -> tensor<4xf32> ~",
            "scf.execute_region {\ncf.br ^b$(%x : f32) ~\n^b$(%a$: f32):\n&scf.yield ~\n} ~",
        };
        // NOLINTEND(bugprone-suspicious-missing-comma)
        std::string text;
        for (unsigned count = 2 + pick(6); count > 0; --count) {
            const std::string number = std::to_string(++m_count);
            for (const char c : forms[pick(depth > 1 ? 7 : static_cast<unsigned>(forms.size()))]) {
                switch (c) {
                case '$': text += number; break;
                case '~': text += location(); break;
                case '&': text += ops(depth + 1); break;
                default: text += c;
                }
            }
            text += "\n";
        }
        return text;
    }

    std::mt19937 m_random;
    int m_count = 0;
    std::string m_aliases;
};

const Words kOracleFlags{"--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope"};

TEST_CASE("generated files agree with MLIR's parser, as written and as MLIR prints them") {
    std::size_t compared = 0;
    for (unsigned seed = 1; seed <= 4; ++seed) {
        INFO("seed " << seed);
        const std::string written = Generator(seed).module();
        const std::string generic = mlirOpt(written, kOracleFlags);
        const std::vector<KnownOp> known = takeApart(generic);
        compared += compare(written, known, true);
        compared += compare(generic, known, true);
        compared += compare(mlirOpt(written, {"--mlir-print-debuginfo"}), known, true);
    }
    CHECK(compared > 3000);
}

TEST_CASE("MLIR's pretty locations give the same frames as its usual ones") {
    const std::string written = Generator(5).module();
    const ListingPtr usual = listingOfText(mlirOpt(written, {"--mlir-print-debuginfo"}));
    const ListingPtr usualGeneric = listingOfText(mlirOpt(written, kOracleFlags));
    for (const std::string form : {"--mlir-print-op-generic", "--mlir-print-local-scope", "--verify-each=false"}) {
        INFO(form);
        const ListingPtr pretty =
            listingOfText(mlirOpt(written, {"--mlir-print-debuginfo", "--mlir-pretty-debuginfo", form}));
        const Listing& expected = form.ends_with("generic") ? *usualGeneric : *usual;
        REQUIRE(problemsOf(*pretty) == kNoWords);
        REQUIRE(namesOf(*pretty) == namesOf(expected));
        for (std::uint32_t item = 0; item < expected.itemCount(); ++item) {
            INFO(pretty->line((*pretty)[ItemId{item}].line));
            REQUIRE(stackOf(*pretty, item) == stackOf(expected, item));
        }
    }
}

/// Puts `loc(...)` round XLA's bare locations, and gives its ops and attributes a dialect that MLIR has no opinion of.
std::string rewriteForMlir(std::string_view dump) {
    std::string text;
    while (!dump.empty()) {
        std::string line = replaced(std::string(takeLine(dump)), " [unknown]", " loc(unknown)");
        const bool label = trim(line).starts_with('^');
        for (auto close = line.rfind('"'); close != std::string::npos && (label || close + 1 == line.size());) {
            const std::size_t open = line.rfind('"', close - 1);
            line.insert(close + 1, ")").insert(open, "loc(");
            close = label ? line.rfind('"', open) : std::string::npos;
        }
        text.append(line).push_back('\n');
    }
    for (const std::string dialect : {"llvm", "nvvm", "gpu"}) {
        for (const std::string sigil : {"\"", "#", "!"}) {
            text = replaced(text, fmt::format("{}{}", sigil, dialect), fmt::format("{}x_{}", sigil, dialect));
        }
    }
    return text;
}

TEST_CASE("XLA's pass logs agree with MLIR's parser once their locations are rewritten") {
    std::size_t compared = 0;
    for (const auto& path : filesBelow(test::dataPath("hopper/xla"), {"triton.txt", "llvm.txt.gz"})) {
        INFO(path);
        // This much reaches into LLVM's dialect. The megabytes after it are more of the same.
        std::string log = textOf(path);
        log.resize(std::min(log.size(), log.find("// -----// IR Dump", 1'400'000)));
        const std::string cases = replaced(log.substr(log.find('\n')), "// -----// IR Dump", "// -----\n//");
        Words flags = kOracleFlags;
        flags.emplace_back("--split-input-file");
        std::string generic = mlirOpt(rewriteForMlir(replaced(cases, "//----- //", "")), flags);
        compared += compare(log, takeApart(replaced(generic, "\"x_", "\"")), true);
    }
    CHECK(compared == 21'043);
}

TEST_CASE("each phase of an IREE compilation agrees with IREE's own parser") {
    const std::filesystem::path tools = test::python().parent_path();
    const TemporaryDirectory folder;
    runTool({tools / "iree-compile", test::dataPath("ir/softmax.mlir"), "--iree-hal-target-device=local",
             "--iree-hal-local-target-device-backends=vmvx", "--dump-compilation-phases-to=" + folder.path().string(),
             "-o", folder / "out.vmfb"},
            "");
    std::size_t compared = 0;
    for (const auto& path :
         filesBelow(folder.path(), {"flow.mlir", "stream.mlir", "sources.mlir", "hal.mlir", "vm.mlir"})) {
        INFO(path);
        const Module custom(textOf(path));
        CHECK(custom.problems().empty());
        std::vector<KnownOp> known = takeApart(runTool({tools / "iree-opt", path, "--mlir-print-op-generic"}, ""));
        // Named ops of linalg hide their bodies.
        for (std::size_t index = 0; index + 1 < known.size(); ++index) {
            if (known[index].name == "linalg.fill") {
                known.erase(known.begin() + static_cast<std::ptrdiff_t>(index) + 1);
            }
        }
        compared += compare(textOf(path), known, false);
    }
    CHECK(compared > 500);
}

TEST_CASE("bytecode reads as the text that it was made from") {
    const std::string written =
        "func.func @f(%x: f32, %c: i1) -> f32 {\n%0 = arith.addf %x, %x : f32 loc(\"a.py\":3:4)\nscf.if %c "
        "{\n\"any.op\"(%0) {a = #any.b<1>} : (f32) -> ()\n}\nreturn %0 : f32\n}\n";
    const std::string bytecode = mlirOpt(written, {"--emit-bytecode"});
    REQUIRE(looksLikeBytecode(bytecode));
    const ListingPtr read = listingOfText(bytecodeToText(bytecode));
    CHECK(diff(*read, *listingOfText(mlirOpt(written, {}))).equal());
    CHECK(stackOf(*read, 2) == "a.py:3:4");

    using Catch::Matchers::ContainsSubstring;
    CHECK_THROWS_WITH(bytecodeToText(bytecode.substr(0, bytecode.size() / 2)),
                      ContainsSubstring("cannot read this MLIR bytecode"));
    CHECK_THROWS_WITH(bytecodeToText(mlirOpt("%0 = gpu.thread_id x\n", {"--emit-bytecode"})),
                      ContainsSubstring("`mlir-opt"));

    // MLIR's own reader does not survive all of these.
    std::string refusals;
    for (std::size_t at = 4; at < bytecode.size(); ++at) {
        try {
            bytecodeToText(std::string(bytecode).replace(at, 1, at % 2 == 0 ? "\x80" : "\x01"));
        } catch (const Error& error) {
            refusals += error.what();
        }
    }
    CHECK_THAT(refusals, ContainsSubstring("MLIR's reader crashed"));
}

} // namespace
} // namespace kdbg::ir
