#pragma once

#include "core/export/csv.h"
#include "core/session/selector.h"

namespace kdbg::analysis {

struct TableMaker {
    std::string_view name;
    exporter::Table (*make)(const session::Session&, const session::Scope&) = nullptr;
};

/// What SQL and CSV export see of a session. docs/exchange.md describes each column.
using Tables = std::vector<TableMaker>;

/// Launches, transfers, kernels, ranges, tensors, calls and arguments. profile::allTables() has these and more.
const Tables& launchTables();
std::vector<std::string> namesOf(const Tables& tables);

/// The session must outlive the table. Throws Error, with the nearest names, for a name that is not among the tables.
exporter::Table makeTable(const session::Session& session, const session::Scope& scope, std::string_view name,
                          const Tables& tables);

/// The names alone, which takes no time.
std::vector<std::string> columnsOf(std::string_view table, const Tables& tables);

} // namespace kdbg::analysis
