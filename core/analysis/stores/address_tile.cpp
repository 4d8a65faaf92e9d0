#include "core/analysis/stores/address_tile.h"

#include "core/schedule/program/arithmetic.h"
#include "core/tensor/shape.h"

#include <algorithm>

namespace kdbg::analysis {
namespace {

using Kind = AddressOp::Kind;
using Numbers = std::vector<std::int64_t>;
using Operands = std::span<const AddressTilePtr>;

std::uint64_t bitsOf(std::int64_t number) {
    return static_cast<std::uint64_t>(number);
}

/// Overflow wraps, as it does on the device.
std::int64_t plusProduct(std::int64_t sum, std::int64_t a, std::int64_t b) {
    return static_cast<std::int64_t>(bitsOf(sum) + bitsOf(a) * bitsOf(b));
}

/// Empty unless each operand has one number or one for each cell.
template <typename Work>
Numbers forEachCell(const AddressOp& op, Operands operands, std::size_t arity, Work work) {
    const std::uint64_t cells = tensor::cellCount(op.shape);
    std::size_t count = 1;
    for (const AddressTilePtr& operand : operands) {
        if (operand->numbers.size() != 1 && operand->numbers.size() != cells) {
            return {};
        }
        count = std::max(count, operand->numbers.size());
    }
    Numbers numbers(operands.size() == arity ? count : 0);
    for (std::size_t cell = 0; cell < numbers.size(); ++cell) {
        numbers[cell] = wrapped(static_cast<std::int64_t>(work(cell)), op.bits);
    }
    return numbers;
}

/// `first` plus the sum over the axes of index times stride, for each cell of the shape.
Numbers positionsOf(const tensor::Shape& shape, const tensor::Shape& strides, std::int64_t first) {
    Numbers positions{first};
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        const std::size_t inner = positions.size();
        positions.resize(inner * static_cast<std::size_t>(shape[axis]));
        for (std::int64_t index = 1; index < shape[axis]; ++index) {
            std::ranges::transform(std::span(positions).first(inner),
                                   positions.begin() + index * static_cast<std::int64_t>(inner),
                                   [&](std::int64_t position) { return plusProduct(position, index, strides[axis]); });
        }
    }
    return positions;
}

/// A broadcast or a transpose.
Numbers rearranged(const AddressOp& op, const AddressTile& from) {
    if (from.numbers.size() == 1) {
        return {from[0]};
    }
    const tensor::Shape own = tensor::rowMajorStrides(from.shape);
    tensor::Shape strides;
    for (std::size_t axis = 0; axis < op.shape.size(); ++axis) {
        const std::size_t source = axis < op.numbers.size() ? static_cast<std::size_t>(op.numbers[axis]) : axis;
        if (source >= own.size() || (from.shape[source] != 1 && from.shape[source] != op.shape[axis])) {
            return {};
        }
        strides.push_back(from.shape[source] == 1 ? 0 : own[source]);
    }
    Numbers numbers = positionsOf(op.shape, strides, 0);
    if (numbers.back() >= std::ssize(from.numbers)) {
        return {};
    }
    std::ranges::transform(numbers, numbers.begin(), [&](auto cell) { return from[static_cast<std::size_t>(cell)]; });
    return numbers;
}

tensor::Shape scalarsOf(Operands operands) {
    tensor::Shape scalars;
    std::ranges::transform(operands, std::back_inserter(scalars), [](const auto& one) { return one->numbers[0]; });
    return scalars;
}

std::optional<AddressTile::Window> windowOf(const AddressOp& op, Operands operands) {
    const std::size_t rank = op.shape.size();
    if (op.kind == Kind::Advance) {
        auto window = operands[0]->window;
        if (!window || operands.size() != 1 + rank || operands[0]->shape != op.shape) {
            return std::nullopt;
        }
        for (std::size_t axis = 0; axis < rank; ++axis) {
            window->offsets[axis] = plusProduct(window->offsets[axis], operands[1 + axis]->numbers[0], 1);
        }
        return window;
    }
    const bool hasOffsets = op.kind == Kind::MakeBlockPointer;
    if (operands.size() != 1 + (hasOffsets ? 3 : 2) * rank) {
        return std::nullopt;
    }
    return AddressTile::Window{scalarsOf(operands.subspan(1, rank)), scalarsOf(operands.subspan(1 + rank, rank)),
                               hasOffsets ? scalarsOf(operands.last(rank)) : tensor::Shape(rank), op.elementBytes};
}

Numbers numbersOf(const AddressOp& op, Operands in) {
    // A division by zero is undefined on the device, where it can only be of use in a cell that is masked off.
    const auto compute = [&](std::int64_t first, std::int64_t second) {
        return schedule::evaluate(op.arithmetic, first, second).value_or(0);
    };
    switch (op.kind) {
    case Kind::Constant: return {wrapped(op.numbers[0], op.bits)};
    case Kind::Range: return positionsOf(op.shape, tensor::Shape(op.shape.size(), 1), op.numbers[0]);
    case Kind::Copy: return forEachCell(op, in, 1, [&](auto at) { return (*in[0])[at]; });
    case Kind::Extend: return forEachCell(op, in, 1, [&](auto at) { return compute((*in[0])[at], 0); });
    case Kind::Broadcast:
    case Kind::Transpose: return in.size() == 1 ? rearranged(op, *in[0]) : Numbers();
    case Kind::Select: return forEachCell(op, in, 3, [&](auto at) { return (*in[(*in[0])[at] != 0 ? 1 : 2])[at]; });
    case Kind::AddPointer:
        return forEachCell(op, in, 2,
                           [&](auto at) { return plusProduct((*in[0])[at], (*in[1])[at], op.elementBytes); });
    case Kind::Binary: return forEachCell(op, in, 2, [&](auto at) { return compute((*in[0])[at], (*in[1])[at]); });
    default: return {};
    }
}

} // namespace

std::int64_t wrapped(std::int64_t number, int bits) {
    return bits == 1 ? number & 1 : static_cast<std::int64_t>(bitsOf(number) << (64 - bits)) >> (64 - bits);
}

AddressTile evaluate(ir::OpId id, const AddressOp& op, Operands operands) {
    AddressTile result{.shape = op.shape, .obstacle = id};
    if (op.kind == Kind::Opaque) {
        return result;
    }
    if (op.kind == Kind::Select && operands.size() == 3) {
        if (operands[0]->numbers.size() == 1) {
            return *operands[operands[0]->numbers[0] != 0 ? 1 : 2];
        }
        result.base = operands[1]->base == operands[2]->base ? operands[1]->base : std::nullopt;
    } else if (op.kind != Kind::Binary && !operands.empty()) {
        result.base = operands[0]->base;
    }
    if (const auto unknown = std::ranges::find_if_not(operands, &AddressTile::isKnown); unknown != operands.end()) {
        result.obstacle = (*unknown)->obstacle;
    } else if (op.kind >= Kind::MakeBlockPointer && !operands.empty()) {
        result.window = windowOf(op, operands);
        result.numbers = result.window ? Numbers{operands[0]->numbers[0]} : Numbers();
    } else {
        result.numbers = numbersOf(op, operands);
    }
    return result;
}

std::pair<AddressTile, AddressTile> addressesIn(const AddressTile& block, std::span<const std::int64_t> checkedAxes) {
    const AddressTile::Window& window = *block.window;
    tensor::Shape strides;
    std::int64_t first = block.numbers[0];
    for (std::size_t axis = 0; axis < block.shape.size(); ++axis) {
        strides.push_back(plusProduct(0, window.strides[axis], window.elementBytes));
        first = plusProduct(first, window.offsets[axis], strides.back());
    }
    AddressTile addresses{block.shape, positionsOf(block.shape, strides, first), block.base};
    AddressTile mask{block.shape, {1}};
    for (std::size_t axis = 0; axis < block.shape.size(); ++axis) {
        const std::int64_t offset = window.offsets[axis];
        if (std::ranges::count(checkedAxes, static_cast<std::int64_t>(axis)) == 0 ||
            (offset >= 0 && plusProduct(offset, block.shape[axis], 1) <= window.shape[axis])) {
            continue;
        }
        tensor::Shape along(block.shape.size());
        along[axis] = 1;
        const Numbers indices = positionsOf(block.shape, along, offset);
        mask.numbers.resize(indices.size(), 1);
        for (std::size_t cell = 0; cell < indices.size(); ++cell) {
            mask.numbers[cell] &= indices[cell] >= 0 && indices[cell] < window.shape[axis] ? 1 : 0;
        }
    }
    return {std::move(addresses), std::move(mask)};
}

} // namespace kdbg::analysis
