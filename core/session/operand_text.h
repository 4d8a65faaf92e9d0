#pragma once

#include "core/session/host_work.h"

// An op's arguments as a session file stores them: "float32[8,4]4,1;=2;-;(;=0;=1;);?".
namespace kdbg::session {

std::string textOfOperands(const std::vector<Operand>& operands);
/// Absent if the text is malformed.
std::optional<std::vector<Operand>> operandsIn(std::string_view text);

} // namespace kdbg::session
