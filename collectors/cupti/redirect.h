#pragma once

#include <functional>

namespace kdbg::cupti {

/// The address that a function of CUPTI should have from now on, or null to leave it as it is.
using Replacement = std::function<void*(const char* name)>;

/// Redirects the functions of every loaded copy of CUPTI: in the libraries that import them, as libtorch does, and in
/// each copy's symbol table, which serves dlsym() and libraries that load later. Addresses that were fetched with
/// dlsym() before stay as they are. Throws std::system_error.
void redirectCupti(const Replacement& replacement);

} // namespace kdbg::cupti
