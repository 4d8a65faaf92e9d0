#pragma once

#include "core/profile/profile.h"

namespace kdbg::profile {

/// A collective ends for all ranks together, so the rank that comes to it last spends the least time in it.
struct Straggler {
    /// By its position among the runs.
    std::size_t run = 0;
    /// How much more of their steady state the others spend in collectives: the median, from 0 to 1.
    double share = 0;
};

/// Absent if there is one GPU, or if no rank keeps the others waiting for long.
std::optional<Straggler> findStraggler(const Profile& profile);

} // namespace kdbg::profile
