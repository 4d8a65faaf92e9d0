#include "core/instrument/reorder.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/instrument/block_order.h"

#include <algorithm>

namespace kdbg::instrument {
namespace {

std::vector<std::string> warningsFor(const Dependences& block, const BlockOrder& order,
                                     const std::vector<std::size_t>& moved) {
    constexpr unsigned kUnchecked = WritesGlobal | Fences | Opaque;
    std::vector<std::string> warnings;
    for (const std::size_t op : moved) {
        for (std::size_t other = 0; other < block.size(); ++other) {
            const bool passed = (other < op) != (order.positionOf(other) < order.positionOf(op));
            if (passed && block.conflicts(op, block.effects(other)) &&
                (block.has(op, kUnchecked) || block.has(other, kUnchecked))) {
                warnings.push_back(fmt::format("{} now passes {}; the checker cannot tell whether that is safe",
                                               block.describe(op), block.describe(other)));
            }
        }
    }
    return warnings;
}

} // namespace

MovedOp moveOp(const ir::Module& module, ir::OpId op, ir::OpId before) {
    if (module[op].block == ir::BlockId::None || module[op].block != module[before].block) {
        fail("the op on line {} can only move within its own block", module[op].line);
    }
    const Dependences block(module, module[op].block);
    const std::size_t place = block.placeOf(op);
    const std::size_t target = block.placeOf(before);
    if (place == block.size()) {
        fail("the op on line {} ends its block, and must stay last", module[op].line);
    }
    if (target == place || target == place + 1) {
        fail("{} is there already", block.describe(place));
    }
    BlockOrder order(block, BlockOrder::Ties::Values);
    const std::vector<std::size_t> moved = target < place ? order.hoist(place, target) : order.sink(place, target);
    if (moved.empty() && target < place) {
        fail("{} needs the result of {}", block.describe(place), block.describe(target));
    }
    if (moved.empty()) {
        fail("every op on the way needs the result of {}", block.describe(place));
    }

    BlockOrder::Text text = order.write();
    MovedOp result{.text = std::move(text.module), .offset = text.offsets[place]};
    for (const std::size_t other : moved) {
        if (other != place) {
            result.carried.push_back(block.op(other));
        }
    }
    result.description = fmt::format("moved {} {}", block.describe(place),
                                     target < block.size() ? "before " + block.describe(target) : "to the end");
    if (!result.carried.empty()) {
        result.description += fmt::format(", with {} tied to it", formatCount(result.carried.size(), "op"));
    }
    result.warnings = warningsFor(block, order, moved);
    return result;
}

} // namespace kdbg::instrument
