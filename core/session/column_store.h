#pragma once

#include "core/base/progress.h"
#include "core/session/database.h"
#include "core/session/session.h"

#include <vector>

namespace kdbg::session {

/// Stores launches, ranges or the host's calls as chunks of compressed columns.
template <typename Row>
class ColumnWriter {
public:
    explicit ColumnWriter(Database database) : m_database(std::move(database)) {}

    /// Writes the full chunks that are new.
    void update(std::span<const Row> rows, const Progress& progress);
    /// Writes the rest, and again any chunk that has changed since.
    void finish(std::span<const Row> rows, const Progress& progress);

private:
    void writeChunks(std::span<const Row> all, std::size_t first, std::size_t end, const Progress& progress);

    Database m_database;
    std::vector<Hash> m_written;
};

// Each adds the stored rows to a table that has all that they refer to, and throws Error if they are more than `most`.
void readColumns(const Database& database, timeline::LaunchTable& launches, std::uint64_t most,
                 const Progress& progress);
void readColumns(const Database& database, timeline::RangeTable& ranges, std::uint64_t most, const Progress& progress);
void readColumns(const Database& database, HostWork& host, std::uint64_t most, const Progress& progress);

} // namespace kdbg::session
