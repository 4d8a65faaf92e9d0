#pragma once

#include "core/schedule/schedule.h"

namespace kdbg::schedule {

/// Reads `NAME=VALUE`, where the value is a whole number, `true` or `false`. Throws Error.
Argument parseArgument(std::string_view text);

/// Throws Error unless each argument names an integer parameter of one of the kernels, fits its type, and is the only
/// one for it. Returns a warning for each value that the kernel was not compiled for.
std::vector<std::string> checkArguments(std::span<const ir::Module* const> modules,
                                        std::span<const Argument> arguments);

/// The value that the options give one of a function's parameters.
std::optional<std::int64_t> givenValue(const ir::Module& module, ir::ValueId parameter, const Options& options);

} // namespace kdbg::schedule
