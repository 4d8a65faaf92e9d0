#pragma once

#include "core/profile/profile.h"

namespace kdbg::profile {

/// What launches can be grouped by. Op stands for the op with its shapes, apart for the backward pass.
enum GroupKey : std::uint8_t { ByOp = 1, ByModule = 2, ByLine = 4, ByKernel = 8 };

/// Launches that agree in some keys. The other parts are those of its costliest member.
struct Group : Tallies {
    analysis::LaunchOrigin origin;
    /// What all members' modules have in common, such as "model.layers.*.mlp.up_proj".
    std::string module;
    /// Of a kernel, or such as "memset".
    std::string kernel;
    /// Which of the keys differ among its members.
    unsigned varies = 0;
    LaunchId example{};

    /// Over the whole run. Absent unless they are known for nearly all of its time.
    std::optional<double> flops;
    std::optional<double> bytes;
    std::optional<double> limitNs;
    /// That of its costliest member.
    std::optional<Limit> limit;

    /// The op with its shapes, such as "aten::mm bf16[8,512] bf16[512,64]", or the kernel where no op is known.
    std::string describeOp() const;
};

/// `keys` are GroupKeys. The costliest in the steady state is first.
std::vector<Group> groupLaunches(const Profile& profile, unsigned keys);

/// Such as "612 TFLOP/s" or "2.41 TB/s", whichever the limit concerns. Empty if unknown.
std::string describeRate(const Group& group);
/// Such as "62% of f16 tensor cores", or "latency" for tiny launches. Empty if unknown.
std::string describeLimit(const Group& group);

/// The idle time of the steady state by cause and line, over all GPUs, the longest first.
struct IdleGroup {
    IdleCause cause = IdleCause::Unknown;
    /// Of its costliest member.
    analysis::LaunchOrigin origin;
    LaunchId example{};
    std::int64_t ns = 0;
    std::uint64_t gaps = 0;
};

std::vector<IdleGroup> groupIdleTime(const Profile& profile);

} // namespace kdbg::profile
