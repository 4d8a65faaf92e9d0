#include "core/session/file_locks.h"

#include "core/base/error.h"
#include "core/base/file_version.h"
#include "core/session/database.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace kdbg::session {
namespace fs = std::filesystem;
namespace {

/// SQLite deletes any file that a journal names as its parent. Only a journal that has one ends in these bytes.
constexpr std::string_view kJournalMark = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";

FileDescriptor openLocked(const fs::path& path, int flags, int operation) {
    FileDescriptor file(::open(path.c_str(), flags | O_CLOEXEC));
    if (!file.isOpen()) {
        failWithErrno(path, flags == O_RDONLY ? "open" : "write");
    }
    waitForLock(file, operation, path);
    return file;
}

} // namespace

ReadLock::ReadLock(const fs::path& path) {
    const fs::path journal = journalOf(path);
    if (versionOf(journal) && access(path.c_str(), W_OK) == 0 &&
        access((journal.parent_path() / ".").c_str(), W_OK) == 0) {
        const UpdateLock lock(path);
        if (versionOf(journal)) {
            Database::forUpdating(path);
        }
    }
    m_file = openLocked(path, O_RDONLY, LOCK_SH);
}

UpdateLock::UpdateLock(const fs::path& path) : m_name(path), m_file(openLocked(path, O_RDWR, LOCK_EX)) {
    if (const fs::path journal = journalOf(path);
        versionOf(journal) && readFile(journal).view().ends_with(kJournalMark)) {
        fail("{}: kdbg did not write this journal; remove it to open the session", journal.string());
    }
}

} // namespace kdbg::session
