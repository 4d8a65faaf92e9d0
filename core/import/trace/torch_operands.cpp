#include "core/import/trace/torch_operands.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/import/labels.h"
#include "core/import/trace/json_text.h"

namespace kdbg::importer::trace {
namespace {

using session::Operand;
using session::OperandKind;

constexpr auto kCxxTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"float", "float32"},
    {"double", "float64"},
    {"c10::Half", "float16"},
    {"long int", "int64"},
    {"long", "int64"},
    {"int", "int32"},
    {"short int", "int16"},
    {"short", "int16"},
    {"signed char", "int8"},
    {"unsigned char", "uint8"},
    {"short unsigned int", "uint16"},
    {"unsigned int", "uint32"},
    {"long unsigned int", "uint64"},
    {"c10::complex<c10::Half>", "complex32"},
    {"c10::complex<float>", "complex64"},
    {"c10::complex<double>", "complex128"},
});

std::string elementTypeOf(std::string_view name) {
    const auto* known = std::ranges::find_if(kCxxTypes, [&](const auto& type) { return type.first == name; });
    if (known != kCxxTypes.end()) {
        return std::string(known->second);
    }
    return lowerCased(asLabel(name.substr(name.starts_with("c10::") ? 5 : 0)));
}

/// The tokens of a JSON array, or of a list as Python prints it.
std::vector<std::string_view> itemsOf(std::string_view list) {
    std::vector<std::string_view> items;
    for (std::size_t at = 1; list.starts_with('[');) {
        at = list.find_first_not_of(", \n\r\t", at);
        const std::size_t end = at == kNowhere || list[at] == ']' ? kNowhere : endOfValue(list, at);
        if (end == kNowhere || end <= at) {
            break;
        }
        items.push_back(trim(list.substr(at, end - at)));
        at = end;
    }
    return items;
}

std::string_view itemOr(const std::vector<std::string_view>& items, std::size_t index) {
    return index < items.size() ? items[index] : std::string_view();
}

Operand tensorOf(std::string type, std::string_view dims, std::string_view strides) {
    Operand tensor{OperandKind::Tensor, std::move(type)};
    for (const auto& [list, numbers] : {std::pair(dims, &tensor.shape), std::pair(strides, &tensor.strides)}) {
        for (const std::string_view item : itemsOf(list)) {
            const std::optional<std::int64_t> number = integerOf(item);
            if (!number) {
                return {};
            }
            numbers->push_back(*number);
        }
    }
    if (tensor.strides.size() != tensor.shape.size()) {
        tensor.strides.clear();
    }
    return tensor;
}

/// As in a capture, a float is kept only if it is 0 or 1. Others, such as a learning rate, differ at each step.
Operand scalarOf(std::string_view text) {
    Operand scalar{.kind = OperandKind::Scalar};
    if (text == "0." || text == "1.") {
        scalar.value = std::string(text) + '0';
    } else if (text == "True" || text == "False" || parseNumber<std::int64_t>(text)) {
        scalar.value = text;
    }
    return scalar;
}

Operand operandOf(const std::string& type, std::string_view dims, std::string_view strides, const std::string& value) {
    Operand list{.kind = OperandKind::List};
    if (type == "TensorList") {
        const std::vector<std::string_view> itemStrides = itemsOf(strides);
        for (const std::string_view item : itemsOf(dims)) {
            list.items.push_back(tensorOf({}, item, itemOr(itemStrides, list.items.size())));
        }
        return list.items.empty() ? Operand() : list;
    }
    if (type == "ScalarList") {
        std::ranges::transform(itemsOf(value), std::back_inserter(list.items), scalarOf);
        return value.empty() ? Operand() : list;
    }
    if (type == "Scalar" || type == "Int" || type == "Bool" || type == "Double") {
        return scalarOf(value);
    }
    if (type.empty() || type.ends_with("List")) {
        return {.kind = type.empty() ? OperandKind::None : OperandKind::Unknown};
    }
    return tensorOf(elementTypeOf(type), dims, strides);
}

} // namespace

std::vector<Operand> operandsOf(const TorchInputs& inputs) {
    const std::vector<std::string_view> dims = itemsOf(inputs.dims);
    const std::vector<std::string_view> types = itemsOf(inputs.types);
    const std::vector<std::string_view> strides = itemsOf(inputs.strides);
    const std::vector<std::string_view> values = itemsOf(inputs.values);
    std::vector<Operand> operands;
    for (std::size_t index = 0; index < types.size() && dims.size() == types.size(); ++index) {
        operands.push_back(
            operandOf(textOf(types[index]), dims[index], itemOr(strides, index), textOf(itemOr(values, index))));
    }
    return operands;
}

} // namespace kdbg::importer::trace
