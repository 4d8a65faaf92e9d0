#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kdbg::ir {

/// The bytes of a thread's stack frame that the PTX itself declares, in the kernel and in the functions that it can
/// call: the tables of sin and cos, the arguments of printf, arrays with a run-time index. What ptxas adds to the
/// frame is spilled registers. Absent if the text does not hold the kernel.
std::optional<std::uint64_t> declaredLocalBytes(std::string_view ptx, std::string_view kernel);

} // namespace kdbg::ir
