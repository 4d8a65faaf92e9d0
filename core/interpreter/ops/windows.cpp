// Block pointers, descriptors and tensor maps: how they are made and moved, and the loads and stores through them.

#include "core/interpreter/ops/windows.h"

#include "core/base/error.h"
#include "core/interpreter/ops/global_memory.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/integers.h"
#include "core/ir/types.h"
#include "core/tensor/codes.h"

#include <algorithm>

namespace kdbg::interpreter {
namespace {

using triton::Field;
using triton::Op;
using Values = std::vector<ir::ValueId>;

void readNumbers(Machine& machine, const Values& values, Window::Numbers& numbers) {
    for (std::size_t axis = 0; axis < std::min(values.size(), numbers.size()); ++axis) {
        numbers[axis] = numberOf(machine[values[axis]]);
    }
}

std::size_t checkedRank(std::size_t rank) {
    if (rank == 0 || rank > Window::kMostAxes) {
        fail("it has {} axes", rank);
    }
    return rank;
}

/// If the value holds none, a window of which nothing is known.
Window windowIn(Machine& machine, ir::ValueId value, std::size_t rank, ir::OpId op) {
    const Tile& tile = machine[value];
    if (const auto* const window = heldBy<Window>(tile)) {
        return *window;
    }
    const auto& maps = machine.program().tensorMaps;
    if (const auto map = maps.find(firstInteger(tile)); map != maps.end() && !tile.marks) {
        return map->second;
    }
    const Number unknown{0, isUnknown(markIn(tile)) ? markIn(tile) : markOf(Reason::UnrecordedMemory, op)};
    Window window{.origin = tile.marks ? tile.origin : std::uint16_t{0}, .rank = rank, .base = unknown};
    window.shape.fill(unknown);
    window.strides = window.offsets = window.shape;
    return window;
}

Action makeWindow(const Site& site) {
    const bool isDescriptor = site.kind == Op::MakeDescriptor;
    const Window blank{.maker = site.result(),
                       .isDescriptor = isDescriptor,
                       .checked = isDescriptor ? ~0U : 0,
                       .padding = triton::paddingOf(site.module, site.op),
                       .rank = checkedRank(site.all(Field::Shape).size())};
    return [=, base = site.operand(Field::Pointer), shape = site.all(Field::Shape), strides = site.all(Field::Strides),
            offsets = site.all(Field::Indices), result = site.result()](Machine& machine) {
        Window window = blank;
        window.origin = machine[base].origin;
        window.base = numberOf(machine[base]);
        readNumbers(machine, shape, window.shape);
        readNumbers(machine, strides, window.strides);
        readNumbers(machine, offsets, window.offsets);
        machine[result] = tileOf(std::move(window));
    };
}

/// A tensor map lists its axes from the innermost outwards, and gives the outer strides in bytes.
Action makeTensorMap(const Site& site) {
    const auto outermostFirst = [&](Field field) {
        Values values = site.all(field);
        std::ranges::reverse(values);
        return values;
    };
    const ir::ValueId base = site.operand(Field::Pointer);
    const Window blank{.maker = site.operand(Field::Descriptor),
                       .isDescriptor = true,
                       .checked = ~0U,
                       .padding = triton::paddingOf(site.module, site.op),
                       .rank = checkedRank(site.all(Field::Shape).size())};
    return [=, shape = outermostFirst(Field::Shape), strides = outermostFirst(Field::Strides),
            width = static_cast<std::int64_t>(tensor::bytesOf(site.typeOf(base).element))](Machine& machine) {
        Window window = blank;
        window.origin = machine[base].origin;
        window.base = numberOf(machine[base]);
        readNumbers(machine, shape, window.shape);
        readNumbers(machine, strides, window.strides);
        std::ranges::for_each(window.strides, [&](Number& stride) { stride.value /= width; });
        window.strides[window.rank - 1] = {1};
        machine.program().tensorMaps[firstInteger(machine[blank.maker])] = std::move(window);
    };
}

void advance(Window& window, const Window::Numbers& distances) {
    std::ranges::transform(window.offsets, distances, window.offsets.begin(), std::plus());
    std::ranges::for_each(window.parts, [&](Window& part) { advance(part, distances); });
}

Action changeWindow(const Site& site) {
    return [op = site.op, kind = site.kind, source = site.operand(0), distances = site.all(Field::Indices),
            rank = site.typeOf(site.result()).shape.size(), result = site.result()](Machine& machine) {
        Window window = windowIn(machine, source, std::min(rank, Window::kMostAxes), op);
        Window::Numbers numbers{};
        readNumbers(machine, distances, numbers);
        advance(window, numbers);
        window.maker = kind == Op::ReinterpretDescriptor ? result : window.maker;
        machine[result] = tileOf(std::move(window));
    };
}

Action transferThroughWindow(const Site& site, Access::Kind kind) {
    const bool takesPointer = site.optional(Field::Pointer) != ir::ValueId::None;
    const ir::ValueId source = site.operand(takesPointer ? Field::Pointer : Field::Descriptor);
    ir::ValueId data = site.optional(kind == Access::Kind::Load ? Field::Destination : Field::Source);
    data = data == ir::ValueId::None && kind == Access::Kind::Load ? site.result() : data;

    const bool picksRows = site.kind == Op::DescriptorGather || site.kind == Op::DescriptorScatter ||
                           site.kind == Op::TmaGather || site.kind == Op::TmaScatter;
    const Values indices = site.all(Field::Indices);
    // Triton 3.3 passes a tensor map as a plain pointer, and the tile may have dropped its outer axes.
    const triton::Type& type = site.typeOf(site.typeOf(source).isWindow() && !picksRows ? source : data);
    Shape block = type.shape;
    block.insert(block.begin(), std::max(indices.size(), block.size()) - block.size(), 1);
    if (site.optional(Field::Offsets) != ir::ValueId::None ||
        (picksRows && (indices.size() != 2 || block.size() != 2))) {
        fail("it has offsets of a kind that kdbg does not follow");
    }
    const WindowTransfer transfer(site, kind, data, type.element, block);
    unsigned checked = 0;
    for (const std::int64_t axis : triton::integersOf(site.module, site.op, "boundaryCheck")) {
        checked |= 1U << (axis & 7);
    }
    const bool isBlockPointer = site.typeOf(source).kind == triton::Type::Kind::BlockPointer;
    return [=, op = site.op, rank = checkedRank(block.size()), padding = triton::paddingOf(site.module, site.op),
            predicate = site.optional(isBlockPointer ? Field::Mask : Field::Predicate),
            barrier = site.optional(Field::Barrier)](Machine& machine) {
        machine.under(predicate, op, [&] {
            Window window = windowIn(machine, source, rank, op);
            if (isBlockPointer) {
                window.checked = checked;
                window.padding = padding;
            } else {
                readNumbers(machine, indices, window.offsets);
            }
            transfer(machine, window, picksRows ? &machine[indices[0]] : nullptr);
            signalBarrier(machine, barrier, 0, -transfer.bytes());
        });
    };
}

/// Intel's `extract` and `glue` number the parts of a tile along its first axis first.
Window partOfWindow(Window whole, const Shape& wholeSize, const Shape& partSize, std::int64_t index) {
    if (index >= 0 && index < std::ssize(whole.parts) && whole.partSize == partSize) {
        return whole.parts[index];
    }
    whole.parts.clear();
    for (std::size_t axis = 0; axis < std::min({whole.rank, wholeSize.size(), partSize.size()}); ++axis) {
        const std::int64_t parts = std::max<std::int64_t>(wholeSize[axis] / partSize[axis], 1);
        whole.offsets[axis] = whole.offsets[axis] + Number{index % parts * partSize[axis]};
        index /= parts;
    }
    return whole;
}

/// Its offsets are unknown unless the parts lie side by side, in that order.
Window gluedWindow(std::vector<Window> parts, const Shape& wholeSize, const Shape& partSize, Mark doubt) {
    Window scattered = parts.front();
    bool areAdjacent = true;
    for (std::size_t index = 0; index < parts.size(); ++index) {
        const Window expected = partOfWindow(parts.front(), wholeSize, partSize, static_cast<std::int64_t>(index));
        const Window& part = parts[index];
        areAdjacent = areAdjacent && part.base == expected.base && part.strides == expected.strides &&
                      part.offsets == expected.offsets &&
                      std::ranges::none_of(part.offsets, [](const Number& it) { return it.mark != Mark::None; });
        scattered = eitherOf(std::move(scattered), part, doubt);
    }
    if (areAdjacent) {
        return parts.front();
    }
    std::fill_n(scattered.offsets.begin(), scattered.rank, Number{0, doubt});
    scattered.parts = std::move(parts);
    scattered.partSize = partSize;
    return scattered;
}

/// On loaded tiles, these follow the window that the cells came through, but not the cells.
Action regroup(const Site& site) {
    const std::vector<std::int64_t> index = triton::literalsOf(site.module, site.op, "index");
    const bool isGlue = site.kind == Op::Glue;
    if (!isGlue && index.empty()) {
        fail("it names no part");
    }
    return [=, op = site.op, operands = site.operands(), from = site.extentOf(site.operand(0)), result = site.result(),
            to = site.extentOf(site.result()), type = site.typeOf(site.result())](Machine& machine) {
        const Mark unsupported = markOf(Reason::UnsupportedOp, op);
        std::vector<Window> parts;
        for (const ir::ValueId operand : operands) {
            const auto* const window = heldBy<Window>(machine[operand]);
            if (!window) {
                machine[result] = markedTile(unsupported);
                return;
            }
            parts.push_back(*window);
        }
        const Window window = isGlue ? gluedWindow(std::move(parts), to.shape, from.shape, unsupported)
                                     : partOfWindow(parts.front(), from.shape, to.shape, index.front());
        machine[result] = tileOf(window);
        if (!type.isWindow()) {
            machine[result].marks = Plane::splat(unsupported);
            machine.report({op,
                            isGlue ? Access::Kind::Glue : Access::Kind::Extract,
                            markedTile(unsupported),
                            {},
                            to,
                            type.element,
                            &window});
        }
    };
}

} // namespace

WindowTransfer::WindowTransfer(const Site& site, Access::Kind kind, ir::ValueId data, ElementType element, Shape block)
    : m_op(site.op), m_kind(kind), m_element(element), m_extent(std::move(block)) {
    if (site.movesData && kind != Access::Kind::Prefetch) {
        m_data.emplace(site, data);
    }
    if (kind == Access::Kind::Atomic) {
        using enum triton::Update;
        m_update = triton::updateOf(site.module, site.op);
        if (!m_update) {
            fail("its kind of update is not known");
        }
        if (element >= ElementType::U2 && !tensor::isFloat(element) && (m_update == MaxS || m_update == MinS)) {
            m_update = m_update == MaxS ? MaxU : MinU;
        }
    }
}

std::int64_t WindowTransfer::bytes() const {
    return static_cast<std::int64_t>(m_extent.cells * tensor::bytesOf(m_element));
}

void WindowTransfer::operator()(Machine& machine, const Window& window, const Tile* rows) const {
    Tile addresses = tileOf(window.base);
    addresses.origin = window.origin;
    Tile mask = integerTile(1);
    for (std::size_t axis = 0; axis < std::min(m_extent.shape.size(), Window::kMostAxes); ++axis) {
        Tile indices = coordinates(m_extent, axis, window.offsets[axis].value);
        indices.marks = tileOf(window.offsets[axis]).marks;
        if (rows && axis == 0) {
            indices = AxisChange(Extent({m_extent.shape[0]}), m_extent, {0})(*rows);
        }
        const Tile steps = combineIntegers(Op::MulI, indices, tileOf(window.strides[axis]), 64, m_extent, m_op);
        addresses = offsetPointers(addresses, steps, static_cast<std::int64_t>(tensor::bytesOf(m_element)), m_extent);
        if ((window.checked >> axis & 1U) != 0) {
            mask = bothMasks(mask, compareIntegers(triton::Predicate::Sge, indices, {}, 64, m_extent), m_extent);
            mask = bothMasks(mask,
                             compareIntegers(triton::Predicate::Slt, indices, tileOf(window.shape[axis]), 64, m_extent),
                             m_extent);
        }
    }
    const bool isShown = !rows && window.maker != ir::ValueId::None;
    const Access access{m_op, m_kind, addresses, mask, m_extent, m_element, isShown ? &window : nullptr};
    machine.report(access);
    if (!m_data) {
        return;
    }
    if (m_kind == Access::Kind::Load) {
        Tile padding =
            window.padding == triton::Padding::Undefined ? markedTile(markOf(Reason::MaskedLoad, m_op)) : Tile();
        padding =
            window.padding == triton::Padding::Nan && tensor::isFloat(m_element) ? floatTile(NAN, m_element) : padding;
        Tile tile = reshaped(loadCells(machine, access, padding), m_extent);
        tile = window.roundsToTf32 && m_element == ElementType::F32 ? narrowed(tile, narrowingToTf32(false), m_extent)
                                                                    : tile;
        tile.handle = window.isDescriptor ? nullptr : tileOf(window).handle;
        m_data->write(machine, std::move(tile));
    } else if (const Tile tile = reshaped(m_data->read(machine), m_data->extent); m_update) {
        updateCells(machine, access, *m_update, tile, false);
    } else {
        storeCells(machine, access, tile);
    }
}

Action windowAction(const Site& site) {
    const bool takesWindow = site.typeOf(site.module.operand(site.op, 0)).isWindow();
    switch (site.kind) {
    case Op::MakeBlockPointer:
    case Op::MakeDescriptor: return makeWindow(site);
    case Op::MakeTensorMap: return makeTensorMap(site);
    case Op::Advance:
    case Op::ReinterpretDescriptor:
    case Op::DescriptorToPointer: return changeWindow(site);
    case Op::Glue:
    case Op::ExtractPart: return regroup(site);
    case Op::Load: return takesWindow ? transferThroughWindow(site, Access::Kind::Load) : Action();
    case Op::Store: return takesWindow ? transferThroughWindow(site, Access::Kind::Store) : Action();
    case Op::Prefetch: return takesWindow ? transferThroughWindow(site, Access::Kind::Prefetch) : Action();
    case Op::DescriptorLoad:
    case Op::DescriptorGather:
    case Op::TmaLoad:
    case Op::TmaGather:
    case Op::TdmCopy: return transferThroughWindow(site, Access::Kind::Load);
    case Op::DescriptorStore:
    case Op::DescriptorScatter:
    case Op::TmaStore:
    case Op::TmaScatter:
    case Op::TdmStore: return transferThroughWindow(site, Access::Kind::Store);
    case Op::DescriptorReduce:
    case Op::TmaReduce: return transferThroughWindow(site, Access::Kind::Atomic);
    default: return {};
    }
}

} // namespace kdbg::interpreter
