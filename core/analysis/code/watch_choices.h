#pragma once

#include "core/analysis/code/ir_index.h"
#include "core/instrument/watchable.h"

namespace kdbg::analysis {

/// What can be watched in one of a session's kernels.
struct WatchChoices {
    ir::ModulePtr ttgir;
    std::vector<instrument::Watchable> variables;

    /// What to watch for an op of the TTGIR: the variable whose final value it gives, or else its SSA name. Absent if
    /// the op has nothing to record.
    std::optional<std::string> specOf(const OpRef& op) const;
    /// The variable that a source line assigns, or else the line's number.
    std::string specOf(std::string_view file, std::uint32_t line) const;
};

/// Throws Error if the kernel has no TTGIR.
WatchChoices watchChoicesOf(const IrIndex& index, KernelId kernel);

} // namespace kdbg::analysis
