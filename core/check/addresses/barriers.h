#pragma once

#include "core/check/addresses/access_log.h"

namespace kdbg::check {

/// Finds cells that different threads of one program reach, one of them storing, with no barrier between. `subject`
/// has the kernel's TTGIR, whose layouts say which thread holds a cell.
std::vector<Finding> findMissingBarriers(const Subject& subject, const std::set<Dim3>& programs);

} // namespace kdbg::check
