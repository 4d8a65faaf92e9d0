#include "core/tensor/tensor.h"

#include "core/base/error.h"
#include "core/tensor/shape.h"

#include <algorithm>

namespace kdbg::tensor {

void validate(const Tensor& tensor) {
    const auto require = [&](bool holds, std::string_view otherwise) {
        if (!holds) {
            fail("tensor '{}': {}", tensor.name, otherwise);
        }
    };
    const auto isNegative = [](std::int64_t number) { return number < 0; };
    require(tensor.data != nullptr, "it has no data");
    require(tensor.strides.empty() || tensor.strides.size() == tensor.shape.size(), "its strides do not fit its shape");

    require(std::ranges::none_of(tensor.shape, isNegative) && std::ranges::none_of(tensor.strides, isNegative),
            "a size or a stride is negative");
    const std::optional<std::uint64_t> cells = checkedCellCount(tensor.shape);
    require(cells.has_value(), "its shape is too large");

    constexpr std::int64_t kLastPossibleElement = std::int64_t{1} << 56;
    std::int64_t lastElement = tensor.strides.empty() ? static_cast<std::int64_t>(*cells) - 1 : 0;
    for (std::size_t axis = 0; axis < tensor.strides.size(); ++axis) {
        const std::int64_t size = std::max<std::int64_t>(tensor.shape[axis], 1);
        require(tensor.strides[axis] <= (kLastPossibleElement - lastElement) / size, "its shape is too large");
        lastElement += (size - 1) * tensor.strides[axis];
    }
    const std::uint64_t needed =
        *cells == 0 ? 0 : storedBytes(tensor.type, tensor.packed, static_cast<std::uint64_t>(lastElement) + 1);
    if (tensor.data->size() < needed) {
        fail("tensor '{}': its shape needs {} bytes, but it has {}", tensor.name, needed, tensor.data->size());
    }
    require(!tensor.known || tensor.known->size() >= (*cells + 7) / 8, "its mask of known cells is too short");
}

} // namespace kdbg::tensor
