#include "core/ir/cubin.h"
#include "core/ir/demangle.h"
#include "core/ir/navigation.h"
#include "core/ir/source_finder.h"
#include "core/ir/spirv.h"
#include "tests/core/ir/helpers.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>

#include <set>

namespace kdbg::ir {
namespace {

std::set<std::string> stacksOf(const Listing& listing, std::string_view name) {
    std::set<std::string> stacks;
    for (std::uint32_t item = 0; item < listing.itemCount(); ++item) {
        if (listing.name(ItemId{item}).starts_with(name)) {
            stacks.insert(stackOf(listing, item));
        }
    }
    return stacks;
}

// tests/data/ir/README.md says how these were made from inlined.ll.
TEST_CASE("an inlined multiplication has its callers in LLVM IR, PTX and SASS") {
    const ListingPtr llvm = listingOfText(textOf(test::dataPath("ir/inlined.ll")));
    CHECK(namesOf(*llvm) == Words{"load", "switch", "fmul", "store", "br", "ret", "store", "ret"});
    CHECK(stacksOf(*llvm, "fmul") ==
          std::set<std::string>{"/src/math.h:3:12 < /src/math.h:8:10 < /src/kernel.cu:21:9"});
    CHECK(llvm->itemAtLine((*llvm)[ItemId{1}].line + 1) == ItemId{1});
    CHECK(stackOf(*llvm, 1) == "/src/kernel.cu:20:5");

    const ListingPtr ptx = listingOfText(textOf(test::dataPath("ir/inlined.ptx")));
    CHECK(problemsOf(*ptx) == kNoWords);
    CHECK(stacksOf(*ptx, "mul") == stacksOf(*llvm, "fmul"));
    CHECK(ptx->functions().size() == 2);

    const ListingPtr sass = listingOfText(textOf(test::dataPath("ir/inlined.sass")));
    CHECK(sass->stage() == Stage::Sass);
    CHECK(stacksOf(*sass, "FMUL") == std::set<std::string>{"/src/math.h:3 < /src/math.h:8 < /src/kernel.cu:21"});
}

TEST_CASE("Triton's PTX gives its callers in comments") {
    const ListingPtr ptx = listingOfText(textOf(test::dataPath("hopper/compiled/attention_s3/attention.ptx")));
    const ListingPtr ttgir = listingOfText(textOf(test::dataPath("hopper/compiled/attention_s3/attention.ttgir")));
    CHECK(stacksOf(*ptx, "max.f32") == stacksOf(*ttgir, "arith.maxnumf"));
}

TEST_CASE("a cubin's line table agrees with nvdisasm") {
    for (const auto& [binary, listing] : {std::pair{"hopper/samples/matmul.cubin", "hopper/samples/nvdisasm.txt"},
                                          {"ir/inlined.cubin", "ir/inlined.sass"}}) {
        INFO(binary);
        const Cubin cubin = readCubin(readFile(test::dataPath(binary)).view());
        CHECK(cubin.problems == kNoWords);
        const std::string text = textOf(test::dataPath(listing));
        const ListingPtr annotated = listingOfText(text);
        const Listing bare(Bytes(replaced(text, "//## File", "//")), Stage::Sass, {}, &cubin);
        REQUIRE(bare.itemCount() > 20);
        for (std::uint32_t item = 0; item < bare.itemCount(); ++item) {
            REQUIRE(bare.frames(ItemId{item}).at(0) == annotated->frames(ItemId{item}).at(0));
        }
    }
}

TEST_CASE("symbols are demangled as c++filt does, and other names are left") {
    CHECK(demangle("_ZN2at6native6kernelIfLi4EEEvPT_i") == "void at::native::kernel<float, 4>(float*, int)");
    CHECK(demangle("i") == "i");
    CHECK(demangle("_Zebra") == "_Zebra");
    const std::string deep = "_Z1f" + std::string(1 << 20, 'P') + "i";
    CHECK((demangle(deep) == deep));
}

TEST_CASE("a DebugLine of SPIR-V may name its file by a DebugSource or, as DPC++ does, by the string") {
    const auto instruction = [](std::uint32_t opcode, std::vector<std::uint32_t> words, std::string text = {}) {
        text.resize(text.empty() ? 0 : text.size() / 4 * 4 + 4);
        words.insert(words.begin(), static_cast<std::uint32_t>(1 + words.size() + text.size() / 4) << 16 | opcode);
        return std::string(reinterpret_cast<const char*>(words.data()), 4 * words.size()) + text;
    };
    enum : std::uint32_t { Set = 1, Path, Source, Seven, Kernel };
    for (const std::uint32_t file : {Source, Path}) {
        const Cubin read = readSpirvLines(
            std::string(20, '\0') + instruction(11, {Set}, "NonSemantic.Shader.DebugInfo.200") +
            instruction(15, {6, Kernel}, "entry") + instruction(7, {Path}, "k.cpp") +
            instruction(5, {Kernel}, "other") + instruction(43, {0, Seven, 7}) +
            instruction(12, {0, Source, Set, 35, Path}) + instruction(54, {0, Kernel, 0, 0}) + instruction(248, {9}) +
            instruction(12, {0, 10, Set, 103, file, Seven, Seven, Seven, Seven}) + instruction(56, {}));
        REQUIRE(read.functions.size() == 1);
        CHECK(read.functions[0].name == "entry");
        const LineRow& row = read.functions[0].sourceLines.at(0);
        CHECK(read.files.at(row.file) == "k.cpp");
        CHECK(row.line == 7);
    }
}

TEST_CASE("a cut cubin is a problem and not a crash") {
    const Bytes binary = readFile(test::dataPath("ir/inlined.cubin"));
    CHECK(problemsOf(Listing(binary.slice(0, 500), Stage::Cubin)).at(0).starts_with("1: damaged ELF"));
}

TEST_CASE("damaged instructions are reported, and the rest is read") {
    const std::string ptx =
        ".version 8.0\n.entry k()\n{\n.loc 1 2 3\n@%p1 bra L;\nadd.s32 %r1, %r2\n??\nL: ret;\n}\n.file 1 \"a.py\"\n";
    CHECK(problemsOf(*listingOfText(ptx)) ==
          Words{"6: in 'add.s32': expected ';'", "7: expected an instruction, not '?\?'"});
    CHECK(namesOf(*listingOfText(ptx)) == Words{"bra", "add.s32", "ret"});
    CHECK(problemsOf(*listingOfText("define void @f() {\n  ret void, !dbg !4\n")) ==
          Words{"1: this function is never closed", "2: the location '!4' is not defined"});
}

TEST_CASE("HLO has its Python stack in either spelling") {
    const ListingPtr tables =
        listingOfText(textOf(test::dataPath("hopper/xla/module_2650.jit_block.before_optimizations.txt")));
    CHECK(stacksOf(*tables, "dot") == std::set<std::string>{"/src/xla.py:4:26 < /src/xla.py:5:6"});
    const ListingPtr older = listingOfText("HloModule m\n\nENTRY e {\n  ROOT t = (f32[2]{0}, s32[]) tuple(a, b), "
                                           "metadata={op_name=\"a b\" source_file=\"m.py\" source_line=7}\n}\n");
    CHECK(stacksOf(*older, "tuple") == std::set<std::string>{"m.py:7"});
    CHECK(older->names(ItemId{0}) == Words{"t"});
}

TEST_CASE("values of LLVM IR lead to their definitions") {
    const ListingPtr listing = listingOfText(textOf(test::dataPath("ir/inlined.ll")));
    const auto at = [&](std::string_view text) { return static_cast<std::uint32_t>(listing->text().find(text)); };
    CHECK(referencesAt(*listing, at("%x, %x"))->definition->begin == at("%x = load"));
    CHECK(referencesAt(*listing, at("%x, %x"))->uses.size() == 2);
    CHECK(referencesAt(*listing, at("%done"))->definition->begin == at("done:"));
    CHECK(referencesAt(*listing, at("%out, "))->uses.size() == 2);
    CHECK(locationRanges(*listing, listing->lineOf(at("fmul"))).at(0).of(listing->text()) == ", !dbg !12");
}

TEST_CASE("sources are found by their base name, and several matches are all given") {
    const TemporaryDirectory root;
    for (const std::string name : {"gpu/emitter.cc", "cpu/emitter.cc", "gpu/helpers.cc", "gpu/key.pem"}) {
        std::filesystem::create_directories((root / name).parent_path());
        writeFile(root / name, "text");
    }
    const SourceFinder finder({root.path()});
    CHECK(finder.find("helpers.cc").size() == 1);
    CHECK(finder.find("emitter.cc").size() == 2);
    CHECK(finder.find("/elsewhere/cpu/emitter.cc") == std::vector{std::filesystem::canonical(root / "cpu/emitter.cc")});
    CHECK(finder.find("absent.cc").empty());
    CHECK(finder.find((root / "gpu/key.pem").string()).empty());
}

} // namespace
} // namespace kdbg::ir
