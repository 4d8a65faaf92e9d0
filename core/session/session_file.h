#pragma once

#include "core/base/output_file.h"
#include "core/base/progress.h"
#include "core/session/session.h"

#include <filesystem>
#include <memory>
#include <string_view>

namespace kdbg::session {

constexpr std::string_view kFileExtension = ".kdbgsession";
constexpr int kFormatVersion = 2;

/// Whether the file starts like an SQLite database, as every session does.
bool looksLikeSessionFile(std::string_view start);

/// Large content stays in the file until it is read. Throws Error if the file is missing, empty, cut short, damaged,
/// not a session or too new.
Session open(const std::filesystem::path& path, const Progress& progress = {});

/// The same for a session that is no plain file, such as an unpacked one. `name` is for messages.
Session open(const Bytes& content, const std::filesystem::path& name, const Progress& progress = {});

/// A failure leaves whatever was at `path` as it was. Returns the new file's version.
std::optional<FileVersion> save(const Session& session, const std::filesystem::path& path,
                                const Progress& progress = {}, const Overwrite& overwrite = {});

/// Adds to the file in place, in a time that does not depend on its size, and leaves its format version alone. After a
/// crash the note is there whole or not at all. The caller has opened the session under an OutputLock, and holds it.
void addBookmark(const std::filesystem::path& path, const Bookmark& bookmark);

/// Saves a session while it grows, so that little is left to do at the end.
class Writer {
public:
    /// Throws at once if `path` cannot be written. Nothing appears there before finish().
    explicit Writer(const std::filesystem::path& path, const Overwrite& overwrite = {});
    ~Writer();

    /// Stores the content and the launches that are new or changed since the last call.
    void update(const Session& session, const Progress& progress = {});
    std::optional<FileVersion> finish(const Session& session, const Progress& progress = {});

private:
    class Implementation;
    std::unique_ptr<Implementation> m_implementation;
};

} // namespace kdbg::session
