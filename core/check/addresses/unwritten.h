#pragma once

#include "core/check/addresses/access_log.h"
#include "core/check/addresses/history.h"

namespace kdbg::check {

/// Finds outputs that the launch leaves partly unwritten by mistake. The log must have every access of every program.
std::vector<Finding> findUnwritten(const Subject& subject, const AccessLog& log, History& history);

} // namespace kdbg::check
