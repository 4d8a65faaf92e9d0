#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// The parameters of a layout such as `#ttg.blocked<{sizePerThread = [1, 8], order = [1, 0]}>`.
namespace kdbg::ir {

/// The value of `name = ...` at the top level of the braces; empty if there is none.
std::string_view encodingField(std::string_view encoding, std::string_view name);
/// That value as integers; empty if it is anything else.
std::vector<std::int64_t> encodingList(std::string_view encoding, std::string_view name);

} // namespace kdbg::ir
