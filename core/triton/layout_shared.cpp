// The encodings of tiles in shared memory.
#include "core/triton/layout_builder.h"

#include <algorithm>

namespace kdbg::triton {
namespace {

constexpr auto kOffset = Layout::Level::Offset;

/// Within a row, groups of `vector` cells trade places. The pattern changes every `rowsPerPhase` rows.
struct Swizzle {
    std::int64_t vector = 1;
    std::int64_t rowsPerPhase = 1;
    std::int64_t phases = 1;

    bool isSound() const {
        return std::ranges::all_of(std::array{vector, rowsPerPhase, phases},
                                   [](std::int64_t size) { return isLayoutShape(std::array{size}); });
    }
};

/// Adds rows along the axis `across` until there are `rows` of them.
void addSwizzledRows(LayoutBuilder& builder, const Swizzle& swizzle, std::size_t along, std::size_t across,
                     std::int64_t rows) {
    for (std::int64_t row = 1; row < std::min(rows, builder.size(across)); row *= 2) {
        builder.repeat(kOffset, across, 2);
        builder.swizzle(along, swizzle.vector * (row / swizzle.rowsPerPhase % swizzle.phases));
    }
}

void addSwizzled(LayoutBuilder& builder, const Encoding& encoding) {
    const Swizzle swizzle{encoding.number("vec").value_or(0), encoding.number("perPhase").value_or(0),
                          encoding.number("maxPhase").value_or(0)};
    // Before Triton 3.3, this flag marked the layouts for wgmma, whose order of tiles changed between releases.
    if (!swizzle.isSound() || encoding.flag("hasLeadingOffset")) {
        builder.require(false);
        return;
    }
    const LayoutBuilder::Axes axes = builder.order(encoding.list("order"));
    builder.fill(kOffset, {axes[0]});
    if (axes.size() > 1) {
        addSwizzledRows(builder, swizzle, axes[0], axes[1], builder.size(axes[1]));
    }
    builder.fill(kOffset, axes);
}

/// The tile is kept as the boxes that one TMA instruction moves: each as wide as the swizzle, and at most 256 long.
void addNvmmaShared(LayoutBuilder& builder, const Encoding& encoding) {
    constexpr std::int64_t kLongestSide = 256;
    constexpr std::int64_t kRowsOfPattern = 8;
    const std::int64_t bytes = encoding.number("swizzlingByteWidth").value_or(-1);
    const std::int64_t bits = encoding.number("elementBitWidth").value_or(0);
    const bool isSwizzled = bytes == 32 || bytes == 64 || bytes == 128;
    const bool isTransposed = encoding.flag("transposed");
    if ((!isSwizzled && bytes != 0) || bits < 8 || bits > 64 || encoding.flag("fp4Padded") ||
        (isSwizzled && builder.rank() < 2) || (isTransposed && (builder.rank() != 2 || !isSwizzled))) {
        builder.require(false);
        return;
    }
    LayoutBuilder::Axes axes = builder.lastToFirst();
    if (isTransposed) {
        std::ranges::reverse(axes);
    }
    if (isSwizzled) {
        builder.require(builder.size(axes[0]) >= 8 * bytes / bits && builder.size(axes[1]) >= kRowsOfPattern);
        builder.reach(kOffset, axes[0], 8 * bytes / bits);
        addSwizzledRows(builder, {128 / bits, 128 / bytes, bytes / 16}, axes[0], axes[1], kRowsOfPattern);
    }
    for (const std::size_t axis : std::span(axes).subspan(isSwizzled ? 1 : 0)) {
        builder.reach(kOffset, axis, kLongestSide);
    }
    std::ranges::sort(axes);
    builder.fill(kOffset, axes);
}

} // namespace

void addShared(LayoutBuilder& builder, const Encoding& encoding) {
    builder.splitAmongBlocks(encoding);
    if (encoding.kind() == "swizzled_shared" || encoding.kind() == "shared") {
        addSwizzled(builder, encoding);
    } else if (encoding.kind() == "nvmma_shared") {
        addNvmmaShared(builder, encoding);
    } else if (encoding.kind() == "shared_linear") {
        builder.addSteps(kOffset, encoding.rows("offset"), tensor::Shape(builder.rank(), 1));
        builder.addSteps(Layout::Level::Block, encoding.rows("block"), tensor::Shape(builder.rank(), 1));
    } else {
        builder.require(false);
    }
}

} // namespace kdbg::triton
