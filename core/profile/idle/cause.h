#pragma once

#include "core/base/ids.h"
#include "core/timeline/time_range.h"

#include <optional>
#include <string_view>

namespace kdbg::profile {

/// Why a GPU had nothing to run.
enum class IdleCause : std::uint8_t {
    LaunchBound,
    HostSync,
    HostWork,
    Compilation,
    PageableCopy,
    Allocation,
    /// The host waited for other ranks.
    Collective,
    /// kdbg itself.
    Recording,
    Unknown,
};
constexpr std::size_t kIdleCauseCount = 9;

enum class IdleDetail : std::uint8_t {
    None,
    /// Of LaunchBound: the launch was in the queue already, and this is the GPU's own time between two launches.
    Queued,
    // Of HostWork.
    /// No sample shows where the host was, so the line is that of the launch that followed.
    Unsampled,
    DataLoader,
    /// In the code of PyTorch, JAX, Triton or a library of models.
    Framework,
    /// cuDNN builds a plan for new shapes.
    Planning,
    GarbageCollection,
    // Of Compilation.
    Tuning,
    Loading,
};

/// What is blamed for some time, and where it is in the program.
struct Blame {
    IdleCause cause = IdleCause::Unknown;
    IdleDetail detail = IdleDetail::None;
    std::optional<SiteId> site;

    auto operator<=>(const Blame&) const = default;
};

struct BlamedTime {
    timeline::TimeRange time;
    Blame blame;
};

/// Stable, as in JSON and SQL: "launch_bound".
std::string_view nameOf(IdleCause cause);
/// For people: "launch overhead".
std::string_view describe(IdleCause cause);

} // namespace kdbg::profile
