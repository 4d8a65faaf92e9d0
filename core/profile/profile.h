#pragma once

#include "core/profile/idle/idle_totals.h"
#include "core/profile/kernel/kernel_profile.h"
#include "core/session/selector.h"

namespace kdbg::profile {

struct Tally {
    std::uint64_t launches = 0;
    /// Of ops. One call may make several launches.
    std::uint64_t calls = 0;
    std::int64_t ns = 0;

    Tally& operator+=(const Tally& other);
};

/// The program's launches, without autotune trials.
struct Tallies {
    Tally whole;
    Tally steady;

    Tallies& operator+=(const Tallies& other);
};

/// What some launches have to do, and the least time that it can take.
struct Workload {
    double flops = 0;
    double bytes = 0;
    std::optional<Limit> limit;
};

/// Shapes cannot tell that two arguments are one tensor. Then the limit that they give is far beyond what the GPU can
/// do, and the work is unknown.
inline bool isPlausible(double limitNs, double ns) {
    return limitNs <= 1.2 * ns;
}

/// The launches that have one timeline::Setup.
struct SetupTotal : Tallies {
    LaunchId last{};
    /// Of one launch. The first launch of an op's call has all of the op's work, and the others have none.
    std::optional<Workload> workload;
};

/// The launches of one kernel with one grid, for one op with the same shapes.
struct KernelTotal : Tallies {
    KernelId kernel{};
    /// The costliest first.
    std::vector<timeline::SetupId> setups;
    /// The launch whose time is the median, or one that has a snapshot.
    LaunchId typical{};
    double medianNs = 0;
    /// Absent where there was no time left for so small a part of the run.
    std::optional<KernelProfile> model;
};

struct ProfileOptions {
    /// Narrows the kernels, and leaves out the findings about idle time.
    session::Selector selector;
    /// Does not set start-up apart.
    bool isWholeRun = false;
};

/// Where a program's time went, and what would save some. The session must outlive it.
struct Profile {
    /// Throws Error if the selector matches nothing.
    explicit Profile(const session::Session& session, const ProfileOptions& options = {},
                     const Progress& progress = {});

    /// Over all GPUs.
    Tallies total() const;
    /// Those of the kernels that have one, in their order.
    std::vector<KernelProfile> models() const;

    Recording recording;
    /// By the position of the run.
    std::vector<GpuTime> times;
    /// By SetupId. Those outside the selection have no launches.
    std::vector<SetupTotal> setups;
    /// The costliest first.
    std::vector<KernelTotal> kernels;
    /// About speed, the greatest gain first.
    std::vector<Finding> findings;
};

} // namespace kdbg::profile
