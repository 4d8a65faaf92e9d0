#include "core/draw/flame_picture.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::draw {
namespace {

using profile::FlameNode;

constexpr double kFlameRowHeight = 19;
constexpr double kNarrowestFlame = 1;

Color flameColorOf(const FlameNode& node, const Theme& theme) {
    switch (node.role) {
    case FlameNode::Role::Root: return theme.grid;
    case FlameNode::Role::UserFrame: return mix(theme.accent, theme.background, 0.45);
    case FlameNode::Role::LibraryFrame:
    case FlameNode::Role::Module: return mix(theme.accent, theme.background, 0.78);
    case FlameNode::Role::Op: return mix(theme.identity(node.label), theme.background, 0.45);
    case FlameNode::Role::Idle: return mix(theme.warning, theme.background, 0.75);
    default: return theme.identity(node.label);
    }
}

/// A node that is yet to be drawn, and where.
struct PlacedFlame {
    std::uint32_t node = 0;
    Rect rect;
};

void drawFlameBox(DrawList& list, std::span<const FlameNode> nodes, const PlacedFlame& placed, const Theme& theme) {
    const FlameNode& node = nodes[placed.node];
    const Rect bar{placed.rect.x, placed.rect.y, std::max(placed.rect.width - 1, 0.5), placed.rect.height - 1};
    const Color fill = flameColorOf(node, theme);
    list.add(Box{bar, fill, {}, bar.width > 8 ? 2.0 : 0.0});
    if (bar.width > 30) {
        const std::string whole = describeFlameNode(nodes, placed.node);
        list.add(Text{bar.inset(4, 0),
                      textWidth(whole, 11) < bar.width - 8
                          ? whole
                          : shortened(node.label, static_cast<std::size_t>(bar.width / 3)),
                      textOn(fill), Align::Left, 11});
    }
    list.hits.push_back({placed.rect, 0, placed.node});
    list.size.height = std::max(list.size.height, placed.rect.bottom());
}

} // namespace

DrawList drawFlame(std::span<const FlameNode> nodes, std::uint32_t zoomed, double width, const Theme& theme) {
    DrawList list{{width, kFlameRowHeight}, theme.background};
    if (zoomed >= nodes.size()) {
        return list;
    }
    std::vector<std::uint32_t> above;
    for (std::uint32_t at = zoomed; at != 0; at = nodes[at].parent) {
        above.push_back(nodes[at].parent);
    }
    Rect row{0, 0, width, kFlameRowHeight};
    for (; !above.empty(); above.pop_back(), row.y += kFlameRowHeight) {
        drawFlameBox(list, nodes, {above.back(), row}, theme);
    }
    const double scale = width / static_cast<double>(std::max<std::int64_t>(nodes[zoomed].ns, 1));
    for (std::vector<PlacedFlame> pending{{zoomed, row}}; !pending.empty();) {
        const PlacedFlame placed = pending.back();
        pending.pop_back();
        drawFlameBox(list, nodes, placed, theme);
        double x = placed.rect.x;
        for (const std::uint32_t child : nodes[placed.node].children) {
            const double childWidth = scale * static_cast<double>(nodes[child].ns);
            if (childWidth < kNarrowestFlame) {
                break;
            }
            pending.push_back({child, {x, placed.rect.bottom(), childWidth, kFlameRowHeight}});
            x += childWidth;
        }
    }
    return list;
}

std::string describeFlameNode(std::span<const FlameNode> nodes, std::uint32_t node) {
    const auto ns = static_cast<double>(nodes[node].ns);
    return fmt::format("{}  {}, {:.1f}%", nodes[node].label, formatDuration(ns),
                       100 * ns / static_cast<double>(std::max<std::int64_t>(nodes.front().ns, 1)));
}

} // namespace kdbg::draw
