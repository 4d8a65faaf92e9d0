#include "core/instrument/tile_store.h"

#include "core/instrument/structure.h"
#include "core/triton/flow.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace kdbg::instrument {
namespace {

using Shape = std::vector<std::int64_t>;

int cellBytes(const ir::Type& type) {
    return std::clamp(ir::bitWidth(storedElement(type)).value_or(32) / 8, 1, kWidestAccessBytes);
}

std::string tensorOf(const Shape& shape, std::string_view element, std::string_view encoding) {
    return shape.empty() ? std::string(element)
                         : fmt::format("tensor<{}x{}, {}>", fmt::join(shape, "x"), element, encoding);
}

/// The block's place in the text decides what the encoding's aliases mean.
std::optional<triton::Layout> layoutIn(const ir::Module& module, ir::BlockId block, std::string_view encoding,
                                       const Shape& shape) {
    return triton::layoutOf(module, encoding, module[module[block].region].text.begin, shape);
}

/// The axes of a tile in shared memory, from the one along which its cells are neighbours.
std::vector<std::size_t> axesOfSlot(const ir::Module& module, const ir::Type& type, ir::BlockId block) {
    if (const std::optional<triton::Layout> layout = layoutIn(module, block, type.resolvedEncoding, type.shape)) {
        return layout->axesFastestFirst();
    }
    std::vector<std::size_t> axes(type.shape.size());
    std::iota(axes.rbegin(), axes.rend(), 0);
    return axes;
}

/// A layout in which to read shared memory with the widest loads.
std::string blockedLayout(const ir::Module& module, const ir::Type& type, ir::BlockId block) {
    const std::vector<std::size_t> axes = axesOfSlot(module, type, block);
    if (axes.empty()) {
        return {};
    }
    Shape perThread(axes.size(), 1);
    Shape threads(axes.size(), 1);
    Shape warps(axes.size(), 1);
    perThread[axes.front()] =
        std::clamp<std::int64_t>(type.shape[axes.front()], 1, kWidestAccessBytes / cellBytes(type));
    std::int64_t threadsLeft = triton::moduleNumber(module, "ttg.threads-per-warp", 32);
    for (const std::size_t axis : axes) {
        threads[axis] = axis == axes.back() ? threadsLeft : std::min(threadsLeft, type.shape[axis] / perThread[axis]);
        threadsLeft /= std::max<std::int64_t>(threads[axis], 1);
    }
    warps[axes.back()] = triton::warpsOf(module, block);
    return fmt::format("#ttg.blocked<{{sizePerThread = {}, threadsPerWarp = {}, warpsPerCTA = {}, order = {}}}>",
                       perThread, threads, warps, axes);
}

/// Each cell's index along one axis, in the shape and layout of the whole.
std::string indicesAlong(Code& code, const Shape& shape, const std::string& encoding, std::size_t axis) {
    // `encodings[i]` is what is left once the other axes from `i` on are sliced away.
    std::vector<std::string> encodings(shape.size() + 1, encoding);
    for (std::size_t other = shape.size(); other-- > 0;) {
        encodings[other] = other == axis
                               ? encodings[other + 1]
                               : fmt::format("#ttg.slice<{{dim = {}, parent = {}}}>", other, encodings[other + 1]);
    }
    Shape current{shape[axis]};
    std::string type = tensorOf(current, "i32", encodings.front());
    std::string indices = code.value("tt.make_range {{end = {} : i32, start = 0 : i32}} : {}", shape[axis], type);
    for (std::size_t other = 0; other < shape.size(); ++other) {
        if (other != axis) {
            current.insert(current.begin() + static_cast<std::ptrdiff_t>(other), 1);
            const std::string wider = tensorOf(current, "i32", encodings[other + 1]);
            indices = code.value("tt.expand_dims {} {{axis = {} : i32}} : {} -> {}", indices, other, type, wider);
            type = wider;
        }
    }
    return current == shape ? indices
                            : code.value("tt.broadcast {} : {} -> {}", indices, type, tensorOf(shape, "i32", encoding));
}

/// The places of all cells, as far as their indices along one axis decide them: tensors that are to be added up.
std::vector<std::string> offsetsAlong(Code& code, const Shape& shape, const std::string& encoding,
                                      const CellOrder& order, std::size_t axis) {
    const std::string type = tensorOf(shape, "i32", encoding);
    const auto apply = [&](std::string_view op, const std::string& left, std::int64_t right) {
        return right == 1 ? left
                          : code.binary(op, left, code.value("arith.constant dense<{}> : {}", right, type), type);
    };
    const std::string indices = indicesAlong(code, shape, encoding, axis);
    if (order.empty()) {
        const auto inner = std::span(shape).subspan(axis + 1);
        return {apply("muli", indices, std::reduce(inner.begin(), inner.end(), std::int64_t{1}, std::multiplies()))};
    }
    // Not shifts and masks, through which Triton does not see that a thread's cells are neighbours.
    std::vector<std::string> offsets;
    for (const BitRun& run : runsAlong(order, shape, axis)) {
        const std::string bits = apply("remsi", apply("divsi", indices, 1 << run.firstIndexBit), 1 << run.length);
        offsets.push_back(apply("muli", bits, 1 << run.firstPlaceBit));
    }
    return offsets;
}

} // namespace

std::string storedElement(const ir::Type& type) {
    if (isAddress(type)) {
        return "i64";
    }
    return type.element == "i1" ? "i8" : type.element;
}

CellOrder storedOrder(const ir::Module& module, const ir::Type& type, ir::BlockId block) {
    const bool isSlot = type.kind == ir::Type::Kind::MemDesc;
    const std::optional<triton::Layout> layout =
        layoutIn(module, block, isSlot ? blockedLayout(module, type, block) : type.resolvedEncoding, type.shape);
    return layout ? coalescedOrder(*layout, cellBytes(type)) : CellOrder();
}

void storeData(Code& code, Data data, const CellOrder& order, const std::string& pointer, ir::BlockId block) {
    const Shape& shape = data.type.shape;
    const std::string element = storedElement(data.type);
    std::string encoding = data.type.encoding;
    std::string type = data.type.text;
    if (data.type.kind == ir::Type::Kind::MemDesc) {
        encoding = blockedLayout(code.module(), data.type, block);
        type = tensorOf(shape, data.type.element, encoding);
        data.name = code.value("ttg.local_load {} : {} -> {}", data.name, data.type.text, type);
    }
    if (isAddress(data.type)) {
        data.name = code.value("tt.ptr_to_int {} : {} -> {}", data.name, type, tensorOf(shape, element, encoding));
    } else if (element != data.type.element) {
        data.name = code.value("arith.extui {} : {} to {}", data.name, type, tensorOf(shape, element, encoding));
    }

    const std::string pointerType = fmt::format("!tt.ptr<{}>", element);
    const std::string pointersType = tensorOf(shape, pointerType, encoding);
    const std::string indexType = tensorOf(shape, "i32", encoding);
    std::string pointers =
        shape.empty() ? pointer : code.value("tt.splat {} : {} -> {}", pointer, pointerType, pointersType);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        for (const std::string& offsets : offsetsAlong(code, shape, encoding, order, axis)) {
            pointers = code.value("tt.addptr {}, {} : {}, {}", pointers, offsets, pointersType, indexType);
        }
    }
    code.line("tt.store {}, {} : {}", pointers, data.name, pointersType);
}

} // namespace kdbg::instrument
