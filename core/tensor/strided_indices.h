#pragma once

#include "core/tensor/tensor.h"

#include <optional>

namespace kdbg::tensor {

/// Finds a view's index from an offset in its memory.
class StridedIndices {
public:
    StridedIndices(Shape shape, Shape strides);

    /// `offset` counts elements from the first. Absent if the view has no element there.
    std::optional<Shape> at(std::int64_t offset) const;

private:
    Shape m_shape;
    Shape m_strides;
    /// By falling stride.
    std::vector<std::size_t> m_axes;
};

} // namespace kdbg::tensor
