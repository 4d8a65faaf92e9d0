#pragma once

#include "core/ir/module.h"
#include "core/tensor/tensor.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace kdbg::triton {

/// Where the cells of a tile are, in registers or in shared memory, as a linear map over bits.
///
/// Each bit of a register's, lane's, warp's or block's number, or of an offset, has a *step*: a row-major index in the
/// tile. A place holds the cell whose index is the XOR of the steps of its set bits. So a step of 0 makes copies.
class Layout {
public:
    /// A layout in registers has no steps for Offset. One in shared memory has them only for Offset and Block.
    enum class Level : std::uint8_t { Register, Lane, Warp, Block, Offset };
    using Cell = std::uint32_t;
    using Steps = std::array<std::vector<Cell>, 5>;

    struct Place {
        std::uint32_t reg = 0;
        std::uint32_t lane = 0;
        std::uint32_t warp = 0;
        std::uint32_t block = 0;
        /// In cells, from the start of the tile in shared memory.
        std::uint32_t offset = 0;

        bool operator==(const Place&) const = default;
    };

    /// Of a tile's index, and of all levels together.
    static constexpr int kMostBits = 30;

    /// Absent unless the sizes are powers of two and every cell has a place.
    static std::optional<Layout> fromSteps(tensor::Shape shape, Steps steps);

    const tensor::Shape& shape() const { return m_shape; }
    /// From the lowest bit up.
    std::span<const Cell> steps(Level level) const { return m_steps[static_cast<std::size_t>(level)]; }
    /// Such as the registers of a thread, or the lanes of a warp.
    std::uint32_t count(Level level) const { return 1U << steps(level).size(); }

    Cell cellAt(const Place& place) const;
    /// The first place that holds the cell. Of several threads, that is the one that stores it.
    Place placeOf(Cell cell) const;
    /// One place for each thread that holds the cell, with the first register in which it does.
    std::vector<Place> holdersOf(Cell cell) const;
    /// How many places hold each cell. A thread may hold one in several registers.
    std::uint32_t copies() const;

    /// How many neighbours along the axis a thread holds in consecutive registers. One load or store moves no more.
    std::uint32_t vectorWidth(std::size_t axis) const;
    /// Along the axis where it is greatest.
    std::uint32_t vectorWidth() const;
    /// From the axis along which the lowest register, lane or offset bits move. Axes of one cell come last.
    std::vector<std::size_t> axesFastestFirst() const;

    bool operator==(const Layout&) const = default;

private:
    Layout(tensor::Shape shape, Steps steps) : m_shape(std::move(shape)), m_steps(std::move(steps)) {}

    tensor::Shape m_shape;
    Steps m_steps;
};

/// Whether all sizes are powers of two, and the tile is small enough for a Layout.
bool isLayoutShape(std::span<const std::int64_t> shape);
/// The bits of a row-major index. The sizes must be powers of two.
int indexBitsOf(std::span<const std::int64_t> shape);

/// The layout that an encoding gives a tile of that shape. `offset` says where in the module the encoding is spelled,
/// which decides what its aliases mean. Absent for an encoding that is unknown, malformed or not linear.
/// Registers are numbered as up to Triton 3.8. Triton 3.9 leaves out those of a blocked layout whose step is 0.
std::optional<Layout> layoutOf(const ir::Module& module, std::string_view encoding, std::uint32_t offset,
                               const tensor::Shape& shape);

/// For shared memory with several buffers, one buffer's. Absent for a slice of a buffer, whose offsets the type does
/// not give.
std::optional<Layout> layoutOf(const ir::Module& module, ir::ValueId value);

/// How a warp moves a tile between registers and shared memory with `ld.shared` and `st.shared`, over 32 banks of
/// 4 bytes. `ldmatrix` and `stmatrix` may do better.
struct SharedAccess {
    /// The cells that one instruction moves for each thread.
    std::uint32_t vectorWidth = 1;
    /// The extra passes that each group of lanes needs because they meet in a bank: 3 for a four-way conflict.
    std::uint32_t bankConflicts = 0;
};
/// Absent unless both are layouts of one shape, the first in registers and the second in shared memory.
std::optional<SharedAccess> sharedAccess(const Layout& registers, const Layout& shared, int cellBits);

} // namespace kdbg::triton
