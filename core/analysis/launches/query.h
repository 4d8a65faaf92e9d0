#pragma once

#include "core/analysis/launches/tables.h"
#include "core/base/progress.h"

#include <memory>

namespace kdbg::analysis {

/// One SELECT over some tables. It runs in memory on the opened session: no SQL can reach the session's
/// file, or any other.
class Query {
public:
    /// Throws Error unless `sql` is one statement that only reads. The session and the tables must outlive the query.
    Query(const session::Session& session, const session::Scope& scope, std::string_view sql, const Tables& tables);
    ~Query();

    std::vector<std::string> columns() const;
    /// The next row, or nothing after the last.
    std::optional<std::vector<exporter::Cell>> next(const Progress& progress = {});

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace kdbg::analysis
