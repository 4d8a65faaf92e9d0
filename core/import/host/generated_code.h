#pragma once

#include "core/import/host/code_owners.h"

namespace kdbg::importer::host {

/// One of the model's ops in a kernel of Inductor's.
struct CommentedOp {
    std::string name;
    std::optional<session::StackId> stack;
    /// Its path starts with a variable of the function that was compiled. Empty outside any module.
    session::TorchModule module;
};

struct CommentedKernel {
    /// The lines of generated code that run it.
    std::uint32_t firstLine = 0;
    std::uint32_t endLine = 0;
    std::size_t main = 0;
    std::vector<CommentedOp> ops;
};

/// Reads the comments that collectors/python/kdbg/_fusions.py has Inductor write. The kernels are in the order of
/// lines.
std::vector<CommentedKernel> readKernelComments(std::string_view code, session::HostWorkBuilder& builder,
                                                CodeOwners& owners);

} // namespace kdbg::importer::host
