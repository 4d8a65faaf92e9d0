#pragma once

#include "core/draw/theme.h"
#include "core/profile/flame.h"

#include <span>

namespace kdbg::draw {

/// A flame graph that grows downwards, in which the node `zoomed` has the whole width. A hit's id is its node.
DrawList drawFlame(std::span<const profile::FlameNode> nodes, std::uint32_t zoomed, double width, const Theme& theme);

/// Its label, time and share of all.
std::string describeFlameNode(std::span<const profile::FlameNode> nodes, std::uint32_t node);

} // namespace kdbg::draw
