#include "core/tensor/strided_indices.h"

#include <algorithm>
#include <numeric>

namespace kdbg::tensor {

StridedIndices::StridedIndices(Shape shape, Shape strides)
    : m_shape(std::move(shape)), m_strides(std::move(strides)), m_axes(std::min(m_shape.size(), m_strides.size())) {
    std::iota(m_axes.begin(), m_axes.end(), 0);
    std::ranges::sort(m_axes, std::greater(), [&](std::size_t axis) { return m_strides[axis]; });
}

std::optional<Shape> StridedIndices::at(std::int64_t offset) const {
    if (offset < 0 || std::ranges::count(m_shape, 0) > 0) {
        return std::nullopt;
    }
    Shape index(m_shape.size());
    for (const std::size_t axis : m_axes) {
        index[axis] = m_strides[axis] > 0 ? std::min(offset / m_strides[axis], m_shape[axis] - 1) : 0;
        offset -= index[axis] * m_strides[axis];
    }
    return offset == 0 ? std::optional(index) : std::nullopt;
}

} // namespace kdbg::tensor
