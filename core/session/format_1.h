#pragma once

#include "core/session/session.h"

namespace kdbg::session {

/// Format 1 stored each warning as a bare sentence. Returns it as the finding that capture or an importer makes today.
/// `session` must be complete but for its findings.
Finding findingFromFormat1(const Session& session, std::string sentence);

} // namespace kdbg::session
