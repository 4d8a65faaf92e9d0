#pragma once

#include "core/base/files.h"

namespace kdbg {

/// The file that writing to `path` would create or replace, at the end of any links.
std::filesystem::path targetOf(std::filesystem::path path);

/// Where SQLite keeps what it needs to undo an unfinished change to a session.
std::filesystem::path journalOf(const std::filesystem::path& session);

/// Keeps every other kdbg from writing to a path, whether or not a file is there yet. It leaves nothing behind, and
/// works between hosts wherever the file system's locks do. A thread that holds it may take it again.
class OutputLock {
public:
    /// Waits for its turn.
    explicit OutputLock(const std::filesystem::path& path);
    OutputLock(const OutputLock&) = delete;
    OutputLock& operator=(const OutputLock&) = delete;
    ~OutputLock();

private:
    std::filesystem::path m_path;
    FileDescriptor m_file;
};

/// Waits for flock()'s LOCK_SH or LOCK_EX. A file system without locks, as Lustre can be mounted, grants it at once.
void waitForLock(const FileDescriptor& file, int operation, const std::filesystem::path& name);

} // namespace kdbg
