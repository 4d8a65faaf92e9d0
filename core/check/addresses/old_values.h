#pragma once

#include "core/check/addresses/access_log.h"
#include "core/check/addresses/history.h"

// Results that depend on what a tensor held before the launch, where that is not what the user put there.
namespace kdbg::check {

/// Nothing has written those cells.
std::vector<Finding> findUninitialised(const Subject& subject, const AccessLog& log, History& history);

/// An autotuner's trials have changed them.
std::vector<Finding> findAutotuneSideEffects(const Subject& subject, const AccessLog& log);

} // namespace kdbg::check
