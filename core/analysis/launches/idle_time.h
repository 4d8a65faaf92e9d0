#pragma once

#include "core/session/session.h"
#include "core/timeline/idle.h"

namespace kdbg::analysis {

struct DeviceUsage {
    ProcessId process{};
    std::optional<DeviceId> device;
    /// Such as "rank 1 · NVIDIA H100".
    std::string name;
    timeline::Usage usage;
};

/// How busy each process kept each of its devices, in the window or else while it used the device at all.
std::vector<DeviceUsage> measureUsage(const session::Session& session, const timeline::LaunchIndex& index,
                                      std::optional<timeline::TimeRange> window, std::size_t mostGaps);

/// Such as "busy 63% of 1.20 ms, idle 444 µs; longest gap 120 µs, before matmul".
std::string describeUsage(const session::Session& session, const timeline::Usage& usage);

/// From the start of the first launch that was issued within the range to the end of the last; absent if there is
/// none, or the session does not say. A GPU runs behind its host, so this may lie well after the range itself.
std::optional<timeline::TimeRange> launchesOf(const session::Session& session, timeline::RangeId id);

} // namespace kdbg::analysis
