#pragma once

#include "core/base/ids.h"

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace kdbg::timeline {

enum class LaunchKind { Kernel, Copy, Memset };

/// What was launched and how. Many launches share one.
struct Setup {
    LaunchKind kind = LaunchKind::Kernel;
    std::optional<KernelId> kernel;
    std::optional<Dim3> grid;
    std::optional<Dim3> block;
    std::optional<Dim3> cluster;
    /// Per thread.
    std::optional<std::uint32_t> registers;
    /// Per block, static and dynamic together.
    std::optional<std::uint32_t> sharedBytes;
    /// Per thread: spills and stack.
    std::optional<std::uint32_t> localBytes;
    /// Of a copy or a memset.
    std::optional<std::uint64_t> bytes;
    /// Of a copy, such as "host to device".
    std::string direction;
    /// The arguments of a Triton launch.
    std::optional<CallId> call;
    /// The op, module and line that issued it.
    std::optional<SiteId> site;

    auto operator<=>(const Setup&) const = default;
};

/// One stream of one device in one process. The process names the host.
struct Track {
    ProcessId process{};
    std::optional<DeviceId> device;
    std::uint64_t stream = 0;

    auto operator<=>(const Track&) const = default;
};

enum class SetupId : std::uint32_t {};
enum class TrackId : std::uint32_t {};

/// What sets a launch apart. Sessions store these bits.
enum LaunchMark : std::uint32_t {
    /// The device gave no times: `start` is only when it was issued, and `duration` means nothing.
    Untimed = 1U << 0,
    /// kdbg waited for it, to tie printed lines to it.
    Synchronised = 1U << 1,
    Snapshotted = 1U << 2,
    AutotuneTrial = 1U << 3,
    NanChecked = 1U << 4,
    /// It should have been checked for NaNs and could not be.
    NanUnchecked = 1U << 5,
    /// The NaN check found it to be the first that made one.
    MadeNan = 1U << 6,
    Watched = 1U << 7,
    Probed = 1U << 8,
    Sampled = 1U << 9,
    /// `kdbg check` wanted its values, and had no room for them.
    OverBudget = 1U << 10,
    /// It wrote a NaN that its arguments did not hold before.
    WroteNan = 1U << 11,
};

/// With any of these, kdbg changed how the launch ran, and its time may not be typical.
constexpr std::uint32_t kDisturbingMarks = Synchronised | Snapshotted | NanChecked | Watched | Probed | Sampled;

/// One run of a kernel, a copy or a memset.
struct Launch {
    /// Nanoseconds, on the host's clock.
    std::int64_t start = 0;
    std::int64_t duration = 0;
    SetupId setup{};
    TrackId track{};
    /// The driver call that issued it, within its process. The nodes of one graph launch share it.
    std::uint32_t correlation = 0;
    std::uint32_t marks = 0;
    /// 0 outside a graph.
    std::uint64_t graphNode = 0;

    std::int64_t end() const { return start + duration; }
    bool has(LaunchMark mark) const { return (marks & mark) != 0; }
    bool operator==(const Launch&) const = default;
};

} // namespace kdbg::timeline
