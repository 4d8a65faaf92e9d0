#pragma once

#include "app/cli/output.h"
#include "core/analysis/code/ir_index.h"
#include "core/session/selector.h"

namespace kdbg::cli {

/// The documents that a command is about.
struct IrScope {
    /// Throws Error, with the nearest names, if the selector or the stages match nothing.
    IrScope(const analysis::IrIndex& opened, const session::Selector& selector, const std::vector<std::string>& stages);

    const session::Document& document(DocumentId id) const { return index.session()[id]; }
    /// The document's items that `--function` leaves.
    std::vector<ir::ItemId> items(DocumentId id) const;
    std::vector<KernelId> kernels() const;
    /// The one that a line number refers to: the only one, or the only kernel's last MLIR. Absent if that is unclear.
    std::optional<DocumentId> main() const;

    const analysis::IrIndex& index;
    std::optional<std::string> function;
    std::vector<DocumentId> documents;
};

Json toJson(const std::vector<ir::Frame>& frames);
/// The counts, and the rows that differ.
Json toJson(const ir::Diff& diff, const ir::Listing& left, const ir::Listing& right);
/// The rows that differ, with a few round them.
void printDiff(const ir::Diff& diff, const ir::Listing& left, const ir::Listing& right);
/// A line without its locations.
std::string bareLine(const ir::Listing& listing, std::uint32_t line);

} // namespace kdbg::cli
