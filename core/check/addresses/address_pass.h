#pragma once

#include "core/check/addresses/history.h"
#include "core/check/run/subject.h"

namespace kdbg::check {

struct AddressVerdict {
    std::vector<Finding> findings;
    /// Why not all was checked; empty if it was.
    std::string gap;
    /// Whether the order of programs or threads could change what the launch leaves in memory.
    bool dependsOnOrder = false;
};

/// Follows the addresses of all programs, which needs no data but the indices that they depend on, and makes every
/// check that rests on them. Sets Subject::rereadsStores.
AddressVerdict checkAddresses(Subject& subject, History& history);

} // namespace kdbg::check
