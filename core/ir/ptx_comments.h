#pragma once

#include <string>
#include <string_view>

namespace kdbg::ir {

/// A line comment leaves its line end, and a block comment a space. Strings, such as paths, stay as they are.
std::string withoutPtxComments(std::string_view text);

} // namespace kdbg::ir
