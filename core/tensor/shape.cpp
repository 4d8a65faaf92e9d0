#include "core/tensor/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::tensor {

std::uint64_t cellCount(const Shape& shape) {
    std::uint64_t count = 1;
    for (const std::int64_t size : shape) {
        count *= static_cast<std::uint64_t>(size);
    }
    return count;
}

std::optional<std::uint64_t> checkedCellCount(const Shape& shape) {
    // A tensor that repeats one value takes no room, but work on it keeps a few words for each page of its cells.
    std::int64_t room = std::int64_t{1} << 40;
    for (const std::int64_t size : shape) {
        if (size < 0 || size > room) {
            return std::nullopt;
        }
        room /= std::max<std::int64_t>(size, 1);
    }
    return cellCount(shape);
}

std::uint64_t cellNumber(const Shape& shape, const Shape& index) {
    std::int64_t cell = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        cell = cell * shape[axis] + index[axis];
    }
    return static_cast<std::uint64_t>(cell);
}

Shape cellIndex(const Shape& shape, std::uint64_t cell) {
    Shape index(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0 && cell != 0;) {
        const auto size = static_cast<std::uint64_t>(shape[axis]);
        index[axis] = static_cast<std::int64_t>(cell % size);
        cell /= size;
    }
    return index;
}

Shape rowMajorStrides(const Shape& shape) {
    Shape strides(shape.size());
    std::int64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        strides[axis] = stride;
        stride *= shape[axis];
    }
    return strides;
}

Shape stridesOf(const Tensor& tensor) {
    return tensor.strides.empty() ? rowMajorStrides(tensor.shape) : tensor.strides;
}

bool isRowMajor(const Tensor& tensor) {
    std::int64_t expected = 1;
    for (std::size_t axis = tensor.strides.size(); axis-- > 0;) {
        if (tensor.shape[axis] > 1 && tensor.strides[axis] != expected) {
            return false;
        }
        expected *= tensor.shape[axis];
    }
    return true;
}

int storedBits(ElementType type, bool packed) {
    return packed ? bitsOf(type) : (bitsOf(type) + 7) / 8 * 8;
}

std::uint64_t storedBytes(ElementType type, bool packed, std::uint64_t cells) {
    return (cells * static_cast<std::uint64_t>(storedBits(type, packed)) + 7) / 8;
}

std::string shapeText(const Shape& shape) {
    return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::string typeText(const Tensor& tensor) {
    return fmt::format("{}{}{}", fmt::join(tensor.shape, "x"), tensor.shape.empty() ? "" : "x", nameOf(tensor.type));
}

std::string indexText(const Shape& index) {
    return fmt::format("[{}]", fmt::join(index, ", "));
}

} // namespace kdbg::tensor
