#include "core/profile/kernel/occupancy.h"

#include "core/profile/kernel/gpu_table.h"
#include "core/session/session.h"

#include <algorithm>

namespace kdbg::profile {
namespace {

constexpr std::uint64_t kThreadsPerWarp = 32;
constexpr std::uint64_t kRegistersPerSm = 65536;
/// Each of an SM's schedulers has its own quarter of the registers, and hands them out in such units.
constexpr std::uint64_t kSchedulersPerSm = 4;
constexpr std::uint64_t kRegisterUnit = 256;

struct SmCapacity {
    std::uint64_t warps = 0;
    std::uint64_t blocks = 0;
    std::uint64_t registers = 0;
    std::uint64_t sharedBytes = 0;
    /// What the driver adds to each block's shared memory, and the unit that the sum is rounded up to.
    std::uint64_t reservedBytes = 0;
    std::uint64_t sharedUnit = 0;
};

std::optional<SmCapacity> capacityOf(const session::Device& device) {
    const Architecture* const found = architectureOf(device);
    const Architecture known = found ? *found : Architecture{};
    const bool isBeforeAmpere = known.capability.starts_with("7.");
    const auto attribute = [&](std::string_view key, std::uint64_t otherwise) {
        return attributeOf(device, key).value_or(otherwise);
    };
    const SmCapacity capacity{attribute("threads_per_multiprocessor", known.warps * kThreadsPerWarp) / kThreadsPerWarp,
                              attribute("blocks_per_multiprocessor", known.blocks),
                              attribute("registers_per_multiprocessor", kRegistersPerSm),
                              attribute("shared_memory_per_multiprocessor", std::uint64_t{known.sharedKib} * 1024),
                              attribute("reserved_shared_memory_per_block", found && !isBeforeAmpere ? 1024 : 0),
                              isBeforeAmpere ? 256U : 128U};
    return capacity.warps > 0 && capacity.blocks > 0 && capacity.sharedBytes > 0 ? std::optional(capacity)
                                                                                 : std::nullopt;
}

std::uint64_t roundedUpTo(std::uint64_t unit, std::uint64_t count) {
    return (count + unit - 1) / unit * unit;
}

std::uint64_t volumeOf(const Dim3& sizes) {
    return std::uint64_t{sizes[0]} * sizes[1] * sizes[2];
}

} // namespace

std::optional<Occupancy> occupancyOf(const timeline::Setup& setup, const session::Device& device) {
    const std::optional<SmCapacity> sm = capacityOf(device);
    const std::optional<std::uint32_t> multiprocessors = multiprocessorsOf(device);
    if (!sm || !multiprocessors || !setup.grid || !setup.block || !setup.registers || !setup.sharedBytes) {
        return std::nullopt;
    }
    const std::uint64_t warps = roundedUpTo(kThreadsPerWarp, volumeOf(*setup.block)) / kThreadsPerWarp;
    if (warps == 0) {
        return std::nullopt;
    }
    const std::uint64_t warpRegisters = roundedUpTo(kRegisterUnit, std::max(*setup.registers, 1U) * kThreadsPerWarp);
    const std::uint64_t shared = roundedUpTo(sm->sharedUnit, *setup.sharedBytes + sm->reservedBytes);
    // In the order of Limiter.
    const std::array limits{sm->warps / warps, sm->blocks,
                            sm->registers / kSchedulersPerSm / warpRegisters * kSchedulersPerSm / warps,
                            shared == 0 ? sm->blocks : sm->sharedBytes / shared};
    const auto* const least = std::ranges::min_element(limits);
    if (*least == 0) {
        return std::nullopt;
    }
    const std::uint64_t blocks = volumeOf(*setup.grid);
    return Occupancy{.fraction = static_cast<double>(*least * warps) / static_cast<double>(sm->warps),
                     .limiter = static_cast<Occupancy::Limiter>(least - limits.begin()),
                     .blocksPerMultiprocessor = static_cast<std::uint32_t>(*least),
                     .warpsPerBlock = static_cast<std::uint32_t>(warps),
                     .multiprocessors = *multiprocessors,
                     .blocks = blocks,
                     .waves = static_cast<double>(blocks) / static_cast<double>(*least * *multiprocessors)};
}

std::string_view nameOf(Occupancy::Limiter limiter) {
    constexpr auto kNames = std::to_array<std::string_view>({"warps", "blocks", "registers", "shared_memory"});
    return kNames.at(indexOf(limiter));
}

} // namespace kdbg::profile
