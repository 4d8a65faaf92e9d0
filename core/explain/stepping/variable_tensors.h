#pragma once

#include "core/explain/stepping/debugged_program.h"

namespace kdbg::explain::stepping {

/// Adds a variable to a session as a tensor, so that it can be looked at like any other, and returns it. The good
/// session's value comes with it as its reference; or else, if a load masked some cells, the mask. It must have cells.
TensorId addVariable(session::Session& session, const DebuggedProgram& program, const Variable& variable);

/// Whether there may be a program to step through for the tensor's cells: it comes from a Triton launch, or failed a
/// comparison in a session that has such launches.
bool mayHaveProgram(const session::Session& session, const tensor::Tensor& tensor);

/// Whether addVariable() made it. Such a tensor can be had again at any time.
bool isDebuggersTensor(const tensor::Tensor& tensor);

} // namespace kdbg::explain::stepping
