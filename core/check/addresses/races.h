#pragma once

#include "core/check/addresses/access_log.h"

namespace kdbg::check {

struct Races {
    std::vector<Finding> findings;
    /// Why there may be others; empty if there are none.
    std::string gap;
    /// Whether two programs reach one cell in no order, even if that seems to do no harm.
    bool hasConflicts = false;
};

/// Finds cells that two programs reach, one of them writing, with nothing to order them, where that changes a result.
Races findRaces(const Subject& subject, const AccessLog& log);

} // namespace kdbg::check
