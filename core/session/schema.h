#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kdbg::session {

/// "KDBG".
constexpr std::int64_t kApplicationId = 0x4b444247;

// The stored names of timeline::LaunchKind and tensor::Source, in the order of their enumerators.
constexpr auto kLaunchKinds = std::to_array<std::string_view>({"kernel", "copy", "memset"});
constexpr auto kTensorSources =
    std::to_array<std::string_view>({"file", "print", "before", "after", "saved", "constant", "watch", "probe"});

/// docs/session-format.md explains each table. A new table must be optional to read; any other change needs a new
/// format version and a fixture of it.
constexpr const char* kSchema = R"sql(
CREATE TABLE session (lost INTEGER NOT NULL, written_by TEXT NOT NULL);
CREATE TABLE property (owner TEXT, row INTEGER, name TEXT, value TEXT NOT NULL, PRIMARY KEY (owner, row, name))
    WITHOUT ROWID;
CREATE TABLE note (owner TEXT NOT NULL, row INTEGER NOT NULL, text TEXT NOT NULL);

CREATE TABLE piece (id INTEGER PRIMARY KEY, hash TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE content (id INTEGER PRIMARY KEY, hash TEXT NOT NULL, size INTEGER NOT NULL, pieces BLOB NOT NULL);

CREATE TABLE process (id INTEGER PRIMARY KEY, host TEXT NOT NULL, pid INTEGER NOT NULL);
CREATE TABLE device (id INTEGER PRIMARY KEY, host TEXT NOT NULL, name TEXT NOT NULL);
CREATE TABLE variant (id INTEGER PRIMARY KEY, name TEXT NOT NULL, binary_hash TEXT);
CREATE TABLE document (id INTEGER PRIMARY KEY, name TEXT NOT NULL, stage TEXT NOT NULL, variant INTEGER,
    content INTEGER NOT NULL);
CREATE TABLE source (path TEXT NOT NULL, content INTEGER NOT NULL);
CREATE TABLE output (id INTEGER PRIMARY KEY, name TEXT NOT NULL, content INTEGER NOT NULL);
CREATE TABLE print_span (output INTEGER NOT NULL, first_byte INTEGER NOT NULL, end_byte INTEGER NOT NULL,
    launch INTEGER NOT NULL);
CREATE TABLE tensor (id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL, packed INTEGER NOT NULL,
    shape TEXT NOT NULL, strides TEXT NOT NULL, content INTEGER NOT NULL, known INTEGER, missing INTEGER NOT NULL,
    source TEXT NOT NULL, variant INTEGER, launch INTEGER, op_document TEXT, op_offset INTEGER, program TEXT,
    iteration INTEGER);

CREATE TABLE stall_profile (id INTEGER PRIMARY KEY, variant INTEGER NOT NULL, tool TEXT NOT NULL,
    dropped INTEGER NOT NULL);
CREATE TABLE stall_count (profile INTEGER NOT NULL, address INTEGER, file TEXT NOT NULL, line INTEGER NOT NULL,
    reason TEXT NOT NULL, samples INTEGER NOT NULL);

CREATE TABLE track (id INTEGER PRIMARY KEY, process INTEGER NOT NULL, device INTEGER, stream INTEGER NOT NULL);
CREATE TABLE setup (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, variant INTEGER, grid TEXT, block TEXT, cluster TEXT,
    registers INTEGER, shared_bytes INTEGER, local_bytes INTEGER, bytes INTEGER, direction TEXT NOT NULL);
CREATE TABLE launch_chunk (id INTEGER PRIMARY KEY, count INTEGER NOT NULL, first_start INTEGER NOT NULL,
    last_end INTEGER NOT NULL, total_duration INTEGER NOT NULL);
CREATE TABLE launch_column (chunk INTEGER NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (chunk, name));

CREATE TABLE range_track (id INTEGER PRIMARY KEY, process INTEGER NOT NULL, name TEXT NOT NULL);
CREATE TABLE range_label (id INTEGER PRIMARY KEY, name TEXT NOT NULL, category TEXT NOT NULL);
CREATE TABLE range_chunk (id INTEGER PRIMARY KEY, count INTEGER NOT NULL, first_start INTEGER NOT NULL,
    last_end INTEGER NOT NULL, total_duration INTEGER NOT NULL);
CREATE TABLE range_column (chunk INTEGER NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (chunk, name));
CREATE TABLE loss (process INTEGER NOT NULL, first_time INTEGER NOT NULL, last_time INTEGER NOT NULL,
    count INTEGER NOT NULL);

CREATE TABLE finding (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, severity TEXT NOT NULL, message TEXT NOT NULL,
    remedy TEXT NOT NULL, subject TEXT NOT NULL, count INTEGER NOT NULL, gain_ns INTEGER, source_file TEXT,
    source_line INTEGER, variant INTEGER, launch INTEGER, program TEXT, iteration INTEGER, document INTEGER,
    line INTEGER, op_document TEXT, op_offset INTEGER, tensor INTEGER);
CREATE TABLE related_source (finding INTEGER NOT NULL, file TEXT NOT NULL, line INTEGER NOT NULL);
)sql";

/// The same in every format version, since a note is added to a file in place. The file may lack this table.
constexpr const char* kBookmarkSchema = R"sql(
CREATE TABLE IF NOT EXISTS bookmark (id INTEGER PRIMARY KEY, note TEXT NOT NULL, variant INTEGER, launch INTEGER,
    op_document TEXT, op_offset INTEGER, iteration INTEGER, program TEXT, tensor INTEGER, element TEXT);
)sql";

} // namespace kdbg::session
