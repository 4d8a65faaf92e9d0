#include "core/explain/value.h"

#include "core/interpreter/values/cellwise.h"

#include <fmt/format.h>

namespace kdbg::explain {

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
