#pragma once

#include "core/capture/options.h"
#include "core/session/session_file.h"

#include <optional>

namespace kdbg::capture {

/// The session file of a capture. Another capture may save to the same path while this one runs.
class Destination {
public:
    /// The session grows in the spool folder, so that a killed capture leaves nothing but that behind.
    Destination(const Options& options, const std::filesystem::path& spoolFolder);

    /// Writes ahead. If that fails, as on a full disk, save() starts afresh.
    void update(const session::Session& session);
    /// Under `mpirun kdbg capture ...`, a rank adds its session to that of its job's ranks that finished first. Any
    /// other file that has appeared is kept unless replacing it was asked for. Throws Error.
    void save(session::Session& session);

private:
    void finish(const session::Session& session);

    const Options& m_options;
    std::filesystem::path m_draft;
    /// What was there at the start.
    std::optional<FileVersion> m_original;
    std::optional<session::Writer> m_writer;
};

Overwrite overwriteOf(const Options& options);
/// Throws Error if the session exists and may not be replaced, or if no session can be written there.
void requireWritablePath(const Options& options);

} // namespace kdbg::capture
