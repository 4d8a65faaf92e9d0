#include "core/ir/pass_log.h"
#include "tests/core/ir/helpers.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace kdbg::ir {
namespace {

using Effect = Pass::Effect;

std::string compareTexts(const std::string& left, const std::string& right) {
    return summarise(diff(*listingOfText(left), *listingOfText(right)));
}

std::string recorded(const std::string& name) {
    return textOf(test::dataPath("hopper/" + name));
}

TEST_CASE("each edit of a kernel shows in the lines that were edited, and no others") {
    int edits = 0;
    for (const auto& path : filesBelow(test::dataPath("hopper/edits"),
                                       {"_0.ttgir", "plus1.ttgir", "plus2.ttgir", "short.ttgir", "ahead.ttgir"})) {
        INFO(path);
        const std::string name = path.filename();
        const ListingPtr original =
            listingOfText(recorded("edits/" + name.substr(0, name.find('.')) + ".original.ttgir"));
        const ListingPtr edited = listingOfText(textOf(path));
        REQUIRE(original->lineCount() == edited->lineCount());
        std::vector<std::uint32_t> expected;
        for (std::uint32_t line = 1; line <= original->lineCount(); ++line) {
            expected.insert(expected.end(), original->line(line) == edited->line(line) ? 0 : 1, line);
        }
        std::vector<std::uint32_t> found;
        for (const DiffRow& row : diff(*original, *edited).rows) {
            found.insert(found.end(), row.kind == DiffRow::Kind::Same ? 0 : 1, row.leftLine);
        }
        CHECK(found == expected);
        ++edits;
    }
    CHECK(edits >= 25);
}

TEST_CASE("a diff sees data flow, layouts, regions and order") {
    const std::string base = "#a = #x.layout<1>\nfunc.func @f(%x: f32, %y: f32, %c: i1) {\n%0 = x.sub %x, %y : "
                             "tensor<#a>\nscf.if %c {\nx.first %0\n}\nx.second\nx.third\n}\n";
    CHECK(compareTexts(base, replaced(replaced(base, "#a = #x.layout<1>", ""), "#a", "#x.layout<1>")) ==
          "no difference");
    CHECK(compareTexts(base, replaced(base, "sub %x, %y", "sub %y, %x")) == "1 changed");
    CHECK(compareTexts(base, replaced(base, "layout<1>", "layout<2>")) == "1 changed");
    CHECK(compareTexts(base, replaced(base, "}\nx.second", "x.second\n}")) == "1 changed");
    CHECK(compareTexts(base, replaced(base, "x.second\nx.third", "x.third\nx.second")) == "1 moved");
    CHECK(compareTexts(base, replaced(base, "%0 =", "%1 = x.new : f32\n%0 =")) == "1 added");
    CHECK(compareTexts(recorded("probes/original.ttgir"), recorded("probes/scale_loads_first.ttgir")) == "4 moved");
}

TEST_CASE("PTX and LLVM IR are compared without their registers' names and their locations") {
    const std::string ptx = recorded("compiled/row_argmax/row_argmax.ptx");
    CHECK(compareTexts(ptx, replaced(replaced(ptx, "%r1", "%r991"), ".loc\t1 8", ".loc\t1 9")) == "no difference");
    CHECK(compareTexts(ptx, replaced(ptx, ".reqntid 128", ".reqntid 256")) == "1 changed");
    CHECK(compareTexts(ptx, replaced(ptx, "%tid.x", "%tid.y")) == "1 changed");
    const std::string llvm = textOf(test::dataPath("ir/inlined.ll"));
    CHECK(compareTexts(llvm, replaced(replaced(replaced(llvm, "%x", "%7"), ", !dbg !12", ""), "done", "end")) ==
          "no difference");
    CHECK(compareTexts(llvm, replaced(llvm, "store float %square", "store float %x")) == "1 changed");
}

std::size_t passNamed(const PassLog& log, std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(log.passes(), name, &Pass::name) - log.passes().begin());
}

TEST_CASE("Triton's log says which passes changed the IR and which made an op") {
    const PassLog log(listingOfText(recorded("passes/row_argmax.log.gz")));
    // Two of its 79 dumps are printed by the pipeliner in the middle of its work.
    REQUIRE(log.passes().size() == 77);
    for (const Pass& pass : std::span(log.passes()).first(76)) {
        INFO(pass.name << " on line " << pass.line);
        CHECK(pass.effect == (trim(pass.before.of(log.listing().text())) == trim(pass.after.of(log.listing().text()))
                                  ? Effect::Unchanged
                                  : Effect::Changed));
    }
    CHECK(log.passes().back().effect == Effect::Unknown);
    CHECK(log.passes()[8].function == "row_argmax");
    const std::size_t pipeliner = passNamed(log, "TritonGPUPipeline");
    CHECK(log.passes()[pipeliner].argument == "tritongpu-pipeline");

    const ListingPtr final = listingOfText(recorded("compiled/row_argmax/row_argmax.ttgir"));
    const Words names = namesOf(*final);
    const auto historyOf = [&](std::string_view name) {
        return log.history(*final, static_cast<ItemId>(std::ranges::find(names, name) - names.begin())).value();
    };
    CHECK(historyOf("ttg.async_wait").introducedBy == pipeliner);
    CHECK_FALSE(historyOf("tt.make_range").introducedBy);
    CHECK(historyOf("tt.make_range").changedBy.at(0) == passNamed(log, "ConvertTritonToTritonGPU"));
    CHECK_FALSE(log.history(*listingOfText(recorded("compiled/attention_s3/attention.ttgir")), ItemId{100}));
}

TEST_CASE("a second kernel in a log is not the work of the first one's last pass") {
    const std::string one = recorded("passes/row_argmax.log.gz");
    const PassLog log(listingOfText(one + one));
    CHECK(log.passes().at(76).effect == Effect::Unknown);
}

TEST_CASE("a log may end anywhere in a dump's header") {
    const std::string earlier = "// -----// IR Dump Before Inliner (inline) //----- //\nmodule {\n}\n";
    const std::string header = "// -----// IR Dump Before CSE (cse) ('tt.func' operation: @row_argmax) //----- //";
    const std::size_t name = header.find("row_argmax");
    for (std::size_t kept = header.find("Before"); kept <= header.size(); ++kept) {
        INFO(header.substr(0, kept));
        const PassLog log(listingOfText(earlier + header.substr(0, kept)));
        REQUIRE(log.passes().size() == 2);
        CHECK(log.passes()[1].function == std::string("row_argmax").substr(0, kept - std::min(kept, name)));
    }
}

TEST_CASE("XLA's log names the pass that made an op") {
    const PassLog log(listingOfText(recorded("xla/jit_block.gemm_fusion_dot_general_1.triton-to-llvm.txt.gz")));
    CHECK(log.passes().front().argument == "triton-xla-squeeze-dims");
    const Words names = namesOf(log.listing());
    const auto last =
        static_cast<ItemId>(names.rend() - std::ranges::find(names.rbegin(), names.rend(), "ttng.wait_barrier") - 1);
    CHECK(log.history(last).introducedBy == passNamed(log, "TritonGPUPipeline"));
}

TEST_CASE("logs of mlir-opt read alike, printed before or after, by function or by module") {
    const Words flags = GENERATE(Words{"--mlir-print-ir-before-all"}, Words{"--mlir-print-ir-after-all"},
                                 Words{"--mlir-print-ir-before-all", "--mlir-print-ir-after-all"},
                                 Words{"--mlir-print-ir-after-all", "--mlir-print-ir-module-scope"});
    INFO(fmt::format("{}", flags));
    Words command{test::llvmTool("mlir-opt"), "--mlir-disable-threading",
                  "--pass-pipeline=builtin.module(symbol-dce,func.func(cse,lower-affine),symbol-dce)"};
    command.insert(command.end(), flags.begin(), flags.end());
    const test::Run run =
        test::run(command, {.input = "func.func @a(%i: index) -> index {\n%0 = affine.apply affine_map<(d0) -> (d0 * "
                                     "3)>(%i)\nreturn %0 : index\n}\n"
                                     "func.func @b(%i: i32) -> i32 {\n%0 = arith.addi %i, %i : i32\n%1 = arith.addi "
                                     "%i, %i : i32\n%2 = arith.subi %0, %1 : i32\nreturn %2 : i32\n}\n"});
    const PassLog log(listingOfText(run.err));
    Words effects;
    for (std::size_t index = 1; index < 5 && log.passes().size() == 6; ++index) {
        effects.push_back(fmt::format("{} {} {}", log.passes()[index].argument, log.passes()[index].function,
                                      summarise(log.diff(index))));
        CHECK(log.passes()[index].effect != Effect::Unknown);
    }
    CHECK(effects == Words{"cse a no difference", "lower-affine a 1 removed, 2 added", "cse b 1 changed, 1 removed",
                           "lower-affine b no difference"});
    const Words names = namesOf(log.listing());
    CHECK(log.history(
                 static_cast<ItemId>(names.rend() - std::ranges::find(names.rbegin(), names.rend(), "arith.muli") - 1))
              .introducedBy == 2);
}

} // namespace
} // namespace kdbg::ir
