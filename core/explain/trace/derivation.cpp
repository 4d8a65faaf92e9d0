// For each kind of op, which cells of its operands one cell of its result comes from.

#include "core/explain/trace/cell_flow.h"
#include "core/tensor/shape.h"
#include "core/triton/operands.h"

#include <algorithm>

namespace kdbg::explain {

class CellFlow::Deriver {
public:
    Deriver(const CellFlow& flow, Cell cell, Derivation& into)
        : m_flow(flow), m_trace(flow.trace()), m_module(m_trace.module()), m_event(flow.eventOf(cell)),
          m_op(m_event.op), m_kind(flow.kindOf(cell)), m_cell(cell.number), m_now(cell.event), m_into(into) {}

    Derivation::Kind derive() {
        using enum triton::Op;
        if (m_event.isAccess()) {
            return access();
        }
        if (m_module[m_event.value].isArgument() || isBetween(m_kind, Module, WarpPartitions)) {
            return handedOn();
        }
        if (kdbg::indexOf(m_now) > 0 && m_trace[before(m_now, 1)].isAccess() && m_trace[before(m_now, 1)].op == m_op) {
            return load();
        }
        switch (m_kind) {
        case Select: return select();
        case Reduce:
        case Scan: return reduction();
        case Dot: return dot();
        case DotScaled: return scaledDot();
        case Gather: return gather();
        case Histogram: return everything();
        case Fp4ToFp: return unpacked();
        case MapElementwise: return elementwise();
        default: break;
        }
        if (isBetween(m_kind, ConvertLayout, Concatenate)) {
            return moved();
        }
        if (triton::isElementwise(m_kind) || isBetween(m_kind, MakeBlockPointer, DescriptorToPointer)) {
            return elementwise();
        }
        return isBetween(m_kind, Constant, WarpId) ? Kind::Origin : Kind::Unfollowed;
    }

private:
    using Kind = Derivation::Kind;
    using Role = Input::Role;

    /// A tile seen from one axis: a cell's number is `(outer * length + position) * inner + rest`.
    struct Axis {
        std::size_t length = 1;
        std::size_t inner = 1;
    };

    static EventId before(EventId event, std::size_t count) {
        return static_cast<EventId>(kdbg::indexOf(event) - count);
    }

    ir::ValueId operand(std::size_t at) const { return m_module.operand(m_op, at); }

    const tensor::Shape& shapeOf(ir::ValueId value) const {
        static const tensor::Shape kScalar;
        return value != ir::ValueId::None && m_trace.kernel().typeOf(value).isTile()
                   ? m_trace.kernel().typeOf(value).shape
                   : kScalar;
    }

    std::size_t cellsOf(ir::ValueId value) const { return tensor::cellCount(shapeOf(value)); }

    Axis axisOf(ir::ValueId value, std::size_t axis) const {
        const tensor::Shape& shape = shapeOf(value);
        Axis along{axis < shape.size() ? static_cast<std::size_t>(std::max<std::int64_t>(shape[axis], 1)) : 1};
        for (std::size_t later = axis + 1; later < shape.size(); ++later) {
            along.inner *= static_cast<std::size_t>(std::max<std::int64_t>(shape[later], 1));
        }
        return along;
    }

    /// A scalar stands for every cell.
    void add(ir::ValueId value, std::size_t cell, Role role = Role::Data, std::int64_t term = -1) {
        const EventId event = m_trace.latest(value, m_now);
        const std::size_t cells = cellsOf(value);
        if (event != EventId::None && (cell < cells || cells == 1)) {
            m_into.inputs.push_back(
                {{event, static_cast<std::uint32_t>(cells == 1 ? 0 : cell)}, role, static_cast<std::int32_t>(term)});
        }
    }

    Kind same(ir::ValueId value, std::size_t cell) {
        add(value, cell);
        return m_into.data() ? Kind::Same : Kind::Unfollowed;
    }

    Value read(ir::ValueId value, std::size_t cell) const {
        const EventId event = m_trace.latest(value, m_now);
        const std::size_t cells = cellsOf(value);
        return event == EventId::None || (cell >= cells && cells > 1) ? Value()
                                                                      : m_trace.cellAt(event, cells == 1 ? 0 : cell);
    }

    Kind elementwise() {
        const std::size_t pack = m_flow.planOf(m_op).pack;
        for (const ir::Operand& each : m_module.operands(m_op)) {
            for (std::size_t lane = 0; lane < std::min(pack, cellsOf(each.value)); ++lane) {
                add(each.value, m_cell / pack * pack + lane);
            }
        }
        return m_into.inputs.empty() ? Kind::Origin : Kind::Computed;
    }

    Kind everything() {
        for (const ir::Operand& each : m_module.operands(m_op)) {
            for (std::size_t cell = 0; cell < cellsOf(each.value); ++cell) {
                add(each.value, cell);
            }
        }
        return Kind::Computed;
    }

    Kind select() {
        const Value condition = read(operand(0), m_cell);
        add(operand(0), m_cell, Role::Choice);
        if (condition.isKnown()) {
            return same(operand(condition.integer != 0 ? 1 : 2), m_cell);
        }
        add(operand(1), m_cell);
        add(operand(2), m_cell);
        return Kind::Computed;
    }

    Kind moved() {
        using enum triton::Op;
        const std::size_t half = std::max<std::size_t>(cellsOf(operand(0)), 1);
        switch (m_kind) {
        case Broadcast:
        case Transpose: return same(operand(0), throughAxes());
        case Join: return same(operand(m_cell % 2), m_cell / 2);
        case Split: return same(operand(0), m_cell * 2 + m_module[m_event.value].index);
        case Concatenate: return same(operand(m_cell / half), m_cell % half);
        default: return same(operand(0), m_cell);
        }
    }

    std::size_t throughAxes() const {
        const tensor::Shape& to = shapeOf(m_event.value);
        const std::vector<std::int64_t>& order = m_flow.planOf(m_op).order;
        std::size_t rest = m_cell;
        std::size_t cell = 0;
        for (std::size_t axis = to.size(); axis-- > 0;) {
            const std::size_t turned =
                axis < order.size() ? static_cast<std::size_t>(order[axis]) : to.size() - 1 - axis;
            const Axis from = axisOf(operand(0), m_kind == triton::Op::Transpose ? turned : axis);
            const auto size = static_cast<std::size_t>(to[axis]);
            cell += rest % size % from.length * from.inner;
            rest /= size;
        }
        return cell;
    }

    /// The operand's cell that lies where this one does, but for its position along the axis.
    std::size_t along(std::size_t axis, std::size_t position) const {
        const Axis from = axisOf(operand(0), axis);
        const std::size_t own = m_kind == triton::Op::Reduce ? 1 : axisOf(m_event.value, axis).length;
        return (m_cell / from.inner / own * from.length + position) * from.inner + m_cell % from.inner;
    }

    Kind gather() {
        const std::size_t axis = m_flow.planOf(m_op).axis;
        const Value index = read(operand(1), m_cell);
        add(operand(1), m_cell, Role::Choice);
        const auto position = static_cast<std::size_t>(index.integer);
        return index.isKnown() && position < axisOf(operand(0), axis).length ? same(operand(0), along(axis, position))
                                                                             : Kind::Computed;
    }

    Kind unpacked() {
        const std::size_t axis = m_flow.planOf(m_op).axis;
        const Axis own = axisOf(m_event.value, axis);
        add(operand(0), along(axis, m_cell / own.inner % own.length / 2));
        return Kind::Computed;
    }

    Kind reduction() {
        const Plan& plan = m_flow.planOf(m_op);
        const Axis from = axisOf(operand(0), plan.axis);
        const bool isScan = m_kind == triton::Op::Scan;
        const std::size_t own = m_cell / from.inner % from.length;
        const std::size_t first = isScan && plan.isReversed ? own : 0;
        const std::size_t end = isScan && !plan.isReversed ? own + 1 : from.length;
        for (std::size_t position = first; position < end; ++position) {
            for (const ir::Operand& each : m_module.operands(m_op)) {
                add(each.value, along(plan.axis, position), Role::Data, static_cast<std::int64_t>(position));
            }
        }
        return isScan ? Kind::Scan : Kind::Reduction;
    }

    Kind dot() {
        const tensor::Shape& left = shapeOf(operand(0));
        const tensor::Shape& right = shapeOf(operand(1));
        if (left.size() < 2 || right.size() < 2) {
            return Kind::Unfollowed;
        }
        const std::size_t rows = axisOf(operand(0), left.size() - 2).length;
        const std::size_t depth = axisOf(operand(0), left.size() - 1).length;
        const std::size_t columns = axisOf(operand(1), right.size() - 1).length;
        const std::size_t row = m_cell / columns;
        for (std::size_t at = 0; at < depth; ++at) {
            const auto term = static_cast<std::int64_t>(at);
            add(operand(0), row * depth + at, Role::Data, term);
            add(operand(1), (row / rows * depth + at) * columns + m_cell % columns, Role::Data, term);
        }
        add(operand(2), m_cell);
        return Kind::Dot;
    }

    /// Its operands are packed and scaled in groups, so it takes whole rows and columns, and has no single terms.
    Kind scaledDot() {
        using triton::Field;
        const triton::Operands named(m_module, m_op);
        const tensor::Shape& shape = shapeOf(m_event.value);
        if (shape.size() != 2) {
            return everything();
        }
        const tensor::Shape index = tensor::cellIndex(shape, m_cell);
        const auto addLine = [&](Field field, std::size_t axis, std::size_t ownAxis) {
            const Axis from = axisOf(named[field], axis);
            const auto line =
                static_cast<std::size_t>(index[ownAxis] * static_cast<std::int64_t>(from.length) / shape[ownAxis]);
            for (std::size_t cell = 0; cell < cellsOf(named[field]); ++cell) {
                if (cell / from.inner % from.length == line) {
                    add(named[field], cell);
                }
            }
        };
        addLine(Field::A, 0, 0);
        addLine(Field::AScale, 0, 0);
        addLine(Field::B, 1, 1);
        addLine(Field::BScale, 0, 1);
        add(named[Field::Accumulator], m_cell);
        return Kind::Computed;
    }

    Kind load() {
        const Cell lane{before(m_now, 1), m_flow.accessAt(before(m_now, 1)).extent.cells > m_cell ? m_cell : 0};
        m_into.inputs.push_back({lane, Role::Memory});
        if (m_flow.laneOf(lane).isMasked) {
            add(m_flow.planOf(m_op).other, m_cell);
        }
        return Kind::Load;
    }

    Kind access() {
        const Plan& plan = m_flow.planOf(m_op);
        const tensor::Shape& shape = m_flow.accessAt(m_now).extent.shape;
        const std::size_t cells = tensor::cellCount(shape);
        add(plan.source, m_cell);
        for (const ir::Operand& each : m_module.operands(m_op)) {
            if (each.value != plan.source && each.value != plan.mask && each.value != plan.other) {
                // A gather through a descriptor has an index for each row.
                add(each.value, m_cell * cellsOf(each.value) / cells, Role::Address);
            }
        }
        add(plan.mask, m_cell, Role::Mask);
        return Kind::Access;
    }

    /// The blocks that were run when the region was last entered. A branch that is unknown ends the list early.
    std::vector<ir::BlockId> pathThrough(ir::BlockId entry, ir::BlockId stop) {
        std::vector<ir::BlockId> path{entry};
        while (path.back() != ir::BlockId::None && path.back() != stop && path.size() <= m_module.opCount()) {
            const ir::OpId last = triton::terminatorOf(m_module, path.back());
            if (!isBetween(m_trace.kernel().kindOf(last), triton::Op::Branch, triton::Op::ConditionalBranch)) {
                break;
            }
            const std::vector<triton::Successor> exits = triton::successorsOf(m_module, last);
            Value condition{.state = Value::State::Known, .integer = 1};
            if (exits.size() == 2) {
                condition = read(m_module.operand(last, 0), 0);
                add(m_module.operand(last, 0), 0, Role::Choice);
            }
            if (!condition.isKnown() || exits.empty()) {
                return {};
            }
            m_branchedWith = exits[condition.integer != 0 ? 0 : 1].operands;
            path.push_back(exits[condition.integer != 0 ? 0 : 1].block);
        }
        return path;
    }

    Kind yieldedBy(ir::BlockId entry, std::size_t position) {
        const std::vector<ir::BlockId> path = pathThrough(entry, ir::BlockId::None);
        const ir::OpId last = path.empty() || path.back() == ir::BlockId::None
                                  ? ir::OpId::None
                                  : triton::terminatorOf(m_module, path.back());
        return last == ir::OpId::None ? Kind::Unfollowed : same(m_module.operand(last, position), m_cell);
    }

    Kind handedOn() {
        using enum triton::Op;
        const ir::Value& value = m_module[m_event.value];
        // All of a block's arguments change at once, though each has an event of its own.
        while (value.isArgument() && kdbg::indexOf(m_now) > 0 && !m_trace[before(m_now, 1)].isAccess() &&
               m_module[m_trace[before(m_now, 1)].value].block == value.block &&
               m_trace[before(m_now, 1)].value < m_trace[m_now].value) {
            m_now = before(m_now, 1);
        }
        if (value.isArgument() && value.block != m_module.blocks(m_module[value.block].region).front()) {
            const auto path = pathThrough(m_module.blocks(m_module[value.block].region).front(), value.block);
            return !path.empty() && path.back() == value.block && value.index < m_branchedWith.size()
                       ? same(m_branchedWith[value.index], m_cell)
                       : Kind::Unfollowed;
        }
        switch (m_kind) {
        case Function:
            return m_event.call == ir::OpId::None ? Kind::Origin
                                                  : same(m_module.operand(m_event.call, value.index), m_cell);
        case Call: {
            const ir::OpId callee = m_flow.m_calls.calleeOf(m_op);
            return callee == ir::OpId::None ? Kind::Unfollowed : yieldedBy(m_module.body(callee), value.index);
        }
        case For: return throughFor(value);
        case While: return throughWhile(value);
        case If: return throughIf(value);
        default: break;
        }
        const std::vector<ir::ValueId> sources = triton::incomingValues(m_module, m_event.value);
        return sources.size() == 1 ? same(sources.front(), m_cell) : Kind::Unfollowed;
    }

    Kind throughIf(const ir::Value& value) {
        const Value condition = read(operand(0), 0);
        add(operand(0), 0, Role::Choice);
        return condition.isKnown() ? yieldedBy(m_module.body(m_op, condition.integer != 0 ? 0 : 1), value.index)
                                   : Kind::Computed;
    }

    Kind throughFor(const ir::Value& value) {
        const ir::BlockId body = m_module.body(m_op);
        if (value.isArgument() && value.index == 0) {
            add(operand(0), 0);
            add(operand(2), 0);
            return Kind::Computed;
        }
        bool hasRun = m_trace[m_event.scope].trip > 0;
        if (!value.isArgument() && !m_module.arguments(body).empty()) {
            const EventId lastTrip = m_trace.latest(m_module.arguments(body).front(), m_now);
            const EventId lastExit = m_trace.latest(m_event.value, m_now);
            hasRun = lastTrip != EventId::None && (lastExit == EventId::None || lastExit < lastTrip);
            for (std::size_t bound = 0; bound < triton::kBoundOperands; ++bound) {
                add(operand(bound), 0, Role::Choice);
            }
        }
        const std::size_t position = value.index - (value.isArgument() ? 1 : 0);
        return hasRun ? yieldedBy(body, position) : same(operand(triton::kBoundOperands + position), m_cell);
    }

    Kind throughWhile(const ir::Value& value) {
        const ir::BlockId test = m_module.body(m_op);
        if (value.block == test) {
            return m_trace[m_event.scope].trip > 0 ? yieldedBy(m_module.body(m_op, 1), value.index)
                                                   : same(operand(value.index), m_cell);
        }
        if (const ir::OpId condition = triton::terminatorOf(m_module, test); condition != ir::OpId::None) {
            add(m_module.operand(condition, 0), 0, Role::Choice);
        }
        return yieldedBy(test, std::size_t{value.index} + 1);
    }

    const CellFlow& m_flow;
    const ProgramTrace& m_trace;
    const ir::Module& m_module;
    const Event& m_event;
    ir::OpId m_op;
    triton::Op m_kind;
    std::uint32_t m_cell;
    /// Operands have the tiles that they had before this event.
    EventId m_now;
    Derivation& m_into;
    std::vector<ir::ValueId> m_branchedWith;
};

void CellFlow::derive(Cell cell, Derivation& into) const {
    into.inputs.clear();
    into.kind = Deriver(*this, cell, into).derive();
}

} // namespace kdbg::explain
