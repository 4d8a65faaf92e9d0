#pragma once

#include "core/analysis/code/ir_index.h"
#include "core/ir/cubin.h"
#include "core/ir/source_finder.h"

#include <mutex>
#include <unordered_map>

namespace kdbg::analysis {

/// A value that is made on first use. Unlike std::call_once, it can be tried again after any exception.
template <typename T>
class Cached {
public:
    template <typename Make>
    const T& get(Make make) {
        const std::scoped_lock lock(m_mutex);
        if (!m_value) {
            m_value = make();
        }
        return *m_value;
    }

private:
    std::mutex m_mutex;
    std::optional<T> m_value;
};

/// What an IrIndex has read of its session's documents. Only the files that make up IrIndex use it.
struct IrDocuments {
    using ItemsByName = std::unordered_map<std::string, std::vector<ir::ItemId>>;

    struct Entry {
        Cached<ir::ListingPtr> listing;
        Cached<ir::OriginIndex> origins;
        Cached<std::unique_ptr<ir::PassLog>> passLog;
        Cached<std::optional<ir::Cubin>> cubin;
        Cached<ItemsByName> names;
        Cached<std::vector<ir::HloMatch>> hloMatches;
    };

    IrDocuments(const IrIndex& owner, session::SessionPtr opened, std::vector<std::filesystem::path> roots);

    const session::Document& document(DocumentId id) const { return (*session)[id]; }
    /// That of the document's kernel. Null if there is none that can be read.
    const ir::Cubin* cubinBeside(DocumentId id);
    const ItemsByName& names(DocumentId id);
    std::optional<DocumentId> documentNamed(std::string_view file, std::optional<KernelId> kernel) const;
    /// The HLO of the one fusion that the document was made of, if its kernel has that.
    std::optional<DocumentId> fusionOf(DocumentId id) const;
    const std::vector<ir::HloMatch>& hloMatches(DocumentId id, DocumentId fusion);

    const IrIndex& index;
    session::SessionPtr session;
    std::vector<Entry> entries;
    std::vector<DocumentId> hloDocuments;
    std::map<KernelId, DocumentId> fusions;
    std::map<std::pair<KernelId, std::string_view>, DocumentId> byName;
    ir::SourceFinder finder;
};

} // namespace kdbg::analysis
