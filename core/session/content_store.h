#pragma once

#include "core/base/blob.h"
#include "core/base/progress.h"
#include "core/session/database.h"

#include <map>
#include <set>
#include <vector>

namespace kdbg::session {

/// Stores blobs in compressed pieces. Equal blobs, and equal pieces of different ones, are stored once.
class ContentWriter {
public:
    explicit ContentWriter(Database database) : m_database(std::move(database)) {}

    /// Returns the row in `content`. Quick for a blob that it has seen.
    std::int64_t store(const BlobPtr& blob, const Progress& progress);
    /// Deletes all but these rows, and the pieces that only the others used.
    void keepOnly(const std::set<std::int64_t>& rows);

private:
    /// Adds all of the blob to `whole` on the way.
    std::vector<std::int64_t> storePieces(const Blob& blob, Hasher& whole, const Progress& progress);

    Database m_database;
    std::map<std::weak_ptr<const Blob>, std::int64_t, std::owner_less<>> m_seen;
    std::map<Hash, std::int64_t> m_contentRows;
    std::map<Hash, std::int64_t> m_pieceRows;
    std::map<std::int64_t, std::vector<std::int64_t>> m_piecesOf;
};

/// Every row of `content`, as blobs that read from the database on demand and keep it open.
std::map<std::int64_t, BlobPtr> readContents(const Database& database);

} // namespace kdbg::session
