#include "core/draw/schedule_drop.h"

#include "core/draw/schedule_parts.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

struct DropCell {
    Rect rect;
    std::vector<ir::OpId> ops;
    bool dragged = false;
};

/// The cells of the event's trip that are in its block, from the left. A commit goes with its copy, so it has none.
std::vector<DropCell> cellsBeside(const ir::Module& module, const schedule::Chart& chart, const DrawList& picture,
                                  std::uint32_t dragged) {
    const schedule::Event& own = chart.events[dragged];
    std::vector<Hit> hits = picture.hits;
    std::erase_if(hits, [&](const Hit& hit) {
        if (hit.kind != static_cast<int>(ScheduleHit::Event)) {
            return true;
        }
        const schedule::Event& event = chart.events[hit.id];
        return event.trip != own.trip || module[event.op].block != module[own.op].block ||
               (event.kind == schedule::EventKind::Commit && hit.id != dragged);
    });
    std::ranges::sort(hits, {}, [&](const Hit& hit) { return chart.events[hit.id].op; });
    std::vector<DropCell> cells;
    for (const Hit& hit : hits) {
        if (cells.empty() || cells.back().rect.y != hit.rect.y ||
            std::abs(cells.back().rect.right() - hit.rect.x) > 0.01) {
            cells.push_back({hit.rect});
        }
        cells.back().rect.width = hit.rect.right() - cells.back().rect.x;
        cells.back().ops.push_back(chart.events[hit.id].op);
        cells.back().dragged = cells.back().dragged || hit.id == dragged;
    }
    return cells;
}

Drop dropBefore(const ir::Module& module, const DrawList& picture, const std::vector<DropCell>& cells,
                std::ptrdiff_t place) {
    const auto own = std::ranges::find(cells, true, &DropCell::dragged);
    if (own == cells.end()) {
        return {};
    }
    Drop drop{.ops = own->ops, .cell = own->rect};
    const auto next = cells.begin() + std::clamp<std::ptrdiff_t>(place, 0, std::ssize(cells));
    if (next != own && next != own + 1) {
        drop.before = next != cells.end() ? next->ops.front() : module.ops(module[own->ops.front()].block).back();
    }
    double top = own->rect.y;
    double bottom = own->rect.bottom();
    for (const Hit& hit : picture.hits) {
        if (hit.kind == static_cast<int>(ScheduleHit::Event)) {
            top = std::min(top, hit.rect.y);
            bottom = std::max(bottom, hit.rect.bottom());
        }
    }
    drop.gap = {(next != cells.end() ? next->rect.x : cells.back().rect.right() + 1) - 1.5, top - 2, 2,
                bottom - top + 4};
    return drop;
}

} // namespace

bool isMovable(const ir::Module& module, const schedule::Event& event) {
    const ir::OpId parent = module[event.op].parent;
    return event.trip && triton::kindOf(module, parent) == triton::Op::For;
}

Drop dropAt(const ir::Module& module, const schedule::Chart& chart, const DrawList& picture, std::uint32_t event,
            double x) {
    const std::vector<DropCell> cells = cellsBeside(module, chart, picture, event);
    return dropBefore(module, picture, cells,
                      std::ranges::count_if(cells, [&](const DropCell& cell) { return cell.rect.centre().x < x; }));
}

Drop dropBeside(const ir::Module& module, const schedule::Chart& chart, const DrawList& picture, std::uint32_t event,
                int direction) {
    const std::vector<DropCell> cells = cellsBeside(module, chart, picture, event);
    const std::ptrdiff_t own = std::ranges::find(cells, true, &DropCell::dragged) - cells.begin();
    return dropBefore(module, picture, cells, own + (direction < 0 ? -1 : 2));
}

void drawDrop(DrawList& picture, const Theme& theme, Size viewport, const Drop& drop, std::string_view words,
              Color color) {
    picture.add(Box{drop.cell.inset(-1.5, -1.5), theme.background.withAlpha(140), {color, 1.4, true}, 3});
    if (drop.before != ir::OpId::None) {
        const double middle = drop.cell.centre().y;
        picture.add(Box{drop.gap, color, {}, 1});
        picture.addArrow(
            {{drop.gap.x < drop.cell.x ? drop.cell.x : drop.cell.right(), middle}, {drop.gap.centre().x, middle}},
            {color, 1.6});
    }
    const std::vector<std::string> lines = wrapProse(words, viewport.width - 2 * kScheduleMargin);
    const double height = kProseLine * static_cast<double>(lines.size()) + 8;
    // It keeps out of the way of the cell.
    double y = drop.cell.bottom() + 8 > viewport.height - height ? 0 : viewport.height - height;
    picture.add(Box{{0, y, viewport.width, height}, mix(theme.background, color, 0.14), {color}});
    for (const std::string& line : lines) {
        picture.add(Text{{kScheduleMargin, y + 4, viewport.width - kScheduleMargin, kProseLine}, line, theme.text});
        y += kProseLine;
    }
}

} // namespace kdbg::draw
