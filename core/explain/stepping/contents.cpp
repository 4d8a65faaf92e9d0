#include "core/explain/stepping/contents.h"

#include "core/instrument/windows/walk.h"
#include "core/interpreter/agreement.h"
#include "core/interpreter/values/cellwise.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

namespace kdbg::explain::stepping {
namespace {

using interpreter::Mark;
using interpreter::Tile;
using tensor::ElementType;

/// The load that the value is the result of, but for conversions.
std::optional<TracedAccess> loadBehind(const ProgramTrace& trace, EventId id) {
    while (id != EventId::None && indexOf(id) > 0 && !trace.module()[trace[id].value].isArgument()) {
        const ir::OpId op = trace[id].op;
        if (const auto before = static_cast<EventId>(indexOf(id) - 1);
            trace[before].isAccess() && trace[before].op == op) {
            return trace.accessAt(before);
        }
        if (!isBetween(trace.kernel().kindOf(op), triton::Op::ExtendS, triton::Op::ConvertLayout)) {
            break;
        }
        id = trace.latest(trace.module().operand(op, 0), id);
    }
    return std::nullopt;
}

void addCells(Contents& contents, const Tile& tile, ElementType held, const interpreter::Extent& extent) {
    contents.tensor = interpreter::tensorOf(tile, held, extent);
    contents.cells.reserve(extent.cells);
    for (std::size_t cell = 0; cell < extent.cells; ++cell) {
        const Value& value = contents.cells.emplace_back(cellOf(tile, held, extent.shape, cell));
        const CellState doubt = value.isKnown() ? CellState::Undefined : CellState::Unknown;
        contents.states.push_back(value.state == Value::State::Known ? CellState::Known : doubt);
    }
}

void markMasked(Contents& contents, const TracedAccess& load) {
    if (load.extent.cells != contents.cells.size() || load.mask.isAll(1)) {
        return;
    }
    const interpreter::CellReader<std::int64_t> mask(load.mask, load.extent);
    for (std::size_t cell = 0; cell < load.extent.cells; ++cell) {
        if (mask.values[cell] == 0 && contents.states[cell] == CellState::Known) {
            contents.states[cell] = CellState::Masked;
        }
    }
}

void summarise(Contents& contents) {
    const Value* low = nullptr;
    const Value* high = nullptr;
    for (std::size_t cell = 0; cell < contents.cells.size(); ++cell) {
        const Value& value = contents.cells[cell];
        ++contents.counts.at(indexOf(contents.states[cell]));
        contents.nans += value.isKnown() && std::isnan(value.real) ? 1 : 0;
        if (contents.states[cell] == CellState::Known && !std::isnan(value.real)) {
            low = !low || value.real < low->real ? &value : low;
            high = !high || value.real > high->real ? &value : high;
        }
    }
    if (!contents.isTile()) {
        contents.summary =
            textOf(contents.cells.front(), 7) + (contents.states[0] == CellState::Masked ? " (masked)" : "");
    } else if (low && low->real == high->real) {
        const bool isAll = contents.counts[indexOf(CellState::Known)] == contents.cells.size() && contents.nans == 0;
        contents.summary = (isAll ? "all " : "") + textOf(*low, 3);
    } else if (low) {
        contents.summary = fmt::format("{} … {}", textOf(*low, 3), textOf(*high, 3));
    }
}

/// A sentence for each cause of cells that are undefined or unknown.
std::vector<std::string> notesOnMarks(const ProgramTrace& trace, const Tile& tile, std::size_t cells) {
    std::array<Mark, 2> weightiest{};
    const interpreter::Lanes<Mark> marks = tile.marks.lanes<Mark>(cells);
    for (std::size_t cell = 0; tile.marks && cell < cells; ++cell) {
        Mark& kept = weightiest.at(isUnknown(marks[cell]) ? 1 : 0);
        kept = std::max(kept, marks[cell]);
    }
    std::vector<std::string> notes;
    for (const Mark mark : weightiest) {
        if (mark != Mark::None) {
            notes.push_back(fmt::format("{} cells depend on {}.", isUnknown(mark) ? "Unknown" : "Undefined",
                                        trace.kernel().kernel().describe(mark)));
        }
    }
    return notes;
}

/// Replaces addresses by offsets, and returns the argument that they count from. Null if they come from none.
const session::Argument* makeOffsets(const ProgramTrace& trace, Tile& tile, ElementType pointee,
                                     const interpreter::Extent& extent) {
    const std::optional<std::size_t> argument =
        tile.origin > 0 ? trace.call().argumentAt(tile.origin - 1) : std::nullopt;
    if (!argument || tile.origin > trace.launch().parameters.size()) {
        return nullptr;
    }
    const auto base = static_cast<std::uint64_t>(trace.launch().parameters[tile.origin - 1].number.value);
    const auto width = static_cast<std::int64_t>(tensor::bytesOf(pointee));
    const interpreter::CellReader<std::int64_t> addresses(tile, extent);
    Tile offsets = interpreter::computedTile<std::int64_t>(extent.cells, [&](std::size_t cell) {
        return static_cast<std::int64_t>(static_cast<std::uint64_t>(addresses.values[cell]) - base) / width;
    });
    offsets.marks = tile.marks;
    tile = std::move(offsets);
    return &trace.call().arguments[*argument];
}

Contents contentsOfHandle(const ProgramTrace& trace, const Tile& tile, const triton::Type& type) {
    const auto* window = interpreter::heldBy<interpreter::Window>(tile);
    if (!window) {
        return {.summary = type.kind == triton::Type::Kind::Shared ? "in shared memory" : "unknown"};
    }
    const instrument::Window known =
        instrument::windowFrom(*window, type.element, trace.module(), trace.kernel().code().function, trace.launch());
    Contents contents{.type = fmt::format("{} {}", tensor::shapeText(type.shape),
                                          window->isDescriptor ? "descriptor" : "block pointer"),
                      .summary = instrument::baseText(known)};
    contents.summary += window->isDescriptor ? "" : " at " + instrument::listText(known.offsets);
    contents.tensor.notes = {describe(known)};
    return contents;
}

} // namespace

std::string Contents::textAt(std::size_t cell) const {
    return fmt::format("{} = {}{}", tensor::indexText(tensor::cellIndex(tensor.shape, cell)), textOf(cells[cell], 7),
                       states[cell] == CellState::Masked ? " (masked)" : "");
}

Contents contentsAt(const ProgramTrace& trace, EventId id) {
    const triton::Type& type = trace.kernel().typeOf(trace[id].value);
    Tile tile = trace.tileAt(id);
    if (!type.isTile()) {
        return contentsOfHandle(trace, tile, type);
    }
    const interpreter::Extent extent(type.shape);
    const bool isPointer = type.kind == triton::Type::Kind::Pointers;
    const session::Argument* base = isPointer ? makeOffsets(trace, tile, type.element, extent) : nullptr;
    Contents contents;
    addCells(contents, tile, type.held(), extent);
    if (const std::optional<TracedAccess> load = loadBehind(trace, id)) {
        markMasked(contents, *load);
    }
    summarise(contents);
    contents.tensor.notes = notesOnMarks(trace, tile, extent.cells);
    const std::string shape = type.shape.empty() ? "" : tensor::shapeText(type.shape);
    if (!isPointer) {
        contents.type = fmt::format("{}{}{}", shape, shape.empty() ? "" : "x", nameOf(type.element));
        return contents;
    }
    contents.type = shape.empty() ? "pointer" : shape + " pointers";
    if (base && base->hasShape && trace[id].op == trace.kernel().code().function) {
        contents.summary = fmt::format("{}x{}", tensor::shapeText(base->shape), nameOf(base->type));
        contents.tensor.notes.push_back(fmt::format("Its tensor has strides {}.", tensor::indexText(base->strides)));
    } else if (base) {
        contents.summary = fmt::format("{} + {}", base->name, contents.summary.empty() ? "?" : contents.summary);
        contents.tensor.notes.push_back(
            fmt::format("Pointers are shown as elements from the start of {}.", base->name));
    }
    return contents;
}

Contrast contrastOf(const Contents& own, ContentsPtr good) {
    Contrast contrast{std::move(good)};
    const Contents& other = *contrast.good;
    if (own.cells.empty() || own.tensor.shape != other.tensor.shape || other.cells.empty()) {
        const bool areHandles = own.cells.empty() && other.cells.empty();
        contrast.differing = areHandles && own.tensor.notes != other.tensor.notes ? 1 : 0;
        return contrast;
    }
    const interpreter::Extent extent(own.tensor.shape);
    Tile tile = interpreter::computedTile<double>(extent.cells, [&](std::size_t cell) {
        const bool differs = differ(own.cells[cell], other.cells[cell]);
        contrast.differing += differs ? 1 : 0;
        return differs ? own.cells[cell].real - other.cells[cell].real : 0.0;
    });
    tile.marks = interpreter::sparsePlane<Mark>(extent.cells, [&](std::size_t cell) {
        const bool isKnown = own.cells[cell].isKnown() && other.cells[cell].isKnown();
        return isKnown ? Mark::None : markOf(interpreter::Reason::UnrecordedMemory, ir::OpId::None);
    });
    Contents difference{.type = own.type};
    addCells(difference, tile, ElementType::F64, extent);
    summarise(difference);
    contrast.difference = std::make_shared<const Contents>(std::move(difference));
    return contrast;
}

} // namespace kdbg::explain::stepping
