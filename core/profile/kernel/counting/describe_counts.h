#pragma once

#include "core/profile/kernel/counting/launch_counts.h"

namespace kdbg::profile::counting {

/// Fills in the profile's work, accesses and notes.
void describeCounts(KernelProfile& profile, const VariantModel& model, const analysis::RecordedCall& call,
                    const LaunchCounts& counts);

/// The argument that an access points into; null if that is unknown.
const session::Argument* tensorOf(const analysis::RecordedCall& call, const AccessCounts& access);

} // namespace kdbg::profile::counting
