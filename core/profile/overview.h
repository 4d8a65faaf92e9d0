#pragma once

#include "core/profile/profile.h"

// What the first screen says, in the CLI and in the app.
namespace kdbg::profile {

/// A part of the steady state: the GPU was busy, or idle for one cause.
struct TimeShare {
    /// Absent for the time in which it was busy.
    std::optional<IdleCause> cause;
    /// Summed over all GPUs.
    std::int64_t ns = 0;
    /// From 0 to 1.
    double share = 0;
    /// The line with the most of it, or how much of the busy time is copies.
    std::string where;

    /// "GPU busy", or such as "idle: launch overhead".
    std::string label() const;
};

struct Overview {
    explicit Overview(const Profile& profile);

    /// "start-up" or "steady state", and a sentence on it. They are of the first GPU.
    std::vector<std::pair<std::string, std::string>> phases;
    /// The busy time first, and then the longest, down to one in a hundred.
    std::vector<TimeShare> shares;
    /// Of all GPUs together.
    std::int64_t steadyNs = 0;
    /// Where there are several GPUs: the step, the busy share, the time in collectives, and the name of each.
    std::vector<std::array<std::string, 4>> ranks;
    /// Of all GPUs together, where each has one loop. Otherwise 0, and times are given as totals.
    std::size_t steps = 0;
    /// Such as "The other ranks wait for rank 1: ...". Empty if none is waited for.
    std::string straggler;
    /// What to say if there is no finding.
    std::string allClear;
    /// What the profile cannot tell, and how to get it.
    std::vector<std::string> notes;

    /// For one step, if there are steps.
    std::string describeTime(std::int64_t ns) const;
    std::string describeCount(std::uint64_t count) const;
};

/// How many of the program's launches have an op, a line of Python, and both.
struct Attribution {
    std::uint64_t launches = 0;
    std::uint64_t withOp = 0;
    std::uint64_t withLine = 0;
    std::uint64_t withBoth = 0;
};

Attribution attributionOf(const Profile& profile);

} // namespace kdbg::profile
