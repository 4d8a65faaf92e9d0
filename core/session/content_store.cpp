#include "core/session/content_store.h"

#include "core/base/compression.h"
#include "core/base/error.h"
#include "core/base/mapped_file.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <list>
#include <mutex>

namespace kdbg::session {
namespace {

/// Part of the format: every piece but a blob's last holds this many bytes.
constexpr std::uint64_t kPieceSize = 1 << 20;
constexpr std::size_t kPiecesPerBatch = 32;
constexpr std::size_t kCachedPieces = 64;

std::uint64_t pieceCount(std::uint64_t size) {
    return size / kPieceSize + (size % kPieceSize != 0 ? 1 : 0);
}

std::uint64_t pieceSize(std::uint64_t blobSize, std::uint64_t index) {
    return std::min(kPieceSize, blobSize - index * kPieceSize);
}

/// Unpacks pieces for all the blobs of one file, and keeps those used last.
class PieceReader {
public:
    explicit PieceReader(const Database& database)
        : m_database(database), m_select(database.prepare("SELECT data FROM piece WHERE id = ?")),
          m_version(database.version()), m_contentList(hashOfContentList()) {}

    const Database& database() const { return m_database; }

    Bytes read(std::int64_t row, std::size_t size) {
        std::unique_lock lock(m_mutex);
        const auto cached = std::ranges::find(m_recent, row, &Entry::first);
        if (cached != m_recent.end() && cached->second.size() == size) {
            m_recent.splice(m_recent.begin(), m_recent, cached);
            return cached->second;
        }
        std::string frame;
        for (bool isSettled = false; !isSettled; isSettled = m_database.version() == m_version) {
            requireSameContent();
            if (!m_select.bind(row).step()) {
                m_database.failAsDamaged("a piece of its content is missing");
            }
            frame = m_select.view(0);
        }
        lock.unlock();

        Bytes piece;
        try {
            piece = Bytes(decompress(frame, size));
        } catch (const Error& error) {
            m_database.failAsDamaged(error.what());
        }
        lock.lock();
        m_recent.emplace_front(row, piece);
        m_recent.resize(std::min(m_recent.size(), kCachedPieces));
        return piece;
    }

private:
    using Entry = std::pair<std::int64_t, Bytes>;

    Hash hashOfContentList() const {
        Hasher hasher;
        Statement row = m_database.prepare("SELECT hash, pieces FROM content");
        for (row.bind(); row.step();) {
            hasher.add(row.text(0));
            hasher.add(row.text(1));
        }
        return hasher.result();
    }

    /// A new note leaves the content alone. Another session that is copied over the file has other pieces under the
    /// same numbers.
    void requireSameContent() {
        const std::optional<FileVersion> version = m_database.version();
        if (version == m_version) {
            return;
        }
        m_select.bind();
        m_database.dropCache();
        std::optional<Hash> contentList;
        try {
            contentList = hashOfContentList();
        } catch (const Error&) {
            failAsChangedWhileRead(m_database.name());
        }
        if (contentList != m_contentList) {
            failAsChangedWhileRead(m_database.name());
        }
        m_version = version;
    }

    Database m_database;
    Statement m_select;
    std::optional<FileVersion> m_version;
    Hash m_contentList;
    std::mutex m_mutex;
    std::list<Entry> m_recent;
};

class StoredBlob final : public Blob {
public:
    StoredBlob(std::shared_ptr<PieceReader> reader, Hash hash, std::uint64_t size, std::vector<std::int64_t> pieces)
        : m_reader(std::move(reader)), m_storedHash(hash), m_size(size), m_pieces(std::move(pieces)) {}

    std::uint64_t size() const override { return m_size; }

    Bytes read(std::uint64_t offset, std::uint64_t length) const override {
        const std::uint64_t end = std::min(m_size, offset + length);
        // A small file can claim any size by repeating a piece.
        m_reader->database().checkRoomFor(end - std::min(offset, end));
        if (offset >= end) {
            return {};
        }
        const std::uint64_t first = offset / kPieceSize;
        const std::uint64_t count = (end - 1) / kPieceSize - first + 1;
        const auto beginOf = [&](std::uint64_t index) { return std::max(offset, index * kPieceSize); };
        const auto partIn = [&](std::uint64_t index) {
            return m_reader->read(m_pieces[index], pieceSize(m_size, index))
                .slice(beginOf(index) % kPieceSize, end - beginOf(index));
        };
        if (count == 1) {
            return partIn(first);
        }
        // A thread is only worth starting for several pieces.
        constexpr std::uint64_t kPiecesAtOnce = 8;
        std::string joined(end - offset, '\0');
        parallelFor((count + kPiecesAtOnce - 1) / kPiecesAtOnce, [&](std::size_t batch) {
            for (std::uint64_t at = batch * kPiecesAtOnce; at < std::min(count, (batch + 1) * kPiecesAtOnce); ++at) {
                std::ranges::copy(partIn(first + at).view(), joined.data() + (beginOf(first + at) - offset));
            }
        });
        return Bytes(std::move(joined));
    }

protected:
    Hash computeHash() const override { return m_storedHash; }

private:
    std::shared_ptr<PieceReader> m_reader;
    Hash m_storedHash;
    std::uint64_t m_size;
    std::vector<std::int64_t> m_pieces;
};

} // namespace

std::int64_t ContentWriter::store(const BlobPtr& blob, const Progress& progress) {
    if (const auto seen = m_seen.find(blob); seen != m_seen.end()) {
        return seen->second;
    }
    // Blob::hash() would be a second pass, and one that cannot be cancelled.
    Hasher hasher;
    std::vector<std::int64_t> pieces = storePieces(*blob, hasher, progress);
    const Hash hash = hasher.result();
    if (const auto known = m_contentRows.find(hash); known != m_contentRows.end()) {
        return m_seen[blob] = known->second;
    }
    const std::string_view list(reinterpret_cast<const char*>(pieces.data()), pieces.size() * sizeof(std::int64_t));
    m_database.prepare("INSERT INTO content VALUES (NULL, ?, ?, ?)").run(hash.hex(), blob->size(), Binary{list});
    const std::int64_t row = m_database.lastRowId();
    m_piecesOf[row] = std::move(pieces);
    return m_seen[blob] = m_contentRows[hash] = row;
}

std::vector<std::int64_t> ContentWriter::storePieces(const Blob& blob, Hasher& whole, const Progress& progress) {
    struct Prepared {
        Bytes bytes;
        Hash hash;
        std::string frame;
    };
    Statement insert = m_database.prepare("INSERT INTO piece VALUES (NULL, ?, ?)");
    const std::uint64_t count = pieceCount(blob.size());
    std::vector<std::int64_t> rows;
    while (rows.size() < count) {
        progress.report("Saving", static_cast<double>(rows.size()) / static_cast<double>(count));
        std::vector<Prepared> batch(std::min<std::size_t>(kPiecesPerBatch, count - rows.size()));
        parallelFor(batch.size(), [&](std::size_t item) {
            const std::uint64_t index = rows.size() + item;
            const Bytes& piece = batch[item].bytes = blob.read(index * kPieceSize, pieceSize(blob.size(), index));
            batch[item].hash = hashOf(piece.view());
            if (!m_pieceRows.contains(batch[item].hash)) {
                batch[item].frame = compress(piece.view());
            }
        });
        for (const Prepared& piece : batch) {
            whole.add(piece.bytes.view());
            if (!m_pieceRows.contains(piece.hash)) {
                insert.run(piece.hash.hex(), Binary{piece.frame});
                m_pieceRows[piece.hash] = m_database.lastRowId();
            }
            rows.push_back(m_pieceRows[piece.hash]);
        }
    }
    return rows;
}

void ContentWriter::keepOnly(const std::set<std::int64_t>& rows) {
    std::set<std::int64_t> pieces;
    for (const std::int64_t row : rows) {
        pieces.insert(m_piecesOf[row].begin(), m_piecesOf[row].end());
    }
    const auto prune = [&](std::map<Hash, std::int64_t>& stored, const std::set<std::int64_t>& kept, const char* sql) {
        Statement remove = m_database.prepare(sql);
        std::erase_if(stored, [&](const auto& entry) {
            const bool unused = !kept.contains(entry.second);
            if (unused) {
                remove.run(entry.second);
            }
            return unused;
        });
    };
    prune(m_contentRows, rows, "DELETE FROM content WHERE id = ?");
    prune(m_pieceRows, pieces, "DELETE FROM piece WHERE id = ?");
}

std::map<std::int64_t, BlobPtr> readContents(const Database& database) {
    const auto reader = std::make_shared<PieceReader>(database);
    std::map<std::int64_t, BlobPtr> contents;
    for (Statement row = database.prepare("SELECT id, hash, size, pieces FROM content"); row.step();) {
        const std::optional<Hash> hash = Hash::fromHex(row.view(1));
        const auto size = static_cast<std::uint64_t>(row.integer(2));
        const std::string list = row.text(3);
        if (!hash || list.size() != pieceCount(size) * sizeof(std::int64_t)) {
            database.failAsDamaged("some content does not match its size or has no hash");
        }
        std::vector<std::int64_t> pieces(pieceCount(size));
        std::ranges::copy(list, reinterpret_cast<char*>(pieces.data()));
        contents[row.integer(0)] = std::make_shared<StoredBlob>(reader, *hash, size, std::move(pieces));
    }
    return contents;
}

} // namespace kdbg::session
