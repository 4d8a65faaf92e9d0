#pragma once

#include "collectors/spool/format.h"
#include "core/session/session.h"

namespace kdbg::importer::host {

/// Builds a session's HostWork from the records of `kdbg profile`.
class SpoolHostWork {
public:
    SpoolHostWork();
    ~SpoolHostWork();

    static bool takes(spool::RecordType type);
    /// `process` is absent for a spool of the Python hook's. Throws std::runtime_error on a senseless record.
    void take(std::optional<ProcessId> process, spool::RecordType type, std::string_view payload);
    /// Call it once the session has all of its launches. Does nothing if no such records came.
    void finish(session::Session& session);

private:
    class Implementation;
    std::unique_ptr<Implementation> m_implementation;
};

} // namespace kdbg::importer::host
