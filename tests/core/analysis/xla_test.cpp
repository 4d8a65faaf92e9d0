#include "core/analysis/code/schedules.h"
#include "core/analysis/code/xla_kernels.h"
#include "core/import/inputs.h"
#include "core/ir/hlo_module.h"
#include "tests/core/ir/helpers.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::analysis {
namespace {

using Catch::Matchers::ContainsSubstring;
using ir::Stage;
using ir::Words;

struct Dump {
    explicit Dump(const std::vector<std::filesystem::path>& inputs)
        : index(std::make_shared<const session::Session>(importer::open(inputs, {}))) {}

    /// Of the first kernel whose name starts so, and that has the stage.
    DocumentId document(std::string_view kernel, Stage stage) const {
        const std::vector<session::Document>& documents = index.session().documents;
        const auto found = std::ranges::find_if(documents, [&](const session::Document& one) {
            return one.stage == stage && one.kernel && index.session()[*one.kernel].name.starts_with(kernel);
        });
        REQUIRE(found != documents.end());
        return static_cast<DocumentId>(found - documents.begin());
    }

    ir::ItemId op(DocumentId in, std::string_view name) const {
        const Words names = ir::namesOf(*index.listing(in));
        REQUIRE(std::ranges::count(names, name) > 0);
        return static_cast<ir::ItemId>(std::ranges::find(names, name) - names.begin());
    }

    /// "convert at xla.py:4 (inferred)".
    std::string originOf(DocumentId in, std::string_view name) const {
        const HloOrigin origin = index.hloOrigin(in, op(in, name)).value();
        return fmt::format("{} at {}:{} ({})", index.listing(origin.document)->name(origin.item),
                           ir::baseName(origin.frames.at(0).file), origin.frames.at(0).line, nameOf(origin.basis));
    }

    /// For each launch but the autotuner's: its kernel, and a property of that.
    Words launches(const char* property) const {
        const session::Session& session = index.session();
        Words found;
        const timeline::LaunchOrder order(session.launches);
        for (const LaunchId id : order.all()) {
            const session::Kernel& kernel = session[*session.launches.setupOf(id).kernel];
            if (!session.launches[id].has(timeline::AutotuneTrial)) {
                const std::string value = kernel.properties.contains(property) ? kernel.properties.at(property) : "";
                found.push_back(kernel.name.substr(0, 5) + ' ' + std::string(ir::baseName(value)));
            }
        }
        return found;
    }

    IrIndex index;
};

TEST_CASE("a dump of any version gives a fusion its HLO, its TTGIR and its Python lines") {
    const std::string version = GENERATE("0.5.0", "0.6.0", "0.8.0");
    INFO(version);
    const Dump dump({test::dataPath("xla/jaxlib-" + version)});
    for (std::uint32_t id = 0; id < dump.index.session().documents.size(); ++id) {
        CHECK(ir::problemsOf(*dump.index.listing(DocumentId{id})) == ir::kNoWords);
    }
    const DocumentId softmax = dump.document("triton_softmax", Stage::Ttgir);
    CHECK(dump.originOf(softmax, "arith.subf") == "subtract at compile.py:13 (inferred)");
    CHECK(dump.originOf(softmax, "arith.maximumf") == "reduce at compile.py:13 (inferred)");
    CHECK(dump.originOf(softmax, "tt.load") == "fusion at compile.py:13 (fusion)");
    CHECK_THAT(whyNoEmitterChain(dump.index, softmax, dump.op(softmax, "tt.load")),
               ContainsSubstring("open-source builds"));
    // 0.5.0 writes each fusion's Triton IR over the last one's.
    if (version != "0.5.0") {
        const DocumentId product = dump.document("gemm_fusion", Stage::Ttgir);
        CHECK(dump.originOf(product, "arith.sitofp") == "convert at compile.py:11 (inferred)");
        CHECK(analyseSchedules(dump.index.session(), product).loops.size() == 1);
    }
    CHECK(dump.index.listing(dump.document("gemm_fusion", Stage::Ptx))->functions().size() == 1);
}

TEST_CASE("newer XLA names every op after its fusion's root, so only the root's own op is known") {
    const Dump dump({test::dataPath("hopper/xla")});
    const DocumentId ttgir = dump.document("gemm_fusion", Stage::Ttgir);
    CHECK(dump.originOf(ttgir, "ttng.warp_group_dot") == "dot at xla.py:4 (named)");
    CHECK(dump.originOf(ttgir, "arith.sitofp") == "convert at xla.py:4 (inferred)");
    CHECK(dump.originOf(ttgir, "arith.truncf") == "fusion at xla.py:4 (fusion)");
    CHECK_THAT(whyNoEmitterChain(dump.index, ttgir, dump.op(ttgir, "arith.sitofp")), ContainsSubstring("no longer"));
    CHECK_FALSE(dump.index.linesInSource(ttgir, dump.op(ttgir, "arith.sitofp"), "xla.py").at(0).known);

    const DocumentId hlo = dump.document("gemm_fusion", Stage::Hlo);
    CHECK(dump.index.counterparts(hlo, dump.op(hlo, "convert"), ttgir).at(0).item == dump.op(ttgir, "arith.sitofp"));
    // The history reaches back through both of the kernel's logs.
    const ir::PassLog& log = dump.index.passLog(dump.document("gemm_fusion", Stage::PassLog));
    const auto history = log.history(*dump.index.listing(ttgir), dump.op(ttgir, "arith.sitofp"));
    CHECK(log.passes().at(history.value().introducedBy.value()).name == "StablehloLowerToArithPass");
}

TEST_CASE("a session and a dump that were made apart are joined, cuBLAS's kernels too") {
    const Dump dump({test::dataPath("xla/libraries/run.kdbgsession"), test::dataPath("xla/libraries/dump")});
    const Words launches = dump.launches("xla.instruction");
    // A fill; three times a function of seven kernels and one of a product; a fill, a Pallas kernel and a sum.
    REQUIRE(launches.size() == 1 + 3 * 8 + 3);
    CHECK(launches.at(2) == "loop_ loop_convert_fusion.1");
    CHECK(launches.at(26) == "doubl pallas_call.1");
    CHECK(std::ranges::none_of(launches, [](const std::string& launch) { return launch.ends_with(' '); }));
    CHECK(dump.launches("xla.python").at(8) == "nvjet lib.py:11");
    CHECK_THAT(dump.launches("xla.shared_with").at(8), ContainsSubstring("custom-call.4 of jit_net (lib.py:7"));
    CHECK(dump.launches("xla.shared_with").at(2) == "loop_ loop_convert_fusion");
}

TEST_CASE("an excerpt of a module keeps an instruction's callees, shapes and Python stacks") {
    const ir::HloModule module(ir::listingOfText(
        ir::textOf(test::dataPath("hopper/xla/module_2650.jit_block.sm_9.0a_gpu_after_optimizations.txt"))));
    const ir::ItemId softmax = module.scheduled().back();
    const ir::HloModule excerpt(ir::listingOfText(module.excerpt(softmax)));
    const ir::ItemId again = excerpt.scheduled().back();
    CHECK(excerpt.signatureOf(again) == "(bf16[1024,1024]) -> f32[1024,1024]");
    CHECK(excerpt.listing().functions().size() == 4);
    REQUIRE(excerpt.fusedInto(again).size() == 11);
    for (std::size_t index = 0; index < 11; ++index) {
        CHECK(excerpt.listing().frames(excerpt.fusedInto(again)[index]) ==
              module.listing().frames(module.fusedInto(softmax)[index]));
    }
}

} // namespace
} // namespace kdbg::analysis
