#include "core/profile/work/operands.h"

#include "core/base/text.h"

#include <algorithm>
#include <numeric>

namespace kdbg::profile {
namespace {

std::optional<std::int64_t> integerOf(const session::Operand& operand) {
    if (operand.value == "True" || operand.value == "False") {
        return operand.value == "True" ? 1 : 0;
    }
    return parseNumber<std::int64_t>(operand.value);
}

} // namespace

double productOf(std::span<const std::int64_t> sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), 1.0,
                           [](double product, std::int64_t size) { return product * static_cast<double>(size); });
}

std::uint64_t toBytes(double bytes) {
    return bytes > 0 ? static_cast<std::uint64_t>(std::min(bytes, 1e18)) : 0;
}

double OpTensor::elementBytes() const {
    return type == tensor::ElementType::I1 ? 1 : tensor::bitsOf(type) / 8.0;
}

std::optional<OpTensor> tensorOf(const session::Operand& operand) {
    const std::optional<tensor::ElementType> type = tensor::elementTypeNamed(operand.type);
    if (operand.kind != session::OperandKind::Tensor || !type ||
        std::ranges::any_of(operand.shape, [](std::int64_t size) { return size < 0; })) {
        return std::nullopt;
    }
    OpTensor tensor{*type, operand.shape, 1};
    for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
        const bool isExpanded = axis < operand.strides.size() && operand.strides[axis] == 0;
        tensor.distinctElements *=
            static_cast<double>(isExpanded ? std::min<std::int64_t>(1, operand.shape[axis]) : operand.shape[axis]);
    }
    return tensor;
}

std::optional<OpTensor> tensorAt(const session::HostOp& op, std::size_t position) {
    return position < op.inputs.size() ? tensorOf(op.inputs[position]) : std::nullopt;
}

std::optional<std::int64_t> integerAt(const session::HostOp& op, std::size_t position) {
    return position < op.inputs.size() ? integerOf(op.inputs[position]) : std::nullopt;
}

std::optional<Sizes> integersAt(const session::HostOp& op, std::size_t position) {
    if (position >= op.inputs.size() || op.inputs[position].kind != session::OperandKind::List) {
        return std::nullopt;
    }
    Sizes values;
    for (const session::Operand& item : op.inputs[position].items) {
        const std::optional<std::int64_t> value = integerOf(item);
        if (!value) {
            return std::nullopt;
        }
        values.push_back(*value);
    }
    return values;
}

} // namespace kdbg::profile
