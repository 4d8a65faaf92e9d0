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
    /// The thread's stack frame, which is where spilled registers go. Triton's `n_spills` is a quarter of it.
    std::optional<std::uint64_t> spillBytesPerThread;
    /// In its place where the kernel prints, since printing takes a stack frame too.
    std::optional<std::uint64_t> stackBytesPerThread;
    /// Per block: the most that any launch had, or else what the compiler's metadata or the IR asks for, or else what
    /// the cubin declares.
    std::optional<std::uint64_t> sharedBytes;
    /// Only the cubin's figure is known, and a launch may ask for more.
    bool sharedIsStatic = false;
    std::optional<std::uint64_t> warps;
    /// What the pipeliner was asked for. The schedule says what each loop got.
    std::optional<std::uint64_t> stagesAsked;
};

KernelResources resourcesOf(const session::Session& session, KernelId kernel);

/// The kernel's `num_stages`. Absent for one compiled from TTGIR: it never met the pipeliner, and its metadata holds
/// only Triton's default.
std::optional<std::uint64_t> stagesAskedOf(const session::Session& session, KernelId kernel);

struct ResourceLine {
    /// "Registers", "Spills", "Shared memory", "Warps", "Stages asked for".
    std::string label;
    /// With its unit: "173 per thread", "96 KiB per block". "unknown" for the first three, which are always there.
    std::string value;
    bool known = true;
};

std::vector<ResourceLine> describe(const KernelResources& resources);

} // namespace kdbg::analysis
