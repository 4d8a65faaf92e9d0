#pragma once

#include "core/ir/module.h"
#include "core/tensor/prints/print_site.h"

#include <vector>

namespace kdbg::triton {

/// `threads` is the size of a program, for IR that does not give it. `tritonVersion` is that of the compiler, such as
/// `3.6.0`; without it, the layouts are read as Triton did before 3.9.
std::vector<tensor::PrintSite> findPrintSites(const ir::Module& module, std::optional<std::uint32_t> threads = {},
                                              std::string_view tritonVersion = {});

} // namespace kdbg::triton
