#pragma once

#include "core/base/finding.h"
#include "core/ir/position.h"

#include <span>

namespace kdbg::ir {

/// Whether the file belongs to Triton, Inductor or JAX, and not to the user.
bool isInCompilerLibrary(std::string_view file);

/// The innermost frame that the user wrote, so that an op from inside `tl.sum` gets the line that calls it. Where all
/// frames lie in a compiler's own library, it is the outermost. `frames` run from the innermost.
std::optional<SourcePlace> userSourceOf(std::span<const Frame> frames);

} // namespace kdbg::ir
