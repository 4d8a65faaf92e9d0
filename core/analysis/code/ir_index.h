#pragma once

#include "core/ir/hlo_matching.h"
#include "core/ir/origins.h"
#include "core/ir/pass_log.h"
#include "core/session/session.h"

#include <filesystem>

namespace kdbg::analysis {

/// A line that corresponds to another.
struct Link {
    std::uint32_t line = 0;
    /// None in a source file.
    ir::ItemId item = ir::ItemId::None;
    /// Known: one names the other, or both have the same position, column and callers. Guessed: they agree only in
    /// part, or the op has no location and borrows that of its user.
    bool known = false;

    auto operator<=>(const Link&) const = default;
};

/// Where the text of a file that a location names can be had.
struct SourceMatch {
    /// From the session; null if it has no such source.
    BlobPtr stored;
    /// A location can also name a line of IR, as with USE_IR_LOC or an overridden kernel.
    std::optional<DocumentId> document;
    /// Otherwise, files below the source roots. If there are several, ask the user.
    std::vector<std::filesystem::path> candidates;
};

/// The HLO instruction that an op of XLA's comes from.
struct HloOrigin {
    DocumentId document{};
    ir::ItemId item = ir::ItemId::None;
    std::string name;
    /// Its Python stack, innermost first.
    std::vector<ir::Frame> frames;
    ir::HloBasis basis = ir::HloBasis::Named;
};

struct IrDocuments;

/// Questions about a session's IR. Documents are read on first use and kept, so a call can take long. Any thread
/// may use it. A document past the reader's limits throws Error, with its name.
class IrIndex {
public:
    explicit IrIndex(session::SessionPtr session, std::vector<std::filesystem::path> sourceRoots = {});
    IrIndex(const IrIndex&) = delete;
    IrIndex& operator=(const IrIndex&) = delete;
    ~IrIndex();

    const session::Session& session() const;
    /// SASS that has no line information of its own gets that of the kernel's cubin.
    ir::ListingPtr listing(DocumentId document, const Progress& progress = {}) const;
    /// An op of XLA's counts for the Python line of its own HLO instruction too.
    const ir::OriginIndex& origins(DocumentId document) const;
    const ir::PassLog& passLog(DocumentId document, const Progress& progress = {}) const;

    /// The lines of `to` that correspond to an item of `from`, in order.
    std::vector<Link> counterparts(DocumentId from, ir::ItemId item, DocumentId to) const;
    /// The lines of a source file that led to an item, innermost first.
    std::vector<Link> linesInSource(DocumentId from, ir::ItemId item, std::string_view file) const;
    /// What a line of a source file or an emitter produced in a document, in order.
    std::vector<Link> producedBy(std::string_view file, std::uint32_t line, DocumentId in) const;

    /// The item's own frames, and then those of the IR line or the HLO instruction that they lead to.
    std::vector<ir::Frame> fullStack(DocumentId document, ir::ItemId item) const;
    std::optional<HloOrigin> hloOrigin(DocumentId document, ir::ItemId item) const;

    /// The source files behind a kernel, its own first.
    std::vector<std::string> sourceFiles(KernelId kernel) const;
    SourceMatch findSource(std::string_view file, std::optional<KernelId> kernel = {}) const;

private:
    std::unique_ptr<IrDocuments> m_documents;
};

} // namespace kdbg::analysis
