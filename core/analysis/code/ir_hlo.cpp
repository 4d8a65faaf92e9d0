// The part of IrIndex that leads from an op of XLA's to its HLO instruction.

#include "core/analysis/code/ir_documents.h"
#include "core/base/properties.h"

namespace kdbg::analysis {
namespace {

using ir::Frame;
using ir::ItemId;
using ir::Listing;
using ir::Stage;

// For loose files, where nothing says which fusion a document is of.
std::optional<HloOrigin> hloOriginByName(IrDocuments& documents, DocumentId id, ItemId item) {
    const session::Document& own = documents.document(id);
    const Listing& source = *documents.index.listing(id);
    const std::vector<Frame> frames = source.frames(item);
    // A name round a position is a variable's.
    if (!frames.empty() && !frames.front().emitter) {
        return std::nullopt;
    }
    const auto moduleOf = [](const session::Document& stored) { return propertyOf(stored.properties, "xla_module"); };
    std::optional<HloOrigin> best;
    int bestScore = -1;
    for (const std::string& name : source.names(item)) {
        for (const DocumentId other : documents.hloDocuments) {
            const session::Document& hlo = documents.document(other);
            const bool related = moduleOf(own).empty() || moduleOf(hlo).empty() || moduleOf(own) == moduleOf(hlo);
            const auto found = related ? documents.names(other).find(name) : IrDocuments::ItemsByName::const_iterator();
            if (!related || found == documents.names(other).end()) {
                continue;
            }
            // A fusion's own dump may lack the tables of frames, and passes reuse names: the last module is the one.
            const ItemId named = found->second.front();
            HloOrigin origin{other, named, name, documents.index.listing(other)->frames(named), ir::HloBasis::Named};
            // All ops of a fusion bear the name of its root.
            if ((*documents.index.listing(other))[named]
                    .text.of(documents.index.listing(other)->text())
                    .starts_with("ROOT ")) {
                origin.basis = ir::HloBasis::Fusion;
            }
            const int score = (origin.frames.empty() ? 0 : 4) + (hlo.kernel == own.kernel ? 2 : 0) +
                              (hlo.name.find("after_optimizations") != std::string::npos ? 1 : 0);
            if (score > bestScore) {
                best = std::move(origin);
                bestScore = score;
            }
        }
    }
    return best;
}

} // namespace

std::optional<HloOrigin> IrIndex::hloOrigin(DocumentId document, ItemId item) const {
    if (item == ItemId::None || m_documents->document(document).stage == Stage::Hlo ||
        m_documents->hloDocuments.empty()) {
        return std::nullopt;
    }
    const std::optional<DocumentId> fusion = m_documents->fusionOf(document);
    if (!fusion) {
        return hloOriginByName(*m_documents, document, item);
    }
    const Listing& hlo = *listing(*fusion);
    const auto [instruction, basis] = m_documents->hloMatches(document, *fusion)[indexOf(item)];
    HloOrigin origin{*fusion, instruction, hlo.names(instruction).at(0), hlo.frames(instruction), basis};
    // A fusion may have no position of its own. Its root comes just before it.
    for (auto at = static_cast<std::uint32_t>(instruction);
         basis == ir::HloBasis::Fusion && origin.frames.empty() && at > 0; --at) {
        origin.frames = hlo.frames(ItemId{at - 1});
    }
    return origin;
}

} // namespace kdbg::analysis
