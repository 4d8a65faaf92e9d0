#include "core/explain/value.h"

#include "core/interpreter/values/cellwise.h"
#include "core/tensor/codes.h"

#include <fmt/format.h>

namespace kdbg::explain {

Value valueOfCode(tensor::ElementType type, std::uint64_t code) {
    Value value{Value::State::Known, type, tensor::decode(type, code)};
    if (!tensor::isFloat(type)) {
        value.integer = static_cast<std::int64_t>(static_cast<__int128_t>(tensor::decodeExactly(type, code)));
    }
    return value;
}

std::string textOf(const Value& value, int digits) {
    if (!value.isKnown()) {
        return "unknown";
    }
    std::string text = std::to_string(value.integer);
    if (tensor::isFloat(value.type)) {
        text = std::isnan(value.real) ? "nan" : fmt::format("{:.{}g}", value.real, digits);
    } else if (value.type == tensor::ElementType::I1) {
        text = value.integer != 0 ? "true" : "false";
    }
    return value.state == Value::State::Undefined ? text + " (undefined)" : text;
}

bool differ(const Value& first, const Value& second) {
    if (!first.isKnown() || !second.isKnown()) {
        return false;
    }
    const bool areIntegers = !tensor::isFloat(first.type) && !tensor::isFloat(second.type);
    const double distance = areIntegers ? interpreter::distanceBetween(first.integer, second.integer)
                                        : interpreter::distanceBetween(first.real, second.real);
    return std::isinf(distance) || distance > first.error + second.error;
}

} // namespace kdbg::explain
