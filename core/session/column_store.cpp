#include "core/session/column_store.h"

#include "core/base/compression.h"
#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/units.h"
#include "core/session/host_work.h"
#include "core/timeline/limits.h"
#include "core/timeline/tables.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace kdbg::session {
namespace {

using timeline::kLargestTime;
using timeline::Launch;
using timeline::Range;

constexpr std::size_t kChunkSize = 65'536;
constexpr std::size_t kChunksPerBatch = 16;
/// Rows are decoded in runs that stay in the processor's nearest cache.
constexpr std::size_t kRunSize = 512;

// A column holds each value's difference from the one before, zigzagged so that small differences of either sign
// have zero high bytes, as planes: all lowest bytes, then all second bytes. Planes that are all zero are left off.
// The first byte of the stored data counts the planes; the rest is their zstd frame.

template <typename Row, auto Field>
std::string encode(std::span<const Row> rows) {
    std::vector<std::uint64_t> codes(rows.size());
    std::uint64_t previous = 0;
    std::uint64_t usedBits = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto value = static_cast<std::uint64_t>(rows[row].*Field);
        const std::uint64_t difference = value - std::exchange(previous, value);
        codes[row] = (difference << 1) ^ (0 - (difference >> 63));
        usedBits |= codes[row];
    }
    std::string planes;
    std::size_t count = 0;
    for (; count < 8 && usedBits >> (8 * count) != 0; ++count) {
        planes.resize(planes.size() + codes.size());
        std::ranges::transform(codes, planes.data() + count * codes.size(),
                               [&](std::uint64_t code) { return static_cast<char>(code >> (8 * count)); });
    }
    return count == 0 ? std::string() : static_cast<char>(count) + compress(planes, 1);
}

/// Hands out a stored column's codes a run at a time.
class Planes {
public:
    Planes() = default;
    Planes(std::string_view stored, std::size_t rows) : m_rows(rows) {
        const std::size_t count = static_cast<std::uint8_t>(stored.front());
        if (count == 0 || count > 8) {
            fail("a column has a bad header");
        }
        m_bytes = decompress(stored.substr(1), count * rows);
    }

    bool empty() const { return m_bytes.empty(); }

    /// Codes past the end of the column are 0.
    std::array<std::uint64_t, kRunSize> run(std::size_t first) const {
        constexpr std::array<std::uint8_t, kRunSize> kZeros{};
        std::array<std::uint64_t, kRunSize> codes{};
        for (std::size_t plane = 0; plane * m_rows < m_bytes.size(); ++plane) {
            std::array<std::uint8_t, kRunSize> bytes = kZeros;
            std::copy_n(reinterpret_cast<const std::uint8_t*>(m_bytes.data()) + plane * m_rows + first,
                        std::min(kRunSize, m_rows - first), bytes.data());
            // The first value of a chunk is a difference from 0, and alone needs the high planes.
            if (bytes != kZeros) {
                for (std::size_t row = 0; row < kRunSize; ++row) {
                    codes[row] |= std::uint64_t{bytes[row]} << (8 * plane);
                }
            }
        }
        return codes;
    }

private:
    std::string m_bytes;
    std::size_t m_rows = 0;
};

/// Fills in one field of a run from the value before it, and returns the run's last value.
template <typename Row, auto Field>
std::uint64_t decode(const std::uint64_t* codes, std::uint64_t value, std::span<Row> rows) {
    for (Row& row : rows) {
        const std::uint64_t code = *codes++;
        value += (code >> 1) ^ (0 - (code & 1));
        row.*Field = static_cast<std::remove_reference_t<decltype(row.*Field)>>(value);
    }
    return value;
}

template <typename Row>
struct Column {
    std::string_view name;
    std::string (*encode)(std::span<const Row>);
    std::uint64_t (*decode)(const std::uint64_t*, std::uint64_t, std::span<Row>);
};

template <typename Row, auto Field>
constexpr Column<Row> column(std::string_view name) {
    return {name, encode<Row, Field>, decode<Row, Field>};
}

template <typename Row>
struct Layout;

template <>
struct Layout<Launch> {
    static constexpr std::string_view kName = "launch";
    static constexpr std::string_view kPlural = "launches";
    static constexpr std::array kColumns{
        column<Launch, &Launch::start>("start"),
        column<Launch, &Launch::duration>("duration"),
        column<Launch, &Launch::setup>("setup"),
        column<Launch, &Launch::track>("track"),
        column<Launch, &Launch::correlation>("correlation"),
        column<Launch, &Launch::marks>("marks"),
        column<Launch, &Launch::graphNode>("graph_node"),
    };
};

template <>
struct Layout<Range> {
    static constexpr std::string_view kName = "range";
    static constexpr std::string_view kPlural = "ranges";
    static constexpr std::array kColumns{
        column<Range, &Range::start>("start"),
        column<Range, &Range::duration>("duration"),
        column<Range, &Range::label>("label"),
        column<Range, &Range::track>("track"),
        column<Range, &Range::firstCorrelation>("first_correlation"),
        column<Range, &Range::lastCorrelation>("last_correlation"),
    };
};

template <>
struct Layout<HostCall> {
    static constexpr std::string_view kName = "host_call";
    static constexpr std::string_view kPlural = "host calls";
    static constexpr std::array kColumns{
        column<HostCall, &HostCall::start>("start"),       column<HostCall, &HostCall::duration>("duration"),
        column<HostCall, &HostCall::function>("function"), column<HostCall, &HostCall::thread>("thread"),
        column<HostCall, &HostCall::site>("site"),         column<HostCall, &HostCall::correlation>("correlation"),
    };
};

/// Gives the calls of a HostWork the functions of the other tables.
struct HostCallTable {
    HostWork& host;

    std::size_t size() const { return host.calls.size(); }
    void reserve(std::size_t count) const { timeline::reserveLarge(host.calls, count); }
    void grow(std::size_t count) const { timeline::growLarge(host.calls, count); }
    std::span<HostCall> edit() const { return host.calls; }
};

bool refersWithin(const HostCall& call, const HostCallTable& table) {
    const HostWork& host = table.host;
    return indexOf(call.function) < host.functions.size() && indexOf(call.thread) < host.threads.size() &&
           indexOf(call.site) < host.sites.size();
}

bool refersWithin(const Launch& launch, const timeline::LaunchTable& table) {
    return indexOf(launch.setup) < table.setups().size() && indexOf(launch.track) < table.tracks().size();
}

bool refersWithin(const Range& range, const timeline::RangeTable& table) {
    return indexOf(range.label) < table.labels().size() && indexOf(range.track) < table.tracks().size();
}

/// Empty where a column is absent, which means all zero.
template <typename Row>
using StoredColumns = std::array<std::string, Layout<Row>::kColumns.size()>;

struct Summary {
    std::int64_t firstStart = std::numeric_limits<std::int64_t>::max();
    std::int64_t lastEnd = std::numeric_limits<std::int64_t>::min();
    std::int64_t totalDuration = 0;

    template <typename Row>
    void add(const Row& row) {
        if (row.duration < 0 || row.duration >= kLargestTime - totalDuration || row.start < 0 ||
            row.start >= kLargestTime - row.duration) {
            fail("a {} has an impossible time", Layout<Row>::kName);
        }
        firstStart = std::min(firstStart, row.start);
        lastEnd = std::max(lastEnd, row.end());
        totalDuration += row.duration;
    }
    bool operator==(const Summary&) const = default;
};

template <typename Row>
std::span<const Row> chunkOf(std::span<const Row> all, std::size_t chunk) {
    return all.subspan(chunk * kChunkSize, std::min(kChunkSize, all.size() - chunk * kChunkSize));
}

template <typename Row>
struct StoredChunk {
    std::size_t first = 0;
    std::size_t count = 0;
    Summary summary;
    StoredColumns<Row> columns;
};

template <typename Row>
std::vector<StoredChunk<Row>> readChunks(const Database& database, std::uint64_t most) {
    using Stored = Layout<Row>;
    std::vector<StoredChunk<Row>> chunks;
    Statement columns =
        database.prepare(fmt::format("SELECT name, data FROM {}_column WHERE chunk = ?", Stored::kName));
    Statement row = database.prepare(fmt::format(
        "SELECT id, count, first_start, last_end, total_duration FROM {}_chunk ORDER BY id", Stored::kName));
    std::int64_t totalDuration = 0;
    for (std::size_t first = 0; row.step(); first += chunks.back().count) {
        const auto count = static_cast<std::size_t>(row.integer(1));
        if (std::cmp_not_equal(row.integer(0), chunks.size()) || count == 0 || count > kChunkSize ||
            __builtin_add_overflow(totalDuration, row.integer(4), &totalDuration)) {
            database.failAsDamaged(fmt::format("a chunk of {} is missing or has an impossible size", Stored::kPlural));
        }
        if (first + count > most) {
            fail("{}: it holds more than the limit of {} {} for a file of its size", database.name().string(),
                 formatCount(most), Stored::kPlural);
        }
        auto& chunk = chunks.emplace_back(first, count, Summary{row.integer(2), row.integer(3), row.integer(4)});
        for (columns.bind(row.integer(0)); columns.step();) {
            if (const auto* known = std::ranges::find(Stored::kColumns, columns.view(0), &Column<Row>::name);
                known != Stored::kColumns.end()) {
                chunk.columns[static_cast<std::size_t>(known - Stored::kColumns.begin())] = columns.text(1);
            }
        }
    }
    return chunks;
}

template <typename Row, typename Table>
void decodeChunk(const StoredChunk<Row>& chunk, std::span<Row> rows, const Table& table) {
    constexpr auto& kColumns = Layout<Row>::kColumns;
    std::array<Planes, kColumns.size()> planes;
    std::ranges::transform(chunk.columns, planes.begin(), [&](const std::string& stored) {
        return stored.empty() ? Planes() : Planes(stored, rows.size());
    });
    std::array<std::uint64_t, kColumns.size()> values{};
    Summary summary;
    for (std::size_t first = 0; first < rows.size(); first += kRunSize) {
        const std::span<Row> run = rows.subspan(first, std::min(kRunSize, rows.size() - first));
        for (std::size_t index = 0; index < kColumns.size(); ++index) {
            if (!planes[index].empty()) {
                values[index] = kColumns[index].decode(planes[index].run(first).data(), values[index], run);
            }
        }
        for (const Row& row : run) {
            summary.add(row);
            if (!refersWithin(row, table)) {
                fail("a {} refers to something that is missing", Layout<Row>::kName);
            }
        }
    }
    if (summary != chunk.summary) {
        fail("a chunk of {} does not match its summary", Layout<Row>::kPlural);
    }
}

template <typename Row, typename Table>
void readRows(const Database& database, Table& table, std::uint64_t most, const Progress& progress) {
    const std::vector<StoredChunk<Row>> chunks = readChunks<Row>(database, std::min(most, timeline::kMostRows));
    const std::size_t count = chunks.empty() ? 0 : chunks.back().first + chunks.back().count;
    database.checkRoomFor(count * sizeof(Row));
    const std::string task = fmt::format("Reading {}", Layout<Row>::kPlural);
    try {
        // Memory is touched only as chunks prove sound, so a file cannot merely claim gigabytes.
        table.reserve(count);
        for (std::size_t next = 0; next < chunks.size(); next += kChunksPerBatch) {
            progress.report(task, static_cast<double>(next) / static_cast<double>(chunks.size()));
            const auto batch = std::span(chunks).subspan(next, std::min(kChunksPerBatch, chunks.size() - next));
            table.grow(batch.back().first + batch.back().count - table.size());
            parallelFor(batch.size(), [&](std::size_t index) {
                decodeChunk(batch[index], table.edit().subspan(batch[index].first, batch[index].count), table);
            });
        }
    } catch (const Error& error) {
        database.failAsDamaged(error.what());
    }
}

} // namespace

template <typename Row>
void ColumnWriter<Row>::update(std::span<const Row> rows, const Progress& progress) {
    writeChunks(rows, m_written.size(), rows.size() / kChunkSize, progress);
}

template <typename Row>
void ColumnWriter<Row>::finish(std::span<const Row> rows, const Progress& progress) {
    writeChunks(rows, 0, (rows.size() + kChunkSize - 1) / kChunkSize, progress);
}

template <typename Row>
void ColumnWriter<Row>::writeChunks(std::span<const Row> all, std::size_t first, std::size_t end,
                                    const Progress& progress) {
    static_assert(std::has_unique_object_representations_v<Row>, "chunks are compared by the hash of their bytes");
    using Stored = Layout<Row>;
    m_written.resize(std::max(m_written.size(), end));
    Statement insertChunk =
        m_database.prepare(fmt::format("REPLACE INTO {}_chunk VALUES (?, ?, ?, ?, ?)", Stored::kName));
    Statement clearColumns = m_database.prepare(fmt::format("DELETE FROM {}_column WHERE chunk = ?", Stored::kName));
    Statement insertColumn = m_database.prepare(fmt::format("INSERT INTO {}_column VALUES (?, ?, ?)", Stored::kName));

    for (; first < end; first += kChunksPerBatch) {
        progress.report(fmt::format("Saving {}", Stored::kPlural),
                        static_cast<double>(first) / static_cast<double>(end));
        std::vector<std::optional<StoredColumns<Row>>> changed(std::min(kChunksPerBatch, end - first));
        parallelFor(changed.size(), [&](std::size_t item) {
            const std::span<const Row> rows = chunkOf(all, first + item);
            const Hash hash = hashOf({reinterpret_cast<const char*>(rows.data()), rows.size_bytes()});
            if (std::exchange(m_written[first + item], hash) != hash) {
                std::ranges::transform(Stored::kColumns, changed[item].emplace().begin(),
                                       [&](const Column<Row>& each) { return each.encode(rows); });
            }
        });
        for (std::size_t item = 0; item < changed.size(); ++item) {
            if (!changed[item]) {
                continue;
            }
            const std::span<const Row> rows = chunkOf(all, first + item);
            Summary summary;
            std::ranges::for_each(rows, [&](const Row& row) { summary.add(row); });
            insertChunk.run(first + item, rows.size(), summary.firstStart, summary.lastEnd, summary.totalDuration);
            clearColumns.run(first + item);
            for (std::size_t index = 0; index < Stored::kColumns.size(); ++index) {
                if (const std::string& data = (*changed[item])[index]; !data.empty()) {
                    insertColumn.run(first + item, Stored::kColumns[index].name, Binary{data});
                }
            }
        }
    }
}

template class ColumnWriter<Launch>;
template class ColumnWriter<Range>;
template class ColumnWriter<HostCall>;

void readColumns(const Database& database, timeline::LaunchTable& launches, std::uint64_t most,
                 const Progress& progress) {
    readRows<Launch>(database, launches, most, progress);
}

void readColumns(const Database& database, timeline::RangeTable& ranges, std::uint64_t most, const Progress& progress) {
    readRows<Range>(database, ranges, most, progress);
}

void readColumns(const Database& database, HostWork& host, std::uint64_t most, const Progress& progress) {
    HostCallTable table{host};
    readRows<HostCall>(database, table, most, progress);
    if (!std::ranges::is_sorted(host.calls, {}, &HostCall::start)) {
        database.failAsDamaged("the host's calls are out of order");
    }
}

} // namespace kdbg::session
