#pragma once

#include "core/check/addresses/address_pass.h"

namespace kdbg::check {

struct ValueVerdict {
    std::vector<Finding> findings;
    /// Why not all was checked; empty if it was.
    std::string gap;
};

/// Runs the launch on its recorded values, and compares the outcome with the GPU's. If `programs` are given, only
/// those run, and nothing is compared.
ValueVerdict checkValues(const Subject& subject, const AddressVerdict& addresses, const std::vector<Dim3>& programs);

} // namespace kdbg::check
