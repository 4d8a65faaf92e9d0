#pragma once

#include "core/base/files.h"

#include <string>
#include <vector>

namespace kdbg::capture {

/// Holds all that a capture has recorded until its session is saved. It lies beside the session, where it is easy to
/// find after a crash, and on the disk that the user chose for the data.
class SpoolFolder {
public:
    /// Throws Error.
    explicit SpoolFolder(const std::filesystem::path& session);
    SpoolFolder(const SpoolFolder&) = delete;
    SpoolFolder& operator=(const SpoolFolder&) = delete;
    ~SpoolFolder();

    const std::filesystem::path& path() const { return m_path; }
    void keep(bool kept) { m_isKept = kept; }
    /// Gives up the room that was set aside so that a session can still be saved after the disk has filled.
    void releaseRoom() { m_reserve = FileDescriptor(); }

private:
    void reserveRoom();

    std::filesystem::path m_path;
    FileDescriptor m_lock;
    FileDescriptor m_reserve;
    bool m_isKept = false;
};

/// A sentence for each capture to that path which is over and saved no session, saying how to recover it.
std::vector<std::string> describeUnsavedCaptures(const std::filesystem::path& session);

} // namespace kdbg::capture
