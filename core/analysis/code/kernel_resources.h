#pragma once

#include "core/session/session.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kdbg::analysis {

/// What a kernel takes of the GPU, from its launches, its cubin and its metadata. Absent where none of them says.
struct KernelResources {
    std::optional<std::uint64_t> registersPerThread;
    /// The thread's whole stack frame. Triton's `n_spills` is a quarter of it.
    std::optional<std::uint64_t> localBytesPerThread;
    /// The part of the frame that holds spilled registers. The rest is scratch memory that the code asks for, as sin,
    /// cos and printf do.
    std::optional<std::uint64_t> spillBytesPerThread;
    /// Per block: the most that any launch had, or else what the compiler's metadata or the IR asks for, or else what
    /// the cubin declares.
    std::optional<std::uint64_t> sharedBytes;
    /// Only the cubin's figure is known, and a launch may ask for more.
    bool sharedIsStatic = false;
    std::optional<std::uint64_t> warps;
    /// The `num_stages` option. The schedule says what each loop got.
    std::optional<std::uint64_t> stagesAsked;
};

KernelResources resourcesOf(const session::Session& session, KernelId kernel);

/// The kernel's `num_stages`. Absent for one compiled from TTGIR: it never met the pipeliner, and its metadata holds
/// only Triton's default.
std::optional<std::uint64_t> stagesAskedOf(const session::Session& session, KernelId kernel);

/// Whether the kernel's `num_stages` is what Triton uses when the program sets none. Its metadata cannot tell the two
/// apart.
bool hasDefaultStages(const session::Session& session, KernelId kernel);

struct ResourceLine {
    /// "Registers", "Spills", "Shared memory", "Warps", "num_stages".
    std::string label;
    /// With its unit: "173 per thread", "96 KiB per block". "unknown" for the first three, which are always there.
    std::string value;
    bool known = true;
};

std::vector<ResourceLine> describe(const KernelResources& resources);

} // namespace kdbg::analysis
