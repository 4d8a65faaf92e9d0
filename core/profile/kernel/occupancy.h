#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kdbg::session {
struct Device;
}
namespace kdbg::timeline {
struct Setup;
}

namespace kdbg::profile {

/// How many blocks of a launch an SM holds at once, in theory.
struct Occupancy {
    enum class Limiter : std::uint8_t { Warps, Blocks, Registers, SharedMemory };

    /// Resident warps, of the most that an SM can hold: 0 to 1.
    double fraction = 0;
    Limiter limiter = Limiter::Warps;
    std::uint32_t blocksPerMultiprocessor = 0;
    std::uint32_t warpsPerBlock = 0;
    std::uint32_t multiprocessors = 0;
    /// Of the whole grid.
    std::uint64_t blocks = 0;
    /// The grid's blocks, over those that the GPU holds at once.
    double waves = 0;
};

/// For any CUDA kernel. Absent if the launch's resources or the device's are unknown.
std::optional<Occupancy> occupancyOf(const timeline::Setup& setup, const session::Device& device);

/// Stable, as in JSON: "warps", "blocks", "registers", "shared_memory".
std::string_view nameOf(Occupancy::Limiter limiter);

} // namespace kdbg::profile
