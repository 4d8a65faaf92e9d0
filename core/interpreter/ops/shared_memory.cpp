#include "core/interpreter/ops/shared_memory.h"

#include "core/base/error.h"
#include "core/ir/types.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <numeric>

namespace kdbg::interpreter {
namespace {

using triton::Field;
using triton::Op;

std::int64_t lastCellOf(const Part& part) {
    std::int64_t last = part.offset;
    for (std::size_t axis = 0; axis < std::min(part.strides.size(), part.extent.shape.size()); ++axis) {
        last += part.strides[axis] * (part.extent.shape[axis] - 1);
    }
    return last;
}

/// Makes unknown what shares memory with a part that `writer` has just written.
void invalidateOthers(Allocation& allocation, const Part& part, const Allocation* writer) {
    for (Allocation& alias : allocation.aliases) {
        if (&alias != writer && alias.place.offset <= lastCellOf(part) && part.offset <= lastCellOf(alias.place)) {
            alias.cells = markedTile(alias.unwritten);
        }
    }
    if (Allocation* const owner = allocation.owner) {
        place(owner->cells, owner->extent, allocation.place, markedTile(allocation.unwritten));
        invalidateOthers(*owner, allocation.place, &allocation);
    }
}

Action allocate(const Site& site) {
    const TileValue result(site, site.result());
    return [=, op = site.op, source = site.optional(Field::Source)](Machine& machine) {
        const Mark unwritten = markOf(Reason::UnwrittenShared, op);
        auto allocation = std::make_shared<Allocation>(result.extent, markedTile(unwritten), unwritten);
        if (source != ir::ValueId::None) {
            allocation->cells = machine[source];
        }
        machine[result.id] = tileOf(SharedView{std::move(allocation), 0, tensor::rowMajorStrides(result.extent.shape)});
    };
}

/// `change(view, machine)` returns the mark that the result has in place of a view, or None.
template <typename Change>
Action viewing(const Site& site, const Change& change) {
    return [=, op = site.op, source = site.operand(Field::Source), result = site.result(),
            rank = site.extentOf(site.result()).shape.size()](Machine& machine) {
        const auto* const held = heldBy<SharedView>(machine[source]);
        SharedView view = held ? *held : SharedView();
        const Mark mark =
            held ? change(view, machine) : std::max(markIn(machine[source]), markOf(Reason::UnwrittenShared, op));
        view.strides.erase(view.strides.begin(),
                           view.strides.end() - std::min(std::ssize(view.strides), static_cast<std::ptrdiff_t>(rank)));
        machine[result] = mark == Mark::None ? tileOf(std::move(view)) : markedTile(mark);
    };
}

Action subview(const Site& site) {
    const std::size_t rank = site.typeOf(site.operand(Field::Source)).shape.size();
    Shape fixed = site.kind == Op::SharedSubslice ? triton::literalsOf(site.module, site.op, "offsets") : Shape();
    fixed.resize(rank);
    if (site.kind == Op::TensorSubslice && rank > 0) {
        const auto number = [&](std::string_view name) { return ir::integerAttribute(site.module, site.op, name); };
        fixed[std::min<std::size_t>(number("dim").value_or(-1), rank - 1)] =
            number("N").value_or(number("offset").value_or(0));
    }
    return viewing(site, [=, op = site.op, indices = site.all(Field::Indices)](SharedView& view, Machine& machine) {
        Mark mark = Mark::None;
        for (std::size_t axis = 0; axis < std::min(rank, view.strides.size()); ++axis) {
            const Number index =
                axis < indices.size() ? machine.decide(machine[indices[axis]], op) : Number{fixed[axis]};
            view.offset += std::clamp<std::int64_t>(index.value, INT32_MIN, INT32_MAX) * view.strides[axis];
            mark = std::max(mark, index.mark);
        }
        return mark;
    });
}

Action transposeView(const Site& site) {
    return viewing(site, [order = triton::integersOf(site.module, site.op, "order")](SharedView& view, Machine&) {
        const Shape strides = std::exchange(view.strides, {});
        std::ranges::transform(order, std::back_inserter(view.strides),
                               [&](std::size_t axis) { return axis < strides.size() ? strides[axis] : 0; });
        return Mark::None;
    });
}

/// The strides with which another shape has the same cells in the same order, if there are any.
std::optional<Shape> stridesAfterReshape(Shape from, Shape strides, const Shape& to) {
    Shape result(to.size());
    strides.resize(from.size());
    std::int64_t left = 1;
    std::int64_t stride = 1;
    for (std::size_t axis = to.size(); axis-- > 0;) {
        for (; left % to[axis] != 0 && !from.empty(); from.pop_back(), strides.pop_back()) {
            if (left > 1 && from.back() > 1 && strides.back() != stride * left) {
                return std::nullopt;
            }
            stride = left == 1 ? strides.back() : stride;
            left *= from.back();
        }
        result[axis] = std::exchange(stride, stride * to[axis]);
        left = std::max<std::int64_t>(left / to[axis], 1);
    }
    return result;
}

Action reshapeView(const Site& site) {
    return viewing(site, [op = site.op, from = site.extentOf(site.operand(Field::Source)).shape,
                          to = site.extentOf(site.result()).shape](SharedView& view, Machine&) {
        const std::optional<Shape> strides = stridesAfterReshape(from, view.strides, to);
        view.strides = strides.value_or(Shape());
        return strides ? Mark::None : markOf(Reason::UnsupportedOp, op);
    });
}

Action reinterpretView(const Site& site) {
    const ir::ValueId source = site.operand(Field::Source);
    return viewing(site, [op = site.op, isAsItWas = site.typeOf(source) == site.typeOf(site.result()),
                          type = site.typeOf(site.result()), from = site.extentOf(source),
                          to = site.extentOf(site.result())](SharedView& view, Machine&) {
        if (isAsItWas) {
            return Mark::None;
        }
        std::list<Allocation>& aliases = view.allocation->aliases;
        auto alias = std::ranges::find_if(
            aliases, [&](const Allocation& it) { return it.place.offset == view.offset && it.type == type; });
        if (alias == aliases.end()) {
            const Mark unwritten = markOf(Reason::UnsupportedOp, op);
            alias = aliases.insert(alias, {.extent = to,
                                           .cells = markedTile(unwritten),
                                           .unwritten = unwritten,
                                           .owner = view.allocation.get(),
                                           .place = {from, view.strides, view.offset},
                                           .type = type});
        }
        view = {{view.allocation, &*alias}, 0, tensor::rowMajorStrides(to.shape)};
        return Mark::None;
    });
}

Action copyTile(const Site& site, ir::ValueId destination) {
    const TileValue from(site, site.operand(Field::Source));
    const TileValue to(site, destination);
    if (from.extent.shape != to.extent.shape || from.element != to.element ||
        (site.results().size() > 1 && site.typeOf(site.results().back()).isTile())) {
        fail("it changes or reduces the tile on the way");
    }
    return [=, op = site.op, predicate = site.optional(Field::Predicate),
            barrier = site.optional(Field::Barrier)](Machine& machine) {
        machine.under(predicate, op, [&] { to.write(machine, from.read(machine)); });
        signalBarrier(machine, barrier, 1);
    };
}

Action gatherShared(const Site& site) {
    return [op = site.op, source = TileValue(site, site.operand(Field::Source)), indices = site.operand(Field::Indices),
            result = TileValue(site, site.result()), axis = site.axisOf(site.result())](Machine& machine) {
        result.write(machine, gatherAlong(source.read(machine), source.extent, machine[indices], result.extent, axis,
                                          result.element, op));
    };
}

} // namespace

TileValue::TileValue(const Site& site, ir::ValueId value)
    : id(value), extent(site.extentOf(value)), element(site.elementOf(value)), m_op(site.op),
      m_isShared(site.typeOf(value).kind == triton::Type::Kind::Shared) {}

Tile TileValue::read(Machine& machine) const {
    if (!m_isShared) {
        return machine[id];
    }
    const auto* const view = heldBy<SharedView>(machine[id]);
    if (const Mark doubt = machine.program().sharedDoubt; doubt != Mark::None || !view) {
        return markedTile(std::max({doubt, markIn(machine[id]), markOf(Reason::UnwrittenShared, m_op)}));
    }
    Tile tile = partOf(view->allocation->cells, view->allocation->extent, {extent, view->strides, view->offset});
    if (markIn(tile, extent.cells) == Mark::None) {
        tile.marks = {};
    }
    return tile;
}

void TileValue::write(Machine& machine, Tile tile) const {
    if (!m_isShared) {
        machine[id] = std::move(tile);
        return;
    }
    const auto* const view = heldBy<SharedView>(machine[id]);
    if (!view) {
        machine.program().sharedDoubt = std::max(markIn(machine[id]), markOf(Reason::UnwrittenShared, m_op));
        return;
    }
    const Part part{extent, view->strides, view->offset};
    const Mark doubt = machine.moment().doubt;
    place(view->allocation->cells, view->allocation->extent, part, doubt == Mark::None ? tile : markedTile(doubt));
    invalidateOthers(*view->allocation, part, nullptr);
}

Action sharedMemoryAction(const Site& site) {
    switch (site.kind) {
    case Op::SharedAlloc:
    case Op::TensorAlloc: return allocate(site);
    case Op::Dealloc: return [](Machine&) {};
    case Op::SharedIndex:
    case Op::SharedSubview:
    case Op::SharedSubslice:
    case Op::TensorSubslice: return subview(site);
    case Op::SharedTranspose: return transposeView(site);
    case Op::SharedReshape: return reshapeView(site);
    case Op::SharedReinterpret: return reinterpretView(site);
    case Op::SharedLoad:
    case Op::TensorLoad: return copyTile(site, site.result());
    case Op::SharedStore:
    case Op::TensorStore:
    case Op::TensorCopy: return copyTile(site, site.operand(Field::Destination));
    case Op::SharedGather: return gatherShared(site);
    default: return {};
    }
}

} // namespace kdbg::interpreter
