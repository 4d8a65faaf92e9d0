#include "core/analysis/code/ir_index.h"
#include "core/analysis/code/kernel_resources.h"
#include "core/analysis/launches/launch_names.h"
#include "core/import/inputs.h"
#include "tests/core/ir/helpers.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>

#include <set>

namespace kdbg::analysis {
namespace {

using ir::Stage;
using NameSet = std::set<std::string>;

class Opened {
public:
    explicit Opened(const std::vector<std::filesystem::path>& inputs, const importer::Options& options = {})
        : index(std::make_shared<const session::Session>(importer::open(inputs, options))) {}

    DocumentId operator[](Stage stage) const { return index.session().documentOf(KernelId{}, stage).value(); }

    ir::ItemId first(Stage stage, std::string_view name) const {
        const ir::Words names = ir::namesOf(*index.listing((*this)[stage]));
        const auto found =
            std::ranges::find_if(names, [&](const std::string& other) { return other.starts_with(name); });
        REQUIRE(found != names.end());
        return static_cast<ir::ItemId>(found - names.begin());
    }

    /// Their names up to the second dot, with a `?` after a guess.
    NameSet counterparts(Stage from, std::string_view name, Stage to) const {
        NameSet names;
        for (const Link& link : index.counterparts((*this)[from], first(from, name), (*this)[to])) {
            const std::string_view other = index.listing((*this)[to])->name(link.item);
            names.insert(std::string(other.substr(0, other.find('.', other.find('.') + 1))) + (link.known ? "" : "?"));
        }
        return names;
    }

    IrIndex index;
};

TEST_CASE("a cache folder is one kernel, whose stages link to each other and to the source") {
    const auto folder = test::dataPath("hopper/compiled/attention_s3");
    const Opened opened({folder}, {.sourceRoots = {test::dataPath("hopper")}});
    const session::Session& session = opened.index.session();
    REQUIRE(session.kernels.size() == 1);
    CHECK(session.kernels[0].name == "attention");
    CHECK(session.kernels[0].binary == hashOf(readFile(folder / "attention.cubin").view()));
    CHECK(session.kernels[0].properties.at("target.arch") == "90");
    CHECK(opened.index.sourceFiles(KernelId{}).front() == "/src/kernels.py");
    CHECK(opened.index.findSource("/src/kernels.py").stored->readAll().view() ==
          ir::textOf(test::dataPath("hopper/kernels.py")));

    CHECK(opened.counterparts(Stage::Ttgir, "arith.maxnumf", Stage::Ttir) == NameSet{"arith.maxnumf"});
    CHECK(opened.counterparts(Stage::Ttgir, "arith.maxnumf", Stage::Ptx) == NameSet{"max.f32"});
    CHECK(opened.counterparts(Stage::Ptx, "wgmma.mma_async", Stage::Ttir) == NameSet{"tt.dot"});
    // The line table has neither columns nor callers.
    CHECK(opened.counterparts(Stage::Ttgir, "arith.maxnumf", Stage::Cubin) == NameSet{"code?"});

    const ir::ItemId maximum = opened.first(Stage::Ttgir, "arith.maxnumf");
    CHECK(opened.index.linesInSource(opened[Stage::Ttgir], maximum, "/src/kernels.py") ==
          std::vector<Link>{{66, ir::ItemId::None, true}});
    const auto made = opened.index.producedBy("kernels.py", 66, opened[Stage::Ttgir]);
    CHECK(std::ranges::find(made, maximum, &Link::item) != made.end());
    // A constant has lost its location, and borrows its user's.
    const auto borrowed =
        opened.index.linesInSource(opened[Stage::Ttgir], opened.first(Stage::Ttgir, "arith.constant"), "kernels.py");
    CHECK_FALSE(borrowed.at(0).known);
}

TEST_CASE("SASS links to PTX through the cubin, and to the IR that its locations name") {
    const Opened inlined({test::dataPath("ir/inlined.ll"), test::dataPath("ir/inlined.ptx"),
                          test::dataPath("ir/inlined.sass"), test::dataPath("ir/inlined.cubin")});
    CHECK(inlined.counterparts(Stage::Sass, "FMUL", Stage::Ptx) == NameSet{"mul.rn"});
    CHECK(inlined.counterparts(Stage::Ptx, "mul", Stage::Sass) == NameSet{"FMUL"});
    CHECK(inlined.counterparts(Stage::Llvm, "fmul", Stage::Ptx) == NameSet{"mul.rn"});
    CHECK(inlined.counterparts(Stage::Llvm, "fmul", Stage::Sass) == NameSet{"FMUL?"});

    const Opened sampled({test::dataPath("hopper/samples/matmul.ttgir"), test::dataPath("hopper/samples/matmul.cubin"),
                          test::dataPath("hopper/samples/nvdisasm.txt")});
    CHECK(sampled.index.session().kernels.size() == 1);
    CHECK(sampled.counterparts(Stage::Sass, "HGMMA", Stage::Ttgir) == NameSet{"ttng.warp_group_dot"});
    CHECK(sampled.counterparts(Stage::Ttgir, "ttng.warp_group_dot", Stage::Sass).contains("HGMMA.64x128x16"));
    CHECK(sampled.index.fullStack(sampled[Stage::Sass], sampled.first(Stage::Sass, "HGMMA"))
              .back()
              .file.ends_with("kernels.py"));
}

TEST_CASE("an op of XLA's leads to its HLO instruction and its Python line") {
    const Opened opened({test::dataPath("hopper/xla")});
    REQUIRE(opened.index.session().kernels[0].name == "gemm_fusion_dot_general_1");
    const ir::ItemId dot = opened.first(Stage::PassLog, "stablehlo.dot_general");
    CHECK(opened.index.hloOrigin(opened[Stage::PassLog], dot).value().name == "dot_general.0");
    CHECK(ir::describe(opened.index.fullStack(opened[Stage::PassLog], dot).at(0)) == "xla.py:4:26");
    CHECK(opened.counterparts(Stage::PassLog, "stablehlo.dot_general", Stage::Hlo) == NameSet{"dot"});
    CHECK_FALSE(opened.index.producedBy("/src/xla.py", 4, opened[Stage::PassLog]).empty());
}

// cuobjdump -res-usage gives REG:255 STACK:664 for this kernel, and Triton reported 166 spills.
TEST_CASE("resources have their units, and what is not known says so") {
    const auto describeKernel = [](std::string_view input) {
        ir::Words lines;
        for (const ResourceLine& line : describe(resourcesOf(importer::open(test::dataPath(input)), KernelId{}))) {
            lines.push_back(line.label + ": " + line.value);
        }
        return lines;
    };
    CHECK(describeKernel("hopper/compiled/matmul_spills") == ir::Words{"Registers: 255 per thread",
                                                                       "Spills: 664 B per thread (166 32-bit words)",
                                                                       "Shared memory: 96 KiB per block", "Warps: 8"});
    CHECK(describeKernel("hopper/compiled/matmul_s3").back() == "num_stages: 3");
    CHECK(describeKernel("hopper/compiled/matmul_spills/matmul.ttgir") ==
          ir::Words{"Registers: unknown", "Spills: unknown", "Shared memory: unknown", "Warps: 8"});
}

TEST_CASE("a kernel that was compiled from TTGIR was asked for no stages, whatever its metadata says") {
    const session::Session session =
        importer::open(test::sourcePath("resources/examples/fp8-schedules/recorded.kdbgsession"));
    REQUIRE(session.kernels.at(0).name == "one_stage");
    REQUIRE(session.kernels[0].properties.at("num_stages") == "3");
    CHECK_FALSE(resourcesOf(session, KernelId{}).stagesAsked);
    CHECK(configurationOf(session, KernelId{}) == "unknown constants, 8 warps");
}

TEST_CASE("configurations that differ only in an option of their backend's are told apart") {
    session::Session session;
    std::vector<KernelId> variants;
    for (const char* mode : {"128", "256", "default"}) {
        variants.push_back(session.add(session::Kernel{
            .name = "k", .properties = {{"config", "B=64, num_warps=4"}, {"num_warps", "4"}, {"grf_mode", mode}}}));
    }
    CHECK(configurationOf(session, variants[1]) == "B=64, grf_mode=256, 4 warps");
    CHECK(configurationOf(session, variants[2]) == "B=64, 4 warps");
    CHECK(configurationLabels(session, variants).at(0) == "grf_mode=128");
}

} // namespace
} // namespace kdbg::analysis
