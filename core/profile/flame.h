#pragma once

#include "core/profile/profile.h"

namespace kdbg::profile {

/// What a flame graph stacks above each op and its kernels.
enum class FlameKind : std::uint8_t { Stacks, Modules };

struct FlameNode {
    enum class Role : std::uint8_t { Root, UserFrame, LibraryFrame, Module, Op, Kernel, Idle };

    Role role = Role::Root;
    std::string label;
    /// The steady state's time in it and below it.
    std::int64_t ns = 0;
    std::uint32_t parent = 0;
    /// The costliest first.
    std::vector<std::uint32_t> children;
    /// A launch below it.
    LaunchId example{};
};

/// A tree, whose root is first. Idle time hangs below the line that caused it.
std::vector<FlameNode> flameOf(const Profile& profile, FlameKind kind);

} // namespace kdbg::profile
