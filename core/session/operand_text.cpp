#include "core/session/operand_text.h"

#include "core/base/text.h"

#include <algorithm>

namespace kdbg::session {
namespace {

constexpr std::size_t kDeepestOperandList = 8;

void appendNumbers(std::string& text, const std::vector<std::int64_t>& numbers) {
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        text.append(index == 0 ? "" : ",").append(std::to_string(numbers[index]));
    }
}

/// What a trace calls a type or a value may hold anything, but must not be taken for a separator.
void appendWithout(std::string& text, std::string_view word, std::string_view separators) {
    std::ranges::remove_copy_if(word, std::back_inserter(text),
                                [&](char letter) { return separators.find(letter) != std::string_view::npos; });
}

void appendOperands(std::string& text, const std::vector<Operand>& operands) {
    for (const Operand& operand : operands) {
        text += text.empty() ? "" : ";";
        switch (operand.kind) {
        case OperandKind::Unknown: text += '?'; break;
        case OperandKind::None: text += '-'; break;
        case OperandKind::Scalar: appendWithout(text += '=', operand.value, ";"); break;
        case OperandKind::List:
            appendOperands(text += '(', operand.items);
            text += ";)";
            break;
        case OperandKind::Tensor:
            appendWithout(text, operand.type, ";=[]");
            appendNumbers(text += '[', operand.shape);
            appendNumbers(text += ']', operand.strides);
            break;
        }
    }
}

std::string_view takeUpTo(std::string_view& text, char separator) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return part;
}

bool readNumbers(std::string_view text, std::vector<std::int64_t>& numbers) {
    while (!text.empty()) {
        const auto number = parseNumber<std::int64_t>(takeUpTo(text, ','));
        if (!number) {
            return false;
        }
        numbers.push_back(*number);
    }
    return true;
}

bool readTensorOperand(std::string_view text, Operand& tensor) {
    const bool hasShape = text.find(']') != std::string_view::npos;
    tensor.kind = OperandKind::Tensor;
    tensor.type = takeUpTo(text, '[');
    return hasShape && readNumbers(takeUpTo(text, ']'), tensor.shape) && readNumbers(text, tensor.strides);
}

bool readOperands(std::string_view& text, std::vector<Operand>& operands, std::size_t depth) {
    while (!text.empty()) {
        const std::string_view token = takeUpTo(text, ';');
        if (token == ")") {
            return depth > 0;
        }
        Operand& operand = operands.emplace_back();
        if (token == "-") {
            operand.kind = OperandKind::None;
        } else if (token.starts_with('=')) {
            operand.kind = OperandKind::Scalar;
            operand.value = token.substr(1);
        } else if (token == "(") {
            operand.kind = OperandKind::List;
            if (depth == kDeepestOperandList || !readOperands(text, operand.items, depth + 1)) {
                return false;
            }
        } else if (token != "?" && !readTensorOperand(token, operand)) {
            return false;
        }
    }
    return depth == 0;
}

} // namespace

std::string textOfOperands(const std::vector<Operand>& operands) {
    std::string text;
    appendOperands(text, operands);
    return text;
}

std::optional<std::vector<Operand>> operandsIn(std::string_view text) {
    std::vector<Operand> operands;
    return readOperands(text, operands, 0) ? std::optional(std::move(operands)) : std::nullopt;
}

} // namespace kdbg::session
