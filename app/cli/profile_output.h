#pragma once

#include "app/cli/output.h"
#include "core/profile/profile.h"

namespace kdbg::cli {

void printProfileJson(const profile::Profile& profile);

/// Where the time went, the findings that matter, and the costliest ops.
void printFirstScreen(const profile::Profile& profile, bool showsAllFindings);
/// `keys` are profile::GroupKeys. At most `most` rows.
void printProfileGroups(const profile::Profile& profile, unsigned keys, std::size_t most);
void printIdleTime(const profile::Profile& profile, std::size_t most);
/// Each kernel's limit, occupancy and accesses, and then their findings.
void printKernelDetails(const profile::Profile& profile, std::size_t most);
/// What Inductor's and Triton's autotuners tried, and chose.
void printTrials(const session::Session& session);

} // namespace kdbg::cli
