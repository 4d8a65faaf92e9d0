#include "core/base/mapped_file.h"

#include "core/base/error.h"
#include "core/base/files.h"

#include <cerrno>
#include <csignal>
#include <mutex>

#include <sys/mman.h>

namespace kdbg {
namespace fs = std::filesystem;

/// What the signal handler knows of a mapping. It cannot lock, so regions are reused and never freed.
struct MappedFile::Region {
    std::atomic<char*> begin = nullptr;
    std::atomic<std::size_t> size = 0;
    std::atomic<bool> isSpoilt = false;
    Region* next = nullptr;
    /// Guarded by `regionsMutex`.
    std::weak_ptr<const MappedFile> file;
};

namespace {

constinit std::atomic<MappedFile::Region*> firstRegion = nullptr;
constinit std::mutex regionsMutex;
struct sigaction previousBusAction{};

MappedFile::Region* regionAt(const void* address) {
    for (MappedFile::Region* region = firstRegion; region; region = region->next) {
        const char* begin = region->begin;
        if (begin && address >= begin && address < begin + region->size) {
            return region;
        }
    }
    return nullptr;
}

void onBusError(int signal, siginfo_t* details, void* /*context*/) {
    const int savedErrno = errno;
    MappedFile::Region* region = details->si_code > 0 ? regionAt(details->si_addr) : nullptr;
    if (region) {
        region->isSpoilt = true;
    }
    if (!region ||
        mmap(region->begin, region->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
        sigaction(signal, &previousBusAction, nullptr);
        raise(signal);
    }
    errno = savedErrno;
}

MappedFile::Region* claimRegion(char* begin, std::size_t size) {
    const std::scoped_lock lock(regionsMutex);
    if (!firstRegion) {
        struct sigaction action{};
        action.sa_sigaction = onBusError;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGBUS, &action, &previousBusAction);
    }
    MappedFile::Region* region = firstRegion;
    while (region && region->begin) {
        region = region->next;
    }
    if (!region) {
        region = new MappedFile::Region{.next = firstRegion};
        firstRegion = region;
    }
    region->isSpoilt = false;
    region->size = size;
    region->begin = begin;
    return region;
}

} // namespace

void failAsChangedWhileRead(const fs::path& path) {
    fail("{}: the file changed on disk while kdbg was reading it; open it again", path.string());
}

Bytes MappedFile::map(const fs::path& path, int descriptor, const FileVersion& version) {
    const auto file = std::make_shared<const MappedFile>(path, descriptor, version);
    const std::scoped_lock lock(regionsMutex);
    file->m_region->file = file;
    return {file, file->m_bytes};
}

std::shared_ptr<const MappedFile> MappedFile::holding(const Bytes& bytes) {
    const std::scoped_lock lock(regionsMutex);
    const Region* region = regionAt(bytes.data());
    return region ? region->file.lock() : nullptr;
}

MappedFile::MappedFile(const fs::path& path, int descriptor, const FileVersion& version)
    : m_name(path), m_path(fs::absolute(path)), m_version(version) {
    void* address = mmap(nullptr, version.size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (address == MAP_FAILED) {
        failWithErrno(path, "read");
    }
    m_bytes = {static_cast<const char*>(address), version.size};
    m_region = claimRegion(static_cast<char*>(address), version.size);
    m_ends = hashOfEnds();
}

MappedFile::~MappedFile() {
    munmap(m_region->begin.exchange(nullptr), m_bytes.size());
}

Hash MappedFile::hashOfEnds() const {
    const std::size_t length = std::min<std::size_t>(m_bytes.size(), 16 << 10);
    Hasher hasher;
    hasher.add(m_bytes.substr(0, length));
    hasher.add(m_bytes.substr(m_bytes.size() - length));
    return hasher.result();
}

bool MappedFile::wasRewritten() const {
    const std::optional<FileVersion> now = versionOf(m_path);
    if (!now || !now->isOfSameFile(m_version) || now == m_version) {
        return false;
    }
    // A log that is still being written keeps its old start and its old end.
    return now->size <= m_version.size || hashOfEnds() != m_ends;
}

void MappedFile::requireIntact() const {
    if (m_region->isSpoilt || wasRewritten()) {
        m_region->isSpoilt = true;
        failAsChangedWhileRead(m_name);
    }
}

void MappedFile::requireRecentlyIntact() const {
    if (const auto now = std::chrono::steady_clock::now(); m_region->isSpoilt || now >= m_nextLook.load()) {
        m_nextLook = now + std::chrono::milliseconds(1);
        requireIntact();
    }
}

} // namespace kdbg
