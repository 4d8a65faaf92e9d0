#include "core/base/text.h"
#include "core/ir/types.h"
#include "core/triton/layout_builder.h"

#include <fmt/ranges.h>

namespace kdbg::triton {
namespace {

/// The axes of one buffer in shared memory. A leading axis beyond those counts the buffers.
std::size_t bufferRank(const Encoding& encoding, std::size_t rank) {
    if (encoding.kind() == "nvmma_shared") {
        return static_cast<std::size_t>(encoding.number("rank").value_or(2));
    }
    if (const Encoding::Rows steps = encoding.rows("offset"); !steps.empty()) {
        return steps[0].size();
    }
    return encoding.has("order") ? encoding.list("order").size() : rank;
}

/// A slice's type ends in the shape of what it was cut from: `!ttg.memdesc<64x32xf16, #shared, #smem, 2x64x64>`.
bool isSliceOfBuffer(std::string_view type, const tensor::Shape& buffer) {
    const std::string_view last = trim(type.substr(type.rfind(',') + 1));
    const std::string whole = fmt::format("x{}>", fmt::join(buffer, "x"));
    return !last.empty() && last[0] >= '0' && last[0] <= '9' && !("x" + std::string(last)).ends_with(whole);
}

} // namespace

std::optional<Layout> layoutOf(const ir::Module& module, std::string_view encoding, std::uint32_t offset,
                               const tensor::Shape& shape) {
    // A slice has its parent's layout for a tile with one more axis, of one cell. That leaves every index as it is.
    Encoding whole(module, encoding, offset);
    tensor::Shape wholeShape = shape;
    for (; whole.kind() == "slice" && isLayoutShape(wholeShape); whole = whole.inner("parent")) {
        const std::int64_t axis = whole.number("dim").value_or(-1);
        if (axis < 0 || axis > std::ssize(wholeShape)) {
            return std::nullopt;
        }
        wholeShape.insert(wholeShape.begin() + axis, 1);
    }
    if (wholeShape.empty() || !isLayoutShape(wholeShape)) {
        return std::nullopt;
    }
    LayoutBuilder builder(wholeShape);
    if (whole.kind().find("shared") != std::string_view::npos) {
        addShared(builder, whole);
    } else {
        addDistributed(builder, whole);
    }
    std::optional<Layout::Steps> steps = builder.finish();
    if (steps && wholeShape != shape) {
        std::erase((*steps)[static_cast<std::size_t>(Layout::Level::Register)], 0);
    }
    return steps ? Layout::fromSteps(shape, *std::move(steps)) : std::nullopt;
}

std::optional<Layout> layoutOf(const ir::Module& module, ir::ValueId value) {
    const std::optional<ir::Type> type = ir::typeOf(module, value);
    if (!type) {
        return std::nullopt;
    }
    const std::uint32_t offset = module[value].name.begin;
    tensor::Shape shape = type->shape;
    if (type->kind == ir::Type::Kind::MemDesc) {
        if (shape.size() - 1 == bufferRank(Encoding(module, type->resolvedEncoding, offset), shape.size()) &&
            !shape.empty()) {
            shape.erase(shape.begin());
        }
        if (isSliceOfBuffer(type->text, shape)) {
            return std::nullopt;
        }
    }
    return layoutOf(module, type->resolvedEncoding, offset, shape);
}

} // namespace kdbg::triton
