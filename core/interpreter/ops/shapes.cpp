// Ops that move cells without computing any.

#include "core/base/error.h"
#include "core/interpreter/ops/handlers.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/integers.h"
#include "core/interpreter/values/rearrange.h"
#include "core/ir/types.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <numeric>

namespace kdbg::interpreter {
namespace {

using triton::Op;

template <typename Change>
Action changing(const Site& site, const Change& change) {
    return [=, source = site.operand(0), result = site.result()](Machine& machine) {
        machine[result] = change(machine[source]);
    };
}

/// Each long axis of the result is the source's next long one, if their sizes say so.
std::optional<std::vector<int>> sameLongAxes(const Shape& from, const Shape& to) {
    std::vector<int> axes;
    auto next = from.begin();
    for (const std::int64_t size : to) {
        next = std::find_if(next, from.end(), [](std::int64_t own) { return own != 1; });
        if (size != 1 && (next == from.end() || *next != size)) {
            return std::nullopt;
        }
        axes.push_back(size == 1 ? AxisChange::kRepeats : static_cast<int>(next++ - from.begin()));
    }
    return axes;
}

bool isOnlyReduced(const Site& site) {
    return std::ranges::all_of(site.module.uses(site.result()), [&](const ir::Use& use) {
        const Op kind = triton::kindOf(site.module, use.op);
        return kind == Op::Reduce || kind == Op::Call || kind == Op::Histogram;
    });
}

Action inAnyOrder(const Site& site, Action action) {
    if (isOnlyReduced(site)) {
        return action;
    }
    return [op = site.op, inOrder = std::move(action)](Machine& machine) {
        machine.remark({Remark::Kind::AnyOrder, op});
        inOrder(machine);
    };
}

Action reshape(const Site& site) {
    const Extent from = site.extentOf(site.operand(0));
    const Extent to = site.extentOf(site.result());
    if (from.cells != to.cells) {
        fail("its shapes do not fit");
    }
    if (const auto axes = sameLongAxes(from.shape, to.shape)) {
        return changing(site, AxisChange(from, to, *axes));
    }
    const Action action = changing(site, [from](const Tile& tile) { return reshaped(tile, from); });
    const bool mayReorder = std::ranges::count(site.module.keywords(site.op), "allow_reorder") > 0 ||
                            ir::flagAttribute(site.module, site.op, "allow_reorder");
    return mayReorder ? inAnyOrder(site, action) : action;
}

Action changeAxes(const Site& site) {
    const Extent from = site.extentOf(site.operand(0));
    const Extent to = site.extentOf(site.result());
    std::vector<int> axes;
    if (site.kind == Op::Transpose) {
        const std::vector<std::int64_t> order = triton::integersOf(site.module, site.op, "order");
        axes.assign(order.begin(), order.end());
        axes = axes.empty() ? std::vector{1, 0} : axes;
    }
    for (std::size_t axis = 0; site.kind == Op::Broadcast && axis < from.shape.size(); ++axis) {
        axes.push_back(from.shape[axis] == 1 ? AxisChange::kRepeats : static_cast<int>(axis));
    }
    if (site.kind == Op::Splat && site.operands().size() != 1) {
        fail("it has several operands");
    }
    return changing(site, AxisChange(from, to, axes));
}

/// A join interleaves its operands' cells, and a concatenation puts one after the other.
std::array<Part, 2> halvesOf(const Extent& half, bool areInterleaved) {
    Part first{half, tensor::rowMajorStrides(half.shape)};
    for (std::int64_t& stride : first.strides) {
        stride *= areInterleaved ? 2 : 1;
    }
    Part second = first;
    second.offset = areInterleaved ? 1 : static_cast<std::int64_t>(half.cells);
    return {first, second};
}

Action join(const Site& site) {
    const Action action = [halves = halvesOf(site.extentOf(site.operand(0)), site.kind == Op::Join),
                           whole = site.extentOf(site.result()), first = site.operand(0), second = site.operand(1),
                           result = site.result()](Machine& machine) {
        Tile tile;
        place(tile, whole, halves[0], machine[first]);
        place(tile, whole, halves[1], machine[second]);
        machine[result] = std::move(tile);
    };
    return site.kind == Op::Join ? action : inAnyOrder(site, action);
}

Action split(const Site& site) {
    return [halves = halvesOf(site.extentOf(site.result()), true), whole = site.extentOf(site.operand(0)),
            source = site.operand(0), first = site.result(0), second = site.result(1)](Machine& machine) {
        machine[first] = partOf(machine[source], whole, halves[0]);
        machine[second] = partOf(machine[source], whole, halves[1]);
    };
}

Action gather(const Site& site) {
    return [from = site.extentOf(site.operand(0)), to = site.extentOf(site.result()), axis = site.axisOf(site.result()),
            element = site.elementOf(site.result()), op = site.op, source = site.operand(0), indices = site.operand(1),
            result = site.result()](Machine& machine) {
        machine[result] = gatherAlong(machine[source], from, machine[indices], to, axis, element, op);
    };
}

Action histogram(const Site& site) {
    return [extent = site.extentOf(site.operand(0)), bins = site.extentOf(site.result()).cells,
            source = site.operand(0), mask = site.optional(triton::Field::Mask),
            result = site.result()](Machine& machine) {
        const Tile counted =
            select(machine.valueOr(mask, integerTile(1)), machine[source], integerTile(-1), ElementType::I64, extent);
        const CellReader<std::int64_t> in(counted, extent);
        Tile counts = denseTile({});
        counts.values.own(sizeof(std::int64_t), bins);
        double unsure = 0;
        for (std::size_t cell = 0; cell < extent.cells; ++cell) {
            if (const auto bin = static_cast<std::uint64_t>(in.values[cell]); bin < bins) {
                ++counts.values.data<std::int64_t>()[bin];
            }
            unsure += in.errors[cell] > 0 ? 1 : 0;
        }
        counts.errors = unsure > 0 ? Plane::splat(unsure) : Plane();
        counts.marks = tileOf(Number{0, markIn(counted, extent.cells)}).marks;
        machine[result] = std::move(counts);
    };
}

} // namespace

Action shapeAction(const Site& site) {
    switch (site.kind) {
    case Op::ConvertLayout: return changing(site, std::identity());
    case Op::Splat:
    case Op::Broadcast:
    case Op::Transpose: return changeAxes(site);
    case Op::Unsplat:
    case Op::ExpandDims:
    case Op::Reshape: return reshape(site);
    case Op::Join:
    case Op::Concatenate: return join(site);
    case Op::Split: return split(site);
    case Op::Gather: return gather(site);
    case Op::Histogram: return histogram(site);
    case Op::Fp4ToFp:
        return changing(site, [extent = site.extentOf(site.operand(0)), axis = site.axisOf(site.operand(0))](
                                  const Tile& bytes) { return unpackFp4(bytes, extent, axis); });
    default: return {};
    }
}

} // namespace kdbg::interpreter
