#pragma once

#include "core/ir/iree/reductions.h"
#include "core/session/selector.h"

namespace kdbg::analysis {

/// A dispatch of an IREE program, or any other function of MLIR that reduces.
struct Dispatch {
    std::string name;
    KernelId kernel{};
    /// How often it was traced or timed.
    std::uint64_t launches = 0;
    std::optional<Dim3> workgroups;
    /// With the line of each in `document`.
    std::vector<std::pair<ir::iree::Reduction, std::uint32_t>> reductions;
    std::optional<DocumentId> document;
};

/// Throws Error if the selector matches nothing.
std::vector<Dispatch> dispatchesOf(const session::Session& session, const session::Selector& selector = {},
                                   const Progress& progress = {});

/// Writes these launches as programs of their own, with their traced inputs and outputs, and a `run.sh` that compiles
/// and runs them. Returns that script's commands. Throws Error if the session lacks the IR or an input.
std::vector<std::string> exportDispatches(const session::Session& session, std::span<const LaunchId> launches,
                                          const std::string& folder);

} // namespace kdbg::analysis
