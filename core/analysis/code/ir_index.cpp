#include "core/analysis/code/ir_index.h"

#include "core/analysis/code/ir_documents.h"
#include "core/base/error.h"

#include <algorithm>

namespace kdbg::analysis {

using ir::Frame;
using ir::ItemId;
using ir::Listing;
using ir::Stage;
using ir::Syntax;

IrIndex::IrIndex(session::SessionPtr session, std::vector<std::filesystem::path> sourceRoots)
    : m_documents(std::make_unique<IrDocuments>(*this, std::move(session), std::move(sourceRoots))) {}

IrIndex::~IrIndex() = default;

const session::Session& IrIndex::session() const {
    return *m_documents->session;
}

ir::ListingPtr IrIndex::listing(DocumentId document, const Progress& progress) const {
    return m_documents->entries[indexOf(document)].listing.get([&]() -> ir::ListingPtr {
        const session::Document& stored = m_documents->document(document);
        try {
            if (const ir::Cubin* cubin = stored.stage == Stage::Sass ? m_documents->cubinBeside(document) : nullptr) {
                return std::make_shared<const Listing>(stored.content->readAll(), stored.stage, progress, cubin);
            }
            return ir::listingOf(stored.content, stored.stage, progress);
        } catch (const Error& error) {
            fail("{}: {}", stored.name, error.what());
        }
    });
}

const ir::OriginIndex& IrIndex::origins(DocumentId document) const {
    return m_documents->entries[indexOf(document)].origins.get([&] {
        if (!listing(document)->module() || !m_documents->fusionOf(document)) {
            return ir::OriginIndex(*listing(document));
        }
        return ir::OriginIndex(*listing(document), [&](ItemId item) {
            const std::optional<HloOrigin> hlo = hloOrigin(document, item);
            return hlo && hlo->basis != ir::HloBasis::Fusion ? hlo->frames : std::vector<Frame>();
        });
    });
}

const ir::PassLog& IrIndex::passLog(DocumentId document, const Progress& progress) const {
    return *m_documents->entries[indexOf(document)].passLog.get(
        [&] { return std::make_unique<ir::PassLog>(listing(document, progress), progress); });
}

std::vector<Frame> IrIndex::fullStack(DocumentId document, ItemId item) const {
    std::vector<Frame> frames;
    // Each step leads to an earlier stage, so this ends.
    while (item != ItemId::None) {
        const std::vector<Frame> own = listing(document)->frames(item);
        frames.insert(frames.end(), own.begin(), own.end());
        if (const auto hlo = hloOrigin(document, item)) {
            frames.insert(frames.end(), hlo->frames.begin(), hlo->frames.end());
        }
        const session::Document& stored = m_documents->document(document);
        const auto next = own.empty() ? std::nullopt : m_documents->documentNamed(own.front().file, stored.kernel);
        if (!next || m_documents->document(*next).stage >= stored.stage) {
            break;
        }
        document = *next;
        item = listing(document)->itemAtLine(own.front().line);
    }
    return frames;
}

std::vector<std::string> IrIndex::sourceFiles(KernelId kernel) const {
    std::vector<std::string> files;
    const auto add = [&](const std::string& file) {
        const bool listed =
            std::ranges::any_of(files, [&](const std::string& other) { return ir::sameFile(file, other); });
        if (!listed && !m_documents->documentNamed(file, kernel)) {
            files.push_back(file);
        }
    };
    std::vector<DocumentId> documents = session().documentsOf(kernel);
    std::ranges::stable_sort(documents, {}, [&](DocumentId id) { return m_documents->document(id).stage; });
    // Later stages name no file that the first with locations does not.
    for (const DocumentId id : documents) {
        const Listing& text = *listing(id);
        for (std::uint32_t index = 0; index < text.itemCount() && files.empty(); ++index) {
            if (const std::vector<Frame> frames = fullStack(id, ItemId{index}); !frames.empty()) {
                // HLO's stacks start where the program does; Triton's, at the kernel.
                add((text.syntax() == Syntax::Hlo ? frames.front() : frames.back()).file);
            }
        }
        std::ranges::for_each(text.files(), add);
        if (!files.empty() && text.syntax() != Syntax::Hlo) {
            break;
        }
    }
    return files;
}

SourceMatch IrIndex::findSource(std::string_view file, std::optional<KernelId> kernel) const {
    SourceMatch match;
    match.document = m_documents->documentNamed(file, kernel);
    if (match.document) {
        return match;
    }
    const auto& sources = session().sources;
    const auto alike = [&](const auto& source) { return ir::sameFile(source.first, file); };
    if (const auto exact = sources.find(file); exact != sources.end()) {
        match.stored = exact->second;
    } else if (std::ranges::count_if(sources, alike) == 1) {
        match.stored = std::ranges::find_if(sources, alike)->second;
    } else {
        match.candidates = m_documents->finder.findBelowRoots(file);
    }
    return match;
}

} // namespace kdbg::analysis
