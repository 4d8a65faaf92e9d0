#include "core/analysis/code/xla_kernels.h"

#include "core/base/properties.h"
#include "core/import/xla/xla.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::analysis {
namespace {

namespace key = importer::xla_property;

bool hasChains(const IrIndex& index, DocumentId document) {
    return std::ranges::any_of(index.origins(document).origins(), &ir::Origin::emitter);
}

/// XLA gave its logs these names when it dropped the chains.
bool isOfNewerXla(const session::Document& document) {
    return document.name.find(".triton-to-llvm.txt") != std::string::npos ||
           document.name.find(".xtile-to-triton.txt") != std::string::npos || document.name.ends_with(".passes.log");
}

bool hasNames(const ir::Listing& listing) {
    return listing.itemCount() > 0 && !listing.names(ir::ItemId{0}).empty();
}

} // namespace

std::vector<ResourceLine> describeFusion(const session::Kernel& kernel) {
    const auto value = [&](const char* name) { return std::string(propertyOf(kernel.properties, name)); };
    if (value(key::kInstruction).empty()) {
        return {};
    }
    std::vector<ResourceLine> lines{
        {value(key::kOps).empty() ? "HLO op" : "Fusion",
         fmt::format("{} ({}) of {}", value(key::kInstruction), value(key::kKind), value(key::kModule))},
        {"Python", value(key::kPython)},
        {"Shapes", value(key::kShapes)},
        {"HLO ops", value(key::kOps)},
        {"Also runs", value(key::kSharedWith)},
        {"The link is a guess", value(key::kDoubt)}};
    std::erase_if(lines, [](const ResourceLine& line) { return line.value.empty(); });
    return lines;
}

std::string whyNoEmitterChain(const IrIndex& index, DocumentId document, ir::ItemId item) {
    const session::Session& session = index.session();
    const session::Document& own = session[document];
    const ir::ListingPtr listing = index.listing(document);
    if (!own.properties.contains("xla_module") || !listing->module() || !listing->frames(item).empty()) {
        return {};
    }
    if (hasChains(index, document)) {
        return "It has no emitter chain: a pass made it, or dropped its location.";
    }
    bool isNewer = triton::mentionsDialectOf(listing->text(), triton::Op::TileFunction);
    bool isAnnotated = false;
    for (const DocumentId id : own.kernel ? session.documentsOf(*own.kernel) : std::vector{document}) {
        const ir::Stage stage = session[id].stage;
        const bool first = stage == ir::Stage::Frontend || stage == ir::Stage::Ttir;
        if (first && hasChains(index, id)) {
            return "XLA prints emitter chains only in its .ttir files; see this op's counterpart there.";
        }
        isNewer = isNewer || isOfNewerXla(session[id]);
        isAnnotated = isAnnotated || (first && hasNames(*index.listing(id)));
    }
    if (isNewer) {
        return "XLA no longer emits emitter chains; jaxlib 0.8.0 was the last with the flag.";
    }
    return isAnnotated ? "This XLA prints no emitter chains: open-source builds, as on PyPI, leave them out."
                       : "It was dumped without --xla_gpu_unsupported_annotate_with_emitter_loc, so it has no "
                         "emitter chain.";
}

std::string_view nameOf(ir::HloBasis basis) {
    switch (basis) {
    case ir::HloBasis::Named: return "named";
    case ir::HloBasis::Inferred: return "inferred";
    default: return "fusion";
    }
}

std::string_view describe(ir::HloBasis basis) {
    switch (basis) {
    case ir::HloBasis::Named: return "HLO op";
    case ir::HloBasis::Inferred: return "HLO op, inferred from the op's kind and types";
    default: return "Fusion; XLA does not say which of its HLO ops this is for";
    }
}

} // namespace kdbg::analysis
