#pragma once

#include "core/session/session.h"

#include <map>
#include <span>

namespace kdbg::analysis {

/// A grid and a block, where they are known.
using LaunchShape = std::pair<std::optional<Dim3>, std::optional<Dim3>>;

/// The timed launches of one name and source, whichever variants ran them. Autotune trials are left out, and so are
/// launches that kdbg disturbed, unless there are no others.
struct TimedKernel {
    std::string name;
    /// Of its function's body, without spacing and comments.
    std::optional<Hash> source;
    /// The time that each variant took in all.
    std::map<KernelId, std::int64_t> variants;
    /// Nanoseconds, by shape, in the order in which the shapes first ran.
    std::vector<std::pair<LaunchShape, std::vector<std::int64_t>>> durations;
    std::uint64_t count = 0;
    bool isDisturbed = false;

    /// The one that took most time.
    KernelId mainVariant() const;
};

/// In the order of their first launches.
std::vector<TimedKernel> timedKernels(const session::Session& session);

struct KernelPair {
    /// Places in the two lists.
    std::size_t a = 0;
    std::size_t b = 0;
    /// What they were found to share, such as "source and shapes".
    std::string_view reason;
};

/// Pairs kernels across two runs, in the order of A. Each of `chosen` is the user's "NAME_IN_A=NAME_IN_B", where a
/// name may be a pattern; throws Error unless it names one kernel on each side.
std::vector<KernelPair> pairKernels(std::span<const TimedKernel> a, std::span<const TimedKernel> b,
                                    std::span<const std::string> chosen);

} // namespace kdbg::analysis
