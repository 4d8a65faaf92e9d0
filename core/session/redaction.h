#pragma once

#include "core/base/secrets.h"
#include "core/session/session.h"

namespace kdbg::session {

/// Takes tokens and passwords out of commands, variables, and the names of processes, threads and ranges. Where the
/// program's output or a finding repeats one of those, or one of `known`, it is hidden there too.
void redactSecrets(Session& session, Secrets known = {});

} // namespace kdbg::session
