#pragma once

#include "core/session/host_work.h"

namespace kdbg::importer::host {

struct RecordedOp {
    /// Without its caller.
    session::HostOp op;
    /// The spool's number for that.
    std::uint32_t caller = 0;
};

/// Of a HostOp record. Throws Error if it is malformed.
RecordedOp readRecordedOp(std::string_view payload);

} // namespace kdbg::importer::host
