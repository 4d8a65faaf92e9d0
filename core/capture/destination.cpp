#include "core/capture/destination.h"

#include "collectors/spool/format.h"
#include "core/base/error.h"
#include "core/base/files.h"

#include <algorithm>
#include <cstdlib>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

std::optional<std::pair<std::uint64_t, std::int64_t>> versionOf(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return std::nullopt;
    }
    return std::pair(status.st_ino, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec);
}

bool isRank() {
    return std::ranges::any_of(spool::kRankVariables, [](const char* name) { return std::getenv(name) != nullptr; });
}

/// As FileReplacement does it: through a link, and keeping the permissions of the file that was there.
void moveInto(const fs::path& from, const fs::path& to) {
    FileReplacement file(to);
    std::error_code elsewhere;
    fs::permissions(from, fs::status(file.temporaryPath(), elsewhere).permissions(), elsewhere);
    if (fs::rename(from, file.temporaryPath(), elsewhere); elsewhere) {
        file.write(readFile(from).view());
    }
    file.commit();
}

/// A lock that leaves no file behind, and that works between hosts wherever the file system's locks do.
class LockFile {
public:
    explicit LockFile(std::string path) : m_path(std::move(path)) {
        // Whoever held it before us has removed it, and a third may have made a new one.
        for (struct stat locked{}; locked.st_nlink == 0;) {
            m_file = FileDescriptor(open(m_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
            if (!m_file.isOpen() || flock(m_file.get(), LOCK_EX) != 0) {
                failWithErrno(m_path, "lock");
            }
            struct stat named{};
            if (fstat(m_file.get(), &locked) != 0 || stat(m_path.c_str(), &named) != 0 ||
                named.st_ino != locked.st_ino) {
                locked.st_nlink = 0;
            }
        }
    }
    LockFile(const LockFile&) = delete;
    LockFile& operator=(const LockFile&) = delete;
    ~LockFile() { unlink(m_path.c_str()); }

private:
    std::string m_path;
    FileDescriptor m_file;
};

} // namespace

void requireFreePath(const Options& options) {
    if (!options.force && versionOf(options.output)) {
        fail("{}: the file exists; --force replaces it", options.output);
    }
}

void requireWritablePath(const Options& options) {
    requireFreePath(options);
    const session::Writer trial(options.output);
}

Destination::Destination(const Options& options, const fs::path& spoolFolder)
    : m_options(options), m_draft(spoolFolder / ".session"), m_original(versionOf(options.output)),
      m_writer(std::in_place, m_draft) {}

void Destination::update(const session::Session& session) {
    try {
        if (m_writer) {
            m_writer->update(session);
        }
    } catch (const Error&) {
        m_writer.reset();
    }
}

void Destination::finish(const session::Session& session) {
    if (!m_writer) {
        session::save(session, m_options.output);
        return;
    }
    m_writer->finish(session);
    m_writer.reset();
    moveInto(m_draft, m_options.output);
}

void Destination::save(const session::Session& session) {
    if (!isRank()) {
        requireFreePath(m_options);
        finish(session);
        return;
    }
    const LockFile lock(m_options.output + ".kdbg-lock");
    if (const auto version = versionOf(m_options.output); !version || version == m_original) {
        finish(session);
        return;
    }
    session::Session ranks = session::open(m_options.output);
    session::merge(ranks, session);
    session::save(ranks, m_options.output);
}

} // namespace kdbg::capture
