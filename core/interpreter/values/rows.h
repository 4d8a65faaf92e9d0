#pragma once

#include "core/interpreter/values/tile.h"

#include <span>

namespace kdbg::interpreter {

/// Walks a shape in row-major order, a row at a time, and keeps the sum of each index times its stride. Axes that
/// continue one another are taken as one. Sums wrap around.
class Rows {
public:
    Rows(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
        for (std::size_t axis = shape.size(); axis-- > 0;) {
            const auto size = static_cast<std::uint64_t>(shape[axis]);
            const auto stride = static_cast<std::uint64_t>(axis < strides.size() ? strides[axis] : 0);
            if (m_rank > 0 && stride == m_strides[m_rank - 1] * m_sizes[m_rank - 1]) {
                m_sizes[m_rank - 1] *= size;
            } else if (size > 1) {
                m_sizes.at(m_rank) = size;
                m_strides[m_rank++] = stride;
            }
        }
    }

    std::size_t length() const { return m_rank == 0 ? 1 : m_sizes[0]; }
    std::uint64_t step() const { return m_strides[0]; }

    /// Calls `visit(first cell, its sum)` for each row.
    template <typename Visit>
    void forEach(std::uint64_t sum, const Visit& visit) const {
        std::array<std::uint64_t, kMostLongAxes> index{};
        for (std::size_t cell = 0;; cell += length()) {
            visit(cell, sum);
            std::size_t axis = 1;
            for (; axis < m_rank && ++index[axis] == m_sizes[axis]; ++axis) {
                sum -= (std::exchange(index[axis], 0) - 1) * m_strides[axis];
            }
            if (axis >= m_rank) {
                return;
            }
            sum += m_strides[axis];
        }
    }

private:
    static constexpr std::size_t kMostLongAxes = 24;

    /// From the innermost axis outwards.
    std::array<std::uint64_t, kMostLongAxes> m_sizes{};
    std::array<std::uint64_t, kMostLongAxes> m_strides{};
    std::size_t m_rank = 0;
};

/// Calls `visit(first cell, index)` for each row of the box, where `index` is that of the row's first cell.
template <typename Visit>
void forEachRowIn(const Box& box, const Shape& shape, const Visit& visit) {
    const std::size_t rank = std::min(shape.size(), kCompactAxes);
    std::array<std::int32_t, kCompactAxes> index = box.begin;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (shape.size() > rank || box.begin[axis] >= box.end[axis] || box.end[axis] > shape[axis]) {
            return;
        }
    }
    for (bool isDone = rank == 0; !isDone;) {
        std::int64_t cell = 0;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            cell = cell * shape[axis] + index[axis];
        }
        visit(static_cast<std::size_t>(cell), index);
        std::size_t axis = rank - 1;
        for (; axis > 0 && ++index[axis - 1] == box.end[axis - 1]; --axis) {
            index[axis - 1] = box.begin[axis - 1];
        }
        isDone = axis == 0;
    }
}

/// All cells of a shape of at most kCompactAxes axes.
inline Box wholeBox(const Shape& shape) {
    Box box{{}, {1, 1, 1, 1}};
    std::copy_n(shape.begin(), std::min(shape.size(), kCompactAxes), box.end.begin());
    return box;
}

} // namespace kdbg::interpreter
