#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/instrument/proposals.h"
#include "core/instrument/reorder.h"
#include "core/ir/types.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <random>
#include <set>

namespace kdbg::instrument {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string textOf(const std::string& file) {
    return std::string(readFile(test::dataPath("hopper/" + file)).view());
}

ir::OpId loopOf(const ir::Module& module) {
    const std::vector<ir::OpId> ops = module.allOps();
    return *std::ranges::find(ops, "scf.for", [&](ir::OpId op) { return module.name(op); });
}

/// The `nth` op of the loop with that name.
ir::OpId inLoop(const ir::Module& module, std::string_view name, std::size_t nth = 0) {
    std::vector<ir::OpId> ops = module.ops(module.body(loopOf(module)));
    std::erase_if(ops, [&](ir::OpId op) { return module.name(op) != name; });
    return ops.at(nth);
}

/// The loop's loads, stores, copies, dots and waits, a letter each, and the waits with their counts.
std::string outline(const std::string& text) {
    const std::map<std::string_view, std::string_view> letters{{"tt.load", "L"},
                                                               {"tt.store", "S"},
                                                               {"gpu.barrier", "|"},
                                                               {"ttg.async_copy_global_to_local", "C"},
                                                               {"ttg.async_commit_group", "c"},
                                                               {"ttg.async_wait", "W"},
                                                               {"ttng.warp_group_dot", "D"},
                                                               {"ttng.warp_group_dot_wait", "w"}};
    const ir::Module module(text);
    REQUIRE(module.problems().empty());
    std::string result;
    for (const ir::OpId op : module.ops(module.body(loopOf(module)))) {
        result += letters.contains(module.name(op)) ? letters.at(module.name(op)) : "";
        for (const char* key : {"num", "pendings"}) {
            const std::optional<std::int64_t> count = ir::integerAttribute(module, op, key);
            result += count ? std::to_string(*count) : "";
        }
    }
    return result;
}

std::set<std::string> outlinesOf(const Proposals& proposals) {
    std::set<std::string> outlines;
    for (const Proposal& proposal : proposals.safe) {
        outlines.insert(outline(proposal.text));
    }
    return outlines;
}

std::multiset<std::string> linesWithoutWaits(std::string_view text) {
    std::multiset<std::string> lines;
    while (!text.empty()) {
        const std::string_view line = takeLine(text);
        if (line.find("_wait ") == std::string_view::npos && trim(line) != "gpu.barrier") {
            lines.emplace(line);
        }
    }
    return lines;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    REQUIRE(text.find(from) != std::string::npos);
    return text.replace(text.find(from), from.size(), to);
}

std::string fp8WithStore() {
    return replaced(
        textOf("probes/original.ttgir"), "      %scale_79 = ",
        "      %one = arith.constant 1.0 : f32\n      tt.store %sa, %one : !tt.ptr<f32>\n      %scale_79 = ");
}

} // namespace

TEST_CASE("an op that moves up takes what it needs, and one that moves down takes its users") {
    const ir::Module module(textOf("probes/original.ttgir"));
    REQUIRE(outline(std::string(module.text())) == "W2Dw0LLCcCc");

    const MovedOp up = moveOp(module, inLoop(module, "tt.load", 1), inLoop(module, "ttg.async_wait"));
    CHECK(outline(up.text) == "LW2Dw0LCcCc");
    CHECK(up.carried.size() == 1);
    CHECK(up.text.substr(up.offset).starts_with("%scale_82 = tt.load"));
    CHECK(up.description == "moved the load on line 107 before the copy wait on line 99, with 1 op tied to it");
    CHECK(up.warnings.empty());

    const MovedOp down = moveOp(module, inLoop(module, "ttng.warp_group_dot_wait"), inLoop(module, "scf.yield"));
    CHECK(outline(down.text) == "W2DLLCcCcw0");
    CHECK(down.carried.size() == 2);
}

TEST_CASE("a copy keeps its commit, and a wait that it passes counts one more") {
    const ir::Module module(textOf("probes/original.ttgir"));
    const MovedOp moved =
        moveOp(module, inLoop(module, "ttg.async_copy_global_to_local"), inLoop(module, "ttg.async_wait"));
    // Other warps may still be in the dot, which reads a slot that the next copies fill.
    CHECK(outline(moved.text) == "CcW3Dw0LL|Cc");
    CHECK(safetyOf(ir::Module(moved.text)).verdict == schedule::Verdict::Safe);
}

TEST_CASE("a move may make a hazard, which the checker then finds") {
    const ir::Module module(textOf("compiled/matmul_s3/matmul.ttgir"));
    const MovedOp moved =
        moveOp(module, inLoop(module, "ttg.async_copy_global_to_local"), inLoop(module, "ttng.warp_group_dot_wait"));
    CHECK(safetyOf(ir::Module(moved.text)).verdict == schedule::Verdict::Hazard);
}

TEST_CASE("an impossible move says why") {
    const ir::Module module(textOf("probes/original.ttgir"));
    const ir::OpId dot = inLoop(module, "ttng.warp_group_dot");
    const ir::OpId wait = inLoop(module, "ttng.warp_group_dot_wait");
    CHECK_THROWS_WITH(moveOp(module, wait, dot), "the dot wait on line 103 needs the result of the dot on line 102");
    CHECK_THROWS_WITH(moveOp(module, dot, wait), ContainsSubstring("there already"));
    CHECK_THROWS_WITH(moveOp(module, dot, loopOf(module)), ContainsSubstring("its own block"));
    CHECK_THROWS_WITH(moveOp(module, inLoop(module, "scf.yield"), dot), ContainsSubstring("must stay last"));
}

TEST_CASE("a load that is dragged past a store gets a warning, and tune never does that") {
    const ir::Module module(fp8WithStore());
    const MovedOp moved = moveOp(module, inLoop(module, "tt.load"), inLoop(module, "ttg.async_wait"));
    REQUIRE(moved.warnings.size() == 1);
    CHECK_THAT(moved.warnings[0], ContainsSubstring("passes the store on line 105"));

    const std::set<std::string> outlines = outlinesOf(proposeOrders(module));
    CHECK_FALSE(outlines.empty());
    for (const std::string& order : outlines) {
        CAPTURE(order);
        CHECK(order.find('S') < order.find_first_of("LC"));
        CHECK(order.find('W') < order.find('S'));
    }
}

TEST_CASE("random moves keep every line, and every value defined before its uses") {
    const std::string file = GENERATE("probes/original.ttgir", "compiled/attention_s3/attention.ttgir");
    std::string text = textOf(file);
    const std::multiset<std::string> lines = linesWithoutWaits(text);
    std::mt19937 random(7);
    int moves = 0;
    for (int step = 0; step < 80; ++step) {
        const ir::Module module(text);
        const std::vector<ir::OpId> ops = module.ops(module.body(loopOf(module)));
        const ir::OpId op = ops[random() % ops.size()];
        try {
            text = moveOp(module, op, ops[random() % ops.size()]).text;
            CHECK(text != module.text());
            ++moves;
        } catch (const Error&) {
            continue;
        }
        for (const ir::OpId user : module.nestedOps(loopOf(module))) {
            REQUIRE(std::ranges::all_of(module.operands(user), [&](const ir::Operand& operand) {
                return operand.value != ir::ValueId::None && module[operand.value].name.begin < operand.text.begin;
            }));
        }
    }
    CHECK(moves > 30);
    CHECK(linesWithoutWaits(text) == lines);
}

TEST_CASE("the proposals hold the order that was measured to be fastest, whatever the names are") {
    const std::string text = replaced(textOf("probes/original.ttgir"), "@fp8_blockwise", "@anything");
    const Proposals proposals = proposeOrders(ir::Module(text));
    CHECK(outlinesOf(proposals).contains(outline(textOf("probes/scale_loads_and_copies_under_dot.ttgir"))));
    CHECK(outlinesOf(proposals).contains(outline(textOf("probes/scale_loads_first.ttgir"))));
    CHECK_FALSE(proposals.truncated);
    std::set<std::string> names;
    for (const Proposal& proposal : proposals.safe) {
        CHECK(linesWithoutWaits(proposal.text) == linesWithoutWaits(text));
        CHECK(names.insert(proposal.name).second);
    }
    const Proposals few = proposeOrders(ir::Module(text), 2);
    CHECK((few.safe.size() == 2 && few.truncated));
}

TEST_CASE("no proposal for matmul puts a copy before the wait that frees its slot") {
    const Proposals proposals = proposeOrders(ir::Module(textOf("compiled/matmul_s3/matmul.ttgir")));
    CHECK(proposals.rejected > 0);
    for (const std::string& order : outlinesOf(proposals)) {
        CHECK(order.find('w') < order.find('C'));
    }
}

TEST_CASE("a wait that is stricter than it need be is relaxed, as far as the compiler had it") {
    const std::set<std::string> outlines =
        outlinesOf(proposeOrders(ir::Module(textOf("edits/matmul_s3.copy_wait_0.ttgir"))));
    CHECK(outlines.contains("W2Dw1CcCc"));
    CHECK_FALSE(outlines.contains("W3Dw1CcCc"));
}

TEST_CASE("with nothing to propose, the reason is given") {
    CHECK_THAT(proposeOrders(ir::Module(textOf("edits/fp8_s3.copy_wait_plus1.ttgir"))).reason,
               ContainsSubstring("not known to be safe"));
    CHECK(proposeOrders(ir::Module(std::string("tt.func @f() {\n  tt.return\n}\n"))).reason == "it has no loop");
}

} // namespace kdbg::instrument
