#include "core/analysis/code/ir_documents.h"

#include "core/base/error.h"
#include "core/import/xla/xla.h"

namespace kdbg::analysis {

using ir::ItemId;
using ir::Stage;

IrDocuments::IrDocuments(const IrIndex& owner, session::SessionPtr opened, std::vector<std::filesystem::path> roots)
    : index(owner), session(std::move(opened)), entries(session->documents.size()), finder(std::move(roots)) {
    for (std::uint32_t id = 0; id < entries.size(); ++id) {
        const session::Document& stored = document(DocumentId{id});
        if (stored.stage == Stage::Hlo) {
            hloDocuments.push_back(DocumentId{id});
        }
        if (stored.kernel && stored.stage == Stage::Hlo &&
            (*session)[*stored.kernel].properties.contains(importer::xla_property::kInstruction)) {
            fusions.try_emplace(*stored.kernel, DocumentId{id});
        }
        if (stored.kernel) {
            byName.try_emplace({*stored.kernel, ir::baseName(stored.name)}, DocumentId{id});
        }
    }
}

const ir::Cubin* IrDocuments::cubinBeside(DocumentId id) {
    const auto kernel = document(id).kernel;
    const auto binary = kernel ? session->documentOf(*kernel, Stage::Cubin) : std::nullopt;
    if (!binary) {
        return nullptr;
    }
    const auto& cubin = entries[indexOf(*binary)].cubin.get([&]() -> std::optional<ir::Cubin> {
        try {
            return ir::readCubin(document(*binary).content->readAll().view());
        } catch (const Error&) {
            // The binary's own listing reports it.
            return std::nullopt;
        }
    });
    return cubin ? &*cubin : nullptr;
}

const IrDocuments::ItemsByName& IrDocuments::names(DocumentId id) {
    return entries[indexOf(id)].names.get([&] {
        const ir::ListingPtr listing = index.listing(id);
        ItemsByName items;
        for (std::uint32_t item = 0; item < listing->itemCount(); ++item) {
            for (std::string& name : listing->names(ItemId{item})) {
                items[std::move(name)].push_back(ItemId{item});
            }
        }
        return items;
    });
}

std::optional<DocumentId> IrDocuments::documentNamed(std::string_view file, std::optional<KernelId> kernel) const {
    const auto found = kernel ? byName.find({*kernel, ir::baseName(file)}) : byName.end();
    return found == byName.end() ? std::nullopt : std::optional(found->second);
}

std::optional<DocumentId> IrDocuments::fusionOf(DocumentId id) const {
    const auto found = document(id).kernel ? fusions.find(*document(id).kernel) : fusions.end();
    return found == fusions.end() || index.listing(found->second)->itemCount() == 0 ? std::nullopt
                                                                                    : std::optional(found->second);
}

const std::vector<ir::HloMatch>& IrDocuments::hloMatches(DocumentId id, DocumentId fusion) {
    return entries[indexOf(id)].hloMatches.get([&] {
        const ir::HloModule hlo(index.listing(fusion));
        return ir::matchToHlo(*index.listing(id), hlo, ItemId{hlo.listing().itemCount() - 1});
    });
}

} // namespace kdbg::analysis
