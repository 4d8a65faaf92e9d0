#pragma once

#include "core/explain/stepping/outline.h"

// The debugger runs a kernel's earliest IR, but other views select ops of later stages. Locations join them.
namespace kdbg::explain::stepping {

/// For each of the outline's sites, the op of `later` that does its work; None where its line has left none.
std::vector<ir::OpId> opsInLaterStage(const Outline& outline, const ir::Module& own, const ir::Module& later);

/// The stop at an op of any stage, in the iteration nearest to that one. Absent if the program never gets to its line.
std::optional<StopId> stopAtOp(const Outline& outline, const ir::Module& own, const ir::Module& other, ir::OpId op,
                               std::optional<std::int64_t> iteration);

/// The op of the stop's line that a reader would look for in a schedule: a dot, or else an access, or else the last.
std::uint32_t mainSiteOfLine(const Outline& outline, const ir::Module& own, StopId stop);

} // namespace kdbg::explain::stepping
