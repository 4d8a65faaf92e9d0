#pragma once

#include "core/analysis/code/ir_index.h"
#include "views/ir/code_view.h"
#include "views/ir/place.h"

/// What the IR view asks of core. Each may read whole documents, so none belongs on the UI thread.
namespace kdbg::views {

using IrIndexPtr = std::shared_ptr<const analysis::IrIndex>;

/// "TTGIR", "Pass log".
std::string titleOf(ir::Stage stage);
/// That of its stage; for an edit of the user's, its name.
std::string titleOf(const session::Document& document);
/// The kernel's TTGIR, or else what comes nearest to it.
std::optional<DocumentId> mainDocument(const session::Session& session, KernelId kernel);

/// The Python line of each op that has it only through its HLO instruction.
std::map<ir::ItemId, ir::Frame> inheritedOrigins(const analysis::IrIndex& index, DocumentId document);

struct KernelOverview {
    std::vector<std::string> sourceFiles;
    std::string resources;
    /// Where to open the main document, and the source line of that.
    Place start;
    Place sourceStart;
    std::vector<Entry> origins;
    std::vector<Entry> problems;
};

KernelOverview overviewOf(const analysis::IrIndex& index, KernelId kernel, const Progress& progress);

/// What one pane shows of the line in focus.
struct PaneLinks {
    Place text;
    std::uint32_t current = 0;
    std::vector<CodeMark> marks;
    /// The line to bring into sight.
    std::uint32_t anchor = 0;
};

struct Trace {
    Place focus;
    /// In the order of the panes. A source pane gets another file if its own has no part in the op.
    std::vector<PaneLinks> panes;
    /// The op in focus; for a source line or a later stage, the op of the main document that stands for it best.
    std::optional<OpRef> op;
    std::vector<Entry> stack;
    std::vector<Entry> produced;
};

Trace traceOf(const analysis::IrIndex& index, KernelId kernel, const Place& focus, const std::vector<Place>& panes);
/// Empty if the kernel has no such op.
Place placeOf(const analysis::IrIndex& index, KernelId kernel, const OpRef& op);

/// Which pass introduced the op on a line, and which changed it.
std::vector<Entry> historyOf(const analysis::IrIndex& index, DocumentId log, const Place& op, const Progress& progress);

/// The definition and the uses of the name at an offset.
std::vector<Entry> usesOf(const ir::Listing& listing, const Place& text, std::uint32_t offset);

} // namespace kdbg::views
