#pragma once

#include "core/profile/kernel/work.h"

namespace kdbg::session {
struct Device;
}

// What NVIDIA publishes about its GPUs. docs/kernel-limits.md names the sources.
namespace kdbg::profile {

/// One SM of a compute capability.
struct Architecture {
    std::string_view capability;
    std::uint32_t warps = 0;
    std::uint32_t blocks = 0;
    std::uint32_t sharedKib = 0;
    /// The most that it can get from L2 in a clock while all other SMs read too.
    double l2BytesPerClock = 0;
    /// By Unit; 0 for a unit that it lacks.
    std::array<double, kUnitCount> flopsPerClock{};
};

/// A data sheet.
struct Product {
    /// As the driver gives it, without "NVIDIA ".
    std::string_view name;
    std::string_view capability;
    std::uint32_t multiprocessors = 0;
    double boostMhz = 0;
    /// Without sparsity. It is less than the clock suggests where tensor cores draw too much power to reach the boost.
    double tensorF16Tflops = 0;
    double memoryGbPerSecond = 0;
    std::uint32_t l2Mib = 0;
};

/// These are null for a GPU that is not in the table.
const Architecture* architectureOf(const session::Device& device);
const Product* productOf(const session::Device& device);

/// What the device said about itself, if that is above zero.
std::optional<std::uint64_t> attributeOf(const session::Device& device, std::string_view key);
std::optional<std::uint32_t> multiprocessorsOf(const session::Device& device);

} // namespace kdbg::profile
