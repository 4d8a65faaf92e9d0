#pragma once

#include "core/draw/theme.h"
#include "core/profile/kernel/kernel_profile.h"

#include <span>

namespace kdbg::draw {

/// Each kernel's FLOP/s against its FLOPs per byte, under the GPU's peaks. A dot's area follows the kernel's total
/// time, and its hit has the kernel's position as its id.
DrawList drawRoofline(std::span<const profile::KernelProfile> kernels, std::optional<std::size_t> selected, Size size,
                      const Theme& theme);

} // namespace kdbg::draw
