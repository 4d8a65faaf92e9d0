#pragma once

#include "core/interpreter/values/tile.h"
#include "core/triton/attributes.h"

#include <variant>

namespace kdbg::interpreter {

struct Number {
    std::int64_t value = 0;
    Mark mark = Mark::None;

    bool operator==(const Number&) const = default;
    Number operator+(const Number& other) const {
        return {triton::evaluate(triton::Op::AddI, value, other.value, 64), std::max(mark, other.mark)};
    }
};

Number numberOf(const Tile& scalar);
Tile tileOf(Number number);

/// A block pointer or a descriptor. Each field may be unknown on its own.
struct Window {
    static constexpr std::size_t kMostAxes = 5;
    using Numbers = std::array<Number, kMostAxes>;

    /// The value that first held it.
    ir::ValueId maker = ir::ValueId::None;
    /// As Tile::origin.
    std::uint16_t origin = 0;
    /// It has no offsets of its own: each access brings them.
    bool isDescriptor = false;
    /// The copy engine rounds f32 to tf32 as it loads.
    bool roundsToTf32 = false;
    /// One bit for each axis along which cells beyond the shape are padded or left unwritten.
    unsigned checked = 0;
    triton::Padding padding = triton::Padding::Undefined;
    std::size_t rank = 0;
    Number base;
    /// In elements.
    Numbers shape{};
    Numbers strides{};
    Numbers offsets{};
    /// What Intel's IR glued it from, if those are not known to lie side by side, and the size of each.
    std::vector<Window> parts;
    Shape partSize;

    bool operator==(const Window&) const = default;
};

/// The fields in which the two agree; the others get `doubt`.
Window eitherOf(Window first, const Window& second, Mark doubt);

struct Allocation;

/// Cells of an allocation in shared or tensor memory. Its shape is its value's.
struct SharedView {
    std::shared_ptr<Allocation> allocation;
    std::int64_t offset = 0;
    Shape strides;

    bool operator==(const SharedView&) const = default;
};

struct Handle {
    std::variant<Window, SharedView> held;
};

Tile tileOf(Window window);
Tile tileOf(SharedView view);

/// Null if the tile holds no such thing.
template <typename Held>
const Held* heldBy(const Tile& tile) {
    return tile.handle ? std::get_if<Held>(&tile.handle->held) : nullptr;
}

} // namespace kdbg::interpreter
