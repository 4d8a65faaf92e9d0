#pragma once

#include "core/analysis/launches/tables.h"

namespace kdbg::profile {

/// analysis::launchTables(), and those of a profile: ops, idle, steps, host_calls, compilations and trials.
const analysis::Tables& allTables();

} // namespace kdbg::profile
