#pragma once

#include "core/session/session.h"

namespace kdbg::session {

/// Format 1 stored each warning as a bare sentence. Returns it as the finding that capture or an importer makes today.
/// `session` must be complete but for its findings.
Finding findingFromFormat1(const Session& session, std::string sentence);

/// Does for a session of format 1, once it is read, what capture and the importers have done since.
void upgradeFromFormat1(Session& session);

} // namespace kdbg::session
