#include "core/base/error.h"
#include "core/ir/navigation.h"
#include "core/ir/types.h"
#include "tests/core/ir/helpers.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::ir {
namespace {

constexpr std::string_view kLoop = R"(#blocked = #ttg.blocked<{order = [1, 0]}>
!tile = tensor<8x4x!tt.ptr<f16>, #blocked>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func public @k(%p: !tile {tt.divisibility = 16 : i32} loc("k.py":1:0), %n: i32) {
    %c0 = arith.constant 0 : i32 loc(#loc)
    %c-1 = arith.constant dense<-1> : tensor<8x4xi32, #blocked>
    %r:2 = scf.for %i = %c0 to %n step %n iter_args(%a = %p, %b = %c0) -> (!tile, i32) : i32 {
      %m = arith.cmpi slt, %c-1, %c-1 : tensor<8x4xi32, #blocked>
      %v = tt.load %a mask %m {order = array<i32: 1, 0>, isVolatile} : !tile loc(#loc)
      scf.yield %a, %i : !tile, i32
    } {tt.num_stages = 3 : i32} loc("k.py":3:4)
    tt.return %r#1 : i32
  }
}
#loc = loc("k.py":2:8)
)";

std::size_t requireNoProblems(const std::filesystem::path& folder) {
    const auto paths = filesBelow(folder, {".mlir", ".ttir", ".ttgir", ".ptx", ".ll", ".hlo", "ttir.txt", "triton.txt",
                                           "llvm.txt.gz", "argmax.log.gz", "nvdisasm.txt", "optimizations.txt"});
    for (const auto& path : paths) {
        INFO(path);
        const ListingPtr listing = listingOfText(textOf(path));
        CHECK(problemsOf(*listing) == kNoWords);
        CHECK(listing->itemCount() > 5);
    }
    return paths.size();
}

TEST_CASE("every recorded file reads with no problem") {
    CHECK(requireNoProblems(test::dataPath("hopper")) >= 70);
}

TEST_CASE("every file of other projects reads with no problem") {
    const auto corpus = test::corpusPath();
    CHECK(requireNoProblems(corpus) >= 41);
}

TEST_CASE("custom syntax gives values, arguments, types and attributes") {
    const Module module{std::string(kLoop)};
    REQUIRE(module.problems().empty());
    const OpId loop = module.opOnLine(7);
    const OpId load = module.opOnLine(9);
    const auto arguments = module.arguments(module.body(loop));
    REQUIRE(arguments.size() == 3);
    CHECK(module.operands(loop).size() == 5);
    CHECK(module.operand(load, 0) == arguments[1]);
    CHECK(module.uses(arguments[1]).size() == 2);
    CHECK(module.keywordBefore(load, 1) == "mask");
    CHECK(module.name(module.operand(module.opOnLine(12), 0)) == "%r#1");
    CHECK(module.symbol(module.functionOf(load)) == "k");
    CHECK(module.find(module.refOf(load)) == load);

    CHECK(typeOf(module, arguments[0])->text == "i32");
    CHECK(typeOf(module, module.operand(load, 1))->text == "tensor<8x4xi1, #blocked>");
    const Type loaded = *typeOf(module, module.results(load)[0]);
    CHECK(loaded.shape == std::vector<std::int64_t>{8, 4});
    CHECK(loaded.byteSize() == 64);
    CHECK(loaded.resolvedEncoding == "#ttg.blocked<{order = [1, 0]}>");

    CHECK(integerAttribute(module, loop, "tt.num_stages") == 3);
    CHECK(integerAttribute(module, OpId{0}, "ttg.num-warps") == 4);
    CHECK(flagAttribute(module, load, "isVolatile"));
    CHECK(parseIntegers(*module.attribute(load, "order")) == std::vector<std::int64_t>{1, 0});
    CHECK_FALSE(module.attribute(module.functionOf(load), "tt.divisibility"));
    CHECK(constantInteger(module, module.operand(module.opOnLine(8), 0)) == -1);
    CHECK_FALSE(parseInteger("0xFF800000 : f32"));
    CHECK(module.frames(module.location(module.operand(loop, 3))).at(0).line == 1);
}

TEST_CASE("names lead to their definitions and uses") {
    const ListingPtr listing = listingOfText(std::string(kLoop));
    const auto at = [](std::string_view text) { return static_cast<std::uint32_t>(kLoop.find(text)); };
    const auto value = referencesAt(*listing, at("%a mask"));
    REQUIRE(value);
    CHECK(value->definition->begin == at("%a = %p"));
    CHECK(value->uses.size() == 2);
    const auto alias = referencesAt(*listing, at("#loc)"));
    CHECK(listing->lineOf(alias->definition->begin) == 15);
    CHECK(alias->uses.size() == 2);
    CHECK(describeAt(*listing, at("!tile {")) ==
          "!tile = tensor<8x4x!tt.ptr<f16>, #blocked>\n#blocked = #ttg.blocked<{order = [1, 0]}>");
    CHECK(locationRanges(*listing, 4).at(0).of(kLoop) == R"( loc("k.py":1:0))");
    CHECK(locationRanges(*listing, 15).at(0) == listing->lineRange(15));
    CHECK(locationRanges(*listing, 8).empty());
}

TEST_CASE("a damaged op is reported on its line, and the rest is still read") {
    const std::string damage =
        GENERATE("%m = arith.cmpi slt, (%c-1, %c-1 : i32", "%m = arith.cmpi slt, %c-1,", "%m = arith.cmpi %c-1",
                 "%m = arith.cmpi slt, %c-1 : tensor<8x4xi32", "%m = arith.cmpi %c-1 {a = \"open} : i32",
                 "%m = arith.cmpi %c-1 {a = 1 : i32", "%m = arith.cmpi %c-1] : i32", "%m = arith.cmpi %lost : i32",
                 "%m = \"arith.cmpi\"(%c-1 : (i32) -> i1", "%m = \"arith.cmpi\"(%c-1) : (i32) ->",
                 "%m = \"arith.cmpi\"(%c-1) : (i32, i32) -> i1", "%m = arith.cmpi %c-1 : i32 loc(\"a\":)",
                 "%m = arith.cmpi %c-1 : i32 loc(#lost)", "%m arith.cmpi %c-1 : i32", "%m = @@@ $$$", "%m = ");
    INFO(damage);
    const ListingPtr listing = listingOfText(
        replaced(std::string(kLoop), "%m = arith.cmpi slt, %c-1, %c-1 : tensor<8x4xi32, #blocked>", damage));
    INFO(fmt::format("{}", problemsOf(*listing)));
    REQUIRE(listing->problems().size() == 1);
    CHECK(listing->problems()[0].line == 8);
    Words names = namesOf(*listing);
    std::erase(names, "arith.cmpi");
    CHECK(names == Words{"module", "tt.func", "arith.constant", "arith.constant", "scf.for", "tt.load", "scf.yield",
                         "tt.return"});
    const Module& module = *listing->module();
    CHECK(module[module.opOnLine(9)].parent == module.opOnLine(7));
    CHECK(module.frames(module.opOnLine(7)).at(0).line == 3);
}

TEST_CASE("other kinds of damage are one problem each") {
    const auto problems = [](std::string_view from, std::string_view to) {
        return problemsOf(*listingOfText(replaced(std::string(kLoop), from, to)));
    };
    CHECK(problems("%b = %c0)", "%b = %c0") == Words{"7: in 'scf.for': a '(' is not closed"});
    CHECK(problems("%n: i32)", "%n: tensor<i32)") == Words{"4: in 'tt.func': a '<' is not closed"});
    CHECK(problems("      scf.yield", "what is this\n      scf.yield") ==
          Words{"10: expected an op, not 'what is this'"});
    CHECK(problems("      %v =", "<<<<<<< HEAD\n      %v =").size() == 1);
    CHECK(problems("  }\n}", "  }") == Words{"3: the region of 'module' is never closed"});
    CHECK(problems("  }\n}", "  }\n}\n}") == Words{"15: this '}' closes nothing"});
    CHECK(problems("%v =", "%m =") == Words{"9: '%m' is defined twice"});
    CHECK(problems(R"(loc("k.py":2:8))", "loc(callsite(#loc at #loc))") ==
          Words{"5: the location '#loc' is defined in a circle"});
}

TEST_CASE("syntax that few dialects use reads as it is meant") {
    const auto [text, names] = GENERATE(table<std::string, Words>({
        {"x.module Logical requires #x.v<1> {\n  x.func @f() \"None\"\n  attributes {a} {\n    x.Return\n  "
         "}\n}\nx.func @g()\n",
         {"x.module", "x.func", "x.Return", "x.func"}},
        {"func.func @f(%n: index) {\n  gpu.launch_func @a::@b\n    blocks in (%n, %n, %n)\n  return\n}\n",
         {"func.func", "gpu.launch_func", "return"}},
        {"%0 = x.unary : f64\n  present={\n  ^bb0(%p: f64):\n    x.yield %p : f64\n  }\n  absent={}\n",
         {"x.unary", "x.yield"}},
        {"module {\nfunc.func private @a()\n// -----\nfunc.func private @b()\n}\n",
         {"module", "func.func", "func.func"}},
        {"f {\n  p = f32[2] parameter(0)\n  ROOT n = f32[2] negate(p)\n}\n", {"parameter", "negate"}},
    }));
    const ListingPtr listing = listingOfText(text);
    CHECK(problemsOf(*listing) == kNoWords);
    CHECK(namesOf(*listing) == names);
}

TEST_CASE("aliases may share their line with each other and with the module") {
    const ListingPtr listing = listingOfText(
        "#map = affine_map<(d0) -> (d0)> !t = tensor<4xf32> #n = 1 : i32 module { func.func @f(%a: !t) { return } }");
    CHECK(problemsOf(*listing) == kNoWords);
    CHECK(namesOf(*listing) == Words{"module", "func.func", "return"});
    CHECK(listing->module()->resolve("!t", 0) == "tensor<4xf32>");
    CHECK(listing->module()->resolve("#n", 0) == "1 : i32");
}

TEST_CASE("an op's results may take many lines, but not any number") {
    const auto withResults = [](int lines) {
        std::string text = "module {\n";
        for (int line = 0; line < lines; ++line) {
            text += fmt::format("%r{},\n", line);
        }
        return Module(text + "%last = a.b\n}\n");
    };
    CHECK(withResults(60).results(OpId{1}).size() == 61);
    CHECK_FALSE(withResults(1000).problems().empty());
}

TEST_CASE("lines of a log round the IR change nothing") {
    const std::string noise =
        "W1225 12:00:01 run.py:7] it's \"slow (really\ntrain.py:3: UserWarning: {\n100%|###| 3/3\nDone.\n";
    const ListingPtr plain = listingOfText(std::string(kLoop));
    const ListingPtr logged = listingOfText(noise + "ttgir: " + std::string(kLoop) + noise);
    CHECK(problemsOf(*logged) == kNoWords);
    CHECK(namesOf(*logged) == namesOf(*plain));
    CHECK(logged->module()->aliases().size() == 3);
}

TEST_CASE("cases of a test file, and modules printed one after another, keep their own aliases") {
    const std::string between = GENERATE("// -----\n", "");
    const ListingPtr listing =
        listingOfText(std::string(kLoop) + between + replaced(std::string(kLoop), "\":2:8", "\":20:8"));
    CHECK(problemsOf(*listing) == kNoWords);
    CHECK(stackOf(*listing, 2) == "k.py:2:8");
    CHECK(stackOf(*listing, 11) == "k.py:20:8");
}

TEST_CASE("emitter chains read the same in both spellings, last hop first") {
    const std::string chain = R"("dot.1 -> fusion_emitter.cc:1410 -> helpers.cc:212")";
    const std::string location = GENERATE_COPY(chain, "loc(" + chain + ")", std::string(60, ' ') + chain);
    const ListingPtr listing = listingOfText(replaced(R"(module {
  tt.func @f(%a: f32 LOC) {
    %t = arith.constant true LOC
    %0 = "arith.addf"(%a, %a) : (f32, f32) -> f32 LOC
    tt.print "x -> y.cc:1" {hex = false} : %0 : f32 LOC
    scf.if %t {
      tt.return LOC
    } LOC
  } LOC
} LOC
)",
                                                      "LOC", location));
    CHECK(problemsOf(*listing) == kNoWords);
    REQUIRE(listing->itemCount() == 7);
    for (std::uint32_t item = 0; item < 7; ++item) {
        CHECK(stackOf(*listing, item) == "helpers.cc:212 < fusion_emitter.cc:1410");
        CHECK(listing->names(ItemId{item}) == Words{"dot.1"});
    }
    CHECK(listing->frames(ItemId{3}).front().emitter);
    CHECK(OriginIndex(*listing).itemsOf("fusion_emitter.cc", 1410).size() == 7);
    CHECK(stackOf(*listingOfText(R"(%0 = a.b : f32 " -> c.cc:3")"), 0) == "c.cc:3");
}

TEST_CASE("IREE's lists of parameters are operands, and no region") {
    const auto [op, operands] = GENERATE(table<std::string, std::size_t>({
        {"%r:2, %t = stream.cmd.parameter.load {\n %s::%k[%i] : !r{%n},\n %s::%k[%i] : !r{%n}\n } => !t", 8},
        {"%r, %t = stream.cmd.parameter.load await(%s) => {\n %k[%i] : !r{%n}\n } => !t", 4},
        {"%t = stream.cmd.parameter.scatter {\n %s[%i for %n] : !r{%n} -> %s::%k[%i]\n } => !t", 7},
        {"%t = stream.parameter.gather {\n \"s\"::\"k\"[%i] -> %s[%i for %n] : !r{%n}\n } => !t", 5},
        {"io_parameters.gather<%s : !hal.device> wait(%k) {\n %s::%k[%i] -> %s[%i for %n] : !hal.buffer\n }", 8},
        {"%t = stream.cmd.parameter.read await(%s) => %s::%k[%i] -> %s[%i for %n] : !r{%n} => !t", 8},
    }));
    INFO(op);
    const ListingPtr listing =
        listingOfText("util.func @f(%s: !b, %k: !b, %i: i64, %n: index) {\n " + op + "\n util.return\n}\n");
    CHECK(problemsOf(*listing) == kNoWords);
    REQUIRE(listing->itemCount() == 3);
    CHECK(listing->module()->operands(OpId{1}).size() == operands);
}

TEST_CASE("nesting past the limit is refused") {
    const auto repeat = [](std::string_view piece) {
        return replaced(std::string(kDeepestNesting + 1, '.'), ".", piece);
    };
    const std::string text = GENERATE_COPY(repeat("module {\n"), "%0 = a.b : " + repeat("t<"),
                                           "%0 = a.b " + repeat("("), "%0 = a.b loc(" + repeat("\"n\"("));
    CHECK_THROWS_WITH(Module(text), Catch::Matchers::ContainsSubstring("nested more than 512 deep"));
    CHECK_THROWS_AS(checkDocumentSize(kLargestDocument + 1), Error);
}

} // namespace
} // namespace kdbg::ir
