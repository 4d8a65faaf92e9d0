#pragma once

#include "core/base/bytes.h"
#include "core/base/file_version.h"
#include "core/base/hash.h"

#include <atomic>
#include <chrono>

namespace kdbg {

/// A file in memory, which another program may rewrite or truncate at any time. Pages that the file has lost read as
/// zeros, where they would raise SIGBUS. So a result from these bytes counts only if the file is still intact after it.
class MappedFile {
public:
    static Bytes map(const std::filesystem::path& path, int descriptor, const FileVersion& version);
    /// Null for bytes that are not mapped.
    static std::shared_ptr<const MappedFile> holding(const Bytes& bytes);

    MappedFile(const std::filesystem::path& path, int descriptor, const FileVersion& version);
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile();

    /// Throws Error unless the bytes are still those that were mapped. Appending to the file, removing it and renaming
    /// another file over it all leave them as they were.
    void requireIntact() const;
    /// The same, but cheap enough for each cell of a tensor, since it looks at the file once a millisecond at most.
    void requireRecentlyIntact() const;

    struct Region;

private:
    Hash hashOfEnds() const;
    bool wasRewritten() const;

    std::filesystem::path m_name;
    std::filesystem::path m_path;
    FileVersion m_version;
    std::string_view m_bytes;
    Region* m_region = nullptr;
    Hash m_ends;
    mutable std::atomic<std::chrono::steady_clock::time_point> m_nextLook;
};

[[noreturn]] void failAsChangedWhileRead(const std::filesystem::path& path);

} // namespace kdbg
