#pragma once

#include "core/export/csv.h"
#include "core/session/selector.h"

#include <array>

namespace kdbg::analysis {

/// What SQL and CSV export see of a session. docs/exchange.md describes each column.
constexpr auto kTableNames = std::to_array<std::string_view>({"launches", "transfers", "kernels", "ranges", "tensors"});

/// The session must outlive the table. Throws Error, with the nearest names, for a name that is not in kTableNames.
exporter::Table makeTable(const session::Session& session, const session::Scope& scope, std::string_view name);

/// The names alone, which takes no time.
std::vector<std::string> columnsOf(std::string_view table);

} // namespace kdbg::analysis
