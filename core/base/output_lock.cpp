#include "core/base/output_lock.h"

#include "core/base/file_version.h"
#include "core/base/hash.h"

#include <fmt/format.h>

#include <cerrno>
#include <set>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace kdbg {
namespace fs = std::filesystem;
namespace {

thread_local std::set<fs::path> heldLocks;

} // namespace

fs::path targetOf(fs::path path) {
    constexpr int kMostLinks = 40;
    std::error_code absent;
    for (int links = 0; fs::is_symlink(path, absent); ++links) {
        if (links == kMostLinks) {
            errno = ELOOP;
            failWithErrno(path, "write");
        }
        path = path.parent_path() / fs::read_symlink(path);
    }
    return path;
}

fs::path journalOf(const fs::path& session) {
    return targetOf(session) += "-journal";
}

void waitForLock(const FileDescriptor& file, int operation, const fs::path& name) {
    while (flock(file.get(), operation) != 0 && errno != ENOSYS && errno != ENOLCK && errno != EOPNOTSUPP) {
        if (errno != EINTR) {
            failWithErrno(name, "lock");
        }
    }
}

OutputLock::OutputLock(const fs::path& path) {
    const fs::path target = fs::weakly_canonical(fs::absolute(targetOf(path)));
    m_path = target.parent_path() / fmt::format(".kdbg-{:016x}.lock", hashOf(target.filename().native()).low);
    if (heldLocks.contains(m_path)) {
        return;
    }
    // Whoever held it before us has removed it, and a third may have made a new one.
    for (bool isCurrent = false; !isCurrent;) {
        m_file = FileDescriptor(open(m_path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
        if (!m_file.isOpen()) {
            failWithErrno(path, "write");
        }
        waitForLock(m_file, LOCK_EX, path);
        const std::optional<FileVersion> named = versionOf(m_path);
        const std::optional<FileVersion> locked = versionOf(m_file.get());
        isCurrent = !locked || (named && named->isOfSameFile(*locked));
    }
    // Whatever the umask, other users of a shared folder must be able to wait for it.
    fchmod(m_file.get(), 0666);
    heldLocks.insert(m_path);
}

OutputLock::~OutputLock() {
    if (m_file.isOpen()) {
        heldLocks.erase(m_path);
        unlink(m_path.c_str());
    }
}

} // namespace kdbg
