#pragma once

#include "core/base/progress.h"
#include "core/session/selector.h"

#include <string>
#include <vector>

namespace kdbg::analysis {

/// All that deserves the user's attention, grouped, the gravest first. Variants that ran only as autotune trials are
/// checked for hazards alone. Throws Error if the selector matches nothing.
std::vector<Finding> gatherFindings(const session::Session& session, const session::Selector& selector = {},
                                    const Progress& progress = {});

/// A sentence on what `session.lost` means for the figures.
std::string describeLostRecords(const session::Session& session);

} // namespace kdbg::analysis
