#pragma once

#include "core/interpreter/ptx/registers.h"

namespace kdbg::interpreter::ptx {

/// Runs an instruction that computes a register from others, in all threads at once. Throws Error for any other.
void execute(const Statement& statement, Registers& registers);

} // namespace kdbg::interpreter::ptx
