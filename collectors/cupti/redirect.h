#pragma once

#include <functional>
#include <string_view>

namespace kdbg::cupti {

/// The address that a function of CUPTI should have from now on, or null to leave it as it is.
using Replacement = std::function<void*(const char* name)>;

/// Redirects the functions of every loaded copy of CUPTI: in the libraries that import them, as libtorch does, and in
/// each copy's symbol table, which serves dlsym() and libraries that load later. Addresses that were fetched with
/// dlsym() before stay as they are. Throws std::system_error.
void redirectCupti(const Replacement& replacement);

/// Makes the loaded library of that name call `replacement` where it would call the function that it imports. Throws
/// std::system_error.
void redirectImport(std::string_view library, std::string_view function, void* replacement);

} // namespace kdbg::cupti
