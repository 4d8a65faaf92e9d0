#pragma once

#include "core/export/csv.h"
#include "core/session/selector.h"

// The SQL tables `calls` and `arguments`.
namespace kdbg::analysis {

exporter::Table callTable(const session::Session& session, const session::Scope& scope);
exporter::Table argumentTable(const session::Session& session, const session::Scope& scope);

} // namespace kdbg::analysis
