#pragma once

#include "core/base/files.h"
#include "core/base/output_lock.h"

// The one change that is made to a session in place is a new note, in an SQLite transaction. It touches no page that
// an open session reads later, so only opening must be kept apart from it. SQLite's own locks would not do: a reader
// outlives its file's name, and would take a later file's journal for its own.
namespace kdbg::session {

/// Held while a session is opened. It first undoes a note that a killed kdbg left half-written.
class ReadLock {
public:
    explicit ReadLock(const std::filesystem::path& path);

private:
    FileDescriptor m_file;
};

/// Held while a session is changed in place.
class UpdateLock {
public:
    explicit UpdateLock(const std::filesystem::path& path);

private:
    OutputLock m_name;
    FileDescriptor m_file;
};

} // namespace kdbg::session
