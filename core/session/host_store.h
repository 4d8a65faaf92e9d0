#pragma once

#include "core/base/progress.h"
#include "core/session/database.h"
#include "core/session/session.h"

// The tables of a session file that hold its HostWork. A file without one has none of them.
namespace kdbg::session {

void writeHostWork(const Database& database, const Session& session, const Progress& progress);
/// How many of its rows are stored as compressed columns.
std::uint64_t compressedHostRows(const Session& session);

struct StoredHostWork {
    /// Null if the file has none.
    std::shared_ptr<const HostWork> work;
    std::vector<std::optional<SiteId>> setupSites;

    std::optional<SiteId> siteOfSetup(std::size_t setup) const {
        return setup < setupSites.size() ? setupSites[setup] : std::nullopt;
    }
};

/// Throws Error if it is damaged, or has more than `mostRows` compressed rows.
StoredHostWork readHostWork(const Database& database, std::size_t processes, std::uint64_t mostRows,
                            const Progress& progress);

} // namespace kdbg::session
