#pragma once

#include <string_view>

namespace kdbg::cupti {

/// Whether each printf in a kernel's machine code leads straight to a failed assertion or a trap, as in PyTorch's
/// CUDA_KERNEL_ASSERT_PRINTF. Such a kernel prints nothing in a run that goes well. False for code that is not
/// understood.
bool printsOnlyOnFailure(std::string_view code, bool hasAssertions);

/// Whether the name is that of a kernel, or of a variable, of a library through which GPUs wait for each other.
bool isOfCollectiveLibrary(std::string_view symbol);
/// Also by the usual names of collective operations.
bool isCollective(std::string_view kernel);

} // namespace kdbg::cupti
