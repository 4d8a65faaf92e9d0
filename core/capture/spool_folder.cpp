#include "core/capture/spool_folder.h"

#include "core/base/command_line.h"
#include "core/import/spools.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fcntl.h>
#include <sys/file.h>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

constexpr const char* kInfix = ".spool-";
/// Locked for as long as the kdbg that made the folder lives.
constexpr const char* kLockName = ".running";
// Enough for the session of some ten million launches.
constexpr std::uintmax_t kReservedBytes = 64 << 20;

bool isAbandoned(const fs::path& folder) {
    // The output's copy is begun after the lock is taken, so a capture that is just starting has none.
    if (std::error_code absent; !fs::exists(folder / importer::kStandardOutputName, absent)) {
        return false;
    }
    const FileDescriptor lock(open((folder / kLockName).c_str(), O_RDONLY | O_CLOEXEC));
    return lock.isOpen() && flock(lock.get(), LOCK_SH | LOCK_NB) == 0;
}

} // namespace

SpoolFolder::SpoolFolder(const fs::path& session) {
    std::string pattern = fs::absolute(session).string() + kInfix + "XXXXXX";
    if (!mkdtemp(pattern.data())) {
        failWithErrno(pattern, "create");
    }
    m_path = pattern;
    m_lock = FileDescriptor(open((m_path / kLockName).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    flock(m_lock.get(), LOCK_EX);
    reserveRoom();
}

SpoolFolder::~SpoolFolder() {
    if (std::error_code ignored; !m_isKept) {
        // NFS cannot remove a folder that holds an open file.
        fs::remove(m_path / kLockName, ignored);
        m_lock = FileDescriptor();
        fs::remove_all(m_path, ignored);
    }
}

// The file has no name, and so goes with us.
void SpoolFolder::reserveRoom() {
    std::error_code unknown;
    const std::uintmax_t size = std::min(kReservedBytes, fs::space(m_path, unknown).available / 2);
    m_reserve = FileDescriptor(open(m_path.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
    fallocate(m_reserve.get(), 0, 0, static_cast<off_t>(size));
}

std::vector<std::string> describeUnsavedCaptures(const fs::path& session) {
    const fs::path parent = session.parent_path();
    std::vector<std::string> sentences;
    std::error_code unlisted;
    for (fs::directory_iterator entry(parent.empty() ? "." : parent, unlisted); !unlisted && entry != fs::end(entry);
         entry.increment(unlisted)) {
        const fs::path folder = parent / entry->path().filename();
        if (folder.filename().native().starts_with(session.filename().native() + kInfix) && isAbandoned(folder)) {
            sentences.push_back(fmt::format("an earlier capture ended before it saved its session; `kdbg import -o "
                                            "SESSION {}` recovers it, and that folder can then be removed",
                                            joinCommandLine(std::array{folder.string()})));
        }
    }
    std::ranges::sort(sentences);
    return sentences;
}

} // namespace kdbg::capture
