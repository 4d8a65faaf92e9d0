#include "core/explain/chain/launches.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"
#include "core/triton/integers.h"

#include <numeric>

namespace kdbg::explain {

std::uint64_t Location::address() const {
    return analysis::addressOf(*snapshot).value_or(0) + offset;
}

std::string Location::bytes() const {
    return std::string(snapshot->data->read(offset, width).view());
}

Value Location::valueAs(tensor::ElementType type) const {
    if (tensor::bytesOf(type) != width) {
        return {};
    }
    // The interpreter keeps every integer with its sign extended.
    Value value = valueOfCode(type, tensor::loadCode(type, bytes().data(), 0));
    if (!tensor::isFloat(type)) {
        value.integer = triton::wrapped(value.integer, tensor::bitsOf(type));
        value.real = static_cast<double>(value.integer);
    }
    return value;
}

Location locationOf(const tensor::Tensor& snapshot, const tensor::Shape& index) {
    const tensor::Shape strides = tensor::stridesOf(snapshot);
    const std::int64_t element = std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0});
    return {&snapshot, static_cast<std::uint64_t>(element * tensor::storedBits(snapshot.type, snapshot.packed) / 8),
            tensor::bytesOf(snapshot.type)};
}

std::optional<Location> locationAt(const tensor::Tensor* snapshot, std::uint64_t address, std::size_t width) {
    const std::optional<std::uint64_t> start = snapshot ? analysis::addressOf(*snapshot) : std::nullopt;
    if (!start || address < *start || snapshot->data->size() < width ||
        address - *start > snapshot->data->size() - width) {
        return std::nullopt;
    }
    return Location{snapshot, address - *start, width};
}

} // namespace kdbg::explain
