#include "core/explain/trace/cell_flow.h"

#include "core/interpreter/values/integers.h"
#include "core/ir/types.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"
#include "core/triton/operands.h"

#include <algorithm>

namespace kdbg::explain {

std::optional<Cell> Derivation::data() const {
    const auto found =
        std::ranges::find_if(inputs, [](const Input& it) { return it.role == Input::Role::Data && it.term < 0; });
    return found == inputs.end() ? std::nullopt : std::optional(found->cell);
}

const CellFlow::Plan& CellFlow::planOf(ir::OpId op) const {
    const auto [entry, isNew] = m_plans.try_emplace(op);
    if (isNew) {
        using triton::Field;
        const ir::Module& module = m_trace->module();
        const triton::Operands operands(module, op);
        const auto number = [&](std::string_view name, std::int64_t otherwise) {
            return static_cast<std::size_t>(std::max(ir::integerAttribute(module, op, name).value_or(0), otherwise));
        };
        entry->second = {.pointer = operands[Field::Pointer],
                         .source = operands[Field::Source],
                         .mask = operands[Field::Mask],
                         .other = operands[Field::Other],
                         .axis = number("axis", 0),
                         .pack = std::max(number("packed_element", 1), number("pack", 1)),
                         .isReversed = ir::flagAttribute(module, op, "reverse"),
                         .order = triton::integersOf(module, op, "order")};
    }
    return entry->second;
}

const TracedAccess& CellFlow::accessAt(EventId event) const {
    if (m_lastAccess.first != event) {
        m_lastAccess = {event, m_trace->accessAt(event)};
    }
    return m_lastAccess.second;
}

const std::string& CellFlow::nameOf(Cell cell) const {
    static const std::string kNone;
    const Event& event = eventOf(cell);
    return event.isAccess() ? kNone : m_trace->kernel().variables().nameOf(event.value);
}

tensor::Shape CellFlow::indexOf(Cell cell) const {
    const Event& event = eventOf(cell);
    if (event.isAccess()) {
        return tensor::cellIndex(accessAt(cell.event).extent.shape, cell.number);
    }
    const triton::Type& type = m_trace->kernel().typeOf(event.value);
    return type.isTile() ? tensor::cellIndex(type.shape, cell.number) : tensor::Shape();
}

Value CellFlow::valueOf(Cell cell) const {
    const Event& event = eventOf(cell);
    if (!event.isAccess()) {
        return m_trace->cellAt(cell.event, cell.number);
    }
    const std::size_t next = kdbg::indexOf(cell.event) + 1;
    const ir::ValueId source = planOf(event.op).source;
    EventId data = m_trace->latest(source, cell.event);
    if (source == ir::ValueId::None && next < m_trace->events().size() && m_trace->events()[next].op == event.op &&
        !m_trace->events()[next].isAccess()) {
        data = static_cast<EventId>(next);
    }
    return data == EventId::None ? Value() : m_trace->cellAt(data, cell.number);
}

Derivation CellFlow::derive(Cell cell) const {
    Derivation derivation;
    derive(cell, derivation);
    return derivation;
}

Lane CellFlow::laneOf(Cell access) const {
    const TracedAccess& whole = accessAt(access.event);
    const Value address = cellOf(whole.addresses, tensor::ElementType::I64, whole.extent.shape, access.number);
    const Value mask = cellOf(whole.mask, tensor::ElementType::I1, whole.extent.shape, access.number);
    return {.kind = whole.kind,
            .element = whole.element,
            .origin = whole.addresses.origin,
            .address = address.isKnown() ? std::optional<std::uint64_t>(address.integer) : std::nullopt,
            .isMasked = mask.isKnown() && mask.integer == 0};
}

Element CellFlow::elementOf(Cell access) const {
    const Lane lane = laneOf(access);
    Element element = elementAt(m_trace->call(), lane.origin, lane.address.value_or(0));
    if (!lane.address) {
        element = {.tensor = element.tensor};
    }
    element.isMasked = lane.isMasked;
    element.value = valueOf(access);
    return element;
}

std::optional<Element> CellFlow::targetOf(Cell pointer) const {
    const Event& event = eventOf(pointer);
    if (event.isAccess() || !m_trace->kernel().typeOf(event.value).isAddress()) {
        return std::nullopt;
    }
    const interpreter::Tile tile = m_trace->tileAt(pointer.event);
    const auto* const window = interpreter::heldBy<interpreter::Window>(tile);
    const Value address = valueOf(pointer);
    const Element element =
        elementAt(m_trace->call(), window ? window->origin : tile.origin, static_cast<std::uint64_t>(address.integer));
    return address.isKnown() ? element : Element{.tensor = element.tensor};
}

std::vector<Cell> CellFlow::lanesAt(EventId access, std::uint64_t address) const {
    std::vector<Cell> lanes;
    for (const std::uint32_t number : cellsAtAddress(accessAt(access), address)) {
        lanes.push_back({access, number});
    }
    return lanes;
}

bool CellFlow::isCarried(Cell cell) const {
    const Event& event = eventOf(cell);
    const triton::Op kind = kindOf(cell);
    if (event.isAccess() || !isBetween(kind, triton::Op::For, triton::Op::While)) {
        return false;
    }
    const ir::Value& value = m_trace->module()[event.value];
    return !value.isArgument() || ((*m_trace)[event.scope].trip > 0 && (kind != triton::Op::For || value.index > 0));
}

std::vector<Cell> CellFlow::iterationsOf(Cell carried) const {
    const ir::Module& module = m_trace->module();
    const ir::Value& value = module[eventOf(carried).value];
    const bool isFor = kindOf(carried) == triton::Op::For;
    const std::span<const ir::ValueId> arguments = module.arguments(module.body(value.op));
    const std::size_t position = value.index + (isFor && !value.isArgument() ? 1 : 0);
    if (position >= arguments.size()) {
        return {carried};
    }
    // A `while` shows its last values to its test, and a `for` only in its results.
    std::vector<Cell> cells(isFor && !value.isArgument() ? 1 : 0, carried);
    const EventId lastExit =
        value.isArgument() ? EventId::None : m_trace->latest(eventOf(carried).value, carried.event);
    for (auto before = static_cast<EventId>(kdbg::indexOf(carried.event) + 1);;) {
        before = m_trace->latest(arguments[position], before);
        if (before == EventId::None || (lastExit != EventId::None && before < lastExit)) {
            break;
        }
        cells.push_back({before, carried.number});
        if ((*m_trace)[(*m_trace)[before].scope].trip <= 0) {
            break;
        }
    }
    std::ranges::reverse(cells);
    return cells;
}

std::vector<std::uint32_t> cellsAtAddress(const TracedAccess& access, std::uint64_t address) {
    const std::size_t width = tensor::bytesOf(access.element);
    if (access.addresses.form == interpreter::Tile::Form::Affine) {
        const interpreter::NumberRange range = rangeOf(access.addresses, access.extent);
        if (const __int128_t byte = address; range.lowest > byte || range.highest + width <= byte) {
            return {};
        }
    }
    std::vector<std::uint32_t> cells;
    for (std::uint32_t cell = 0; cell < access.extent.cells; ++cell) {
        const Value start = cellOf(access.addresses, tensor::ElementType::I64, access.extent.shape, cell);
        if (start.isKnown() && address - static_cast<std::uint64_t>(start.integer) < width) {
            if (const Value mask = cellOf(access.mask, tensor::ElementType::I1, access.extent.shape, cell);
                mask.integer != 0 || !mask.isKnown()) {
                cells.push_back(cell);
            }
        }
    }
    return cells;
}

} // namespace kdbg::explain
