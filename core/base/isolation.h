#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace kdbg {

struct IsolationLimits {
    /// Beyond what the process has already.
    std::uint64_t bytes = 0;
    unsigned seconds = 0;
};

/// Runs `work` in a copy of this process, for a library that bad input can crash. An Error is thrown again here.
/// Absent if the copy died or passed a limit. The copy has no other threads, so `work` must take none of their locks.
std::optional<std::string> runIsolated(const std::function<std::string()>& work, const IsolationLimits& limits);

} // namespace kdbg
