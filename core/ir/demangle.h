#pragma once

#include <string>
#include <string_view>

namespace kdbg::ir {

/// The C++ name of a symbol. Any other symbol, and one of an absurd size, stays as it is.
std::string demangle(std::string_view symbol);

} // namespace kdbg::ir
