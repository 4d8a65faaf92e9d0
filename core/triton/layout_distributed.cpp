// The encodings of tiles in registers.
#include "core/triton/layout_builder.h"

#include <algorithm>

namespace kdbg::triton {
namespace {

constexpr auto kRegister = Layout::Level::Register;
constexpr auto kLane = Layout::Level::Lane;
constexpr auto kWarp = Layout::Level::Warp;

/// The part that a tile plays in a dot: its result, or an operand. A tile in no dot counts as a result.
struct DotRole {
    /// The last two axes.
    std::size_t rows = 0;
    std::size_t columns = 0;
    /// Of an operand: the axis that the dot sums over, and the neighbours along it that a thread holds.
    std::optional<std::size_t> depth;
    std::int64_t width = 1;

    bool isLeft() const { return depth == columns; }
    /// The axis that an operand shares with the result.
    std::size_t outer() const { return isLeft() ? rows : columns; }
};

/// A parameter of a matrix unit. An absurd one becomes 0, which spoils the builder and overflows nothing.
std::int64_t smallSize(std::optional<std::int64_t> size) {
    return size && *size >= 1 && *size <= 1024 ? *size : 0;
}

/// The warps that compute different results from the same part of an operand each hold a copy of it.
void addWarps(LayoutBuilder& builder, const Encoding& encoding, const DotRole& role, const LayoutBuilder::Axes& axes) {
    const tensor::Shape warps = builder.eachAxis(encoding.list("warpsPerCTA"));
    for (const std::size_t axis : axes) {
        if (axis == role.depth) {
            builder.copy(kWarp, warps[axis]);
        } else {
            builder.repeat(kWarp, axis, warps[axis]);
        }
    }
}

void addBlocked(LayoutBuilder& builder, const Encoding& encoding, const DotRole& role) {
    const LayoutBuilder::Axes axes = builder.order(encoding.list("order"));
    tensor::Shape perThread = builder.eachAxis(encoding.list("sizePerThread"));
    if (role.depth) {
        perThread[*role.depth] = builder.size(*role.depth);
    }
    builder.repeat(kRegister, axes, perThread);
    builder.repeat(kLane, axes, encoding.list("threadsPerWarp"));
    addWarps(builder, encoding, role, axes);
    builder.fill(kRegister, axes);
}

/// In a fragment of mma and wgmma, four lanes share a row and a warp has eight rows. The right operand is transposed.
void addNvidiaMma(LayoutBuilder& builder, const Encoding& encoding, const DotRole& role) {
    const std::optional<std::int64_t> version = encoding.number("versionMajor");
    const tensor::Shape instruction = encoding.list("instrShape");
    const bool isWarpGroup = version == 3 && instruction.size() == 3;
    builder.require(version == 2 || isWarpGroup);
    const std::int64_t rows = !isWarpGroup && instruction.size() >= 2 ? instruction[instruction.size() - 2] : 16;

    const std::size_t along = role.depth.value_or(role.columns);
    const std::size_t across = along == role.columns ? role.rows : role.columns;
    builder.repeat(kRegister, along, role.depth ? role.width : 2);
    builder.repeat(kLane, along, 4);
    builder.repeat(kLane, across, 8);
    builder.repeat(kRegister, across, across == role.rows ? rows / 8 : 1);
    if (role.depth) {
        builder.repeat(kRegister, along, rows / 8);
    } else if (isWarpGroup) {
        builder.repeat(kRegister, along, instruction[1] / 8);
    }
    addWarps(builder, encoding, role,
             isWarpGroup ? LayoutBuilder::Axes{role.rows, role.columns} : builder.lastToFirst());
    builder.fill(kRegister, {along, across, 0});
}

/// AMD gives each warp several neighbouring tiles, and a row of tiles all its registers before the next row.
void addAmdTiles(LayoutBuilder& builder, const Encoding& encoding, const DotRole& role) {
    const tensor::Shape tiles = encoding.has("tilesPerWarp") ? builder.eachAxis(encoding.list("tilesPerWarp"))
                                                             : tensor::Shape(builder.rank(), 1);
    if (role.depth) {
        builder.repeat(kRegister, role.outer(), tiles[role.outer()]);
        builder.fill(kRegister, {*role.depth});
    }
    for (const std::size_t axis : builder.lastToFirst()) {
        builder.repeat(kRegister, axis, role.depth ? 1 : tiles[axis]);
        addWarps(builder, encoding, role, {axis});
        builder.fill(kRegister, {axis});
    }
}

void addAmdMfma(LayoutBuilder& builder, const Encoding& encoding, const DotRole& role) {
    constexpr std::int64_t kLanes = 64;
    const tensor::Shape instruction = encoding.list("instrShape");
    const bool isSquare = instruction.size() >= 2 && instruction[0] == instruction[1];
    const std::int64_t side = isSquare ? instruction[0] : encoding.number("nonKDim").value_or(0);
    if (side != 16 && side != 32) {
        builder.require(false);
        return;
    }
    const std::size_t along = role.depth.value_or(encoding.flag("isTransposed") ? role.columns : role.rows);
    const std::size_t across = along == role.columns ? role.rows : role.columns;
    const bool isDouble = encoding.number("elementBitWidth") == 64;
    const std::int64_t ofResult = isDouble ? 1 : 4;
    builder.repeat(kRegister, along, role.depth ? role.width : ofResult);
    builder.repeat(kLane, across, side);
    builder.repeat(kLane, along, kLanes / side);
    if (role.depth) {
        builder.fill(kRegister, {along});
    } else {
        builder.repeat(kRegister, along, side * side / (kLanes * ofResult));
    }
    addAmdTiles(builder, encoding, role);
}

void addAmdWmma(LayoutBuilder& builder, const Encoding& encoding, const DotRole& role) {
    constexpr std::int64_t kSide = 16;
    const std::int64_t version = encoding.number("version").value_or(0);
    const tensor::Shape instruction =
        encoding.has("instrShape") ? encoding.list("instrShape") : tensor::Shape(3, kSide);
    if (version < 1 || version > 3 || instruction.size() != 3 || instruction[0] != kSide || instruction[1] != kSide) {
        builder.require(false);
        return;
    }
    const std::size_t along = role.depth.value_or(encoding.flag("isTranspose") ? role.columns : role.rows);
    const std::size_t across = along == role.columns ? role.rows : role.columns;
    builder.repeat(kLane, across, kSide);
    if (role.depth) {
        builder.repeat(kRegister, along, role.width);
        // In the first version, both halves of a warp hold the whole operand.
        const std::int64_t halves = version == 1 ? 1 : 2;
        builder.repeat(kLane, along, halves);
        builder.copy(kLane, 2 / halves);
        const std::int64_t depth = std::max(instruction[2], builder.size(along));
        builder.repeat(kRegister, along, std::max<std::int64_t>(depth / std::max<std::int64_t>(2 * role.width, 1), 1));
    } else {
        builder.repeat(kRegister, along, version == 1 ? 1 : 8);
        builder.repeat(kLane, along, 2);
        builder.repeat(kRegister, along, version == 1 ? 8 : 1);
    }
    if (!encoding.has("ctaLayout")) {
        addAmdTiles(builder, encoding, role);
        return;
    }
    // Since Triton 3.7, the steps between tiles are spelled out.
    tensor::Shape tile(builder.rank(), 1);
    tile[role.rows] = tile[role.columns] = kSide;
    if (role.depth) {
        builder.fill(kRegister, {*role.depth});
        tile[*role.depth] = 0;
    }
    builder.addSteps(kRegister, encoding.inner("ctaLayout").rows("register"), tile);
    builder.addSteps(kWarp, encoding.inner("ctaLayout").rows("warp"), tile);
    builder.fill(kRegister, builder.lastToFirst());
}

/// Intel's lanes run along a row of the instruction's tile, and those that are left over take the next rows.
void addIntelDpas(LayoutBuilder& builder, const Encoding& encoding, const DotRole& role) {
    const std::int64_t lanes = smallSize(encoding.number("threadsPerWarp"));
    const std::int64_t perChannel = smallSize(encoding.number("opsPerChan"));
    const std::int64_t depth = smallSize(encoding.number("systolicDepth")) * perChannel;
    const bool isRight = role.depth && !role.isLeft();
    const std::int64_t rows = isRight ? depth : smallSize(encoding.number("repeatCount"));
    const std::int64_t columns = role.isLeft() ? depth : smallSize(encoding.number("executionSize"));
    const std::int64_t packedRows = isRight ? perChannel : 1;
    const std::int64_t packedColumns = role.isLeft() && perChannel == 4 ? 2 : 1;
    const std::int64_t lanesInRow = columns / packedColumns;
    if (lanesInRow == 0 || lanes < lanesInRow || packedRows == 0 || encoding.has("fp4KPack")) {
        builder.require(false);
        return;
    }
    builder.repeat(kRegister, role.rows, packedRows);
    builder.repeat(kRegister, role.columns, packedColumns);
    builder.repeat(kLane, role.columns, lanesInRow);
    builder.repeat(kLane, role.rows, lanes / lanesInRow);
    builder.repeat(kRegister, role.rows, rows / packedRows / (lanes / lanesInRow));
    tensor::Shape cluster = builder.eachAxis(encoding.list("repCluster"));
    if (role.depth) {
        cluster[*role.depth] = 1;
    }
    builder.repeat(kRegister, builder.lastToFirst(), cluster);
    addWarps(builder, encoding, role, builder.lastToFirst());
    builder.fill(kRegister, {role.depth.value_or(role.columns), role.outer(), role.rows, 0});
}

/// Its steps are spelled out. For a smaller tile, as under a slice, it loses the registers that fall outside.
void addLinear(LayoutBuilder& builder, const Encoding& encoding) {
    const tensor::Shape cells(builder.rank(), 1);
    Encoding::Rows registers = encoding.rows("register");
    std::erase_if(registers, [&](const tensor::Shape& row) {
        return std::ranges::any_of(builder.lastToFirst(), [&](std::size_t axis) {
            return row.size() == builder.rank() && row[axis] >= builder.size(axis);
        });
    });
    builder.require(encoding.has("lane"));
    builder.addSteps(kRegister, registers, cells);
    builder.addSteps(kLane, encoding.rows("lane"), cells);
    builder.addSteps(kWarp, encoding.rows("warp"), cells);
    builder.addSteps(Layout::Level::Block, encoding.rows("block"), cells);
    builder.fill(kRegister, builder.lastToFirst());
}

} // namespace

void addDistributed(LayoutBuilder& builder, const Encoding& encoding) {
    if (encoding.kind() == "linear") {
        addLinear(builder, encoding);
        return;
    }
    const bool isOperand = encoding.kind() == "dot_op";
    const Encoding unit = isOperand ? encoding.inner("parent") : encoding;
    if (builder.rank() < 2 && (isOperand || unit.kind() != "blocked")) {
        builder.require(false);
        return;
    }
    DotRole role{builder.rank() - 2, builder.rank() - 1, std::nullopt, smallSize(encoding.number("kWidth"))};
    if (isOperand) {
        const std::int64_t operand = encoding.number("opIdx").value_or(-1);
        builder.require(operand == 0 || operand == 1);
        role.depth = operand == 0 ? role.columns : role.rows;
    }
    builder.splitAmongBlocks(unit, role.depth);
    if (unit.kind() == "blocked") {
        addBlocked(builder, unit, role);
    } else if (unit.kind() == "nvidia_mma" || unit.kind() == "mma") {
        addNvidiaMma(builder, unit, role);
    } else if (unit.kind() == "amd_mfma" || unit.kind() == "mfma") {
        addAmdMfma(builder, unit, role);
    } else if (unit.kind() == "amd_wmma") {
        addAmdWmma(builder, unit, role);
    } else if (unit.kind() == "dpas") {
        addIntelDpas(builder, unit, role);
    } else {
        builder.require(false);
    }
}

} // namespace kdbg::triton
