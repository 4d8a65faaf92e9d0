#include "core/base/files.h"

#include "core/base/error.h"
#include "core/base/mapped_file.h"
#include "core/base/unfinished_files.h"
#include "core/base/units.h"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace kdbg {
namespace fs = std::filesystem;
namespace {

// Smaller files are copied: that is faster, and an editor that rewrites one cannot pull it from under us.
constexpr std::size_t kSmallestMappedFile = 4 << 20;
constexpr std::size_t kLargestStream = std::size_t{4} << 30;

Bytes readToEnd(const fs::path& path, int descriptor) {
    std::string data;
    std::array<char, 1 << 16> buffer; // NOLINT(*-member-init): read() fills it
    while (true) {
        const ssize_t count = read(descriptor, buffer.data(), buffer.size());
        if (count == 0) {
            return Bytes(std::move(data));
        }
        if (count > 0) {
            data.append(buffer.data(), static_cast<std::size_t>(count));
        } else if (errno != EINTR) {
            failWithErrno(path, "read");
        }
        if (data.size() > kLargestStream) {
            fail("{}: more than 4 GiB came through this pipe; save it to a file first", path.string());
        }
    }
}

} // namespace

void failWithErrno(const fs::path& path, std::string_view action) {
    std::string cause = std::generic_category().message(errno);
    if (rlimit limit{}; errno == EFBIG && getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        cause = fmt::format("it would pass the file size limit of {} (ulimit -f)", formatBytes(limit.rlim_cur));
    }
    fail("{}: cannot {}: {}", path.string(), action, cause);
}

FileDescriptor::~FileDescriptor() {
    if (isOpen()) {
        close(m_descriptor);
    }
}

Bytes readFile(const fs::path& path) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.isOpen()) {
        failWithErrno(path, "open");
    }
    const std::optional<FileVersion> before = versionOf(file.get());
    if (before && before->size >= kSmallestMappedFile) {
        return MappedFile::map(path, file.get(), *before);
    }
    Bytes content = readToEnd(path, file.get());
    // A log may grow meanwhile. The files of /proc have no size.
    if (const auto after = versionOf(file.get());
        before && after && after != before && before->size > 0 && after->size <= before->size) {
        failAsChangedWhileRead(path);
    }
    return content;
}

FileReplacement::FileReplacement(fs::path path) : m_path(std::move(path)) {
    struct stat existing{};
    const bool exists = stat(m_path.c_str(), &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) {
        m_file = FileDescriptor(open(m_path.c_str(), O_WRONLY | O_CLOEXEC));
    } else {
        if (exists && fs::is_symlink(m_path)) {
            m_path = fs::canonical(m_path);
        }
        m_temporary = m_path.parent_path() / fmt::format(".kdbg-{:08x}.partial", std::random_device()());
        const mode_t mode = exists ? existing.st_mode & 0777 : 0666;
        m_file = FileDescriptor(open(m_temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
        // The umask is for new files. A session that a group shares stays writable by it.
        if (exists && m_file.isOpen()) {
            fchmod(m_file.get(), mode);
        }
    }
    if (!m_file.isOpen()) {
        failWithErrno(m_path, "write");
    }
    if (!m_temporary.empty()) {
        noteUnfinished(m_temporary);
    }
}

FileReplacement::~FileReplacement() {
    if (!m_temporary.empty()) {
        unlink(m_temporary.c_str());
        forgetUnfinished(m_temporary);
    }
}

void FileReplacement::write(std::string_view data) {
    while (!data.empty()) {
        const ssize_t count = ::write(m_file.get(), data.data(), data.size());
        if (count >= 0) {
            data.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno != EINTR) {
            failWithErrno(m_path, "write");
        }
    }
}

void FileReplacement::commit() {
    if (m_temporary.empty()) {
        return;
    }
    if (fsync(m_file.get()) != 0 || rename(m_temporary.c_str(), m_path.c_str()) != 0) {
        failWithErrno(m_path, "write");
    }
    forgetUnfinished(m_temporary);
    m_temporary.clear();
}

void writeFile(const fs::path& path, std::string_view data) {
    FileReplacement file(path);
    file.write(data);
    file.commit();
}

TemporaryDirectory::TemporaryDirectory() {
    const char* parent = std::getenv("TMPDIR");
    std::string pattern = (fs::path(parent && *parent ? parent : "/tmp") / "kdbg-XXXXXX").string();
    if (!mkdtemp(pattern.data())) {
        failWithErrno(pattern, "create");
    }
    m_path = pattern;
}

TemporaryDirectory::~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(m_path, ignored);
}

} // namespace kdbg
